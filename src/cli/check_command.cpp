#include <algorithm>
#include <numeric>

#include "cli/case_arguments.hpp"
#include "experiment/experiment.hpp"
#include "parallel/memory.hpp"
#include "sweep/deadline.hpp"
#include "sweep/pilot.hpp"
#include "sweep/progress.hpp"

namespace gaussgap {
namespace {

constexpr Index most_members_listed = 20;

struct CheckArguments {
  CaseArguments given;
  bool pilot = false;
  std::string pilot_time = "10";
};

void print_trial(const Study& study, const Pilot::Trial& trial) {
  const std::string outcome =
      !trial.failure.empty() ? "failed: " + trial.failure
      : trial.fraction < 1   ? fmt::format("about {}, judging by its first {:.2g}%",
                                           duration_in_words(trial.seconds), 100 * trial.fraction)
                             : duration_in_words(trial.seconds);
  fmt::print("  {}: {}\n", study.is_sweep() ? study.describe(trial.member) : "the run", outcome);
}

void print_pilot(const Study& study, const Pilot& pilot) {
  const int ranks = pilot.ranks_per_member;
  fmt::print("Pilot, on {} rank{} a member:\n", ranks, ranks == 1 ? "" : "s");
  std::vector<double> seconds;
  for (const Pilot::Trial& trial : pilot.sample) {
    print_trial(study, trial);
    if (trial.failure.empty()) seconds.push_back(trial.seconds);
  }
  if (pilot.largest) print_trial(study, *pilot.largest);
  fmt::print("Measured memory: {} on a rank, at its peak.\n", bytes_in_words(pilot.peak_bytes));
  if (seconds.size() < pilot.sample.size()) {
    fmt::print("{} of {} in the sample failed.\n", pilot.sample.size() - seconds.size(),
               pilot.sample.size());
  }
  if (seconds.empty()) return;
  const double mean =
      std::reduce(seconds.begin(), seconds.end()) / static_cast<double>(seconds.size());
  fmt::print("Estimated time: {} of computing on {} rank{}.\n",
             duration_in_words(mean * static_cast<double>(study.size())), ranks,
             ranks == 1 ? "" : "s");
  if (!study.is_sweep()) return;
  const double longest =
      std::max(std::ranges::max(seconds), pilot.largest ? pilot.largest->seconds : 0);
  fmt::print("More ranks divide that, down to the {} of the longest member.\n",
             duration_in_words(longest));
}

void print_estimates(const CaseArguments& given, const Study& study, const Survey& found,
                     TargetCache& targets) {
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
}

Exit check_case(const CheckArguments& check, const Communicator& ranks) {
  const double seconds_each = parse_duration(check.pilot_time, "--pilot-time");
  const Study study = check.given.load(ranks);
  TargetCache targets;
  const Survey found = survey(study, ranks, targets);
  ranks.on_root([&] { print_estimates(check.given, study, found, targets); });
  if (!check.pilot) return Exit::done;
  const Pilot pilot = run_pilot(study, found, seconds_each, targets, ranks);
  if (ranks.is_root()) print_pilot(study, pilot);
  return Exit::done;
}

Command check_command() {
  const auto check = std::make_shared<CheckArguments>();
  std::vector<Argument> arguments = check->given.arguments();
  arguments.insert(
      arguments.end(),
      {{"--pilot", "Run a few members, and estimate the time and memory of all", &check->pilot},
       {"--pilot-time", "How long each of them may run; by default 10 s", &check->pilot_time}});
  return {"check", "Validate every member, and estimate memory and output", arguments,
          [check](const Communicator& ranks) { return check_case(*check, ranks); }};
}

const CommandRegistration check_registration(check_command);

}  // namespace
}  // namespace gaussgap
