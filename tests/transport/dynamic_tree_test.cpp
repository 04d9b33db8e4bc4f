#include "transport/dynamic_tree.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace gaussgap::transport {
namespace {

/// Each node's arc to its parent, changed by walking.
struct WalkedTree {
  std::vector<Branch> branches;
  std::vector<ArcId> arcs;

  std::vector<Node> ancestry(Node node) const {
    std::vector<Node> nodes{node};
    while (branches[node].parent != node) nodes.push_back(node = branches[node].parent);
    return nodes;
  }

  /// Cunningham's rule: going round the cycle from its apex, the last arc to empty leaves.
  Departure pivot(const Forest& forest, Node source, Node target) {
    std::vector<Node> descent = ancestry(source);
    std::vector<Node> ascent = ancestry(target);
    while (!descent.empty() && !ascent.empty() && descent.back() == ascent.back()) {
      descent.pop_back();
      ascent.pop_back();
    }
    std::vector<std::pair<Node, bool>> cycle;
    for (auto node = descent.rbegin(); node != descent.rend(); ++node)
      cycle.emplace_back(*node, false);
    for (const Node node : ascent) cycle.emplace_back(node, true);
    const auto loses = [&](Node node, bool upwards) {
      return (forest.is_source(node) || branches[node].parent == forest.size()) != upwards;
    };
    Mass amount = total_mass;
    Departure departure{};
    for (const auto& [node, upwards] : cycle) {
      if (!loses(node, upwards) || branches[node].flow > amount) continue;
      amount = branches[node].flow;
      departure = {arcs[node], node, upwards};
    }
    for (const auto& [node, upwards] : cycle) {
      branches[node].flow += loses(node, upwards) ? -amount : amount;
    }
    Branch branch{departure.with_target ? source : target, 0, amount};
    ArcId arc = departure.arc;
    for (const Node node : departure.with_target ? ascent : descent) {
      branch = {node, 0, std::exchange(branches[node], branch).flow};
      std::swap(arc, arcs[node]);
      if (node == departure.lower) break;
    }
    return departure;
  }
};

TEST(DynamicTree, PivotsAsAWalkDoes) {
  std::mt19937 random(7);
  constexpr Cell cells = 150;
  for (int trial = 0; trial < 20; ++trial) {
    // A staircase with gaps has long paths and several components; small masses give ties.
    Plan plan;
    for (Cell step = 0; step < 2 * cells - 1; ++step) {
      const auto mass = static_cast<Mass>(1 + random() % (trial % 2 == 0 ? 3 : 1000000));
      if (step % 2 == 0 || random() % 30 != 0) plan.push_back({step / 2, (step + 1) / 2, mass});
    }
    Forest forest({1, {cells, 1, 1, 1}, {1}, {}});
    forest.build(plan);
    WalkedTree walked{{forest.branches.begin(), forest.branches.end()},
                      std::vector<ArcId>(forest.size())};
    std::iota(walked.arcs.begin(), walked.arcs.end(), 0);
    DynamicTree tree(walked.branches, walked.arcs, forest);
    for (int pivot = 0; pivot < 400; ++pivot) {
      const Node source = forest.find(true, static_cast<Cell>(random() % cells));
      const Node target = forest.find(false, static_cast<Cell>(random() % cells));
      const Departure expected = walked.pivot(forest, source, target);
      const Departure departure = tree.pivot(source, target);
      ASSERT_EQ(departure.arc, expected.arc);
      ASSERT_EQ(departure.lower, expected.lower);
      ASSERT_EQ(departure.with_target, expected.with_target);
    }
    const Buffer<Mass> flows = tree.flows();
    for (Node node = 0; node < forest.size(); ++node) {
      ASSERT_EQ(flows[walked.arcs[node]], walked.branches[node].flow);
    }
  }
}

}  // namespace
}  // namespace gaussgap::transport
