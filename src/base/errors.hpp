#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace gaussgap {

/// The user's input is at fault: exit status 2.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

/// A computation on valid input failed: exit status 1.
class ComputeError : public std::runtime_error {
 public:
  template <class... Args>
  explicit ComputeError(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

/// A file could not be written. It says nothing of the case, so no member is marked as failed.
class StorageError : public std::runtime_error {
 public:
  template <class... Args>
  explicit StorageError(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

}  // namespace gaussgap
