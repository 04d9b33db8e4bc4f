#include "bounds/posterior/regression_certificate.hpp"

#include <algorithm>
#include <cmath>

#include "bounds/posterior/local_curvature.hpp"
#include "bounds/posterior/regression_estimate.hpp"
#include "bounds/posterior/row_margins.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/products.hpp"

namespace gaussgap {
namespace {

/// Beyond this, the matrices for all the balls take too much time and memory.
constexpr Index widest_for_balls = 300;

/// At most the curvature of U within each of curvature_radii().
std::vector<double> curvatures_on_balls(const ExpandedRows& rows) {
  const auto& radii = curvature_radii();
  std::vector<Matrix> sums(radii.size(), Matrix::Zero(rows.dimension(), rows.dimension()));
  for_blocks({0, rows.count()}, cached_rows, [&](Index first, Index count) {
    const Matrix directions = rows.directions.middleRows(first, count);
    const Vector centres = rows.centres.segment(first, count);
    const Vector spreads = rows.spreads.segment(first, count);
    for (std::size_t j = 0; j < radii.size(); ++j) {
      const Vector least =
          rows.loss.least_curvatures(centres, spreads, radii[j] + 2 * rows.blur * (radii[j] + 1));
      // Dropping a weight only lowers the curvature, and subnormal products are very slow.
      const Vector sizes =
          rows.scales.segment(first, count).cwiseProduct(least).unaryExpr([](double size) {
            return size < 1e-100 ? 0 : (1 - 1e-12) * size;
          });
      add_weighted_squares(directions, sizes, sums[j]);
    }
  });
  std::vector<double> least;
  for (Matrix& sum : sums) {
    rows.ranks.sum_in_place(as_span(sum));
    const bool vanished = !least.empty() && least.back() == 0;
    least.push_back(vanished ? 0 : rows.least_eigenvalue(sum + rows.prior));
  }
  return least;
}

/// Whether the bound from the curvature on a ball costs next to nothing, or may be the better.
bool is_ball_worth_trying(const ExpandedRows& rows) {
  const auto size = static_cast<double>(rows.dimension());
  if (rows.ranks.sum(static_cast<double>(rows.count())) * size * size < 1e7) return true;
  const Vector shares = rows.scales.cwiseProduct(rows.series.curvature.col(0));
  const double spread = rows.ranks.sum(shares.dot(rows.spreads)) / rows.ranks.sum(shares.sum());
  // The ball must hold the Gaussian, and a typical row's l'' changes by e within a unit.
  return spread * (std::sqrt(size) + 3) < 1;
}

/// Bounds the whitened W2, and the margins in standard deviations.
class RowCertifier {
 public:
  RowCertifier(const ExpandedRows& rows, const HessianParts& parts, const Matrix& factor)
      : rows_(rows),
        parts_(parts),
        factor_(factor),
        stretch_(stretch_bound(factor)),
        misfit_{rows.gradient, parts.sum_above(of_tau)} {}

  /// The Hessian is its own mean.
  void bound_quadratic(Certificate& certificate) const {
    const double least = rows_.least_eigenvalue(rows_.fit.hessian);
    if (least > 0) {
      improve(certificate, bound_from_global_curvature(misfit_, least), "its constant curvature");
    }
  }

  void bound_by_ball(double pull, Certificate& certificate) const {
    improve(certificate,
            bound_from_local_curvature(misfit_, rows_.dimension(), curvatures_on_balls(rows_),
                                       (1 + rows_.rounding) * pull),
            "the curvature around the Gaussian");
  }

  void bracket(const Matrix& units, double known, Certificate& certificate) const {
    const double curvature = greatest_curvature(rows_);
    certificate.lower_whitened = lower_bound_by_rows(rows_, parts_, curvature);
    known = std::min(known, certificate.upper.whitened);
    const std::optional<RowWiseBound> bound = row_wise_bound(rows_, parts_, known);
    if (!bound) return;
    const Matrix& root = bound->metric.inverse_root;
    const double stretch = stretch_bound(matrix_product(factor_, root)) +
                           rounding_of(root.rows()) * factor_.norm() * root.norm();
    certificate.improve({(1 + rounding_of(2)) * bound->cost * stretch, bound->upper},
                        "the mean curvature of each row");
    certificate.margins = bound_margins_by_rows(rows_, parts_, *bound,
                                                std::min(known, bound->upper), curvature, units);
  }

 private:
  void improve(Certificate& certificate, double whitened, const std::string& argument) const {
    certificate.improve({whitened * stretch_, whitened}, argument);
  }

  const ExpandedRows& rows_;
  const HessianParts& parts_;
  const Matrix& factor_;
  double stretch_;
  Misfit misfit_;
};

}  // namespace

Certificate certify_regression(const Regression& model, double beta, const FactoredGaussian& law,
                               const Matrix& levers, double known, const Communicator& ranks) {
  using Route = HessianParts::Route;
  const Index size = model.dimension();
  const bool quadratic = model.loss().family().quadratic;
  const Route route = quadratic ? Route::none : HessianParts::route_for(model.rows(), size);
  const Whitening whitening(law.factor);
  const double blur = whitening.blur(law.mean);
  const double turn = whitening.blur(Vector::Zero(size));
  const ExpandedRows rows(model, beta, law, std::min(blur, most_blur), std::min(turn, most_blur),
                          route == Route::pairs ? Communicator::self() : ranks);
  const HessianParts parts(rows, route, ranks);

  const Vector sds = levers.colwise().norm();
  const Matrix units = levers * sds.cwiseInverse().asDiagonal();
  Certificate certificate{.margins = Margins::unknown(sds.size())};
  certificate.estimate = estimate_by_rows(rows, parts, law.factor.colwise().squaredNorm());
  certificate.reason =
      "the predictors are so nearly collinear that rounding hides the posterior's shape; centre "
      "them, or drop one";
  Margins& margins = certificate.margins;
  if (blur <= most_blur) {
    certificate.reason =
        "the data give too little curvature around the Gaussian to confine the posterior's tails; "
        "give a smaller prior_sd, or use [coupling]";
    const RowCertifier certifier(rows, parts, law.factor);
    if (quadratic) {
      certifier.bound_quadratic(certificate);
    } else {
      const bool ball_first = size <= widest_for_balls && is_ball_worth_trying(rows);
      if (ball_first) certifier.bound_by_ball(beta * model.gradient_bound(law), certificate);
      certifier.bracket(units, known, certificate);
      if (!ball_first && size <= widest_for_balls && std::isinf(certificate.upper.whitened)) {
        certifier.bound_by_ball(beta * model.gradient_bound(law), certificate);
      }
    }
    certificate.lower =
        certificate.lower_whitened * (1 - whitening.defect()) / stretch_bound(whitening.inverse());
    const double distance = std::min(known, certificate.upper.whitened);
    const Vector everywhere = Vector::Constant(sds.size(), distance);
    margins.improve(everywhere, everywhere);
    // Each unit vector is off its margin's by twice the turn at most.
    const double aside = 4 * turn * (1 + distance);
    margins.upper = (1 + turn) * sds.array() * (margins.upper.array() + aside);
    margins.mean_upper = (1 + turn) * sds.array() * (margins.mean_upper.array() + aside);
  }
  // To second order, the target's variance exceeds the optimum's by the residual's mean square.
  if (certificate.estimate.why_missing.empty()) {
    margins.estimate = sds.cwiseProduct(forms_along(parts.residual_moments(), units)) / 2;
  }
  return certificate;
}

double regression_certificate_bytes(const Regression& model) {
  using Route = HessianParts::Route;
  const auto rows = static_cast<double>(model.rows());
  const auto size = static_cast<double>(model.dimension());
  const Route route = HessianParts::route_for(model.rows(), model.dimension());
  double numbers = rows * ((route == Route::pairs ? 2 : 1) * size + 30);
  if (route == Route::tensor)
    numbers += size * size * size * (size <= HessianParts::widest_dense_tensor ? 3 : 1);
  if (size <= widest_for_balls) numbers += double(curvature_radii().size()) * size * size;
  return sizeof(double) * numbers;
}

}  // namespace gaussgap
