#include "transport/simplex.hpp"

#include <algorithm>

#include "parallel/errors.hpp"
#include "transport/envelope.hpp"

namespace gaussgap::transport {

void PivotBudget::fail() const {
  throw ComputeError("the transport solver reached its cap of {:.0f} pivots before the optimum",
                     allowed_);
}

Simplex::Simplex(const Lattice& lattice, PivotBudget& budget) : budget_(budget), forest_(lattice) {}

void Simplex::load(std::span<const Flow> plan) {
  forest_.build(plan);
  basis_.load(forest_);
  neighbours_.reset();
  shortcuts_.clear();
  hot_.clear();
  warm_.clear();
  heat_.assign((forest_.size() - 1) / Neighbours::chunk_size + 1, 0);
  warmth_ = heat_;
}

void Simplex::enter(const Candidate& arc) {
  budget_.spend();
  ++pivots_;
  basis_.pivot(arc.source, arc.target, arc.reduced_cost);
  neighbours_.note_arc(arc.source, arc.target);
  for (const Node node : {arc.source, arc.target}) {
    const Node chunk = node / Neighbours::chunk_size;
    if (heat_[chunk] == 0) hot_.push_back(chunk);
    heat_[chunk] = 2;
    if (warmth_[chunk] == 0) warm_.push_back(chunk);
    warmth_[chunk] = 4;
  }
}

bool Simplex::visit(Node chunk) {
  const Candidate arc = neighbours_.best_in(chunk);
  if (arc.reduced_cost == 0) return false;
  enter(arc);
  return true;
}

std::int64_t Simplex::scan_all() {
  const auto before = pivots_;
  for (Node chunk = 0; chunk < std::ssize(heat_); ++chunk) {
    if (visit(chunk) && heat_[chunk] == 0) {
      hot_.push_back(chunk);
      heat_[chunk] = 1;
    }
  }
  return pivots_ - before;
}

std::int64_t Simplex::scan_list(std::vector<Node>& chunks, std::vector<std::uint8_t>& heat) {
  const auto before = pivots_;
  const std::size_t count = chunks.size();
  if (0) std::ranges::sort(chunks);
  std::size_t kept = 0;
  for (std::size_t k = 0; k < count; ++k) {
    const Node chunk = chunks[k];
    if (visit(chunk) || --heat[chunk] > 0) chunks[kept++] = chunk;
  }
  chunks.erase(chunks.begin() + kept, chunks.begin() + count);
  return pivots_ - before;
}

std::int64_t Simplex::scan_shortcuts() {
  const auto before = pivots_;
  const std::size_t block = 16;
  for (std::size_t first = 0; first < shortcuts_.size(); first += block) {
    Candidate best;
    for (std::size_t k = first; k < std::min(first + block, shortcuts_.size()); ++k) {
      const Shortcut& arc = shortcuts_[k];
      const Cost reduced = basis_.reduced_cost(arc.source, arc.target, arc.cost);
      if (reduced < best.reduced_cost) best = {arc.source, arc.target, reduced};
    }
    if (best.reduced_cost < 0) enter(best);
  }
  return pivots_ - before;
}

void Simplex::settle() {
  do {
    do {
      while (!hot_.empty()) {
        scan_list(hot_, heat_);
        if (shortcuts_.size() < 16 * hot_.size()) scan_shortcuts();
        if (basis_.steps_walked() > 1e9 * forest_.size()) {
          renumber();
          scan_all();
        }
      }
    } while (scan_shortcuts() > 0);
  } while (1 && scan_list(warm_, warmth_) > 0);
}

void Simplex::renumber() {
  Plan plan;
  append_plan(plan);
  load(plan);
}

std::int64_t Simplex::find_shortcuts() {
  const Potentials& potentials = basis_.potentials();
  std::array<Buffer<Node>, 2> nodes;
  std::array<Buffer<Point>, 2> points;
  std::array<Buffer<Cost>, 2> heights;
  for (int side = 0; side < 2; ++side) {
    nodes[side].resize(forest_.size());
    points[side].resize(forest_.size());
    heights[side].resize(forest_.size());
  }
  std::array<Node, 2> count{};
  for (Node node = 0; node < forest_.size(); ++node) {
    const int side = forest_.is_source(node) ? 0 : 1;
    nodes[side][count[side]] = node;
    points[side][count[side]] = forest_.point(node);
    heights[side][count[side]++] = (2 * side - 1) * potentials[node];
  }
  for (int side = 0; side < 2; ++side) {
    points[side].resize(count[side]);
    heights[side].resize(count[side]);
  }
  const std::size_t before = shortcuts_.size();
  for (int side = 0; side < 2; ++side) {
    const int other = 1 - side;
    const auto minima =
        lower_envelope(forest_.lattice(), points[other], heights[other], points[side]);
    for (Node k = 0; k < count[side]; ++k) {
      if (minima[k].value + heights[side][k] >= 0) continue;
      std::array<Node, 2> ends{};
      ends[side] = nodes[side][k];
      ends[other] = nodes[other][minima[k].index];
      shortcuts_.push_back({ends[0], ends[1], forest_.cost(ends[0], ends[1])});
    }
    if (std::ptrdiff_t(shortcuts_.size() - before) * 50 < forest_.size()) break;
  }
  return shortcuts_.size() - before;
}

void Simplex::improve() {
  for (;;) {
    const auto found = scan_all();
    settle();
    if (found <= 0.002 * forest_.size()) break;
  }
}

void Simplex::solve() {
  improve();
  while (find_shortcuts() > 0) {
    settle();
    for (int round = 0; round < 4 && scan_all() > 0; ++round) settle();
  }
}

void Simplex::append_plan(Plan& plan) const {
  for (Node node = 0; node < forest_.size(); ++node) {
    const Branch& branch = basis_.branch(node);
    if (branch.parent == basis_.root()) continue;
    const Node source = forest_.is_source(node) ? node : branch.parent;
    const Node target = node ^ branch.parent ^ source;
    plan.push_back({forest_.cell(source), forest_.cell(target), branch.flow});
  }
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
