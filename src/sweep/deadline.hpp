#pragma once

#include <limits>
#include <optional>
#include <string>

namespace gaussgap {

/// Seconds since the program started.
double seconds_running();

/// From seconds, "90m", "2h", "MM:SS" or "[D-]HH:MM:SS". `option` is for the InputError.
double parse_duration(const std::string& text, const std::string& option);

/// Makes SIGUSR1 a request to stop cleanly.
void listen_for_stop_signal();
bool stop_was_signalled();

struct Timing {
  double wall_seconds = std::numeric_limits<double>::infinity();
  /// By default every 30 seconds, or less often if that would cost over 2% of the time.
  std::optional<double> checkpoint_seconds;
  /// A member that is still running after so long has failed.
  std::optional<double> member_seconds;

  /// Whether a signal has come, or `seconds_needed` more would pass the wall time.
  bool is_up(double seconds_needed = 0) const {
    return stop_was_signalled() || seconds_running() + seconds_needed >= wall_seconds;
  }
};

}  // namespace gaussgap
