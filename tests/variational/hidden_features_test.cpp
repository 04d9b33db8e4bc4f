#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"
#include "target/time_features.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap {
namespace {

const double root_pi = std::sqrt(std::numbers::pi);

FormulaDrift line_drift(const std::string& drift, const std::string& diffusion = "1") {
  return {Formula(drift, {drift_symbols(1)}), Formula(diffusion, {drift_symbols(1)})};
}

Gaussian line_law(double mean, double variance) {
  return {Vector::Constant(1, mean), Matrix::Constant(1, 1, variance)};
}

Gaussian flowed(const Dynamics& dynamics, const Gaussian& start, double duration,
                const LambertOptions& options = {}) {
  return LambertFlow(dynamics, start, duration, options, Communicator::self()).advance_to(duration);
}

/// Pulses of area 1 about the time c, with the width w.
std::vector<std::string> unit_pulses(double c, double w) {
  const std::string s = fmt::format("((t - {})/{})", c, w);
  return {fmt::format("exp(-{}^2)/{}", s, w * root_pi),
          fmt::format("max(0, 1 - abs({}))/{}", s, w),
          fmt::format("(1 + sign(1 - abs({})))/{}", s, 4 * w),
          fmt::format("(sign({0} + 1) - sign({0} - 1))/{1}", s, 4 * w),
          fmt::format("(tanh({0} + 3) - tanh({0} - 3))/{1}", s, 12 * w),
          fmt::format("1/cosh({})^2/{}", s, 2 * w),
          fmt::format("(1 + {}^2)^-3/{}", s, 3 * std::numbers::pi * w / 8)};
}

TEST(HiddenFeatures, TheFlowFeelsPulsesOfAnyShapeAndLength) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit;
  for (int trial = 0; trial < 8; ++trial) {
    const double centre = 1 + 8 * unit(random);
    for (const std::string& pulse : unit_pulses(centre, std::pow(10, -3 - 4 * unit(random)))) {
      const double decay = std::exp(-0.1 * (10 - centre));
      EXPECT_NEAR(flowed(line_drift("-0.1*x0 + " + pulse), line_law(0, 10), 10).mean()[0], decay,
                  1e-5)
          << pulse;
      EXPECT_NEAR(flowed(line_drift("0", pulse), line_law(0, 1), 10).covariance()(0), 3, 1e-5)
          << pulse;
    }
  }
}

TEST(HiddenFeatures, AFilterFeelsAPulseOnItsOwnClock) {
  for (const std::string& pulse : unit_pulses(1003.3, 1e-5)) {
    const LambertOptions options{.cubature = true, .clock_offset = 1000};
    EXPECT_NEAR(flowed(line_drift(pulse), line_law(0, 1), 10, options).mean()[0], 1, 1e-5) << pulse;
  }
}

TEST(HiddenFeatures, TheFlowFeelsAPulseWhoseTimeDependsOnThePlace) {
  // It is too weak to move the law while it passes, so the mean gains its area.
  const FormulaDrift dynamics =
      line_drift(fmt::format("exp(-((t - 3.37 - 1e-4*x0)/1e-4)^2)/{}", 1e-1 * root_pi), "0");
  EXPECT_NEAR(flowed(dynamics, line_law(0, 1), 10).mean()[0], 1e-3, 2e-6);
}

TEST(HiddenFeatures, AMeanThatComesFromAfarStopsAtABarrier) {
  // The slope -1 carries the law over 1e7 standard deviations, to a barrier of a few hundred.
  const Langevin dynamics(std::make_shared<FormulaPotential>("-x0 + exp(-((x0 - 1000)/0.01)^2)", 1),
                          1e14);
  EXPECT_NEAR(flowed(dynamics, line_law(0, 1e-8), 2000).mean()[0], 999.975, 0.005);
}

TEST(HiddenFeatures, QuadratureFindsABumpOfAnyWidthUnderAnyLaw) {
  std::mt19937_64 random(2);
  std::uniform_real_distribution<double> entry(-1, 1);
  for (int trial = 0; trial < 16; ++trial) {
    const Index size = 1 + trial % 4;
    const double width = std::pow(10, -3 + 1.5 * entry(random));
    Matrix factor = Matrix::Identity(size, size);
    for (double& value : as_span(factor)) value += 0.4 * entry(random);
    const Gaussian law(Vector::Constant(size, 3 * entry(random)), factor * factor.transpose());
    const Vector centre =
        law.mean() + factor * Vector::NullaryExpr(size, [&] { return entry(random); }).eval();
    std::string square = "0";
    for (Index i = 0; i < size; ++i) square += fmt::format(" + (x{} - {})^2", i, centre[i]);
    std::vector<std::string> drift(size, "0");
    drift[0] = fmt::format("exp(-({})/{}^2)/{}", square, width, std::pow(root_pi * width, size));
    const FormulaDrift dynamics(Formula(drift, {drift_symbols(size)}), Matrix(law.covariance()));
    // The bump is a normal density, so its mean is one too.
    const Gaussian blurred(law.mean(),
                           law.covariance() + width * width / 2 * Matrix::Identity(size, size));
    const double exact = std::exp(blurred.log_density(Matrix(centre.transpose()))[0]);
    const Expectations found =
        ExpectationSolver(dynamics, Communicator::self())(law, 0, {1e-8, false});
    EXPECT_NEAR(-found.mean[0] / exact, 1, 1e-5) << drift[0];
  }
}

TEST(HiddenFeatures, StretchesAreShortOnlyWhileAPulsePassesThroughTheBox) {
  const FormulaDrift dynamics = line_drift("exp(-((t - 5 - 0.01*x0)/1e-3)^2)");
  TimeFeatures features(dynamics, 1);
  EXPECT_TRUE(features.empty());
  features.watch(Vector::Constant(1, -1), Vector::Constant(1, 1), 10);
  int stretches = 0;
  for (double now = 0; now < 10; ++stretches) {
    const double end = features.stretch(now, 10).end;
    if (end > 4.989 && now < 5.011) {
      EXPECT_LT(end - now, 1e-3);
    }
    now = end;
  }
  EXPECT_LT(stretches, 300);
}

}  // namespace
}  // namespace gaussgap
