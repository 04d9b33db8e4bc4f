#pragma once

#include <functional>
#include <optional>
#include <string>

namespace gaussgap {

/// Reports progress on standard error: one line that is redrawn on a terminal, and otherwise plain
/// lines, at intervals that grow from 5 seconds to 5 minutes.
class Progress {
 public:
  explicit Progress(bool enabled);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Cheap unless a report is due.
  void update(double fraction, const std::function<std::string()>& where);

 private:
  bool enabled_;
  bool on_terminal_;
  bool line_drawn_ = false;
  double began_;
  double next_report_;
  std::optional<double> first_fraction_;  ///< where a resumed run took over
};

/// "42 s", "3 min 10 s", "2 h 05 min"
std::string duration_in_words(double seconds);

}  // namespace gaussgap
