#include "methods/method.hpp"

#include <algorithm>
#include <tuple>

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
  const auto later = std::ranges::upper_bound(kinds, kind.name, {}, &TargetKind::name);
  kinds.insert(later, std::move(kind));
}

const std::vector<MethodKind>& method_kinds() { return registered<MethodKind>(); }

const std::vector<TargetKind>& target_kinds() { return registered<TargetKind>(); }

const Potential& Context::potential_for(const Table& table) const {
  if (const Potential* potential = dynamics->potential()) return *potential;
  throw table.error("", "needs a target with a potential, which a `drift` target lacks");
}

}  // namespace gaussgap
