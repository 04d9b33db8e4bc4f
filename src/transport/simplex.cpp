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
  warm_.reset(neighbours_.chunks());
  samples_.resize(neighbours_.patches());
  adjacent_patches_.clear();
}

inline void Simplex::watch(Node chunk) {
  hot_.add(chunk);
  warm_.add(chunk);
}

void Simplex::enter(const Candidate& arc) {
  budget_.spend();
  // The arcs that can stand in for the one that left are beside it.
  watch(basis_.pivot(arc.source, arc.target, arc.reduced_cost) / Neighbours::chunk_size);
  neighbours_.note_arc(arc.source, arc.target);
  watch(arc.source / Neighbours::chunk_size);
  watch(arc.target / Neighbours::chunk_size);
}

bool Simplex::visit(Node chunk) {
  const Candidate arc = neighbours_.best_in(chunk);
  if (arc.reduced_cost == 0) return false;
  enter(arc);
  watch(chunk);
  return true;
}

bool Simplex::scan(WatchList& list) {
  return list.scan([this](Node chunk) { return visit(chunk); });
}

bool Simplex::scan_all() {
  for (Node patch = 0; patch < neighbours_.patches(); ++patch) {
    samples_[patch] = potentials()[patch * Neighbours::patch_size];
  }
  bool pivoted = false;
  for (Node chunk = 0; chunk < neighbours_.chunks(); ++chunk) pivoted |= visit(chunk);
  return pivoted;
}

// A pivot that shifts a large subtree can make arcs attractive anywhere along its edge, far from
// the pivot. One sample a patch finds such faults at a small part of the cost of a full scan.
bool Simplex::scan_faults() {
  if (adjacent_patches_.empty()) adjacent_patches_ = neighbours_.adjacent_patches();
  const Node patches = neighbours_.patches();
  std::vector<Cost> shifts(patches);
  for (Node patch = 0; patch < patches; ++patch) {
    const Cost potential = potentials()[patch * Neighbours::patch_size];
    shifts[patch] = potential - samples_[patch];
    samples_[patch] = potential;
  }
  std::vector<std::uint8_t> at_fault(patches);
  for (const auto& [first, second] : adjacent_patches_) {
    if (shifts[first] != shifts[second]) at_fault[first] = at_fault[second] = 1;
  }
  constexpr Node chunks_per_patch = Neighbours::patch_size / Neighbours::chunk_size;
  bool pivoted = false;
  for (Node chunk = 0; chunk < neighbours_.chunks(); ++chunk) {
    if (at_fault[chunk / chunks_per_patch] != 0) pivoted |= visit(chunk);
  }
  return pivoted;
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
  // In a small tree a full scan costs no more than the search for faults.
  const bool large = forest_.size() > 5000;
  constexpr int rounds_between_faults = 8;
  do {
    for (int round = 1; hot_.size() > 0; ++round) {
      scan(hot_);
      if (shortcuts_.size() < Neighbours::chunk_size * hot_.size()) scan_shortcuts();
      if (large && round % rounds_between_faults == 0) scan_faults();
    }
  } while (scan_shortcuts() || (large && (scan(warm_) || scan_faults())));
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

Solution Simplex::solution() const {
  Solution solution;
  solution.plan.reserve(forest_.size() + forest_.left_out.size());
  append_plan(solution.plan);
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
