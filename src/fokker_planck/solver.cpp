#include "fokker_planck/solver.hpp"

#include <cmath>
#include <utility>

#include "fokker_planck/analysis/gibbs.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/wide_stencil.hpp"
#include "fokker_planck/propagators/krylov.hpp"
#include "fokker_planck/propagators/magnus.hpp"
#include "fokker_planck/propagators/switching.hpp"
#include "numerics/simd/vector_math.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

bool by_stencil(PropagatorKind propagator) {
  return propagator == PropagatorKind::automatic || propagator == PropagatorKind::uniformization;
}

std::unique_ptr<Propagator> make_propagator(const Generator& generator,
                                            const SolverOptions& options, const Field& like) {
  const ErrorBudget budget{options.tolerance, options.horizon};
  const bool observed = options.observer != nullptr;
  if (generator.dynamics().depends_on_time())
    return std::make_unique<MagnusSteps>(generator, like.ranks(), budget, observed);
  if (!by_stencil(options.propagator))
    return std::make_unique<KrylovSteps>(generator, options.propagator, budget, like);
  if (options.propagator == PropagatorKind::automatic &&
      resolvent_cost(generator, options.memory_bytes)) {
    return std::make_unique<SwitchingSteps>(generator, like.ranks(), budget, observed,
                                            options.memory_bytes);
  }
  return std::make_unique<ExplicitSteps>(generator, like.ranks(), budget, observed);
}

/// The L1 distance from masses to those with these logarithms.
GAUSSGAP_VECTORISED double distance_to(const Field& mass, const Field& logarithms) {
  constexpr std::size_t size = 1024;
  std::vector<double> batch;
  double sum = 0;
  for (std::size_t first = 0; first < mass.values().size(); first += size) {
    const auto part = logarithms.values().subspan(first);
    batch.assign(part.begin(), part.begin() + static_cast<Index>(std::min(size, part.size())));
    vector_math::exp(batch);
    const double* masses = &mass.values()[first];
    const std::size_t count = batch.size();
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < count; ++i) sum += std::abs(batch[i] - masses[i]);
  }
  return mass.ranks().sum(sum);
}

}  // namespace

double solver_bytes(const Dynamics& dynamics, const Grid& grid, PropagatorKind propagator) {
  const Grid padded = Domain::with_margins(grid);
  const auto slots = static_cast<double>(2 * grid.dimension() + 1);
  const auto row = static_cast<double>(padded.axes.back().cells);
  double arrays = (slots + 3) * (1 + lanes / row) + 4;
  if (dynamics.depends_on_time()) arrays += 5 * slots * (1 + lanes / row) + 1;
  if (WideStencil::needed(dynamics, false)) {
    // PETSc keeps some nine reals for each of the two entries that a flux's coefficient makes.
    const auto axes = static_cast<double>(grid.dimension());
    arrays += 18 * std::max(4 * axes, axes * (axes + 1));
  }
  if (grid.absorbs()) arrays += 1;
  if (!by_stencil(propagator)) arrays += 1.5 * slots + 14;
  const double factors =
      propagator == PropagatorKind::shift_invert ? EliminationCost(padded).bytes : 0;
  return 8 * arrays * static_cast<double>(padded.size()) + factors;
}

class Solver::Implementation {
 public:
  Implementation(std::shared_ptr<const Dynamics> dynamics, const Grid& grid, const Start& start,
                 const SolverOptions& options, const Communicator& ranks)
      : domain(grid, ranks),
        generator(std::move(dynamics), domain.padded(), domain.interior(), options.rates, ranks,
                  options.first_order),
        padded(domain.blank()),
        options_(options) {
    // The window may never reach a cell at which the dynamics is undefined, so all are tried once.
    ranks.agree([&] { generator.verify(padded.box()); });
    place(start, grid, padded);
    if (grid.absorbs()) {
      domain.empty_sinks(padded);
      if (!(padded.total() > 0)) throw BadStart("it has no mass in the box");
      padded.normalise();
    }
    if (grid.absorbs() || generator.wide() != nullptr) raw_ = padded;
    if (generator.reversible()) {
      gibbs_logarithms(*generator.dynamics().potential(), generator.dynamics().beta(), grid,
                       "the potential", log_equilibrium.emplace(domain.blank()));
    }
    propagator_ = make_propagator(generator, options, padded);
    if (domain.padded().size() > grid.size()) cropped.emplace(grid, ranks);
    watch();
    publish();
  }

  void advance(double until) {
    if (until <= time) return;
    const LoggedStage stage(LogStage::time_steps);
    const bool moving = !settled_;
    while (time < until && !settled_) {
      const double left = until - time;
      const double covered = propagator_->step(stepped(), time, std::min(left, longest_step_));
      if (covered == 0 || (domain.grid().absorbs() && !follow_survivors(covered))) continue;
      const double next = covered >= left ? until : time + covered;
      if (next == time) throw ComputeError("the Fokker-Planck steps vanish at t = {:g}", time);
      time = next;
      watch();
      settle();
    }
    log_drained_ -= decay_rate_ * (until - time);
    time = until;
    if (moving) publish();
  }

  double effort() const { return earlier_effort_ + propagator_->effort(); }
  double log_survival() const { return log_drained_ + log_undrained_; }

  Moments whole_moments() const {
    if (!generator.is_signed()) return moments(padded);
    Field survivors = *raw_;
    domain.empty_sinks(survivors);
    return moments(survivors);
  }

  void persist(State& state) {
    state.keep("mass", stepped());
    state.keep("time", time);
    state.hint("settled", settled_);
    state.hint("last_look", last_look_);
    if (state.restoring() && state.has("last_seen/values")) last_seen_ = padded;
    if (last_seen_) state.keep("last_seen", *last_seen_);
    state.keep("propagator", *propagator_, stepped());
    if (domain.grid().absorbs()) {
      state.keep("log_drained", log_drained_);
      state.keep("last_log_survival", last_log_survival_);
      state.keep("decay_rate", decay_rate_);
      state.hint("longest_step", longest_step_);
    }
    if (state.restoring()) publish();
  }

  Domain domain;
  Generator generator;
  Field padded;
  std::optional<Field> cropped;
  std::optional<Field> log_equilibrium;
  std::vector<std::vector<double>> visited;
  double tail_error = 0;
  double time = 0;

 private:
  Field& stepped() { return raw_ ? *raw_ : padded; }

  void flush() {
    propagator_->flush(stepped());
    if (!raw_) return;
    padded = *raw_;
    if (domain.grid().absorbs()) {
      const double absorbed = domain.empty_sinks(padded);
      log_undrained_ = -std::log1p(std::max(absorbed, 0.0) / padded.total());
    }
    padded.vector() = padded.vector().cwiseMax(0);
    padded.normalise();
  }

  /// Propagators err by a share of all the mass, so the sinks are emptied before the survivors are
  /// few. A step that leaves too few all the same is taken back, and then this returns false.
  bool follow_survivors(double covered) {
    constexpr double wanted_fall = 2;
    constexpr double most_fall = 8;
    const Field before = padded;
    const double log_before = log_undrained_;
    flush();
    const double fall = log_before - log_undrained_;
    const bool accepted = fall <= most_fall;
    if (!accepted) {
      padded = before;
      log_undrained_ = log_before;
      longest_step_ = covered / 4;
    } else {
      longest_step_ = fall > wanted_fall / 4 ? covered * wanted_fall / fall : 2 * longest_step_;
      if (log_undrained_ > -wanted_fall) return true;
    }
    log_drained_ += std::exchange(log_undrained_, 0);
    raw_ = padded;
    earlier_effort_ += propagator_->effort();
    propagator_.reset();
    propagator_ = make_propagator(generator, options_, padded);
    if (time + longest_step_ == time) throw ComputeError("no mass is left at t = {:g}", time);
    return accepted;
  }

  void watch() {
    if (domain.has_margins() || options_.observer) flush();
    if (options_.observer) options_.observer(padded, domain.interior());
    if (!domain.has_margins()) return;
    const std::vector<std::vector<double>> layers = marginals(padded);
    if (visited.empty()) visited = layers;
    for (std::size_t k = 0; k < layers.size(); ++k) {
      for (std::size_t i = 0; i < layers[k].size(); ++i) {
        visited[k][i] = std::max(visited[k][i], layers[k][i]);
      }
    }
    const Matrix walls = domain.outside(layers);
    const double outside = std::min(walls.sum(), 1.0);
    if (outside > options_.most_outside) {
      throw Spill(time, "mass", outside, options_.most_outside, walls);
    }
    if (time == 0 || time >= judged_from * options_.horizon) watch_tails(layers);
  }

  void watch_tails(const std::vector<std::vector<double>>& layers) {
    double variance = 0;
    double squared_cell = 0;
    for (std::size_t k = 0; k < layers.size(); ++k) {
      const Axis& axis = domain.padded().axes[k];
      variance += layer_moments(axis, layers[k]).second;
      squared_cell += axis.spacing() * axis.spacing();
    }
    // Cells that miss the core of a density give its tails too much of the mass.
    if (variance < squared_cell) return;
    const Matrix walls = domain.moment_outside(layers) / variance;
    tail_error = std::max(tail_error, walls.sum() / 2);
    if (tail_error <= options_.most_tail_error || options_.most_outside >= 1) return;
    throw TailSpill(time, "variance", std::min(walls.sum(), 1.0), 2 * options_.most_tail_error,
                    walls);
  }

  /// Stops the flow once the rest of the run cannot move it. Both tests rest on the contraction of
  /// exp(t A) in L1.
  void settle() {
    if (generator.dynamics().depends_on_time() ||
        time < 1.25 * last_look_ + options_.horizon * 1e-30)
      return;
    flush();
    const double allowed = std::min(options_.tolerance / 4, 1e-10);
    if (log_equilibrium) {
      settled_ = distance_to(padded, *log_equilibrium) <= allowed;
      if (settled_) {
        padded = *log_equilibrium;
        vector_math::exp(padded.values());
      }
    } else {
      const double intervals = 1 + (options_.horizon - time) / (time - last_look_);
      // A change that rounding hides is not known to be any smaller.
      settled_ = last_seen_ && (l1_distance(padded, *last_seen_) + 1e-15) * intervals <= allowed;
      last_seen_ = padded;
      // Survivors of a fixed shape die at a fixed rate.
      if (settled_) decay_rate_ = (last_log_survival_ - log_survival()) / (time - last_look_);
      last_log_survival_ = log_survival();
    }
    last_look_ = time;
  }

  void publish() {
    flush();
    if (!cropped) return;
    domain.crop(padded, *cropped);
    if (!(cropped->total() > 0)) throw ComputeError("no mass is left in the box at t = {:g}", time);
    cropped->normalise();
  }

  SolverOptions options_;
  std::unique_ptr<Propagator> propagator_;
  bool settled_ = false;
  double last_look_ = 0;
  std::optional<Field> last_seen_;
  /// What the propagator steps, where that has sinks or may be negative.
  std::optional<Field> raw_;
  /// The logarithms of the survival until the sinks were last emptied, and since.
  double log_drained_ = 0;
  double log_undrained_ = 0;
  double last_log_survival_ = 0;
  double decay_rate_ = 0;  ///< of the survivors, once they have settled
  double longest_step_ = HUGE_VAL;
  double earlier_effort_ = 0;
};

Solver::Solver(std::shared_ptr<const Dynamics> dynamics, const Grid& grid, const Start& start,
               const SolverOptions& options, const Communicator& ranks)
    : implementation_(
          std::make_unique<Implementation>(std::move(dynamics), grid, start, options, ranks)) {}
Solver::Solver(Solver&&) noexcept = default;
Solver& Solver::operator=(Solver&&) noexcept = default;
Solver::~Solver() = default;

void Solver::advance(double time) { implementation_->advance(time); }
double Solver::time() const { return implementation_->time; }
void Solver::persist(State& state) { implementation_->persist(state); }
double Solver::effort() const { return implementation_->effort(); }
const Domain& Solver::domain() const { return implementation_->domain; }
const Generator& Solver::generator() const { return implementation_->generator; }
const Field& Solver::padded_mass() const { return implementation_->padded; }
const std::vector<std::vector<double>>& Solver::visited() const { return implementation_->visited; }

double Solver::log_survival() const { return implementation_->log_survival(); }
Moments Solver::whole_moments() const { return implementation_->whole_moments(); }
double Solver::tail_error() const { return implementation_->tail_error; }

const Field& Solver::mass() const {
  return implementation_->cropped ? *implementation_->cropped : implementation_->padded;
}

const Field* Solver::log_equilibrium() const {
  return implementation_->log_equilibrium ? &*implementation_->log_equilibrium : nullptr;
}

}  // namespace gaussgap::fokker_planck
