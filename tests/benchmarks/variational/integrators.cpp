// The Gaussian flow by OdeIntegrator and by PETSc's TS, on the same right-hand side. Each is run at
// falling tolerances until its error at 100 output times is below 1e-6; the table gives that run.

#include <fmt/format.h>
#include <petscts.h>

#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include "parallel/petsc.hpp"
#include "parallel/runtime.hpp"
#include "target/formula_potential.hpp"
#include "variational/lambert_system.hpp"

namespace gaussgap {
namespace {

constexpr int outputs = 100;
constexpr double most_seconds = 3;

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

struct Problem {
  std::string name;
  std::string potential;
  Index dimension;
  double end;

  Vector start() const {
    return pack_moments({Vector::Constant(dimension, 2), Matrix::Identity(dimension, dimension)});
  }
};

using Path = std::vector<Vector>;

Path by_collocation(const Problem& problem, const Dynamics& dynamics, double tolerance) {
  LambertSystem system(dynamics, {.tolerance = tolerance}, Communicator::self());
  OdeIntegrator integrator(system, 0, problem.start(), problem.end);
  Path path;
  for (int i = 1; i <= outputs; ++i)
    path.push_back(integrator.advance_to(problem.end * i / outputs));
  return path;
}

struct RateContext {
  LambertSystem system;
  double deadline = cpu_seconds() + most_seconds;
  Index calls = 0;
};

PetscErrorCode petsc_rate(TS /*stepper*/, PetscReal time, Vec state, Vec rate, void* pointer) {
  auto& context = *static_cast<RateContext*>(pointer);
  if (++context.calls % 64 == 0 && cpu_seconds() > context.deadline) return PETSC_ERR_USER;
  PetscInt size = 0;
  const PetscScalar* values = nullptr;
  PetscScalar* rates = nullptr;
  PetscCall(VecGetSize(state, &size));
  PetscCall(VecGetArrayRead(state, &values));
  Vector result = Vector::Constant(size, 1e10);  // makes the stepper retreat from a singular law
  try {
    context.system.rate(time, Eigen::Map<const Vector>(values, size), result);
  } catch (const std::runtime_error&) {
    result.setConstant(1e10);
  }
  PetscCall(VecRestoreArrayRead(state, &values));
  PetscCall(VecGetArrayWrite(rate, &rates));
  std::copy(result.begin(), result.end(), rates);
  return VecRestoreArrayWrite(rate, &rates);
}

/// Implicit steppers get a dense Jacobian by differences in few dimensions, and none in many.
Path by_petsc(const Problem& problem, const Dynamics& dynamics, double tolerance, TSType type) {
  RateContext context{{dynamics, {}, Communicator::self()}};
  Vector state = problem.start();
  Vector output(state.size());
  const auto size = static_cast<PetscInt>(state.size());
  PetscHandle<Vec, VecDestroy> solution;
  PetscHandle<Vec, VecDestroy> interpolated;
  PetscHandle<Mat, MatDestroy> jacobian;
  PetscHandle<TS, TSDestroy> stepper;
  check_petsc(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, size, state.data(), solution.out()));
  check_petsc(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, size, output.data(), interpolated.out()));
  check_petsc(TSCreate(PETSC_COMM_SELF, stepper.out()));
  check_petsc(TSSetType(stepper, type));
  check_petsc(TSSetRHSFunction(stepper, nullptr, petsc_rate, &context));
  if (std::string(type) == TSRK) {
    check_petsc(TSRKSetType(stepper, TSRK5DP));
  } else {
    check_petsc(TSBDFSetOrder(stepper, 5));
    SNES newton = nullptr;
    check_petsc(TSGetSNES(stepper, &newton));
    if (problem.dimension <= 4) {
      check_petsc(MatCreateSeqDense(PETSC_COMM_SELF, size, size, nullptr, jacobian.out()));
      check_petsc(SNESSetJacobian(newton, jacobian, jacobian, SNESComputeJacobianDefault, nullptr));
    } else {
      check_petsc(SNESSetUseMatrixFree(newton, PETSC_FALSE, PETSC_TRUE));
    }
    check_petsc(TSSetMaxSNESFailures(stepper, -1));
  }
  check_petsc(TSSetTolerances(stepper, tolerance / 10, nullptr, tolerance / 10, nullptr));
  check_petsc(TSSetTimeStep(stepper, 1e-7));
  check_petsc(TSSetMaxTime(stepper, 2 * problem.end));
  check_petsc(TSSetExactFinalTime(stepper, TS_EXACTFINALTIME_STEPOVER));
  check_petsc(TSSetSolution(stepper, solution));
  check_petsc(TSSetFromOptions(stepper));
  Path path;
  PetscReal time = 0;
  for (int i = 1; i <= outputs; ++i) {
    while (time < problem.end * i / outputs) {
      check_petsc(TSStep(stepper));
      check_petsc(TSGetTime(stepper, &time));
    }
    check_petsc(TSInterpolate(stepper, problem.end * i / outputs, interpolated));
    path.push_back(output);
  }
  return path;
}

std::string time_at_accuracy(const std::function<Path(double)>& solve, const Path& reference) {
  for (double tolerance = 1e-4; tolerance > 1e-11; tolerance /= 10) {
    double begin = cpu_seconds();
    double error = 0;
    try {
      const Path path = solve(tolerance);
      for (int i = 0; i < outputs; ++i) {
        error = std::max(error, (path[i] - reference[i]).cwiseAbs().maxCoeff());
      }
    } catch (const std::runtime_error&) {
      if (cpu_seconds() > begin + most_seconds) return fmt::format("> {:g}", 1000 * most_seconds);
      continue;
    }
    if (error > 1e-6) continue;
    double best = cpu_seconds() - begin;
    for (int repeat = 0; repeat < 10 && best < 0.03; ++repeat) {
      begin = cpu_seconds();
      solve(tolerance);
      best = std::min(best, cpu_seconds() - begin);
    }
    return fmt::format("{:.3g}", 1000 * best);
  }
  return "not reached";
}

std::string chain(Index dimension, double stiffest) {
  std::string text = "0";
  for (Index i = 0; i < dimension; ++i) {
    text += fmt::format(" + {}*x{}^2/2 + (x{} + x{})^4/40",
                        std::pow(stiffest, i / (dimension - 1.0)), i, i, (i + 1) % dimension);
  }
  return text;
}

void compare_integrators() {
  fmt::print(
      "| Problem | Collocation, ms | TS Dormand-Prince, ms | TS BDF 5, ms |\n|---|---|---|---|\n");
  for (const Problem& problem :
       {Problem{"1-D quartic, T = 10", "x0^2/2 + x0^4/4", 1, 10},
        Problem{"2-D quartic, T = 10", chain(2, 2), 2, 10},
        Problem{"2-D, curvatures 1 to 1e6, T = 10", chain(2, 1e6), 2, 10},
        Problem{"30-D, curvatures 1 to 2, T = 10", chain(30, 2), 30, 10},
        Problem{"30-D, curvatures 1 to 1e4, T = 10", chain(30, 1e4), 30, 10}}) {
    const Langevin dynamics(
        std::make_shared<FormulaPotential>(problem.potential, problem.dimension), 1);
    const Path reference = by_collocation(problem, dynamics, 1e-8);
    const auto petsc = [&](TSType type) {
      return time_at_accuracy(
          [&](double tolerance) { return by_petsc(problem, dynamics, tolerance, type); },
          reference);
    };
    fmt::print("| {} | {} | {} | {} |\n", problem.name,
               time_at_accuracy(
                   [&](double tolerance) { return by_collocation(problem, dynamics, tolerance); },
                   reference),
               petsc(TSRK), petsc(TSBDF));
  }
}

}  // namespace
}  // namespace gaussgap

int main() {
  const gaussgap::Runtime runtime;
  gaussgap::compare_integrators();
}
