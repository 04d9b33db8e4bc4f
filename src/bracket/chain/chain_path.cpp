#include "bracket/chain/chain_path.hpp"

#include <bit>

#include "bracket/chain/chain_slab.hpp"
#include "bracket/packing.hpp"
#include "bracket/path_error.hpp"
#include "formula/proof/enclosure.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/triangular_factor.hpp"

namespace gaussgap::bracket {
namespace {

constexpr int slabs_per_step = 4;
/// The forcing is chosen afresh this often in a slab, since the best one changes as u does.
constexpr int choices_per_slab = 4;

class ChainPath final : public NearPath {
 public:
  ChainPath(Subproblem problem, Communicator ranks)
      : problem_(std::move(problem)),
        form_(*chain_form(*problem_.dynamics)),
        hypotheses_(*problem_.dynamics, problem_.path_start.mean()),
        ranks_(std::move(ranks)),
        sites_(problem_.path_start.dimension()) {}

  Interval distance(double time, const Gaussian& law) override {
    if (!hypotheses_.profile()) return {0, INFINITY};
    if (path_.origin.size() == 0) begin();
    for (; step_ < std::ssize(path_.steps) && error_ < INFINITY; ++step_) {
      if (forcings_.empty()) bound_step();
      const TimeSpan& span = path_.steps[step_].span;
      const double error = error_after(std::min(time, span.end) - span.begin);
      if (time <= span.end && error < INFINITY) {
        const Interval apart = compare(time, law);
        return {std::fdim(apart.lo, error), apart.hi + error};
      }
      error_ = error;
      reached_ = span.begin;
      forcings_.clear();
    }
    if (error_ < INFINITY && step_ > 0) reached_ = path_.steps.back().span.end;
    error_ = INFINITY;
    return {0, INFINITY};
  }

  std::string description() const override {
    if (!hypotheses_.profile()) return "none, since a chain needs an `alpha` or a `profile`";
    if (std::isinf(error_) && path_.origin.size() > 0) {
      return fmt::format("a map for each site, which gives no bound after t = {:.3g}", reached_);
    }
    return fmt::format("a map for each site, in {} steps", path_.steps.size());
  }

  void persist(State& state) override {
    state.keep("path", path_);
    state.keep("step", step_);
    state.keep("error", error_);
    state.keep("reached", reached_);
    keep_list(state, "slabs", forcings_, [&](std::vector<ChainForcing>& choices) {
      keep_list(state, "choices", choices, [&](ChainForcing& forcing) {
        state.keep("drift", forcing.drift);
        state.keep("noise", forcing.noise);
      });
    });
  }

 private:
  void begin() {
    ranks_.on_root([&] { path_ = fit_chain(form_, problem_.path_start, problem_.horizon); });
    const Persist persist = [&](State& state) { path_.persist(state); };
    unpack(packed_by(0, ranks_, persist), persist);
    if (!path_.steps.empty()) error_ = problem_.start_distance + compare(0, problem_.path_start).hi;
  }

  /// What `work` gives for each site, end to end. The ranks share the sites.
  template <class Item, class Work>
  std::vector<Item> over_sites(Work work) const {
    static_assert(sizeof(Item) % sizeof(double) == 0 && std::is_trivially_copyable_v<Item>);
    using Numbers = std::array<double, sizeof(Item) / sizeof(double)>;
    std::vector<double> mine;
    ranks_.agree([&] {
      const Range share = ranks_.share(sites_);
      for (Index site = share.begin; site < share.end; ++site) {
        for (const double number : std::bit_cast<Numbers>(work(site))) mine.push_back(number);
      }
    });
    const std::vector<double> all = ranks_.concatenate(mine);
    std::vector<Item> items(sites_);
    for (Index site = 0; site < sites_; ++site) {
      Numbers numbers;
      std::copy_n(all.begin() + site * std::ssize(numbers), numbers.size(), numbers.begin());
      items[site] = std::bit_cast<Item>(numbers);
    }
    return items;
  }

  void bound_step() {
    using BySlab = std::array<SiteNorms, slabs_per_step>;
    const std::vector<BySlab> norms = over_sites<BySlab>([&](Index site) {
      BySlab by_slab;
      std::ranges::copy(site_norms(form_, path_, step_, site, slabs_per_step), by_slab.begin());
      return by_slab;
    });
    const ChainMatrices matrices(form_, path_.steps[step_]);
    for (int slab = 0; slab < slabs_per_step; ++slab) {
      std::vector<SiteNorms> sites(norms.size());
      for (std::size_t i = 0; i < sites.size(); ++i) sites[i] = norms[i][slab];
      const double from = 2.0 * slab / slabs_per_step - 1;
      forcings_.push_back(matrices.forcings(from, from + 2.0 / slabs_per_step, sites));
    }
  }

  /// From the beginning of the step.
  double error_after(double elapsed) const {
    const double piece = path_.steps[step_].span.length() / (slabs_per_step * choices_per_slab);
    double error = error_;
    for (int k = 0; k < slabs_per_step * choices_per_slab && k * piece < elapsed; ++k) {
      const double length = std::min(piece, elapsed - k * piece);
      double least = INFINITY;
      for (const auto& [drift, noise] : forcings_[k / choices_per_slab]) {
        const StepDefect defect{drift * drift * length, drift * drift};
        least = std::min(least, contracted(hypotheses_, error, length, defect, noise));
      }
      error = least;
    }
    return error;
  }

  /// Holds W2 between the path's law and a Gaussian.
  Interval compare(double time, const Gaussian& law) const {
    const ChainStep& step = path_.steps[step_];
    const double s = step.span.place_of(time);
    const Matrix lines = sum_of_terms(step.lines, s);
    const std::vector<SiteComparison> sites = over_sites<SiteComparison>([&](Index i) {
      return compare_site(path_, step_, i, time, lines.row(i).transpose(),
                          {law.mean()[i] - path_.origin[i], std::sqrt(law.covariance()(i, i))});
    });
    SiteComparison all;
    for (const SiteComparison& site : sites) {
      all = {std::hypot(all.bulge, site.bulge), std::hypot(all.affine_part, site.affine_part),
             std::hypot(all.least_to_law, site.least_to_law)};
    }
    const Matrix correlation = sum_of_terms(step.correlation, s) + Matrix::Identity(sites_, sites_);
    const Matrix root = semidefinite_factor(correlation);
    const Matrix own = law.factor();
    const Vector shift = law.mean() - path_.origin;
    const Interval affine =
        enclose_distance({lines.col(0), lines.col(1).asDiagonal() * root}, {shift, own});
    // The correlation's entries are rounded, and its root moves by at most that over its least.
    const double least = std::sqrt(std::max(eigenvalue_range(correlation).lo, 0.0));
    const double rounding =
        distance_to_covariance(own, law.covariance()) + proof::epsilon * shift.norm() +
        lines.col(1).cwiseAbs().maxCoeff() *
            (distance_to_covariance(root, correlation) + rounding_of(100 * sites_) / least);
    const double between = affine.hi + rounding;
    const double upper =
        std::sqrt(between * between + all.bulge * all.bulge + 2 * between * all.affine_part);
    const double lower = std::max(all.least_to_law, affine.lo - rounding - all.bulge);
    return {(1 - 1e-10) * lower, std::isnan(upper) ? INFINITY : (1 + 1e-10) * upper};
  }

  Subproblem problem_;
  ChainForm form_;
  Hypotheses hypotheses_;
  Communicator ranks_;
  Index sites_;
  ChainSteps path_;  ///< fitted when first needed
  Index step_ = 0;
  double error_ = INFINITY;  ///< u, at the beginning of the step
  double reached_ = 0;       ///< until when there was a bound, if there is none now
  std::vector<std::vector<ChainForcing>> forcings_;  ///< of the step, by slab
};

}  // namespace

std::unique_ptr<NearPath> chain_path(Subproblem problem, Communicator ranks) {
  return std::make_unique<ChainPath>(std::move(problem), std::move(ranks));
}

}  // namespace gaussgap::bracket
