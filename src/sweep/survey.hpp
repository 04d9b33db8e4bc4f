#pragma once

#include <string>

#include "experiment/experiment.hpp"
#include "sweep/identity.hpp"
#include "sweep/member_hash.hpp"
#include "sweep/study.hpp"

namespace gaussgap {

/// What is known of a study once every member has been checked.
struct Survey {
  Identity identity;                      ///< on the first rank alone
  std::set<std::filesystem::path> files;  ///< all that the members read
  double largest_memory_bytes = 0;
  MemoryNeed memory;  ///< each part's largest over the members, and the largest member's cause
  Index largest_member = 0;
  double output_bytes = 0;
  std::vector<MemberHash> hashes;  ///< if asked for; on the first rank alone
};

/// Collective. Checks every member, a share on each rank. Throws the first one's InputError.
Survey survey(const Study& study, const Communicator& ranks, TargetCache& targets,
              bool with_hashes = false);

/// Collective. The fewest ranks that hold the largest member, since fewer are always the more
/// efficient. Throws InputError, naming the key to change, if no number of these ranks does.
int ranks_per_member_for(const Study& study, const Survey& found, const Communicator& ranks);

/// "1.5 GB"
std::string bytes_in_words(double bytes);

}  // namespace gaussgap
