#pragma once

#include "fokker_planck/resolvent/links.hpp"
#include "grid/box.hpp"

namespace gaussgap::fokker_planck {

/// Where each of a rank's states lies. A cell of the box may have several.
struct Places {
  Box box;
  std::vector<Index> offsets;

  /// One state a cell, in order.
  static Places of(const Box& cells);
};

/// A coarser Markov chain, whose states are sets of a finer one's on one rank. A set lies within a
/// block of two cells a side, and never on both sides of a barrier, however thin that is.
class Aggregation {
 public:
  /// The `weights`, which include the ghosts', are positive masses. Mass is taken to be spread
  /// within each set as they are. Collective.
  Aggregation(const Links& fine, const std::vector<double>& weights, const Places& places);

  /// For each fine state, its set and its share of that set's mass.
  const std::vector<Index>& aggregates() const { return aggregates_; }
  const std::vector<double>& shares() const { return shares_; }

  // Of the coarser chain.
  const Links& links() const { return links_; }
  const std::vector<double>& weights() const { return weights_; }
  const Places& places() const { return places_; }

 private:
  std::vector<Index> form_sets(const Links& fine, const std::vector<double>& weights,
                               const Places& places);
  Links join_links(const Links& fine, const std::vector<double>& weights);

  // In the order in which they are found.
  Places places_;
  std::vector<Index> aggregates_;
  std::vector<double> weights_;
  std::vector<double> shares_;
  Links links_;
};

}  // namespace gaussgap::fokker_planck
