#pragma once

#include <complex>

#include "fokker_planck/generator/petsc_operators.hpp"

namespace gaussgap::fokker_planck {

struct Eigenpair {
  std::complex<double> value;
  Field real;
  Field imaginary;
};

/// The `count` eigenvalues of largest modulus of a map of fields, in falling order and each as
/// often as its multiplicity, with their vectors. Collective.
std::vector<Eigenpair> dominant_modes(const FieldMap& map, const Field& like, Index count,
                                      bool symmetric);

/// Collective.
double inner_product(const Field& first, const Field& second);

}  // namespace gaussgap::fokker_planck
