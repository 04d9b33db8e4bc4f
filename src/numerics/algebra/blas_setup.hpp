#pragma once

namespace gaussgap {

/// Limits BLAS to one thread, since the ranks fill the cores, and gives it the processor's own
/// kernels. The first use of blas.hpp does so too.
void prepare_blas();

/// Whether BLAS multiplies small matrices without copying them, as OpenBLAS does with AVX-512.
bool blas_has_small_kernels();

}  // namespace gaussgap
