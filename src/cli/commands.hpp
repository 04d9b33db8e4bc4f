#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "parallel/communicator.hpp"

namespace gaussgap {

enum class Exit { done = 0, failed = 1, bad_input = 2, stopped = 3 };

/// One argument of a command, and the variable that receives it.
struct Argument {
  /// "CASE" for a required positional one, "-o,--output" for an option.
  std::string names;
  std::string help;
  /// A bool is a flag; a vector takes one value each time the option is given.
  std::variant<std::string*, bool*, int*, std::vector<std::string>*> variable;
  /// Whether further numbers after the option's value join it, with commas between them.
  bool takes_numbers = false;
  bool optional = false;  ///< of a positional one
};

/// A command, described without CLI11, whose header is slow to compile. `run` owns the variables
/// that the arguments point to.
struct Command {
  std::string name;
  std::string help;
  std::vector<Argument> arguments;
  /// Collective over all ranks; only the first prints. main() reports what it throws.
  std::function<Exit(const Communicator&)> run;
  /// Asked before MPI starts: whether it may call MPI from a second thread on so many ranks, or on
  /// an unknown number if that is 0.
  std::function<bool(int ranks)> needs_mpi_in_threads = [](int /*ranks*/) { return false; };
};

/// A command registers itself in its own file, by a constant at namespace scope.
struct CommandRegistration {
  explicit CommandRegistration(Command (*make)());
};

}  // namespace gaussgap
