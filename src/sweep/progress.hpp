#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/activity.hpp"

namespace gaussgap {

/// Reports progress on standard error: one line that is redrawn on a terminal, and otherwise plain
/// lines, at intervals that grow from 5 seconds to 5 minutes. It also shows the activities that are
/// reported while it lives.
class Progress {
 public:
  explicit Progress(bool enabled);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Cheap unless a report is due.
  void update(double fraction, const std::function<std::string()>& where);
  /// A line that stays, at once. Any thread may call it.
  void remark(const std::string& line) const;

 private:
  /// For work that has no fraction, such as a fit.
  void show_activity(std::string_view doing);
  void show(const std::string& line, double now);

  bool enabled_;
  bool on_terminal_;
  bool line_drawn_ = false;
  double began_;
  double next_report_;
  std::optional<double> first_fraction_;  ///< where a resumed run took over
  ActivityListener listener_{[this](std::string_view doing) { show_activity(doing); }};
};

/// "42 s", "3 min 10 s", "2 h 05 min"
std::string duration_in_words(double seconds);

}  // namespace gaussgap
