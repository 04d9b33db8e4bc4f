#pragma once

#include <functional>
#include <string_view>

// Long work that has no clock says what it is doing, to whoever reports progress.
namespace gaussgap {

/// Local to a rank, and does nothing unless there is a listener.
void report_activity(std::string_view doing);

/// Hears this thread's reports for as long as it lives, in place of any earlier listener.
class ActivityListener {
 public:
  using Hear = std::function<void(std::string_view)>;

  explicit ActivityListener(Hear hear);
  ActivityListener(const ActivityListener&) = delete;
  ActivityListener& operator=(const ActivityListener&) = delete;
  ~ActivityListener();

 private:
  Hear hear_;
  const Hear* earlier_;
};

}  // namespace gaussgap
