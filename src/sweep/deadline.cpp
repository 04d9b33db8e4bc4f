#include "sweep/deadline.hpp"

#include <atomic>
#include <charconv>
#include <chrono>
#include <csignal>
#include <map>
#include <vector>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

const auto program_start = std::chrono::steady_clock::now();
std::atomic<bool> stop_signalled = false;

}  // namespace

double seconds_running() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - program_start).count();
}

double parse_duration(const std::string& text, const std::string& option) {
  // By what follows each number, the seconds that each stands for.
  static const std::map<std::string, std::vector<double>> forms{{"", {1}},
                                                                {"s", {1}},
                                                                {"m", {60}},
                                                                {"h", {3600}},
                                                                {":", {60, 1}},
                                                                {"::", {3600, 60, 1}},
                                                                {"-::", {86400, 3600, 60, 1}}};
  std::vector<double> numbers;
  std::string marks;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    double number = -1;
    at = std::from_chars(at, end, number).ptr;
    numbers.push_back(number);
    if (at != end) marks += *at++;
  }
  const auto form = forms.find(marks);
  double seconds = form != forms.end() && form->second.size() == numbers.size() ? 0 : -1;
  for (std::size_t k = 0; k < numbers.size() && seconds >= 0; ++k) {
    seconds = numbers[k] >= 0 ? seconds + numbers[k] * form->second[k] : -1;
  }
  if (seconds >= 0) return seconds;
  throw InputError("{} takes seconds, 90m, 2h, MM:SS or [D-]HH:MM:SS, not `{}`", option, text);
}

void listen_for_stop_signal() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_signalled = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);
}

bool stop_was_signalled() { return stop_signalled; }

}  // namespace gaussgap
