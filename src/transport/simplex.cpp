#include "transport/simplex.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace gaussgap::transport {

void PivotBudget::fail() const {
  throw ComputeError("the transport solver reached its cap of {:.0f} pivots before the optimum",
                     allowed_);
}

Simplex::Simplex(const Lattice& lattice, PivotBudget& budget) : budget_(budget), forest_(lattice) {}

void Simplex::load(std::span<const Flow> plan) {
  forest_.build(plan);
  basis_.load();
  neighbours_.reset();
  shortcuts_.clear();
  hot_.reset(neighbours_.chunks());
  faults_.reset();
  // In three dimensions a fault touches much of a tree.
  const Node fewest_nodes_for_faults = lattice().dimension <= 2 ? 15'000 : 80'000;
  if (forest_.size() > fewest_nodes_for_faults) faults_.emplace(neighbours_, potentials());
  cursor_ = 0;
}

void Simplex::enter(const Candidate& arc) {
  budget_.spend();
  // The arcs that can stand in for the one that left are beside it.
  hot_.add(basis_.pivot(arc.source, arc.target, arc.reduced_cost) / Neighbours::chunk_size);
  neighbours_.note_arc(arc.source, arc.target);
  hot_.add(arc.source / Neighbours::chunk_size);
  hot_.add(arc.target / Neighbours::chunk_size);
}

bool Simplex::visit(Node chunk) {
  // One pricing serves a few pivots before it is too far out of date.
  constexpr int most_pivots = 3;
  int pivots = 0;
  if (neighbours_.price(chunk)) {
    for (Candidate arc; pivots < most_pivots && (arc = neighbours_.best()).reduced_cost < 0;
         ++pivots) {
      enter(arc);
    }
  }
  if (pivots > 0) {
    hot_.add(chunk);
  } else if (faults_) {
    faults_->clear(chunk);
  }
  return pivots > 0;
}

bool Simplex::scan_all() {
  bool pivoted = false;
  for (Node chunk = 0; chunk < neighbours_.chunks(); ++chunk) pivoted |= visit(chunk);
  return pivoted;
}

/// Stops at the first pivot, which is likely to move the fault.
bool Simplex::follow_faults() {
  for (Node chunk; (chunk = faults_->next_suspect()) >= 0;) {
    if (visit(chunk)) return true;
  }
  return false;
}

bool Simplex::scan_faults() {
  for (Node tried = 0; tried < neighbours_.chunks(); ++tried) {
    cursor_ = cursor_ + 1 < neighbours_.chunks() ? cursor_ + 1 : 0;
    if (faults_->crosses(cursor_) && visit(cursor_)) return true;
  }
  return false;
}

bool Simplex::scan_shortcuts() {
  constexpr std::size_t block = 16;
  bool pivoted = false;
  for (std::size_t first = 0; first < shortcuts_.size(); first += block) {
    Candidate best;
    for (std::size_t k = first; k < std::min(first + block, shortcuts_.size()); ++k) {
      const Shortcut& arc = shortcuts_[k];
      const Cost reduced = basis_.reduced_cost(arc.source, arc.target, arc.cost);
      if (reduced < best.reduced_cost) best = {arc.source, arc.target, reduced};
    }
    if (best.reduced_cost == 0) continue;
    enter(best);
    pivoted = true;
  }
  return pivoted;
}

/// Pivots until the likely places offer nothing, looking further only when the nearer ones fail.
void Simplex::settle() {
  do {
    while (hot_.size() > 0) {
      hot_.scan([this](Node chunk) { return visit(chunk); });
      if (shortcuts_.size() < Neighbours::chunk_size * hot_.size()) scan_shortcuts();
    }
  } while (faults_ ? follow_faults() || scan_shortcuts() || scan_faults() : scan_shortcuts());
}

void Simplex::improve() {
  if (scan_all()) settle();
}

void Simplex::polish() {
  while (scan_all()) settle();
}

void Simplex::improve_with(std::span<const Arc> arcs) {
  for (const auto& [source, target] : arcs) {
    shortcuts_.push_back({source, target, forest_.cost(source, target)});
  }
  settle();
  improve();
}

void Simplex::append_plan(Plan& plan) const {
  basis_.append_arcs(plan);
  for (const Flow& hint : forest_.left_out) {
    const Cost cost = forest_.cost(hint.source, hint.target);
    if (hint.mass > 0 || basis_.reduced_cost(hint.source, hint.target, cost) != 0) continue;
    plan.push_back({forest_.cell(hint.source), forest_.cell(hint.target), 0});
  }
}

Solution Simplex::solution(bool with_potentials) const {
  Solution solution;
  solution.plan.reserve(forest_.size() + forest_.left_out.size());
  append_plan(solution.plan);
  if (!with_potentials) return solution;
  solution.source_potential.assign(forest_.lattice().size(), -unreachable);
  solution.target_potential.assign(forest_.lattice().size(), -unreachable);
  for (Node node = 0; node < forest_.size(); ++node) {
    const Cost potential = basis_.potentials()[node] - basis_.potentials()[0];
    if (forest_.is_source(node)) {
      solution.source_potential[forest_.cell(node)] = potential;
    } else {
      solution.target_potential[forest_.cell(node)] = -potential;
    }
  }
  return solution;
}

}  // namespace gaussgap::transport
