#include "fokker_planck/solver.hpp"

#include <cmath>

#include "fokker_planck/domain.hpp"
#include "fokker_planck/gibbs.hpp"
#include "fokker_planck/implicit.hpp"
#include "fokker_planck/krylov.hpp"
#include "fokker_planck/magnus.hpp"
#include "parallel/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

bool by_stencil(Propagator propagator) {
  return propagator == Propagator::automatic || propagator == Propagator::uniformization;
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

double solver_bytes(const Dynamics& dynamics, const Grid& grid, Propagator propagator) {
  const Grid padded = Domain::with_margins(grid);
  const auto slots = static_cast<double>(2 * grid.dimension() + 1);
  const auto row = static_cast<double>(padded.axes.back().cells);
  double arrays = (slots + 3) * (1 + lanes / row) + 4;
  if (dynamics.depends_on_time()) arrays += 5 * slots * (1 + lanes / row) + 1;
  if (!by_stencil(propagator)) arrays += 1.5 * slots + 14;
  const double factors = propagator == Propagator::shift_invert ? EliminationCost(padded).bytes : 0;
  return 8 * arrays * static_cast<double>(padded.size()) + factors;
}

class Solver::Implementation {
 public:
  Implementation(std::shared_ptr<const Dynamics> dynamics, const Grid& grid, const Start& start,
                 const SolverOptions& options, const Communicator& ranks)
      : domain(grid, ranks),
        generator(std::move(dynamics), domain.padded(), domain.interior(), options.rates, ranks),
        padded(domain.blank()),
        options_(options),
        budget_{options.tolerance, options.horizon} {
    // The window may never reach a cell at which the dynamics is undefined, so all are tried once.
    ranks.agree([&] { generator.verify(padded.planes()); });
    place(start, grid, padded);
    if (generator.reversible()) {
      gibbs_logarithms(*generator.dynamics().potential(), generator.dynamics().beta(), grid,
                       "the potential", log_equilibrium.emplace(domain.blank()));
    }
    choose_steps();
    if (domain.has_margins()) cropped.emplace(grid, ranks);
    watch();
    publish();
  }

  void advance(double until) {
    if (until <= time) return;
    const bool moving = !settled_;
    while (time < until && !settled_) {
      const double left = until - time;
      const double covered = step(left);
      if (covered == 0) continue;
      const double next = covered >= left ? until : time + covered;
      if (next == time) throw ComputeError("the Fokker-Planck steps vanish at t = {:g}", time);
      time = next;
      watch();
      settle();
    }
    time = until;
    if (moving) publish();
  }

  double effort() const { return explicit_effort_ + (implicit_ ? implicit_->effort() : 0); }

  void persist(State& state) {
    padded.persist(state);
    state.keep(time);
    state.keep(settled_);
    state.keep(last_look_);
    if (!log_equilibrium && last_look_ > 0) {
      if (!last_seen_) last_seen_ = padded;
      last_seen_->persist(state);
    }
    if (uniformization_) uniformization_->persist(state, padded);
    if (implicit_) implicit_->persist(state, padded);
    if (magnus_) magnus_->persist(state, padded);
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
  void choose_steps() {
    const Grid& grid = domain.padded();
    if (generator.dynamics().depends_on_time()) {
      magnus_.emplace(generator, domain.ranks(), budget_);
    } else if (by_stencil(options_.propagator)) {
      uniformization_.emplace(grid, domain.ranks(), budget_, false);
      uniformization_->restart(generator.source());
    } else {
      krylov_.emplace(generator, options_.propagator, budget_, padded);
    }
    if (uniformization_ && options_.propagator == Propagator::automatic &&
        EliminationCost(grid).feasible(options_.memory_bytes)) {
      implicit_.emplace(generator, budget_);
    }
    for (const Axis& axis : grid.axes) {
      const auto cells = static_cast<double>(axis.cells);
      jumps_to_mix_ = std::max(jumps_to_mix_, 20 * cells * cells);
      // Mass must not be able to cross an open box and come back between two looks.
      if (axis.boundary == Boundary::open)
        most_jumps_ = std::min(most_jumps_, std::max(2 * cells, 64.0));
      if (options_.observer) most_jumps_ = std::min(most_jumps_, std::max(cells / 2, 16.0));
    }
  }

  double step(double duration) {
    if (krylov_) return krylov_->step(padded, time, duration);
    const Uniformization& explicit_steps = magnus_ ? magnus_->exponentials() : *uniformization_;
    if (!implicit_) refuse_endless(explicit_steps);
    if (implicit_ && time > 0 &&
        implicit_->cost_rate(time) <= explicit_cost_rate(explicit_steps, duration)) {
      flush();
      uniformization_->restart(generator.source());
      return implicit_->step(padded, time, duration);
    }
    const double covered = magnus_ ? magnus_->step(padded, time, duration)
                                   : uniformization_->step(padded, time, duration, most_jumps_);
    explicit_effort_ += covered * explicit_cost_rate(explicit_steps, covered);
    return covered;
  }

  /// Nanoseconds for a unit of time. A step makes more products than it expects jumps.
  double explicit_cost_rate(const Uniformization& steps, double duration) const {
    const double jumps = std::clamp(steps.rate() * duration, 1.0, most_jumps_);
    const double per_cell = 0.5 * static_cast<double>(domain.grid().dimension());
    return steps.work_rate() * per_cell * (1 + 5 / std::sqrt(jumps));
  }

  /// A flow that is not at rest long after diffusion could have crossed the grid will not be soon.
  void refuse_endless(const Uniformization& steps) const {
    const double work = steps.work_rate() * (options_.horizon - time) / domain.ranks().size();
    if (steps.jumps() < jumps_to_mix_ || work < 1e14) return;
    throw ComputeError(
        "at t = {:g} the flow has not settled, and uniformization would need {:.1g} more products "
        "to reach t = {:g}; implicit steps need propagator = \"automatic\", a drift that does not "
        "depend on time, and a grid small enough to factorise",
        time, steps.rate() * (options_.horizon - time), options_.horizon);
  }

  void flush() {
    if (uniformization_) uniformization_->flush(padded);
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
    if (magnus_ || time < 1.25 * last_look_ + options_.horizon * 1e-30) return;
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
  ErrorBudget budget_;
  std::optional<Uniformization> uniformization_;
  std::optional<ImplicitSteps> implicit_;
  std::optional<MagnusSteps> magnus_;
  std::optional<KrylovSteps> krylov_;
  double most_jumps_ = 4096;
  double jumps_to_mix_ = 2e4;
  double explicit_effort_ = 0;
  bool settled_ = false;
  double last_look_ = 0;
  std::optional<Field> last_seen_;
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

double Solver::tail_error() const { return implementation_->tail_error; }

const Field& Solver::mass() const {
  return implementation_->cropped ? *implementation_->cropped : implementation_->padded;
}

const Field* Solver::log_equilibrium() const {
  return implementation_->log_equilibrium ? &*implementation_->log_equilibrium : nullptr;
}

}  // namespace gaussgap::fokker_planck
