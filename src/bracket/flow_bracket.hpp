#pragma once

#include "bracket/subproblem.hpp"

namespace gaussgap::bracket {

enum class Integrals { automatic, enclosed, estimated };

/// Upper and lower bounds on W2 between a Gaussian and the exact flow, block by block.
class FlowBracket {
 public:
  /// Only studies the target's form. Throws InputError, with a clause that says why, if there is no
  /// path for it or its integrals cannot be as asked.
  FlowBracket(const Subproblem& whole, Integrals integrals, Communicator ranks);

  /// Roughly the most that the paths take.
  double memory_bytes() const;

  // All that follows is collective.

  /// Times must not fall.
  Interval distance(double time, const Gaussian& law);
  /// Whether that rests on no estimated integral.
  bool enclosed() const;
  /// Of the paths, as a clause.
  std::string description();
  void persist(State& state);

 private:
  struct Part {
    std::vector<int> axes;
    Subproblem problem;
    bool chain = false;
    bool enclose = false;
    std::unique_ptr<NearPath> path = {};  ///< made when first needed
  };

  /// With at least as many blocks as ranks, each block has one rank. Otherwise all work on each.
  bool dealt_out() const { return std::ssize(parts_) >= ranks_.size(); }
  int owner(Index part) const { return dealt_out() ? static_cast<int>(part % ranks_.size()) : 0; }
  bool works_on(Index part) const { return !dealt_out() || owner(part) == ranks_.rank(); }
  NearPath& path(Index part);

  Communicator ranks_;
  std::vector<Part> parts_;
};

}  // namespace gaussgap::bracket
