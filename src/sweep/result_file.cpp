#include "sweep/result_file.hpp"

#include <algorithm>

#include "input/hdf5.hpp"
#include "output/record_file.hpp"
#include "output/work_files.hpp"
#include "sweep/journal.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {
namespace {

/// Many times what the summary of a sound result takes, of up to a million members.
long seconds_to_read(const std::filesystem::path& result) {
  constexpr std::uintmax_t bytes_a_second = 100'000;
  std::error_code absent;
  return static_cast<long>(std::clamp<std::uintmax_t>(
      std::filesystem::file_size(result, absent) / bytes_a_second, 2, 600));
}

/// Returns what `read` makes of the open file.
template <class Read>
auto read_result(const std::filesystem::path& result, Read read) {
  refresh_name(result);
  const CrashGuard guard = guard_reading(result);
  const hdf5::Handle file = hdf5::open_to_read(result);
  try {
    return read(file, result);
  } catch (const StorageError& error) {
    throw InputError("{} is damaged: {}", result.string(), error.what());
  }
}

ResultHeader header_of(hid_t file, const std::filesystem::path& result) {
  const auto version = hdf5::number_attribute(file, "format_version");
  if (version > format_version) {
    throw InputError("{} has format version {}; this gaussgap reads up to {}", result.string(),
                     *version, format_version);
  }
  const auto identity = Identity::read(file);
  const auto status = hdf5::text_attribute(file, "status");
  if (!version || !identity || !status) {
    throw InputError("{} is not a result of gaussgap run", result.string());
  }
  return {*identity, *status, hdf5::text_attribute(file, "report").value_or(""),
          hdf5::holds(file, "members") || hdf5::holds(file, "hash"), hdf5::holds(file, "summary")};
}

}  // namespace

CrashGuard guard_reading(const std::filesystem::path& result) {
  return {result.string() + " is damaged: HDF5 cannot read it", seconds_to_read(result)};
}

ResultHeader read_result_header(const std::filesystem::path& result) {
  return read_result(result, header_of);
}

Study study_of(const Identity& identity) {
  return {parse_toml(identity.case_text, "the stored case"), "/"};
}

Summary stored_summary(const std::filesystem::path& result, const Summary::Wanted& wanted) {
  return read_result(result, [&](hid_t file, const std::filesystem::path& path) {
    const ResultHeader header = header_of(file, path);
    return header.has_summary ? Summary(file, wanted) : Summary(study_of(header.identity));
  });
}

Summary current_summary(const std::filesystem::path& result, const Summary::Wanted& wanted) {
  const std::filesystem::path directory = work_directory_of(result);
  if (const auto identity = stored_identity(directory)) {
    const Study study = study_of(*identity);
    if (study.is_sweep() || !is_committed(result)) {
      Summary summary(study);
      const FinishedMembers finished(directory, identity->stamp, study.size(),
                                     Communicator::self());
      for (Index member = 0; member < study.size(); ++member) {
        if (!finished.entries()[member].pending()) summary.add(member, finished.read(member));
      }
      // The run may have ended meanwhile, and be removing its journals.
      if (!is_committed(result) || read_result_header(result).status != "complete") return summary;
    }
  }
  return stored_summary(result, wanted);
}

std::string member_place(Index member) { return fmt::format("/members/{:06}", member); }

void describe_result(Record& top, const Identity& identity, const std::string& status) {
  const Group group(top, nullptr, "", true);
  stamp_versions(group);
  identity.write(group);
  group.attribute("status", status);
}

void write_placeholder(const std::filesystem::path& result, const Study& study,
                       const Identity& identity, bool replace) {
  Record record;
  describe_result(record, identity, "partial");
  if (study.is_sweep()) write_design(study, record);
  const Draft draft(work_directory_of(result) / draft_stem, Communicator::self());
  write_small_file(draft.path(), record);
  if (replace) {
    commit_file(draft.path(), result);
  } else {
    commit_new_file(draft.path(), result);
  }
}

}  // namespace gaussgap
