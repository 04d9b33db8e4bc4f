#pragma once

#include <optional>
#include <unordered_map>

#include "bracket/cell.hpp"
#include "bracket/map_path.hpp"
#include "numerics/special/splines.hpp"

namespace gaussgap::bracket {

/// Spline fields that multiply one of time_term().
struct SplineTerm {
  const std::vector<double>* breaks;
  Matrix coefficients;  ///< of products of B-splines, one field a column
  int time_term;
};

/// Taylor models of the derivatives of spline fields over one step, rounding included. Each cell
/// must lie between neighbouring breaks of every term.
class FieldModels {
 public:
  /// With a `time`, the models are of that instant, and `monomials` have no variable for it.
  FieldModels(std::vector<SplineTerm> terms, std::vector<Channel> channels, int dimension,
              const Monomials& monomials, TimeSpan span, std::optional<double> time = {});

  void expand(const Cell& cell);
  TaylorModel& operator[](int channel) { return models_[channel]; }

  // On the cell last expanded.
  TaylorModel constant(double value) const;
  TaylorModel coordinate(int axis) const;
  TaylorModel time() const;
  /// One of time_term(), or its derivative in time.
  const TaylorModel& term(int k, bool rate = false) const { return terms_in_time_[2 * k + rate]; }
  /// The sum of those terms with the weights terms[k](row, column).
  TaylorModel entry(const std::vector<Matrix>& terms, Index row, Index column,
                    bool rate = false) const;

 private:
  /// Where a coefficient of a field goes in a channel's model, and its factor.
  struct Target {
    int source;
    int slot;  ///< a monomial, or after them the variable that takes the blame for cutting it off
    double factor;
  };

  using Pieces = std::array<const SplinePiece*, most_map_dimensions>;

  void collapse();
  void plan_targets();
  void expand_time();
  const SplinePiece& piece(const SplineTerm& term, int axis);
  /// Adds a term to `powers_`. Returns the size of its largest coefficient on the cell.
  double add_term(const SplineTerm& term, int field, const Pieces& pieces);

  std::vector<SplineTerm> terms_;
  std::vector<Channel> channels_;
  int dimension_;
  const Monomials& monomials_;
  TimeSpan span_;
  std::optional<double> place_;  ///< s, for an instant
  double largest_sum_ = 0;       ///< at least the sizes of what collapse() added up
  int space_size_ = 1;
  int time_size_;
  std::vector<std::vector<Target>> targets_;
  std::unordered_map<const std::vector<double>*, std::unordered_map<double, SplinePiece>> pieces_;

  Cell cell_;
  std::array<std::vector<double>, time_terms> time_powers_;
  std::array<double, 2> time_sizes_{};  ///< at least any term's, and any derivative's by s
  std::vector<TaylorModel> terms_in_time_;
  std::vector<double> powers_;  ///< of one field, by the powers of the cell's variables
  std::vector<TaylorModel> models_;
};

/// The fields of a step of a path, and its frame.
class MapModels {
 public:
  MapModels(const MapPath& path, Index step, const Monomials& monomials,
            std::optional<double> time = {});

  const MapLayout& layout() const { return layout_; }
  FieldModels& fields() { return fields_; }
  /// The finest breaks of the step.
  const std::vector<double>& breaks() const;
  void expand(const Cell& cell);

 private:
  const MapPath& path_;
  Index step_;
  MapLayout layout_;
  FieldModels fields_;
  bool instant_;
};

}  // namespace gaussgap::bracket
