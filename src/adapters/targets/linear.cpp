#include "adapters/targets/regression.hpp"

namespace gaussgap {
namespace {

std::shared_ptr<const Dynamics> make_linear(const Table& target, const Table& /*root*/,
                                            double beta) {
  const std::optional<double> sigma = target.optional_real("sigma");
  RegressionCase regression(target, Responses::reals);
  if (!sigma) return regression.with_unknown_noise(beta);
  regression.rows().weights /= *sigma * *sigma;
  return regression.with_loss(squared_loss(), beta);
}

const Registration linear_registration(TargetKind{
    .name = "linear",
    .description = "A linear regression with normal errors",
    .keys = regression_keys(Responses::reals) +
            Keys{Key::real("sigma", Limits::between(1e-30, 1e30),
                           "The errors' standard deviation. Without it the last coordinate is "
                           "`log_sigma`, whose prior is flat unless a table of `prior_sd` names it")
                     .by_rule("unknown")},
    .make = make_linear});

}  // namespace
}  // namespace gaussgap
