#include "sweep/identity.hpp"

#include <fmt/format.h>
#include <petscsys.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "input/checksum.hpp"
#include "output/tape.hpp"
#include "parallel/petsc.hpp"
#include "sweep/input_files.hpp"

namespace gaussgap {
namespace {

using Leaves = std::map<std::string, std::string>;

bool option_only_reports(std::string_view name) {
  const auto has_word = [words = fmt::format("_{}_", name.substr(1))](const char* word) {
    return words.find(fmt::format("_{}_", word)) != std::string::npos;
  };
  const auto begins = [&](const char* prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(std::array{"view", "monitor", "converged_reason"}, has_word) ||
         std::ranges::any_of(std::array{"-log_", "-info", "-malloc_", "-options_left", "-history"},
                             begins);
}

void drop_later_defaults(Value& filled, const Value& stored, const Value& written) {
  auto* entries = std::get_if<Value::Entries>(&filled.data);
  if (entries == nullptr) return;
  std::erase_if(*entries, [&](const Value::Entry& entry) {
    return stored.find(entry.key) == nullptr && written.find(entry.key) == nullptr;
  });
  const Value nothing;
  for (auto& [key, value] : *entries) {
    const Value* given = written.find(key);
    if (const Value* recorded = stored.find(key)) {
      drop_later_defaults(value, *recorded, given != nullptr ? *given : nothing);
    }
  }
}

Leaves leaves_of(const Identity& identity, Value filled_case) {
  Leaves leaves{{"the version of the defaults", std::to_string(identity.defaults_version)}};
  filled_case.erase("title");
  std::string swept_order;
  for_each_leaf(filled_case, [&](const std::string& key, Value value) {
    integers_to_reals(value);
    leaves[key] = inline_toml(value);
    if (key.starts_with("sweep.")) swept_order += (swept_order.empty() ? "" : ", ") + key;
  });
  if (!swept_order.empty()) leaves["the order of the swept keys"] = swept_order;
  const std::string options = deciding_options(identity.petsc_options);
  if (!options.empty()) leaves["PETSc options"] = options;
  for_each_leaf(parse_toml(identity.input_files, "the stored list of files"),
                [&](const std::string& path, const Value& digest) {
                  leaves["the contents of " + path] = inline_toml(digest);
                });
  return leaves;
}

}  // namespace

std::string petsc_options_in_force() {
  char* owned = nullptr;
  check_petsc(PetscOptionsGetAll(nullptr, &owned));
  std::string options = owned;
  check_petsc(PetscFree(owned));
  for (const std::string_view ours : {"-skip_petscrc ", "-no_signal_handler "}) {
    if (const auto at = options.find(ours); at != std::string::npos) options.erase(at, ours.size());
  }
  return options.substr(0, options.find_last_not_of(' ') + 1);
}

std::string deciding_options(const std::string& options) {
  std::string deciding;
  std::istringstream words(options);
  bool reports = false;
  for (std::string word; words >> word;) {
    const bool is_name = word[0] == '-' && std::isalpha(word[1] & 0xff) != 0;
    if (is_name) reports = option_only_reports(word);
    if (!reports) deciding += (deciding.empty() ? "" : " ") + word;
  }
  return deciding;
}

void integers_to_reals(Value& value) {
  if (value.is<std::int64_t>() && std::abs(value.number()) < 0x1p53) value.data = value.number();
  if (auto* list = std::get_if<Value::List>(&value.data)) {
    for (Value& item : *list) integers_to_reals(item);
  }
}

void Identity::persist(Tape& tape) {
  keep_item(tape, case_text);
  keep_item(tape, petsc_options);
  keep_item(tape, input_files);
  if (tape.format() == 1) {
    defaults_version = 1;
  } else {
    tape.keep(defaults_version);
    tape.keep(stamp);
  }
}

void Identity::write(const Group& top) const {
  top.attribute("case", case_text);
  top.attribute("petsc_options", petsc_options);
  top.attribute("input_files", input_files);
  top.attribute("defaults_version", defaults_version);
}

std::optional<Identity> Identity::read(hid_t file) {
  const auto case_text = hdf5::text_attribute(file, "case");
  const auto options = hdf5::text_attribute(file, "petsc_options");
  const auto files = hdf5::text_attribute(file, "input_files");
  if (!case_text || !options || !files) return std::nullopt;
  // Format 1 has no such attribute.
  const double defaults = hdf5::number_attribute(file, "defaults_version").value_or(1);
  return Identity{*case_text, *options, *files, static_cast<std::int64_t>(defaults)};
}

Identity identify(const Value& filled_case, const std::set<std::filesystem::path>& files) {
  Value digests;
  for (const auto& path : files) digests.put(path.string(), {file_digest(path), ""});
  return {toml_document(filled_case), petsc_options_in_force(), toml_document(digests)};
}

std::uint32_t stamp_for(const Identity& identity) {
  if (identity.defaults_version == 1) return 0;
  std::string all;
  for (const auto& [key, value] : leaves_of(identity, parse_toml(identity.case_text, "the case"))) {
    all += fmt::format("{} = {}\n", key, value);
  }
  return crc_of(all) | 1U;
}

std::string differences(const Identity& stored, const Identity& current, const Value& written) {
  const Value stored_case = parse_toml(stored.case_text, "the stored case");
  Value current_case = parse_toml(current.case_text, "the case");
  drop_later_defaults(current_case, stored_case, written);
  const Leaves before = leaves_of(stored, stored_case);
  const Leaves after = leaves_of(current, std::move(current_case));
  Leaves either = before;
  either.insert(after.begin(), after.end());
  std::string lines;
  for (const auto& leaf : either) {
    const auto text_in = [&](const Leaves& leaves) {
      const auto found = leaves.find(leaf.first);
      return found == leaves.end() ? "not set" : found->second;
    };
    if (text_in(before) == text_in(after)) continue;
    lines += fmt::format("  {}: was {:.200}, is now {:.200}\n", leaf.first, text_in(before),
                         text_in(after));
  }
  return lines;
}

}  // namespace gaussgap
