#include "enclosure/path.hpp"

namespace gaussgap {

GaussianPath restricted(const GaussianPath& path, double from, double to) {
  return {restricted(path.mean, from, to), restricted(path.covariance, from, to),
          path.middle_time + path.half_length * (from + to) / 2,
          path.half_length * (to - from) / 2};
}

}  // namespace gaussgap
