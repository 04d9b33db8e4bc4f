#include "numerics/ode/ode_integrator.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <utility>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

class CountedSystem final : public OdeSystem {
 public:
  using Rate = std::function<Vector(double, const Vector&)>;
  explicit CountedSystem(Rate rate) : rate_(std::move(rate)) {}

  void rate(double time, const Vector& state, Vector& rate) override {
    ++evaluations;
    rate = rate_(time, state);
  }
  void in_tolerances(const Vector& state, VectorOut change) const override {
    change.array() /= 1e-8 * (1 + state.array().abs());
  }

  int evaluations = 0;

 private:
  Rate rate_;
};

TEST(OdeIntegrator, InterpolatesWithinTheToleranceAtAnyStiffness) {
  for (const double stiffness : {0.0, 1.0, 1e3, 1e9}) {
    CountedSystem system([&](double time, const Vector& state) {
      return Vector::Constant(1, std::cos(time) - stiffness * (state[0] - std::sin(time)));
    });
    OdeIntegrator integrator(system, 0, Vector::Zero(1), 20);
    for (int i = 0; i <= 2000; ++i) {
      ASSERT_NEAR(integrator.advance_to(0.01 * i)[0], std::sin(0.01 * i), 3e-8) << stiffness;
    }
    EXPECT_LT(system.evaluations, 1500) << stiffness;
  }
}

TEST(OdeIntegrator, SolvesRobertsonsKinetics) {
  CountedSystem system([](double, const Vector& y) {
    const double first = -0.04 * y[0] + 1e4 * y[1] * y[2];
    const double third = 3e7 * y[1] * y[1];
    return Vector{{first, -first - third, third}};
  });
  OdeIntegrator integrator(system, 0, Vector{{1, 0, 0}}, 40);
  EXPECT_NEAR(integrator.advance_to(40)[0], 0.7158270687, 1e-8);
}

TEST(OdeIntegrator, StopsAtABlowUp) {
  CountedSystem system([](double, const Vector& state) { return Vector(state.cwiseAbs2()); });
  OdeIntegrator integrator(system, 0, Vector::Ones(1), 2);
  EXPECT_THROW(integrator.advance_to(2), ComputeError);
  EXPECT_NEAR(integrator.step_end(), 1, 1e-7);
}

TEST(OdeIntegrator, GivesUpSoonOnARateThatHoldsItOnAJump) {
  CountedSystem system(
      [](double, const Vector& state) { return Vector::Constant(1, state[0] > 0 ? -1 : 2); });
  OdeIntegrator integrator(system, 0, Vector::Ones(1), 2);
  EXPECT_THROW(integrator.advance_to(2), ComputeError);
  EXPECT_LT(system.evaluations, 1000000);
}

TEST(OdeIntegrator, RetreatsFromAStepWhoseRateIsUndefined) {
  bool refused = false;
  CountedSystem system([&](double time, const Vector& state) {
    if (time > 1 && !std::exchange(refused, true)) throw ComputeError("undefined");
    return Vector(-state);
  });
  OdeIntegrator integrator(system, 0, Vector::Ones(1), 2);
  EXPECT_NEAR(integrator.advance_to(2)[0], std::exp(-2.0), 1e-8);
  EXPECT_TRUE(refused);
}

}  // namespace
}  // namespace gaussgap
