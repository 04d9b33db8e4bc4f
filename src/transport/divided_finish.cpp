#include "transport/divided_finish.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "transport/envelope.hpp"
#include "transport/exchange.hpp"

namespace gaussgap::transport {
namespace {

/// A node of some rank's forest.
struct RemoteNode {
  std::int32_t rank;
  Node node;
  Cell cell;
  std::int32_t is_source;
};

struct RemotePotential {
  std::int32_t rank;
  Node node;
  Cost potential;
};

/// What a rank has yet to tell the core.
struct Handover {
  Plan flows;
  Buffer<RemoteNode> nodes;
  /// Attractive arcs, as flows of no mass.
  Plan arcs;
};

/// The part of the plan on which the root pivots.
class Core {
 public:
  Core(const Lattice& lattice, PivotBudget& budget) : simplex_(lattice, budget) {}

  void improve_with(Handover handover) {
    nodes_.insert(nodes_.end(), handover.nodes.begin(), handover.nodes.end());
    if (!handover.flows.empty()) {
      Plan plan;
      plan.reserve(nodes_.size() + handover.flows.size());
      simplex_.append_plan(plan);
      plan.insert(plan.end(), handover.flows.begin(), handover.flows.end());
      simplex_.load(plan);
    }
    if (nodes_.empty()) return;
    std::vector<Arc> arcs;
    for (const Flow& arc : handover.arcs) {
      arcs.push_back(
          {simplex_.forest().find(true, arc.source), simplex_.forest().find(false, arc.target)});
    }
    simplex_.improve_with(arcs);
  }

  Buffer<RemotePotential> potentials() const {
    Buffer<RemotePotential> potentials;
    potentials.reserve(nodes_.size());
    for (const RemoteNode& remote : nodes_) {
      const Node node = simplex_.forest().find(remote.is_source != 0, remote.cell);
      potentials.push_back(
          {remote.rank, remote.node, simplex_.potentials()[node] - simplex_.potentials()[0]});
    }
    return potentials;
  }

  void append_plan(Plan& plan) const { simplex_.append_plan(plan); }

 private:
  Simplex simplex_;
  Buffer<RemoteNode> nodes_;
};

/// The flows from one rank's sources. With a node, the core always has all its ancestors.
class Outskirts {
 public:
  /// Collective.
  Outskirts(const Communicator& ranks, const Lattice& lattice, Plan plan)
      : ranks_(ranks), slabs_(ranks, lattice) {
    plan = exchange(ranks, std::move(plan),
                    [&](const Flow& flow) { return slabs_.owner(flow.source); });
    ranks.agree([&] {
      forest_.emplace(lattice).build(plan);
      plan = Plan();
      in_core_.resize(size());
      shifts_.resize(size());
      auto [sources, targets] = forest_->sides();
      sources_ = std::move(sources);
      targets_ = std::move(targets);
      if (size() > 0) own_pairs_.emplace(lattice, targets_.cells, sources_.cells);
      hand_over_cycles();
    });
    hand_over_shared_targets();
  }

  /// Collective. The root gets what all ranks have to tell.
  Handover take_handover() {
    // Past half of the plan, loading the core again and again costs more than the rest would.
    if (ranks_.sum(2.0 * static_cast<double>(handed_over_) - size()) > 0) {
      for (Node node = 0; node < size(); ++node) hand_over(node);
    }
    Handover own = std::exchange(handover_, {});
    return {send_to_root(ranks_, std::move(own.flows)), send_to_root(ranks_, std::move(own.nodes)),
            send_to_root(ranks_, std::move(own.arcs))};
  }

  void follow(std::span<const RemotePotential> core) {
    for (const RemotePotential& given : core) {
      shifts_[given.node] = given.potential - forest_->potentials[given.node];
    }
    for (Node node = 0; node < size(); ++node) {
      const Node parent = forest_->branches[node].parent;
      if (in_core_[node] == 0 && parent != size()) shifts_[node] = shifts_[parent];
    }
  }

  /// Collective. Prices the arcs within each rank, and only if none is attractive those between
  /// ranks. Returns whether any rank found one.
  bool find_attractive_arcs() {
    Buffer<Cost> heights(targets_.nodes.size());
    std::ranges::transform(targets_.nodes, heights.begin(),
                           [&](Node node) { return potential(node); });
    ranks_.agree([&] {
      if (!own_pairs_) return;
      own_pairs_->transform(heights);
      note_attractive_arcs(*own_pairs_, targets_.cells,
                           [&](std::int32_t place) { hand_over(targets_.nodes[place]); });
    });
    if (ranks_.any(!handover_.arcs.empty())) return true;
    for (int rank = 0; rank < ranks_.size(); ++rank) price_targets_of(rank, heights);
    return ranks_.any(!handover_.arcs.empty());
  }

  /// Collective. Without the core's flows.
  Solution solution() const {
    Solution solution;
    const Range own = slabs_.own();
    struct Dual {
      std::int64_t cell;
      Cost potential;
    };
    Buffer<Dual> duals;
    ranks_.agree([&] {
      solution.source_potential.assign(own.size(), -unreachable);
      solution.target_potential.assign(own.size(), -unreachable);
      for (Node node = 0; node < size(); ++node) {
        if (in_core_[node] == 0) append_arc(node, solution.plan);
        if (forest_->is_source(node)) {
          solution.source_potential[forest_->cell(node) - own.begin] = potential(node);
        } else {
          duals.push_back({forest_->cell(node), -potential(node)});
        }
      }
    });
    const auto owner = [&](const Dual& dual) { return slabs_.owner(static_cast<Cell>(dual.cell)); };
    for (const Dual& dual : exchange(ranks_, std::move(duals), owner)) {
      solution.target_potential[dual.cell - own.begin] = dual.potential;
    }
    return solution;
  }

 private:
  /// Also the number of the forest's root.
  Node size() const { return forest_->size(); }
  Cost potential(Node node) const { return forest_->potentials[node] + shifts_[node]; }

  void append_arc(Node node, Plan& plan) const {
    const Branch& branch = forest_->branches[node];
    forest_->append_flow(node, branch.parent, branch.flow, plan);
  }

  void hand_over_alone(Node node) {
    if (std::exchange(in_core_[node], 1) != 0) return;
    ++handed_over_;
    handover_.nodes.push_back(
        {ranks_.rank(), node, forest_->cell(node), forest_->is_source(node) ? 1 : 0});
    append_arc(node, handover_.flows);
  }

  void hand_over(Node node) {
    const Buffer<Branch>& branches = forest_->branches;
    for (; node != size() && in_core_[node] == 0; node = branches[node].parent) {
      hand_over_alone(node);
      if (branches[node].flow > 0) continue;
      // The simplex knows only the nodes that have some flow.
      Node child = node + 1;
      while (branches[child].flow == 0) child += branches[child].size;
      hand_over_alone(child);
    }
  }

  void hand_over_cycles() {
    // Here an empty arc may point either way.
    for (const Flow& flow : forest_->left_out) {
      if (flow.mass == 0) forest_->branches[flow.target].parent = flow.source;
    }
    for (const Flow& flow : forest_->left_out) {
      if (flow.mass == 0) continue;
      hand_over(flow.source);
      hand_over(flow.target);
      forest_->append_flow(flow.source, flow.target, flow.mass, handover_.flows);
    }
  }

  void hand_over_shared_targets() {
    Buffer<RemoteNode> targets;
    for (const Node node : targets_.nodes)
      targets.push_back({ranks_.rank(), node, forest_->cell(node), 0});
    targets = exchange(ranks_, std::move(targets),
                       [&](const RemoteNode& target) { return slabs_.owner(target.cell); });
    std::vector<std::int32_t> holders(slabs_.own().size());
    const Index first = slabs_.own().begin;
    for (const RemoteNode& target : targets) ++holders[target.cell - first];
    std::erase_if(targets,
                  [&](const RemoteNode& target) { return holders[target.cell - first] == 1; });
    for (const RemoteNode& target :
         exchange(ranks_, std::move(targets), std::mem_fn(&RemoteNode::rank))) {
      hand_over(target.node);
    }
  }

  /// Hands over each source that has an attractive arc, and lets `claim` see to the best one's
  /// target.
  void note_attractive_arcs(const Envelope& best, std::span<const Cell> targets,
                            const std::function<void(std::int32_t place)>& claim) {
    for (std::size_t k = 0; k < sources_.nodes.size(); ++k) {
      if (best[k].value >= potential(sources_.nodes[k])) continue;
      handover_.arcs.push_back({sources_.cells[k], targets[best[k].index], 0});
      hand_over(sources_.nodes[k]);
      claim(best[k].index);
    }
  }

  /// Collective.
  void price_targets_of(int rank, std::span<const Cost> own_heights) {
    const Index count = ranks_.broadcast(std::ssize(own_heights), rank);
    const bool lends = rank == ranks_.rank();
    const std::size_t lent = lends ? count : 0;
    const Range wanted{0, lends || size() == 0 ? 0 : count};
    const std::vector<Cell> cells = fetch(ranks_, std::span(targets_.cells).first(lent), 0, wanted);
    const std::vector<Cost> heights = fetch(ranks_, own_heights.first(lent), 0, wanted);
    Buffer<std::int32_t> claims;
    ranks_.agree([&] {
      if (cells.empty()) return;
      Envelope best(forest_->lattice(), cells, sources_.cells);
      best.transform(heights);
      note_attractive_arcs(best, cells, [&](std::int32_t place) { claims.push_back(place); });
    });
    for (const std::int32_t place :
         exchange(ranks_, std::move(claims), [&](std::int32_t /*place*/) { return rank; })) {
      hand_over(targets_.nodes[place]);
    }
  }

  const Communicator& ranks_;
  Slabs slabs_;
  std::optional<Forest> forest_;
  Side sources_;
  Side targets_;
  std::optional<Envelope> own_pairs_;
  std::vector<std::uint8_t> in_core_;
  Index handed_over_ = 0;
  /// From the forest's own potentials to those that agree with the core's.
  std::vector<Cost> shifts_;
  Handover handover_;
};

}  // namespace

Solution finish_divided(const Communicator& ranks, const Lattice& lattice, Plan plan,
                        PivotBudget& budget) {
  Outskirts outskirts(ranks, lattice, std::move(plan));
  std::optional<Core> core;
  ranks.on_root([&] { core.emplace(lattice, budget); });
  do {
    Handover handover = outskirts.take_handover();
    Buffer<RemotePotential> potentials;
    ranks.on_root([&] {
      core->improve_with(std::move(handover));
      potentials = core->potentials();
    });
    outskirts.follow(exchange(ranks, std::move(potentials), std::mem_fn(&RemotePotential::rank)));
  } while (outskirts.find_attractive_arcs());
  Plan core_flows;
  ranks.on_root([&] {
    core->append_plan(core_flows);
    core.reset();
  });
  Solution solution = outskirts.solution();
  ranks.on_root(
      [&] { solution.plan.insert(solution.plan.end(), core_flows.begin(), core_flows.end()); });
  return solution;
}

}  // namespace gaussgap::transport
