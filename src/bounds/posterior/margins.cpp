#include "bounds/posterior/margins.hpp"

#include <algorithm>
#include <cmath>

#include "gaussian/matrix_bounds.hpp"

namespace gaussgap {

MarginalMoments::MarginalMoments(const Moments& law, const Matrix& contrasts)
    : means(law.mean.size() + contrasts.rows()), sds(means.size()), rounding(means.size()) {
  const Index size = law.mean.size();
  means.head(size) = law.mean;
  sds.head(size) = law.covariance.diagonal().cwiseSqrt();
  rounding.head(size) = rounding_of(1) * sds.head(size);
  for (Index k = 0; k < contrasts.rows(); ++k) {
    const Vector row = contrasts.row(k);
    means[size + k] = row.dot(law.mean);
    const double sd = sds[size + k] = std::sqrt(std::max(0.0, row.dot(law.covariance * row)));
    const double of_variance =
        rounding_of(2 * size + 2) * std::pow(row.cwiseAbs().dot(sds.head(size)), 2);
    rounding[size + k] = rounding_of(size + 1) * row.cwiseAbs().dot(law.mean.cwiseAbs()) +
                         std::fmin(of_variance / sd, std::sqrt(of_variance));
  }
}

Margins Margins::unknown(Index count) {
  const Vector infinite = Vector::Constant(count, INFINITY);
  return {infinite, Vector::Zero(count), infinite, Vector::Constant(count, NAN)};
}

void Margins::improve(const Vector& other_upper, const Vector& other_mean_upper) {
  for (Index i = 0; i < upper.size(); ++i) {
    upper[i] = std::fmin(upper[i], other_upper[i]);
    mean_upper[i] = std::fmin(std::min(mean_upper[i], upper[i]), other_mean_upper[i]);
  }
}

}  // namespace gaussgap
