#include "fokker_planck/generator/wide_matrix.hpp"

#include "fokker_planck/generator/wide_stencil.hpp"

namespace gaussgap::fokker_planck {

WideMatrix::WideMatrix(const WideStencil& stencil, const Field& like)
    : ranks_(like.ranks()), patch_(like.grid(), like.box()), slots_(stencil.slots()) {
  const Numbering index_of(like);
  const Box& own = like.box();
  require_petsc_indices(ranks_.max(static_cast<double>(2 * own.size() * slots_)),
                        "rates on one rank");
  std::vector<PetscInt> rows;
  std::vector<PetscInt> columns;
  for_each_cell(own, [&](const Cell& cell) {
    const PetscInt here = index_of(cell);
    const auto add = [&](PetscInt entered, PetscInt column, Index slot) {
      places_.push_back({patch_.offset(cell), slot});
      rows.insert(rows.end(), {here, entered});
      columns.insert(columns.end(), {column, column});
    };
    for (const WideStencil::Flux& flux : stencil.fluxes()) {
      const Cell next = WideStencil::along(cell, flux, 1);
      if (!flux.cells.contains(cell) || !stencil.on_grid(next)) continue;
      const PetscInt entered = index_of(next);
      const Range terms = flux.terms();
      for (Index j = terms.begin; j < terms.end; ++j) {
        const Cell term = WideStencil::along(cell, flux, j);
        if (stencil.on_grid(term)) add(entered, index_of(term), flux.first_slot + j - terms.begin);
      }
    }
    if (const std::optional<Cell> sink = stencil.sink_of(cell)) {
      add(index_of(*sink), here, stencil.absorption_slot());
    }
  });
  const auto size = static_cast<PetscInt>(own.size());
  check_petsc(MatCreate(ranks_.get(), matrix_.out()));
  check_petsc(MatSetSizes(matrix_, size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  check_petsc(MatSetType(matrix_, MATAIJ));
  check_petsc(MatSetPreallocationCOO(matrix_, std::ssize(rows), rows.data(), columns.data()));
}

void WideMatrix::fill(const RateSource& source) {
  std::vector<double> entries;
  ranks_.agree([&] {
    rates_.reset(patch_, slots_);
    source(rates_);
    entries.reserve(2 * places_.size());
    for (const auto [offset, slot] : places_) {
      entries.push_back(-rates_.at(offset, slot));
      entries.push_back(rates_.at(offset, slot));
    }
  });
  check_petsc(MatSetValuesCOO(matrix_, entries.data(), INSERT_VALUES));
}

}  // namespace gaussgap::fokker_planck
