#include "sampling/chains.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/activity.hpp"
#include "numerics/algebra/products.hpp"
#include "particles/random_stream.hpp"
#include "variational/whitened_target.hpp"

namespace gaussgap::sampling {
namespace {

static_assert(draw_groups % particle_alignment == 0);

/// A quarter turn takes a Gaussian's draw to an independent one. Paths are from 0.7 to 1.5 times
/// their nominal length, so that no direction returns to where it was.
constexpr double quarter_turn = std::numbers::pi / 2;
constexpr double shortest_path = 0.7;
constexpr double path_spread = 0.8;
constexpr double longest_step = 1.5;
constexpr int rungs_per_halving = 4;
constexpr int lowest_rung = 20 * rungs_per_halving;
constexpr double most_steps = 256;
/// Above the usual 0.8, which leaves too many divergences in the tails of hierarchical models.
constexpr double wanted_acceptance = 0.9;
constexpr double divergent_energy = 100;
constexpr Index first_round = 16;
constexpr Index last_round = 128;
/// The batches of the proposal from here on belong to the chains.
constexpr Index first_chain_batch = Index{1} << 20;

}  // namespace

void Draws::append(const Draws& more) {
  const Index before = count();
  points.conservativeResize(before + more.count(), more.points.cols());
  energies.conservativeResize(before + more.count());
  points.bottomRows(more.count()) = more.points;
  energies.tail(more.count()) = more.energies;
}

Chains::Chains(const Dynamics& dynamics, const Proposal& proposal, std::uint64_t seed,
               Communicator ranks)
    : dynamics_(dynamics),
      proposal_(proposal),
      seed_(seed),
      ranks_(std::move(ranks)),
      own_(ranks_.share(draw_groups)),
      frame_(proposal.fit()),
      slopes_(own_.size(), dynamics.dimension()),
      path_length_(quarter_turn) {
  // Some are spare, for a model that rejects a part of the proposal.
  const Matrix offered = proposal.draw(first_chain_batch, 4 * draw_groups);
  const Vector energies = energies_at(dynamics, offered, ranks_);
  Matrix starts = offered.topRows(draw_groups);
  for (Index k = 0, chain = 0; k < offered.rows() && chain < draw_groups; ++k) {
    if (std::isfinite(energies[k])) starts.row(chain++) = offered.row(k);
  }
  state_.points = starts.middleRows(own_.begin, own_.size());
  use_frame(proposal.fit());
}

double Chains::step() const {
  return longest_step * std::exp2(-static_cast<double>(rung_) / rungs_per_halving);
}

double Chains::gradients_per_move() const {
  return draw_groups *
         std::min(most_steps, (shortest_path + path_spread / 2) * path_length_ / step() + 0.5);
}

void Chains::use_frame(const Frame& frame) {
  frame_ = frame;
  to_points_ = frame_.law().factor.transpose();
  to_forces_ = dynamics_.beta() * frame_.law().factor;
  state_.whitened = frame_.whiten(state_.points);
  ranks_.agree([&] { evaluate(state_); });
}

void Chains::evaluate(State& state) {
  state.energies.resize(own_.size());
  state.forces.resizeLike(state.whitened);
  gradients_ += draw_groups;
  if (own_.size() == 0) return;
  multiply_rows(state.whitened, to_points_, state.points);
  state.points.rowwise() += frame_.law().mean.transpose();
  dynamics_.potential()->value_and_gradient(state.points, state.energies, slopes_);
  state.energies *= dynamics_.beta();
  multiply_rows(slopes_, to_forces_, state.forces);
  state.forces -= state.whitened;
}

void Chains::take_chain(const State& from, Index chain) {
  state_.points.row(chain) = from.points.row(chain);
  state_.whitened.row(chain) = from.whitened.row(chain);
  state_.energies[chain] = from.energies[chain];
  state_.forces.row(chain) = from.forces.row(chain);
}

Matrix Chains::move() {
  const auto turn = static_cast<double>(++iteration_);
  const double length =
      std::min(path_length_, most_steps * step() / (shortest_path + path_spread)) *
      (shortest_path + path_spread * std::fmod(turn * std::numbers::phi, 1));
  const auto steps = static_cast<int>(std::ceil(length / step()));
  const double angle = length / steps;

  Matrix normals(draw_groups, dynamics_.dimension());
  RandomStream(seed_, RandomStream::Use::noise).normals(iteration_, 0, normals);
  Matrix momenta = normals.middleRows(own_.begin, own_.size());
  const auto total_energy = [&](const State& state) {
    Vector sums = state.energies;
    for (Index i = 0; i < momenta.cols(); ++i) sums += momenta.col(i).cwiseAbs2() / 2;
    return sums;
  };
  const Vector initial = total_energy(state_);
  Vector rises;
  Matrix outcomes = Matrix::Zero(own_.size(), 2);
  State end = state_;
  Matrix turned;
  for (int taken = 0; taken < steps; ++taken) {
    momenta -= angle / 2 * end.forces;
    turned = std::cos(angle) * end.whitened + std::sin(angle) * momenta;
    momenta = std::cos(angle) * momenta - std::sin(angle) * end.whitened;
    end.whitened.swap(turned);
    evaluate(end);
    momenta -= angle / 2 * end.forces;
    rises = total_energy(end) - initial;
    for (Index chain = 0; chain < own_.size(); ++chain) {
      if (std::isfinite(rises[chain]) && rises[chain] < divergent_energy) continue;
      // It goes on from its start, so that the model is not asked about absurd points.
      outcomes(chain, 1) = 1;
      end.whitened.row(chain) = state_.whitened.row(chain);
      end.forces.row(chain).setZero();
      momenta.row(chain).setZero();
    }
  }
  Vector thresholds(draw_groups);
  RandomStream(seed_, RandomStream::Use::acceptance).log_uniforms(2 * iteration_, 0, thresholds);
  for (Index chain = 0; chain < own_.size(); ++chain) {
    if (outcomes(chain, 1) > 0) continue;
    outcomes(chain, 0) = std::exp(-std::max(0.0, rises[chain]));
    if (thresholds[own_.begin + chain] < -rises[chain]) take_chain(end, chain);
  }
  if (proposal_.is_mixture()) jump();
  return outcomes;
}

// No path crosses between distant wells, but a Metropolis step to an independent draw does.
void Chains::jump() {
  State offer = state_;
  offer.whitened = frame_.whiten(proposal_.draw(first_chain_batch + iteration_, draw_groups)
                                     .middleRows(own_.begin, own_.size()));
  evaluate(offer);
  const Vector gains = state_.energies + proposal_.log_density(state_.points) - offer.energies -
                       proposal_.log_density(offer.points);
  Vector thresholds(draw_groups);
  RandomStream(seed_, RandomStream::Use::acceptance)
      .log_uniforms(2 * iteration_ + 1, 0, thresholds);
  for (Index chain = 0; chain < own_.size(); ++chain) {
    if (thresholds[own_.begin + chain] < gains[chain] && offer.forces.row(chain).allFinite()) {
      take_chain(offer, chain);
    }
  }
}

Matrix Chains::tune_step(Index count) {
  const Index skipped = count / 4;
  Matrix kept((count - skipped) * draw_groups, dynamics_.dimension());
  Index sum_of_rungs = 0;
  for (Index k = 0; k < count; ++k) {
    report_activity("checking the fit: tuning the chains");
    Matrix outcomes;
    ranks_.agree([&] { outcomes = move(); });
    outcomes = stack_rows(outcomes, ranks_);
    const double acceptance = outcomes.col(0).mean();
    // Down one rung when a little short of the acceptance, and by up to a halving when far short.
    const double shortfall = (wanted_acceptance - acceptance) / wanted_acceptance;
    int change = shortfall > 0 ? static_cast<int>(std::ceil(rungs_per_halving * shortfall)) : -1;
    // One chain at a steep side hardly lowers the mean acceptance, but would stay there.
    if (outcomes.col(1).sum() > 0) change = std::max(change, 1);
    rung_ += change;
    rung_ = std::clamp(rung_, 0, lowest_rung);
    if (k < skipped) continue;
    sum_of_rungs += rung_;
    kept.middleRows((k - skipped) * draw_groups, draw_groups) = stack_rows(state_.points, ranks_);
  }
  rung_ = static_cast<int>((sum_of_rungs + (count - skipped) / 2) / (count - skipped));
  return kept;
}

bool Chains::tune_frame(const Matrix& points) {
  // Variances within this factor of the frame's cost the chains little.
  constexpr double tolerated_ratio = 1.5;
  constexpr double highest_autocorrelation = 0.7;
  // A frame over several wells would suit none of them.
  if (proposal_.is_mixture()) return false;
  Matrix offsets = frame_.whiten(points);
  const Vector shift = offsets.colwise().mean();
  offsets.rowwise() -= shift.transpose();
  const auto count = static_cast<double>(points.rows());
  Matrix covariance = Matrix::Zero(shift.size(), shift.size());
  add_cross_products(offsets, offsets, covariance);
  covariance /= count;
  if (!covariance.allFinite()) return false;

  // Chance alone spreads the eigenvalues over Marchenko and Pastur's band. Each draw counts for a
  // third of an independent one.
  const double blur = std::sqrt(3 * static_cast<double>(shift.size()) / count);
  const SymmetricEigen axes = symmetric_eigen(covariance);
  Vector scales = Vector::Ones(shift.size());
  Vector taken_shift = Vector::Zero(shift.size());
  for (Index i = 0; i < scales.size(); ++i) {
    const double variance = axes.values[i];
    if (variance > tolerated_ratio * std::pow(1 + blur, 2) ||
        (blur < 1 && variance < std::pow(1 - blur, 2) / tolerated_ratio)) {
      scales[i] = std::sqrt(std::max(variance, 0.01));
      taken_shift += axes.vectors.col(i).dot(shift) * axes.vectors.col(i);
    }
  }
  if (!scales.isOnes()) {
    const FactoredGaussian& old = frame_.law();
    FactoredGaussian wider{old.mean, old.factor};
    multiply_rows(old.factor, axes.with_values(scales), wider.factor);
    for (Index i = 0; i < scales.size(); ++i) wider.mean += taken_shift[i] * old.factor.col(i);
    use_frame(Frame(wider));
    return true;
  }

  const Index pairs = points.rows() - draw_groups;
  const Vector squared_jumps =
      (offsets.topRows(pairs) - offsets.bottomRows(pairs)).cwiseAbs2().colwise().mean();
  const double autocorrelation =
      1 - squared_jumps.cwiseQuotient(covariance.diagonal()).minCoeff() / 2;
  if (autocorrelation < highest_autocorrelation) return false;
  path_length_ *= 2;
  return true;
}

void Chains::warm_up() {
  for (Index count = first_round;; count *= 2) {
    const Matrix points = tune_step(count);
    if (count == last_round || (!tune_frame(points) && count > first_round)) return;
  }
}

Draws Chains::sample(Index count, Index spacing) {
  const Index size = dynamics_.dimension();
  // A row a chain, so that the ranks' rows stack: its draws and their energies, in turn.
  Matrix histories(own_.size(), count * (size + 1));
  double diverged = 0;
  ranks_.agree([&] {
    for (Index k = 0; k < count; ++k) {
      report_activity(fmt::format("checking the fit: draw {} of {} in this round", k + 1, count));
      for (Index skip = 0; skip < spacing; ++skip) diverged += move().col(1).sum();
      histories.middleCols(k * (size + 1), size) = state_.points;
      histories.col(k * (size + 1) + size) = state_.energies;
    }
  });
  moves_ += static_cast<double>(draw_groups * count * spacing);
  divergences_ += ranks_.sum(diverged);
  histories = stack_rows(histories, ranks_);
  Draws draws{Matrix(count * draw_groups, size), Vector(count * draw_groups)};
  for (Index k = 0; k < count; ++k) {
    draws.points.middleRows(k * draw_groups, draw_groups) =
        histories.middleCols(k * (size + 1), size);
    draws.energies.segment(k * draw_groups, draw_groups) = histories.col(k * (size + 1) + size);
  }
  return draws;
}

void Chains::halve_step() {
  rung_ += rungs_per_halving;
  moves_ = 0;
  divergences_ = 0;
}

}  // namespace gaussgap::sampling
