#pragma once

#include "base/index.hpp"

namespace gaussgap {

/// The cells of a row from the first that holds more than `floor` to the last.
inline Range support_of(const double* row, Index length, double floor) {
  // Most of a grid is often empty, so it is skipped in runs that vector instructions can test.
  constexpr Index run = 32;
  const auto is_empty = [&](Index first) {
    Index above = 0;
#pragma omp simd reduction(+ : above)
    for (Index i = first; i < first + run; ++i) above += row[i] <= floor ? 0 : 1;
    return above == 0;
  };
  Range held{0, length};
  while (held.size() >= run && is_empty(held.begin)) held.begin += run;
  while (held.size() >= run && is_empty(held.end - run)) held.end -= run;
  while (held.size() > 0 && row[held.begin] <= floor) ++held.begin;
  while (held.size() > 0 && row[held.end - 1] <= floor) --held.end;
  return held;
}

}  // namespace gaussgap
