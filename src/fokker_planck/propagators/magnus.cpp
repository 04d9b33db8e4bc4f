#include "fokker_planck/propagators/magnus.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "fokker_planck/extent.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// A step's five nodes then sample a pulse twice in each of its widths.
constexpr double stretch_coarseness = 4;

/// Returns whether any result is negative.
GAUSSGAP_VECTORISED bool combine_rates(std::array<const double*, 3> parts,
                                       std::array<double, 3> weights, std::span<double> out) {
  double* results = out.data();
  const Index count = std::ssize(out);
  double least = 0;
#pragma omp simd reduction(min : least)
  for (Index i = 0; i < count; ++i) {
    results[i] = weights[0] * parts[0][i] + weights[1] * parts[1][i] + weights[2] * parts[2][i];
    least = std::min(least, results[i]);
  }
  return least < 0;
}

/// A blend is negative where a rate changes sevenfold in one step. The error control sees what
/// closing such a face costs.
void close_negative_rates(Rates& rates) {
  const Patch& patch = rates.patch();
  for_each_cell(patch.box(), [&](const Cell& cell) {
    const Index offset = patch.offset(cell);
    for (Index k = 0; k < patch.box().dimension; ++k) {
      for (const int side : {0, 1}) {
        double& rate = rates.at(offset, Rates::inward(k, side));
        if (rate >= 0) continue;
        rates.at(offset + patch.step(cell, k, side), Rates::exit) -= rate;
        rate = 0;
      }
    }
  });
}

}  // namespace

MagnusSteps::MagnusSteps(const Generator& generator, const Communicator& ranks, ErrorBudget budget,
                         bool observed)
    : ExplicitSteps(generator, ranks, budget, observed),
      features_(generator.dynamics(), stretch_coarseness),
      wanted_length_(1.37e-4 * budget.horizon) {
  const Extent box = Extent::of(generator.grid());
  features_.watch(box.lower, box.upper, budget.horizon);
}

void MagnusSteps::persist(State& state, Field& mass) {
  state.hint("wanted_length", wanted_length_);
  exponentials_->restart(nullptr);
  ExplicitSteps::persist(state, mass);
}

const Rates& MagnusSteps::rates_at(double time, const Rates& like) {
  auto entry = std::ranges::find(cache_, time, [](const auto& cached) { return cached.first; });
  const bool known = entry != cache_.end();
  if (!known && cache_.size() < 5) cache_.emplace_front();
  if (!known) entry = cache_.begin();
  std::rotate(entry, entry + 1, cache_.end());
  auto& [cached_time, rates] = cache_.back();
  if (!known) {
    cached_time = time;
    rates.reset(like.patch(), like.slots());
    generator_->fill(rates, time);
  }
  return rates;
}

void MagnusSteps::blend(const Nodes& times, const Nodes& weights, Rates& rates) {
  std::array<const double*, 3> parts{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = rates_at(times[i], rates).all().data();
  }
  const std::size_t count = rates.all().size();
  varied_ = varied_ || !std::equal(parts[0], parts[0] + count, parts[1]) ||
            !std::equal(parts[0], parts[0] + count, parts[2]);
  const bool negative = combine_rates(parts, weights, rates.all());
  if (negative && generator_->wide() == nullptr) close_negative_rates(rates);
}

// The nodes include both ends, so a jump of the drift in time cannot hide between two steps.
void MagnusSteps::plain_step(Field& mass, Nodes times, const TimeFeatures::Stretch& stretch) {
  double age = times[0];
  const double half = (times[2] - times[0]) / 2;
  for (double& node : times) node = std::min(std::max(node, stretch.first), stretch.last);
  for (const Nodes& weights : {Nodes{3. / 6, 4. / 6, -1. / 6}, Nodes{-1. / 6, 4. / 6, 3. / 6}}) {
    exponentials_->restart([this, times, weights](Rates& rates) { blend(times, weights, rates); });
    for (double left = half; left > 0;) {
      const double covered = exponentials_->step(mass, age, left, Exponentials::most_jumps_a_step);
      left -= covered;
      age += covered;
    }
    exponentials_->flush(mass);
  }
}

double MagnusSteps::step(Field& mass, double time, double duration) {
  refuse_endless(time, mass.ranks());
  const TimeFeatures::Stretch stretch = features_.stretch(time, time + duration);
  const double reach = stretch.end == time + duration ? duration : stretch.end - time;
  for (;;) {
    const double length = reach / std::ceil(reach / wanted_length_);
    const auto at = [&](double share) { return time + share * length; };
    varied_ = false;
    Field halves = mass;
    plain_step(halves, {time, at(0.25), at(0.5)}, stretch);
    plain_step(halves, {at(0.5), at(0.75), at(1)}, stretch);
    // Between pulses the rates stand still, and the halves are exact.
    const bool moving = mass.ranks().any(varied_);
    Field whole = moving ? mass : halves;
    if (moving) plain_step(whole, {time, at(0.5), at(1)}, stretch);

    // A smooth problem's factor is 15. The floor lets a step cross a jump in time.
    const double error = l1_distance(halves, whole) / 8;
    // Within a very short pulse, rounding a node's time changes the rates by more than that.
    const double rounding = reach < duration ? std::numeric_limits<double>::epsilon() * time /
                                                   reach * l1_distance(halves, mass)
                                             : 0;
    const double allowed =
        budget_.tolerance * (0.8 * length / budget_.horizon + 1e-5) + 1e-15 + rounding;
    const double change = std::clamp(0.85 * std::pow(allowed / error, 0.25), 0.2, 3.0);
    const bool accepted = error <= allowed || length <= 1e-14 * time;
    if (!accepted || change < 1 || change * length > wanted_length_) {
      // Pilot runs look at the masses between steps, so these stay short beside the run.
      wanted_length_ = std::clamp(change * length, 5e-15 * time, budget_.horizon / 101.3);
    }
    if (!accepted) continue;
    mass = std::move(halves);
    return counted(length);
  }
}

}  // namespace gaussgap::fokker_planck
