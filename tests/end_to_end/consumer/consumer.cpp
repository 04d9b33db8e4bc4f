// Prints the squared W2 between two unit masses, three cells apart.
#include <iostream>
#include <vector>

#include "parallel/runtime.hpp"
#include "transport/exact.hpp"

int main() {
  const gaussgap::Runtime runtime;
  const gaussgap::Grid line{{{.lower = 0, .upper = 4, .cells = 4}}};
  const std::vector<double> source{1, 0, 0, 0};
  const std::vector<double> target{0, 0, 0, 1};
  std::cout << gaussgap::transport::solve_exact(line, source, target).w2_squared << '\n';
}
