#pragma once

#include <array>
#include <optional>
#include <vector>

#include "transport/envelope.hpp"
#include "transport/simplex.hpp"

namespace gaussgap::transport {

/// Checks the dual constraint of every pair of a source and a target in a simplex.
class FullPricing {
 public:
  /// The simplex must not be loaded again while this lives.
  explicit FullPricing(const Simplex& simplex)
      : simplex_(simplex), sides_(simplex.forest().sides()) {}

  /// The most attractive arc of each source that has one, and if those are many, of each target
  /// too. None proves the potentials feasible.
  std::vector<Arc> attractive_arcs();

 private:
  void search_from(int side, std::vector<Arc>& arcs);

  const Simplex& simplex_;
  std::array<Side, 2> sides_;
  /// To each side from the other.
  std::array<std::optional<Envelope>, 2> envelopes_;
  Buffer<Cost> heights_;
};

}  // namespace gaussgap::transport
