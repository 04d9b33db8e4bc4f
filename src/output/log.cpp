#include "output/log.hpp"

#include <fcntl.h>
#include <zlib.h>

#include "parallel/errors.hpp"

namespace gaussgap {
namespace {

struct FrameHeader {
  std::uint32_t checksum = 0;  ///< of all that follows it in the frame
  std::uint32_t version = format_version;
  std::int64_t count = 0;
};

std::uint32_t frame_checksum(const FrameHeader& header, std::span<const double> values) {
  const auto add = [](uLong sum, std::span<const std::byte> bytes) {
    return bytes.empty() ? sum
                         : crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  return add(add(0, std::as_bytes(std::span(&header, 1)).subspan(sizeof header.checksum)),
             std::as_bytes(values));
}

}  // namespace

Index frame_bytes(Index count) { return sizeof(FrameHeader) + count * sizeof(double); }

LogWriter::LogWriter(const std::filesystem::path& path)
    : file_(path, O_WRONLY | O_CREAT | O_EXCL) {}

Index LogWriter::append(std::span<const double> values) {
  FrameHeader header{.count = std::ssize(values)};
  header.checksum = frame_checksum(header, values);
  file_.write_at(size_, std::as_bytes(std::span(&header, 1)));
  file_.write_at(size_ + frame_bytes(0), std::as_bytes(values));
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

}  // namespace gaussgap
