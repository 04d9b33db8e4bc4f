#include "sweep/retry.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "input/checksum.hpp"
#include "output/file.hpp"
#include "output/work_files.hpp"

namespace gaussgap {

Retry::Retry(const std::filesystem::path& directory, const Shard& shard,
             const std::string& overrides)
    : has_overrides_(!overrides.empty()) {
  const std::string of_shard = fmt::format("{}{}-{}-", retry_prefix, shard.index, shard.count);
  const std::string of_pass = fmt::format("{}{:08x}-", of_shard, crc_of(overrides));
  for (const std::filesystem::path& mark : named_like(directory, of_shard)) {
    if (mark.filename().string().starts_with(of_pass)) {
      mark_ = mark;
    } else {
      std::filesystem::remove(mark);
    }
  }
  if (mark_.empty()) {
    mark_ = directory / (of_pass + unique_stamp());
    File(mark_, O_WRONLY | O_CREAT).sync();
  }
  began_ = mark_.filename().string().substr(of_pass.size());
}

bool Retry::has_tried(const FinishedMembers& finished, Index member) const {
  // A member that was pending when the pass began has run without the overrides.
  return finished.entries()[member].repaired == has_overrides_ &&
         finished.journal_of(member).filename().string().substr(journal_prefix.size()) > began_;
}

void Retry::end() const { std::filesystem::remove(mark_); }

}  // namespace gaussgap
