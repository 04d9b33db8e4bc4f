#include "output/log.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "base/errors.hpp"
#include "input/checksum.hpp"

namespace gaussgap {
namespace {

/// Frames start at its multiples.
constexpr Index word = sizeof(double);

struct FrameHeader {
  std::uint32_t checksum = 0;  ///< of all that follows it in the frame
  std::uint32_t version = format_version;
  std::int64_t count = 0;
};

std::uint32_t frame_checksum(const FrameHeader& header, std::span<const double> values) {
  return crc_of(values,
                crc_of(std::as_bytes(std::span(&header, 1)).subspan(sizeof header.checksum)));
}

/// The first sound frame from `offset` on, or `end`.
Index next_sound_frame(const File& log, Index offset, Index end) {
  std::vector<std::byte> buffer(1 << 16);
  while (end - offset >= frame_bytes(0)) {
    const auto part = std::span(buffer).first(std::min(std::ssize(buffer), end - offset));
    if (!log.read_at(offset, part)) break;
    for (Index at = 0; at + frame_bytes(0) <= std::ssize(part); at += word, offset += word) {
      FrameHeader header;
      std::memcpy(&header, &part[at], sizeof header);
      const bool plausible = header.version >= 1 && header.version <= format_version;
      if (plausible && read_frame(log, offset)) return offset;
    }
  }
  return end;
}

/// Whether the unreadable frame at `offset` is one whose writing had not got past `end`.
bool is_cut_short(const File& log, Index offset, Index end) {
  FrameHeader header;
  if (end - offset < frame_bytes(0)) return true;
  if (!log.read_at(offset, std::as_writable_bytes(std::span(&header, 1)))) return true;
  std::vector<double> rest((end - offset - frame_bytes(0)) / sizeof(double));
  if (header.count <= std::ssize(rest)) return false;
  // It may be whole but for its count.
  header.count = std::ssize(rest);
  return !log.read_at(offset + frame_bytes(0), std::as_writable_bytes(std::span(rest))) ||
         header.checksum != frame_checksum(header, rest);
}

}  // namespace

Index frame_bytes(Index count) { return sizeof(FrameHeader) + count * sizeof(double); }

LogWriter::LogWriter(const std::filesystem::path& path, Writers writers)
    : file_(path, O_WRONLY | O_CREAT | (writers == Writers::one ? O_EXCL : O_APPEND)) {}

Index LogWriter::append(std::span<const double> values) {
  FrameHeader header{.count = std::ssize(values)};
  header.checksum = frame_checksum(header, values);
  file_.append(std::as_bytes(std::span(&header, 1)), std::as_bytes(values));
  return std::exchange(size_, size_ + frame_bytes(header.count));
}

void LogWriter::sync() {
  if (synced_ == size_) return;
  file_.sync();
  if (synced_ == 0) sync_directory(file_.path().parent_path());
  synced_ = size_;
}

std::optional<std::vector<double>> read_frame(const File& log, Index offset, std::int64_t* format) {
  FrameHeader header;
  if (!log.read_at(offset, std::as_writable_bytes(std::span(&header, 1))) || header.count < 0 ||
      header.count > (log.size() - offset) / Index{sizeof(double)}) {
    return std::nullopt;
  }
  std::vector<double> values(header.count);
  if (!log.read_at(offset + frame_bytes(0), std::as_writable_bytes(std::span(values))) ||
      header.checksum != frame_checksum(header, values)) {
    return std::nullopt;
  }
  if (header.version > format_version) {
    throw InputError("{} has format version {}; this gaussgap reads up to {}", log.path().string(),
                     header.version, format_version);
  }
  if (format != nullptr) *format = header.version;
  return values;
}

std::vector<Index> scan_log(const std::filesystem::path& path,
                            const std::function<void(Frame)>& take, Range part) {
  const File log(path, O_RDONLY);
  // Its writer may be at work, so what it adds from now on is left for another time.
  const Index end = log.size();
  std::vector<Index> damaged;
  Index offset = (part.begin + word - 1) / word * word;
  if (offset > 0) {
    offset = next_sound_frame(log, offset, std::min(end, std::min(end, part.end) + frame_bytes(0)));
    if (offset >= part.end) return damaged;
  }
  while (offset < end) {
    std::int64_t format = 0;
    if (auto values = read_frame(log, offset, &format)) {
      if (offset >= part.end) break;
      const Index start = std::exchange(offset, offset + frame_bytes(std::ssize(*values)));
      take({start, format, std::move(*values)});
      continue;
    }
    // Other writers may have gone on after one that was killed.
    const Index next = next_sound_frame(log, offset + word, end);
    if (!is_cut_short(log, offset, next)) damaged.push_back(offset);
    offset = next;
  }
  return damaged;
}

}  // namespace gaussgap
