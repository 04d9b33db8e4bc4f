#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gaussgap::cmdstan {

/// Runs a program with these very arguments, through no shell, and writes all that it prints to
/// `log`. Returns whether it succeeded. Throws InputError if it cannot be started.
bool run_program(std::vector<std::string> words, const std::filesystem::path& log);

}  // namespace gaussgap::cmdstan
