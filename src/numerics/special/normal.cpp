#include "numerics/special/normal.hpp"

#include <boost/math/special_functions/erf.hpp>
#include <numbers>

namespace gaussgap {

double normal_quantile(double probability) {
  namespace policies = boost::math::policies;
  using InDouble = policies::policy<policies::promote_double<false>>;
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability, InDouble());
}

}  // namespace gaussgap
