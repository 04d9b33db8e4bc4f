#include "bounds/path_forcing.hpp"

#include <gtest/gtest.h>

#include "bounds/step_path.hpp"
#include "expectations/enclosed/path.hpp"
#include "target/annealed.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

std::shared_ptr<const Dynamics> langevin_in_plane(const std::string& potential) {
  return std::make_shared<Langevin>(std::make_shared<FormulaPotential>(potential, 2), 1.5);
}

void expect_slabs_cover_the_forcing(const Dynamics& dynamics) {
  const Gaussian start(Eigen::Vector2d(1, -0.5), Eigen::Matrix2d({{1, 0.7}, {0.7, 0.8}}));
  const Hypotheses hypotheses(dynamics, start.mean());
  ASSERT_TRUE(hypotheses.stein());
  // Under cubature the path has a misfit worth checking.
  LambertFlow flow(dynamics, start, 3, {.cubature = true}, Communicator::self());
  for (int step = 0; step < 8; ++step) {
    flow.step();
    const GaussianPath path = restricted(last_step_path(flow), -0.25, 0.25);
    const PathShape shape(path);
    const auto field = hypotheses.encloser()->along(path, 1e-5);
    const PathForcing forcing(path, shape, *field, hypotheses.noise_encloser().along(path, 1e-7),
                              hypotheses);
    for (const double half : {0.01, 0.8}) {
      const Forcing proved = forcing.on(shape.slab(0.1 - half, 0.1 + half).value()).proved;
      for (const double s : {0.1 - half, 0.1, 0.1 + half}) {
        const double time = path.middle_time + s * path.half_length;
        const Gaussian law = flow.at(time);
        const Expectations exact = flow.expectations(law, time, true);
        const Forcing truth = forcing_of(law, exact, hypotheses);
        for (const auto member :
             {&Forcing::residual_square, &Forcing::uncancelled, &Forcing::uncancelled_square,
              &Forcing::noise_square, &Forcing::curvature, &Forcing::anisotropic_noise_square,
              &Forcing::anisotropic_curvature}) {
          EXPECT_GE(proved.*member, truth.*member * (1 - 1e-6));
        }
        EXPECT_GE(proved.beta * hypotheses.noise()->at(time)(0, 0), 1);
        EXPECT_EQ(std::isfinite(proved.anisotropic_curvature),
                  hypotheses.hessian_range().has_value());
        const Moments wanted = flow.rate(law, time, exact);
        const Moments taken = flow.velocity_at(time);
        const double misfit =
            bures_speed(law, {taken.mean - wanted.mean, taken.covariance - wanted.covariance});
        EXPECT_GE(proved.misfit, misfit);
        if (half < 0.1) {
          EXPECT_LE(proved.plain(), 1.03 * std::hypot(misfit, std::sqrt(truth.residual_square)));
        }
      }
    }
  }
}

TEST(PathForcing, LiesAboveTheForcingAtEveryTimeOfASlab) {
  expect_slabs_cover_the_forcing(
      *langevin_in_plane("x0^2/2 + 2*x1^2 + (x0 + x1)^4/10 + log(1 + exp(2*x0))"));
}

TEST(PathForcing, DoesSoUnderAnnealingAndWithABoundedHessian) {
  const auto field = langevin_in_plane("x0^2/2 + 4*x1^2 + 4*log(1 + exp(x0 + 2*x1)) + cos(x0)");
  ASSERT_EQ(field->constants().least_hessian.rows(), 2);
  expect_slabs_cover_the_forcing(Annealed(field, Formula("1 + 3*t", {{"t"}}), 3));
}

}  // namespace
}  // namespace gaussgap
