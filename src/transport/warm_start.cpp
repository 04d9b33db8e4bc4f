#include "transport/warm_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "transport/envelope.hpp"

// Each source sends its new mass where it sent the old. That leaves the targets a little off, which
// Knothe's rearrangement mends, one axis at a time.
namespace gaussgap::transport {
namespace {

/// The part of `amount` that falls to `part` of `whole`, such that the rest can take the rest.
Mass fair_share(Mass amount, Mass part, Mass whole) {
  if (amount == whole) return part;
  const double share =
      static_cast<double>(amount) * (static_cast<double>(part) / static_cast<double>(whole));
  return std::clamp(static_cast<Mass>(share), amount - std::min(amount, whole - part), amount);
}

/// Gives each source that was empty the target of the nearest one that was not.
void add_new_sources(const Plan& earlier, std::span<const Cell> newcomers, const Problem& problem,
                     Plan& plan) {
  if (newcomers.empty()) return;
  std::vector<Cell> sources(earlier.size());
  std::ranges::transform(earlier, sources.begin(), &Flow::source);
  Envelope nearest(problem.lattice, sources, newcomers);
  nearest.transform(std::vector<Cost>(sources.size()));
  for (std::size_t k = 0; k < newcomers.size(); ++k) {
    plan.push_back({newcomers[k], earlier[nearest[k].index].target, problem.source[newcomers[k]]});
  }
}

Plan fit_sources(const Plan& earlier, const Problem& problem) {
  std::vector<Mass> sent(problem.source.size());
  for (const Flow& flow : earlier) sent[flow.source] += flow.mass;
  std::vector<Cell> newcomers;
  for (Cell cell = 0; cell < std::ssize(sent); ++cell) {
    if (sent[cell] == 0 && problem.source[cell] > 0) newcomers.push_back(cell);
  }
  std::vector<Mass> unsent = problem.source;
  Plan plan;
  plan.reserve(earlier.size() + newcomers.size());
  for (const Flow& flow : earlier) {
    if (flow.mass == 0) continue;
    Mass& rest = unsent[flow.source];
    Mass& old_rest = sent[flow.source];
    const double share = static_cast<double>(flow.mass) / static_cast<double>(old_rest);
    old_rest -= flow.mass;
    const Mass mass =
        old_rest == 0 ? rest : std::min(rest, static_cast<Mass>(share * static_cast<double>(rest)));
    rest -= mass;
    if (mass > 0) plan.push_back({flow.source, flow.target, mass});
  }
  add_new_sources(earlier, newcomers, problem, plan);
  return plan;
}

/// Moves the ends of a plan's flows until the targets receive their masses.
class TargetFitter {
 public:
  TargetFitter(Plan plan, const Problem& problem) : problem_(problem), kept_(std::move(plan)) {}

  /// Follows the axes before it. Returns how far the mass of an average target moved, in cells.
  double fit_along(int axis) {
    group_by_target(axis);
    const Cell stride = problem_.lattice.stride(axis);
    const Cell length = stride * problem_.lattice.extent[axis];
    double travel = 0;
    for (Cell first = 0; first < problem_.lattice.size(); first += length) {
      Cell destination = first - stride;
      Mass room = 0;
      for (Cell slab = first; slab < first + length; slab += stride) {
        const auto cells = std::span(received_).subspan(slab, stride);
        const Mass whole = std::reduce(cells.begin(), cells.end());
        const auto occupied = static_cast<double>(stride - std::ranges::count(cells, 0));
        for (Mass rest = whole; rest > 0;) {
          while (room == 0) {
            destination += stride;
            const auto wanted = std::span(problem_.target).subspan(destination, stride);
            room = std::reduce(wanted.begin(), wanted.end());
          }
          const Mass amount = std::min(room, rest);
          move_slab(slab, destination - slab, amount, rest);
          travel += occupied * std::abs(destination - slab) / stride *
                    (static_cast<double>(amount) / static_cast<double>(whole));
          room -= amount;
          rest -= amount;
        }
      }
    }
    return travel / static_cast<double>(targets_);
  }

  Plan plan() && {
    kept_.insert(kept_.end(), moved_.begin(), moved_.end());
    return std::move(kept_);
  }

 private:
  /// A flow as its target sees it.
  struct Arrival {
    Cell source;
    /// Twice the step to the source along the axis, plus 1 if the flow has been moved.
    std::int32_t order;
    Mass mass;
  };

  void group_by_target(int axis) {
    const Lattice& lattice = problem_.lattice;
    const Cell stride = lattice.stride(axis);
    const Cell extent = lattice.extent[axis];
    next_.assign(lattice.size() + 1, 0);
    received_.assign(lattice.size(), 0);
    for (const Plan* plan : {&kept_, &moved_}) {
      for (const Flow& flow : *plan) {
        ++next_[flow.target];
        received_[flow.target] += flow.mass;
      }
    }
    std::partial_sum(next_.begin(), next_.end(), next_.begin());
    make_room(arrivals_, next_.back());
    for (Plan* plan : {&kept_, &moved_}) {
      for (const Flow& flow : *plan) {
        const std::int32_t step =
            lattice.shortest(axis, flow.source / stride % extent - flow.target / stride % extent);
        arrivals_[--next_[flow.target]] = {flow.source, 2 * step + (plan == &moved_ ? 1 : 0),
                                           flow.mass};
      }
      plan->clear();
    }
    targets_ = 0;
    for (Cell cell = 0; cell < lattice.size(); ++cell) {
      std::ranges::sort(arrivals_.data() + next_[cell], arrivals_.data() + next_[cell + 1], {},
                        &Arrival::order);
      targets_ += received_[cell] > 0 ? 1 : 0;
    }
  }

  /// Shifts `amount` of the `whole` that a slab still holds, the same share of each cell. The flows
  /// from the lowest sources go first, and so lowest, which is the cheapest way.
  void move_slab(Cell first, Cell shift, Mass amount, Mass whole) {
    for (Cell cell = first; amount > 0; ++cell) {
      const Mass held = received_[cell];
      if (held == 0) continue;
      Mass share = std::min(held, fair_share(amount, held, whole));
      whole -= held;
      amount -= share;
      received_[cell] -= share;
      while (share > 0) {
        Arrival& arrival = arrivals_[next_[cell]];
        const Mass mass = std::min(share, arrival.mass);
        (shift == 0 && arrival.order % 2 == 0 ? kept_ : moved_)
            .push_back({arrival.source, cell + shift, mass});
        share -= mass;
        arrival.mass -= mass;
        next_[cell] += arrival.mass == 0 ? 1 : 0;
      }
    }
  }

  const Problem& problem_;
  Plan kept_;
  Plan moved_;
  Buffer<Arrival> arrivals_;
  /// For each target, its first arrival that has mass left, and the mass of all that have.
  std::vector<std::int32_t> next_;
  std::vector<Mass> received_;
  Cell targets_ = 0;
};

}  // namespace

std::optional<Plan> carry_over(const EarlierPlan& earlier, const Problem& problem) {
  // The plan of a coarser level is about this many cells off.
  constexpr double most_travel = 1;
  if (earlier.lattice != problem.lattice) return std::nullopt;
  TargetFitter fitter(fit_sources(earlier.plan, problem), problem);
  double travel = 0;
  for (int axis = 0; axis < problem.lattice.dimension; ++axis) {
    travel += fitter.fit_along(axis);
    if (travel > most_travel) return std::nullopt;
  }
  return std::move(fitter).plan();
}

}  // namespace gaussgap::transport
