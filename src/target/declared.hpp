#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/errors.hpp"
#include "formula/formula.hpp"
#include "formula/proof/constants.hpp"

namespace gaussgap {

namespace proof {
struct Suspect;
}

/// Constants on the user's word, with the meanings that Constants gives them. The profiles are
/// formulas of one variable.
struct Declared {
  std::optional<double> alpha = {};
  std::optional<double> smoothness = {};
  std::optional<Formula> profile = {};
  std::optional<Formula> moment_profile = {};
  std::optional<Vector> center = {};  ///< is there if `moment_profile` is
};

/// A declared constant is false. The message continues a sentence that starts with its name.
class RefutedConstant : public InputError {
 public:
  RefutedConstant(const char* member, const std::string& reason)
      : InputError("{}", reason), name(member) {}

  const char* name;  ///< of the member of Declared
};

/// Strengthens `proved`, whose centre is the declared one if there is any, by each declared
/// constant that it does not imply. Throws RefutedConstant if the search finds one to be false.
Constants with_declared(Constants proved, const Declared& declared,
                        const std::function<proof::Suspect()>& make_suspect);

}  // namespace gaussgap
