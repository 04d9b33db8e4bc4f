#include "bracket/step_fit.hpp"

#include "numerics/algebra/products.hpp"

namespace gaussgap::bracket {
namespace {

constexpr int free_terms = time_terms - 1;
constexpr int most_fit_matrices = 6;
constexpr int iterations_per_matrix = 6;
/// Under the normal weights alone, a correction of the bulk would throw the tails far off. So the
/// weights get a floor, of about the defect's own relative square, which sinks as that does.
constexpr double highest_floor = 0.1;
constexpr double lowest_floor = 10;  ///< times that square
constexpr double floor_sinking = 1e-3;
/// An iteration that promises a smaller share of the squared defect is not worth its cost.
constexpr double least_gain = 0.03;

/// Gauss and Legendre's six points, which is one more than a step has terms, and then the step's
/// end. Its small weight keeps the map from folding over just where the next step begins.
struct TimeRule {
  TimeRule() {
    const AxisRule rule = legendre_rule({-1, 1}, false);
    nodes.resize(rule.nodes.size() + 1);
    weights.resize(nodes.size());
    nodes << rule.nodes, 1;
    weights << rule.weights / 2, 0.01;
    values = time_term_values(nodes);
    slopes = time_term_values(nodes, true);
    Matrix products = Matrix::Zero(time_terms, time_terms);
    add_weighted_squares(values, weights, products);
    inverse_products = solve(products, Matrix::Identity(time_terms, time_terms));
    slopes_in_terms = solve(time_term_values(time_nodes()), time_term_values(time_nodes(), true));
  }

  Vector nodes;
  Vector weights;
  Matrix values;
  Matrix slopes;
  Matrix inverse_products;
  Matrix slopes_in_terms;  ///< column k is the derivative of term k
};

const TimeRule& time_rule() {
  static const TimeRule rule;
  return rule;
}

/// Cholesky's factor, with just enough added to the diagonal. Some fields are nearly invisible:
/// those that live in the box's corners, and those of Omega that stir nothing.
std::optional<Matrix> damped_factor(Matrix matrix) {
  const Vector diagonal = matrix.diagonal().cwiseAbs().array() + 1e-300;
  for (const double damping : {1e-11, 1e-8, 1e-5}) {
    matrix.diagonal() = (1 + damping) * diagonal;
    if (std::optional<Matrix> factor = cholesky(matrix)) return factor;
  }
  return std::nullopt;
}

}  // namespace

MapInstant TrialStep::instant(double s) const {
  return {span.time_at(s), origin, sum_of_terms(frame, s),
          sum_of_terms(frame, s, true) * (2 / span.length())};
}

Matrix TrialStep::channels(const BallRule& rule, double s) const {
  return rule.channels(sum_of_terms(terms, s), sum_of_terms(terms, s, true) * (2 / span.length()));
}

StepFit::StepFit(const Dynamics& dynamics, MapSpace space)
    : dynamics_(dynamics),
      space_(std::move(space)),
      rule_(space_, false),
      fine_rule_(space_, true) {
  for (int field = 0; field < space_.layout().fields; ++field) {
    for (const Index entry : space_.free_entries(field)) {
      (field < space_.layout().map_fields ? of_map_ : of_swirl_).push_back({field, entry});
    }
  }
}

template <class Visit>
void StepFit::for_unknowns(Visit visit) const {
  Index place = 0;
  for (int term = 1; term < time_terms; ++term) {
    for (const Unknown& unknown : of_map_) visit(term, unknown, place++);
  }
  for (int term = 0; term < time_terms; ++term) {
    for (const Unknown& unknown : of_swirl_) visit(term, unknown, place++);
  }
}

StepFit::Objective StepFit::objective(const TrialStep& step) const {
  const TimeRule& times = time_rule();
  const MapLayout& layout = space_.layout();
  Objective result{0, 0, 0,
                   Vector::Zero(free_terms * of_map_.size() + time_terms * of_swirl_.size())};
  for (Index q = 0; q < times.nodes.size(); ++q) {
    Matrix channels = step.channels(rule_, times.nodes[q]);
    const NodeDefect nodes =
        defect_at_nodes(dynamics_, layout, rule_, step.instant(times.nodes[q]), channels, true);
    if (nodes.fault) return {};
    const Matrix weighted = (times.weights[q] * weights_).asDiagonal() * nodes.defect;
    result.value += weighted.cwiseProduct(nodes.defect).sum();
    result.inner +=
        times.weights[q] * nodes.defect.rowwise().squaredNorm().dot(rule_.fit_weights());
    result.scale += times.weights[q] * nodes.scale;
    channels.setZero();
    for (Index column = 0; column < nodes.sensitivity.cols(); ++column) {
      channels.col(column / layout.dimension) +=
          nodes.sensitivity.col(column).cwiseProduct(weighted.col(column % layout.dimension));
    }
    Matrix by_fields = Matrix::Zero(space_.tensor_size(), layout.fields);
    Matrix by_rates = by_fields;
    rule_.gather(channels, by_fields, by_rates);
    by_rates *= 2 / step.span.length();
    for_unknowns([&](int term, const Unknown& unknown, Index place) {
      result.gradient[place] += times.values(q, term) * by_fields(unknown.entry, unknown.field) +
                                times.slopes(q, term) * by_rates(unknown.entry, unknown.field);
    });
  }
  return result;
}

Matrix StepFit::gram_matrix(const TrialStep& step) const {
  const MapLayout& layout = space_.layout();
  const NodeDefect nodes =
      defect_at_nodes(dynamics_, layout, rule_, step.instant(0), step.channels(rule_, 0), true);
  if (nodes.fault) return {};
  const Index maps = std::ssize(of_map_);
  const Index size = 2 * maps + std::ssize(of_swirl_);
  const Index dimension = layout.dimension;
  Matrix gram = Matrix::Zero(size, size);
  // On a line few B-splines meet a short run of nodes, and the other columns are left out.
  const Index run = dimension == 1 ? 24 : cached_rows / dimension;
  for_blocks({0, rule_.nodes().rows()}, run, [&](Index first, Index count) {
    Matrix rows = Matrix::Zero(dimension * count, size);
    Vector values(count);
    std::vector<Index> used;
    for (Index column = 0; column < size; ++column) {
      const Unknown& unknown =
          column < 2 * maps ? of_map_[column % maps] : of_swirl_[column - 2 * maps];
      auto row_block = rows.col(std::ssize(used));
      for (Index c = 0; c < std::ssize(layout.channels); ++c) {
        const Channel& channel = layout.channels[c];
        if (channel.field != unknown.field || channel.rate != (column < maps)) continue;
        rule_.basis_values(channel, unknown.entry, first, values);
        for (Index i = 0; i < dimension; ++i) {
          row_block.segment(i * count, count) +=
              values.cwiseProduct(nodes.sensitivity.col(c * dimension + i).segment(first, count));
        }
      }
      if (!row_block.isZero(0)) used.push_back(column);
    }
    const Vector weights = weights_.segment(first, count).replicate(dimension, 1);
    if (std::ssize(used) == size) return add_weighted_squares(rows, weights, gram);
    Matrix part = Matrix::Zero(std::ssize(used), std::ssize(used));
    add_weighted_squares(rows.leftCols(part.cols()), weights, part);
    for (Index j = 0; j < part.cols(); ++j) {
      for (Index i = 0; i < part.rows(); ++i) gram(used[i], used[j]) += part(i, j);
    }
  });
  return gram;
}

bool StepFit::factor(const TrialStep& step) {
  const Matrix gram = gram_matrix(step);
  if (gram.size() == 0 || !gram.allFinite()) return false;
  const Index maps = std::ssize(of_map_);
  const Index swirls = std::ssize(of_swirl_);
  Matrix reduced = gram.topLeftCorner(2 * maps, 2 * maps);
  if (swirls > 0) {
    std::optional<Matrix> lower = damped_factor(gram.bottomRightCorner(swirls, swirls));
    if (!lower) return false;
    swirl_factor_ = std::move(*lower);
    swirl_by_map_ =
        swirl_factor_.triangularView<Eigen::Lower>().solve(gram.bottomLeftCorner(swirls, 2 * maps));
    add_weighted_squares(swirl_by_map_, Vector::Constant(swirls, -1), reduced);
  }
  const TimeRule& times = time_rule();
  half_length_ = step.span.length() / 2;
  const std::array<Matrix, 2> in_time{times.slopes / half_length_, times.values};
  Matrix whole = Matrix::Zero(free_terms * maps, free_terms * maps);
  for (int pair = 0; pair < 4; ++pair) {
    const Matrix products = matrix_product(in_time[pair / 2].transpose(),
                                           times.weights.asDiagonal() * in_time[pair % 2]);
    for (int k = 0; k < free_terms; ++k) {
      for (int l = 0; l <= k; ++l) {
        whole.block(k * maps, l * maps, maps, maps) +=
            products(k + 1, l + 1) * reduced.block(pair / 2 * maps, pair % 2 * maps, maps, maps);
      }
    }
  }
  std::optional<Matrix> lower = damped_factor(whole.selfadjointView<Eigen::Lower>());
  if (lower) map_factor_ = std::move(*lower);
  return lower.has_value();
}

Vector StepFit::precondition(const Vector& gradient) const {
  const TimeRule& times = time_rule();
  const Index maps = std::ssize(of_map_);
  const Index swirls = std::ssize(of_swirl_);
  const Matrix rates = times.slopes_in_terms.rightCols(free_terms) / half_length_;
  Vector change = gradient;
  Eigen::Map<Matrix> of_map(change.data(), maps, free_terms);
  Eigen::Map<Matrix> of_swirl(change.data() + of_map.size(), swirls, time_terms);
  if (swirls > 0) {
    swirl_factor_.triangularView<Eigen::Lower>().solveInPlace(of_swirl);
    Matrix coupled = Matrix::Zero(2 * maps, time_terms);
    add_cross_products(swirl_by_map_, of_swirl, coupled);
    of_map -=
        matrix_product(coupled.topRows(maps), rates) + coupled.bottomRightCorner(maps, free_terms);
  }
  Vector solved = change.head(of_map.size());
  map_factor_.triangularView<Eigen::Lower>().solveInPlace(solved);
  map_factor_.transpose().triangularView<Eigen::Upper>().solveInPlace(solved);
  change.head(of_map.size()) = solved;
  if (swirls > 0) {
    Matrix moved = Matrix::Zero(2 * maps, time_terms);
    moved.topRows(maps) = matrix_product(of_map, rates.transpose());
    moved.bottomRightCorner(maps, free_terms) = of_map;
    of_swirl =
        matrix_product(of_swirl, times.inverse_products) - matrix_product(swirl_by_map_, moved);
    swirl_factor_.transpose().triangularView<Eigen::Upper>().solveInPlace(of_swirl);
  }
  return change;
}

bool StepFit::improve(TrialStep& step, double tolerance, double reached) {
  const double lowest =
      std::min(std::max(tolerance * tolerance, lowest_floor * reached), highest_floor / 10);
  weights_ = rule_.fit_weights();
  Objective now = objective(step);
  if (!std::isfinite(now.value)) return false;
  double floor = std::clamp(now.inner / now.scale, lowest, highest_floor);
  for (int matrices = 0; matrices < most_fit_matrices; ++matrices) {
    weights_ = rule_.fit_weights() + floor * rule_.volumes();
    now = objective(step);
    const double before = now.value;
    const bool last = floor == lowest;
    const double enough = now.scale * (last ? 0.03 * tolerance * tolerance : floor_sinking * floor);
    if (!factor(step) || !descend(step, now, enough)) return matrices > 0;
    // A fit that is still falling fast gets a fresh matrix under the same floor.
    if (now.inner > 3 * enough && !now.settled && now.value < 0.2 * before) continue;
    if (last) break;
    floor = floor_sinking * floor < 10 * lowest ? lowest : floor_sinking * floor;
  }
  return true;
}

bool StepFit::descend(TrialStep& step, Objective& now, double enough) {
  struct Secant {
    Vector move;
    Vector change;
    double share = 0;
  };
  std::vector<Secant> secants;
  for (int iteration = 0; iteration < iterations_per_matrix; ++iteration) {
    if (iteration > 0 && now.value < enough) break;
    // The two loops of the limited-memory method of Broyden, Fletcher, Goldfarb and Shanno.
    Vector move = -now.gradient;
    for (auto secant = secants.rbegin(); secant != secants.rend(); ++secant) {
      secant->share = secant->move.dot(move) / secant->move.dot(secant->change);
      move -= secant->share * secant->change;
    }
    move = precondition(move);
    for (const Secant& secant : secants) {
      move +=
          (secant.share - secant.change.dot(move) / secant.move.dot(secant.change)) * secant.move;
    }
    now.settled = !(-move.dot(now.gradient) > least_gain * now.value);
    if (now.settled) break;

    TrialStep moved;
    Objective next;
    for (int halvings = 0; halvings < 5 && !(next.value < now.value); ++halvings) {
      if (halvings > 0) move *= 0.4;
      moved = step;
      for_unknowns([&](int term, const Unknown& unknown, Index place) {
        moved.terms[term](unknown.entry, unknown.field) += move[place];
      });
      next = objective(moved);
    }
    if (!(next.value < now.value)) return iteration > 0;
    Secant secant{move, next.gradient - now.gradient};
    if (secant.move.dot(secant.change) > 0) secants.push_back(std::move(secant));
    step = std::move(moved);
    now = std::move(next);
  }
  return true;
}

StepErrors StepFit::judge(const TrialStep& step) const {
  const TimeRule& times = time_rule();
  const Matrix& places = fine_rule_.nodes();
  StepErrors errors;
  errors.of_space.setZero(places.rows());
  // The parts along Legendre's polynomials of degrees 4 and 5, which no shorter step would have.
  std::array<Matrix, 2> quick;
  quick.fill(Matrix::Zero(places.rows(), places.cols()));
  for (Index q = 0; q < times.nodes.size(); ++q) {
    const double s = times.nodes[q];
    const double weight = s < 1 ? times.weights[q] : 0;
    const NodeDefect nodes = defect_at_nodes(dynamics_, space_.layout(), fine_rule_,
                                             step.instant(s), step.channels(fine_rule_, s), false);
    if (nodes.fault) {
      errors.fault = places.row(*nodes.fault).transpose();
      return errors;
    }
    const Vector squares = nodes.defect.rowwise().squaredNorm();
    const double mean = squares.dot(fine_rule_.weights());
    errors.defect += weight * mean;
    errors.peak = std::max(errors.peak, mean);
    errors.scale += weight * nodes.scale;
    errors.of_space += weight * squares;
    for (unsigned n = 4; n <= 5; ++n) {
      quick[n - 4] += weight * std::sqrt(2 * n + 1) * std::legendre(n, s) * nodes.defect;
    }
  }
  const Vector of_time = quick[0].rowwise().squaredNorm() + quick[1].rowwise().squaredNorm();
  errors.of_time = of_time.dot(fine_rule_.fit_weights());
  errors.of_space = (errors.of_space - of_time).cwiseProduct(fine_rule_.fit_weights());
  return errors;
}

}  // namespace gaussgap::bracket
