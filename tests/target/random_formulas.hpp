#pragma once

#include <fmt/format.h>

#include <random>
#include <string>
#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// Seeded formulas and points for property tests.
class RandomFormulas {
 public:
  explicit RandomFormulas(unsigned seed) : engine_(seed) {}

  int below(int count) { return static_cast<int>(engine_() % count); }
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_()) / 0x1p32;
  }

  Matrix points(Index count, Index dimension, double reach) {
    Matrix points(count, dimension);
    for (double& entry : as_span(points)) entry = between(-reach, reach);
    return points;
  }

  /// Writes one of `patterns`, with a signed number for each #, a positive one for each $, a
  /// coordinate for each X, an affine form for each A and `inner()` for each @.
  template <class Inner>
  std::string expand(const std::vector<std::string>& patterns, int dimension, const Inner& inner) {
    std::string text;
    for (const char letter : patterns[below(static_cast<int>(patterns.size()))]) {
      if (letter == '#') {
        text += fmt::format("({:.2f})", between(-2, 2));
      } else if (letter == '$') {
        text += fmt::format("{:.2f}", between(0.1, 2));
      } else if (letter == 'X') {
        text += fmt::format("x{}", below(dimension));
      } else if (letter == 'A') {
        text += expand({"X", "(X+#)", "(#*X+#)", "(#*X+#*X+#)"}, dimension, inner);
      } else {
        text += letter == '@' ? fmt::format("({})", inner()) : std::string(1, letter);
      }
    }
    return text;
  }

  /// A formula that is defined everywhere.
  std::string nested(int dimension, int depth, bool kinks) {
    std::vector<std::string> patterns{"A", "A", "A^2", "A^2+A^2"};
    if (depth > 0) {
      patterns = {"@+@",         "@-@",        "@*@",         "#*@",        "@^2",
                  "@^3",         "exp(-@^2)",  "log($+@^2)",  "sin@",       "cos@",
                  "tanh@",       "atan@",      "asinh@",      "erf@",       "erfc@",
                  "sqrt($+@^2)", "@/($+@^2)",  "log(1+exp@)", "log(cosh@)", "log(exp@+$*exp@+exp@)",
                  "1/(1+exp@)",  "log1p(@^2)", "($+@^2)^#",   "exp(sin@)",  "sinh(cos@)",
                  "expm1(-@^2)"};
      if (kinks)
        patterns.insert(patterns.end(), {"abs@", "max(@,@)", "min(@,@)", "max(@,0)^2", "abs@^1.5",
                                         "hypot(@,@)", "abs@^3"});
    }
    return expand(patterns, dimension, [&] { return nested(dimension, below(depth), kinks); });
  }

 private:
  std::mt19937 engine_;
};

}  // namespace gaussgap
