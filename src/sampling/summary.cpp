#include "sampling/summary.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace gaussgap::sampling {
namespace {

using GroupSums = Eigen::Array<double, draw_groups, 1>;

double error_from(const GroupSums& sums) {
  return std::sqrt((sums - sums.mean()).square().sum() * draw_groups / (draw_groups - 1));
}

}  // namespace

Marginals marginals_of(const Moments& law) {
  return {law.mean, law.covariance.diagonal().cwiseSqrt()};
}

double Summary::relative_error() const {
  const Vector ratios = mean_error.cwiseMax(sd_error).cwiseQuotient(sd);
  return ratios.allFinite() ? ratios.maxCoeff() : INFINITY;
}

double error_of_sum(const Vector& terms) {
  GroupSums sums = GroupSums::Zero();
  for (Index i = 0; i < terms.size(); i += draw_groups) {
    sums += terms.segment<draw_groups>(i).array();
  }
  return error_from(sums);
}

Summary summarise(const Matrix& draws, const Vector& weights, const Controls* controls) {
  const Index size = draws.cols();
  const auto count = static_cast<double>(draws.rows());
  Summary summary{{Vector(size), Vector(size)}, Vector(size), Vector(size)};
  Index heaviest = 0;
  weights.maxCoeff(&heaviest);
  for (Index i = 0; i < size; ++i) {
    // About one draw, so that a constant has no spread. A draw of no weight may be anything.
    const double origin = draws(heaviest, i);
    Eigen::ArrayXd offsets = draws.col(i).array() - origin;
    offsets = (weights.array() > 0).select(offsets, 0);
    double mean = weights.dot(offsets.matrix());
    Vector for_mean = weights.array() * (offsets - mean);
    Vector for_variance = for_mean.array() * (offsets - mean);
    double variance = for_variance.sum();
    for_variance -= variance * weights;
    if (controls != nullptr) {
      offsets = controls->values.col(i).array() - controls->known.mean[i];
      const double departure = offsets.mean();
      offsets -= departure;
      mean -= departure;
      variance -= offsets.square().mean() - std::pow(controls->known.sd[i], 2);
      for_mean.array() -= offsets / count;
      for_variance.array() -= offsets.square() / count;
    }
    summary.mean[i] = origin + mean;
    summary.sd[i] = std::sqrt(variance);
    summary.mean_error[i] = error_of_sum(for_mean);
    summary.sd_error[i] = variance == 0 ? 0 : error_of_sum(for_variance) / (2 * summary.sd[i]);
  }
  return summary;
}

Quantiles quantiles_of(const Matrix& draws, const Vector& weights) {
  const Index levels = std::ssize(quantile_levels);
  Quantiles found{Matrix::Constant(draws.cols(), levels, NAN),
                  Matrix::Constant(draws.cols(), levels, NAN)};
  GroupSums totals = GroupSums::Zero();
  for (Index k = 0; k < weights.size(); ++k) totals[k % draw_groups] += weights[k];
  struct Entry {
    double value;
    Index row;
  };
  std::vector<Entry> sorted;
  std::vector<double> below;  // the weight up to each entry
  for (Index i = 0; i < draws.cols(); ++i) {
    sorted.clear();
    for (Index k = 0; k < draws.rows(); ++k) {
      if (weights[k] > 0) sorted.push_back({draws(k, i), k});
    }
    if (std::ranges::any_of(sorted, [](const Entry& entry) { return std::isnan(entry.value); })) {
      continue;
    }
    boost::sort::pdqsort_branchless(
        sorted.begin(), sorted.end(),
        [](const Entry& first, const Entry& second) { return first.value < second.value; });
    below.resize(sorted.size());
    double sum = 0;
    for (std::size_t k = 0; k < sorted.size(); ++k) below[k] = sum += weights[sorted[k].row];
    const auto place_of = [&](double level) {
      return std::lower_bound(below.begin(), below.end() - 1, level) - below.begin();
    };
    GroupSums sums = GroupSums::Zero();
    for (Index j = 0, next = 0; j < levels; ++j) {
      const double level = quantile_levels[j];
      const Index place = place_of(level);
      for (; next <= place; ++next) {
        sums[sorted[next].row % draw_groups] += weights[sorted[next].row];
      }
      const double doubt = error_from(sums - level * totals);
      found.values(i, j) = sorted[place].value;
      found.errors(i, j) =
          (sorted[place_of(level + doubt)].value - sorted[place_of(level - doubt)].value) / 2;
    }
  }
  return found;
}

Matrix resample(const Matrix& draws, const Vector& weights, Index count) {
  std::vector<double> below(weights.size());
  std::partial_sum(weights.begin(), weights.end(), below.begin());
  Matrix chosen(count, draws.cols());
  for (Index k = 0; k < count; ++k) {
    // One from each equal share of the weight, unevenly placed so as to meet every group.
    const auto share = static_cast<double>(k);
    const double level =
        (share + std::fmod(0.5 + share * std::numbers::phi, 1)) / static_cast<double>(count);
    chosen.row(k) =
        draws.row(std::lower_bound(below.begin(), below.end() - 1, level) - below.begin());
  }
  return chosen;
}

double split_rhat(const Matrix& draws) {
  const Index half = draws.rows() / draw_groups / 2;
  double largest = 1;
  for (Index i = 0; i < draws.cols(); ++i) {
    const Eigen::ArrayXd offsets = draws.col(i).array() - draws.col(i).mean();
    Eigen::Array<double, draw_groups, 2> means = Eigen::Array<double, draw_groups, 2>::Zero();
    for (Index k = 0; k < 2 * half; ++k) {
      means.col(k / half) += offsets.segment<draw_groups>(k * draw_groups);
    }
    const double between = (means / static_cast<double>(half)).square().mean();
    const double total = offsets.square().mean();
    if (!(between < total)) return INFINITY;
    largest = std::max(largest, std::sqrt((1 - 1.0 / half) * total / (total - between)));
  }
  return largest;
}

}  // namespace gaussgap::sampling
