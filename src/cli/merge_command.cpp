#include "cli/closing_report.hpp"
#include "output/file.hpp"
#include "sweep/assembly.hpp"
#include "sweep/result_file.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {
namespace {

/// The identity of a sweep whose result is still to be written. The caller holds the WorkLock.
std::optional<Identity> sweep_to_merge(const std::filesystem::path& result) {
  const std::filesystem::path directory = work_directory_of(result);
  if (is_committed(result) && read_result_header(result).status == "complete") {
    discard_work(directory);
    return std::nullopt;
  }
  std::optional<Identity> identity = stored_identity(directory);
  if (!identity) throw InputError("there is no work in {}", directory.string());
  if (!study_of(*identity).is_sweep()) return std::nullopt;
  discard_drafts(directory);
  return identity;
}

/// Collective.
void merge_work(const std::filesystem::path& result, const Communicator& ranks) {
  const WorkLock lock(work_directory_of(result), Shard{}, ranks);
  Identity identity;
  ranks.on_root([&] { identity = sweep_to_merge(result).value_or(Identity{}); });
  ranks.broadcast(identity.case_text);
  if (identity.case_text.empty()) return;
  std::optional<Study> study;
  ranks.agree([&] { study = study_of(identity); });
  const IoRanks io_ranks(ranks);
  Assembly(result, *study, identity, lock, io_ranks).merge();
}

Exit merge_shards(std::filesystem::path result, const Communicator& ranks) {
  ranks.agree([&] { result = follow_links(result); });
  const std::filesystem::path directory = work_directory_of(result);
  if (ranks.is_root()) refresh_name(directory);
  if (ranks.any(ranks.is_root() && std::filesystem::exists(directory))) merge_work(result, ranks);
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
