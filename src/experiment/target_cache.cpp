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

  const double beta = root.optional_real("beta", Reals::positive).value_or(1);
  auto dynamics = kind.make(target, root, beta);
  if (dynamics->potential() != nullptr) root.real("beta", beta);
  return dynamics;
}

}  // namespace

std::shared_ptr<const Dynamics> TargetCache::target_of(Document& document) {
  Document part{.directory = document.directory};
  // The constants of a drift need hold only up to time.end.
  for (const char* key : {"beta", "target", "time"}) {
    if (const Value* value = document.root.find(key)) part.root.put(key, *value);
  }
  std::string as_written = inline_toml(part.root);
  if (dynamics_ == nullptr || as_written != as_written_) {
    dynamics_ = read_target(Table(part));
    as_written_ = std::move(as_written);
    as_read_ = std::move(part);
  }
  for (const auto& [key, value] : as_read_.root.as<Value::Entries>()) document.root.put(key, value);
  document.files.insert(as_read_.files.begin(), as_read_.files.end());
  return dynamics_;
}

}  // namespace gaussgap
