#include "adapters/targets/regression.hpp"

namespace gaussgap {

const Registration poisson_registration(regression_kind<poisson_loss, Responses::counts>(
    "poisson", "A Poisson regression with the log link"));

}  // namespace gaussgap
