#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "base/state.hpp"
#include "output/file.hpp"

// A log is a file of frames that are appended and never changed, so a kill or a full disk can tear
// only those being written. A frame is a header and a run of doubles, with a checksum.
namespace gaussgap {

class LogWriter {
 public:
  enum class Writers { one, of_one_node };

  /// For one writer, the file must not exist.
  explicit LogWriter(const std::filesystem::path& path, Writers writers = Writers::one);

  /// Returns the frame's offset, if there is one writer.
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

/// Hands over every sound frame that starts within `part`. Returns where each damaged stretch
/// after one of them, or at the log's start, begins; a frame that is merely cut short is none.
std::vector<Index> scan_log(const std::filesystem::path& path,
                            const std::function<void(Frame)>& take,
                            Range part = {0, std::numeric_limits<Index>::max()});

}  // namespace gaussgap
