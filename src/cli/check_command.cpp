#include <algorithm>

#include "cli/case_arguments.hpp"
#include "experiment/experiment.hpp"
#include "parallel/memory.hpp"
#include "sweep/survey.hpp"

namespace gaussgap {
namespace {

constexpr Index most_members_listed = 20;

Exit check_case(const CaseArguments& given, const Communicator& ranks) {
  const Study study = given.load(ranks);
  TargetCache targets;
  const Survey found = survey(study, ranks, targets);
  if (!ranks.is_root()) return Exit::done;

  const auto print_member = [&](Index index) {
    const Experiment member(study.member(index), Communicator::self(), nullptr, targets);
    if (study.is_sweep()) fmt::print("{}\n", study.describe(index));
    fmt::print("  {}\n", member.footprint().description);
  };
  fmt::print("{} is valid: {} member{}.\n", given.path, study.size(), study.size() == 1 ? "" : "s");
  for (Index index = 0; index < std::min(study.size(), most_members_listed); ++index) {
    print_member(index);
  }
  if (study.size() > most_members_listed) {
    fmt::print("... and {} more. The largest is ", study.size() - most_members_listed);
    print_member(found.largest_member);
  }
  // This process has read the target, as a run would.
  const double program = resident_bytes() + first_use_bytes;
  fmt::print("Estimated memory: {}{}, on one rank. Each further rank adds {}.\n",
             bytes_in_words(std::max(peak_resident_bytes(), program + found.largest_memory_bytes)),
             study.is_sweep() ? " for the largest member" : " for the run",
             bytes_in_words(std::max(peak_resident_bytes(), program + found.memory.on_each_rank)));
  if (found.largest_memory_bytes > program) fmt::print("{}.\n", found.memory.cause);
  fmt::print("Estimated output: {}, and as much again while it is written.\n",
             bytes_in_words(found.output_bytes));
  return Exit::done;
}

Command check_command() {
  const auto given = std::make_shared<CaseArguments>();
  return {"check", "Validate every member, and estimate memory and output", given->arguments(),
          [given](const Communicator& ranks) { return check_case(*given, ranks); }};
}

const CommandRegistration check_registration(check_command);

}  // namespace
}  // namespace gaussgap
