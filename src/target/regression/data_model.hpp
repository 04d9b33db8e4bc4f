#pragma once

#include "target/potential.hpp"
#include "target/regression/prior.hpp"

namespace gaussgap {

inline constexpr Index most_coefficients = 2000;

/// A negative log posterior whose likelihood finds its own expectations, in whitened coordinates.
class DataModel : public Potential {
 public:
  /// Null for any other potential, and for none.
  static const DataModel* of(const Potential* potential) {
    return dynamic_cast<const DataModel*>(potential);
  }

  Index dimension() const final { return std::ssize(names_); }
  std::vector<std::string> coordinate_names() const final { return names_; }
  std::optional<Expectations> expectations(const Gaussian& law, const ExpectationRequest& request,
                                           const Communicator& ranks) const final;
  const Prior& prior() const { return prior_; }

  /// Sentences on the data or the model that its user should read.
  const std::vector<std::string>& remarks() const { return remarks_; }
  void remark(std::string sentence) { remarks_.push_back(std::move(sentence)); }

  /// Student's priors or an unknown sigma can make several wells, but a wide model would take too
  /// long to search.
  bool is_searched_for_wells() const { return regression() == nullptr && dimension() <= 8; }

  /// A rough fit at beta = 1, narrow enough that no expectation under it overflows.
  virtual FactoredGaussian first_guess() const = 0;
  /// Collective. Throws ComputeError if an expectation overflows.
  WhitenedFit fit(const FactoredGaussian& law, const Communicator& ranks) const;
  /// Collective. Bounds on E r_i^2, for the residual r of the whitened gradient.
  Vector residual_squares(const FactoredGaussian& law, const Communicator& ranks) const;

 protected:
  DataModel(Prior prior, std::vector<std::string> names)
      : prior_(std::move(prior)), names_(std::move(names)) {}

  /// The same two for the likelihood alone.
  virtual WhitenedFit likelihood_fit(const FactoredGaussian& law,
                                     const Communicator& ranks) const = 0;
  virtual Vector likelihood_residual_squares(const FactoredGaussian& law,
                                             const Communicator& ranks) const = 0;

  /// How closely, relative to itself, the residual is worth following along a flow.
  virtual double residual_resolution() const { return 1e-10; }

  /// The names of those of `coefficients` that take part in a direction among them. `root` is that
  /// of their columns.
  std::string names_along(const Vector& direction, const Matrix& root,
                          const std::vector<Index>& coefficients) const;
  /// Throws InputError if those columns, which have flat priors, are collinear.
  void require_independent(const Matrix& root, const std::vector<Index>& coefficients) const;

 private:
  Prior prior_;
  std::vector<std::string> names_;
  std::vector<std::string> remarks_;
};

}  // namespace gaussgap
