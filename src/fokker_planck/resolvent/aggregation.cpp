#include "fokker_planck/resolvent/aggregation.hpp"

#include <numeric>

namespace gaussgap::fokker_planck {
namespace {

/// A state joins only a neighbour that it jumps to at least this share as often as its favourite.
constexpr double least_strength = 0.1;
/// Masses must differ by more than this to decide which of two states joins the other.
constexpr double tie_margin = 0.02;
/// Sets are twice as far apart as their states, which halves the diffusion between them. A little
/// less of a correction keeps the cycle stable where the sets are smaller.
constexpr double diffusion_kept = 0.55;

/// For each state, its block and its place within that.
struct Blocks {
  Box box;
  std::vector<Index> offsets;
  std::vector<char> corners;

  explicit Blocks(const Places& places) : box(places.box) {
    for (Index k = 0; k < box.dimension; ++k) box.count[k] = (box.count[k] + 1) / 2;
    for (const Index place : places.offsets) {
      Cell cell = places.box.cell_at(place);
      char corner = 0;
      for (Index k = 0; k < box.dimension; ++k) {
        corner = static_cast<char>(corner + cell[k] % 2);
        cell[k] /= 2;
      }
      offsets.push_back(box.offset(cell));
      corners.push_back(corner);
    }
  }
};

/// Each state points to the heavier one in its block to which it jumps most, or else to itself.
/// Two peaks of the masses thus never share a set. States that nothing leaves go together.
std::vector<Index> leaders(const Links& links, const std::vector<double>& weights,
                           const Blocks& blocks) {
  const auto rank_of = [&](Index state) {
    return std::pair(weights[state] * (1 - tie_margin * blocks.corners[state]), -state);
  };
  std::vector<double> fastest(links.size());
  for (Index state = 0; state < links.size(); ++state) {
    for (const Links::Link& link : links.of(state)) {
      fastest[state] = std::max(fastest[state], link.outward);
    }
  }
  std::vector<Index> leader(links.size());
  std::vector<Index> sink_of_block(blocks.box.size(), -1);
  for (Index state = 0; state < links.size(); ++state) {
    leader[state] = state;
    if (fastest[state] == 0) {
      Index& sink = sink_of_block[blocks.offsets[state]];
      leader[state] = sink = sink < 0 ? state : sink;
    }
    double strongest = least_strength * fastest[state];
    for (const Links::Link& link : links.of(state)) {
      const Index other = link.other;
      if (other >= links.size() || blocks.offsets[other] != blocks.offsets[state]) continue;
      if (link.outward <= strongest || fastest[other] == 0 || rank_of(other) < rank_of(state))
        continue;
      strongest = link.outward;
      leader[state] = other;
    }
  }
  return leader;
}

}  // namespace

Places Places::of(const Box& cells) {
  Places places{{.dimension = cells.dimension, .count = cells.count},
                std::vector<Index>(cells.size())};
  std::iota(places.offsets.begin(), places.offsets.end(), 0);
  return places;
}

Aggregation::Aggregation(const Links& fine, const std::vector<double>& weights,
                         const Places& places)
    : aggregates_(form_sets(fine, weights, places)), links_(join_links(fine, weights)) {
  weights_.resize(links_.size_with_ghosts());
  links_.fetch_ghosts(weights_);
}

std::vector<Index> Aggregation::form_sets(const Links& fine, const std::vector<double>& weights,
                                          const Places& places) {
  const Blocks blocks(places);
  const std::vector<Index> leader = leaders(fine, weights, blocks);
  places_.box = blocks.box;
  std::vector<Index> sets(fine.size(), -1);
  for (Index state = 0; state < fine.size(); ++state) {
    Index head = state;
    while (leader[head] != head) head = leader[head];
    if (sets[head] < 0) {
      sets[head] = std::ssize(places_.offsets);
      places_.offsets.push_back(blocks.offsets[head]);
    }
    sets[state] = sets[head];
  }
  return sets;
}

Links Aggregation::join_links(const Links& fine, const std::vector<double>& weights) {
  const Index count = std::ssize(places_.offsets);
  const Index first = count_before(count, fine.ranks());
  weights_.resize(count);
  std::vector<Index> member_starts(count + 2);
  for (Index state = 0; state < fine.size(); ++state) {
    weights_[aggregates_[state]] += weights[state];
    ++member_starts[aggregates_[state] + 2];
  }
  std::partial_sum(member_starts.begin(), member_starts.end(), member_starts.begin());
  std::vector<Index> members(fine.size());
  // Of each fine state's set, for the ghosts too.
  std::vector<double> names(fine.size_with_ghosts());
  std::vector<double> masses(names.size());
  for (Index state = 0; state < fine.size(); ++state) {
    const Index set = aggregates_[state];
    members[member_starts[set + 1]++] = state;
    names[state] = static_cast<double>(first + set);
    masses[state] = weights_[set];
    shares_.push_back(weights[state] / weights_[set]);
  }
  fine.fetch_ghosts(names);
  fine.fetch_ghosts(masses);

  std::vector<Index> starts{0};
  std::vector<Links::Link> joined;
  std::vector<double> other_masses;
  for (Index set = 0; set < count; ++set) {
    const Index start = starts.back();
    other_masses.clear();
    for (Index i = member_starts[set]; i < member_starts[set + 1]; ++i) {
      for (const Links::Link& link : fine.of(members[i])) {
        const auto other = static_cast<PetscInt>(names[link.other]);
        if (other == first + set) continue;
        auto flows =
            std::ranges::find(joined.begin() + start, joined.end(), other, &Links::Link::other);
        if (flows == joined.end()) {
          flows = joined.insert(flows, {other});
          other_masses.push_back(masses[link.other]);
        }
        flows->inward += link.inward * weights[link.other];
        flows->outward += link.outward * weights[members[i]];
      }
    }
    // The net flow is kept, so the weights stay as near to steady as they were.
    for (Index i = start; i < std::ssize(joined); ++i) {
      Links::Link& link = joined[i];
      const double excess = (1 - diffusion_kept) * std::min(link.inward, link.outward);
      link.inward = (link.inward - excess) / other_masses[i - start];
      link.outward = (link.outward - excess) / weights_[set];
    }
    starts.push_back(std::ssize(joined));
  }
  return {std::move(starts), std::move(joined), fine.ranks()};
}

}  // namespace gaussgap::fokker_planck
