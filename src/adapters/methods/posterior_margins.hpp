#pragma once

#include "bounds/posterior/certificate.hpp"
#include "input/table.hpp"
#include "output/record.hpp"

// The part of [posterior] that holds the lower bounds and the errors of coefficients and contrasts.
namespace gaussgap {

struct Contrasts {
  Names names;
  Matrix rows;  ///< the factor of each coefficient, one contrast a row
};

Key contrasts_key();
/// `names` are the coefficients'.
Contrasts read_contrasts(const Table& posterior, const Names& names);

/// Writes those datasets of a Gaussian's certificate.
void write_margins(const Group& output, const Moments& law, const Certificate& certificate,
                   const Contrasts& contrasts);

}  // namespace gaussgap
