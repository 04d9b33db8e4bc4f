#include "formula/proof/pieces.hpp"

#include "formula/formula.hpp"

namespace gaussgap::proof {
namespace {

/// A field with values in a ball changes by at most its diameter.
void add_range(Piece& piece, const Ball& ball) {
  if (!std::isfinite(ball.radius)) return;
  piece.range = ball;
  std::vector<Level>& levels = piece.levels;
  if (!levels.empty() && levels.front().curvature >= 0) return;
  const auto place = std::find_if(levels.begin(), levels.end(),
                                  [](const Level& level) { return level.curvature >= 0; });
  if (place != levels.end() && place->curvature == 0) return;
  levels.insert(place, {0, 2 * ball.radius, 2 * ball.radius});
}

/// F' about the point that removes its second highest power.
struct CentredPolynomial {
  double shift;
  Polynomial slope;
};

std::optional<CentredPolynomial> centred(Graph& line, NodeId slope) {
  const std::optional<Polynomial> written = Polynomial::expand(line, slope);
  if (!written || written->degree() < 2) return std::nullopt;
  const auto coefficient = [&](int power) { return (*written)[Polynomial::Monomial(power, 0)]; };
  const int degree = written->degree();
  const double shift = -coefficient(degree - 1).value / (degree * coefficient(degree).value);
  Polynomial argument({0}, 1);
  argument.add(shift, {{}, 1});
  Polynomial shifted;
  for (int power = degree; power >= 0; --power) {
    shifted = shifted * argument;
    shifted.add(coefficient(power).value, {{}, 1});
  }
  return CentredPolynomial{shift, shifted};
}

/// Fills in the powers and their floor if, about some point, F has only even powers above the
/// second, all with positive weights. Returns that point.
std::optional<double> add_even_powers(Piece& piece, Graph& line, NodeId slope) {
  const std::optional<CentredPolynomial> polynomial = centred(line, slope);
  if (!polynomial) return std::nullopt;
  std::map<int, double> powers;
  for (const auto& [monomial, coefficient] : polynomial->slope.terms()) {
    const auto power = static_cast<int>(monomial.size()) + 1;
    if (power <= 2) continue;
    if (power % 2 != 0 || !(coefficient.value > 0)) return std::nullopt;
    powers[power / 2] = coefficient.value / power;
  }
  const Polynomial::Coefficient curvature = polynomial->slope[{0}];
  piece.powers = powers;
  piece.levels = {{curvature.value - curvature.rounding()}};
  return polynomial->shift;
}

}  // namespace

Piece line_piece(const Shape& shape, NodeId slope, std::optional<NodeId> profile, Lines& lines) {
  Graph& line = lines.graph();
  Piece piece{.support = shape.support, .rows = shape.rows, .origin = shape.origin};
  const std::optional<double> shift = add_even_powers(piece, line, slope);
  const Curve& curve = lines.curve(slope, profile);
  if (!shift && curve.curvature.lo > -infinity) piece.levels = {{curve.curvature.lo}};
  for (Level level : curve.levels) {
    if (shift && *shift != 0) level.one_sided = level.deficit;
    if (!shift || level.curvature > piece.levels[0].curvature) piece.levels.push_back(level);
  }
  const Vector direction = shape.rows.row(0).transpose();
  if (shift) *piece.origin += *shift * direction;
  piece.highest_curvature = curve.curvature.hi;
  add_range(piece, shape.radial ? Ball{0 * direction, curve.slope.magnitude()}
                                : Ball{curve.slope.middle() * direction, curve.slope.width() / 2});
  if (piece.range && !shift && curve.curvature.lo < 0) {
    const Interval pulls = lines.range(line.product(line.variable(0), slope));
    piece.least_pull = std::min(pulls.or_anything().lo, 0.0);
  }

  piece.at = [shape, slope_at = Formula(formula::extract(line, {slope}, {0}))](const Vector& x) {
    const Vector offset = shape.rows * (x - shape.origin);
    if (!shape.radial) return Ball{slope_at(offset(0)) * shape.rows.transpose()};
    const double radius = offset.norm();
    return Ball{(radius > 0 ? slope_at(radius) / radius : 0) * shape.rows.transpose() * offset};
  };
  return piece;
}

Piece bounded_piece(const Bounds& bounds) {
  const Index size = std::ssize(bounds.support);
  Piece piece{.support = bounds.support,
              .rows = Matrix::Identity(size, size),
              .highest_curvature = bounds.curvature.hi};
  if (bounds.curvature.lo > -infinity) piece.levels = {{bounds.curvature.lo}};
  add_range(piece, {Vector::Zero(size), bounds.steepness});
  return piece;
}

// The gradient is a mean of the slopes and the Hessian their covariance, which in any direction is
// at most a quarter of their squared diameter.
Piece softmax_piece(std::vector<int> support, const Matrix& slopes, double weight) {
  double square = 0;
  for (Index k = 0; k < slopes.rows(); ++k) {
    square =
        std::max(square, (slopes.rowwise() - slopes.row(k)).rowwise().squaredNorm().maxCoeff());
  }
  const double bend = weight * square / 4;
  Piece piece{.support = std::move(support),
              .rows = span_of_rows(slopes.rowwise() - slopes.row(0)),
              .levels = {{std::min(bend, 0.0)}},
              .highest_curvature = std::max(bend, 0.0),
              .range = enclosing_ball(weight * slopes)};
  const double diameter = -weight * std::sqrt(square);
  if (bend < 0) piece.levels.push_back({0, diameter, diameter});
  return piece;
}

// The gradient is a mean of the quadratics' gradients, so it pulls towards any centre at least as
// the weakest of them does. Between two points nothing is known.
Piece blend_piece(std::vector<int> support, const std::vector<Matrix>& hessians,
                  std::function<Matrix(const Vector&)> gradients, double weight) {
  Interval curvature = spectrum(hessians.front());
  for (const Matrix& hessian : hessians) curvature = hull(curvature, spectrum(hessian));
  const Index size = std::ssize(support);
  return {.support = std::move(support),
          .rows = Matrix::Identity(size, size),
          .levels = {{weight * curvature.lo, infinity, 0}},
          .highest_curvature = weight * curvature.hi,
          .at = [gradients = std::move(gradients), weight](const Vector& x) {
            return enclosing_ball(weight * gradients(x));
          }};
}

}  // namespace gaussgap::proof
