#pragma once

#include <string>

#include "methods/method.hpp"
#include "sweep/identity.hpp"
#include "sweep/study.hpp"

namespace gaussgap {

class TargetCache;

/// What is known of a study once every member has been checked.
struct Survey {
  Identity identity;                      ///< on the first rank alone
  std::set<std::filesystem::path> files;  ///< all that the members read
  double largest_memory_bytes = 0;
  Index largest_member = 0;
  double output_bytes = 0;
};

/// Collective. Checks every member, a share on each rank. Throws the first one's InputError.
Survey survey(const Study& study, const Communicator& ranks, TargetCache& targets);

/// "1.5 GB"
std::string bytes_in_words(double bytes);

}  // namespace gaussgap
