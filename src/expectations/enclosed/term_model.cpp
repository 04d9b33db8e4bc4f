#include "expectations/enclosed/term_model.hpp"

#include "expectations/enclosed/path.hpp"
#include "expectations/estimated/term_sum.hpp"
#include "gaussian/matrix_bounds.hpp"

namespace gaussgap {
namespace {

/// A feature that needs shorter pieces than this is left to a shorter path.
constexpr double shortest_piece = 1.0 / 256;
/// For one path, by the number of coordinates. Beyond that the slack grows until the work fits.
constexpr std::array<double, 4> most_evaluations{1e4, 3e4, 2e5, 5e5};

}  // namespace

TermModel::TermModel(const TermGroup& group, TermIntegrator& integrator, const GaussianPath& path,
                     double slack)
    : group_(group), basis_(integrator.hermite_basis()) {
  const std::optional<TermFrame> frame = find_frame(path);
  if (!frame) return;
  cover(integrator, *frame, slack);
  fit_pieces();
}

std::optional<TermFrame> TermModel::find_frame(const GaussianPath& path) {
  const Matrix& basis = group_.basis;
  const Index count = basis.rows();
  const Matrix identity = Matrix::Identity(count, count);
  const std::optional<Matrix> factor = cholesky(basis * path.covariance[0] * basis.transpose());
  if (!factor) return std::nullopt;
  const Matrix inverse = count > 0 ? solve(*factor, identity) : identity;
  whitener_ = inverse * basis;

  std::vector<Matrix> covariance(2 * path_degree + 1, 0 * identity);
  for (std::size_t n = 0; n < path.covariance.size(); ++n) {
    covariance[n] = whitener_ * path.covariance[n] * whitener_.transpose();
  }
  root_ = {identity};
  double reach = 0;
  for (int n = 1; n <= path_degree; ++n) {
    Matrix rest = covariance[n];
    for (int j = 1; j < n; ++j) rest -= root_[j] * root_[n - j];
    reach += root_.emplace_back(symmetric_part(rest) / 2).norm();
  }
  // With root root = covariance - E and F = inv(root) E inv(root), root sqrt(I + F) is exact.
  const double rounding = sum_rounding((basis.array() != 0).count());
  const Vector gross = inverse.cwiseAbs() * (basis.cwiseAbs() * widest_deviations(path));
  const double left = largest_norm(as_rows(covariance) - as_rows(product_of(root_, root_))) +
                      rounding * gross.squaredNorm();
  if (!(reach < 0.7 && left < 0.01)) return std::nullopt;
  root_error_ = (1 + reach) * left / ((1 - reach) * (1 - reach));

  TermFrame frame{Matrix::Zero(count, path_degree + 1), as_rows(product_of({*factor}, root_)),
                  Vector::Zero(count), factor->norm() * root_error_,
                  Matrix::Zero(1, path_degree + 1)};
  for (Index n = 0; n < std::ssize(path.mean); ++n) {
    frame.mean.col(n) = basis * path.mean[n];
    frame.mean_error += rounding * (basis.cwiseAbs() * path.mean[n].cwiseAbs());
  }
  frame.time.leftCols(2) << path.middle_time, path.half_length;
  return frame;
}

void TermModel::cover(TermIntegrator& integrator, const TermFrame& frame, double slack) {
  using Limit = TermPiece::Limit;
  const TermPiece whole = integrator.integrate(frame, -1, 1, slack, true);
  const double budget = most_evaluations[group_.basis.rows()] / integrator.dearness();
  double spent = 0;
  double length = 1;
  for (double from = -1; whole.limit == Limit::length && from < 1;) {
    const double to = from + 1.2 * length < 1 ? from + length : 1;
    TermPiece piece = integrator.integrate(frame, from, to, slack, false);
    const auto cost = static_cast<double>(piece.evaluations);
    spent += cost;
    if (piece.limit != Limit::length) {
      // That error is in proportion to the length at a kink, and falls far faster elsewhere.
      length *= std::clamp(0.55 * slack / piece.error_of_length, 0.9, 1.5);
      pieces_.push_back(std::move(piece));
      from = to;
    } else {
      length *= 0.6;
    }
    if (cost * (1 - from) / length > std::max(budget - spent, budget / 4)) {
      slack *= 1.5;
      shorter_helps_ = false;
    }
    if (length < shortest_piece) {
      pieces_.clear();
      break;
    }
  }
  effort_ = spent / budget;
  if (pieces_.empty()) pieces_ = {whole};
  for (const TermPiece& piece : pieces_)
    shorter_helps_ = shorter_helps_ && piece.limit != Limit::work;
}

Matrix TermModel::coefficients_at(double s) const {
  const TermPiece& piece = *std::partition_point(
      pieces_.begin(), pieces_.end() - 1, [&](const TermPiece& other) { return other.to < s; });
  const double local = (2 * s - piece.from - piece.to) / (piece.to - piece.from);
  const Vector values = piece.hermite * restriction(piece.hermite.cols(), local, local).col(0);
  return values.reshaped(basis_.size(), group_.outputs.cols());
}

void TermModel::fit_pieces() {
  const Index count = group_.basis.rows();
  const Index outputs = group_.outputs.cols();
  std::vector<Matrix> frame(root_.size(), Matrix::Zero(count + 1, count + 1));
  frame[0](0, 0) = 1;
  for (std::size_t n = 0; n < root_.size(); ++n)
    frame[n].bottomRightCorner(count, count) = root_[n];
  fit_ = interpolate_path([&](double s) -> Matrix {
    return solve(value_at(frame, s), coefficients_at(s).topRows(count + 1)).transpose();
  });

  const Matrix fitted = as_rows(product_of(fit_, frame));
  double slope_size = 0;
  for (const Matrix& coefficient : fit_) slope_size += coefficient.rightCols(count).norm();
  double worst = 0;
  for (const TermPiece& piece : pieces_) {
    Matrix missed = fitted * restriction(fitted.cols(), piece.from, piece.to);
    for (Index row = 0; row < missed.rows(); ++row) {
      missed.row(row).head(piece.hermite.cols()) -=
          piece.hermite.row(row / outputs + basis_.size() * (row % outputs));
    }
    const double error = largest_norm(missed) + piece.fit_error;
    if (!std::isfinite(error + piece.products.sum() + piece.products_error.sum())) return;
    worst = std::max(worst, error);
  }
  fit_error_ = worst + slope_size * root_error_ + sum_rounding(0) * fitted.cwiseAbs().sum();
}

void TermModel::for_pieces(
    double from, double to,
    const std::function<void(const TermPiece&, const Matrix&)>& visit) const {
  auto piece = std::partition_point(pieces_.begin(), pieces_.end() - 1,
                                    [&](const TermPiece& other) { return other.to <= from; });
  do {
    const auto local = [&](double s) {
      return std::clamp((2 * s - piece->from - piece->to) / (piece->to - piece->from), -1.0, 1.0);
    };
    visit(*piece, restriction(piece->products.cols(), local(from), local(to)));
  } while (++piece != pieces_.end() && piece->from < to);
}

Vector TermModel::residual_squares(const Matrix& directions, double from, double to) const {
  const Index outputs = directions.rows();
  const Matrix sizes = directions.cwiseAbs();
  Matrix pairs(directions.cols(), outputs * outputs);
  for (Index entry = 0; entry < pairs.cols(); ++entry) {
    pairs.col(entry) =
        directions.row(entry % outputs).cwiseProduct(directions.row(entry / outputs));
  }
  Vector squares = Vector::Zero(directions.cols());
  for_pieces(from, to, [&](const TermPiece& piece, const Matrix& change) {
    const Eigen::ArrayXd known =
        pairs.lazyProduct(piece.products.lazyProduct(change).eval()).cwiseAbs().rowwise().sum();
    const Eigen::ArrayXd by_norms =
        (known.sqrt() + sizes.transpose().lazyProduct(piece.remainders).array()).square();
    const Eigen::ArrayXd by_cells = known + quadratic_forms(piece.products_error, sizes).array();
    squares = squares.array().max(by_norms.min(by_cells));
  });
  return squares;
}

TermExpansion TermModel::expansion(double from, double to) const {
  const Index outputs = group_.outputs.cols();
  const Index count = group_.basis.rows();
  const int order = basis_.order();
  const auto of_order = [&](const Matrix& coefficients, int n) {
    return coefficients.middleRows(basis_.below(n), basis_.below(n + 1) - basis_.below(n));
  };
  TermExpansion expansion{coefficients_at((from + to) / 2), Vector::Zero(order + 1),
                          Vector::Zero(order + 1), Vector::Zero(order + 1)};
  for (int n = 2; n <= order; ++n) expansion.norms[n] = of_order(expansion.coefficients, n).norm();

  for_pieces(from, to, [&](const TermPiece& piece, const Matrix& change) {
    const Index powers = piece.hermite.cols();
    Matrix local = piece.hermite * change.topLeftCorner(powers, powers);
    // What p has beyond each order, as a polynomial in s, so that the variation of both cancels.
    Vector beyond = Vector::Zero(change.cols());
    for (Index i = 0; i < outputs; ++i) beyond += (piece.products.row(i * (outputs + 1)) * change);
    beyond[0] +=
        2 * AxisCell::table_rounding * std::sqrt(beyond.cwiseAbs().sum()) * local.cwiseAbs().sum();
    const double remainder = piece.remainders.norm();
    const double added = piece.products_error.trace();
    for (int n = 1; n <= order; ++n) {
      double moved = 0;
      for (Index i = 0; i < outputs && n > 1; ++i) {
        for (int a = basis_.below(n); a < basis_.below(n + 1); ++a) {
          auto line = local.row(a + basis_.size() * i);
          for (Index j = 0; j < powers; ++j)
            beyond.segment(j, powers) -= line[j] * line.transpose();
          line[0] -= expansion.coefficients(a, i);
          moved += std::pow(line.cwiseAbs().sum(), 2);
        }
      }
      const double members = basis_.below(n + 1) - basis_.below(n);
      const double jumps = std::sqrt(members) * piece.jump_error;
      const double error =
          std::min(remainder, std::sqrt(members) * piece.coefficient_error) + jumps;
      if (n > 1) beyond[0] += 2 * jumps * (expansion.norms[n] + std::sqrt(moved));
      if (n > 1) expansion.errors[n] = larger_bound(expansion.errors[n], std::sqrt(moved) + error);
      double tail = std::sqrt(beyond.cwiseAbs().sum()) + remainder;
      if (n == 1) tail = std::min(tail, std::sqrt(beyond.cwiseAbs().sum() + added));
      expansion.tails[n] = larger_bound(expansion.tails[n], tail);
    }
  });
  for (int n = 2; n <= order; ++n) {
    const bool complete = group_.regularity.degree && n >= *group_.regularity.degree;
    expansion.tails[n] = complete ? 0 : std::min(expansion.tails[n], expansion.tails[n - 1]);
  }

  const std::vector<Matrix> root = restricted(root_, from, to);
  expansion.unfactor = solve(root[0], Matrix::Identity(count, count));
  expansion.frame_error = root_error_ + sum_rounding(0);
  for (std::size_t n = 1; n < root.size(); ++n) expansion.frame_error += root[n].norm();
  expansion.frame_error *= expansion.unfactor.cwiseAbs().rowwise().sum().maxCoeff();
  return expansion;
}

}  // namespace gaussgap
