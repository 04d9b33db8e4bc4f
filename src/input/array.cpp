#include "input/array.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>

#include "base/errors.hpp"
#include "input/csv.hpp"
#include "input/hdf5.hpp"
#include "input/npy.hpp"

namespace gaussgap {
namespace {

bool is_file(const std::string& name) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(name, ignored);
}

/// Removes a final "[entry]" from a dataset's path.
std::optional<Index> take_entry(std::string& path) {
  const std::size_t open = path.rfind('[');
  if (open == std::string::npos || !path.ends_with(']')) return std::nullopt;
  Index entry = 0;
  const auto [end, error] = std::from_chars(&path[open + 1], &path.back(), entry);
  if (error != std::errc{} || end != &path.back()) return std::nullopt;
  path.erase(open);
  return entry;
}

Array read_dataset(hid_t dataset, std::optional<Index> entry, const std::string& name,
                   Index max_size, Range positions) {
  std::vector<hsize_t> count = hdf5::shape_of(dataset);
  if (count.empty()) throw InputError("{} is not an array", name);
  std::vector<hsize_t> start(count.size());
  if (entry) {
    const auto entries = static_cast<Index>(count[0]);
    if (*entry >= entries || *entry < -entries) {
      throw InputError("{}: the dataset has {} entries, counted from 0", name, entries);
    }
    start[0] = *entry < 0 ? *entry + entries : *entry;
    count[0] = 1;
  }
  Array array{{count.begin() + (entry ? 1 : 0), count.end()}, {}};
  Index size = checked_size(array.shape, max_size, name);
  if (!array.shape.empty()) {
    const Index plane = size / array.shape[0];
    const Index first = std::min(positions.begin, size - 1) / plane;
    const Index planes = (std::min(positions.end, size) - 1) / plane + 1 - first;
    start[entry ? 1 : 0] = first;
    count[entry ? 1 : 0] = planes;
    array.first = first * plane;
    size = planes * plane;
  }
  array.values.resize(size);
  const hdf5::Handle in_file(H5Dget_space(dataset));
  const hdf5::Handle in_memory(
      H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
  hdf5::check(
      H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  hdf5::check(
      H5Dread(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, H5P_DEFAULT, array.values.data()));
  return array;
}

Array read_hdf5(const std::string& name, std::size_t colon, Index max_size, Range positions) {
  const hdf5::Handle file = hdf5::open_to_read(name.substr(0, colon));
  std::string path = name.substr(colon + 1);
  const std::optional<Index> entry = take_entry(path);
  const hid_t opened = H5Dopen2(file, path.c_str(), H5P_DEFAULT);
  if (opened < 0) throw InputError("{} has no dataset {}", name.substr(0, colon), path);
  const hdf5::Handle dataset(opened);
  try {
    return read_dataset(dataset, entry, name, max_size, positions);
  } catch (const StorageError& error) {
    throw InputError("cannot read {} as numbers: {}", name, error.what());
  }
}

Array read_csv(const std::string& name, Index max_size, const std::vector<std::string>& wanted) {
  const CsvTable table = CsvTable::read(name, {}, CsvTable::Header::optional);
  std::vector<Index> columns;
  for (const std::string& column : wanted) {
    if (const std::optional<Index> found = table.find(column)) columns.push_back(*found);
  }
  if (!columns.empty() && columns.size() < wanted.size()) {
    for (const std::string& column : wanted) table.column(column);  // names the missing one
  }
  const Matrix matrix = columns.empty() ? table.array() : table.numbers(columns);
  Array array{{matrix.rows(), matrix.cols()}, {}};
  array.values.resize(checked_size(array.shape, max_size, name));
  Matrix::Map(array.values.data(), matrix.cols(), matrix.rows()) = matrix.transpose();
  return array;
}

std::string index_text(const std::vector<Index>& shape, Index position) {
  std::string text;
  for (auto extent = shape.rbegin(); extent != shape.rend(); position /= *extent++) {
    text = fmt::format("{}{}{}", position % *extent, text.empty() ? "" : ", ", text);
  }
  return "index [" + text + "]";
}

Array checked_masses(Array array, const std::string& name, bool in_rows) {
  const auto bad = std::ranges::find_if(
      array.values, [](double mass) { return !std::isfinite(mass) || mass < 0; });
  if (bad != array.values.end()) {
    const Index position = array.first + (bad - array.values.begin());
    const std::string place = in_rows
                                  ? fmt::format("row {}, column {}", position / array.shape[1] + 1,
                                                position % array.shape[1] + 1)
                                  : index_text(array.shape, position);
    throw InputError("{}, {}: the mass is {}; masses must be finite and not negative", name, place,
                     *bad);
  }
  return array;
}

/// Where a file's name ends and a dataset's begins, if it does. Either may hold colons.
std::size_t dataset_colon(const std::string& name) {
  if (is_file(name)) return std::string::npos;
  for (auto colon = name.find(':'); colon != std::string::npos; colon = name.find(':', colon + 1)) {
    if (is_file(name.substr(0, colon))) return colon;
  }
  return name.rfind(":/");
}

bool is_csv(const std::string& name) {
  return dataset_colon(name) == std::string::npos && !name.ends_with(".npy");
}

Array read_numbers(const std::string& name, Index max_size, Range positions,
                   const std::vector<std::string>& columns = {}) {
  if (const std::size_t colon = dataset_colon(name); colon != std::string::npos) {
    return read_hdf5(name, colon, max_size, positions);
  }
  if (name.ends_with(".h5") || name.ends_with(".hdf5")) {
    throw InputError("name a dataset of {0}, as in {0}:/mass", name);
  }
  if (name.ends_with(".npz")) throw InputError("{} is an archive; save one array as .npy", name);
  if (is_csv(name)) return read_csv(name, max_size, columns);
  std::ifstream file(name, std::ios::binary);
  if (!file) throw InputError("cannot read {}: {}", name, std::strerror(errno));
  return read_npy(file, name, max_size, positions);
}

}  // namespace

std::string masses_file(const std::string& name) { return name.substr(0, dataset_colon(name)); }

Array read_some_masses(const std::string& name, Index max_size, Range positions) {
  return checked_masses(read_numbers(name, max_size, positions), name, is_csv(name));
}

Matrix read_points(const std::string& name, const std::vector<std::string>& coordinates,
                   Index max_size) {
  const Array array = read_numbers(name, max_size, whole_array, coordinates);
  const Index dimension = std::ssize(coordinates);
  const Index count = std::ssize(array.values) / dimension;
  if (array.shape != std::vector{count, dimension} && (dimension > 1 || array.shape.size() != 1)) {
    throw InputError("{} holds {} numbers, and must have a row a point and {} columns", name,
                     shape_text(array.shape), dimension);
  }
  const auto bad = std::ranges::find_if(array.values, [](double x) { return !std::isfinite(x); });
  if (bad != array.values.end()) {
    throw InputError("{}, {}: {} is not finite", name,
                     index_text(array.shape, bad - array.values.begin()), *bad);
  }
  return Matrix::Map(array.values.data(), dimension, count).transpose();
}

void require_mass(double largest, const std::string& name) {
  if (largest == 0) throw InputError("{}: every mass is zero", name);
}

MassSurvey survey_masses(const std::string& name, Index max_size) {
  constexpr Index batch = Index{1} << 18;
  MassSurvey survey;
  for (Index done = 0; done < checked_size(survey.shape, max_size, name);) {
    const Array part = read_some_masses(name, max_size, {done, done + batch});
    survey.shape = part.shape;
    for (const double mass : part.values) survey.largest = std::max(survey.largest, mass);
    done = part.first + std::ssize(part.values);
  }
  require_mass(survey.largest, name);
  return survey;
}

Index checked_size(const std::vector<Index>& shape, Index max_size, const std::string& source) {
  if (std::ranges::count(shape, 0) > 0) throw InputError("{} is empty", source);
  Index size = 1;
  for (const Index extent : shape) {
    if (extent < 0 || extent > max_size / size) {
      throw InputError("{} has the shape {}, past the limit of {} entries", source,
                       shape_text(shape), max_size);
    }
    size *= extent;
  }
  return size;
}

std::string shape_text(const std::vector<Index>& shape) {
  return fmt::to_string(fmt::join(shape, " x "));
}

}  // namespace gaussgap
