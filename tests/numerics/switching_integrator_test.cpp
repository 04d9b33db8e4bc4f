#include "numerics/ode/switching_integrator.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace gaussgap {
namespace {

/// y' = cos(t) - stiffness (y - sin(t)), which sin(t) solves.
struct DrivenDecay final : OdeSystem {
  explicit DrivenDecay(double stiffness) : stiffness(stiffness) {}

  void rate(double time, const Vector& state, Vector& rate) override {
    ++rates;
    rate.setConstant(1, std::cos(time) - stiffness * (state[0] - std::sin(time)));
  }
  void in_tolerances(const Vector& /*state*/, VectorOut change) const override { change /= 1e-9; }

  double stiffness;
  int rates = 0;
};

TEST(SwitchingIntegrator, InterpolatesMildAndStiffSolutionsAtABoundedCost) {
  for (const double stiffness : {1.0, 1e8}) {
    DrivenDecay system(stiffness);
    SwitchingIntegrator integrator(system);
    integrator.begin(0, Vector::Zero(1), 5);
    for (int k = 0; k <= 1000; ++k) {
      ASSERT_NEAR(integrator.advance_to(k / 200.0)[0], std::sin(k / 200.0), 2e-8) << stiffness;
    }
    EXPECT_LT(system.rates, 1500) << stiffness;
  }
}

}  // namespace
}  // namespace gaussgap
