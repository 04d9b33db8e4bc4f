#pragma once

#include "formula/taylor/taylor_model.hpp"

namespace gaussgap::bracket {

// A product is quicker if the factor with more zeros comes first.
TaylorModel operator*(const TaylorModel& first, const TaylorModel& second);
TaylorModel operator+(TaylorModel first, const TaylorModel& second);
TaylorModel operator-(TaylorModel first, const TaylorModel& second);
/// Its radius is infinite if the model may be zero.
TaylorModel reciprocal(const TaylorModel& model);

}  // namespace gaussgap::bracket
