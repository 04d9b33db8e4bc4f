#include "adapters/targets/regression.hpp"

namespace gaussgap {

const Registration probit_registration(
    regression_kind<probit_loss, Responses::successes>("probit", "A probit regression"));

}  // namespace gaussgap
