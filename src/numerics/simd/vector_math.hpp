#pragma once

#include <span>
#include <vector>

/// Compiles a function once an instruction set; the loader picks the processor's own. What it
/// calls must be inlined to gain from that. Contraction to fused multiply-adds is off unless a
/// function calls std::fma, so every version rounds alike.
#if defined(__x86_64__) && !defined(__clang__)
#define GAUSSGAP_VECTORISED [[gnu::target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")]]
#else
#define GAUSSGAP_VECTORISED
#endif

/// Elementary functions of whole arrays, in place, to 4 ulp. An element's result does not depend
/// on its position or on the array's length, so dividing the work among ranks cannot change it.
namespace gaussgap::vector_math {

/// Results below 1e-307 are flushed to zero.
void exp(std::span<double> values);
void log(std::span<double> values);
void sin(std::span<double> values);
void cos(std::span<double> values);

/// The logarithms of a copy, in which masses below 1e-300 count as that.
std::vector<double> floored_logs(std::span<const double> masses);

}  // namespace gaussgap::vector_math
