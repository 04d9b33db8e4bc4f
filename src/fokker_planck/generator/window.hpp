#pragma once

#include <optional>

#include "fokker_planck/generator/rates.hpp"
#include "fokker_planck/generator/stencil.hpp"
#include "fokker_planck/generator/window_layout.hpp"
#include "parallel/petsc_shell.hpp"

namespace gaussgap::fokker_planck {

/// When a cell matters: its mass, or what flows through it in `span`, is above `mass`.
struct Significance {
  double mass = 0;
  double span = 0;
};

/// The fused stencil: values on a box of the grid, and the jump probabilities P = I + A / rate of
/// the cells there that are live. Mass that jumps into any other cell is lost, so the loss is the
/// whole error of leaving those cells out. Polynomials in P are a PETSc matrix, whose vectors are
/// the ranks' patches and whose kernel is the stencil. Every call is collective.
class Window {
 public:
  /// The rates at which mass is being lost.
  struct Leak {
    double outward = 0;   ///< across the outline
    double too_fast = 0;  ///< into cells whose exit rate is too high
  };

  explicit Window(Communicator ranks) : ranks_(std::move(ranks)) {}
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  /// Moves to the box around `extent`, and takes the rates and the values there. All fields must
  /// be divided alike.
  void cover(const Outline& extent, const RateSource& source, const Field& values);
  /// The largest exit rate within an outline. Only between cover() and uniformise().
  double largest_exit(const Outline& outline) const;
  /// The largest exit rate of a cell that matters.
  double needed_rate(const Significance& significance) const;
  /// Makes the cells live that are within the outline and leave no faster than `rate`, and
  /// returns the work of a product, in cells.
  double uniformise(const Outline& outline, double rate);

  void load(const Field& values);
  /// Writes the window's cells, and leaves the others as they are.
  void store(Field& values) const { layout_->store(values_.data(), values); }

  /// Replaces the values v by the sum of weights[k] P^k v.
  void apply(std::span<const double> weights);
  /// Takes back the last apply().
  void undo() { std::swap(values_, other_values_); }
  /// The L1 norm that apply() would leave.
  double norm_after(std::span<const double> weights);
  /// The sum of the values, and the leak.
  std::pair<double, Leak> audit() const;

 private:
  /// A jump from a live cell to one that is not.
  struct Drain {
    Index from;
    double rate;
    bool too_fast;
  };

  std::vector<char> live_cells(const Outline& outline) const;
  void close_cell(const Cell& cell, const std::vector<char>& live, bool too_fast);
  double own_work(const Outline& outline, const std::vector<char>& live) const;
  void lay_out(const Outline& extent, const Field& like);
  void refresh_copies(double* array) const;
  void multiply(const double* in, double* out);

  Communicator ranks_;
  std::optional<WindowLayout> layout_;
  Rates rates_;
  double rate_ = 0;  ///< 0 until the rates have become probabilities
  std::vector<StencilRow> rows_;
  std::vector<Drain> drains_;
  AlignedArray values_;
  AlignedArray other_values_;  ///< those before the last apply()
  AlignedArray work_;
  double own_work_ = 0;
  std::span<const double> weights_;  ///< of the polynomial that the matrix stands for
  OwnedMat polynomial_;
  OwnedVec in_;
  OwnedVec out_;
};

}  // namespace gaussgap::fokker_planck
