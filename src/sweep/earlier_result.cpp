#include "sweep/earlier_result.hpp"

#include <algorithm>

#include "input/crash_guard.hpp"
#include "sweep/member_record.hpp"
#include "sweep/stacked_members.hpp"

namespace gaussgap {

EarlierResult::EarlierResult(std::filesystem::path path, bool keeps_members)
    : path_(std::move(path)), header_(read_result_header(path_)), file_(hdf5::open_to_read(path_)) {
  const bool has_series = hdf5::holds(file_, series_group);
  if (!header_.has_summary || (hdf5::holds(file_, "hash") && !has_series)) {
    throw InputError("{0} holds no members yet. Resume its run, or use `gaussgap merge {0}`",
                     path_.string());
  }
  if (has_series && !hdf5::holds(file_, "members") && keeps_members) {
    throw InputError("{} has no /members, so only a sweep with `keep_members = false` can reuse it",
                     path_.string());
  }
}

std::vector<MemberHash> EarlierResult::hashes() const {
  std::vector<MemberHash> hashes;
  try {
    if (!header_.is_sweep) {
      const auto text = hdf5::text_attribute(file_, hash_name);
      if (text || header_.status != "complete") {
        hashes.push_back(MemberHash::from_text(text.value_or("")));
      }
    } else if (hdf5::holds(file_, "hash")) {
      const std::vector<double> words =
          hdf5::read_numbers(hdf5::Handle(H5Dopen2(file_, hashes_path.c_str(), H5P_DEFAULT)));
      for (std::size_t k = 0; k + 1 < words.size(); k += 2) {
        hashes.push_back({{static_cast<Index>(words[k]), static_cast<Index>(words[k + 1])}});
      }
    }
  } catch (const StorageError& error) {
    throw InputError("{} is damaged: {}", path_.string(), error.what());
  }
  return hashes;
}

Record EarlierResult::whole_member(Index index, Spool& spool) const {
  RecordReader reader(file_, header_.is_sweep ? member_place(index) : "/", "/summary");
  mark_series(reader.outline());
  Record record = reader.whole(spool);
  // These speak of the result that it was in.
  for (const char* name : {"petsc_options", "input_files", "defaults_version", overrides_name}) {
    record.attributes[""].erase(name);
  }
  return record;
}

Record EarlierResult::stacked_member(Index index) {
  if (!summary_) {
    not_final_values_ = Summary(file_, [](const std::string&) { return false; }).swept_keys();
    not_final_values_.emplace_back(reused_name);
    hashes_ = hashes();
    series_.emplace(file_, series_group);
    summary_.emplace(file_, "/summary");
  }
  Record record = series_->row(stacked_axis, index);
  for (auto& [path, dataset] : record.datasets) dataset.series = dataset.axes[0] != path;
  for (const auto& [path, column] : summary_->row(stacked_axis, index).datasets) {
    const std::string name = path.substr(1);
    if (std::ranges::count(not_final_values_, name) > 0) continue;
    record.attributes["/summary"][name] = column.numbers.at(0);
  }
  record.attributes[""]["status"] = "complete";
  record.attributes[""][hash_name] = hashes_.at(index).text();
  return record;
}

Record EarlierResult::member(Index index, Spool& spool) {
  const CrashGuard guard = guard_reading(path_);
  const bool is_whole = !header_.is_sweep || hdf5::holds(file_, "members");
  return is_whole ? whole_member(index, spool) : stacked_member(index);
}

}  // namespace gaussgap
