#pragma once

#include <optional>
#include <span>
#include <vector>

#include "transport/basis.hpp"
#include "transport/faults.hpp"
#include "transport/forest.hpp"
#include "transport/neighbours.hpp"
#include "transport/watch_list.hpp"

namespace gaussgap::transport {

struct Arc {
  Node source;
  Node target;
};

/// The pivots that a rank may still make.
class PivotBudget {
 public:
  explicit PivotBudget(double pivots) : allowed_(pivots) {}
  /// Throws ComputeError if none is left.
  void spend() {
    if (static_cast<double>(++spent_) > allowed_) fail();
  }
  std::int64_t spent() const { return spent_; }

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

  /// Those of this rank so far.
  std::int64_t pivots() const { return budget_.spent(); }

  void load(std::span<const Flow> plan);
  /// Pivots on the arcs beside the tree's, without making sure that the last has been found.
  void improve();
  /// Pivots until no arc beside the tree's is attractive.
  void polish();
  /// Like improve(), but from now on with these arcs too.
  void improve_with(std::span<const Arc> arcs);

  const Forest& forest() const { return forest_; }
  const Potentials& potentials() const { return basis_.potentials(); }
  void append_plan(Plan& plan) const;
  Solution solution(bool with_potentials) const;

 private:
  /// An arc that the neighbours did not offer.
  struct Shortcut {
    Node source;
    Node target;
    Cost cost;
  };

  void enter(const Candidate& arc);
  // These return whether they made a pivot.
  bool visit(Node chunk);
  bool scan_all();
  bool follow_faults();
  bool scan_faults();
  bool scan_shortcuts();
  void settle();

  PivotBudget& budget_;
  Forest forest_;
  Basis basis_{forest_};
  Neighbours neighbours_{forest_, basis_};
  std::vector<Shortcut> shortcuts_;
  WatchList hot_{2};
  /// Only in a large tree; in a small one a full scan costs no more.
  std::optional<Faults> faults_;
  /// Where the last search for faults stopped.
  Node cursor_ = 0;
};

}  // namespace gaussgap::transport
