#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>
#include <sstream>

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "cli/launch.hpp"
#include "input/hdf5.hpp"
#include "parallel/rendezvous.hpp"
#include "parallel/runtime.hpp"
#include "sweep/deadline.hpp"
#include "target/library_potential.hpp"

namespace gaussgap {
namespace {

std::vector<Command (*)()>& command_makers() {
  static std::vector<Command (*)()> makers;
  return makers;
}

void add_argument(CLI::App& command, const Argument& argument) {
  if (const auto* flag = std::get_if<bool*>(&argument.variable)) {
    command.add_flag(argument.names, **flag, argument.help);
    return;
  }
  const auto add = [&](auto* variable) {
    return command.add_option(argument.names, *variable, argument.help);
  };
  std::visit(add, argument.variable)
      ->allow_extra_args(false)
      ->required(!argument.names.starts_with('-') && !argument.optional);
}

/// CLI11's own lists would also swallow the file names that follow them.
void join_numbers_after(const std::string& option, std::vector<std::string>& words) {
  for (std::size_t k = 0; k < words.size(); ++k) {
    while (words[k] == option && k + 2 < words.size() && CLI::Number(words[k + 2]).empty()) {
      words[k + 1] += "," + words[k + 2];
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(k) + 2);
    }
  }
}

/// A command that only prints.
Command printing(const std::string& output, const std::string& errors, Exit status) {
  return {.run = [=](const Communicator& ranks) {
    if (ranks.is_root()) {
      fmt::print("{}", output);
      fmt::print(stderr, "{}", errors);
    }
    return status;
  }};
}

/// The command that the words ask for, with its arguments read. Needs no MPI.
Command read_command_line(std::vector<std::string> words) {
  CLI::App app("How far a Gaussian approximation is from the truth, in Wasserstein-2 distance.",
               "gaussgap");
  app.set_version_flag("--version", "gaussgap " GAUSSGAP_VERSION);
  app.footer(
      "PETSc options follow --. Exit status: 0 done, 1 failed, 2 bad input, 3 stopped early.");
  app.require_subcommand(0, 1);
  std::vector<Command> commands;
  for (const auto make : command_makers()) commands.push_back(make());
  std::ranges::sort(commands, {}, &Command::name);
  for (const Command& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.help);
    for (const Argument& argument : command.arguments) {
      add_argument(parser, argument);
      if (argument.takes_numbers) join_numbers_after(argument.names, words);
    }
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    std::ostringstream output;
    std::ostringstream errors;
    const int code = app.exit(error, output, errors);
    return printing(output.str(), errors.str(), code == 0 ? Exit::done : Exit::bad_input);
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command;
  }
  return printing("", app.help(), Exit::bad_input);
}

Exit run_and_report(const Command& command) {
  const Communicator ranks = Communicator::world();
  const Communicator rendezvous = ranks.split(0);
  Exit status = Exit::failed;
  try {
    status = command.run(ranks);
    ranks.agree([] {
      if (std::fflush(stdout) != 0) throw StorageError("cannot write to standard output");
    });
  } catch (const std::exception& error) {
    meet_after_failure(rendezvous, error.what());
    const std::string remark = take_library_remark(ranks);
    if (ranks.is_root())
      fmt::print(stderr, "gaussgap: {}{}{}\n", error.what(), remark.empty() ? "" : "\n", remark);
    status = dynamic_cast<const InputError*>(&error) != nullptr ? Exit::bad_input : Exit::failed;
  }
  // The first rank to exit with a failure makes mpirun kill the rest.
  return static_cast<Exit>(ranks.broadcast(static_cast<int>(status)));
}

}  // namespace

CommandRegistration::CommandRegistration(Command (*make)()) { command_makers().push_back(make); }

}  // namespace gaussgap

int main(int argc, char** argv) {
  using namespace gaussgap;
  try {
    listen_for_stop_signal();
    // Past a limit on file size a write then fails with an error, like one to a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
    const std::vector<std::string> words(argv + 1, argv + argc);
    const auto divider = std::ranges::find(words, "--");
    const Command command = read_command_line({words.begin(), divider});
    const int ranks = prepare_launch(command.name.empty() || command.name == "check" ||
                                     command.name == "show" || command.name == "keys");
    hdf5::initialise();
    const Runtime runtime({divider == words.end() ? divider : divider + 1, words.end()},
                          command.needs_mpi_in_threads(ranks));
    listen_for_stop_signal();  // Some transports install handlers of their own.
    return static_cast<int>(run_and_report(command));
  } catch (const std::exception& error) {
    std::cerr << "gaussgap: " << error.what() << '\n';
    return static_cast<int>(Exit::failed);
  }
}
