#include "numerics/algebra/blas_setup.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace gaussgap {
namespace {

/// Null if this BLAS lacks it.
template <class Function>
Function* extension(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// Only these libraries start threads of their own accord.
void use_one_thread() {
  for (const char* name : {"openblas_set_num_threads", "MKL_Set_Num_Threads"}) {
    if (const auto set_threads = extension<void(int)>(name)) set_threads(1);
  }
  // Idle ones spin for longer than a small case runs.
  if (const auto stop_threads = extension<int()>("blas_thread_shutdown_")) stop_threads();
}

bool has_openblas_kernels(std::initializer_list<std::string_view> processors) {
  const auto name = extension<const char*()>("openblas_get_corename");
  return name != nullptr && std::ranges::count(processors, name()) > 0;
}

/// On a processor newer than itself, OpenBLAS falls back on kernels that are several times slower.
void choose_openblas_kernels() {
#ifdef __x86_64__
  constexpr const char* variable = "OPENBLAS_CORETYPE";
  const auto forget = extension<void()>("gotoblas_dynamic_quit");
  const auto choose = extension<void()>("gotoblas_dynamic_init");
  if (forget == nullptr || choose == nullptr || std::getenv(variable) != nullptr) return;
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  if (!(avx2 && has_openblas_kernels({"Katmai", "Prescott", "Barcelona"})) &&
      !(avx512 && has_openblas_kernels({"Haswell", "Zen"}))) {
    return;
  }
  setenv(variable, avx512 ? "SkylakeX" : "Haswell", 1);
  forget();
  choose();
  unsetenv(variable);
#endif
}

}  // namespace

void prepare_blas() {
  [[maybe_unused]] static const bool done = [] {
    use_one_thread();
    choose_openblas_kernels();
    return true;
  }();
}

bool blas_has_small_kernels() {
  prepare_blas();
  static const bool has = has_openblas_kernels({"SkylakeX", "Cooperlake", "SapphireRapids"});
  return has;
}

}  // namespace gaussgap
