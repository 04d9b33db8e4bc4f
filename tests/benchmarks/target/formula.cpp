// Prints the CPU nanoseconds a point of a formula's gradient, the CPU milliseconds of the proof of
// its constants, and the sum of the squared gradients. Usage: bench_formula POTENTIAL DIMENSION
#include <fmt/format.h>

#include <cmath>
#include <ctime>

#include "target/formula_potential.hpp"

int main(int count, char** arguments) {
  using namespace gaussgap;
  if (count != 3) return 2;
  const Index dimension = std::stoi(arguments[2]);
  const FormulaPotential potential(arguments[1], dimension);
  Matrix points(4096, dimension);
  for (Index k = 0; k < points.size(); ++k) points(k) = 3 * std::sin(static_cast<double>(k));
  Matrix gradients(points.rows(), dimension);

  const auto seconds = [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
  double evaluated = 0;
  const double start = seconds();
  while (seconds() < start + 0.3) {
    for (int repeat = 0; repeat < 20; ++repeat) potential.gradient(points, gradients);
    evaluated += 20 * static_cast<double>(points.rows());
  }
  const double middle = seconds();
  potential.constants();
  fmt::print("{} {} {}\n", 1e9 * (middle - start) / evaluated, 1e3 * (seconds() - middle),
             gradients.squaredNorm());
}
