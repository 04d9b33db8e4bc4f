#pragma once

#include "gaussian/whitened.hpp"
#include "input/table.hpp"
#include "target/dynamics.hpp"

// The key `certify` of [posterior]: a fit from elsewhere.
namespace gaussgap {

Key certify_key();

class GivenFit {
 public:
  /// Reads its files. `names` are the coordinates'.
  GivenFit(const Table& posterior, const Potential& potential, const Names& names);

  /// "The given Gaussian", or the like.
  const std::string& subject() const { return subject_; }
  /// The standard error of its means and sds, in sds, if they are those of draws; otherwise 0.
  double noise() const { return noise_; }
  /// Collective. Laplace's is sought from the optimum, and a ComputeError says if there is none.
  Gaussian law(const Dynamics& dynamics, const FactoredGaussian& optimum,
               const Communicator& ranks) const;

 private:
  void read_draws(const Table& certify, const Potential& potential, const Names& names);

  std::optional<Gaussian> law_;  ///< none for Laplace's
  std::string subject_ = "The given Gaussian";
  double noise_ = 0;
};

}  // namespace gaussgap
