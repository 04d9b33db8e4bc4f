#pragma once

#include <limits>
#include <string>
#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// Numbers of any shape, row-major: all of them, or a consecutive part.
struct Array {
  std::vector<Index> shape;
  std::vector<double> values;
  Index first = 0;  ///< the position of the first value
};

inline constexpr Range whole_array{0, std::numeric_limits<Index>::max()};

/// Reads masses from a CSV file, a .npy file, FILE.h5:/dataset, or one entry along a
/// dataset's first axis, as in FILE.h5:/dataset[-1]. Local to a rank.
///
/// Throws InputError, naming the file and the place, unless there are at most `max_size` of them
/// and they are finite, not negative and not all zero.
Array read_masses(const std::string& name, Index max_size);

/// Reads finite points, one a row, from such a name. A CSV file whose header has all the
/// `coordinates` may hold them in any order, among other columns. Local to a rank.
Matrix read_points(const std::string& name, const std::vector<std::string>& coordinates,
                   Index max_size);

/// The file that such a name refers to.
std::string masses_file(const std::string& name);

/// At least the masses at these positions, which may all be zero. CSV, and .npy in Fortran order,
/// are read whole.
Array read_some_masses(const std::string& name, Index max_size, Range positions);

struct MassSurvey {
  std::vector<Index> shape;
  double largest = 0;
};

/// Checks what read_masses() does, holding only a part of the masses at a time.
MassSurvey survey_masses(const std::string& name, Index max_size);

/// The number of entries of an array. Throws InputError if there are none or too many.
Index checked_size(const std::vector<Index>& shape, Index max_size, const std::string& source);

/// Like "64 x 32".
std::string shape_text(const std::vector<Index>& shape);

}  // namespace gaussgap
