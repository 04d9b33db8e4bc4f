#include "numerics/ode/ode_integrator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/errors.hpp"
#include "numerics/ode/dense_linearisation.hpp"
#include "numerics/ode/radau_tableau.hpp"
#include "numerics/solve/anderson.hpp"

namespace gaussgap {
namespace {

constexpr int stages = RadauTableau::stages;
constexpr Index most_ode_steps = 1000000;

/// target += scale * the weighted sum of the stages.
void add_stages(const Matrix& increments, const RadauTableau::Weights& weights, double scale,
                double* target) {
  for (Index i = 0; i < increments.rows(); ++i) {
    double sum = 0;
    for (int j = 0; j < stages; ++j) sum += weights[j] * increments(i, j);
    target[i] += scale * sum;
  }
}

double ideal_growth(double error) { return 0.87 * std::pow(error, -1.0 / (stages + 1)); }

double largest_entry(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) return INFINITY;
    largest = std::max(largest, std::abs(value));
  }
  return largest;
}

}  // namespace

/// Solves the collocation equations of one step, and estimates the error of their polynomial.
class OdeIntegrator::Collocation {
 public:
  Collocation(OdeSystem& system, Index size)
      : system_(system),
        start_rate_(size),
        point_(size),
        rate_(size),
        residuals_(size, stages),
        updates_(size, stages),
        mode_(size) {}

  void begin(double time, const Vector& state) {
    time_ = time;
    state_ = state;
    failure.clear();
    system_.begin_step(state_);
    system_.rate(time, state_, start_rate_);
    supplied_ = system_.linearise(time, state_);
    if (!supplied_) dense_.differentiate(system_, time, state_, start_rate_);
  }

  /// The time in which the state moves by a million tolerances.
  double cautious_size() {
    point_ = start_rate_;
    system_.in_tolerances(state_, point_);
    return 1e6 / largest_entry(as_span(point_));
  }

  /// The error in tolerances, which is infinite if the equations could not be solved. Unless
  /// they are `guessed`, the increments start as those of the linearised problem.
  double attempt(double size, bool guessed) {
    size_ = size;
    std::array<std::complex<double>, RadauTableau::modes> shifts = tableau_.eigenvalues;
    for (std::complex<double>& shift : shifts) shift /= size;
    linearisation().factor(shifts);
    if (!guessed) {
      residuals_.colwise() = start_rate_;
      find_updates();
      increments = updates_;
    }
    try {
      return solve_stages() ? estimate_error() : INFINITY;
    } catch (const ComputeError& error) {
      failure = error.what();
      return INFINITY;
    }
  }

  /// Of the last attempt.
  double trusted_share() const {
    return system_.trusted_share(time_, size_, [this](double share) {
      Vector state = state_;
      add_stages(increments, tableau_.values_at(share), 1, state.data());
      return state;
    });
  }

  OdeSystem& system() const { return system_; }

  /// Whether the last attempt came near the limit on iterations.
  bool laboured() const { return 3 * iterations_ > 2 * most_iterations(); }

  Matrix increments;
  std::string failure;  ///< the system's latest complaint in this step

 private:
  Linearisation& linearisation() { return supplied_ ? *supplied_ : dense_; }
  int most_iterations() const { return supplied_ ? 24 : 12; }

  /// Simplified Newton iterations.
  bool solve_stages() {
    mixer_.reset();
    double previous = INFINITY;
    for (iterations_ = 1; iterations_ <= most_iterations(); ++iterations_) {
      find_residuals();
      find_updates();
      increments += updates_;
      for (int i = 0; i < stages; ++i) system_.in_tolerances(state_, updates_.col(i));
      const double change = largest_entry(as_span(updates_));
      if (!std::isfinite(change) || (iterations_ > 3 && change > 2 * previous)) return false;
      const double left = iterations_ == 1 ? change : change * std::min(1.0, 2 * change / previous);
      const bool at_noise = iterations_ > 2 && change < 0.3;
      if (left < 0.02 || at_noise) return true;
      mixer_.mix(Eigen::Map<Vector>(increments.data(), increments.size()),
                 Eigen::Map<const Vector>(updates_.data(), updates_.size()));
      previous = change;
    }
    return false;
  }

  void find_residuals() {
    for (int i = 0; i < stages; ++i) {
      point_ = state_ + increments.col(i);
      system_.rate(time_ + tableau_.nodes[i] * size_, point_, rate_);
      add_stages(increments, tableau_.derivatives[i], -1 / size_, rate_.data());
      residuals_.col(i) = rate_;
    }
  }

  /// In the eigenvectors of the tableau, Newton's system falls apart into shifted ones.
  void find_updates() {
    updates_.setZero();
    const Index size = state_.size();
    for (int k = 0; k < RadauTableau::modes; ++k) {
      for (Index i = 0; i < size; ++i) {
        std::complex<double> sum = 0;
        for (int j = 0; j < stages; ++j) sum += tableau_.to_mode[k][j] * residuals_(i, j);
        mode_[i] = sum;
      }
      linearisation().solve(k, mode_);
      for (int j = 0; j < stages; ++j) {
        const std::complex<double> weight = tableau_.from_mode[k][j];
        for (Index i = 0; i < size; ++i) {
          updates_(i, j) += weight.real() * mode_[i].real() - weight.imag() * mode_[i].imag();
        }
      }
    }
  }

  /// From the defect at the start, as usual, and between two nodes, which alone shows the error of
  /// interpolating a stiff component.
  double estimate_error() {
    rate_ = start_rate_;
    const double at_start = error_from_defect(0, 0.25);
    const double middle = 0.5 * (tableau_.nodes[stages / 2] + tableau_.nodes[stages / 2 + 1]);
    point_ = state_;
    add_stages(increments, tableau_.values_at(middle), 1, point_.data());
    system_.rate(time_ + middle * size_, point_, rate_);
    return std::max(at_start, error_from_defect(middle, 1.5));
  }

  /// `rate_` holds the system's rate at this fraction of the step.
  double error_from_defect(double fraction, double weight) {
    add_stages(increments, tableau_.derivatives_at(fraction), -1 / size_, rate_.data());
    std::copy(rate_.begin(), rate_.end(), mode_.begin());
    linearisation().solve(0, mode_);
    for (Index i = 0; i < rate_.size(); ++i) rate_[i] = weight * mode_[i].real();
    system_.in_tolerances(state_, rate_);
    return largest_entry(as_span(rate_));
  }

  OdeSystem& system_;
  const RadauTableau& tableau_ = RadauTableau::get();
  std::unique_ptr<Linearisation> supplied_;
  DenseLinearisation dense_;
  AndersonMixer mixer_;
  double time_ = 0;
  double size_ = 0;
  int iterations_ = 0;
  Vector state_, start_rate_, point_, rate_;
  Matrix residuals_, updates_;
  std::vector<std::complex<double>> mode_;
};

OdeIntegrator::OdeIntegrator(OdeSystem& system, double start_time, const Vector& state,
                             double end_time, double longest_step)
    : longest_step_(longest_step),
      collocation_(std::make_unique<Collocation>(system, state.size())) {
  step_begin_ = step_end_ = start_time_ = checked_time_ = start_time;
  end_time_ = end_time;
  begin_state_ = end_state_ = state;
}

OdeIntegrator::OdeIntegrator(OdeIntegrator&&) noexcept = default;
OdeIntegrator::~OdeIntegrator() = default;

void OdeIntegrator::step() {
  if (step_end_ >= end_time_) throw ComputeError("the integration has already reached its end");
  check_progress();
  const double stop = collocation_->system().next_stop(
      step_end_, std::min(end_time_, step_end_ + 2 * longest_step_));
  const double remaining = stop - step_end_;
  collocation_->begin(step_end_, end_state_);
  double size = next_size_ > 0 ? next_size_ : collocation_->cautious_size();
  const double shortest =
      std::max(8 * std::numeric_limits<double>::epsilon() * std::abs(step_end_), 1e-290);
  size = std::max(size, shortest);
  for (double most_growth = 5;; most_growth = 1) {
    const double wanted = std::min(size, longest_step_);
    const double end = 1.1 * wanted >= remaining ? stop : step_end_ + wanted;
    size = end - step_end_;
    const double error = collocation_->attempt(size, extrapolate_stages(size));
    // No shorter step could tell more, so near the rounding of the time.
    const double share = error <= 1 && size > 1e4 * shortest ? collocation_->trusted_share() : 1;
    if (share < 1) {
      size = std::max(size * std::min(share, 0.9), 1e3 * shortest);
      continue;
    }
    if (error <= 1) {
      next_size_ =
          size * std::min(growth_after(size, error), collocation_->laboured() ? 1 : most_growth);
      last_error_ = error;
      // A step cut short by a stop says nothing against a longer one after it.
      if (size < wanted && std::isfinite(wanted)) next_size_ = std::max(next_size_, wanted);
      step_begin_ = std::exchange(step_end_, end);
      break;
    }
    size *= std::isfinite(error) ? std::max(ideal_growth(error), 0.1) : 0.4;
    if (size < shortest) give_up();
  }
  increments_ = collocation_->increments;
  begin_state_ = end_state_;
  end_state_ += increments_.col(stages - 1);
}

bool OdeIntegrator::extrapolate_stages(double size) {
  // Further out, the last step's polynomial is a worse guess than the linearised problem.
  const double ratio = size / (step_end_ - step_begin_);
  if (!(ratio <= 1.5)) return false;
  const RadauTableau& tableau = RadauTableau::get();
  Matrix& guess = collocation_->increments;
  guess = -increments_.col(stages - 1).replicate(1, stages);
  for (int i = 0; i < stages; ++i) {
    add_stages(increments_, tableau.values_at(1 + ratio * tableau.nodes[i]), 1,
               guess.col(i).data());
  }
  return true;
}

double OdeIntegrator::growth_after(double size, double error) const {
  const double growth = ideal_growth(error);
  if (step_begin_ == step_end_ || std::min(error, last_error_) < 1e-4) return growth;
  // Gustafsson's control: the ideal step is expected to change as it did over the last one.
  const double trend = size * growth / ((step_end_ - step_begin_) * ideal_growth(last_error_));
  return growth * std::clamp(trend, 0.5, 1.4);
}

void OdeIntegrator::check_progress() {
  constexpr Index window = 2000;
  if (++steps_ > most_ode_steps) throw ComputeError("{} steps were not enough", most_ode_steps);
  if (steps_ % window != 0) return;
  // A rate that jumps can hold the solution on the jump, where steps never grow again.
  const double progress = step_end_ - std::exchange(checked_time_, step_end_);
  if (progress < std::max(1e-3 * (step_end_ - start_time_), 1e-9 * (end_time_ - step_end_))) {
    throw ComputeError("it has stalled: the last {} steps covered a time of {:g}", window,
                       progress);
  }
}

void OdeIntegrator::give_up() const {
  if (!collocation_->failure.empty()) throw ComputeError("{}", collocation_->failure);
  throw ComputeError("it diverges, or changes faster than any step can follow");
}

Vector OdeIntegrator::advance_to(double time) {
  while (step_end_ < std::min(time, end_time_)) step();
  return state_at(time);
}

Vector OdeIntegrator::state_at(double time) const {
  if (time >= step_end_ || step_begin_ == step_end_) return end_state_;
  Vector state = begin_state_;
  const double fraction = (time - step_begin_) / (step_end_ - step_begin_);
  add_stages(increments_, RadauTableau::get().values_at(fraction), 1, state.data());
  return state;
}

Vector OdeIntegrator::derivative_at(double time) const {
  if (step_begin_ == step_end_) throw ComputeError("there is no derivative before the first step");
  const double size = step_end_ - step_begin_;
  Vector derivative = Vector::Zero(begin_state_.size());
  add_stages(increments_, RadauTableau::get().derivatives_at((time - step_begin_) / size), 1 / size,
             derivative.data());
  return derivative;
}

void OdeIntegrator::persist(State& state) {
  state.keep("end_time", end_time_);
  state.keep("step_begin", step_begin_);
  state.keep("step_end", step_end_);
  state.keep("begin_state", begin_state_);
  state.keep("end_state", end_state_);
  state.keep("increments", increments_);
  state.hint("next_size", next_size_);
  state.hint("last_error", last_error_);
  state.hint("checked_time", checked_time_);
  state.hint("steps", steps_);
}

}  // namespace gaussgap
