#include "input/crash_guard.hpp"

#include <sys/time.h>
#include <unistd.h>

#include <tuple>

namespace gaussgap {
namespace {

constexpr int bad_input_status = 2;

std::string last_words;

void limit_processor_time(long seconds) {
  const itimerval limit{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_VIRTUAL, &limit, nullptr);
}

}  // namespace

CrashGuard::CrashGuard(const std::string& message, long most_processor_seconds) {
  last_words = "gaussgap: " + message + "\n";
  struct sigaction action {};
  action.sa_handler = [](int) {
    std::ignore = write(STDERR_FILENO, last_words.data(), last_words.size());
    _exit(bad_input_status);
  };
  for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &action, &earlier_[k]);
  limit_processor_time(most_processor_seconds);
}

CrashGuard::~CrashGuard() {
  limit_processor_time(0);
  for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &earlier_[k], nullptr);
}

}  // namespace gaussgap
