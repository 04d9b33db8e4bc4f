#include "sweep/factors.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "input/csv.hpp"
#include "input/csv_number.hpp"
#include "input/number_formulas.hpp"
#include "sweep/designs.hpp"

namespace gaussgap {
namespace {

/// A key of a table, and the dotted key of the case that it varies.
struct SweptEntry {
  Table table;
  std::string name;
  std::string key;

  const Value& value() const { return table.value(name); }
};

bool is_range(const Value& value) {
  return value.find("from") != nullptr || value.find("to") != nullptr;
}

/// TOML reads an unquoted `time.end = [1, 2]` as nested tables.
void collect_entries(const Table& table, const std::string& name, const std::string& key,
                     std::vector<SweptEntry>& entries) {
  const Value& value = table.value(name);
  if (!value.is<Value::Entries>() || is_range(value) || value.as<Value::Entries>().empty()) {
    entries.push_back({table, name, key});
    return;
  }
  const Table inner = table.table(name);
  for (const std::string& part : inner.keys()) {
    collect_entries(inner, part, fmt::format("{}.{}", key, part), entries);
  }
}

std::vector<SweptEntry> entries_of(const Table& table, const Names& reserved = {}) {
  std::vector<SweptEntry> entries;
  for (const std::string& name : table.keys()) {
    if (std::ranges::find(reserved, name) == reserved.end()) {
      collect_entries(table, name, name, entries);
    }
  }
  return entries;
}

Key count_key(std::string description) {
  return Key::integer("count", 1, most_members, std::move(description)).required();
}

const Keys interval_keys{Key{"from", "real", "The first value"}.required(),
                         Key{"to", "real", "The last value"}.required(),
                         Key::choice("spacing", {"linear", "log"}, "Of the values between them")};
const Keys range_keys = interval_keys + Keys{count_key("The number of values")};

Key design_seed_key(std::string description) {
  return Key::integer("seed", 0, 0x1p53, std::move(description));
}

const Key design_interval_key = Key::table("KEY", interval_keys, "One interval for each key");
const Keys sobol_keys{
    count_key("The number of points; powers of two are balanced"),
    design_seed_key("Scrambles the sequence").by_rule("not scrambled"),
    Key::integer("skip", 0, sobol_length - most_members, "The points left out at the start")
        .by_rule("0"),
    design_interval_key};
const Keys drawn_design_keys{count_key("The number of points"),
                             design_seed_key("Of the random numbers").by_default(0),
                             design_interval_key};

bool is_design(const std::string& name) {
  return name == "sobol" || name == "random" || name == "latin";
}

class SweptRange {
 public:
  explicit SweptRange(const Table& range)
      : logarithmic_(range.choice("spacing") == 1),
        from_(range.real("from")),
        to_(range.real("to")) {
    if (logarithmic_ && std::min(from_, to_) <= 0) {
      throw range.error(from_ <= 0 ? "from" : "to",
                        "must be positive, since the spacing is \"log\"");
    }
  }

  double at(double fraction) const {
    return logarithmic_ ? from_ * std::pow(to_ / from_, fraction) : std::lerp(from_, to_, fraction);
  }

  /// For a fraction that is a round number.
  double rounded_at(double fraction) const {
    if (fraction == 0 || fraction == 1) return fraction == 0 ? from_ : to_;
    const double value = at(fraction);
    if (!logarithmic_ && std::abs(value) < 1e-15 * std::abs(to_ - from_)) return 0;
    // So that a range of cells gives 64 and not 64.00000000000001.
    return std::strtod(fmt::format("{:.15g}", value).c_str(), nullptr);
  }

 private:
  bool logarithmic_;
  double from_;
  double to_;
};

SweptKey listed_values(const SweptEntry& entry) {
  if (entry.value().is<Value::List>() && !entry.value().as<Value::List>().empty()) {
    const auto& values = entry.value().as<Value::List>();
    return {entry.key, values[0].origin, std::ssize(values), values};
  }
  if (!is_range(entry.value())) {
    throw entry.table.error(entry.name, "must be a list of values, or { from, to, count }");
  }
  const Table range = entry.table.table(entry.name).with(range_keys);
  const SweptRange interval(range);
  const Index count = range.integer("count");
  const auto last = static_cast<double>(std::max<Index>(1, count - 1));
  return {entry.key, entry.value().origin, count, {}, [interval, last](Index level) {
            return interval.rounded_at(static_cast<double>(level) / last);
          }};
}

Factor together_factor(const Table& table) {
  Factor factor;
  for (const SweptEntry& entry : entries_of(table)) {
    factor.push_back(listed_values(entry));
    if (factor.back().count != factor.front().count) {
      throw entry.table.error(
          entry.name, fmt::format("has {} values, but `{}`, which varies with it, has {}",
                                  factor.back().count, factor.front().key, factor.front().count));
    }
  }
  if (factor.empty()) throw table.error("", "names no key");
  return factor;
}

Factor design_factor(const std::string& name, const Table& given) {
  const bool is_sobol = name == "sobol";
  const Table table = given.partly(is_sobol ? sobol_keys : drawn_design_keys);
  const Index count = table.integer("count");
  std::optional<std::uint64_t> seed;
  if (!is_sobol || table.has("seed")) seed = table.integer("seed");
  const std::vector<SweptEntry> entries =
      entries_of(given, is_sobol ? Names{"count", "seed", "skip"} : Names{"count", "seed"});
  if (entries.empty()) throw table.error("", "names no key");
  if (std::ssize(entries) > most_sobol_axes) {
    throw table.error("", fmt::format("has more than {} keys, the limit", most_sobol_axes));
  }
  Names keys(entries.size());
  std::ranges::transform(entries, keys.begin(), &SweptEntry::key);
  std::vector<DesignAxis> axes;
  if (is_sobol) axes = sobol_axes(keys, table.has("skip") ? table.integer("skip") : 0, seed);

  Factor factor;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    const SweptRange interval(entries[k].table.table(entries[k].name).with(interval_keys));
    const DesignAxis axis = is_sobol          ? axes[k]
                            : name == "latin" ? latin_axis(*seed, keys[k], count)
                                              : random_axis(*seed, keys[k]);
    factor.push_back(
        {keys[k], table.value("count").origin, count, {}, [interval, axis, seed](Index point) {
           return seed ? interval.at(axis(point)) : interval.rounded_at(axis(point));
         }});
  }
  return factor;
}

/// Keys are in lower case, but a parameter is spelt as the case spells it.
std::string key_of_column(const std::string& header, const Value& root) {
  constexpr std::string_view prefix = "target.parameters.";
  std::string lower = in_lower_case(header);
  if (!lower.starts_with(prefix)) return lower;
  std::string name = header.substr(prefix.size());
  const Value* target = root.find("target");
  const Value* parameters = target != nullptr ? target->find("parameters") : nullptr;
  if (parameters != nullptr && parameters->is<Value::Entries>() && !parameters->find(name)) {
    for (const Value::Entry& known : parameters->as<Value::Entries>()) {
      if (in_lower_case(known.key) == in_lower_case(name)) name = known.key;
    }
  }
  return std::string(prefix) + name;
}

/// Any other column must be a key, since passing over a misspelt one would change the study.
bool is_annotation(const std::string& header) {
  const Names known{"",       "#",       "note",        "notes",     "comment", "comments",
                    "remark", "remarks", "description", "label",     "name",    "id",
                    "index",  "member",  "run",         "unnamed: 0"};
  return std::ranges::count(known, in_lower_case(header)) > 0;
}

Factor csv_factor(const std::filesystem::path& path, const Value& root) {
  const CsvTable table = CsvTable::read(path);
  Factor factor;
  for (Index column = 0; column < std::ssize(table.names()); ++column) {
    if (is_annotation(table.names()[column])) continue;
    SweptKey& swept = factor.emplace_back(SweptKey{key_of_column(table.names()[column], root)});
    const std::vector<std::string> cells = table.text(column);
    // Columns of numbers go through the CSV reader, which knows the file's decimal mark.
    const bool numeric = std::ranges::all_of(cells, [](const std::string& cell) {
      return csv::parse_number(cell) && std::isalpha(cell[0] & 0xff) == 0;  // TRUE is a flag here
    });
    const Matrix numbers = numeric ? table.numbers({column}) : Matrix();
    for (Index row = 0; row < std::ssize(cells); ++row) {
      const std::string origin =
          fmt::format("{}, line {}", path.filename().string(), table.line(row));
      if (cells[row].empty()) throw InputError("{}: the cell of `{}` is empty", origin, swept.key);
      const std::string word = in_lower_case(cells[row]);
      const bool is_flag = word == "true" || word == "false";
      swept.listed.push_back(numeric ? Value{numbers(row, 0), origin}
                                     : parse_typed_value(is_flag ? word : cells[row], origin));
      if (swept.count++ == 0) swept.origin = origin;
    }
  }
  if (factor.empty()) throw InputError("{} has no column that names a key", path.string());
  return factor;
}

/// The ends of a range are found once, so their formulas cannot follow a swept value.
void require_fixed_ranges(const Table& sweep, const Value& root,
                          const std::vector<Factor>& factors) {
  NumberFormulas formulas(root);
  for_each_leaf(*root.find("sweep"), [&](const std::string& key, const Value& value) {
    const auto ends_key = [&](const char* last) { return key.ends_with(last); };
    if (value.is<std::string>() &&
        std::ranges::any_of(std::array{".from", ".to", ".count", ".seed", ".skip"}, ends_key)) {
      formulas.evaluate(value.as<std::string>());
    }
  });
  for (const auto& used : formulas.used()) {
    const std::string key = formulas.key_of(used.first);
    for (const Factor& factor : factors) {
      const auto sets_it = [&](const SweptKey& swept) { return key_covers(swept.key, key); };
      if (std::ranges::none_of(factor, sets_it)) continue;
      throw sweep.error("", fmt::format("has a range that depends on `{}`, which is swept. Sweep a "
                                        "parameter, and put the formula in the case itself",
                                        key));
    }
  }
}

}  // namespace

bool key_covers(std::string_view outer, std::string_view inner) {
  return inner.starts_with(outer) &&
         (inner.size() == outer.size() || inner[outer.size()] == '.' || inner[outer.size()] == '[');
}

Keys sweep_keys() {
  return {Key::table("KEY", range_keys, "A list of values for a dotted key, or a range")
              .with_type("list or table"),
          Key::table("together", {},
                     "Keys that vary in step; any name that starts so makes another such factor"),
          Key::table("sobol", sobol_keys, "Points of the Sobol sequence"),
          Key::table("random", drawn_design_keys, "Independent uniform points"),
          Key::table("latin", drawn_design_keys, "A Latin hypercube"),
          Key{"csv", "file", "One member for each row; the header has the keys"},
          Key::flag(keep_members_key, true,
                    "`false` leaves out `/members`, and with it all but `/summary` and `/series`")};
}

std::vector<Factor> read_factors(Document& document) {
  const Table sweep = Table(document).table("sweep");
  std::vector<Factor> factors;
  for (const std::string& name : sweep.keys()) {
    if (name == keep_members_key) continue;
    if (name == "csv") {
      factors.push_back(csv_factor(sweep.file(name), document.root));
    } else if (is_design(name)) {
      factors.push_back(design_factor(name, sweep.table(name)));
    } else if (name.starts_with("together")) {
      factors.push_back(together_factor(sweep.table(name)));
    } else {
      factors.push_back({listed_values({sweep, name, name})});
    }
  }
  require_fixed_ranges(sweep, document.root, factors);
  return factors;
}

void flatten_swept_keys(Document& document) {
  const Table sweep = Table(document).table("sweep");
  std::vector<SweptEntry> entries;
  for (const std::string& name : sweep.keys()) {
    if (is_design(name) || name.starts_with("together")) {
      entries.push_back({sweep, name, name});
    } else {
      collect_entries(sweep, name, name, entries);
    }
  }
  // Nested tables group keys that the file may have interleaved.
  std::ranges::stable_sort(entries, {}, [](const SweptEntry& entry) { return entry.value().line; });
  Value flat{Value::Entries{}, document.root.find("sweep")->origin};
  for (const SweptEntry& entry : entries) {
    if (flat.find(entry.key) != nullptr) throw entry.table.error(entry.name, "is swept twice");
    flat.put(entry.key, entry.value());
  }
  document.root.put("sweep", std::move(flat));
}

}  // namespace gaussgap
