#pragma once

#include "fokker_planck/start.hpp"
#include "gaussian/mixture_coupling.hpp"
#include "input/table.hpp"
#include "target/tail_lemma.hpp"

namespace gaussgap {

/// [start.exact]: where the exact flow, the samplers and the coupling's exact paths start. It needs
/// no grid. Local to a rank.
class SharedStart {
 public:
  SharedStart(const Table& exact, Index dimension);

  static Key key();

  fokker_planck::Start on_grid() const;
  Moments moments() const;
  StartSpread spread() const;
  /// The Gaussians or the points; null for a box.
  const Mixture* mixture() const { return mixture_.get(); }
  /// Moves draws of `law`, one a row, to draws of this start that lie near them.
  void map_draws(const Gaussian& law, MatrixOut points) const;

 private:
  std::shared_ptr<const Mixture> mixture_;
  fokker_planck::UniformStart box_;
};

/// `weights`, `means` and `covariances`, and their reader, which leaves out components of no
/// weight.
Keys mixture_keys();
Mixture read_mixture(const Table& table, std::optional<Index> dimension = {});

fokker_planck::UniformStart read_uniform(const Table& table, Index dimension);
/// The name of an array's file made absolute, with the dataset that may follow it.
std::string read_array_name(const Table& table, std::string_view key);

}  // namespace gaussgap
