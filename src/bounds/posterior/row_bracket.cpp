#include "bounds/posterior/row_bracket.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/activity.hpp"
#include "bounds/posterior/row_curvatures.hpp"
#include "bounds/posterior/tail_excess.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

/// Covers the rounding of a formula in a few numbers.
constexpr double formula_slack = 1 + 1e-12;

/// Q, which is at least E |sqrt(D) - I|^2.
double noise_bound(const ExpandedRows& rows, const HessianParts& parts) {
  const double tau_square = parts.sum_above(of_tau);
  if (!std::isfinite(tau_square)) return INFINITY;
  // The rows' tails then cost about half a hundredth of it.
  const double edge = -normal_quantile(
      std::clamp(tau_square / (400 * static_cast<double>(rows.dimension())), 1e-200, 0.25));
  const double beyond = formula_slack * normal_mass_below(-edge);
  const Vector reaches = (edge - rows.blur * (edge + 1)) * rows.spreads -
                         rounding_of(2) * (rows.centres.cwiseAbs() + edge * rows.spreads);
  const Vector above = rows.loss.slopes(rows.centres + reaches);
  const Vector below = rows.loss.slopes(rows.centres - reaches);
  const double mills = normal_mass_below(-edge) / normal_density(edge) / formula_slack;
  Vector sizes(rows.count());
  for (Index i = 0; i < sizes.size(); ++i) {
    const double mean = rows.series.slope[i];
    const double rise = std::min(above[i] / formula_slack - mean, mean - formula_slack * below[i]);
    sizes[i] =
        mills * rows.weights[i] * rows.spreads[i] * std::fmax(rise - rows.errors.slope[i], 0);
  }
  const Matrix sum = rows.form(sizes);
  const double floor = std::min(1.0, rows.least_eigenvalue(rows.prior + sum));
  const double outside = 2 * beyond * (1 + rows.rounding) * sum.trace() / floor;
  return formula_slack *
         std::fmin(tau_square, tau_square / std::pow(1 + std::sqrt(floor), 2) + outside);
}

/// Nothing if rounding hides the least eigenvalue, which is at least `least`.
std::optional<Metric> metric_of(Matrix curvature, double least, double rounding) {
  const Index size = curvature.rows();
  const double lowered = (rounding + rounding_of(size + 4)) * curvature.trace();
  curvature.diagonal().array() -= lowered;
  const std::optional<Matrix> root = cholesky(curvature);
  if (!root) return std::nullopt;
  Metric metric{invert_upper(root->transpose())};
  const double defect = rounding_of(size + 4) * root->norm() * metric.inverse_root.norm();
  if (!(defect < 0.01 && lowered < 0.1 * least)) return std::nullopt;
  metric.inverse_root *= 1 + 4 * defect;
  metric.stretch = (1 + 8 * defect) / std::sqrt(least - 2 * lowered);
  return metric;
}

class UpperBoundSearch {
 public:
  UpperBoundSearch(const ExpandedRows& rows, double noise)
      : rows_(rows), curvatures_(rows), noise_(noise) {}

  /// The bound that needs none to start from. It lets L grow with the distance.
  double first_bound() {
    constexpr double allowance = 0.023;  // alpha and epsilon; above 2 exp(-4.5)
    const Choice choice{0.2, allowance, allowance, 8};
    count(choice);
    const double pull = rows_.gradient / least_;
    if (!(pull < 0.999)) return INFINITY;
    const double tails = allowance * std::sqrt(trace_ / ((1 - allowance) * least_));
    const double half = std::sqrt(noise_ / ((1 - choice.lambda) * least_)) / 2;
    const double root = (half + std::sqrt(half * half + (1 - pull) * (1 + tails))) / (1 - pull);
    return (1 + 1e-9) * root * root - 1;
  }

  /// Applies the theorem, given that the distance is at most `known`.
  RowWiseBound next_bound(double known) {
    const Choice choice = choose(LogConcaveTails(known));
    const Vector gammas = count(choice);
    const double cost = cost_of(choice, trace_, least_);
    return {formula_slack * cost / std::sqrt(least_),
            noise_,
            choice.alpha,
            choice.epsilon,
            choice.reach,
            (1 - choice.epsilon) * gammas,
            {},
            cost};
  }

  /// Of the last bound.
  const Matrix& curvature() const { return curvature_; }
  double least() const { return least_; }

 private:
  struct Choice {
    double lambda;
    double epsilon;
    double alpha;
    double reach;
  };

  /// Makes G for a choice. Returns the rows' gammas.
  Vector count(const Choice& choice) {
    report_activity("bounding its error");
    Vector gammas = curvatures_.of_rows(choice.lambda, choice.reach);
    const Matrix sum = rows_.form(gammas.cwiseProduct(rows_.spreads.cwiseAbs2()));
    curvature_ = rows_.prior + (1 - choice.epsilon) * sum;
    least_ = rows_.least_eigenvalue(curvature_);
    trace_ = (1 + rows_.rounding) * sum.trace() + row_underflow;
    return gammas;
  }

  double cost_of(const Choice& choice, double trace, double least) const {
    const double half = (choice.alpha * std::sqrt(trace / (1 - choice.epsilon)) +
                         rows_.gradient / std::sqrt(least)) /
                        2;
    return formula_slack * (half + std::sqrt(half * half + noise_ / (1 - choice.lambda)));
  }

  /// Steps along one parameter at a time. It judges by the trace of G, to which it takes the least
  /// eigenvalue to be proportional.
  Choice choose(const LogConcaveTails& tails) {
    static constexpr std::array<std::array<double, 8>, 3> ladders{
        {{0.02, 0.05, 0.1, 0.15, 0.22, 0.3, 0.4, 0.55},      // lambda
         {0.001, 0.004, 0.015, 0.04, 0.1, 0.2, 0.3, 0.45},   // epsilon
         {0.004, 0.01, 0.02, 0.04, 0.07, 0.12, 0.2, 0.3}}};  // the tails' share of the bound
    const double proportion = std::fmax(least_ / curvature_.trace(), row_underflow);
    Choice best{};
    double least_bound = INFINITY;
    const auto improves = [&](const std::array<int, 3>& rungs) {
      Choice choice{ladders[0][rungs[0]], ladders[1][rungs[1]],
                    ladders[2][rungs[2]] * std::sqrt(noise_ / trace_), 0};
      choice.reach = tails.reach(choice.alpha, choice.epsilon);
      const double trace = curvatures_.trace(choice.lambda, choice.reach);
      const double least = proportion * (rows_.prior.trace() + (1 - choice.epsilon) * trace);
      const double bound = cost_of(choice, trace, least) / std::sqrt(least);
      if (rungs != rungs_ && !(bound < 0.999 * least_bound)) return false;
      best = choice;
      least_bound = bound;
      rungs_ = rungs;
      return true;
    };
    improves(rungs_);
    for (std::size_t axis = 0; axis < ladders.size(); ++axis) {
      for (const int step : {1, -1}) {
        std::array rungs = rungs_;
        do {
          rungs[axis] += step;
        } while (rungs[axis] >= 0 && rungs[axis] < std::ssize(ladders[axis]) && improves(rungs));
      }
    }
    return best;
  }

  const ExpandedRows& rows_;
  RowCurvatures curvatures_;
  double noise_;
  std::array<int, 3> rungs_{4, 3, 3};
  Matrix curvature_;
  double least_ = 0;  ///< at most k
  double trace_ = 0;  ///< at least the sum of gamma s^2
};

}  // namespace

std::optional<RowWiseBound> row_wise_bound(const ExpandedRows& rows, const HessianParts& parts,
                                           double known) {
  constexpr int most_rounds = 12;
  constexpr double least_gain = 0.97;
  const double noise = noise_bound(rows, parts);
  if (!std::isfinite(noise)) return std::nullopt;
  UpperBoundSearch search(rows, noise + row_underflow);
  known = std::fmin(known, search.first_bound());
  if (!std::isfinite(known)) return std::nullopt;
  RowWiseBound best;
  Matrix curvature;
  double least = 0;
  for (int round = 0; round < most_rounds; ++round) {
    RowWiseBound next = search.next_bound(known);
    if (!(next.upper < best.upper)) break;
    best = std::move(next);
    curvature = search.curvature();
    least = search.least();
    if (best.upper > least_gain * known) break;
    known = best.upper;
  }
  if (!std::isfinite(best.upper)) return std::nullopt;
  const Matrix identity = Matrix::Identity(rows.dimension(), rows.dimension());
  const double stretch = formula_slack / std::sqrt(least);
  best.metric = metric_of(std::move(curvature), least, rows.rounding)
                    .value_or(Metric{stretch * identity, stretch});
  return best;
}

double greatest_curvature(const ExpandedRows& rows) {
  const std::optional<double> most = rows.loss.family().most_curvature;
  return most ? rows.greatest_eigenvalue(rows.prior + *most * rows.form(rows.scales)) : INFINITY;
}

double lower_bound_by_rows(const ExpandedRows& rows, const HessianParts& parts, double curvature) {
  const double a = rows.gradient;
  const double b = std::sqrt(a * a + parts.sum_above([](int j) { return 1.0 / (j + 1); }));
  const double c = std::sqrt(parts.sum_above([](int j) { return of_tau(j) / (j + 1); }));
  const double by_curvature = parts.sum_below(of_tau) / (std::max(curvature, 1.0) * (b + c) + a);

  constexpr double most_kurtosis = 93;  // of a polynomial of the Hermite order 3
  const double cubic = parts.sum_below([](int j) { return j == 1 ? 1.0 / 6 : 0; });
  const double others = a * a + parts.sum_above([&](int j) {
    if (j > parts.order()) return 1.0 / ((j | 1) + 1) / ((j | 1) + 2);
    return j >= 3 && j % 2 == 1 ? 1.0 / (j + 1) / (j + 2) : 0;
  });
  // log cosh x = log(1 + 2 sinh(x / 2)^2), and a smaller x only lowers the bound.
  const double half = std::min(std::sqrt(most_kurtosis * cubic) / 2, 300.0);
  const double root =
      std::sqrt(std::log1p(2 * std::pow(std::sinh(half), 2)) / most_kurtosis) / formula_slack -
      formula_slack * std::sqrt(others / 2);
  const double by_skew = root > 0 ? root * root / b : 0;
  return std::fmax(std::fmax(by_curvature, by_skew), 0) / formula_slack;
}

}  // namespace gaussgap
