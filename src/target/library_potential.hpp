#pragma once

#include <filesystem>
#include <memory>
#include <string>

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

  /// Throws RefutedConstant.
  void declare(const Declared& declared);

 private:
  class Model;

  std::unique_ptr<const Model> model_;
  Index dimension_;
  Constants constants_;
};

/// Collective. A sentence with the last message that a model gave on rejecting a point, since the
/// last call; empty if there was none. A rejection may be any exception, a bug in the model too.
std::string take_library_remark(const Communicator& ranks);

/// The gradient of a potential that can only be evaluated. Its rounding is judged by how it changes
/// under tiny moves. The potential must outlive the suspect.
proof::Suspect opaque_suspect(const Potential& potential);

}  // namespace gaussgap
