#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "base/errors.hpp"
#include "grid/field.hpp"
#include "target/potential.hpp"

namespace gaussgap::fokker_planck {

/// The density exp(-U).
struct DensityStart {
  std::shared_ptr<const Potential> potential;
};

/// The uniform law on a box. A cell gets the share of the box that it covers.
struct UniformStart {
  Vector lower;
  Vector upper;
};

/// All the mass at one point, shared among the nearest centres so that its mean is kept.
struct PointStart {
  Vector position;
};

/// Equal masses at some points, one a row, each shared as that of a PointStart is.
struct SampleStart {
  std::shared_ptr<const Matrix> points;
};

/// Masses on a grid. On another grid each is spread evenly over its own cell.
struct MassStart {
  Grid grid;
  /// The masses in some planes of the first axis, row-major. Local to a rank.
  std::function<std::vector<double>(Range planes)> read;
};

using Start =
    std::variant<Gaussian, DensityStart, UniformStart, PointStart, SampleStart, MassStart>;

/// A start cannot be put on a grid.
class BadStart : public InputError {
 public:
  using InputError::InputError;
};

/// The masses of a field, of which each rank keeps a whole copy. Collective.
Start start_from(const Field& mass);

/// Fills a field with the start's masses, which sum to 1. The field's grid may reach past `box`,
/// and a density need not be defined there. Collective.
void place(const Start& start, const Grid& box, Field& mass);

}  // namespace gaussgap::fokker_planck
