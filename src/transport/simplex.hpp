#pragma once

#include <span>
#include <vector>

#include "transport/basis.hpp"
#include "transport/forest.hpp"
#include "transport/neighbours.hpp"

namespace gaussgap::transport {

/// The pivots that a rank may still make.
class PivotBudget {
 public:
  explicit PivotBudget(double pivots) : allowed_(pivots) {}
  /// Throws ComputeError if none is left.
  void spend() {
    if (static_cast<double>(++spent_) > allowed_) fail();
  }

 private:
  [[noreturn]] void fail() const;

  double allowed_;
  std::int64_t spent_ = 0;
};

/// The network simplex on the cells that a plan touches, keeping what each sends or receives.
class Simplex {
 public:
  Simplex(const Lattice& lattice, PivotBudget& budget);
  Simplex(const Simplex&) = delete;
  Simplex& operator=(const Simplex&) = delete;

  const Lattice& lattice() const { return forest_.lattice(); }

  void load(std::span<const Flow> plan);
  /// Comes close to the optimum, and leaves out the long search for the last few pivots.
  void improve();
  /// Pivots until no pair of cells has a negative reduced cost.
  void solve();

  void append_plan(Plan& plan) const;
  Solution solution() const;

 private:
  /// An arc that the neighbours did not offer.
  struct Shortcut {
    Node source;
    Node target;
    Cost cost;
  };

  void enter(const Candidate& arc);
  bool visit(Node chunk);
  std::int64_t scan_all();
  std::int64_t scan_list(std::vector<Node>& chunks, std::vector<std::uint8_t>& heat);
  std::int64_t scan_shortcuts();
  void settle();
  std::int64_t find_shortcuts();
  void renumber();

  PivotBudget& budget_;
  Forest forest_;
  Basis basis_;
  Neighbours neighbours_{forest_, basis_};
  std::vector<Shortcut> shortcuts_;
  std::vector<Node> hot_, warm_;
  std::vector<std::uint8_t> heat_, warmth_;
  std::int64_t pivots_ = 0;
};

}  // namespace gaussgap::transport
