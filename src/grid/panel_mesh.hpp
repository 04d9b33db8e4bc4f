#pragma once

#include <span>
#include <vector>

#include "grid/rows.hpp"

// Tensor products of Clenshaw-Curtis rules on panels of any sizes. All is local to a rank.
namespace gaussgap {

/// Panels in s along the coordinate centre + scale sinh(s), in which a tail that falls as a power
/// falls exponentially. Neighbouring panels share the node between them.
class PanelAxis {
 public:
  /// The gaps between the nodes of a panel.
  static constexpr Index order = 8;

  PanelAxis(double centre, double scale, double lower, double upper);

  Index panels() const { return std::ssize(breaks_) - 1; }
  Index size() const { return order * panels() + 1; }
  /// At each node: s, the coordinate, its derivative in s, and the weight of an integral over s.
  const std::vector<double>& parameters() const { return parameters_; }
  const std::vector<double>& positions() const { return positions_; }
  const std::vector<double>& stretches() const { return stretches_; }
  const std::vector<double>& weights() const { return weights_; }

  /// Ends a panel at a position within the axis, unless one ends within `slack` of it.
  void cut_at(double position, double slack);
  /// Halves these panels, but for any that rounding would spoil. Returns whether it halved one.
  bool halve(const std::vector<Index>& chosen);
  /// Adds a panel of this width in s below (side 0) or above (1).
  void extend(int side, double width);

  /// Lengthens the axis to this position at least, by few panels.
  void reach(double position);

  /// About the error of integrals within a panel. `values` is at its first node.
  double error(Index panel, const double* values, Index stride) const;
  /// The integrals from each end of the axis to every node.
  void accumulate(std::span<const double> values, std::span<double> below,
                  std::span<double> above) const;

 private:
  void place_nodes();

  double centre_;
  double scale_;
  std::vector<double> breaks_;
  std::vector<double> parameters_;
  std::vector<double> positions_;
  std::vector<double> stretches_;
  std::vector<double> weights_;
};

/// A density in the axes' parameters, row-major at the nodes of their product.
struct PanelMesh {
  std::vector<PanelAxis> axes;
  std::vector<double> values;

  Index dimension() const { return std::ssize(axes); }
  Box nodes() const;
  Box panels() const;

  /// Calls visit(node, its place in `values`, its weight).
  template <class Visit>
  void for_each_node(Visit visit) const {
    const Index last = dimension() - 1;
    const std::vector<double>& along = axes[last].weights();
    Index offset = 0;
    for_each_row(nodes(), [&](Cell node) {
      double across = 1;
      for (Index k = 0; k < last; ++k) across *= axes[k].weights()[node[k]];
      for (; node[last] < std::ssize(along); ++node[last]) {
        visit(static_cast<const Cell&>(node), offset++, across * along[node[last]]);
      }
    });
  }

  /// Of the coordinates, under the density normalised.
  Moments moments() const;
  /// The density of the axes [begin, end).
  PanelMesh marginal(Range kept) const;
  /// For each panel of an axis, about the error that it adds to integrals along that axis.
  std::vector<double> errors(Index axis) const;
};

}  // namespace gaussgap
