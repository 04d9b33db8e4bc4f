#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "base/spelling.hpp"
#include "gaussian/gaussian.hpp"
#include "input/key.hpp"

namespace gaussgap {

/// Covariances are dense, so a step costs the cube of the dimension.
inline constexpr Index most_dimensions = 2000;

/// A case being read. Reading fills in defaults and makes paths absolute, so that afterwards
/// `root` is a case that runs as it is.
struct Document {
  Value root;
  std::filesystem::path directory;        ///< relative paths start here
  std::set<std::filesystem::path> files;  ///< every file that a key named
  /// The format version of the stored work that this case resumes, whose defaults it keeps.
  std::int64_t resumed_format = format_version;
};

/// A view of one table of a Document, with the declarations of its keys. Every failure is an
/// InputError that names the key and its line. A getter checks the declared limits, and writes the
/// declared default into the document; without one it requires the key.
class Table {
 public:
  /// The top level, with any keys.
  explicit Table(Document& document) : document_(&document) {}

  /// The same table under these declarations, which must outlive it. Refuses any other key, naming
  /// the nearest.
  Table with(const Keys& declared) const;
  /// The same, but other keys are let be.
  Table partly(const Keys& declared) const;
  /// The sub-table, with the members that its key declares.
  Table table(std::string_view key) const;

  bool has(std::string_view key) const { return self().find(key) != nullptr; }
  Names keys() const;
  /// As in Document.
  std::int64_t resumed_format() const { return document_->resumed_format; }
  /// For keys that take several forms. The reference lasts until a default is filled in.
  const Value& value(std::string_view key) const;

  double real(std::string_view key) const;
  std::optional<double> optional_real(std::string_view key) const;
  /// A real such as 1e4 serves too.
  Index integer(std::string_view key) const;
  bool flag(std::string_view key) const;
  std::string text(std::string_view key) const;
  /// One of the declared choices, in any letter case, as its position among them.
  std::size_t choice(std::string_view key) const;
  /// An existing file, made absolute. Its contents become part of the case's identity.
  std::filesystem::path file(std::string_view key) const;
  /// The same for a `name` that the key holds in some other form, such as FILE.h5:/dataset. The
  /// caller puts the absolute form back with fill().
  std::filesystem::path file(std::string_view key, const std::string& name) const;

  // In lists, a lone item stands for `size` copies of it, or for a list of one if no size is given.
  Vector vector(std::string_view key, std::optional<Index> size = {}) const;
  std::vector<Index> integers(std::string_view key, std::optional<Index> size = {}) const;
  Names texts(std::string_view key, std::optional<Index> size = {}) const;
  /// Rows of `columns` finite numbers each; by default as many as the first row has.
  Matrix matrix(std::string_view key, std::optional<Index> columns = {}) const;

  /// A symmetric matrix given in full, as its diagonal, or as a multiple of the identity. It must
  /// be positive definite, or semidefinite if `singular` is allowed.
  Matrix covariance(std::string_view key, Index dimension, bool singular = false) const;
  /// A list of `count` covariances.
  std::vector<Matrix> covariances(std::string_view key, Index count, Index dimension) const;
  /// From this table's `mean` and `covariance`.
  Gaussian gaussian(std::optional<Index> dimension = {}) const;

  /// Writes a value into the document.
  void fill(std::string_view key, Value value) const;
  /// The same for the default of a key that has a rule for it, unless the key is there.
  void fill_default(std::string_view key, Value value) const;

  /// To throw: "case.toml, line 7: `time.end` " and then `complaint`. The key may be absent, or
  /// empty for the table itself.
  InputError error(std::string_view key, std::string_view complaint) const;

 private:
  Value& self() const;
  const Key& declaration(std::string_view key) const;
  std::string dotted(std::string_view key) const;
  Value::List items(std::string_view key, std::optional<Index> size) const;
  double to_real(std::string_view key, const Value& item) const;
  Index to_integer(std::string_view key, const Value& item) const;
  std::string to_text(std::string_view key, const Value& item) const;
  Matrix to_matrix(std::string_view key, const Value& item, std::optional<Index> columns) const;
  Matrix to_covariance(std::string_view key, const Value& item, Index dimension,
                       bool singular) const;

  Document* document_;
  // A path and not a pointer, since filling in a default moves a table's entries.
  Names path_;
  const Keys* declared_ = nullptr;
};

}  // namespace gaussgap
