#pragma once

#include <string>

namespace gaussgap {

/// Seconds since the program started.
double seconds_running();

/// From seconds, "90m", "2h", "MM:SS" or "[D-]HH:MM:SS". `option` is for the InputError.
double parse_duration(const std::string& text, const std::string& option);

/// Makes SIGUSR1 a request to stop cleanly.
void listen_for_stop_signal();
bool stop_was_signalled();

}  // namespace gaussgap
