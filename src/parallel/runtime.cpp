#include "parallel/runtime.hpp"

#include <fmt/ranges.h>
#include <slepcsys.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "parallel/petsc.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap {
namespace {

/// The options that this rank has not read, apart from those that PETSc reads as it ends.
std::vector<std::string> options_left() {
  constexpr std::array read_last{"options_", "log_",      "malloc_",        "memory_",
                                 "objects_", "citations", "get_total_flops"};
  PetscInt count = 0;
  char** names = nullptr;
  char** values = nullptr;
  check_petsc(PetscOptionsLeftGet(nullptr, &count, &names, &values));
  std::vector<std::string> left(names, names + count);
  check_petsc(PetscOptionsLeftRestore(nullptr, &count, &names, &values));
  std::erase_if(left, [&](const std::string& name) {
    return std::ranges::any_of(read_last, [&](const char* word) { return name.starts_with(word); });
  });
  return left;
}

}  // namespace

Runtime::Runtime(std::vector<std::string> petsc_options, bool mpi_in_threads)
    : arguments_(std::move(petsc_options)) {
  // A stray .petscrc would change results without leaving a trace in them.
  arguments_.insert(arguments_.begin(), {"gaussgap", "-skip_petscrc", "-no_signal_handler"});
  for (std::string& argument : arguments_) pointers_.push_back(argument.data());
  pointers_.push_back(nullptr);
  int count = static_cast<int>(arguments_.size());
  char** values = pointers_.data();
  PETSC_MPI_THREAD_REQUIRED = mpi_in_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
  check_petsc(SlepcInitialize(&count, &values, nullptr, nullptr));
  catch_petsc_errors();
  register_petsc_log();
}

Runtime::~Runtime() { static_cast<void>(SlepcFinalize()); }

std::vector<std::string> unused_petsc_options(const Communicator& ranks) {
  const std::vector<std::string> mine = options_left();
  std::string first_ranks = fmt::format("{}", fmt::join(mine, " "));
  ranks.broadcast(first_ranks);
  std::vector<std::string> unused;
  std::istringstream names(first_ranks);
  for (std::string name; names >> name;) {
    if (!ranks.any(std::ranges::find(mine, name) == mine.end())) unused.push_back("-" + name);
  }
  return unused;
}

}  // namespace gaussgap
