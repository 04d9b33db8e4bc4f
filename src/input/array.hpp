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
/// dataset's first axis, as in FILE.h5:/dataset[-1]. It reads at least those at the `positions`;
/// CSV, and .npy in Fortran order, are read whole. Local to a rank.
///
/// Throws InputError, naming the file and the place, unless there are at most `max_size` of them
/// and those read are finite and not negative.
Array read_some_masses(const std::string& name, Index max_size, Range positions);

/// Throws InputError if the `largest` of all masses is zero.
void require_mass(double largest, const std::string& name);

/// Reads finite points, one a row, from such a name. A CSV file whose header has all the
/// `coordinates` may hold them in any order, among other columns. Local to a rank.
Matrix read_points(const std::string& name, const std::vector<std::string>& coordinates,
                   Index max_size);

/// The file that such a name refers to.
std::string masses_file(const std::string& name);

struct MassSurvey {
  std::vector<Index> shape;
  double largest = 0;
};

/// Checks all the masses, and that one is not zero, holding only a part of them at a time.
MassSurvey survey_masses(const std::string& name, Index max_size);

/// The number of entries of an array. Throws InputError if there are none or too many.
Index checked_size(const std::vector<Index>& shape, Index max_size, const std::string& source);

/// Like "64 x 32".
std::string shape_text(const std::vector<Index>& shape);

}  // namespace gaussgap
