#pragma once

#include <istream>

#include "input/csv.hpp"

// Files in which other programs leave a fit. Names match whether they are written beta.1.2 or
// beta[1,2]. Every fault is an InputError.
namespace gaussgap {

struct FitDraws {
  /// A row a draw, and a column for each name.
  Matrix values;
  std::vector<Index> lines;  ///< of the file, for each row
  /// The fit's own at each draw, up to a constant; empty if the file lacks it.
  Vector log_densities;
  /// As in ADVI's output, where it is no draw.
  bool first_is_mean = false;
  bool mean_field = false;
};

/// From CmdStan's CSV, or any table with these columns. `text` is the same file, of which only the
/// comments at the top are read.
FitDraws read_fit_draws(const CsvTable& table, std::istream& text,
                        const std::vector<std::string>& names);

/// The numbers of a table, with its rows and columns put in the order of `names` where it labels
/// them with those.
Matrix labelled_numbers(const CsvTable& table, const std::vector<std::string>& names);

/// The same from a CSV or .npy file.
Matrix read_labelled_numbers(const std::filesystem::path& path,
                             const std::vector<std::string>& names);

}  // namespace gaussgap
