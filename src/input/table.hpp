#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gaussian/gaussian.hpp"
#include "input/value.hpp"
#include "parallel/errors.hpp"

namespace gaussgap {

using Keys = std::vector<std::string>;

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

/// The reals that a key accepts. NaN never is.
enum class Reals { finite, positive, non_negative, positive_or_infinite, any };

/// A view of one table of a Document. Every failure is an InputError that names the key and its
/// line. A getter with a fallback writes the fallback into the document; one without requires the
/// key.
class Table {
 public:
  /// The top level.
  explicit Table(Document& document) : document_(&document) {}

  /// Refuses any key but these, naming the nearest.
  void allow_only(const Keys& known) const;
  /// The sub-table, which may hold only the `known` keys.
  Table table(std::string_view key, const Keys& known) const;
  /// A sub-table whose keys are free (`parameters`), or checked later by allow_only().
  Table table(std::string_view key) const;
  /// Adds the sub-table if it is absent, so that defaults can be written into it.
  void ensure_table(std::string_view key) const;

  bool has(std::string_view key) const { return self().find(key) != nullptr; }
  Keys keys() const;
  /// As in Document.
  std::int64_t resumed_format() const { return document_->resumed_format; }
  /// For keys that take several forms. The reference lasts until a default is filled in.
  const Value& value(std::string_view key) const;

  double real(std::string_view key, Reals range = Reals::finite) const;
  double real(std::string_view key, double fallback, Reals range = Reals::finite) const;
  std::optional<double> optional_real(std::string_view key, Reals range = Reals::finite) const;
  /// A whole number in [least, most]; a real such as 1e4 serves too.
  Index integer(std::string_view key, Index least, Index most) const;
  Index integer(std::string_view key, Index fallback, Index least, Index most) const;
  bool flag(std::string_view key, bool fallback) const;
  std::string text(std::string_view key) const;
  /// One of `choices`, in any letter case, as its position among them. The first is the default.
  std::size_t choice(std::string_view key, const Keys& choices) const;
  /// An existing file, made absolute. Its contents become part of the case's identity.
  std::filesystem::path file(std::string_view key) const;
  /// The same for a `name` that the key holds in some other form, such as FILE.h5:/dataset. The
  /// caller puts the absolute form back with fill().
  std::filesystem::path file(std::string_view key, const std::string& name) const;

  // In lists, a lone item stands for `size` copies of it, or for a list of one if no size is given.
  Vector vector(std::string_view key, std::optional<Index> size = {},
                Reals range = Reals::finite) const;
  std::vector<Index> integers(std::string_view key, Index size, Index least, Index most) const;
  std::vector<std::string> texts(std::string_view key, std::optional<Index> size = {}) const;
  /// Like choice(), one an axis.
  std::vector<std::size_t> choices(std::string_view key, Index size, const Keys& choices) const;
  /// Rows of `columns` finite numbers each; by default as many as the first row has.
  Matrix matrix(std::string_view key, std::optional<Index> columns = {}) const;

  /// A symmetric matrix given in full, as its diagonal, or as a multiple of the identity. It must
  /// be positive definite, or semidefinite if `singular` is allowed.
  Matrix covariance(std::string_view key, Index dimension, bool singular = false) const;
  /// A list of `count` covariances.
  std::vector<Matrix> covariances(std::string_view key, Index count, Index dimension) const;
  /// From this table's `mean` and `covariance`.
  Gaussian gaussian(std::optional<Index> dimension = {}) const;

  /// Writes a value into the document, such as a default that the getters cannot express.
  void fill(std::string_view key, Value value) const;

  /// To throw: "case.toml, line 7: `time.end` " and then `complaint`. The key may be absent, or
  /// empty for the table itself.
  InputError error(std::string_view key, std::string_view complaint) const;

 private:
  Value& self() const;
  std::string dotted(std::string_view key) const;
  Value::List items(std::string_view key, std::optional<Index> size) const;
  double to_real(std::string_view key, const Value& item, Reals range) const;
  Index to_integer(std::string_view key, const Value& item, Index least, Index most) const;
  std::string to_text(std::string_view key, const Value& item) const;
  std::size_t to_choice(std::string_view key, const Value& item, const Keys& choices) const;
  Matrix to_matrix(std::string_view key, const Value& item, std::optional<Index> columns) const;
  Matrix to_covariance(std::string_view key, const Value& item, Index dimension,
                       bool singular) const;

  Document* document_;
  // A path and not a pointer, since filling in a default moves a table's entries.
  Keys path_;
};

std::string in_lower_case(std::string_view text);
/// The name in `known` that takes the fewest edits to reach from `name`.
std::string nearest_name(std::string_view name, const Keys& known);

}  // namespace gaussgap
