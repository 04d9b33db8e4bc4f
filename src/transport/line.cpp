#include "transport/line.hpp"

#include <algorithm>
#include <span>

namespace gaussgap::transport {
namespace {

/// Goes through the mass of a circle in order, lap after lap.
class MassCursor {
 public:
  /// `start` is at least -total_mass.
  MassCursor(std::span<const Mass> masses, Mass start)
      : masses_(masses), lap_(start < 0 ? -1 : 0), left_(masses[0]) {
    left_ -= start - lap_ * total_mass;
    while (left_ <= 0) advance();
  }

  Cell cell() const { return cell_; }
  Cost position() const { return cell_ + lap_ * std::ssize(masses_); }
  Mass left() const { return left_; }
  void take(Mass mass) { left_ -= mass; }

  void advance() {
    do {
      if (++cell_ == std::ssize(masses_)) {
        cell_ = 0;
        ++lap_;
      }
    } while (masses_[cell_] == 0);
    left_ += masses_[cell_];
  }

 private:
  std::span<const Mass> masses_;
  Cell cell_ = 0;
  Cost lap_;
  Mass left_;
};

/// Matches the sources' mass, in order, with the targets' from `turn` onwards. Where a source and a
/// target run out together, an empty flow joins them to the next.
template <class Visit>
void match_in_order(const Problem& problem, Mass turn, Visit visit) {
  MassCursor source(problem.source, 0);
  MassCursor target(problem.target, turn);
  for (Mass left = total_mass; left > 0;) {
    const Mass mass = std::min(source.left(), target.left());
    visit(source, target, mass);
    source.take(mass);
    target.take(mass);
    left -= mass;
    (source.left() == 0 ? source : target).advance();
  }
}

Wide cost_of_turn(const Problem& problem, Mass turn) {
  Wide cost = 0;
  match_in_order(problem, turn, [&](const MassCursor& source, const MassCursor& target, Mass mass) {
    const Cost step = target.position() - source.position();
    cost += Wide{mass} * (step * step);
  });
  return cost;
}

/// The cost is convex in the turn, so bisect on the sign of its slope.
Mass best_turn(const Problem& problem) {
  Mass low = -total_mass;
  Mass high = total_mass;
  while (low < high) {
    const Mass middle = low + (high - low) / 2;
    if (cost_of_turn(problem, middle + 1) < cost_of_turn(problem, middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

bool is_line(const Lattice& lattice) {
  return *std::ranges::max_element(lattice.extent) == lattice.size();
}

Plan monotone_plan(const Problem& problem) {
  const bool circle = problem.lattice.periodic != std::array<bool, 4>{};
  Plan plan;
  match_in_order(problem, circle ? best_turn(problem) : 0,
                 [&](const MassCursor& source, const MassCursor& target, Mass mass) {
                   plan.push_back({source.cell(), target.cell(), mass});
                 });
  return plan;
}

}  // namespace gaussgap::transport
