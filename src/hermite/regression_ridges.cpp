#include <cmath>

#include "hermite/ridge_sum.hpp"
#include "numerics/algebra/blas.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap::hermite {
namespace {

class RegressionRidges final : public RidgeSum {
 public:
  explicit RegressionRidges(const Regression& model) : model_(model) {}

  Index ridges() const override { return model_.rows(); }
  std::optional<int> polynomial_degree() const override { return std::nullopt; }
  int most_degree() const override { return highest_row_order / 2; }

  WhitenedFit quadratic_fit(const FactoredGaussian& law) const override {
    const Matrix pulls = model_.prior().precisions().asDiagonal() * law.factor;
    const Vector offset = law.mean - model_.prior().means();
    return {cross_product(pulls, offset), cross_product(pulls, law.factor)};
  }

  void visit(const FactoredGaussian& law, int order, const Communicator& ranks,
             const std::function<void(const Ridges&)>& visitor) const override {
    model_.for_rows(law, ranks, [&](const WhitenedRows& rows) {
      const int needed = std::min(order, sufficient_row_order(rows.spreads.maxCoeff()));
      const RowExpansions series = model_.loss().expand(rows.centres, rows.spreads, needed);
      const Index count = rows.centres.size();
      Ridges block{rows.directions, Matrix(count, needed + 1)};
      block.coefficients.col(0) =
          (series.slope - model_.responses().segment(rows.first, count)).cwiseProduct(rows.spreads);
      for (int n = 1; n <= needed; ++n) {
        block.coefficients.col(n) =
            series.curvature.col(n - 1).cwiseProduct(rows.spreads.cwiseAbs2()) / std::sqrt(n);
      }
      block.coefficients.array().colwise() *= rows.weights.array();
      visitor(block);
    });
  }

 private:
  const Regression& model_;
};

}  // namespace

std::unique_ptr<RidgeSum> regression_ridges(const Regression& regression) {
  return std::make_unique<RegressionRidges>(regression);
}

}  // namespace gaussgap::hermite
