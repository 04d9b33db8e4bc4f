#pragma once

#include <string>

// Numbers shortened for people, in such a way that what is printed is still true.
namespace gaussgap {

/// The least decimal of so many significant digits that does not read back below `bound`.
std::string format_upper(double bound, int digits = 6);
/// The greatest that does not read back above it.
std::string format_lower(double bound, int digits = 6);

/// `value`, with at least `least_digits` significant digits, and enough of them that rounding moves
/// it by under a hundredth of `error`, or not at all.
std::string format_within(double value, double error, int least_digits = 6);
/// "0.8366 +- 0.0012". The error is rounded up, and allows for the rounding of the value.
std::string format_with_error(double value, double error);

}  // namespace gaussgap
