#include "sweep/pilot.hpp"

#include <algorithm>
#include <numeric>

#include "output/spool.hpp"
#include "parallel/memory.hpp"
#include "parallel/rendezvous.hpp"
#include "sweep/deadline.hpp"
#include "sweep/designs.hpp"

namespace gaussgap {
namespace {

/// Their mean is then within about a third of the spread of all.
constexpr Index pilot_members = 8;

/// A Latin hypercube over the factors: a fixed stride could meet only one level of a short factor.
std::vector<Index> spread_members(const Study& study) {
  const Index count = std::min(pilot_members, study.size());
  std::vector<Index> members(count);
  if (count == study.size()) {
    std::iota(members.begin(), members.end(), 0);
    return members;
  }
  for (const Factor& factor : study.factors()) {
    const Index levels = factor[0].count;
    const DesignAxis axis = latin_axis(0, factor[0].key, count);
    for (Index k = 0; k < count; ++k) {
      const auto level = static_cast<Index>(axis(k) * static_cast<double>(levels));
      members[k] = members[k] * levels + std::min(level, levels - 1);
    }
  }
  return members;
}

/// Collective over the group.
Pilot::Trial try_member(const Study& study, Index member, double seconds_each, TargetCache& targets,
                        const Communicator& group) {
  const Communicator rendezvous = group.split(0);
  Pilot::Trial trial{member};
  const double began = seconds_running();
  double stepping_began = began;
  try {
    Spool nowhere("", group);
    std::optional<Experiment> experiment;
    group.agree([&] { experiment.emplace(study.member(member), group, &nowhere, targets); });
    experiment->begin();
    stepping_began = seconds_running();
    do {
      if (!experiment->at_end()) experiment->step();
    } while (!experiment->at_end() && !group.any(seconds_running() - began > seconds_each));
    // Work that was put off belongs to the time covered.
    experiment->flush();
    if (experiment->at_end()) experiment->finish();
    trial.fraction = experiment->fraction_done();
  } catch (const std::exception& error) {
    meet_after_failure(rendezvous, error.what());
    trial.failure = error.what();
  }
  trial.seconds = stepping_began - began + (seconds_running() - stepping_began) / trial.fraction;
  return trial;
}

}  // namespace

Pilot run_pilot(const Study& study, const Survey& found, double seconds_each, TargetCache& targets,
                const Communicator& ranks) {
  Pilot pilot;
  const int fewest = ranks_per_member_for(study, found, ranks);  // It refuses what cannot fit.
  pilot.ranks_per_member = study.is_sweep() ? fewest : ranks.size();
  std::vector<Index> members = spread_members(study);
  const std::size_t in_sample = members.size();
  if (std::ranges::count(members, found.largest_member) == 0) {
    members.push_back(found.largest_member);
  }

  const int size = pilot.ranks_per_member;
  const int groups = ranks.size() / size;
  const Communicator group = ranks.split(ranks.rank() / size);
  std::vector<Pilot::Trial> trials(members.size());
  for (std::size_t k = 0; k < members.size(); ++k) {
    if (static_cast<int>(k) % groups != ranks.rank() / size) continue;
    trials[k] = try_member(study, members[k], seconds_each, targets, group);
  }
  for (std::size_t k = 0; k < members.size(); ++k) {
    const int leader = static_cast<int>(k) % groups * size;
    trials[k].member = members[k];
    ranks.broadcast({&trials[k].seconds, 1}, leader);
    ranks.broadcast({&trials[k].fraction, 1}, leader);
    ranks.broadcast(trials[k].failure, leader);
  }
  if (trials.size() > in_sample) pilot.largest = trials.back();
  trials.resize(in_sample);
  pilot.sample = std::move(trials);
  pilot.peak_bytes = ranks.max(peak_resident_bytes());
  return pilot;
}

}  // namespace gaussgap
