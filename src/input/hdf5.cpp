#include "input/hdf5.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/errors.hpp"
#include "input/checksum.hpp"

namespace gaussgap::hdf5 {
namespace {

struct Cause {
  std::string text;
  bool is_systems = false;
};

Cause innermost_cause() {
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
    return {cause.substr(0, cause.find('\'')), true};
  }
  return {cause};
}

std::string take_text(char* owned) {
  std::string text = owned != nullptr ? owned : "";
  H5free_memory(owned);
  return text;
}

/// Nothing unless it is there, and holds one text or one other thing, as asked.
std::optional<Handle> single_attribute(hid_t object, const char* name, bool text) {
  if (check(H5Aexists(object, name)) == 0) return std::nullopt;
  Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1 ||
      (H5Tis_variable_str(Handle(H5Aget_type(attribute))) > 0) != text) {
    return std::nullopt;
  }
  return attribute;
}

/// Throws StorageError if the object lists another checksum under the same name.
void verify_text(hid_t object, const std::string& checksum, std::string_view what) {
  const auto attribute = single_attribute(object, text_checksums_name, false);
  if (!attribute) return;
  const Handle type(H5Aget_type(*attribute));
  std::string listed(H5Tget_size(type), '\0');
  check(H5Aread(*attribute, type, listed.data()));
  const auto lists = [&](const std::string& item) {
    return (" " + listed).find(" " + item) != std::string::npos;
  };
  if (lists(checksum.substr(0, checksum.rfind(':') + 1)) && !lists(checksum)) {
    throw StorageError("the text of {} does not match its checksum", what);
  }
}

std::size_t element_count(hid_t dataset) {
  return check(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
}

}  // namespace

void initialise() {
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
  H5dont_atexit();
  check(H5open());
  check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));
}

hid_t check(hid_t result) {
  if (result < 0) throw StorageError("{}", innermost_cause().text);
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
  if (file >= 0) return Handle(file);
  const Cause cause = innermost_cause();
  if (cause.is_systems) throw StorageError("cannot read {}: {}", path.string(), cause.text);
  throw InputError("{} is damaged, or not an HDF5 file: {}", path.string(), cause.text);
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

bool holds_whole_numbers(hid_t dataset) {
  return H5Tget_class(Handle(H5Dget_type(dataset))) == H5T_INTEGER;
}

bool holds(hid_t group, const std::string& name) {
  return check(H5Lexists(group, name.c_str(), H5P_DEFAULT)) > 0;
}

std::vector<std::string> names_in(hid_t group) {
  std::vector<std::string> names;
  const H5L_iterate_t add = [](hid_t, const char* name, const H5L_info_t*, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return herr_t{0};
  };
  check(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names));
  return names;
}

std::vector<double> read_numbers(hid_t dataset) {
  std::vector<double> numbers(element_count(dataset));
  check(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.data()));
  return numbers;
}

std::string checksum_of(const std::string& name, const std::string& text) {
  return fmt::format("{}:{:08x}", name, crc_of(std::string_view(text.c_str())));
}

std::string checksum_of(const std::vector<std::string>& entries) {
  std::uint32_t sum = 0;
  for (const std::string& text : entries) {
    sum = crc_of(std::span(text.c_str(), std::strlen(text.c_str()) + 1), sum);
  }
  return fmt::format(".:{:08x}", sum);
}

std::vector<std::string> read_texts(hid_t dataset) {
  std::vector<char*> owned(element_count(dataset));
  check(H5Dread(dataset, text_type(), H5S_ALL, H5S_ALL, H5P_DEFAULT, owned.data()));
  std::vector<std::string> texts;
  texts.reserve(owned.size());
  for (char* text : owned) texts.push_back(take_text(text));
  verify_text(dataset, checksum_of(texts), "a dataset");
  return texts;
}

std::optional<std::string> text_attribute(hid_t object, const char* name) {
  const auto attribute = single_attribute(object, name, true);
  if (!attribute) return std::nullopt;
  char* owned = nullptr;
  check(H5Aread(*attribute, Handle(H5Aget_type(*attribute)), &owned));
  std::string text = take_text(owned);
  verify_text(object, checksum_of(name, text), fmt::format("`{}`", name));
  return text;
}

std::optional<double> number_attribute(hid_t object, const char* name) {
  const auto attribute = single_attribute(object, name, false);
  double number = 0;
  if (!attribute || H5Aread(*attribute, H5T_NATIVE_DOUBLE, &number) < 0) return std::nullopt;
  return number;
}

}  // namespace gaussgap::hdf5
