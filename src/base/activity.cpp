#include "base/activity.hpp"

#include <utility>

namespace gaussgap {
namespace {

thread_local const ActivityListener::Hear* present_listener = nullptr;

}  // namespace

void report_activity(std::string_view doing) {
  if (present_listener != nullptr) (*present_listener)(doing);
}

ActivityListener::ActivityListener(Hear hear)
    : hear_(std::move(hear)), earlier_(std::exchange(present_listener, &hear_)) {}

ActivityListener::~ActivityListener() { present_listener = earlier_; }

}  // namespace gaussgap
