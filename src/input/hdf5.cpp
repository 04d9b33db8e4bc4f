#include "input/hdf5.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "parallel/errors.hpp"

namespace gaussgap::hdf5 {
namespace {

std::string innermost_cause() {
  std::string cause = "HDF5 gave no cause";
  const H5E_walk2_t keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  // A system error comes wrapped in offsets and addresses that tell a user nothing.
  constexpr std::string_view marker = "error message = '";
  if (const auto start = cause.find(marker); start != std::string::npos) {
    cause.erase(0, start + marker.size());
    cause = cause.substr(0, cause.find('\''));
  }
  return cause;
}

std::string take_text(char* owned) {
  std::string text = owned != nullptr ? owned : "";
  H5free_memory(owned);
  return text;
}

std::optional<Handle> single_attribute(hid_t object, const char* name) {
  if (check(H5Aexists(object, name)) == 0) return std::nullopt;
  Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) return std::nullopt;
  return attribute;
}

std::size_t element_count(hid_t dataset) {
  return check(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
}

}  // namespace

void initialise() {
  H5dont_atexit();
  check(H5open());
  check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));
}

hid_t check(hid_t result) {
  if (result < 0) throw StorageError("{}", innermost_cause());
  return result;
}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close() {
  const hid_t id = std::exchange(id_, H5I_INVALID_HID);
  check(H5Iget_type(id) == H5I_FILE ? H5Fclose(id) : H5Idec_ref(id));
}

Handle open_to_read(const std::filesystem::path& path) {
  if (!std::ifstream(path)) {
    throw InputError("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file < 0)
    throw InputError("{} is not a whole HDF5 file: {}", path.string(), innermost_cause());
  return Handle(file);
}

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

std::vector<hsize_t> shape_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  std::vector<hsize_t> shape(check(H5Sget_simple_extent_ndims(space)));
  check(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
  return shape;
}

bool holds_text(hid_t dataset) { return H5Tget_class(Handle(H5Dget_type(dataset))) == H5T_STRING; }

std::vector<double> read_numbers(hid_t dataset) {
  std::vector<double> numbers(element_count(dataset));
  check(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.data()));
  return numbers;
}

std::vector<std::string> read_texts(hid_t dataset) {
  std::vector<char*> owned(element_count(dataset));
  check(H5Dread(dataset, text_type(), H5S_ALL, H5S_ALL, H5P_DEFAULT, owned.data()));
  std::vector<std::string> texts;
  texts.reserve(owned.size());
  for (char* text : owned) texts.push_back(take_text(text));
  return texts;
}

std::optional<std::string> text_attribute(hid_t object, const char* name) {
  const auto attribute = single_attribute(object, name);
  char* owned = nullptr;
  if (!attribute || H5Aread(*attribute, text_type(), &owned) < 0) return std::nullopt;
  return take_text(owned);
}

std::optional<double> number_attribute(hid_t object, const char* name) {
  const auto attribute = single_attribute(object, name);
  double number = 0;
  if (!attribute || H5Aread(*attribute, H5T_NATIVE_DOUBLE, &number) < 0) return std::nullopt;
  return number;
}

}  // namespace gaussgap::hdf5
