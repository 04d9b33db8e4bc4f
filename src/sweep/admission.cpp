#include "sweep/admission.hpp"

#include "sweep/result_file.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {
namespace {

enum class Standing { replaceable, unfinished, final };

InputError changed_case(const std::filesystem::path& holder, const std::string& changes) {
  return InputError(
      "{} belongs to a different case:\n{}Choose another file with -o, or discard "
      "what is there with --force",
      holder.string(), changes);
}

/// Nothing if the file may be replaced.
std::optional<ResultHeader> result_to_keep(const std::filesystem::path& result,
                                           const ResumeOptions& options) {
  if (std::filesystem::is_directory(result)) throw InputError("{} is a directory", result.string());
  if (!std::filesystem::exists(result)) return std::nullopt;
  if (!std::filesystem::is_regular_file(result)) {
    throw InputError("{} is not a regular file", result.string());
  }
  if (options.force || std::filesystem::is_empty(result)) return std::nullopt;
  ResultHeader header;
  try {
    header = read_result_header(result);
  } catch (const InputError& error) {
    throw InputError("{}. Choose another file with -o, or replace it with --force", error.what());
  }
  // Mending a case that failed and running it again is routine, and loses nothing finished.
  if (!header.has_summary || (header.status == "failed" && !header.is_sweep)) {
    return std::nullopt;
  }
  return header;
}

Standing standing_of(const std::filesystem::path& result, const Study& study,
                     const Identity& identity, const ResumeOptions& options) {
  const auto header = result_to_keep(result, options);
  if (!header) return Standing::replaceable;
  const std::string changes = differences(header->identity, identity, study.whole().root);
  if (!changes.empty()) throw changed_case(result, changes);
  if (header->status == "complete") return Standing::final;
  if (header->status == "partial" || stored_identity(work_directory_of(result))) {
    return Standing::unfinished;
  }
  if (!options.retry_failed) return Standing::final;
  throw InputError("--retry-failed needs {}, which is gone; --force computes every member again",
                   work_directory_of(result).string());
}

}  // namespace

std::int64_t defaults_version_for(const std::filesystem::path& result,
                                  const ResumeOptions& options) {
  if (const auto header = result_to_keep(result, options)) return header->identity.defaults_version;
  const std::filesystem::path directory = work_directory_of(result);
  if (options.force || (!options.shard && !holds_progress(directory))) return format_version;
  return stored_identity(directory).value_or(Identity{}).defaults_version;
}

bool result_is_final(const std::filesystem::path& result, const Study& study,
                     const Identity& identity, const ResumeOptions& options) {
  return standing_of(result, study, identity, options) == Standing::final &&
         !std::filesystem::exists(work_directory_of(result));
}

std::optional<std::vector<Index>> admit(const std::filesystem::path& result, const Study& study,
                                        const Identity& identity, const ResumeOptions& options) {
  const std::filesystem::path directory = work_directory_of(result);
  const Standing standing = standing_of(result, study, identity, options);
  // Shards share the directory, so none of them may remove anything.
  const bool alone = !options.shard;
  if (standing == Standing::final) {
    if (alone) discard_work(directory);
    return std::nullopt;
  }
  if (alone && (options.force || !holds_progress(directory))) discard_work(directory);
  if (alone) discard_drafts(directory);
  offer_identity(directory, identity);
  const std::string changes =
      differences(stored_identity(directory).value(), identity, study.whole().root);
  if (!changes.empty()) throw changed_case(directory, changes);
  if (standing == Standing::replaceable) write_placeholder(result, identity);

  const FinishedMembers finished(directory);
  std::vector<Index> pending;
  for (Index member = 0; member < study.size(); ++member) {
    if (!options.shard.value_or(Shard{}).holds(member)) continue;
    const auto entry = finished.entries().find(member);
    if (entry == finished.entries().end() || (entry->second.failed && options.retry_failed)) {
      pending.push_back(member);
    }
  }
  return pending;
}

}  // namespace gaussgap
