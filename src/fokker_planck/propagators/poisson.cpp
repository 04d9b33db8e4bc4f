#include "fokker_planck/propagators/poisson.hpp"

#include <algorithm>
#include <cmath>

#include "base/index.hpp"

namespace gaussgap::fokker_planck {
namespace {

constexpr Index fold_nodes = std::ssize(sixth_difference) - 1;

/// The product of the distances from `place` to the nodes 0, -1, ..., leaving one out.
double distances_product(double place, Index left_out = fold_nodes) {
  double product = 1;
  for (Index node = 0; node < fold_nodes; ++node) {
    if (node != left_out) product *= place + static_cast<double>(node);
  }
  return product;
}

}  // namespace

std::vector<double> poisson_weights(double mean, double tail) {
  constexpr double negligible = 1e-25;
  // Outward from the mode, since exp(-mean) may underflow.
  const auto mode = static_cast<Index>(mean);
  std::vector<double> weights(mode + 1);
  double sum = weights[mode] = 1;
  for (Index k = mode; k > 0 && weights[k] > negligible; --k) {
    sum += weights[k - 1] = weights[k] * static_cast<double>(k) / mean;
  }
  for (;;) {
    const double ratio = mean / static_cast<double>(weights.size());
    const double next = weights.back() * ratio;
    if (next <= tail * sum * (1 - ratio)) break;
    weights.push_back(next);
    sum += next;
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

void fold_tail(std::vector<double>& weights, double mean, double roughness, double allowed) {
  // Nodes a standard deviation apart have weights large enough to take what is moved to them.
  const auto spacing = static_cast<Index>(std::sqrt(mean)) + 1;
  const auto place = [&](Index k, Index last) {
    return static_cast<double>(k - last) / static_cast<double>(spacing);
  };
  // The remainder of Newton's formula holds an average of sixth differences, over 6!.
  const double scale = roughness * std::pow(spacing, fold_nodes) / 720;
  const auto too_short = [&](Index last) {
    double error = 0;
    for (Index k = last + 1; k < std::ssize(weights); ++k) {
      error += weights[k] * distances_product(place(k, last));
    }
    return error * scale > allowed;
  };
  Index last = std::max((fold_nodes - 1) * spacing, static_cast<Index>(mean) + 2 * spacing);
  for (Index enough = std::ssize(weights) - 1; last < enough;) {
    const Index middle = (last + enough) / 2;
    if (too_short(middle)) {
      last = middle + 1;
    } else {
      enough = middle;
    }
  }
  for (; last + 1 < std::ssize(weights); ++last) {
    std::array<double, fold_nodes> folded{};
    for (Index node = 0; node < fold_nodes; ++node) {
      for (Index k = last + 1; k < std::ssize(weights); ++k) {
        folded[node] += weights[k] * distances_product(place(k, last), node);
      }
      folded[node] = weights[last - node * spacing] +
                     folded[node] / distances_product(-static_cast<double>(node), node);
    }
    if (std::ranges::min(folded) < 0) continue;
    weights.resize(last + 1);
    for (Index node = 0; node < fold_nodes; ++node) weights[last - node * spacing] = folded[node];
  }
}

}  // namespace gaussgap::fokker_planck
