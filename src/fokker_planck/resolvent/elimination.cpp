#include "fokker_planck/resolvent/elimination.hpp"

#include <cmath>
#include <unordered_map>

#include "fokker_planck/generator/patch.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

constexpr Index cells_per_leaf = 12;
constexpr int joint_tag = 5;

void send_reals(const std::vector<double>& values, int rank, const Communicator& ranks) {
  MPI_Send(values.data(), message_count(values.size()), MPI_DOUBLE, rank, joint_tag, ranks.get());
}

std::vector<double> receive_reals(std::size_t count, int rank, const Communicator& ranks) {
  std::vector<double> values(count);
  MPI_Recv(values.data(), message_count(count), MPI_DOUBLE, rank, joint_tag, ranks.get(),
           MPI_STATUS_IGNORE);
  return values;
}

/// The most layers of each axis that a link within a box spans, the short way round a circle.
Cell longest_jumps(const Links& links, const Grid& grid, const Box& own) {
  Cell longest{1, 1, 1, 1};
  Index state = 0;
  for_each_cell(own, [&](const Cell& cell) {
    for (const Links::Link& link : links.of(state)) {
      if (link.other < state || link.other >= links.size()) continue;
      const Cell other = own.cell_at(link.other);
      for (Index k = 0; k < own.dimension; ++k) {
        const Index jump = std::abs(other[k] - cell[k]);
        const Axis& axis = grid.axes[k];
        longest[k] =
            std::max(longest[k], axis.periodic() ? std::min(jump, axis.cells - jump) : jump);
      }
    }
    ++state;
  });
  return longest;
}

}  // namespace

EliminationCost::EliminationCost(const Grid& grid) {
  const Index dimension = grid.dimension();
  std::vector<double> pieces(dimension, 1.0);
  const auto side = [&](Index k) { return static_cast<double>(grid.axes[k].cells) / pieces[k]; };
  const auto cells = static_cast<double>(grid.size());
  double entries = 0;
  double operations = 0;
  double largest = 0;
  for (double boxes = 1;; boxes *= 2) {
    const double volume = cells / boxes;
    Index longest = 0;
    double around = 0;
    for (Index k = 0; k < dimension; ++k) {
      if (side(k) > side(longest)) longest = k;
      const bool circle = grid.axes[k].periodic();
      around += (circle ? 2 : 2 - 2 / pieces[k]) * volume / side(k);
    }
    const bool leaf = volume <= cells_per_leaf;
    const double count = leaf ? volume : volume / side(longest);
    entries += boxes * count * (count + 2 * around);
    operations += boxes * 2 * count * (count * count / 3 + count * around + around * around);
    largest = std::max(largest, count + around);
    if (leaf) break;
    pieces[longest] *= 2;
  }
  factorisation = operations / 12 + 4 * entries + 100 * cells;
  solve = entries + 20 * cells;
  bytes = 8 * entries + 24 * largest * largest + 600 * cells;
}

/// The work of one rank's factorisation. It counts the states as the Links do, and then those that
/// it hears of from other ranks.
class Elimination::Dissection {
 public:
  Dissection(const Links& links, double shift, const Grid& grid, const Box& own)
      : links_(links),
        shift_(shift),
        grid_(grid),
        own_(own),
        thickness_(longest_jumps(links, grid, own)),
        place_(links.size_with_ghosts(), -1),
        joined_(place_.size()),
        least_neighbour_(place_.size(), -1) {
    for (Index state = 0; state < links.size_with_ghosts(); ++state) {
      globals_.push_back(links.global(state));
      if (state >= links.size()) {
        others_[globals_[state]] = state;
        // The earlier rank takes the rates between two ranks.
        joined_[state] = globals_[state] < links.first();
        continue;
      }
      least_neighbour_[state] = globals_[state];
      for (const Links::Link& link : links.of(state)) {
        least_neighbour_[state] = std::min(least_neighbour_[state], links.global(link.other));
      }
    }
  }

  Index states() const { return std::ssize(globals_); }
  double entries() const { return entries_; }

  /// Eliminates what this rank can alone, and returns the chain that the other states see.
  Front eliminate_own(std::vector<FrontFactors>& factors) {
    std::vector<Front> parts;
    parts.push_back(dissect(own_, factors));
    std::vector<Index> waiting;
    for (Index state = 0; state < links_.size(); ++state) {
      if (!is_free(state)) waiting.push_back(state);
    }
    return assemble(waiting, parts);
  }

  /// Adds the chain that a later rank is left with, and eliminates the states that this frees.
  Front join(Front front, Joint& child) {
    std::vector<Front> parts;
    parts.push_back(std::move(front));
    parts.push_back(receive(child.rank));
    child.states = parts.back().states;
    std::vector<Index> freed;
    std::ranges::copy_if(child.states, std::back_inserter(freed),
                         [&](Index state) { return is_free(state); });
    const Index count = std::ssize(freed);
    front = assemble({}, parts, std::move(freed));
    parts.clear();
    child.factors = eliminate(front, count);
    return front;
  }

  void send(const Front& front, int rank) const {
    std::vector<double> names;
    for (const Index state : front.states) {
      names.push_back(static_cast<double>(globals_[state]));
      names.push_back(static_cast<double>(least_neighbour_[state]));
    }
    send_reals({static_cast<double>(front.size())}, rank, links_.ranks());
    send_reals(names, rank, links_.ranks());
    send_reals(front.rates, rank, links_.ranks());
  }

 private:
  /// Whether all of a state's rates are with this rank and the ranks that have joined it.
  bool is_free(Index state) const { return least_neighbour_[state] >= links_.first(); }

  Front receive(int rank) {
    const auto size = static_cast<std::size_t>(receive_reals(1, rank, links_.ranks())[0]);
    const std::vector<double> names = receive_reals(2 * size, rank, links_.ranks());
    Front front;
    for (std::size_t i = 0; i < size; ++i) {
      const auto [entry, is_new] = others_.try_emplace(static_cast<Index>(names[2 * i]), states());
      if (is_new) {
        globals_.push_back(entry->first);
        least_neighbour_.push_back(-1);
        place_.push_back(-1);
      }
      Index& least = least_neighbour_[entry->second];
      least = std::max(least, static_cast<Index>(names[2 * i + 1]));
      front.states.push_back(entry->second);
    }
    front.rates = receive_reals(size * (size + 1), rank, links_.ranks());
    return front;
  }

  FrontFactors eliminate(Front& front, Index count) {
    const auto size = static_cast<double>(front.size());
    const auto rest = static_cast<double>(front.size() - count);
    entries_ += size * size - rest * rest;
    log_flops(2 * (size * size * size - rest * rest * rest) / 3);
    return {front, count};
  }

  /// Eliminates the free cells of a box, and returns the chain that the others see.
  Front dissect(const Box& box, std::vector<FrontFactors>& factors) {
    if (box.size() == 0) return Front();
    std::vector<Front> parts;
    Box separator = box;
    const Index axis = axis_to_cut(box);
    const Range along = box.along(axis);
    const Index thickness = thickness_[axis];
    if (box.size() > cells_per_leaf && along.size() > thickness) {
      const bool closes =
          grid_.axes[axis].periodic() && along.size() + thickness > grid_.axes[axis].cells;
      const Index cut = along.begin + (closes ? 0 : (along.size() - thickness + 1) / 2);
      separator = box.with(axis, {cut, cut + thickness});
      parts.push_back(dissect(box.with(axis, {along.begin, cut}), factors));
      parts.push_back(dissect(box.with(axis, {cut + thickness, along.end}), factors));
    }
    std::vector<Index> states;
    for_each_cell(separator, [&](const Cell& cell) {
      if (const Index state = own_.offset(cell); is_free(state)) states.push_back(state);
    });
    Front front = assemble(states, parts);
    parts.clear();
    factors.push_back(eliminate(front, std::ssize(states)));
    return front;
  }

  /// The axis across which a separator has the fewest cells.
  Index axis_to_cut(const Box& box) const {
    Index best = 0;
    for (Index k = 1; k < box.dimension; ++k) {
      if (box.count[k] * thickness_[best] > box.count[best] * thickness_[k]) best = k;
    }
    return best;
  }

  /// A front that sums `parts` and those rates of some `own` states that no earlier front has
  /// taken. It starts with `states`, and then has the own ones.
  Front assemble(const std::vector<Index>& own, const std::vector<Front>& parts,
                 std::vector<Index> states = {}) {
    for (Index i = 0; i < std::ssize(states); ++i) place_[states[i]] = i;
    const auto include = [&](Index state) {
      if (place_[state] >= 0) return;
      place_[state] = std::ssize(states);
      states.push_back(state);
    };
    for (const Index state : own) include(state);
    for (const Front& part : parts) {
      for (const Index state : part.states) include(state);
    }
    for (const Index state : own) {
      for (const Links::Link& link : links_.of(state)) {
        if (!joined_[link.other]) include(link.other);
      }
    }

    Front front(std::move(states));
    for (const Front& part : parts) add(part, front);
    for (const Index state : own) {
      double* out_of_state = front.column(place_[state]);
      out_of_state[front.size()] += shift_;
      for (const Links::Link& link : links_.of(state)) {
        if (joined_[link.other]) continue;
        front.column(place_[link.other])[place_[state]] += link.inward;
        out_of_state[place_[link.other]] += link.outward;
      }
      joined_[state] = true;
    }
    for (const Index state : front.states) place_[state] = -1;
    return front;
  }

  void add(const Front& part, Front& front) {
    rows_.clear();
    for (const Index state : part.states) rows_.push_back(place_[state]);
    rows_.push_back(front.size());
    for (Index j = 0; j < part.size(); ++j) {
      const double* from = part.column(j);
      double* to = front.column(rows_[j]);
      for (Index i = 0; i <= part.size(); ++i) to[rows_[i]] += from[i];
    }
  }

  const Links& links_;
  double shift_;
  const Grid& grid_;
  Box own_;
  Cell thickness_;            ///< of a separator across each axis
  std::vector<Index> place_;  ///< of each state in the front being assembled
  std::vector<bool> joined_;  ///< whether a state's rates are in some front already
  /// The least global index of a state and its neighbours; -1 until its own rank has told it.
  std::vector<Index> least_neighbour_;
  std::vector<Index> globals_;
  std::unordered_map<Index, Index> others_;  ///< other ranks' states, by their global indices
  std::vector<Index> rows_;
  double entries_ = 0;
};

Elimination::Elimination(const Links& links, double shift, const Grid& grid, const Box& own)
    : ranks_(links.ranks()), size_(links.size()) {
  const LoggedEvent event(LogEvent::factorise);
  const FlushSubnormals flush;
  for (Range group{0, ranks_.size()}; group.size() > 1;) {
    const auto middle = static_cast<int>(group.begin + group.size() / 2);
    if (ranks_.rank() == group.begin) children_.insert(children_.begin(), {.rank = middle});
    if (ranks_.rank() == middle) parent_.rank = static_cast<int>(group.begin);
    (ranks_.rank() < middle ? group.end : group.begin) = middle;
  }
  Dissection dissection(links, shift, grid, own);
  Front front = dissection.eliminate_own(inside_);
  for (Joint& child : children_) front = dissection.join(std::move(front), child);
  if (!ranks_.is_root()) dissection.send(front, parent_.rank);
  parent_.states = std::move(front.states);
  values_.resize(dissection.states());
  work_.resize(values_.size());
  entries_ = dissection.entries();
}

void Elimination::send_values(const Joint& joint) const {
  std::vector<double> values;
  values.reserve(joint.states.size());
  for (const Index state : joint.states) values.push_back(values_[state]);
  send_reals(values, joint.rank, ranks_);
}

void Elimination::receive_values(const Joint& joint, bool adding) {
  const std::vector<double> values = receive_reals(joint.states.size(), joint.rank, ranks_);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values_[joint.states[i]] = values[i] + (adding ? values_[joint.states[i]] : 0);
  }
}

void Elimination::solve(const double* in, double* out) {
  const FlushSubnormals flush;
  std::fill(std::copy_n(in, size_, values_.begin()), values_.end(), 0.0);
  solve_forward(inside_, values_.data(), work_.data());
  for (const Joint& child : children_) {
    receive_values(child, true);
    solve_forward({&child.factors, 1}, values_.data(), work_.data());
  }
  if (!ranks_.is_root()) {
    send_values(parent_);
    receive_values(parent_, false);
  }
  for (auto child = children_.rbegin(); child != children_.rend(); ++child) {
    solve_backward({&child->factors, 1}, values_.data(), work_.data());
    send_values(*child);
  }
  solve_backward(inside_, values_.data(), work_.data());
  std::copy_n(values_.begin(), size_, out);
  log_flops(2 * entries_);
}

}  // namespace gaussgap::fokker_planck
