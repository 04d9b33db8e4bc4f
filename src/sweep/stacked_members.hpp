#pragma once

#include "output/row_stack.hpp"
#include "sweep/journal.hpp"
#include "sweep/study.hpp"

namespace gaussgap {

inline const std::string series_group = "/series";
/// Within that group: its first axis, and the attribute that lists what members do not share.
inline const std::string stacked_axis = "/member";
inline constexpr const char* left_out_name = "left_out";
/// Two words a member.
inline const std::string hashes_path = "/hash/words";

/// Collective. The numbers of /summary but for the swept ones, the hashes and, if asked for,
/// /series. The scales and attributes that go with them are added to `top`. The stack refers to
/// `finished`.
RowStack stack_members(const Study& study, const FinishedMembers& finished, bool with_series,
                       Record& top, const Communicator& ranks);

}  // namespace gaussgap
