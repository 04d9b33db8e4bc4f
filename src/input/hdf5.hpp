#pragma once

#include <hdf5.h>

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gaussgap::hdf5 {

/// Call once, before MPI starts. It silences HDF5's own error printing, stops its clean-up at exit,
/// which crashes on a file whose close has failed, and turns off its locks: a file is only ever
/// written under a name of its own.
void initialise();

/// Returns a non-negative `result`, and otherwise throws StorageError with HDF5's innermost cause.
hid_t check(hid_t result);

/// Sole owner of an HDF5 identifier of any kind.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&&) = delete;
  /// Closes unchecked, which is right only after reading or after an error.
  ~Handle();

  operator hid_t() const { return id_; }
  /// A full disk often shows only here, so whatever was written is closed by this.
  void close();

 private:
  hid_t id_;
};

/// Throws InputError, naming the file and the cause, or StorageError if the system failed to read
/// it.
Handle open_to_read(const std::filesystem::path& path);

/// UTF-8 text of any length.
Handle text_type();
std::vector<hsize_t> shape_of(hid_t dataset);
bool holds_text(hid_t dataset);
bool holds_whole_numbers(hid_t dataset);
/// Whether the group has an entry of that name.
bool holds(hid_t group, const std::string& name);
/// The entries of a group.
std::vector<std::string> names_in(hid_t group);
/// A whole numeric dataset, row-major.
std::vector<double> read_numbers(hid_t dataset);

/// HDF5 has no checksum for text of any length. This attribute of a group or dataset lists them,
/// and the readers below throw StorageError on text that does not match.
inline constexpr const char* text_checksums_name = "text_crc32";
/// An item of that list: for an attribute, or for a dataset's entries.
std::string checksum_of(const std::string& name, const std::string& text);
std::string checksum_of(const std::vector<std::string>& entries);

std::vector<std::string> read_texts(hid_t dataset);
/// Nothing if the attribute is absent or of another kind.
std::optional<std::string> text_attribute(hid_t object, const char* name);
std::optional<double> number_attribute(hid_t object, const char* name);

}  // namespace gaussgap::hdf5
