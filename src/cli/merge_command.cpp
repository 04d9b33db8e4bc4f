#include "cli/closing_report.hpp"
#include "sweep/result_file.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {
namespace {

Exit merge_shards(const std::filesystem::path& result, const Communicator& ranks) {
  const std::filesystem::path directory = work_directory_of(result);
  std::optional<WorkLock> lock;
  std::optional<Study> study;
  ranks.on_root([&] {
    if (!std::filesystem::exists(directory)) return;
    lock.emplace(directory, std::nullopt);
    const bool whole =
        std::filesystem::exists(result) && read_result_header(result).status == "complete";
    if (whole) {
      discard_work(directory);
    } else if (stored_study(directory).is_sweep()) {
      study = stored_study(directory);
    }
  });
  if (ranks.any(study.has_value())) {
    ranks.agree([&] {
      if (!study) study = stored_study(directory);
    });
    assemble_result(result, *study, ranks);
  }
  return print_closing_report(result, std::nullopt, ranks);
}

Command merge_command() {
  const auto result = std::make_shared<std::string>();
  return {"merge",
          "Write a sweep's result from the members that have finished, in any shards",
          {{"RESULT", "The file that `run` was given with -o", result.get()}},
          [result](const Communicator& ranks) { return merge_shards(*result, ranks); }};
}

const CommandRegistration merge_registration(merge_command);

}  // namespace
}  // namespace gaussgap
