#pragma once

#include <filesystem>
#include <vector>

// Stan programs as shared libraries. All is local to a rank, and throws InputError.
namespace gaussgap::cmdstan {

/// The program, and then the files that it includes, however indirectly.
std::vector<std::filesystem::path> sources_of(const std::filesystem::path& program);

/// The library from the user's cache, into which it is compiled if it is not there yet. Any number
/// of ranks and jobs may ask at once.
std::filesystem::path compiled_model(const std::filesystem::path& program);

}  // namespace gaussgap::cmdstan
