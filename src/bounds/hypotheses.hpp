#pragma once

#include <functional>
#include <optional>

#include "bounds/hessian_range.hpp"
#include "bounds/noise_encloser.hpp"
#include "bounds/upper_curve.hpp"
#include "expectations/enclosed/field_encloser.hpp"

namespace gaussgap {

/// What the theorems of docs/theory/bounds.md may assume of one Dynamics. Local to a rank.
class Hypotheses {
 public:
  /// If no moment profile is known, one is derived at a rest point sought from `guess`. The
  /// dynamics must outlive it, and `ranks` share the work of its encloser.
  Hypotheses(const Dynamics& dynamics, const Vector& guess,
             Communicator ranks = Communicator::self());
  /// Assumes nothing, so that no bound applies and none costs anything.
  explicit Hypotheses(const Dynamics& dynamics);

  /// The same bounds with constants that hold only between two of the dynamics' times, if those are
  /// likely to be much stronger than for the whole run up to `end`, as outside a pulse.
  std::optional<Hypotheses> during(double from, double to, double end) const;

  /// False if no bound can be finite.
  bool any() const;
  /// Which bounds apply.
  bool gronwall() const { return alpha_.has_value(); }
  bool profile() const { return alpha_ || profile_; }
  bool stein() const { return alpha_ && is_gradient_; }
  bool moment() const { return static_cast<bool>(moment_profile_); }
  /// Whether the moment bound applies, and cannot grow exponentially.
  bool has_tame_moment() const;
  /// Whether the profile says more than alpha does.
  bool has_own_profile() const { return static_cast<bool>(profile_); }

  const std::optional<double>& alpha() const { return alpha_; }
  /// Null if the diffusion depends on position, and then no bound applies.
  const AdditiveNoise* noise() const { return noise_.get(); }
  /// At least the norm of inv(D) between two of the dynamics' times. For a potential it is beta.
  double beta(double from, double to) const;
  /// For the anisotropic Stein bound, if that applies.
  const std::optional<HessianRange>& hessian_range() const { return hessian_range_; }
  /// phi(u^2) / u, the least rate at which the drift pulls together laws that are u > 0 apart.
  double contraction(double distance) const;
  /// A line above the rate -2 phi(z) at every z, and close to it at this one. Its margin covers
  /// rounding only up to some tens of times this z.
  Line contraction_line(double square) const;
  /// Encloses the integrals that the bounds rest on; null if nothing can.
  const FieldEncloser* encloser() const;
  const NoiseEncloser& noise_encloser() const;

  /// E|X - center|^2.
  double second_moment(const Moments& law) const;
  /// The most that it can grow at this value, under a diffusion with at most this trace.
  double second_moment_rate(double second_moment, double trace) const;
  /// A line above that rate, and close to it at this value.
  Line second_moment_line(double second_moment, double trace) const;
  /// W2 from a law with this mean and total variance to any with at most this second moment.
  double moment_bound(double second_moment, const Vector& mean, double variance) const;

 private:
  const Dynamics* dynamics_;
  Communicator ranks_;
  mutable std::optional<std::shared_ptr<const FieldEncloser>> encloser_;  ///< made on first use
  std::shared_ptr<const AdditiveNoise> noise_;
  mutable std::shared_ptr<const NoiseEncloser> noise_encloser_;  ///< likewise
  std::optional<HessianRange> hessian_range_;
  std::optional<double> alpha_;
  std::function<double(double)> profile_;
  std::function<double(double)> moment_profile_;
  Vector center_;
  bool is_gradient_ = false;
  /// Of the drift's parts that depend on time alone, from 0 to the time last asked for.
  mutable Vector clock_sizes_;
  mutable double sizes_until_ = NAN;
};

}  // namespace gaussgap
