#pragma once

#include <utility>
#include <vector>

#include "formula/taylor/taylor_model.hpp"

// Cells of z and of a step's time, and integrals of Taylor models over them. A model's variables
// are the coordinates, and then the time if it has one more.
namespace gaussgap::bracket {

struct Cell {
  int dimension = 0;
  /// Of each coordinate, and then of s.
  std::array<double, most_model_variables> centre{};
  std::array<double, most_model_variables> half{};

  std::pair<Cell, Cell> halves(int variable) const;
  /// The least and the greatest |z|^2.
  Interval squares() const;
};

/// The products of the intervals between the breaks, over a whole step, that meet the open ball.
std::vector<Cell> cells_in_ball(const std::vector<double>& breaks, int dimension, double radius);

/// Integrates against the standard normal density in z. All is rounded outwards.
class CellIntegrals {
 public:
  explicit CellIntegrals(const Monomials& monomials, int dimension);

  void move_to(const Cell& cell);
  double mass() const { return mass_; }

  struct Squares {
    /// Of the model's polynomial: the mean over the cell's times, and what its rounding may be.
    double mean = 0;
    double rounding = 0;
    double at_middle = 0;  ///< in time
    /// At least how far the polynomial moves from its value at the middle.
    double motion = 0;
  };
  /// The integrals of the square.
  Squares squares(const TaylorModel& model) const;
  /// Of a model without time: the integral of its square, and of itself.
  Interval square(const TaylorModel& model) const;
  Interval integral(const TaylorModel& model) const;
  /// At least the integral of the square, at any time of the cell.
  double peak_square(const TaylorModel& model) const;

 private:
  const Monomials& monomials_;
  int dimension_;
  std::vector<int> codes_;        ///< of each monomial's powers of z, which add in a product
  std::vector<int> time_powers_;  ///< of each monomial
  std::vector<double> moments_;   ///< by code
  double mass_ = 0;
};

}  // namespace gaussgap::bracket
