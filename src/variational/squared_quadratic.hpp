#pragma once

#include <optional>

#include "variational/vector_field.hpp"

namespace gaussgap {

/// The fit in closed form, if a cubic gradient is that of a quadratic's square plus a quadratic, as
/// for |x|^4. An exact rule for the residual would need of the order of d^3 nodes.
std::optional<FieldFit> fit_squared_quadratic(const VectorField& field, const Vector& mean,
                                              const Matrix& factor, bool residual);

}  // namespace gaussgap
