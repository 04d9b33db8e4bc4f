#include "sweep/result_file.hpp"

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

}  // namespace

ResultHeader read_result_header(const std::filesystem::path& result) {
  const hdf5::Handle file = hdf5::open_to_read(result);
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
          H5Lexists(file, "members", H5P_DEFAULT) > 0, H5Lexists(file, "summary", H5P_DEFAULT) > 0};
}

Study stored_study(const std::filesystem::path& directory) {
  const auto identity = stored_identity(directory);
  if (!identity) throw InputError("there is no work in {}", directory.string());
  return {parse_toml(identity->case_text, "the stored case"), "/"};
}

Summary current_summary(const std::filesystem::path& result) {
  const std::filesystem::path directory = work_directory_of(result);
  if (stored_identity(directory)) {
    const Study study = stored_study(directory);
    if (study.is_sweep() || !std::filesystem::exists(result)) {
      Summary summary(study);
      const FinishedMembers finished(directory);
      for (const auto& [member, entry] : finished.entries()) {
        summary.add(member, finished.read(entry).record);
      }
      // The run may have ended meanwhile, and be removing its journals.
      if (!std::filesystem::exists(result) || read_result_header(result).status != "complete") {
        return summary;
      }
    }
  }
  const ResultHeader header = read_result_header(result);
  if (header.has_summary) return Summary(hdf5::open_to_read(result));
  return Summary(Study(parse_toml(header.identity.case_text, "the stored case"), "/"));
}

void write_placeholder(const std::filesystem::path& result, const Identity& identity) {
  Record record;
  describe_result(record, identity, "partial");
  write_records(result, work_directory_of(result), Communicator::self(),
                [&](const RecordSink& sink) { sink("", record); });
}

void assemble_result(const std::filesystem::path& result, const Study& study,
                     const Communicator& ranks, const Record* interrupted, bool in_haste) {
  const std::filesystem::path directory = work_directory_of(result);
  bool work_is_spent = false;
  write_records(result, directory, ranks, [&](const RecordSink& sink) {
    const FinishedMembers finished(directory);
    const bool with_members = !in_haste || bytes_held(directory) <= most_bytes_in_haste;
    Summary summary(study);
    Record top;
    if (study.is_sweep()) top.attributes["/members"]["count"] = std::int64_t{study.size()};
    for (const auto& [index, entry] : finished.entries()) {
      FinishedMember member = finished.read(entry);
      summary.add(index, member.record);
      if (!study.is_sweep()) {
        top = std::move(member.record);
      } else if (with_members) {
        sink(fmt::format("/members/{:06}", index), member.record);
      }
    }
    if (interrupted != nullptr && !study.is_sweep()) {
      summary.add(0, *interrupted);
      if (with_members) top = *interrupted;
    }
    summary.write(top);
    describe_result(top, stored_identity(directory).value(), summary.status());
    sink("", top);
    // A sweep's failed members may be tried again, and the others are then copied from here.
    work_is_spent =
        summary.status() == "complete" || (summary.status() == "failed" && !study.is_sweep());
  });
  ranks.agree([&] {
    if (work_is_spent) discard_work(directory);
  });
}

}  // namespace gaussgap
