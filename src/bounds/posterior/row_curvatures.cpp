#include "bounds/posterior/row_curvatures.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <unordered_map>

#include "gaussian/matrix_bounds.hpp"
#include "numerics/interval/interval.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

using Minorant = RowCurvatures::Minorant;

/// Each step here loses about a hundredth of gamma, or less.
constexpr double table_step = 1.0 / 128;
constexpr double table_reach = 40;
/// The spreads' bins are even in log(1 + spread / spread_knee).
constexpr double spread_knee = 0.2;
constexpr double spread_step = 0.012;
/// Covers the errors of l'', and of every sum and quotient here.
constexpr double table_slack = 1 - 1e-9;
/// Near the best for most problems. They only guide the choice of w.
constexpr double usual_lambda = 0.22;
constexpr double usual_reach = 10;

/// The functions w of one loss. Each is 0 at the first node, linear between nodes, and constant
/// from some node on. An even l'' has even functions, so l'' rises along the whole table.
class MinorantTables {
 public:
  explicit MinorantTables(const RowLoss& loss)
      : rising_(loss.family().rising),
        curvatures_(static_cast<Index>((rising_ ? 2 : 1) * table_reach / table_step) + 1) {
    for (Index j = 0; j < curvatures_.size(); ++j) {
      curvatures_[j] = static_cast<double>(j) * table_step - table_reach;
    }
    loss.curvatures(as_span(curvatures_));
    curvatures_ *= table_slack;
  }

  /// The best three for rows whose centres and spreads lie in these intervals.
  std::array<Minorant, 3> search(Interval centre, Interval spread) {
    place_cells(centre, spread);
    const double folded = rising_ ? centre.hi : -std::abs(centre.middle());
    const std::array caps{node_below(folded + 0.3 * spread.hi), node_below(folded + spread.hi),
                          node_below(folded + 2 * spread.hi), node_below(table_reach)};
    std::array<Minorant, 3> found{};
    if (std::ranges::max(nodes_) == 0 || curvatures_[caps[2]] == 0) return found;
    // Rung k has rho^2 = 2^k. Above the row's own l'' a larger rho only costs.
    constexpr int lowest_rung = -70;
    double best = 0;
    for (int rung = std::ilogb(curvatures_[caps[2]]) + 1; rung >= lowest_rung; --rung) {
      const auto [minorant, gamma] = best_on_rung(rung, caps, spread.hi);
      found[2] = minorant;
      if (gamma <= best && best > 0) break;
      found = {found[1], minorant, minorant};
      best = gamma;
    }
    return found;
  }

 private:
  struct Table {
    Vector values;
    Vector rates;  ///< g, if w stays constant from this node on
  };

  Index node_below(double t) const {
    const double place = (t + table_reach) / table_step - 1e-9;
    return static_cast<Index>(std::clamp(place, 0.0, static_cast<double>(curvatures_.size() - 1)));
  }

  const Table& table_of(int rung) {
    Table& table = tables_[rung];
    if (table.values.size() > 0) return table;
    const double rho = std::sqrt(std::ldexp(1.0, rung));
    table = {Vector::Zero(curvatures_.size()),
             Vector::Constant(curvatures_.size(), 1 / table_step)};
    for (Index j = 1; j < curvatures_.size(); ++j) {
      const double least = curvatures_[j - 1];
      const double slope = least <= rho * rho ? least : rho * (2 * std::sqrt(least) - rho);
      const double value = table.values[j] = table.values[j - 1] + table_step * slope;
      table.rates[j] = std::min(table.rates[j - 1], value > 0 ? least / value : INFINITY);
    }
    return table;
  }

  /// Cuts |Z| <= 4 into cells, and finds the node at which each w is least on each.
  void place_cells(Interval centre, Interval spread) {
    const int level = std::clamp(std::ilogb(80 * spread.hi), 0, 4);
    const double width = std::ldexp(1.0, -level);
    const int count = 8 << level;
    masses_ = &masses_by_level_[level];
    nodes_.resize(count);
    for (int k = 0; k < count; ++k) {
      const double left = k * width - 4;
      const double right = left + width;
      if (std::ssize(*masses_) == k) {
        masses_->push_back(normal_mass_below(right) - normal_mass_below(left));
      }
      const double lowest = centre.lo + std::min(spread.lo * left, spread.hi * left);
      const double highest = centre.hi + std::max(spread.lo * right, spread.hi * right);
      nodes_[k] = node_below(rising_ ? lowest : std::min(lowest, -highest));
    }
  }

  std::pair<Minorant, double> best_on_rung(int rung, const std::array<Index, 4>& caps,
                                           double spread) {
    const Table& table = table_of(rung);
    std::array<double, 4> heights;
    std::array<double, 4> means{};
    for (std::size_t c = 0; c < caps.size(); ++c) heights[c] = table.values[caps[c]];
    for (std::size_t k = 0; k < nodes_.size(); ++k) {
      const double value = table.values[nodes_[k]];
      for (std::size_t c = 0; c < caps.size(); ++c) {
        means[c] += (*masses_)[k] * std::min(value, heights[c]);
      }
    }
    std::pair<Minorant, double> best{{}, -1};
    for (std::size_t c = 0; c < caps.size(); ++c) {
      const Minorant minorant{std::ldexp(1.0, rung), table_slack * means[c],
                              0.75 / (table_slack * table.rates[caps[c]])};
      const double gamma = minorant.gamma(spread, usual_lambda, usual_reach);
      if (gamma > best.second) best = {minorant, gamma};
    }
    return best;
  }

  bool rising_;
  Vector curvatures_;
  std::map<int, Table> tables_;
  std::array<std::vector<double>, 5> masses_by_level_;
  std::vector<double>* masses_ = nullptr;
  std::vector<Index> nodes_;
};

}  // namespace

// The first entry of the minimum has one peak in R, and the second falls. So the best R is at that
// peak or where the two first meet, unless those are too small.
double Minorant::gamma(double spread, double lambda, double reach) const {
  if (!(mean > 0)) return 0;
  const double cost = spread * spread / (lambda * table_slack);
  const double lost = cost * rho_square / mean;
  const double beyond = reach * spread;
  const auto at = [&](double radius) {
    radius = std::max(radius, least);
    return std::min((radius / 2 - lost) / (radius * radius + cost), 1 / (radius + beyond));
  };
  double best = at(2 * lost + std::sqrt(4 * lost * lost + cost));
  const double middle = beyond / 2 - lost;
  if (const double square = middle * middle - 2 * (cost + lost * beyond); square > 0) {
    best = std::max(best, at(middle - std::sqrt(square)));
  }
  return std::fmax(table_slack * mean * best, 0);
}

double RowCurvatures::Bin::gamma(double lambda, double reach) const {
  double best = 0;
  for (const Minorant& minorant : minorants) {
    best = std::max(best, minorant.gamma(spread, lambda, reach));
  }
  return best;
}

RowCurvatures::RowCurvatures(const ExpandedRows& rows)
    : rows_(rows), bins_{Bin{}}, bin_of_row_(rows.count(), 0) {
  constexpr std::int64_t most_centre_bins = 1 << 20;  // rows further out count nothing
  const auto edge = [](double bin) { return spread_knee * std::expm1(spread_step * bin); };
  MinorantTables tables(rows.loss);
  std::unordered_map<std::int64_t, int> places;
  for (Index i = 0; i < rows.count(); ++i) {
    const double centre = rows.loss.family().rising ? rows.centres[i] : -std::abs(rows.centres[i]);
    const double spread_bin = std::floor(std::log1p(rows.spreads[i] / spread_knee) / spread_step);
    const double width = std::max(table_step, edge(spread_bin) / 32);
    const double centre_bin = std::floor(centre / width);
    if (!(std::abs(centre_bin) < most_centre_bins)) continue;
    const auto [place, is_new] = places.try_emplace(
        2 * most_centre_bins * std::llround(spread_bin) + std::llround(centre_bin), bins_.size());
    if (is_new) {
      const double blur = rows.blur + 1e-12;
      const Interval spread{(1 - blur) * edge(spread_bin), (1 + blur) * edge(spread_bin + 1)};
      const double moved = blur * spread.hi + rounding_of(4 * most_centre_bins) * width;
      bins_.push_back(
          {spread.hi, 0,
           tables.search({centre_bin * width - moved, (centre_bin + 1) * width + moved}, spread)});
    }
    bins_[bin_of_row_[i] = place->second].scale += rows.scales[i];
  }
}

Vector RowCurvatures::of_rows(double lambda, double reach) const {
  std::vector<double> gammas;
  for (const Bin& bin : bins_) gammas.push_back(bin.gamma(lambda, reach));
  Vector weighted = rows_.weights;
  for (Index i = 0; i < weighted.size(); ++i) weighted[i] *= gammas[bin_of_row_[i]];
  return weighted;
}

double RowCurvatures::trace(double lambda, double reach) const {
  double sum = 0;
  for (const Bin& bin : bins_) sum += bin.scale * bin.gamma(lambda, reach);
  return rows_.ranks.sum(sum);
}

}  // namespace gaussgap
