#include <fmt/ranges.h>

#include <algorithm>

#include "cli/case_arguments.hpp"
#include "cli/closing_report.hpp"
#include "output/file.hpp"
#include "parallel/runtime.hpp"
#include "sweep/deadline.hpp"
#include "sweep/execution.hpp"

namespace gaussgap {
namespace {

struct RunArguments {
  CaseArguments given;
  std::string output;
  std::string wall_time;
  std::string checkpoint_every;
  std::string member_time;
  std::string shard;
  std::vector<std::string> reuse;
  ExecutionOptions options;
};

/// Collective.
void warn_of_unused_options(const Communicator& ranks) {
  const std::vector<std::string> unused = unused_petsc_options(ranks);
  if (!ranks.is_root() || unused.empty()) return;
  fmt::print(stderr, "gaussgap: warning: nothing used the PETSc option{} {}\n",
             unused.size() > 1 ? "s" : "", fmt::join(unused, ", "));
}

Exit run_case(const RunArguments& run, const Communicator& ranks) {
  ExecutionOptions options = run.options;
  if (!run.wall_time.empty())
    options.timing.wall_seconds = parse_duration(run.wall_time, "--wall-time");
  if (!run.checkpoint_every.empty()) {
    options.timing.checkpoint_seconds = parse_duration(run.checkpoint_every, "--checkpoint-every");
  }
  if (!run.member_time.empty()) {
    options.timing.member_seconds = parse_duration(run.member_time, "--member-time");
  }
  if (options.most_failures < 0) throw InputError("--max-failures must not be negative");
  options.earlier_results.assign(run.reuse.begin(), run.reuse.end());
  if (!run.shard.empty()) options.resume.shard = Shard::parse(run.shard);
  if (options.resume.shard && options.resume.force) {
    throw InputError("--force with --shard would discard the other shards' work");
  }
  if (options.ranks_per_member < 0 || options.ranks_per_member > ranks.size()) {
    throw InputError("--ranks-per-member must be from 1 to the {} of this job", ranks.size());
  }
  const Study study = run.given.load(ranks);
  if (options.resume.shard && !study.is_sweep())
    throw InputError("--shard needs a case with a [sweep]");

  std::filesystem::path result = run.output;
  if (result.empty())
    result = std::filesystem::path(run.given.path).filename().replace_extension(".h5");
  ranks.agree([&] {
    result = follow_links(result);
    require_apart(result, run.given.path);
  });
  const Execution execution = execute(study, result, options, ranks);
  const Exit status = print_closing_report(result, options.resume.shard, ranks, execution);
  warn_of_unused_options(ranks);
  return execution.bad_input && !study.is_sweep() ? Exit::bad_input : status;
}

Command run_command() {
  const auto run = std::make_shared<RunArguments>();
  std::vector<Argument> arguments = run->given.arguments();
  arguments.insert(
      arguments.end(),
      {{"-o,--output", "The result; by default the case's name with .h5, here", &run->output},
       {"--force", "Discard the result and the work that are there", &run->options.resume.force},
       {"--reuse", "OLD.h5: copy its members whose case is unchanged; may be repeated",
        &run->reuse},
       {"--retry-failed", "Run the failed members again; a further --set applies to them alone",
        &run->options.resume.retry_failed},
       {"--max-failures", "Start no more members once so many have failed in this job",
        &run->options.most_failures},
       {"--member-time", "Fail a member that is still running after so long", &run->member_time},
       {"--ranks-per-member", "Ranks in each group; by default as few as hold a member",
        &run->options.ranks_per_member},
       {"--shard", "I/N: run every Nth member, for `merge` to join", &run->shard},
       {"--wall-time", "Stop cleanly by then: seconds, 90m, 2h or HH:MM:SS", &run->wall_time},
       {"--checkpoint-every", "Time between checkpoints; by default 30 s or more",
        &run->checkpoint_every}});
  return {"run", "Run a case or a sweep, or resume it", arguments,
          [run](const Communicator& ranks) { return run_case(*run, ranks); },
          // A thread hands out the members of a sweep to several groups.
          [run](int ranks) {
            return (ranks == 0 || ranks / std::max(1, run->options.ranks_per_member) > 1) &&
                   Study::may_be_sweep(run->given.path, run->given.overrides);
          }};
}

const CommandRegistration run_registration(run_command);

}  // namespace
}  // namespace gaussgap
