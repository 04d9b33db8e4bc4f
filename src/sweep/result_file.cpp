#include "sweep/result_file.hpp"

#include <algorithm>

#include "input/crash_guard.hpp"
#include "input/hdf5.hpp"
#include "output/record_file.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {
namespace {

/// What can be assembled within a few seconds of a queue's warning.
constexpr double most_bytes_in_haste = 64e6;

void describe_result(Record& record, const Identity& identity, const std::string& status) {
  const Group top(record, nullptr, "", true);
  stamp_versions(top);
  identity.write(top);
  top.attribute("status", status);
}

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
  // HDF5 trusts the sizes in its heaps of text. On damaged ones it may loop, or crash as late as
  // when it closes the file.
  const CrashGuard guard(result.string() + " is damaged: HDF5 cannot read it",
                         seconds_to_read(result));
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
  const auto holds = [&](const char* name) {
    return hdf5::check(H5Lexists(file, name, H5P_DEFAULT)) > 0;
  };
  return {*identity, *status, hdf5::text_attribute(file, "report").value_or(""), holds("members"),
          holds("summary")};
}

/// A member may have finished before the case got its present title.
void retitle(Record& member, const Value* title) {
  const auto stored = member.attributes[""].find("case");
  if (stored == member.attributes[""].end()) return;
  auto& text = std::get<std::string>(stored->second);
  if (title != nullptr ? text.find("title = " + inline_toml(*title)) != std::string::npos
                       : text.find("title = ") == std::string::npos) {
    return;
  }
  Value filled_case = parse_toml(text, "the stored case");
  filled_case.erase("title");
  if (title != nullptr) filled_case.put("title", *title);
  text = toml_document(filled_case);
}

/// Where locks do not reach between nodes, another job may have replaced the work.
void confirm_own_work(const std::filesystem::path& directory, const Assembly& assembly) {
  assembly.lock.confirm();
  const auto stored = stored_identity(directory);
  if (stored && stored->stamp != assembly.identity.stamp) {
    throw InputError("another process has given {} to a different case while this one ran",
                     directory.string());
  }
}

/// Hands over the members and then the top. Returns the result's status.
std::string produce_result(const std::filesystem::path& directory, const Assembly& assembly,
                           bool with_members, const RecordSink& sink) {
  const Study& study = assembly.study;
  const FinishedMembers finished(directory, assembly.identity.stamp);
  Summary summary(study);
  const bool title_is_swept = std::ranges::count(summary.swept_keys(), "title") > 0;
  Record top;
  if (study.is_sweep()) top.attributes["/members"]["count"] = std::int64_t{study.size()};
  for (const auto& [index, entry] : finished.entries()) {
    FinishedMember member = finished.read(entry);
    summary.add(index, member.record);
    if (!study.is_sweep()) {
      top = std::move(member.record);
    } else if (with_members) {
      if (!title_is_swept) retitle(member.record, study.whole().root.find("title"));
      sink(fmt::format("/members/{:06}", index), member.record);
    }
  }
  if (assembly.interrupted != nullptr) {
    summary.add(0, *assembly.interrupted);
    if (with_members) top = *assembly.interrupted;
  }
  summary.write(top);
  describe_result(top, assembly.identity, summary.status());
  sink("", top);
  return summary.status();
}

}  // namespace

ResultHeader read_result_header(const std::filesystem::path& result) {
  return read_result(result, header_of);
}

Study study_of(const Identity& identity) {
  return {parse_toml(identity.case_text, "the stored case"), "/"};
}

Summary current_summary(const std::filesystem::path& result) {
  const std::filesystem::path directory = work_directory_of(result);
  if (const auto identity = stored_identity(directory)) {
    const Study study = study_of(*identity);
    if (study.is_sweep() || !is_committed(result)) {
      Summary summary(study);
      const FinishedMembers finished(directory, identity->stamp);
      for (const auto& [member, entry] : finished.entries()) {
        summary.add(member, finished.read(entry).record);
      }
      // The run may have ended meanwhile, and be removing its journals.
      if (!is_committed(result) || read_result_header(result).status != "complete") return summary;
    }
  }
  return read_result(result, [](hid_t file, const std::filesystem::path& path) {
    const ResultHeader header = header_of(file, path);
    return header.has_summary ? Summary(file) : Summary(study_of(header.identity));
  });
}

void write_placeholder(const std::filesystem::path& result, const Identity& identity,
                       bool replace) {
  Record record;
  describe_result(record, identity, "partial");
  const Draft draft(work_directory_of(result) / "result", Communicator::self());
  write_small_file(draft.path(), record);
  if (replace) {
    commit_file(draft.path(), result);
  } else {
    commit_new_file(draft.path(), result);
  }
}

bool assemble_result(const std::filesystem::path& result, const Assembly& assembly,
                     const Communicator& ranks) {
  const std::filesystem::path directory = work_directory_of(result);
  const auto confirm = [&] { confirm_own_work(directory, assembly); };
  bool with_members = true;
  ranks.on_root([&] {
    confirm();
    with_members = !assembly.in_haste || bytes_held(directory) <= most_bytes_in_haste;
  });
  std::string status;
  const auto write = [&] {
    write_records(
        result, directory, ranks,
        [&](const RecordSink& sink) {
          status = produce_result(directory, assembly, with_members, sink);
        },
        confirm);
  };
  try {
    write();
  } catch (const StorageError&) {
    // Reading all fields beforehand would double the cost of every sound result.
    bool mended = false;
    ranks.on_root([&] {
      mended = FinishedMembers(directory, assembly.identity.stamp).set_aside_damaged();
      // A stopped run's snapshots are judged once it has finished.
      if (assembly.interrupted != nullptr) mended |= std::exchange(with_members, false);
    });
    if (!ranks.any(mended)) throw;
    write();
  }
  ranks.on_root([&] {
    // A sweep's failed members may be tried again, and the others are then copied from here.
    if (status == "complete" || (status == "failed" && !assembly.study.is_sweep())) {
      discard_work(directory);
    }
  });
  return ranks.any(status == "partial");
}

}  // namespace gaussgap
