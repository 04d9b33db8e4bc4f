#include "target/tail_lemma.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "formula/proof/geometry.hpp"

namespace gaussgap {
namespace {

/// Beyond this distance lies a mass below exp(-1e80), which the rounding of any bound covers.
constexpr double farthest = 1e100;
/// The relative error allowed in a value of the moment profile.
constexpr double profile_rounding = 1e-12;
/// Each theta is 1.5 times the one before, from a tenth of the inverse of the free spread.
constexpr int thetas = 32;
/// With k(f) = f - 1 - log f, f - 2 is at most this times k(f), and so is f log f - f + 1 up to 2.
constexpr double mass_per_entropy = 1.26;

Interval exactly(double x) { return Interval::point(x); }
Interval root_of(Interval x) { return proof::power_of_nonnegative(x, 0.5); }
Interval inverse_of(Interval x) { return proof::power_of_nonnegative(x, -1); }

Interval distance_between(const Vector& first, const Vector& second) {
  Interval square = exactly(0);
  for (Index i = 0; i < first.size(); ++i) {
    square = square + proof::power_of_nonnegative(
                          exactly((exactly(first(i)) - exactly(second(i))).magnitude()), 2);
  }
  return root_of(square);
}

Interval trace_of(const Matrix& matrix) {
  Interval trace = exactly(0);
  for (Index i = 0; i < matrix.rows(); ++i) trace = trace + exactly(matrix(i, i));
  return trace;
}

/// The distances y between two spheres, and the most that tr D - l - chi(y^2) is there.
struct Shell {
  Interval distances;
  double push;
};

/// Shells from the centre outwards, 5 % thick up to `finest_until`. A convex chi lies above any of
/// its secants outside the secant's own ends. Empty if chi is not finite where it matters.
std::vector<Shell> shells_of(const std::function<double(double)>& profile, Interval noise,
                             double innermost, double finest_until) {
  std::vector<double> squares{innermost * innermost};
  std::vector<Interval> values{Interval::around(profile(squares[0]), profile_rounding)};
  while (squares.back() < farthest * farthest) {
    const double square =
        squares.back() * (squares.back() < finest_until * finest_until ? 1.1 : 1.5);
    const double value = profile(square);
    // Past its overflow chi only rises.
    if (value > farthest * farthest && squares.size() > 2) break;
    if (!std::isfinite(value)) return {};
    squares.push_back(square);
    values.push_back(Interval::around(value, profile_rounding));
  }
  const auto least_by_secant = [&](std::size_t from, std::size_t to, Interval over) {
    const Interval slope =
        (values[to] - values[from]) * inverse_of(exactly(squares[to]) - exactly(squares[from]));
    return values[to] + slope * (over - exactly(squares[to]));
  };
  std::vector<Shell> shells;
  const auto add = [&](std::size_t from, std::size_t to, Interval over) {
    shells.push_back({root_of(over), (noise - least_by_secant(from, to, over)).hi});
  };
  add(1, 2, {0, squares[1]});
  for (std::size_t k = 1; k + 1 < squares.size(); ++k) add(k - 1, k, {squares[k], squares[k + 1]});
  return shells;
}

/// The most that psi - lambda is on a shell. As y grows, tanh(theta y) / y falls, and it lies
/// between theta / sqrt(1 + theta^2 y^2) and the lesser of theta and 1 / y.
double growth_on(const Shell& shell, double theta, double noise) {
  const Interval ratio =
      shell.push > 0
          ? exactly(std::min(theta, inverse_of(exactly(shell.distances.lo)).hi))
          : theta * inverse_of(root_of(exactly(1) + proof::power_of_nonnegative(
                                                        theta * exactly(shell.distances.hi), 2)));
  return (theta * (theta * exactly(noise) + shell.push * ratio)).hi;
}

/// F of the lemma, with log(2 + 2 u) for arcosh(1 + u).
const Formula& radius_formula() {
  static const Formula radius(
      "(0.69314718056 + logsumexp(0, logsumexp(log_start - lambda*t, log_source"
      " + log(1e-300 + abs(expm1(-abs(lambda)*t)/lambda)) + max(0, -lambda*t)) - log(mass)))/theta",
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
                                       double horizon) {
  const Constants& constants = dynamics.constants();
  const std::optional<Matrix> diffusion = dynamics.constant_diffusion();
  if (!constants.moment_profile || !diffusion) return std::nullopt;
  const double noise = proof::spectrum(*diffusion).hi;
  const Interval offset = distance_between(start.mean, constants.center) + exactly(start.radius);
  const double spread = std::sqrt(start.variance + 2 * noise * horizon) + 1e-6 * offset.hi;
  const std::vector<Shell> shells =
      shells_of(constants.moment_profile, trace_of(*diffusion) - exactly(noise), 1e-4 * spread,
                1e9 * (spread + offset.hi));
  if (shells.empty()) return std::nullopt;

  const Formula logarithm("log(x)", {{"x"}});
  proof::Enclosure log_of(logarithm.expressions().graph, logarithm.expressions().roots);
  std::vector<std::array<double, 4>> choices;
  std::vector<double> growths(shells.size());
  for (int k = 0; k < thetas; ++k) {
    const double theta = 0.1 / spread * std::pow(1.5, k);
    const double log_start = (theta * (offset + theta / 2 * exactly(start.variance))).hi;
    for (std::size_t j = 0; j < shells.size(); ++j) growths[j] = growth_on(shells[j], theta, noise);
    const double most = std::ranges::max(growths);
    // With lambda = -growth outside a sphere, psi is positive only inside it, where cosh is small.
    double outside = -INFINITY;
    double last_lambda = INFINITY;
    for (std::size_t j = shells.size(); j-- > 0;) {
      outside = std::max(outside, growths[j]);
      const double inner = shells[j].distances.lo;
      const bool worth_trying = j % 2 == 0 && inner < 1e9 * (spread + offset.hi);
      if (!worth_trying || outside == 0) continue;
      const Interval excess = exactly(std::max((exactly(most) - exactly(outside)).hi, 1e-200));
      // The same lambda from a smaller sphere has a smaller B.
      if (-outside == last_lambda) choices.pop_back();
      last_lambda = -outside;
      choices.push_back(
          {theta, last_lambda, (log_of(excess) + theta * exactly(inner)).hi, log_start});
    }
  }
  if (choices.empty()) return std::nullopt;
  return TailLemma(constants.center,
                   Eigen::Map<Matrix>(choices[0].data(), 4, std::ssize(choices)).transpose());
}

double TailLemma::radius(double time, double mass) const {
  Matrix points(choices_.rows(), 6);
  points << choices_, Vector::Constant(choices_.rows(), time),
      Vector::Constant(choices_.rows(), mass);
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
