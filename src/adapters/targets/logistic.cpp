#include "adapters/targets/regression.hpp"

namespace gaussgap {

const Registration logistic_registration(
    regression_kind<logistic_loss, Responses::successes>("logistic", "A logistic regression"));

}  // namespace gaussgap
