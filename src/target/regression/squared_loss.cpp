#include <limits>

#include "target/regression/row_loss.hpp"

namespace gaussgap {
namespace squared {
namespace {

class Loss final : public RowLoss {
 public:
  const Family& family() const override {
    static constexpr Family facts{.most_curvature = 1, .rising = true, .quadratic = true};
    return facts;
  }
  /// (t - y)^2 / 2 loses no digits to a large response.
  void prepare(RegressionRows& rows) const override {
    rows.offsets -= rows.responses;
    rows.responses.setZero();
  }
  std::pair<Vector, Vector> first_fit(const RegressionRows& rows) const override {
    return {rows.responses, Vector::Ones(rows.responses.size())};
  }

  double loss_and_slopes(std::span<double> predictors, const double* responses,
                         const double* weights, bool wanted) const override {
    double sum = 0;
    for (std::size_t i = 0; i < predictors.size(); ++i) {
      const double t = predictors[i];
      const double weight = weights == nullptr ? 1 : weights[i];
      sum += weight * t * (t / 2 - responses[i]);
      predictors[i] = weight * (t - responses[i]);
    }
    return wanted ? sum : 0;
  }

  void curvatures(std::span<double> predictors) const override {
    for (double& t : predictors) t = 1;
  }

  RowExpansions expand(const Vector& centres, const Vector& /*spreads*/, int order) const override {
    const Vector zeros = Vector::Zero(centres.size());
    RowExpansions series{centres, Matrix::Zero(centres.size(), order), zeros, zeros};
    series.curvature.col(0).setOnes();
    return series;
  }

  RowErrors errors(const RowExpansions& /*series*/, const Vector& centres, const Vector& spreads,
                   double blur) const override {
    const Vector tiny = Vector::Constant(centres.size(), row_underflow);
    return {blur * spreads + std::numeric_limits<double>::epsilon() * centres.cwiseAbs() + tiny,
            tiny, tiny, tiny, tiny};
  }

  RowMajorants majorants(const ComplexRows& rows, int order) const override {
    RowExpansions sizes = expand(rows.centres.cwiseAbs() + rows.reaches, rows.variances, order);
    return {std::move(sizes.slope), std::move(sizes.curvature), sizes.slope_rest,
            sizes.curvature_rest};
  }
};

}  // namespace
}  // namespace squared

const RowLoss& squared_loss() {
  static const squared::Loss loss;
  return loss;
}

}  // namespace gaussgap
