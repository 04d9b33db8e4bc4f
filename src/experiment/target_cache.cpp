#include "experiment/target_cache.hpp"

#include "methods/method.hpp"

namespace gaussgap {
namespace {

std::shared_ptr<const Dynamics> read_target(const Table& root) {
  const Table target = root.table("target");
  Keys names;
  Keys keys_of_any{"kind"};
  for (const TargetKind& kind : target_kinds()) {
    names.push_back(kind.name);
    for (const std::string& key : kind.keys) {
      if (std::ranges::find(keys_of_any, key) == keys_of_any.end()) keys_of_any.push_back(key);
    }
  }
  if (!target.has("kind")) target.allow_only(keys_of_any);  // It may be `kind` that is misspelt.
  target.value("kind");
  const TargetKind& kind = target_kinds()[target.choice("kind", names)];
  Keys keys = kind.keys;
  keys.emplace_back("kind");
  target.allow_only(keys);

  return kind.make(target, root, root.optional_real("beta", Reals::positive).value_or(1));
}

Document part_of(const Document& document, const Keys& keys) {
  Document part{.directory = document.directory, .resumed_format = document.resumed_format};
  for (const std::string& key : keys) {
    if (const Value* value = document.root.find(key)) part.root.put(key, *value);
  }
  return part;
}

/// A potential depends on its table alone. A drift's diffusion comes from beta, and its constants
/// need hold only up to time.end.
Keys keys_behind(const Dynamics* dynamics) {
  if (dynamics != nullptr && dynamics->potential() != nullptr) return {"target"};
  return {"beta", "target", "time"};
}

}  // namespace

std::shared_ptr<const Dynamics> TargetCache::target_of(Document& document) {
  const auto as_written = [&] {
    return inline_toml(part_of(document, keys_behind(dynamics_.get())).root);
  };
  if (dynamics_ == nullptr || as_written() != as_written_) {
    Document part = part_of(document, keys_behind(nullptr));
    dynamics_ = read_target(Table(part));
    as_written_ = as_written();
    as_read_ = part_of(part, keys_behind(dynamics_.get()));
    as_read_.files = std::move(part.files);
  }
  for (const auto& [key, value] : as_read_.root.as<Value::Entries>()) document.root.put(key, value);
  document.files.insert(as_read_.files.begin(), as_read_.files.end());
  if (dynamics_->potential() == nullptr) return dynamics_;
  return std::make_shared<Langevin>(
      std::shared_ptr<const Potential>(dynamics_, dynamics_->potential()),
      Table(document).real("beta", 1.0, Reals::positive));
}

}  // namespace gaussgap
