#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/errors.hpp"
#include "particles/mala.hpp"
#include "particles/svgd.hpp"
#include "particles/ula.hpp"
#include "particles/ula_bound.hpp"
#include "target/formula_potential.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap::samplers_test {
namespace {

using ::testing::HasSubstr;

Langevin langevin(const std::string& potential, Index dimension = 1, double beta = 1) {
  return {std::make_shared<FormulaPotential>(potential, dimension), beta};
}

Gaussian isotropic(Index dimension, double mean, double variance) {
  return {Vector::Constant(dimension, mean), variance * Matrix::Identity(dimension, dimension)};
}

struct PlainSvgd : Svgd {
  PlainSvgd(const Dynamics& dynamics, Cloud start, const ParticleOptions& options)
      : Svgd(dynamics, std::move(start), options, SvgdKernel::plain) {}
};

template <class Sampler>
Sampler run(const Dynamics& dynamics, const Gaussian& start, Index particles, double step,
            Index steps, const Communicator& ranks = Communicator::world()) {
  Sampler sampler(dynamics, Cloud(start, particles, 1, ranks), {step, 1, step * double(steps)});
  sampler.advance_to(steps);
  return sampler;
}

template <class Sampler>
std::string fault(const Dynamics& dynamics, const Gaussian& start, double step, Index steps) {
  try {
    run<Sampler>(dynamics, start, 100, step, steps);
  } catch (const ComputeError& error) {
    return error.what();
  }
  return "no error";
}

TEST(Samplers, UlaAndMalaSettleAtTheirVariances) {
  const Langevin dynamics = langevin("x0^2/2", 1, 4);
  const Gaussian start = isotropic(1, 3, 2);
  const Moments ula = run<Ula>(dynamics, start, 100'000, 0.5, 30).cloud().moments();
  EXPECT_NEAR(4 * ula.covariance(0, 0), 1 / (1 - 0.25), 0.02);
  const Mala mala = run<Mala>(dynamics, isotropic(1, 0.2, 0.3), 100'000, 0.5, 40);
  EXPECT_NEAR(4 * mala.cloud().moments().covariance(0, 0), 1, 0.015);
  // At equilibrium the rate is (2 / pi) atan(sqrt(8 / h^3)).
  EXPECT_NEAR(mala.acceptance_rate(), 2 / M_PI * std::atan(8), 0.003);
}

TEST(Samplers, UlaAndSvgdConvergeAtFirstOrder) {
  const Langevin cold = langevin("x0^2/2", 1, 1e12);
  const Langevin quartic = langevin("x0^4/4");
  const auto ula_error = [&](Index steps) {
    const Ula ula = run<Ula>(cold, isotropic(1, 1, 1e-14), 16, 1.0 / double(steps), steps);
    return ula.cloud().moments().mean[0] - std::exp(-1);
  };
  EXPECT_NEAR(ula_error(20) / ula_error(40), 2, 0.05);
  const auto svgd = [&](Index steps) {
    return run<Svgd>(quartic, isotropic(1, 1, 0.3), 30, 1.0 / double(steps), steps)
        .cloud()
        .gather();
  };
  EXPECT_NEAR((svgd(20) - svgd(40)).norm() / (svgd(40) - svgd(80)).norm(), 2, 0.15);
}

TEST(Samplers, SvgdApproachesTheTargetAsParticlesGrow) {
  const Langevin dynamics = langevin("(x0 - 1)^2/2 + (x1 - 1)^2/2", 2, 0.5);
  double error = 1;
  for (const Index particles : {10, 50, 250}) {
    const Moments moments =
        run<PlainSvgd>(dynamics, isotropic(2, 0, 1), particles, 0.5, 600).cloud().moments();
    const double next = bures_distance(moments, isotropic(2, 1, 2).moments());
    EXPECT_LT(next, 0.7 * error);
    error = next;
  }
  EXPECT_LT(error, 0.06);
}

TEST(SamplersParallel, PlainSvgdStepMatchesItsDefinition) {
  const Langevin dynamics = langevin("x0^4/4 + x0*x1 + x1^2", 2, 3);
  const Gaussian start = isotropic(2, 0.5, 1);
  constexpr Index count = 131;
  const Matrix before = run<Svgd>(dynamics, start, count, 0.1, 0).cloud().gather();
  std::vector<double> distances;
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < i; ++j) distances.push_back((before.row(i) - before.row(j)).norm());
  }
  std::ranges::sort(distances);
  const double width = std::pow(distances[distances.size() / 2], 2) / std::log(count);
  Matrix drifts(count, 2);
  dynamics.drift(before, 0, drifts);
  Matrix expected = before;
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j) {
      const Matrix gap = before.row(i) - before.row(j);
      expected.row(i) += 0.1 / count * std::exp(-gap.squaredNorm() / width) *
                         (drifts.row(j) + 2 / (3 * width) * gap);
    }
  }
  EXPECT_LT((run<PlainSvgd>(dynamics, start, count, 0.1, 1).cloud().gather() - expected).norm(),
            1e-13);
}

template <class Sampler>
void expect_same_particles(const Dynamics& dynamics, Index particles) {
  const Gaussian start(Vector{{0.1, 0.2}}, Matrix{{0.5, 0.2}, {0.2, 0.3}});
  Sampler divided = run<Sampler>(dynamics, start, particles, 0.01, 3);
  divided.advance_to(10);
  const auto alone = run<Sampler>(dynamics, start, particles, 0.01, 10, Communicator::self());
  EXPECT_EQ(divided.cloud().gather(), alone.cloud().positions());
}

TEST(SamplersParallel, ParticlesDependOnNeitherRanksNorStops) {
  std::srand(1);
  const Langevin regression(
      std::make_shared<Regression>(logistic_loss(), Matrix::Random(19, 2), Vector::Zero(19), 1,
                                   std::vector<std::string>{"a", "b"}),
      1);
  for (const Langevin& dynamics : {langevin("exp(x0) + log(cosh(x0 - x1))", 2), regression}) {
    for (const Index particles : {3, 1001}) {
      expect_same_particles<Ula>(dynamics, particles);
      expect_same_particles<Mala>(dynamics, particles);
    }
  }
}

TEST(SamplersParallel, FaultsNameTheTimeAndTheCause) {
  const Langevin stiff = langevin("x0^2/2 + x1^2/4 + x2^2/8", 3);
  EXPECT_THAT(fault<Ula>(stiff, isotropic(3, 0, 1), 2.01, 5),
              HasSubstr("at t = 0 the step 2.01 is past the stable range"));
  EXPECT_EQ(fault<Ula>(stiff, isotropic(3, 0, 1), 1.99, 100), "no error");
  EXPECT_EQ(fault<Ula>(langevin("abs(x0)"), isotropic(1, 0, 1e-12), 0.5, 100), "no error");
  EXPECT_THAT(fault<Ula>(langevin("sqrt(x0)"), isotropic(1, 1, 0.01), 0.1, 100),
              HasSubstr("is not finite"));
  EXPECT_THAT(fault<Mala>(langevin("x0 - log(x0)"), isotropic(1, 0, 1), 0.1, 1),
              HasSubstr("at t = 0 the potential is not finite"));
  EXPECT_EQ(fault<Mala>(langevin("x0 - log(x0)"), isotropic(1, 2, 0.01), 0.3, 100), "no error");
  for (const double step : {20.0, 100.0}) {
    EXPECT_THAT(fault<Svgd>(stiff, isotropic(3, 1, 1), step * 3, 200), HasSubstr("stable range"));
    EXPECT_THAT(fault<PlainSvgd>(stiff, isotropic(3, 1, 1), step * 3, 200),
                HasSubstr("stable range"));
  }
}

TEST(UlaBound, CoversGaussianChainsAndMeetsItsAccuracy) {
  const double beta = 2.5;
  const Vector curvatures{{0.5, 4.0}};
  const Moments target{Vector::Zero(2), (beta * curvatures).cwiseInverse().asDiagonal()};
  for (const double step : {0.25, 0.01}) {
    Moments law = isotropic(2, 3, 0.1).moments();
    const UlaBound bound{0.5, 4, beta, 2, bures_distance(law, target)};
    for (int k = 0; k < 300; ++k) {
      EXPECT_GE(bound.after(k, step), bures_distance(law, target));
      const Vector factors = 1 - step * curvatures.array();
      law.mean.array() *= factors.array();
      law.covariance.diagonal() =
          law.covariance.diagonal().array() * factors.array().square() + 2 * step / beta;
    }
    EXPECT_EQ(bound.after(10, 0.26), INFINITY);
    EXPECT_NEAR(bound.after(bound.steps_for(0.1, bound.step_for(0.1)), bound.step_for(0.1)), 0.0999,
                0.0001);
  }
}

}  // namespace
}  // namespace gaussgap::samplers_test
