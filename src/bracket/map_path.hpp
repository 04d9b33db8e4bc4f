#pragma once

#include <array>
#include <vector>

#include "gaussian/gaussian.hpp"

// The stored numbers define a path of maps exactly, so the proofs assume nothing of its fit.
// docs/theory/bracket.md has the notation.
namespace gaussgap::bracket {

inline constexpr int most_map_dimensions = 3;
/// R, in standard deviations. Cutting the normal law off there costs about 1e-4 of its width.
inline constexpr double ball_radius = 7;
/// The splines live on this much of each axis either side of 0.
inline constexpr double box_radius = 7.5;

/// A step is a combination of (1 - s)/2, (1 + s)/2 and s^k - s^(k - 2), for -1 <= s <= 1. Only the
/// first two are not zero at its ends, so steps that share a term join exactly.
inline constexpr int time_terms = 5;
/// The coefficients of the powers of s.
const std::vector<double>& time_term(int term);
/// The terms (columns), or their derivatives, at each s (rows).
Matrix time_term_values(const Vector& s, bool derivative = false);
/// The places in a step through whose values a polynomial is laid, from -1 to 1.
const Vector& time_nodes();
/// The terms of that polynomial. The first two are the end values themselves.
std::vector<Matrix> terms_through(const std::vector<Matrix>& values);
Matrix sum_of_terms(const std::vector<Matrix>& terms, double s, bool derivative = false);

/// A step's times.
struct TimeSpan {
  double begin = 0;
  double end = 0;

  double length() const { return end - begin; }
  double time_at(double s) const { return begin + (1 + s) / 2 * length(); }
  double place_of(double time) const { return 2 * (time - begin) / length() - 1; }
};

/// The functions of one axis from whose products the fields are made.
struct AxisBasis {
  /// Each interval comes from halving [0, 48] or [-48, 0], as an AxisCell must.
  std::vector<double> breaks;
  /// Their coefficients of B-splines, one function a column. If empty, they are the B-splines.
  Matrix modes;

  Index size() const;
  /// One row a point.
  Matrix values(const Vector& points, int derivative) const;
};

/// Multiplies a tensor, whose first index runs fastest, by `matrix` along each of its axes in turn.
Vector apply_along_axes(const std::array<const Matrix*, most_map_dimensions>& matrices,
                        int dimension, Vector tensor);

/// Scalar fields of z.
struct Fields {
  int basis = 0;        ///< which of the path's
  Matrix coefficients;  ///< one field a column, as a tensor of products of that basis
};

/// The form of S in T = origin + B(t) S(z, t).
enum class MapForm {
  gradient,    ///< of the first field
  triangular,  ///< S_i is field i, and depends on no later coordinate
};

/// A derivative of a field.
struct Channel {
  int field = 0;
  std::array<int, most_map_dimensions> powers{};
  bool rate = false;  ///< whether it is also differentiated in time

  bool operator==(const Channel&) const = default;
};

/// Which channel holds each derivative of S and of Omega, or `none` if that is zero. The fields of
/// S come first, and then the entries of Omega above its diagonal.
struct MapLayout {
  template <class Entry>
  using ByAxis = std::array<Entry, most_map_dimensions>;
  static constexpr int none = -1;

  MapLayout(int dimension, MapForm form);

  int dimension;
  MapForm form;
  int map_fields;
  int fields;
  std::vector<Channel> channels;
  int first_order_channels = 0;  ///< those of `value` and `slope`, which come first
  ByAxis<int> value{};
  ByAxis<ByAxis<int>> slope{};
  ByAxis<ByAxis<ByAxis<int>>> bend{};
  ByAxis<int> rate{};
  /// Of Omega_ab, and of its derivative along b. Below the diagonal they change sign.
  ByAxis<ByAxis<int>> swirl{};
  ByAxis<ByAxis<int>> swirl_slope{};
};

/// Bounds on the defect e over a step, or estimates of them.
struct StepDefect {
  double integral = INFINITY;  ///< of e^2 in time
  double peak = INFINITY;      ///< of e^2
};

struct MapStep {
  TimeSpan span;
  /// The first is the S of the second of the step before. Omega may jump, so a sixth, if there is
  /// one, adds its value at the start to the first.
  std::vector<Fields> terms;
  std::vector<Matrix> frame;  ///< the terms of B, which join too
  StepDefect estimate;
  /// How much may be added to the estimate's integral before the bracket is noticeably wider.
  double allowance = 0;
};

struct MapPath {
  MapForm form = MapForm::triangular;
  Vector origin;
  /// S is this times z at time 0, exactly. It is part of the first term of the first step.
  Matrix first_slope;
  std::vector<AxisBasis> bases;
  std::vector<MapStep> steps;

  int dimension() const { return static_cast<int>(origin.size()); }
  double end() const { return steps.empty() ? 0 : steps.back().span.end; }
  void persist(State& state);
};

/// Keeps the length of a list, and then each item through `keep_item`.
template <class Item, class Keep>
void keep_list(State& state, const std::string& name, std::vector<Item>& items, Keep keep_item) {
  std::size_t count = items.size();
  state.keep(name, count);
  items.resize(count);
  for (Item& item : items) keep_item(item);
}

}  // namespace gaussgap::bracket
