#include <cmath>

#include "adapters/targets/regression.hpp"

namespace gaussgap {
namespace {

/// As a function of the coefficients, a count is that many successes before `size` failures.
std::shared_ptr<const Dynamics> make_negative_binomial(const Table& target, const Table& /*root*/,
                                                       double beta) {
  const double size = target.real("size");
  RegressionCase regression(target, Responses::counts);
  RegressionRows& rows = regression.rows();
  const Eigen::ArrayXd trials = rows.responses.array() + size;
  rows.weights.array() *= trials;
  rows.responses.array() /= trials;
  rows.failures = size / trials;
  rows.offsets.array() -= std::log(size);
  rows.separation = poisson_loss().family().separation;
  return regression.with_loss(logistic_loss(), beta);
}

const Registration negative_binomial_registration(TargetKind{
    .name = "negative_binomial",
    .description = "A negative binomial regression with the log link",
    .keys = regression_keys(Responses::counts) +
            Keys{Key::real("size", Limits::between(1e-4, 1e10),
                           "Known. A count with the mean m has the variance m + m^2 / size")
                     .required()},
    .make = make_negative_binomial});

}  // namespace
}  // namespace gaussgap
