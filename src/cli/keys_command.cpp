#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "experiment/method.hpp"
#include "sweep/factors.hpp"

namespace gaussgap {
namespace {

/// Rows of a Markdown table, which reads well in a terminal too.
std::string key_rows(const Keys& keys, const std::string& prefix) {
  std::string rows;
  for (const Key& key : keys) {
    std::string type = key.type;
    if (std::isfinite(key.limits.least)) type += ", " + key.limits.in_words();
    if (!key.choices.empty()) type += fmt::format(": `\"{}\"`", fmt::join(key.choices, "\"`, `\""));
    rows += fmt::format("| `{}{}` | {} | {} | {} |\n", prefix, key.name, type,
                        key.fallback ? "`" + inline_toml(*key.fallback) + "`" : key.rule,
                        key.description);
    rows += key_rows(key.members, prefix + key.name + ".");
  }
  return rows;
}

std::string key_reference(const std::string& wanted) {
  std::string text;
  Names tables;
  const auto add = [&](const std::string& table, const std::string& title, const std::string& about,
                       const Keys& keys) {
    if (!table.empty() && std::ranges::find(tables, table) == tables.end()) tables.push_back(table);
    if (!wanted.empty() && wanted != table) return;
    text += fmt::format(
        "{}## {}\n\n{}.\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n{}",
        text.empty() ? "" : "\n", title, about, key_rows(keys, table.empty() ? "" : table + "."));
  };
  Keys plain = case_keys();
  std::erase_if(plain, [](const Key& key) { return key.type == "table"; });
  add("", "Top level", "These come before the first table", plain);
  for (const Key& key : case_keys()) {
    if (key.name == "target") {
      for (const TargetKind& kind : target_kinds())
        add("target", "target: " + kind.name, kind.description, kind.keys);
    } else if (key.type == "table") {
      add(key.name, key.name, key.description, key.name == "sweep" ? sweep_keys() : key.members);
    }
  }
  if (!text.empty()) return text;
  throw InputError("no table is called `{}`. Did you mean `{}`? The tables are {}", wanted,
                   nearest_name(wanted, tables), fmt::join(tables, ", "));
}

Command keys_command() {
  const auto table = std::make_shared<std::string>();
  return {
      "keys",
      "List the keys of a case file, with their types, defaults and meanings",
      {{.names = "TABLE", .help = "Only this table's", .variable = table.get(), .optional = true}},
      [table](const Communicator& ranks) {
        const std::string text = key_reference(*table);
        if (ranks.is_root()) fmt::print("{}", text);
        return Exit::done;
      }};
}

const CommandRegistration keys_registration(keys_command);

}  // namespace
}  // namespace gaussgap
