#pragma once

#include <string>

#include "bounds/posterior/certificate.hpp"
#include "output/record.hpp"
#include "sampling/distance.hpp"

namespace gaussgap {

/// One of the Gaussians of [posterior], with all that is known of its error.
struct AssessedFit {
  Group output;
  std::string subject;  ///< such as "The optimal Gaussian"
  FactoredGaussian law;
  Moments moments;  ///< as they are stored, and bounded
  Certificate certificate;
  /// Of a Gaussian that was read off draws, as in sampling::Claim.
  double noise = 0;
  /// What the check shows, if there was one, and if it has not failed.
  std::optional<sampling::ErrorRange> checked = {};
  std::optional<sampling::DistanceBracket> bracket = {};

  sampling::Claim claim() const { return {sampling::marginals_of(moments), noise}; }
  bool has_proved_bounds() const { return !certificate.declared && certificate.enclosed; }
  /// What is proved of each coefficient's error, in sds.
  sampling::ErrorRange proved() const;
  bool is_settled_by_proof() const { return proved().verdict() != sampling::Verdict::unknown; }
  /// That on which the verdict rests: the proofs, and where they do not settle it the check too.
  sampling::ErrorRange evidence() const;
};

inline sampling::ErrorRange AssessedFit::proved() const {
  const Vector sds = claim().sd;
  const Index size = sds.size();
  if (!has_proved_bounds()) {
    return {Vector::Zero(size), Vector::Constant(size, INFINITY)};
  }
  const Margins& margins = certificate.margins;
  return {
      margins.lower.head(size).cwiseQuotient(sds).array() - sampling::chance_margin(size) * noise,
      margins.upper.head(size).cwiseQuotient(sds)};
}

inline sampling::ErrorRange AssessedFit::evidence() const {
  sampling::ErrorRange range = proved();
  if (!checked || is_settled_by_proof()) return range;
  return {range.least.cwiseMax(checked->least).cwiseMin(range.most),
          range.most.cwiseMin(checked->most).cwiseMax(range.least)};
}

}  // namespace gaussgap
