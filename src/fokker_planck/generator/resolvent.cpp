#include "fokker_planck/generator/resolvent.hpp"

#include <cmath>

namespace gaussgap::fokker_planck {
namespace {

constexpr Index cells_per_leaf = 12;
constexpr int joint_tag = 5;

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
  bytes = 8 * entries + 24 * largest * largest + 450 * cells;
}

/// The work of one rank's factorisation.
class Resolvent::Elimination {
 public:
  Elimination(const Rates& rates, double shift, Index states, std::vector<FrontFactors>& factors)
      : rates_(rates), shift_(shift), factors_(factors), place_(states, -1), joined_(states) {}

  /// Eliminates the cells of a box, and returns the chain that the cells around it see.
  Front dissect(const Box& box) {
    if (box.size() == 0) return Front();
    std::vector<Front> parts;
    Box separator = box;
    if (box.size() > cells_per_leaf) {
      const Index axis = axis_to_cut(box);
      const Range along = box.along(axis);
      const Index cut = along.begin + (closes(box, axis) ? 0 : along.size() / 2);
      separator = box.with(axis, {cut, cut + 1});
      parts.push_back(dissect(box.with(axis, {along.begin, cut})));
      parts.push_back(dissect(box.with(axis, {cut + 1, along.end})));
    }
    std::vector<Index> states;
    for_each_cell(separator,
                  [&](const Cell& cell) { states.push_back(rates_.patch().offset(cell)); });
    Front front = assemble(std::move(states), separator, parts);
    parts.clear();
    factors_.emplace_back(front, separator.size());
    return front;
  }

  /// A front that starts with `states`, and sums `parts` and the rates of `cells` that no earlier
  /// front has taken.
  Front assemble(std::vector<Index> states, const Box& cells, const std::vector<Front>& parts) {
    for (Index i = 0; i < std::ssize(states); ++i) place_[states[i]] = i;
    const auto include = [&](Index state) {
      if (place_[state] >= 0) return;
      place_[state] = std::ssize(states);
      states.push_back(state);
    };
    for (const Front& part : parts) {
      for (const Index state : part.states) include(state);
    }
    for_each_cell(cells, [&](const Cell& cell) {
      for_each_link(cell, [&](Index other, Index /*axis*/, int /*side*/) { include(other); });
    });

    Front front(std::move(states));
    for (const Front& part : parts) add(part, front);
    for_each_cell(cells, [&](const Cell& cell) {
      const Index state = rates_.patch().offset(cell);
      double* out_of_cell = front.column(place_[state]);
      out_of_cell[front.size()] += shift_;
      for_each_link(cell, [&](Index other, Index axis, int side) {
        front.column(place_[other])[place_[state]] += rates_.at(state, Rates::inward(axis, side));
        out_of_cell[place_[other]] += rates_.at(other, Rates::inward(axis, 1 - side));
      });
      joined_[state] = true;
    });
    for (const Index state : front.states) place_[state] = -1;
    return front;
  }

  /// Leaves some cells' rates to another rank.
  void ignore(const Box& cells) {
    for_each_cell(cells, [&](const Cell& cell) { joined_[rates_.patch().offset(cell)] = true; });
  }

 private:
  bool closes(const Box& box, Index axis) const {
    return rates_.patch().wraps(axis) && box.count[axis] == rates_.patch().box().count[axis];
  }

  static Index axis_to_cut(const Box& box) {
    return std::max_element(box.count.begin(), box.count.begin() + box.dimension) -
           box.count.begin();
  }

  template <class Visit>
  void for_each_link(const Cell& cell, Visit visit) const {
    const Patch& patch = rates_.patch();
    const Index state = patch.offset(cell);
    for (Index k = 0; k < patch.box().dimension; ++k) {
      for (const int side : {0, 1}) {
        const Index other = state + patch.step(cell, k, side);
        if (other != state && !joined_[other]) visit(other, k, side);
      }
    }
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

  const Rates& rates_;
  double shift_;
  std::vector<FrontFactors>& factors_;
  std::vector<Index> place_;  ///< of each state in the front being assembled
  std::vector<bool> joined_;  ///< whether a cell's rates are in some front already
  std::vector<Index> rows_;
};

// On a circle the grid's first plane is passed along from rank to rank, and is eliminated last.
Resolvent::Resolvent(const Rates& rates, double shift, const Field& like)
    : shift_(shift), ranks_(like.ranks()), patch_(rates.patch()), own_(local_box(like)) {
  const Axis& axis = like.grid().axes[0];
  const Range planes = like.planes();
  if (planes.size() == 0) return;
  const FlushSubnormals flush;
  circle_ = axis.periodic() && axis.cells > 1;
  if (circle_ || planes.begin > 0) {
    previous_ = like.owner((planes.begin + axis.cells - 1) % axis.cells);
    lower_joint_ = joint(planes.begin);
  }
  if (circle_ || planes.end < axis.cells) {
    next_ = like.owner(planes.end % axis.cells);
    upper_joint_ = joint(planes.end);
  }
  values_.resize(patch_.size() + like.plane_size());
  work_.resize(values_.size());

  Elimination elimination(rates, shift, std::ssize(values_), inside_);
  const Box first = own_.with(0, {planes.begin, planes.begin + (lower_joint_.empty() ? 0 : 1)});
  elimination.ignore(own_.with(0, {patch_.box().start[0], planes.begin}));
  std::vector<Front> parts;
  parts.push_back(elimination.dissect(own_.with(0, {first.along(0).end, planes.end})));
  const auto incoming = [&] {
    Front front(lower_joint_);
    front.rates = receive(front.rates.size(), previous_);
    return front;
  };
  const auto first_plane_and = [&](const std::vector<Index>& others) {
    std::vector<Index> states(lower_joint_.begin(), lower_joint_.begin() + first.size());
    states.insert(states.end(), others.begin(), others.end());
    return states;
  };
  if (planes.begin > 0) {
    parts.push_back(incoming());
    Front front = elimination.assemble(first_plane_and(upper_joint_), first, parts);
    first_plane_ = FrontFactors(front, first.size());
    send(std::move(front.rates), next_);
    return;
  }
  send(elimination.assemble(upper_joint_, first, parts).rates, next_);
  if (!circle_) return;
  parts = {incoming()};
  Front front = elimination.assemble(first_plane_and({}), first.with(0, {}), parts);
  first_plane_ = FrontFactors(front, first.size());
}

std::vector<Index> Resolvent::joint(Index plane) const {
  std::vector<Index> states;
  const auto add_plane = [&](Index which) {
    for_each_cell(own_.with(0, {which, which + 1}),
                  [&](const Cell& cell) { states.push_back(patch_.offset(cell)); });
  };
  add_plane(plane);
  const Index plane_size = std::ssize(states);
  if (circle_ && own_.start[0] == 0) {
    add_plane(0);
  } else if (circle_) {
    for (Index i = 0; i < plane_size; ++i) states.push_back(patch_.size() + i);
  }
  return states;
}

void Resolvent::send(std::vector<double> values, int rank) {
  if (rank == ranks_.rank()) {
    sent_to_self_ = std::move(values);
  } else {
    MPI_Send(values.data(), message_count(values.size()), MPI_DOUBLE, rank, joint_tag,
             ranks_.get());
  }
}

std::vector<double> Resolvent::receive(std::size_t count, int rank) {
  if (rank == ranks_.rank()) return std::move(sent_to_self_);
  std::vector<double> values(count);
  MPI_Recv(values.data(), message_count(count), MPI_DOUBLE, rank, joint_tag, ranks_.get(),
           MPI_STATUS_IGNORE);
  return values;
}

void Resolvent::send_values(const std::vector<Index>& states, int rank) {
  std::vector<double> values;
  values.reserve(states.size());
  for (const Index state : states) values.push_back(values_[state]);
  send(std::move(values), rank);
}

void Resolvent::receive_values(const std::vector<Index>& states, int rank, bool adding) {
  const std::vector<double> values = receive(states.size(), rank);
  for (std::size_t i = 0; i < states.size(); ++i) {
    values_[states[i]] = values[i] + (adding ? values_[states[i]] : 0);
  }
}

void Resolvent::solve(Field& values) {
  if (own_.size() == 0) return;
  const FlushSubnormals flush;
  std::ranges::fill(values_, 0.0);
  for_each_row(own_, [&](const Cell& first) {
    std::copy_n(&values.values()[own_.offset(first)], own_.row_length(),
                &values_[patch_.offset(first)]);
  });
  solve_forward(inside_, values_.data(), work_.data());

  const auto pass_forward = [&] {
    receive_values(lower_joint_, previous_, true);
    solve_forward({&first_plane_, 1}, values_.data(), work_.data());
  };
  const auto pass_backward = [&] {
    solve_backward({&first_plane_, 1}, values_.data(), work_.data());
    send_values(lower_joint_, previous_);
  };
  const bool leading = own_.start[0] == 0;
  if (!leading) pass_forward();
  send_values(upper_joint_, next_);
  if (leading && circle_) {
    for (const Index state : lower_joint_) values_[state] = 0;  // they come back round
    pass_forward();
    pass_backward();
  }
  receive_values(upper_joint_, next_, false);
  if (!leading) pass_backward();

  solve_backward(inside_, values_.data(), work_.data());
  for_each_row(own_, [&](const Cell& first) {
    std::copy_n(&values_[patch_.offset(first)], own_.row_length(),
                &values.values()[own_.offset(first)]);
  });
}

}  // namespace gaussgap::fokker_planck
