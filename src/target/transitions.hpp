#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "formula/formula.hpp"
#include "formula/proof/enclosure.hpp"

namespace gaussgap {

/// The functions in some formulas that can turn between two samples: exponentials, steps, peaks
/// and kinks. Each has a phase, which moves by about 1 while the function changes its character,
/// and stands still where it is flat. So a set on which every phase keeps to a short interval
/// hides no pulse, well or barrier.
///
/// Sets are given by the ranges of the formulas' affine forms, which unlike a box of the variables
/// lose nothing along a slanted line or a thin ellipsoid.
class Transitions {
 public:
  using Phases = std::vector<Interval>;

  struct Candidate {
    bool periodic;
    std::vector<int> support;  ///< the variables of its argument, rising
  };

  /// The formulas have the same variables; null ones are skipped.
  Transitions(const std::vector<const Formula*>& formulas,
              const std::function<bool(const Candidate&)>& wanted);

  bool empty() const { return functions_.empty(); }
  std::size_t size() const { return functions_.size(); }
  /// Whether a function has a kink or a jump, where its phase leaps from -leap to leap.
  bool switches(std::size_t k) const { return functions_[k].kind == Kind::kink; }
  static constexpr double leap = 50;

  /// Whether it is a kink, or a soft one, and no other lies alongside it. Samples on both its sides
  /// then show all of it.
  bool is_lone_bend(std::size_t k) const;
  /// Whether it falls only like a power, and has no edge.
  bool has_long_tails(std::size_t k) const { return functions_[k].kind == Kind::power; }
  /// One function, with only the forms that it needs.
  Transitions only(std::size_t k) const;

  /// The forms are offsets() + slopes() x.
  const Matrix& slopes() const { return slopes_; }
  const Vector& offsets() const { return offsets_; }

  /// Encloses the phases wherever each form lies within its radius of its centre.
  void enclose(const Vector& centres, const Vector& radii, Phases& phases) const;

 private:
  enum class Kind : std::uint8_t { exponential, soft_kink, algebraic, power, wave, kink };
  struct Function {
    Kind kind;
    formula::NodeId argument;
    double exponent = 0;
    bool operator==(const Function&) const = default;
  };

  Transitions() = default;
  static std::optional<Function> function_of(formula::Graph& graph, formula::NodeId id);
  static Interval phase(const Function& function, Interval argument);
  void write_in_forms(Index variables);

  std::shared_ptr<const formula::Graph> graph_;  ///< in the variables
  std::vector<Function> functions_;
  Matrix slopes_;
  Vector offsets_;
  std::unique_ptr<formula::Graph> arguments_;  ///< in the forms
  std::unique_ptr<proof::Enclosure> enclosure_;
  mutable std::vector<Interval> box_;
};

/// The largest width among the phases.
double widest(const Transitions::Phases& phases);

}  // namespace gaussgap
