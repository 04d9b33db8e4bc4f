#include "gaussian/quadrature/panel_integral.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "gaussian/quadrature/line_integral.hpp"

namespace gaussgap {
namespace {

// Edges lie off centre, so that no node falls on the mean or another likely place of a singularity.
constexpr double edge_offset = 0.1372981;

std::vector<double> even_edges(double first, double last, int panels) {
  std::vector<double> edges(panels + 1);
  for (int i = 0; i <= panels; ++i) edges[i] = first + (last - first) * i / panels;
  return edges;
}

/// Integrates over a family of straight lines. The outer variables choose a line: they are its
/// first coordinates or, with a focus, the angles of its direction.
class NestedIntegral {
 public:
  NestedIntegral(Index dimension, Index components, const Integrand& integrand,
                 const IntegralOptions& options, const std::optional<Vector>& focus)
      : last_(dimension - 1),
        components_(components),
        integrand_(integrand),
        options_(options),
        focus_(focus),
        outer_(Vector::Zero(dimension)),
        direction_(Vector::Unit(dimension, last_)) {
    for (Index axis = 0; axis < last_; ++axis) {
      lines_.emplace_back(LineIntegral::Shape{components, true, !focus, options.kinks},
                          [this, axis](std::span<const double> places, const MatrixOut& values) {
                            integrate_inner(axis, places, values);
                          });
    }
    lines_.emplace_back(
        LineIntegral::Shape{components, false, true, options.kinks || last_ == 0, last_ == 0},
        [this](std::span<const double> places, const MatrixOut& values) {
          evaluate(places, values);
        });
  }

  Integral run() {
    integrate_along(0);
    Integral result{Vector(components_), Vector(components_), resolved_};
    for (Index c = 0; c < components_; ++c) {
      result.value[c] = lines_[0].value(c);
      result.error[c] = lines_[0].error(c);
    }
    return result;
  }

 private:
  void integrate_along(Index axis) {
    // A line gets the more slack, the less its outer coordinates weigh.
    const double outer_square = focus_ ? 0 : outer_.head(axis).squaredNorm();
    const double slack = std::pow(0.1, axis) * std::exp(std::min(0.5 * outer_square, 600.0));
    const double most_evaluations = last_ == 2 && !options_.kinks ? 2e7 : 3e6;
    const std::size_t most_panels = evaluations_ > most_evaluations ? 0 : axis == 0 ? 2000 : 300;
    if (axis == last_) choose_line();
    std::vector<double> edges = focus_ ? edges_around_focus(axis) : edges_in_ball(outer_square);
    if (options_.add_edges && !focus_) {
      outer_.tail(last_ + 1 - axis).setZero();
      options_.add_edges(outer_, Vector::Unit(last_ + 1, axis), last_ - axis, edges);
    }
    lines_[axis].run(edges, options_, slack, most_panels == 0 ? 0 : most_panels + 4 * edges.size());
    resolved_ = resolved_ && lines_[axis].within_tolerance();
  }

  std::vector<double> edges_in_ball(double outer_square) const {
    if (last_ == 0) return even_edges(edge_offset - 9, edge_offset + 9, 12);
    const double reach = std::sqrt(std::max(56 - outer_square, 6.0));
    return even_edges(edge_offset - reach, edge_offset + reach,
                      static_cast<int>(std::ceil(0.8 * reach)));
  }

  std::vector<double> edges_around_focus(Index axis) const {
    if (axis < last_) {
      const double first = axis == 0 ? edge_offset : 0;
      return even_edges(first, first + std::numbers::pi, last_ == 1 ? 3 : 2);
    }
    constexpr double width = 3;
    const int before = static_cast<int>(std::ceil((focus_place_ + 7) / width));
    const int after = static_cast<int>(std::ceil((7 - focus_place_) / width));
    return even_edges(focus_place_ - before * width, focus_place_ + after * width, before + after);
  }

  /// Sets the line nearest_ + s direction_, along which s is standard normal.
  void choose_line() {
    if (!focus_) {
      nearest_ = outer_;
      return;
    }
    const double sine = last_ == 2 ? std::sin(outer_[1]) : 1;
    direction_[0] = sine * std::cos(outer_[0]);
    direction_[1] = sine * std::sin(outer_[0]);
    if (last_ == 2) direction_[2] = std::cos(outer_[1]);
    focus_place_ = focus_->dot(direction_);
    nearest_ = *focus_ - focus_place_ * direction_;
    line_weight_ =
        sine * std::exp(-0.5 * (nearest_.squaredNorm() + last_ * std::log(2 * std::numbers::pi)));
  }

  void integrate_inner(Index axis, std::span<const double> places, MatrixOut values) {
    for (Index row = 0; row < values.rows(); ++row) {
      outer_[axis] = places[row];
      integrate_along(axis + 1);
      for (Index c = 0; c < components_; ++c) {
        values(row, c) = lines_[axis + 1].value(c);
        values(row, components_ + c) = lines_[axis + 1].error(c);
      }
    }
  }

  void evaluate(std::span<const double> places, MatrixOut values) {
    const Index count = values.rows();
    places_.assign(places.begin(), places.end());
    if (focus_) weigh_places();
    if (points_.rows() < count) points_.resize(count, last_ + 1);
    for (Index axis = 0; axis <= last_; ++axis) {
      const double base = nearest_[axis];
      const double slope = direction_[axis];
      for (Index row = 0; row < count; ++row) points_(row, axis) = base + slope * places_[row];
    }
    integrand_(points_.topRows(count), values);
    evaluations_ += count;
    for (Index c = 0; focus_ && c < components_; ++c) {
      for (Index row = 0; row < count; ++row) values(row, c) *= weights_[row];
    }
  }

  /// The volume element of polar coordinates.
  void weigh_places() {
    weights_.resize(places_.size());
    for (std::size_t row = 0; row < places_.size(); ++row) {
      const double radius = std::abs(places_[row] - focus_place_);
      weights_[row] = line_weight_ * (last_ == 1 ? radius : radius * radius);
      // The focus itself weighs nothing, and the integrand may be undefined there.
      if (radius < 1e-6) places_[row] = focus_place_ + 1e-6;
    }
  }

  Index last_;
  Index components_;
  const Integrand& integrand_;
  const IntegralOptions& options_;
  const std::optional<Vector>& focus_;
  std::vector<LineIntegral> lines_;
  Vector outer_;  ///< the variables fixed so far
  Vector nearest_, direction_;
  double focus_place_ = 0;
  double line_weight_ = 1;
  std::vector<double> places_, weights_;
  Matrix points_;
  double evaluations_ = 0;
  bool resolved_ = true;
};

}  // namespace

Integral panel_integral(Index dimension, Index components, const Integrand& integrand,
                        const IntegralOptions& options, const std::optional<Vector>& focus) {
  return NestedIntegral(dimension, components, integrand, options, focus).run();
}

}  // namespace gaussgap
