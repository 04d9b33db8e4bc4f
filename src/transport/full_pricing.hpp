#pragma once

#include <array>
#include <optional>
#include <vector>

#include "parallel/communicator.hpp"
#include "transport/envelope.hpp"
#include "transport/simplex.hpp"

namespace gaussgap::transport {

/// Checks the dual constraint of every pair of a source and a target in the root's simplex. The
/// ranks take turns along the last axis. Every call is collective.
class FullPricing {
 public:
  /// The root's simplex must not be loaded again while this lives.
  FullPricing(const Communicator& ranks, const Simplex& simplex);

  /// The most attractive arc of each source that has one, and if those are many, of each target
  /// too. None proves the potentials feasible. The same on every rank, however many there are.
  std::vector<Arc> attractive_arcs();

 private:
  /// The sources, or the targets.
  struct Side {
    Buffer<Node> nodes;
    Buffer<Cell> cells;
    /// The dual variables, negated.
    Buffer<Cost> heights;
    /// The places above that this rank checks, and the transform from the other side to them.
    Buffer<std::int32_t> own;
    std::optional<Envelope> envelope;
  };

  void prepare(int side);
  void search_from(int side, std::vector<Arc>& arcs);

  const Communicator& ranks_;
  const Simplex& simplex_;
  std::array<Side, 2> sides_;
};

}  // namespace gaussgap::transport
