#include "experiment/method.hpp"

#include <algorithm>
#include <tuple>

#include "experiment/formula_keys.hpp"

namespace gaussgap {
namespace {

// A function's static exists before any registration, whichever file is initialised first.
template <class Kind>
std::vector<Kind>& registered() {
  static std::vector<Kind> kinds;
  return kinds;
}

}  // namespace

Registration::Registration(MethodKind kind) {
  auto& kinds = registered<MethodKind>();
  const auto later = std::ranges::find_if(kinds, [&](const MethodKind& other) {
    return std::tie(kind.stage, kind.name) < std::tie(other.stage, other.name);
  });
  kinds.insert(later, std::move(kind));
}

Registration::Registration(TargetKind kind) {
  auto& kinds = registered<TargetKind>();
  kind.keys.insert(kind.keys.begin(),
                   Key{"kind", "text", fmt::format("`\"{}\"`", kind.name)}.required());
  // Any number of a case may be a formula of them.
  if (std::ranges::count(kind.keys, "parameters", &Key::name) == 0) {
    kind.keys.push_back(parameters_key());
  }
  const auto later = std::ranges::upper_bound(kinds, kind.name, {}, &TargetKind::name);
  kinds.insert(later, std::move(kind));
}

const std::vector<MethodKind>& method_kinds() { return registered<MethodKind>(); }

const std::vector<TargetKind>& target_kinds() { return registered<TargetKind>(); }

const Keys& case_keys() {
  static const Keys keys = [] {
    Keys all = problem_keys();
    Names earlier;
    for (const MethodKind& kind : method_kinds()) {
      for (const std::string_view need : kind.maker.needs) {
        if (std::ranges::find(earlier, need) != earlier.end()) continue;
        throw std::logic_error(
            fmt::format("{} needs {}, which does not run before it", kind.name, need));
      }
      earlier.push_back(kind.name);
      if (kind.switched == MethodKind::Switch::tableless) continue;
      all.push_back(Key::table(kind.name, kind.keys, kind.description));
    }
    return all;
  }();
  return keys;
}

}  // namespace gaussgap
