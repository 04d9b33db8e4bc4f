#include "formula/taylor/monomials.hpp"

#include <algorithm>
#include <map>

namespace gaussgap {

const Monomials& Monomials::get(int variables, int order) {
  thread_local std::map<std::pair<int, int>, Monomials> cache;
  const auto found = cache.find({variables, order});
  if (found != cache.end()) return found->second;
  return cache.emplace(std::pair(variables, order), Monomials(variables, order)).first->second;
}

Monomials::Monomials(int variables, int order)
    : variables_(variables), counts_{0, 1}, degrees_{0}, powers_{Powers{}} {
  for (int degree = 1; degree <= order; ++degree) {
    for (int lower = counts_[degree - 1]; lower < counts_[degree]; ++lower) {
      for (int variable = 0; variable < variables; ++variable) {
        Powers raised = powers_[lower];
        ++raised[variable];
        if (find(raised) < std::ssize(powers_)) continue;
        powers_.push_back(raised);
        degrees_.push_back(degree);
      }
    }
    counts_.push_back(static_cast<int>(powers_.size()));
  }
  for (const Powers& first : powers_) {
    for (Powers joint : powers_) {
      for (int variable = 0; variable < variables; ++variable) joint[variable] += first[variable];
      products_.push_back(find(joint));
    }
  }
}

int Monomials::find(const Powers& powers) const {
  return static_cast<int>(std::ranges::find(powers_, powers) - powers_.begin());
}

}  // namespace gaussgap
