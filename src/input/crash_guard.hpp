#pragma once

#include <array>
#include <csignal>
#include <string>

namespace gaussgap {

/// For library calls that bad input can crash or send into an endless loop. If that happens within
/// the scope, the program prints `message` and exits as on any bad input. One at a time.
class CrashGuard {
 public:
  CrashGuard(const std::string& message, long most_processor_seconds);
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;
  ~CrashGuard();

 private:
  static constexpr std::array signals{SIGSEGV, SIGBUS, SIGABRT, SIGVTALRM};

  std::array<struct sigaction, signals.size()> earlier_{};
};

}  // namespace gaussgap
