#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "formula/proof/refute.hpp"
#include "parallel/communicator.hpp"
#include "target/declared.hpp"
#include "target/potential.hpp"

namespace gaussgap {

/// V = -log density of a model behind BridgeStan's C interface (version 2), in its unconstrained
/// coordinates and with the Jacobian of their transform. Where the model rejects a point, the
/// results are NaN.
class LibraryPotential final : public Potential {
 public:
  /// `data` is the path of a .json file, JSON text, or empty. Throws InputError.
  LibraryPotential(const std::filesystem::path& library, const std::string& data);
  ~LibraryPotential() override;

  Index dimension() const override { return dimension_; }
  void hessian(const PointsIn& points, MatrixOut hessians) const override;
  void value_and_gradient(const PointsIn& points, VectorOut values,
                          MatrixOut gradients) const override;
  const Constants& constants() const override { return constants_; }
  std::vector<std::string> coordinate_names() const override;

  /// The names of the parameters on the scale that the model's author wrote, and then those of its
  /// transformed parameters if asked. Empty if the library does not offer that scale.
  std::vector<std::string> constrained_names(bool transformed) const;
  /// Their values at each point; NaN where the model rejects it.
  Matrix constrained(const PointsIn& points, bool transformed) const;
  /// The point with these values of the parameters. Throws InputError if there is none.
  Vector unconstrained(const Vector& values) const;
  /// The coordinates' names, marked where they are not the parameters themselves: "log(sigma)".
  std::vector<std::string> coordinate_labels() const;

  /// Throws RefutedConstant.
  void declare(const Declared& declared);

 private:
  class Model;

  std::unique_ptr<const Model> model_;
  Index dimension_;
  Constants constants_;
};

/// The potential as a compiled model; null if it is another kind.
inline const LibraryPotential* compiled_model_of(const Potential& potential) {
  return dynamic_cast<const LibraryPotential*>(&potential);
}

/// Collective. A sentence with the last message that a model gave on rejecting a point, since the
/// last call; empty if there was none. A rejection may be any exception, a bug in the model too.
std::string take_library_remark(const Communicator& ranks);

/// The gradient of a potential that can only be evaluated. Its rounding is judged by how it changes
/// under tiny moves. The potential must outlive the suspect.
proof::Suspect opaque_suspect(const Potential& potential);

}  // namespace gaussgap
