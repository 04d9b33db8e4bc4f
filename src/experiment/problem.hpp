#pragma once

#include <map>
#include <memory>

#include "experiment/grid_keys.hpp"
#include "experiment/schedule.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

class SharedStart;

/// What a case says besides its methods' own keys. It is read once, and methods see it as constant.
class Problem {
 public:
  /// A `timeless` case needs neither [time] nor [start].
  Problem(const Table& root, std::shared_ptr<const Dynamics> dynamics, bool timeless,
          Communicator ranks);

  Communicator ranks;
  std::shared_ptr<const Dynamics> dynamics;
  std::map<std::string, double> parameters;  ///< the target's
  bool bounds_enabled;                       ///< along the Gaussian flow and in the filter
  /// These three are there for every method that needs time.
  Schedule schedule;
  std::optional<Gaussian> start;
  std::optional<fokker_planck::Start> exact_start;
  std::shared_ptr<const SharedStart> shared_start;  ///< if the case has [start.exact]
  std::optional<GivenGrid> grid;                    ///< if the case has [fokker_planck]

  /// Whether the case has this table.
  bool has(std::string_view table) const { return root_.has(table); }
  /// Whether [fokker_planck] confines the exact flow to less than R^d.
  bool has_walls() const { return grid && !grid->grid.open(); }
  /// Whether the exact flow starts from a Gaussian or from exp(-potential).
  bool starts_smoothly() const;
  /// Where the exact flow starts, if that is a Gaussian.
  std::optional<Gaussian> gaussian_exact_start() const;
  /// That Gaussian, or one that covers about the same ground as the start that is not.
  const Gaussian& rough_exact_start() const;
  /// The potential, or an InputError saying that `table` needs one.
  const Potential& potential_for(const Table& table) const;
  /// Whether the target is undefined or overflows somewhere along the principal axes of [start],
  /// within nine standard deviations. That is a fault of the case, and not of a solver.
  bool is_undefined_at_start() const;

  /// To throw: as Table::error, for a key of any table of the top level.
  InputError error(std::string_view table, std::string_view key, std::string_view complaint) const;
  /// The same for the formula that defines the target, or else its table.
  InputError target_error(std::string_view complaint) const;

 private:
  void read_starts(const Table& table);
  Gaussian cover_exact_start() const;

  Table root_;
  mutable std::optional<Gaussian> rough_exact_start_;  ///< found when first needed
};

/// The keys of the top level, with the members of [start] and [time].
Keys problem_keys();

}  // namespace gaussgap
