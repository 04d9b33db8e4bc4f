#pragma once

#include <istream>
#include <string>

#include "input/array.hpp"

namespace gaussgap {

/// Reads NumPy's format, versions 1 to 3: booleans, integers or reals, in either byte order and in
/// C or Fortran order. Throws InputError, naming `source`, on anything else. In C order it reads
/// only the `positions`.
Array read_npy(std::istream& stream, const std::string& source, Index max_size,
               Range positions = whole_array);

}  // namespace gaussgap
