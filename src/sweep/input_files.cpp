#include "sweep/input_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <map>
#include <vector>

#include "base/errors.hpp"
#include "input/checksum.hpp"
#include "output/file.hpp"

namespace gaussgap {
namespace {

/// That of xz.
using Crc64 = boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~0ULL, ~0ULL, true, true>;

struct FileSums {
  std::filesystem::file_time_type modified;
  Index size = 0;
  std::uint32_t short_sum = 0;
  std::uint64_t long_sum = 0;
};

FileSums sum_file(const std::filesystem::path& path) {
  constexpr Index most_bytes_a_read = 1 << 20;
  const File file(path, O_RDONLY);
  FileSums sums{std::filesystem::last_write_time(path), file.size()};
  std::vector<std::byte> buffer(std::min(sums.size, most_bytes_a_read));
  Crc64 long_sum;
  for (Index offset = 0; offset < sums.size; offset += std::ssize(buffer)) {
    const auto part = std::span(buffer).first(std::min(std::ssize(buffer), sums.size - offset));
    if (!file.read_at(offset, part)) throw InputError("{} changed as it was read", path.string());
    sums.short_sum = crc_of(part, sums.short_sum);
    long_sum.process_bytes(part.data(), part.size());
  }
  sums.long_sum = long_sum.checksum();
  return sums;
}

FileSums& first_sums(const std::filesystem::path& path) {
  static std::map<std::filesystem::path, FileSums> known;
  const auto found = known.find(path);
  return (found != known.end() ? found : known.emplace(path, sum_file(path)).first)->second;
}

}  // namespace

std::string file_digest(const std::filesystem::path& path) {
  const FileSums& sums = first_sums(path);
  return fmt::format("{} bytes with CRC-32 {:08x}", sums.size, sums.short_sum);
}

std::string long_file_digest(const std::filesystem::path& path) {
  return fmt::format("{} and CRC-64 {:016x}", file_digest(path), first_sums(path).long_sum);
}

void require_unchanged(const std::set<std::filesystem::path>& files) {
  for (const std::filesystem::path& path : files) {
    FileSums& first = first_sums(path);
    // A file that is gone cannot have been read again.
    std::error_code gone;
    if (std::filesystem::last_write_time(path, gone) == first.modified || gone) continue;
    const FileSums now = sum_file(path);
    if (now.size != first.size || now.long_sum != first.long_sum) {
      throw StorageError(
          "{} has changed since this job began. Put it back, and the same command resumes the work",
          path.string());
    }
    first = now;
  }
}

}  // namespace gaussgap
