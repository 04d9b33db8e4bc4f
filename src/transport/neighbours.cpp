#include "transport/neighbours.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>

namespace gaussgap::transport {
namespace {

/// Calls `work` with the dimension as a constant, so that the loops over axes unroll.
template <class Work>
auto with_dimension(int dimension, Work work) {
  if (dimension == 2) return work(std::integral_constant<int, 2>{});
  if (dimension == 3) return work(std::integral_constant<int, 3>{});
  if (dimension == 1) return work(std::integral_constant<int, 1>{});
  return work(std::integral_constant<int, 4>{});
}

}  // namespace

template <int dimension>
[[gnu::always_inline]] inline void Neighbours::note(Node node, Node partner) {
  // A source's potential enters the reduced cost with the other sign, which swaps the bounds.
  const int upwards = forest_.is_source(node) ? 1 : 0;
  for (int axis = 0; axis < dimension; ++axis) {
    const std::int64_t step =
        forest_.lattice().shortest(axis, forest_.point(node)[axis] - forest_.point(partner)[axis]);
    Edge& edge = edges_[dimension * node + axis];
    // Without a neighbour the difference of potentials is zero, and the bound must stay positive.
    const std::int64_t gap = forest_.lattice().blocks[upwards][axis];
    const std::int64_t step_up = step & -static_cast<std::int64_t>(edge.above != node);
    edge.bound[upwards] = std::min(edge.bound[upwards], gap * (gap + 2 * step_up) << 32 | partner);
    std::int64_t& bound = edges_[dimension * edge.below + axis].bound[1 - upwards];
    bound = std::min(bound, gap * (gap - 2 * step) << 32 | partner);
  }
}

template <int dimension>
void Neighbours::connect() {
  const Lattice lattice = forest_.lattice();
  const Node nodes = forest_.size();
  make_room(edges_, dimension * (nodes + std::size_t{1}));
  for (int axis = 0; axis < dimension; ++axis) {
    const Cell stride = lattice.stride(axis);
    const Cell last = lattice.extent[axis] - 1;
    const std::int64_t none = no_bound(axis);
    for (Node node = 0; node < nodes; ++node) {
      const Cell cell = forest_.cell(node);
      const Cell coordinate = forest_.point(node)[axis];
      const bool source = forest_.is_source(node);
      const bool wraps = lattice.periodic[axis];
      const Cell gap = lattice.block(source, axis);
      const Node above = coordinate + gap <= last ? forest_.find(source, cell + gap * stride)
                         : wraps                  ? forest_.find(source, cell - last * stride)
                                                  : -1;
      const Node below = coordinate > 0 ? forest_.find(source, cell - gap * stride)
                         : wraps        ? forest_.find(source, cell + last * stride)
                                        : -1;
      edges_[dimension * node + axis] = {
          {none, none}, above < 0 ? node : above, below < 0 ? nodes : below};
    }
    edges_[dimension * nodes + axis] = {{none, none}, nodes, nodes};
  }
  for (ArcId arc = 0; arc < nodes; ++arc) {
    const auto [first, second] = basis_.potentials().ends(arc);
    if (first == nodes || second == nodes) continue;
    note<dimension>(first, second);
    note<dimension>(second, first);
  }
}

/// Forgets the node's former partners.
template <int dimension>
void Neighbours::refresh(Node node) {
  const int upwards = forest_.is_source(node) ? 1 : 0;
  for (int axis = 0; axis < dimension; ++axis) {
    Edge& edge = edges_[dimension * node + axis];
    edge.bound[upwards] = no_bound(axis);
    edges_[dimension * edge.below + axis].bound[1 - upwards] = no_bound(axis);
  }
  basis_.potentials().for_each_partner(node, [&](Node partner) { note<dimension>(node, partner); });
}

template <int dimension>
[[gnu::always_inline]] inline Cost Neighbours::least_slack(Node node) const {
  const Potentials& potentials = basis_.potentials();
  const Edge* const edges = &edges_[std::size_t{dimension} * node];
  const Cost own = potentials[node];
  Cost least = 0;
  for (int axis = 0; axis < dimension; ++axis) {
    const Cost rise = potentials[edges[axis].above] - own;
    const Cost weight = forest_.lattice().weight[axis];
    least = std::min(least, std::min((edges[axis].bound[0] >> 32) * weight + rise,
                                     (edges[axis].bound[1] >> 32) * weight - rise));
  }
  return least;
}

/// The arc behind a node's negative slack. If that is not attractive, the bound was out of date.
template <int dimension>
inline Candidate Neighbours::examine(Node node, Cost slack) {
  const Potentials& potentials = basis_.potentials();
  const Edge* const edges = &edges_[std::size_t{dimension} * node];
  unsigned matches = 0;
  for (int axis = 0; axis < dimension; ++axis) {
    const Cost rise = potentials[edges[axis].above] - potentials[node];
    const Cost weight = forest_.lattice().weight[axis];
    matches |= unsigned{(edges[axis].bound[0] >> 32) * weight + rise == slack} << 2 * axis;
    matches |= unsigned{(edges[axis].bound[1] >> 32) * weight - rise == slack} << (2 * axis + 1);
  }
  const int match = std::countr_zero(matches);
  const Edge& edge = edges[match / 2];
  const bool source = forest_.is_source(node);
  const Node neighbour = (match % 2 == 1) == source ? edge.above : node;
  const auto partner = static_cast<Node>(edge.bound[match % 2]);
  Candidate arc{source ? neighbour : partner, source ? partner : neighbour};
  arc.reduced_cost = basis_.reduced_cost(arc.source, arc.target, forest_.cost(neighbour, partner));
  if (arc.reduced_cost >= 0) refresh<dimension>(node ^ edge.above ^ neighbour);
  return arc;
}

template <int dimension>
void Neighbours::price_nodes() {
  const Node first = first_;
  const Node count = std::min(chunk_size, forest_.size() - first);
  std::array<Cost, chunk_size> slacks;
  unsigned violated = 0;
  for (Node k = 0; k < count; ++k) {
    slacks[k] = least_slack<dimension>(first + k);
    violated |= static_cast<unsigned>(slacks[k] < 0) << k;
  }
  violated_ = violated;
  if (violated != 0) slacks_ = slacks;
}

template <int dimension>
Candidate Neighbours::search() {
  while (violated_ != 0) {
    int worst = std::countr_zero(violated_);
    for (unsigned rest = violated_ & (violated_ - 1); rest != 0; rest &= rest - 1) {
      const int k = std::countr_zero(rest);
      worst = slacks_[k] < slacks_[worst] ? k : worst;
    }
    // A pivot or a refresh may have changed this slack since.
    const Cost slack = least_slack<dimension>(first_ + worst);
    if (slack == slacks_[worst]) {
      const Candidate arc = examine<dimension>(first_ + worst, slack);
      if (arc.reduced_cost < 0) return arc;
      slacks_[worst] = least_slack<dimension>(first_ + worst);
    } else {
      slacks_[worst] = slack;
    }
    violated_ &= ~(static_cast<unsigned>(slacks_[worst] == 0) << worst);
  }
  return {};
}

void Neighbours::reset() {
  with_dimension(forest_.lattice().dimension, [&](auto dimension) { connect<dimension>(); });
}

void Neighbours::note_arc(Node source, Node target) {
  with_dimension(forest_.lattice().dimension, [&](auto dimension) {
    note<dimension>(source, target);
    note<dimension>(target, source);
  });
}

bool Neighbours::price(Node chunk) {
  first_ = chunk * chunk_size;
  with_dimension(forest_.lattice().dimension, [&](auto dimension) { price_nodes<dimension>(); });
  return violated_ != 0;
}

Candidate Neighbours::best() {
  return with_dimension(forest_.lattice().dimension,
                        [&](auto dimension) { return search<dimension>(); });
}

}  // namespace gaussgap::transport
