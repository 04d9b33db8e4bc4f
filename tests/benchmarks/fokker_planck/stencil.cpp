// The fused stencil on whole grids, beside the memory bandwidth of the same core.
#include <benchmark/benchmark.h>

#include "fokker_planck/generator/window.hpp"
#include "numerics/simd/vector_math.hpp"
#include "parallel/runtime.hpp"
#include "target/gaussian_potential.hpp"

namespace gaussgap::fokker_planck {
namespace {

GAUSSGAP_VECTORISED void add_multiple(const double* from, double* to, Index count) {
  for (Index i = 0; i < count; ++i) to[i] += 0.5 * from[i];
}

/// Two reads and one write a cell, on arrays far larger than the cache.
void memory_bandwidth(benchmark::State& state) {
  constexpr Index count = 1 << 25;
  const std::vector<double> from(count, 1.0);
  std::vector<double> to(count, 1.0);
  while (state.KeepRunning()) {
    add_multiple(from.data(), to.data(), count);
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * count * 3 * Index{sizeof(double)});
}

/// The bytes are those that one unblocked product would move: the rates and three arrays.
void stencil_products(benchmark::State& state) {
  constexpr Index products = 64;
  const Index dimension = state.range(0);
  const Communicator ranks = Communicator::self();
  const Grid grid{std::vector<Axis>(dimension, {-5, 5, state.range(1), Boundary::reflecting})};
  const Gaussian law(Vector::Zero(dimension), Matrix::Identity(dimension, dimension));
  const Generator generator(std::make_shared<Langevin>(std::make_shared<GaussianPotential>(law), 1),
                            grid, Box::of(grid), RateScheme::scharfetter_gummel, ranks);
  const Outline whole(grid);
  Window window(ranks);
  window.cover(whole, generator.source(), sample(law, grid, ranks));
  window.uniformise(whole, window.largest_exit(whole));
  const std::vector<double> weights(products + 1, 1.0 / (products + 1));
  while (state.KeepRunning()) window.apply(weights);
  state.SetItemsProcessed(state.iterations() * products * grid.size());
  state.SetBytesProcessed(state.items_processed() * (2 * dimension + 4) * Index{sizeof(double)});
}

BENCHMARK(memory_bandwidth);
BENCHMARK(stencil_products)
    ->Args({1, 400})
    ->Args({2, 50})
    ->Args({2, 256})
    ->Args({2, 512})
    ->Args({2, 2048})
    ->Args({3, 64})
    ->Args({3, 192})
    ->Args({4, 48});

}  // namespace
}  // namespace gaussgap::fokker_planck

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const gaussgap::Runtime runtime;
  benchmark::RunSpecifiedBenchmarks();
}
