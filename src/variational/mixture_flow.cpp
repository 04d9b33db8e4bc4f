#include "variational/mixture_flow.hpp"

#include <deque>

#include "base/errors.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/ode/dense_linearisation.hpp"
#include "numerics/ode/switching_integrator.hpp"
#include "variational/lambert_system.hpp"

namespace gaussgap {
// Named, since a member of MixtureFlow has one of these types.
namespace mixture_ode {

/// One linearisation a component, leaving out how they push each other.
class ComponentBlocks final : public Linearisation {
 public:
  void add(std::unique_ptr<Linearisation> block) { blocks_.push_back(std::move(block)); }

  void factor(std::span<const std::complex<double>> shifts) override {
    for (const auto& block : blocks_) block->factor(shifts);
  }

  void solve(Index shift, std::span<std::complex<double>> vector) const override {
    const std::size_t size = vector.size() / blocks_.size();
    for (std::size_t k = 0; k < blocks_.size(); ++k) {
      blocks_[k]->solve(shift, vector.subspan(k * size, size));
    }
  }

 private:
  std::vector<std::unique_ptr<Linearisation>> blocks_;
};

/// Each component's own Gaussian flow, plus the push of the others, on packed moments end to end.
class MixtureSystem final : public OdeSystem {
 public:
  MixtureSystem(const Dynamics& dynamics, Index count, const MixtureOptions& options,
                const Communicator& ranks)
      : ranks_(ranks),
        dimension_(dynamics.dimension()),
        size_(dimension_ * (dimension_ + 3) / 2),
        beta_(dynamics.beta()),
        options_(options),
        own_rates_(count, Vector(size_)) {
    for (Index k = 0; k < count; ++k) {
      own_flows_.emplace_back(
          dynamics,
          LambertOptions{.tolerance = options.tolerance, .samples = options.target_samples}, ranks);
    }
  }

  bool& sampled() { return sampled_; }

  std::vector<Gaussian> components(const Vector& state) const {
    std::vector<Gaussian> laws;
    for (Index k = 0; k < count(); ++k) {
      const Moments moments = unpack_moments(part(state, k), dimension_);
      laws.emplace_back(moments.mean, moments.covariance);
    }
    return laws;
  }

  void rate(double time, const Vector& state, Vector& rate) override {
    const MixturePushes pushes =
        mixture_pushes(components(state), options_.tolerance, options_.sample, lattices_, ranks_);
    sampled_ = sampled_ || pushes.sampled;
    rate.resize(state.size());
    for (Index k = 0; k < count(); ++k) {
      own_flows_[k].rate(time, part(state, k), own_rates_[k]);
      rate.segment(k * size_, size_) = own_rates_[k] + pack_moments(pushes.rates[k]) / beta_;
    }
  }

  double trusted_share(double time, double size,
                       const std::function<Vector(double)>& path) const override {
    double share = 1;
    for (Index k = 0; k < count(); ++k) {
      const auto own_path = [&](double along) { return part(path(along), k); };
      share = std::min(share, own_flows_[k].trusted_share(time, size, own_path));
    }
    return share;
  }

  void begin_step(const Vector& state) override {
    for (Index k = 0; k < count(); ++k) own_flows_[k].begin_step(part(state, k));
    lattices_.clear();
  }

  void in_tolerances(const Vector& state, VectorOut change) const override {
    for (Index k = 0; k < count(); ++k) {
      own_flows_[k].in_tolerances(part(state, k), change.segment(k * size_, size_));
    }
  }

  std::unique_ptr<Linearisation> linearise(double time, const Vector& state) override {
    auto blocks = std::make_unique<ComponentBlocks>();
    for (Index k = 0; k < count(); ++k) {
      std::unique_ptr<Linearisation> block = own_flows_[k].linearise(time, part(state, k));
      if (!block) {
        auto dense = std::make_unique<DenseLinearisation>();
        dense->differentiate(own_flows_[k], time, part(state, k), own_rates_[k]);
        block = std::move(dense);
      }
      blocks->add(std::move(block));
    }
    return blocks;
  }

 private:
  Index count() const { return std::ssize(own_rates_); }
  Vector part(const Vector& state, Index k) const { return state.segment(k * size_, size_); }

  Communicator ranks_;
  Index dimension_;
  Index size_;  ///< of one component's packed moments
  double beta_;
  MixtureOptions options_;
  PushLattices lattices_;  ///< of this step
  bool sampled_ = false;
  std::deque<LambertSystem> own_flows_;
  std::vector<Vector> own_rates_;  ///< at the last state
};

Vector pack_components(const std::vector<Gaussian>& components) {
  const Index size = pack_moments(components.front().moments()).size();
  Vector state(size * std::ssize(components));
  for (Index k = 0; k < std::ssize(components); ++k) {
    state.segment(k * size, size) = pack_moments(components[k].moments());
  }
  return state;
}

}  // namespace mixture_ode

struct MixtureFlow::Path {
  Path(const Dynamics& dynamics, const std::vector<Gaussian>& start, double duration,
       const MixtureOptions& options, const Communicator& ranks)
      : system(dynamics, std::ssize(start), options, ranks), integrator(system) {
    integrator.begin(0, mixture_ode::pack_components(start), duration);
  }

  mixture_ode::MixtureSystem system;
  SwitchingIntegrator integrator;
};

MixtureFlow::MixtureFlow(const Dynamics& dynamics, const std::vector<Gaussian>& start,
                         double duration, const MixtureOptions& options, const Communicator& ranks)
    : path_(std::make_unique<Path>(dynamics, start, duration, options, ranks)) {}

MixtureFlow::~MixtureFlow() = default;

std::vector<Gaussian> MixtureFlow::advance_to(double time) {
  try {
    return path_->system.components(path_->integrator.advance_to(time));
  } catch (const ComputeError& error) {
    throw ComputeError("the mixture's flow fails before t = {:g}: {}", time, error.what());
  }
}

bool MixtureFlow::sampled() const { return path_->system.sampled(); }

void MixtureFlow::persist(State& state) {
  state.keep("integrator", path_->integrator);
  state.hint("sampled", path_->system.sampled());
}

std::vector<Gaussian> split_gaussian(const Gaussian& law, const Matrix& curvature, Index count,
                                     Matrix normals, double spread) {
  if (count == 1) return {law};
  const Matrix root = smooth_factor(law);
  const Matrix factor = root * symmetric_eigen(root.transpose() * curvature * root).vectors;
  normals.col(0) =
      5 * std::sqrt(static_cast<double>(law.dimension())) * (1 + normals.col(0).array().abs());
  const auto scatter_of = [count](const Matrix& pairs) {
    return Matrix(2 * pairs.transpose() * pairs / static_cast<double>(count));
  };
  // Whitened, so that the means spread alike in all the directions that they span.
  const SymmetricEigen scatter = symmetric_eigen(scatter_of(normals));
  const Vector scales = (scatter.values.array() > 1e-10 * scatter.values.maxCoeff())
                            .select((spread / scatter.values.array()).sqrt(), 0);
  const Matrix offsets = normals * scatter.with_values(scales) * factor.transpose();
  const Matrix covariance = law.covariance() - scatter_of(offsets);
  std::vector<Gaussian> components;
  for (Index pair = 0; pair < offsets.rows(); ++pair) {
    components.emplace_back(law.mean() + offsets.row(pair).transpose(), covariance);
    components.emplace_back(law.mean() - offsets.row(pair).transpose(), covariance);
  }
  if (count % 2 == 1) components.emplace_back(law.mean(), covariance);
  return components;
}

}  // namespace gaussgap
