#include "formula/proof/time_range.hpp"

#include <set>
#include <unordered_set>

namespace gaussgap::proof {

std::vector<Interval> ranges_in_time(const Graph& graph, const std::vector<NodeId>& roots,
                                     Interval times, int parts, std::span<const double> point) {
  if (!times.finite() || times.width() == 0) parts = 1;
  Enclosure enclosure(graph, roots);
  std::vector<Interval> box(point.size() + 1, Interval::point(times.lo));
  std::ranges::transform(point, box.begin(), &Interval::point);
  std::vector<Interval> ranges(roots.size());
  for (int part = 1; part <= parts; ++part) {
    box.back() = {box.back().hi,
                  part == parts ? times.hi : times.lo + times.width() * part / parts};
    enclosure.evaluate(box);
    for (std::size_t k = 0; k < ranges.size(); ++k) {
      const Interval own = enclosure[k].or_anything();
      ranges[k] = part == 1 ? own : hull(ranges[k], own);
    }
  }
  return ranges;
}

std::vector<NodeId> clocks_of(const Graph& graph, const std::vector<NodeId>& roots, int dimension) {
  std::unordered_set<NodeId> in_space;
  std::set<NodeId> clocks;
  const auto consider = [&](NodeId id) {
    if (!in_space.contains(id) && graph[id].op != Op::constant) clocks.insert(id);
  };
  for (const NodeId id : graph.reachable(roots)) {
    const Node& node = graph[id];
    const auto is_in_space = [&](const Operand& operand) {
      return in_space.contains(operand.node);
    };
    if (node.op == Op::variable ? node.number >= dimension
                                : std::ranges::none_of(node.operands, is_in_space))
      continue;
    in_space.insert(id);
    for (const Operand& operand : node.operands) consider(operand.node);
  }
  for (const NodeId root : roots) consider(root);
  return {clocks.begin(), clocks.end()};
}

std::optional<double> time_not_positive(const Graph& graph, NodeId root, Interval times) {
  constexpr int most_enclosures = 1'000'000;
  constexpr double finest_share = 1e-14;
  Enclosure enclosure(graph, {root});
  std::vector<Interval> pending{times};
  for (int count = 0; !pending.empty(); ++count) {
    const Interval part = pending.back();
    pending.pop_back();
    if (const Interval values = enclosure(part); values.finite() && values.lo > 0) continue;
    if (!(part.width() > finest_share * times.width()) || count >= most_enclosures) return part.lo;
    pending.push_back({part.middle(), part.hi});
    pending.push_back({part.lo, part.middle()});
  }
  return std::nullopt;
}

}  // namespace gaussgap::proof
