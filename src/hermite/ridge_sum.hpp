#pragma once

#include <functional>
#include <memory>

#include "gaussian/whitened.hpp"
#include "target/potential.hpp"

namespace gaussgap::hermite {

/// Some terms f(w . z) of a potential, in the coordinates z that make a Gaussian standard.
struct Ridges {
  Matrix directions;    ///< the unit vectors w, one a row
  Matrix coefficients;  ///< row k has E f' h_n for n = 0, 1, ...; those left out are 0
};

/// A potential as a quadratic plus functions of one linear form each.
class RidgeSum {
 public:
  virtual ~RidgeSum() = default;

  virtual Index ridges() const = 0;
  /// The degree of the gradient, if it is a polynomial.
  virtual std::optional<int> polynomial_degree() const = 0;
  /// The highest degree of an expansion for which the ridges' coefficients can be found.
  virtual int most_degree() const = 0;

  /// Of the quadratic.
  virtual WhitenedFit quadratic_fit(const FactoredGaussian& law) const = 0;
  /// Visits this rank's share of the ridges, with their coefficients up to `order`. Local. Throws
  /// ComputeError if they cannot be found.
  virtual void visit(const FactoredGaussian& law, int order, const Communicator& ranks,
                     const std::function<void(const Ridges&)>& visitor) const = 0;
  /// About how far the forces beyond this order can have moved the flow in W2, where their decay
  /// need not show in the lower orders. Local.
  virtual double unseen_motion(const FactoredGaussian& /*law*/, int /*order*/, double /*beta*/,
                               double /*time*/) const {
    return 0;
  }
};

/// Polynomials are written as sums of powers of linear forms, which lose the fewest digits near
/// `start`. Throws InputError if a term is neither a polynomial nor a ridge.
std::unique_ptr<RidgeSum> formula_ridges(const Potential& potential, const Gaussian& start);

/// The regression must outlive the result.
std::unique_ptr<RidgeSum> regression_ridges(const Regression& regression);

}  // namespace gaussgap::hermite
