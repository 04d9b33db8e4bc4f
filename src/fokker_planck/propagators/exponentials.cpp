#include "fokker_planck/propagators/exponentials.hpp"

#include "fokker_planck/propagators/sparse_uniformization.hpp"
#include "fokker_planck/propagators/uniformization.hpp"

namespace gaussgap::fokker_planck {

std::unique_ptr<Exponentials> Exponentials::make(const Generator& generator,
                                                 const Communicator& ranks, ErrorBudget budget,
                                                 bool fixed_box) {
  if (generator.wide() != nullptr) return std::make_unique<SparseUniformization>(generator, budget);
  return std::make_unique<Uniformization>(generator.grid(), ranks, budget, fixed_box);
}

}  // namespace gaussgap::fokker_planck
