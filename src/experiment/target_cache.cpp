#include "experiment/target_cache.hpp"

#include "experiment/beta_key.hpp"
#include "experiment/method.hpp"

namespace gaussgap {
namespace {

/// `kind`, and then the keys of every kind.
Keys keys_of_any_target() {
  Keys keys{Key{"kind"}};
  for (const TargetKind& kind : target_kinds()) {
    keys[0].choices.push_back(kind.name);
    for (const Key& key : kind.keys) {
      if (std::ranges::find(keys, key.name, &Key::name) == keys.end()) keys.push_back(key);
    }
  }
  return keys;
}

std::shared_ptr<const Dynamics> read_target(const Table& root) {
  static const Keys of_any = keys_of_any_target();
  const Table target = root.table("target");
  if (!target.has("kind")) target.with(of_any);  // It may be `kind` that is misspelt.
  const TargetKind& kind = target_kinds()[target.partly(of_any).choice("kind")];
  return kind.make(target.with(kind.keys), root, fixed_beta(root));
}

Document part_of(const Document& document, const Names& keys) {
  Document part{.directory = document.directory, .resumed_format = document.resumed_format};
  for (const std::string& key : keys) {
    if (const Value* value = document.root.find(key)) part.root.put(key, *value);
  }
  return part;
}

/// A potential depends on its table alone. A drift's diffusion comes from beta, and its constants
/// need hold only up to time.end.
Names keys_behind(const Dynamics* dynamics) {
  if (dynamics != nullptr && dynamics->potential() != nullptr) return {"target"};
  return {"beta", "target", "time"};
}

}  // namespace

std::shared_ptr<const Dynamics> TargetCache::target_of(Document& document) {
  const auto as_written = [&] {
    std::string text = inline_toml(part_of(document, keys_behind(dynamics_.get())).root);
    // A number of the target may be a formula of beta.
    if (text.find("beta") != std::string::npos)
      text += inline_toml(part_of(document, {"beta"}).root);
    return text;
  };
  if (dynamics_ == nullptr || as_written() != as_written_) {
    Document part = part_of(document, keys_behind(nullptr));
    dynamics_ = read_target(Table(part).with(case_keys()));
    as_written_ = as_written();
    as_read_ = part_of(part, keys_behind(dynamics_.get()));
    as_read_.files = std::move(part.files);
  }
  for (const auto& [key, value] : as_read_.root.as<Value::Entries>()) document.root.put(key, value);
  document.files.insert(as_read_.files.begin(), as_read_.files.end());
  return at_case_beta(dynamics_, Table(document).with(case_keys()));
}

}  // namespace gaussgap
