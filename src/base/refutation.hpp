#pragma once

#include "base/errors.hpp"

namespace gaussgap {

/// A computation has contradicted a declared constant or a bound. Unlike any other failure of a
/// method, it casts doubt on the rest of the member, which therefore fails whole.
class Refutation : public ComputeError {
 public:
  using ComputeError::ComputeError;
};

}  // namespace gaussgap
