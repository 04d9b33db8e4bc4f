#include "sweep/admission.hpp"

#include <fcntl.h>

#include "output/file.hpp"
#include "sweep/result_file.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {
namespace {

enum class Standing { replaceable, unfinished, final };

InputError changed_case(const std::filesystem::path& holder, const std::string& changes,
                        const Study& study) {
  return InputError(
      "{} belongs to a different case:\n{}Choose another file with -o{}, or discard "
      "what is there with --force",
      holder.string(), changes,
      study.is_sweep() ? ", into which --reuse can copy the unchanged members" : "");
}

/// Nothing if the file may be replaced.
std::optional<ResultHeader> result_to_keep(const std::filesystem::path& result,
                                           const ResumeOptions& options) {
  if (!is_committed(result)) return std::nullopt;
  if (std::filesystem::is_directory(result)) throw InputError("{} is a directory", result.string());
  if (!std::filesystem::is_regular_file(result)) {
    throw InputError("{} is not a regular file", result.string());
  }
  if (options.force) return std::nullopt;
  // A file that the system will not let us read is no reason to advise --force.
  const File readable(result, O_RDONLY);
  ResultHeader header;
  try {
    header = read_result_header(result);
  } catch (const InputError& error) {
    if (holds_progress(work_directory_of(result))) {
      throw InputError("{}. Delete that one file, and the same command resumes the work beside it",
                       error.what());
    }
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
  if (!changes.empty()) throw changed_case(result, changes, study);
  if (header->status == "complete") return Standing::final;
  if (header->status == "partial" || stored_identity(work_directory_of(result))) {
    return Standing::unfinished;
  }
  if (!options.retry_failed) return Standing::final;
  throw InputError(
      "--retry-failed needs {}, which is gone. Choose another file with -o, and copy the complete "
      "members into it with --reuse {}",
      work_directory_of(result).string(), result.string());
}

}  // namespace

std::int64_t defaults_version_for(const std::filesystem::path& result,
                                  const ResumeOptions& options) {
  if (const auto header = result_to_keep(result, options)) return header->identity.defaults_version;
  const std::filesystem::path directory = work_directory_of(result);
  refresh_name(directory);
  const bool has_progress = !options.force && holds_progress(directory);
  if (!has_progress && !options.shard) return format_version;
  if (const auto stored = stored_identity(directory)) return stored->defaults_version;
  // A damaged identity has been deleted, and the placeholder still tells.
  return has_progress && is_committed(result) ? read_result_header(result).identity.defaults_version
                                              : format_version;
}

std::optional<Identity> identity_to_resume(const std::filesystem::path& result,
                                           const ResumeOptions& options) {
  if (const auto header = result_to_keep(result, options)) return header->identity;
  const std::filesystem::path directory = work_directory_of(result);
  return options.force || !holds_progress(directory) ? std::nullopt : stored_identity(directory);
}

bool result_is_final(const std::filesystem::path& result, const Study& study,
                     const Identity& identity, const ResumeOptions& options) {
  refresh_name(work_directory_of(result));
  return standing_of(result, study, identity, options) == Standing::final &&
         !std::filesystem::exists(work_directory_of(result));
}

std::optional<Identity> admit(const std::filesystem::path& result, const Study& study,
                              Identity identity, const ResumeOptions& options) {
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
  const Identity stored = offer_identity(directory, identity);
  const std::string changes = differences(stored, identity, study.whole().root);
  if (!changes.empty()) throw changed_case(directory, changes, study);
  identity.stamp = stored.stamp;
  if (identity != stored) reword_identity(directory, identity);
  // Other shards may be reading the file that is there.
  if (standing == Standing::replaceable && (alone || !is_committed(result))) {
    write_placeholder(result, study, identity, alone);
  }
  return identity;
}

}  // namespace gaussgap
