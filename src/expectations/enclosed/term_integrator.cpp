#include "expectations/enclosed/term_integrator.hpp"

#include <algorithm>

#include "expectations/enclosed/cut_cell.hpp"
#include "expectations/enclosed/path.hpp"

namespace gaussgap {
namespace {

/// By the number of coordinates. The orders are those that took the least time on smooth terms; at
/// a kink the cells are small anyway.
constexpr std::array smooth_orders{7, 6, 4, 4};
constexpr std::array kinked_orders{7, 3, 3, 2};
constexpr std::array<double, 4> most_cells{1, 2000, 20'000, 60'000};
constexpr std::array<double, 4> short_formula_steps{INFINITY, INFINITY, 100, 25};
/// Stands for the mass of a cell so far out that it underflows.
constexpr double least_cell_mass = 1e-280;
/// Narrower cells would be lost in the rounding of their centres.
constexpr double least_half_width = 1e-13;

const Monomials& monomials_for(const TermGroup& group) {
  const auto count = static_cast<int>(group.basis.rows());
  if (group.regularity.degree) return Monomials::get(1, highest_model_order);
  return Monomials::get(count + 1, (group.regularity.kinks ? kinked_orders : smooth_orders)[count]);
}

}  // namespace

/// One piece.
class TermIntegrator::Pass {
 public:
  Pass(TermIntegrator& owner, const TermFrame& frame, double from, double to, double slack)
      : owner_(owner),
        count_(owner.coordinates_),
        order_(owner.monomials_.order()),
        slack_(slack),
        inputs_(count_ + 1, TaylorModel(owner.monomials_)),
        piece_{from, to} {
    const Matrix change = restriction(path_degree + 1, from, to);
    frame_ = {frame.mean * change, frame.factor * change, frame.mean_error, frame.factor_error,
              frame.time * change};
    set_line(frame_.time.row(0), 0, inputs_.back());
    inputs_.back().widen(sum_rounding(0) * frame.time.cwiseAbs().sum(), 0);
  }

  TermPiece run(bool finish) {
    const std::vector<AxisCell>& nodes = owner_.nodes_;
    const double reach = nodes.empty() ? find_reach() : 0;
    const Index choices = nodes.empty() ? 2 : std::ssize(nodes);
    for (Index code = 0; code < std::lround(std::pow(choices, count_)); ++code) {
      Axes axes{};
      for (Index i = 0, rest = code; i < count_; ++i, rest /= choices) {
        axes[i] = nodes.empty() ? &AxisCell::get((rest % 2 == 0 ? -reach : reach) / 2, reach / 2)
                                : &nodes[rest % choices];
      }
      evaluate(axes, cells_.emplace_back());
    }
    // The error of the mean square is known to matter only once the mean square is known.
    for (int round = 0; round < 8; ++round) {
      refine();
      if (piece_.limit == TermPiece::Limit::length && !finish) break;
      summarise();
      const double remainder = piece_.remainders.squaredNorm();
      const double size = std::sqrt(mean_square_ + remainder);
      if (piece_.limit != TermPiece::Limit::none || !(size < residual_size_ / 2)) break;
      residual_size_ = size;
      // The slack may come from an estimate that missed most of the residual. Only the least that
      // the residual can be may raise it: a first round's polynomials can be far too large.
      slack_ = std::fmax(slack_, 2e-3 * (std::sqrt(mean_square_) - std::sqrt(remainder)));
      if (remainder <= size * slack_) break;
    }
    return std::move(piece_);
  }

 private:
  using Axes = std::array<const AxisCell*, most_enclosed_coordinates>;

  struct Cell {
    Axes axes{};
    double mass = 1;
    double radius = 0;
    double fit_error = 0;
    int split = -1;  ///< the axis to bisect, or none if only a shorter piece would help
    /// If it is cut, G is the polynomials plus w times a jump, give or take the radii.
    std::optional<Cut> cut = {};
    double jump = 0;
    double cut_error = 0;  ///< the part of fit_error that is w's
  };

  /// Adds a polynomial in s times a monomial of degree 0 or 1.
  void set_line(const Eigen::Ref<const Eigen::RowVectorXd, 0, Eigen::InnerStride<>>& line,
                int monomial, TaylorModel& model, double weight = 1) const {
    const Monomials& monomials = owner_.monomials_;
    double cut = 0;
    for (Index power = 0; power < line.size(); ++power) {
      if (monomial == monomials.size()) {
        cut += std::abs(weight * line[power]);
        continue;
      }
      model[monomial] += weight * line[power];
      monomial = monomials.product(monomial, Monomials::of_variable(0));
    }
    model.widen(cut, 0);
  }

  void set_inputs(const Axes& axes) {
    double farthest = 0;
    for (int j = 0; j < count_; ++j) farthest += std::abs(axes[j]->centre) + axes[j]->half;
    for (int i = 0; i < count_; ++i) {
      TaylorModel& input = inputs_[i];
      input.set_constant(0);
      set_line(frame_.mean.row(i), 0, input);
      for (int j = 0; j < count_; ++j) {
        const auto entry = frame_.factor.row(i + count_ * j);
        set_line(entry, 0, input, axes[j]->centre);
        if (axes[j]->half > 0) set_line(entry, Monomials::of_variable(j + 1), input, axes[j]->half);
      }
      input.widen(frame_.mean_error[i] + frame_.factor_error * farthest, 0);
    }
  }

  /// The half-width of the box that the cells fill. Sets the root mean square of G outside it.
  double find_reach() {
    double reach = 6;
    while (!(tail_ <= 1e-3 * slack_) && reach < 48) {
      reach *= 2;
      const AxisCell whole{.centre = 0, .half = reach};
      set_inputs({&whole, &whole, &whole});
      std::vector<Interval> box(inputs_.size());
      std::ranges::transform(inputs_, box.begin(), &TaylorModel::range);
      const Growth growth = owner_.program_.growth(box);
      // With rho = max |y_i| / reach, the square of the growth is at most factor^2 times
      // exp(reach^2 rho^2 / 4), whose mean where rho > 1 is below 3 k exp(-reach^2 / 4).
      const double room = reach * reach / 4 - growth.degree;
      double excess = proof::infinity;
      if (2 * growth.rate <= room && (growth.rate_degree <= 2 || growth.rate == 0)) {
        excess = 0;
      } else if (room > 0 && growth.rate_degree <= 1) {
        excess = growth.rate * growth.rate / (2 * room);  // rate rho <= excess + room rho^2 / 2
      }
      tail_ = growth.factor * std::sqrt(3 * count_) * std::exp(excess - reach * reach / 8);
    }
    if (!(tail_ < proof::infinity)) {
      tail_ = proof::infinity;
      piece_.limit = TermPiece::Limit::length;
    }
    return reach;
  }

  /// Each output's coefficients, and then its radius and its jump.
  Eigen::Map<Matrix> stored(const Cell& cell) {
    const Index rows = owner_.monomials_.size() + 2;
    const Index size = rows * owner_.outputs_;
    store_.resize(std::max<Index>(std::ssize(store_), std::ssize(cells_) * size));
    return {store_.data() + (&cell - cells_.data()) * size, rows, owner_.outputs_};
  }

  void store(const TaylorModel& model, Index output, double jump, Cell& cell) {
    const int terms = owner_.monomials_.size();
    auto column = stored(cell).col(output);
    for (int n = 0; n < terms; ++n) column[n] = model[n];
    column[terms] = model.radius() + AxisCell::table_rounding * model.range().magnitude();
    column[terms + 1] = jump;
    cell.radius = output == 0 ? column[terms] : std::hypot(cell.radius, column[terms]);
  }

  /// Within a cell that a jump crosses, a polynomial errs by the whole jump. Its two sides, weighed
  /// by their shares of the cell, have nearly the right integrals.
  void store_cut(const Cut& cut, Cell& cell) {
    ModelProgram& program = owner_.program_;
    program.evaluate_side(-1);
    std::vector<TaylorModel>& below = owner_.scratch_;
    below.clear();
    for (Index i = 0; i < owner_.outputs_; ++i) below.push_back(program[i]);
    program.evaluate_side(1);
    piece_.evaluations += 2;
    TaylorModel share(owner_.monomials_);
    share[0] = cut.share;
    share[Monomials::of_variable(0)] = cut.share_slope;
    for (Index i = 0; i < owner_.outputs_; ++i) {
      TaylorModel jump = program[i];
      jump.add(-1, below[i]);
      TaylorModel mean(owner_.monomials_);
      mean.set_product(share, jump);
      mean.add(1, below[i]);
      mean.widen(cut.largest * jump.range().width() / 2, 1);
      store(mean, i, jump[0], cell);
      cell.jump = std::hypot(cell.jump, jump[0]);
    }
    cell.cut = cut;
  }

  void evaluate(const Axes& axes, Cell& cell) {
    ++piece_.evaluations;
    set_inputs(axes);
    owner_.program_.evaluate(inputs_);
    cell = {axes};
    TaylorModel::Shares blame{};
    for (Index i = 0; i < owner_.outputs_; ++i) {
      store(owner_.program_[i], i, 0, cell);
      for (int v = 0; v <= count_; ++v) blame[v] += owner_.program_[i].blame()[v];
    }
    double spread = 1;
    double diagonal = 0;
    for (int j = 0; j < count_; ++j) {
      const AxisCell& axis = *axes[j];
      cell.mass *= axis.moments[0];
      spread += axis.moments[0] > least_cell_mass ? axis.second_moment / axis.moments[0] : 48 * 48;
      diagonal += axis.half * axis.half;
    }
    cell.mass = std::max(cell.mass, least_cell_mass);
    spread = std::sqrt(spread);
    diagonal = std::sqrt(diagonal);

    // On a line, bisection finds a jump quickly enough.
    const TaylorModel* side = count_ > 1 ? owner_.program_.only_jump() : nullptr;
    if (const auto cut = side ? cut_cell(*side, std::span(axes).first(count_)) : std::nullopt) {
      store_cut(*cut, cell);
      const double error =
          cell.jump * (cut->mean_error * (spread + diagonal) + cut->spread * diagonal);
      cell.cut_error = cell.mass * error;
      blame[0] = cell.jump * cut->error_of_length * spread;
      for (int j = 0; j < count_; ++j) {
        blame[j + 1] =
            (error + cell.radius * spread - blame[0]) * std::pow(axes[j]->half / diagonal, 2);
      }
    }
    cell.fit_error = cell.radius * cell.mass * spread;
    cell.split = axis_to_split(axes, blame);
  }

  int axis_to_split(const Axes& axes, const TaylorModel::Shares& blame) const {
    int guilty = -1;
    int widest = -1;
    double spatial = 0;
    for (int j = 0; j < count_; ++j) {
      if (axes[j]->half < least_half_width) continue;
      spatial += blame[j + 1];
      if (guilty < 0 || blame[j + 1] > blame[guilty + 1]) guilty = j;
      if (widest < 0 || axes[j]->half > axes[widest]->half) widest = j;
    }
    if (spatial > 0 && blame[0] <= 1.5 * spatial) return guilty;
    // A wide cell's mass lies at its near edge, so it is worth halving whatever takes the blame.
    return widest >= 0 && axes[widest]->half > 0.5 ? widest : -1;
  }

  double error_of(const Cell& cell) const {
    constexpr double beyond_any_slack = 1e200;
    const double of_square = cell.radius * cell.mass * cell.radius / (2 * residual_size_);
    return std::fmin(cell.fit_error + cell.cut_error + of_square, beyond_any_slack);
  }

  void refine() {
    std::vector<std::pair<double, Index>> heap;
    double open = 0;
    double largest = 0;
    piece_.error_of_length = 0;
    const auto enter = [&](Index index) {
      const double error = error_of(cells_[index]);
      if (cells_[index].split < 0) {
        piece_.error_of_length += error;
        return;
      }
      open += error;
      largest = std::max(largest, open);
      heap.emplace_back(error, index);
      std::ranges::push_heap(heap);
    };
    for (Index index = 0; index < std::ssize(cells_); ++index) enter(index);
    while (piece_.limit == TermPiece::Limit::none) {
      if (open < 1e-8 * largest) {  // The running sum has lost its digits.
        open = 0;
        for (const auto& entry : heap) open += entry.first;
        largest = open;
      }
      if (open + piece_.error_of_length <= slack_) return;
      if (heap.empty() || piece_.error_of_length > 0.75 * slack_) {
        piece_.limit = TermPiece::Limit::length;
      } else if (static_cast<double>(cells_.size()) * owner_.dearness() >= most_cells[count_]) {
        piece_.limit = TermPiece::Limit::work;
      } else {
        std::ranges::pop_heap(heap);
        const auto [error, index] = heap.back();
        heap.pop_back();
        open -= error;
        bisect(index);
        enter(index);
        enter(std::ssize(cells_) - 1);
      }
    }
  }

  void bisect(Index index) {
    Axes axes = cells_[index].axes;
    const int split = cells_[index].split;
    const AxisCell& parent = *axes[split];
    axes[split] = &AxisCell::get(parent.centre - parent.half / 2, parent.half / 2);
    evaluate(axes, cells_[index]);
    axes[split] = &AxisCell::get(parent.centre + parent.half / 2, parent.half / 2);
    evaluate(axes, cells_.emplace_back());
  }

  /// A cell's polynomials, one row a monomial in y, and a column each power of s of each output.
  void lay_out(const Cell& cell, Matrix& polynomials) {
    const Eigen::Map<Matrix> models = stored(cell);
    polynomials.setZero(owner_.spatial_.size(), (order_ + 1) * owner_.outputs_);
    for (Index i = 0; i < models.cols(); ++i) {
      for (int n = 0; n < owner_.monomials_.size(); ++n) {
        polynomials(owner_.spatial_parts_[n], owner_.monomials_.powers(n)[0] + (order_ + 1) * i) =
            models(n, i);
      }
    }
  }

  /// Laid out as in lay_out(), with a row for each h_a.
  Matrix project() {
    const Monomials& basis = owner_.hermite_basis_;
    Matrix sums = Matrix::Zero(basis.size(), (order_ + 1) * owner_.outputs_);
    Matrix weights(basis.size(), owner_.spatial_.size());
    Matrix polynomials;
    for (const Cell& cell : cells_) {
      lay_out(cell, polynomials);
      for (int n = 0; n < weights.cols(); ++n) {
        for (int a = 0; a < weights.rows(); ++a) {
          double weight = 1;
          for (int j = 0; j < count_; ++j) {
            weight *= cell.axes[j]->hermite[basis.powers(a)[j]][owner_.spatial_.powers(n)[j]];
          }
          weights(a, n) = weight;
        }
      }
      sums.noalias() += weights.lazyProduct(polynomials);
    }
    return sums;
  }

  /// Adds to a cut cell's products at least what w times the jump does, which thus counts as part
  /// of p.
  void add_jump(const Cell& cell, const Matrix& polynomials, Matrix& products, Vector& sizes) {
    const Cut& cut = *cell.cut;
    const Index powers = order_ + 1;
    const Vector jumps = stored(cell).bottomRows(1).transpose();
    // E w^2 is at most this, plus its terms in s and s^2.
    const double square = cut.share * (1 - cut.share) + cut.mean_error * 2 * cut.largest;
    const double linear = cut.share_slope * (1 - 2 * cut.share);
    for (Index i = 0; i < jumps.size(); ++i) {
      const auto own = polynomials.middleCols(powers * i, powers).cwiseAbs();
      const double level = own.row(0).sum();
      const double with_w = cut.mean_error * level + cut.spread * (own.sum() - level);
      for (Index j = 0; j < jumps.size(); ++j) {
        const double both = cell.mass * jumps(i) * jumps(j);
        products(powers * i, powers * j) += both * square;
        products(powers * i + 1, powers * j) += both * linear;
        products(powers * i + 1, powers * j + 1) -= both * cut.share_slope * cut.share_slope;
        // 2 a b <= a^2 + b^2 puts the products with the polynomials on the diagonal.
        const double cross = cell.mass * with_w * std::abs(jumps(j));
        products(powers * i, powers * i) += cross;
        products(powers * j, powers * j) += cross;
      }
      sizes[i] += std::sqrt(cell.mass * (square + std::abs(linear))) * std::abs(jumps(i));
    }
  }

  void add_products(const Matrix& affine, Matrix& products) {
    const Monomials& spatial = owner_.spatial_;
    Matrix gram(spatial.size(), spatial.size());
    Matrix polynomials;
    Matrix weighted;
    Matrix own;
    Vector sizes(owner_.outputs_);
    Vector radii(owner_.outputs_);
    for (const Cell& cell : cells_) {
      lay_out(cell, polynomials);
      polynomials.row(0) -= affine.row(0);
      for (int j = 0; j < count_; ++j) {
        polynomials.row(0) -= cell.axes[j]->centre * affine.row(j + 1);
        if (spatial.size() > 1) polynomials.row(j + 1) -= cell.axes[j]->half * affine.row(j + 1);
      }
      for (int m = 0; m < spatial.size(); ++m) {
        for (int n = 0; n <= m; ++n) {
          double moment = 1;
          for (int j = 0; j < count_; ++j) {
            moment *= cell.axes[j]->moments[spatial.powers(m)[j] + spatial.powers(n)[j]];
          }
          gram(m, n) = gram(n, m) = moment;
        }
      }
      weighted.noalias() = gram.lazyProduct(polynomials);
      own.noalias() = polynomials.transpose().lazyProduct(weighted);
      const double root = std::sqrt(cell.mass);
      for (Index i = 0; i < sizes.size(); ++i) {
        const Index first = (order_ + 1) * i;
        const double gross = root * polynomials.middleCols(first, order_ + 1).cwiseAbs().sum();
        own(first, first) += AxisCell::table_rounding * gross * gross * sizes.size();
        sizes[i] = own.diagonal().segment(first, order_ + 1).cwiseAbs().cwiseSqrt().sum();
        radii[i] = root * stored(cell)(owner_.monomials_.size(), i);
      }
      if (cell.cut) add_jump(cell, polynomials, own, sizes);
      products += own;
      piece_.remainders += radii.cwiseAbs2();
      sizes += radii / 2;
      piece_.products_error.noalias() += radii.lazyProduct(sizes.transpose());
    }
  }

  void summarise() {
    const Index outputs = owner_.outputs_;
    const Index powers = order_ + 1;
    const Matrix sums = project();
    piece_.hermite.resize(sums.rows() * outputs, powers);
    for (Index i = 0; i < outputs; ++i) {
      piece_.hermite.middleRows(i * sums.rows(), sums.rows()) = sums.middleCols(i * powers, powers);
    }

    Matrix products = Matrix::Zero(powers * outputs, powers * outputs);
    piece_.remainders.setZero(outputs);
    piece_.products_error.setZero(outputs, outputs);
    add_products(sums.topRows(count_ + 1), products);
    piece_.products.setZero(outputs * outputs, 2 * order_ + 1);
    for (Index m = 0; m < products.rows(); ++m) {
      for (Index n = 0; n < products.cols(); ++n) {
        piece_.products(m / powers + outputs * (n / powers), m % powers + n % powers) +=
            products(m, n);
      }
    }
    mean_square_ = std::abs(piece_.products.col(0).reshaped(outputs, outputs).trace());

    // Outside the cells p is the affine function itself, of which so little lies there.
    const double tail = tail_ + 1e-14 * sums.topRows(count_ + 1).cwiseAbs().sum();
    piece_.remainders = (piece_.remainders.array() + tail * tail).sqrt();
    piece_.products_error =
        (piece_.products_error + piece_.products_error.transpose()).array().eval() + tail * tail;
    piece_.fit_error = piece_.coefficient_error = tail;
    piece_.jump_error = 0;
    double cut_error = 0;
    for (const Cell& cell : cells_) {
      double envelope = 1;
      double halves = 0;
      for (int j = 0; j < count_; ++j) {
        envelope *= cell.axes[j]->envelope;
        halves += cell.axes[j]->half;
      }
      piece_.fit_error += cell.fit_error;
      piece_.coefficient_error += cell.radius * envelope;
      if (!cell.cut) continue;
      cut_error += cell.cut_error;
      // Cramer's bound varies by under exp(1/2) in such a cell, and h_j' is sqrt(j) h_(j-1).
      piece_.jump_error += 1.65 * envelope * cell.jump *
                           (cell.cut->mean_error +
                            cell.cut->spread * std::sqrt(owner_.hermite_basis_.order()) * halves);
    }
    // By Bessel's inequality, which is the sharper where the cells' errors are even.
    piece_.fit_error = std::min(piece_.fit_error, piece_.remainders.norm()) + cut_error;
  }

  TermIntegrator& owner_;
  int count_;
  int order_;
  double slack_;
  TermFrame frame_;
  std::vector<TaylorModel> inputs_;
  std::vector<Cell> cells_;
  std::vector<double> store_;
  double tail_ = owner_.nodes_.empty() ? proof::infinity : 0;
  double mean_square_ = 0;
  double residual_size_ = proof::infinity;
  TermPiece piece_;
};

TermIntegrator::TermIntegrator(const TermGroup& group, int hermite_order)
    : coordinates_(static_cast<int>(group.basis.rows())),
      outputs_(group.outputs.cols()),
      monomials_(monomials_for(group)),
      spatial_(Monomials::get(monomials_.variables() - 1, monomials_.order())),
      hermite_basis_(Monomials::get(coordinates_, hermite_order)),
      program_(group.field, monomials_) {
  if (group.regularity.degree) {
    nodes_ = AxisCell::nodes(std::max(*group.regularity.degree, hermite_order) + 1);
  }
  for (int n = 0; n < monomials_.size(); ++n) {
    const Monomials::Powers& powers = monomials_.powers(n);
    spatial_parts_.push_back(spatial_.find({powers[1], powers[2], powers[3]}));
  }
}

double TermIntegrator::dearness() const {
  const double length = static_cast<double>(program_.steps()) / short_formula_steps[coordinates_];
  // A long formula also needs more cells for the same error, so it reaches the limits more often.
  return std::max(1.0, std::pow(length, 1.5));
}

TermPiece TermIntegrator::integrate(const TermFrame& frame, double from, double to, double slack,
                                    bool finish) {
  AxisCell::forget_if_many();
  return Pass(*this, frame, from, to, slack).run(finish);
}

}  // namespace gaussgap
