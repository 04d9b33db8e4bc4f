#pragma once

#include <map>
#include <memory>

#include "input/table.hpp"
#include "target/dynamics.hpp"

// Keys that may depend on the time t: the top level's `beta`, and a target's formulas.
namespace gaussgap {

/// Whether a key holds a formula that names the time. A parameter called t keeps its meaning.
bool names_time(const Table& table, std::string_view key,
                const std::map<std::string, double>& parameters);

/// The beta with which a target is first made: the case's, or 1 if that changes in time.
double fixed_beta(const Table& root);

/// A target under the case's beta, which may change in time. A potential may have been made with
/// any beta, and any other target with fixed_beta().
std::shared_ptr<const Dynamics> at_case_beta(std::shared_ptr<const Dynamics> target,
                                             const Table& root);

/// The last time at which a target must be defined: `time.end`, or infinity without one.
double horizon_of(const Table& root);

}  // namespace gaussgap
