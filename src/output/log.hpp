#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/state.hpp"
#include "output/file.hpp"

// A log is a file of frames that one process appends and nobody ever changes, so a kill or a full
// disk can tear only its last frame. A frame is a header and a run of doubles, with a checksum.
namespace gaussgap {

class LogWriter {
 public:
  /// The file must not exist.
  explicit LogWriter(const std::filesystem::path& path);

  /// Returns the frame's offset.
  Index append(std::span<const double> values);
  /// Makes every frame so far durable.
  void sync();

 private:
  File file_;
  Index size_ = 0;
  Index synced_ = 0;
};

/// The bytes of a frame of `count` doubles.
Index frame_bytes(Index count);
/// Nothing if the frame there is torn or damaged. Throws InputError if a later release wrote it.
std::optional<std::vector<double>> read_frame(const File& log, Index offset,
                                              std::int64_t* format = nullptr);

struct Frame {
  Index offset = 0;
  std::int64_t format = format_version;
  std::vector<double> values;
};

/// Hands over every sound frame. Returns where each damaged stretch begins; a last frame that is
/// merely cut short is none.
std::vector<Index> scan_log(const std::filesystem::path& path,
                            const std::function<void(Frame)>& take);

}  // namespace gaussgap
