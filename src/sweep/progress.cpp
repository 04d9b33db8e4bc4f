#include "sweep/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "sweep/deadline.hpp"

namespace gaussgap {
namespace {

constexpr double redraw_seconds = 0.2;
constexpr double first_line_seconds = 5;
constexpr double longest_silence_seconds = 300;

bool errors_reach_a_terminal() {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return isatty(STDERR_FILENO) != 0;
  // mpirun gives its ranks pipes, and passes what they write to its own standard error.
  std::error_code unknown;
  const std::string device =
      std::filesystem::read_symlink(fmt::format("/proc/{}/fd/2", getppid()), unknown);
  return device.starts_with("/dev/pts/") || device.starts_with("/dev/tty");
}

}  // namespace

std::string duration_in_words(double seconds) {
  if (seconds < 59.5) return fmt::format("{:.2g} s", seconds);
  const auto whole = static_cast<long long>(std::min(seconds + 0.5, 1e15));
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

Progress::Progress(bool enabled)
    : enabled_(enabled),
      on_terminal_(enabled && errors_reach_a_terminal()),
      began_(seconds_running()),
      next_report_(began_ + (on_terminal_ ? 0 : first_line_seconds)) {}

Progress::~Progress() {
  if (line_drawn_) std::fputs("\r\033[K", stderr);
}

void Progress::update(double fraction, const std::function<std::string()>& where) {
  if (!enabled_) return;
  if (!first_fraction_) first_fraction_ = fraction;
  const double now = seconds_running();
  if (now < next_report_) return;
  const double elapsed = now - began_;
  std::string line = fmt::format("{:3.0f}%  {}", 100 * fraction, where());
  if (fraction > *first_fraction_) {
    const double left = elapsed * (1 - fraction) / (fraction - *first_fraction_);
    line += fmt::format("  {} elapsed, about {} remaining", duration_in_words(elapsed),
                        duration_in_words(left));
  }
  show(line, now);
}

void Progress::remark(const std::string& line) const {
  if (enabled_) fmt::print(stderr, "{}{}\n", on_terminal_ ? "\r\033[K" : "", line);
}

void Progress::show_activity(std::string_view doing) {
  const double now = seconds_running();
  if (!enabled_ || now < next_report_) return;
  show(fmt::format("{}  {} elapsed", doing, duration_in_words(now - began_)), now);
}

void Progress::show(const std::string& line, double now) {
  const double elapsed = now - began_;
  if (on_terminal_) {
    fmt::print(stderr, "\r{}\033[K", line);
    line_drawn_ = true;
  } else {
    fmt::print(stderr, "{}\n", line);
  }
  next_report_ =
      now + (on_terminal_ ? redraw_seconds
                          : std::clamp(elapsed / 4, first_line_seconds, longest_silence_seconds));
}

}  // namespace gaussgap
