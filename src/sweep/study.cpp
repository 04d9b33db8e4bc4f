#include "sweep/study.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

namespace gaussgap {
namespace {

constexpr std::uintmax_t largest_case_file = std::uintmax_t{256} << 20;

std::string read_case_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("cannot read {}: {}", path.string(), std::strerror(errno));
  if (std::filesystem::is_directory(path)) throw InputError("{} is a directory", path.string());
  if (std::filesystem::is_regular_file(path) &&
      std::filesystem::file_size(path) > largest_case_file) {
    throw InputError("{} is past the limit of 256 MB for a case file", path.string());
  }
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

/// The names in `parameters` are free, so a misspelt one would change nothing, and say nothing.
void check_parameter_is_known(const Value& root, std::string_view key, const std::string& origin) {
  constexpr std::string_view prefix = "target.parameters.";
  if (!key.starts_with(prefix)) return;
  const std::string_view name = key.substr(prefix.size());
  const std::string text = inline_toml(root) + " ";
  const auto in_word = [](char c) { return std::isalnum(c & 0xff) != 0 || c == '_'; };
  for (auto at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    if (at > 0 && !in_word(text[at - 1]) && text[at - 1] != '.' && !in_word(text[at + name.size()]))
      return;
  }
  throw InputError("{}: `{}` is an unknown key: the case has no parameter `{}`", origin, key, name);
}

}  // namespace

bool overrides_sweep(const std::string& assignment) {
  return assignment.find("sweep") < assignment.find('=');
}

Study::Study(Value root, const std::filesystem::path& directory,
             const std::vector<std::string>& overrides)
    : written_{overrides.empty() ? Value{} : root, directory},
      overrides_(overrides),
      whole_{std::move(root), directory} {
  std::vector<std::string> overridden;
  for (const std::string& assignment : overrides) {
    const auto equals = assignment.find('=');
    if (equals == std::string::npos)
      throw InputError("--set takes KEY=VALUE, not `{}`", assignment);
    std::string key = assignment.substr(0, equals);
    std::erase(key, ' ');
    check_parameter_is_known(whole_.root, key, "--set");
    Value value = parse_typed_value(assignment.substr(equals + 1), "--set");
    // It comes after the file's lines, unless it replaces a swept key that has a place there.
    value.line = std::numeric_limits<std::uint32_t>::max();
    if (key.starts_with("sweep.") && whole_.root.find("sweep") != nullptr) {
      flatten_swept_keys(whole_);
      std::string swept = key.substr(std::strlen("sweep."));
      std::erase(swept, '"');
      if (Value* listed = whole_.root.find("sweep")->find(swept)) {
        value.line = listed->line;
        *listed = std::move(value);
        continue;
      }
    }
    whole_.root.put_dotted(key, std::move(value));
    overridden.push_back(std::move(key));
  }

  const Table top(whole_);
  if (top.has("directory")) whole_.directory /= top.text("directory");
  whole_.root.erase("directory");
  if (top.has("sweep")) {
    flatten_swept_keys(whole_);
    factors_ = read_factors(whole_);
    const Table sweep = top.table("sweep");
    keeps_members_ =
        factors_.empty() || !sweep.has(keep_members_key) || sweep.flag(keep_members_key);
  }
  base_ = {whole_.root, whole_.directory};
  base_.root.erase("sweep");
  for (const Factor& factor : factors_) {
    size_ *= factor[0].count;
    if (size_ > most_members) {
      throw top.error("sweep", fmt::format("has more than {} members, the limit", most_members));
    }
  }
  check_swept_keys(overridden);
}

void Study::check_swept_keys(const std::vector<std::string>& overridden) const {
  std::vector<std::string> earlier;
  Value with_formulas = base_.root;
  for (const Factor& factor : factors_) {
    for (const SweptKey& swept : factor) {
      if (std::ranges::any_of(swept.listed, &Value::is<std::string>)) {
        with_formulas.put(swept.key, {swept.listed, ""});
      }
    }
  }
  for (const Factor& factor : factors_) {
    for (const SweptKey& swept : factor) {
      const std::string& origin = swept.origin;
      const auto covered = [&](const std::string& other) { return key_covers(swept.key, other); };
      if (std::ranges::any_of(earlier, covered)) {
        throw InputError("{}: `{}` is swept twice", origin, swept.key);
      }
      if (std::ranges::any_of(overridden, covered)) {
        throw InputError(
            "--set would have no effect on `{0}`, which is swept. To fix its value, "
            "use --set 'sweep.{0}=[VALUE]'",
            swept.key);
      }
      if (key_covers("sweep", swept.key) || swept.key == "directory") {
        throw InputError("{}: `{}` cannot be swept", origin, swept.key);
      }
      check_parameter_is_known(with_formulas, swept.key, origin);
      earlier.push_back(swept.key);
    }
  }
}

Study Study::load(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                  const Communicator& ranks) {
  std::string text;
  ranks.on_root([&] { text = read_case_text(path); });
  ranks.broadcast(text);
  std::optional<Study> study;
  ranks.agree([&] {
    study.emplace(parse_toml(text, path.filename().string()),
                  std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path()),
                  overrides);
  });
  return std::move(*study);
}

bool Study::may_be_sweep(const std::filesystem::path& path,
                         const std::vector<std::string>& overrides) {
  try {
    return std::ranges::any_of(overrides, overrides_sweep) ||
           !std::filesystem::is_regular_file(path) ||
           parse_toml(read_case_text(path), "").find("sweep") != nullptr;
  } catch (const std::exception&) {
    return true;
  }
}

Study Study::with_first_overrides(Index count) const {
  return {written_.root, written_.directory, {overrides_.begin(), overrides_.begin() + count}};
}

bool Study::sweeps(const std::string& key) const {
  return std::ranges::any_of(factors_, [&](const Factor& factor) {
    return std::ranges::count(factor, key, &SweptKey::key) > 0;
  });
}

Index Study::level(Index member, std::size_t factor) const {
  for (std::size_t later = factor + 1; later < factors_.size(); ++later) {
    member /= factors_[later][0].count;
  }
  return member % factors_[factor][0].count;
}

Document Study::member(Index index) const {
  Document document = base_;
  for (std::size_t f = 0; f < factors_.size(); ++f) {
    for (const SweptKey& swept : factors_[f]) {
      document.root.put_dotted(swept.key, swept.at(level(index, f)));
    }
  }
  return document;
}

std::string Study::describe(Index index) const {
  std::vector<std::string> parts;
  for (std::size_t f = 0; f < factors_.size(); ++f) {
    for (const SweptKey& swept : factors_[f]) {
      parts.push_back(swept.key + " = " + inline_toml(swept.at(level(index, f))));
    }
  }
  return fmt::format("member {} ({})", index, fmt::join(parts, ", "));
}

}  // namespace gaussgap
