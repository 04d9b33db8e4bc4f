#pragma once

#include <string>
#include <vector>

#include "sampling/chains.hpp"
#include "sampling/verdict.hpp"

// The statistical check of a Gaussian fit: the target's own moments, by sampling.
namespace gaussgap::sampling {

inline constexpr double usual_precision = 0.015;

struct CheckRequest {
  /// The standard error sought in every mean and sd, in sds.
  double precision = usual_precision;
  std::uint64_t seed = 0;
  /// It samples on, to a third of that error, while the verdict on one of these is open.
  std::vector<Claim> claims = {};
};

/// What lies beyond the farthest draws, as far as the target's values along the fit's axes show.
struct UnseenTails {
  double variance_share = 0;  ///< the most that it would add along one axis
  double transport_cost = 0;  ///< what it would add to the square of the whitened W2
};

struct Check {
  Frame fit;  ///< that it started from
  /// Of the target, with weights that sum to 1.
  Draws draws;
  Vector weights;
  Summary summary;
  UnseenTails unseen;
  /// Why none of that can be trusted, as a clause for the user; or empty.
  std::string failure;

  /// Draws of the fit itself, and the shape of the tail of their importance weights.
  Draws of_fit;
  double khat = NAN;
  /// At each draw, that of the law that it came from. Empty if they came from chains.
  Vector log_proposal;
  /// Whether they came from the fit, with nearly equal weights, so that Controls help.
  bool near_fit = false;
  double rhat = NAN;
  double divergences = 0;
  double evaluations = 0;

  bool by_chains() const { return log_proposal.size() == 0; }
  ErrorRange judge(const Claim& fit) const;
};

/// Collective. By importance sampling from `fit` where that is reliable, and otherwise by chains.
/// `wells` are the target's, or none if it is convex.
Check check_fit(const Dynamics& dynamics, const Frame& fit, const std::vector<Well>& wells,
                const CheckRequest& request, const Communicator& ranks);

/// The summary of some functions of the coordinates, from their `values` at the check's draws.
/// `slopes` has, for each, a column of roughly its derivatives along the axes of the fit's factor.
Summary summarise_functions(const Check& check, const Matrix& values, const Matrix& slopes);

/// Collective. The k-hat of any Gaussian.
double khat_of(const Dynamics& dynamics, const Frame& law, std::uint64_t seed,
               const Communicator& ranks);

/// The most memory that a check takes on a rank.
double check_bytes(Index dimension, double precision);

}  // namespace gaussgap::sampling
