#include "target/tail_lemma.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "formula/proof/geometry.hpp"
#include "formula/proof/weighted_pull.hpp"
#include "target/additive_noise.hpp"
#include "target/cosh_growth.hpp"
#include "target/moment_profile.hpp"

namespace gaussgap {
namespace {

/// Beyond this distance lies a mass below exp(-1e80), which the rounding of any bound covers.
constexpr double farthest = 1e100;
/// Shells are thin, and constants are tried, out to this many times the law's own reach.
constexpr double finest_reach = 1e9;
/// The relative error allowed in a value of the moment profile.
constexpr double profile_rounding = 1e-12;
/// Each theta is 1.5 times the one before, from a tenth of the inverse of the free spread.
constexpr int thetas = 32;

Interval exactly(double x) { return Interval::point(x); }
Interval root_of(Interval x) { return proof::power_of_nonnegative(x, 0.5); }
Interval inverse_of(Interval x) { return proof::power_of_nonnegative(x, -1); }

Interval distance_between(const Vector& first, const Vector& second, const Vector& weights = {}) {
  Interval square = exactly(0);
  for (Index i = 0; i < first.size(); ++i) {
    const Interval gap = exactly((exactly(first(i)) - exactly(second(i))).magnitude());
    square = square + (weights.size() > 0 ? weights(i) : 1) * (gap * gap);
  }
  return root_of(square);
}

Interval trace_of(const Matrix& matrix) {
  Interval trace = exactly(0);
  for (Index i = 0; i < matrix.rows(); ++i) trace = trace + exactly(matrix(i, i));
  return trace;
}

/// The squared radii of the spheres, from the centre outwards: 5 % apart up to `finest_until`.
std::vector<double> shell_squares(double innermost, double finest_until) {
  std::vector<double> squares{innermost * innermost};
  while (squares.back() < farthest * farthest && squares.back() > 0) {
    squares.push_back(squares.back() * (squares.back() < finest_until * finest_until ? 1.1 : 1.5));
  }
  return squares;
}

/// A convex chi lies above any of its secants outside the secant's own ends. Empty if chi is not
/// finite where it matters.
std::vector<Shell> shells_of(const std::function<double(double)>& profile,
                             const std::vector<double>& squares) {
  std::vector<Interval> values;
  for (const double square : squares) {
    const double value = profile(square);
    // Past its overflow chi only rises.
    if (value > farthest * farthest && values.size() > 2) break;
    if (!std::isfinite(value)) return {};
    values.push_back(Interval::around(value, profile_rounding));
  }
  std::vector<Shell> shells;
  const auto add = [&](std::size_t from, std::size_t to, Interval over) {
    const Interval slope =
        (values[to] - values[from]) * inverse_of(exactly(squares[to]) - exactly(squares[from]));
    shells.push_back({root_of(over), (values[to] + slope * (over - exactly(squares[to]))).lo});
  };
  add(1, 2, {0, squares[1]});
  for (std::size_t k = 1; k + 1 < values.size(); ++k) add(k - 1, k, {squares[k], squares[k + 1]});
  return shells;
}

std::vector<Shell> shells_of(const proof::WeightedPull& pull, const std::vector<double>& squares) {
  std::vector<Shell> shells;
  for (std::size_t k = 0; k < squares.size(); ++k) {
    const Interval distances = root_of({k == 0 ? 0 : squares[k - 1], squares[k]});
    shells.push_back({distances, pull.least(distances.lo)});
  }
  return shells;
}

/// At least log(exp(x) - 1), for x > 0.
double log_expm1(double x) {
  return (1 + growth_rounding) * x + (1 - growth_rounding) * std::log(-std::expm1(-x)) +
         growth_rounding;
}

/// The constants that go with one theta.
class LemmaAtTheta {
 public:
  LemmaAtTheta(const std::vector<Shell>& shells, double theta, double noise, double sideways)
      : shells_(shells), theta_(theta) {
    for (const Shell& shell : shells) {
      growths_.push_back(growth_on(shell, theta, noise, sideways));
      const double argument = theta * shell.distances.hi;
      if (argument < largest_argument) heights_.push_back(std::cosh(argument));
    }
    most_ = std::ranges::max(growths_);
  }

  /// With lambda = -growth outside a sphere, psi is positive only inside it, where cosh is small.
  /// Adds theta, lambda, log(B - lambda) and `log_start` for spheres within `reach`.
  void add_choices(double reach, double log_start,
                   std::vector<std::array<double, 4>>& choices) const {
    double outside = -INFINITY;
    for (std::size_t j = shells_.size(); j-- > 0;) {
      outside = std::max(outside, growths_[j]);
      // The same lambda may hold outside a smaller sphere, which then has a smaller B.
      const bool repeats = j > 0 && growths_[j - 1] <= outside;
      // Where lambda changes with every sphere, every other one is enough.
      const bool thinned = j % 2 == 1 && growths_[j] == outside;
      if (repeats || thinned || outside == 0 || shells_[j].distances.lo > reach) continue;
      const double source = log_source(j, -outside);
      if (std::isfinite(source)) choices.push_back({theta_, -outside, source, log_start});
    }
  }

 private:
  /// Of cosh, which must not overflow.
  static constexpr double largest_argument = 300;

  /// log(B - lambda), where psi is positive in the first `count` shells at most.
  double log_source(std::size_t count, double lambda) const {
    if (count > heights_.size()) {
      const double log_excess = std::log(2 * (most_ + std::abs(lambda)));
      const double argument = theta_ * shells_[count].distances.lo;
      return log_excess + argument + growth_rounding * (std::abs(log_excess) + argument);
    }
    double source = 0;
    for (std::size_t k = count; k-- > 0;) {
      const double rest = (most_ + lambda) * heights_[k];
      source = std::max(source, rest < 1.01 * source ? rest : (growths_[k] + lambda) * heights_[k]);
      if (source >= rest) break;
    }
    const double excess =
        std::max(source - lambda + growth_rounding * largest_argument * source, 1e-200);
    return std::log(excess) + growth_rounding * (1 + std::abs(std::log(excess)));
  }

  const std::vector<Shell>& shells_;
  double theta_;
  std::vector<double> growths_;
  std::vector<double> heights_;  ///< of cosh(theta y) on the inner shells
  double most_;
};

/// F of the lemma, from the logarithms of n(0) and of B - lambda.
const Formula& radius_formula() {
  static const Formula radius(
      fmt::format("logsumexp(0, {0}, ({0} + logsumexp({0}, 0.69314718056))/2)/theta",
                  "(logsumexp(log_start - lambda*t, log_source + max(0, -lambda*t)"
                  " + log(1e-300 + abs(expm1(-abs(lambda)*t)/lambda))) - log(mass))"),
      {{"theta", "lambda", "log_source", "log_start", "t", "mass"}});
  return radius;
}

}  // namespace

StartSpread StartSpread::of(const Gaussian& law) {
  return {law.mean(), root_of(trace_of(law.covariance())).hi, proof::spectrum(law.covariance()).hi};
}

StartSpread StartSpread::of_box(const Vector& lower, const Vector& upper) {
  const Vector middle = (lower + upper) / 2;
  const Vector reach = (upper - middle).cwiseMax(middle - lower) * (1 + 2 * proof::epsilon);
  return {middle, distance_between(reach, Vector::Zero(reach.size())).hi};
}

std::optional<TailLemma> TailLemma::of(const Dynamics& dynamics, const StartSpread& start,
                                       double horizon, double clock_offset) {
  const std::optional<AdditiveNoise> diffusion = AdditiveNoise::of(dynamics);
  if (!diffusion) return std::nullopt;
  const std::optional<MomentProfile> profile = MomentProfile::of(dynamics, start.mean);
  const Potential* potential = dynamics.drift_potential();
  std::optional<proof::WeightedPull> pull;
  if ((!profile || repels(profile->chi)) && potential != nullptr &&
      potential->formula() != nullptr) {
    pull = proof::prove_weighted_pull(*potential->formula());
  }
  if (!profile && !pull) return std::nullopt;

  const Vector& center = pull ? pull->center : profile->center;
  const Vector weights = pull ? pull->weights : Vector::Ones(center.size());
  const Vector scales = weights.cwiseSqrt();
  const Matrix weighted = (1 + growth_rounding) * scales.asDiagonal() *
                          diffusion->greatest(clock_offset, clock_offset + horizon) *
                          scales.asDiagonal();
  const double noise = proof::spectrum(weighted).hi;
  const double offset = (distance_between(start.mean, center, weights) +
                         start.radius * root_of(exactly(weights.maxCoeff())))
                            .hi;
  const double variance = (weights.maxCoeff() * exactly(start.variance)).hi;
  const double spread = std::sqrt(variance + 2 * noise * horizon) + 1e-6 * offset;
  const std::vector<double> squares =
      shell_squares(1e-4 * spread, finest_reach * (spread + offset));
  if (!std::isfinite(spread) || squares.size() < 3) return std::nullopt;
  const std::vector<Shell> shells =
      pull ? shells_of(*pull, squares) : shells_of(profile->chi, squares);
  if (shells.empty()) return std::nullopt;

  const double sideways = (trace_of(weighted) - exactly(noise)).hi;
  std::vector<std::array<double, 4>> choices;
  for (int k = 0; k < thetas; ++k) {
    const double theta = 0.1 / spread * std::pow(1.5, k);
    const double log_start =
        log_expm1(log_cosh_above(theta * offset) + theta * theta * variance / 2 + 1e-200);
    LemmaAtTheta(shells, theta, noise, sideways)
        .add_choices(finest_reach * (spread + offset), log_start, choices);
  }
  if (choices.empty()) return std::nullopt;
  return TailLemma(center,
                   Eigen::Map<Matrix>(choices[0].data(), 4, std::ssize(choices)).transpose());
}

TailLemma::TailLemma(Vector center, Matrix choices)
    : center_(std::move(center)),
      choices_(std::move(choices)),
      log_rates_(choices_.col(1).array().abs().log()) {}

// n(t) is the start's part plus the source's, and (1 - exp(-|lambda| t)) / |lambda| is between half
// and all of min(t, 1 / |lambda|). So n is between 1 and 3 times exp(least), and the F of 4 times
// that is a ceiling on the best radius.
std::vector<Index> TailLemma::contenders(double time, double mass) const {
  const auto decay = -time * choices_.col(1).array();
  const Eigen::ArrayXd least = (choices_.col(3).array() + decay)
                                   .max(choices_.col(2).array() + decay.max(0) +
                                        (-log_rates_).min(std::log(time)) - std::numbers::ln2);
  std::vector<Range> runs;  // of one theta each
  double ceiling = INFINITY;
  for (Index first = 0, end = 0; first < least.size(); first = end) {
    while (end < least.size() && choices_(end, 0) == choices_(first, 0)) ++end;
    runs.push_back({first, end});
    const double log_ratio = least.segment(first, end - first).minCoeff() + std::log(4 / mass);
    const double reach = log_ratio > 30
                             ? log_ratio + 1
                             : 2 * std::asinh(std::exp(log_ratio / 2) / std::numbers::sqrt2);
    ceiling = std::fmin(ceiling, reach / choices_(first, 0));
  }
  std::vector<Index> rows;
  for (const Range run : runs) {
    // log(mass (cosh(theta F) - 1)), which the least n must not pass.
    const double reach = 1.001 * ceiling * choices_(run.begin, 0);
    const double most = std::log(mass / 2) + reach + 2 * std::log(-std::expm1(-reach));
    for (Index row = run.begin; row < run.end; ++row) {
      if (!(least[row] > most)) rows.push_back(row);
    }
  }
  return rows;
}

double TailLemma::radius(double time, double mass) const {
  const std::vector<Index> rows = contenders(time, mass);
  if (rows.empty()) return INFINITY;
  Matrix points(rows.size(), 6);
  points << choices_(rows, Eigen::indexing::all), Vector::Constant(points.rows(), time),
      Vector::Constant(points.rows(), mass);
  const Vector radii =
      radius_formula()(points).unaryExpr([](double x) { return x >= 0 ? x : INFINITY; });
  Index best = 0;
  if (!(radii.minCoeff(&best) < 1e-20 * farthest)) return INFINITY;
  std::vector<Interval> box;
  for (Index i = 0; i < points.cols(); ++i) box.push_back(exactly(points(best, i)));
  const formula::Expressions& written = radius_formula().expressions();
  proof::Enclosure enclosure(written.graph, written.roots);
  enclosure.evaluate(box);
  return enclosure[0].or_anything().hi;
}

double TailLemma::distance(double time, double entropy, double stretch, const Vector& mean,
                           double variance) const {
  if (entropy == 0) return 0;
  const auto squared_cost = [&](double mass) {
    const Interval reach = exactly(radius(time, mass)) + distance_between(mean, center_);
    return mass * (reach * reach + exactly(variance));
  };
  const double mass = (mass_per_entropy * exactly(entropy)).hi;
  const double independent = squared_cost(1).hi;
  const double split =
      mass < 1 ? (2 * mass * exactly(stretch) + squared_cost(mass)).hi : independent;
  return root_of(exactly(std::fmin(split, independent))).or_anything().hi;
}

}  // namespace gaussgap
