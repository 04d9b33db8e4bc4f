#include "bounds/short_step_bound.hpp"

#include "expectations/enclosed/path.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/column_factor.hpp"
#include "numerics/special/exponentials.hpp"

namespace gaussgap {
namespace {

/// Halvings that only make the bound closer, and those that it may need at all.
constexpr int most_helpful_halvings = 3;
constexpr int most_needed_halvings = 8;
/// Below this ratio of two variances, the lesser is not known to the margin of least_share().
constexpr double least_variance_share = 1e-10;
/// Covers the relative rounding of the norms, whose squares may cancel.
constexpr double short_step_rounding = 1 + 1e-6;

/// The parts before and after a share of a path, by de Casteljau's rule.
std::array<QuarticPath, 2> cut_path(const QuarticPath& path, double share) {
  std::array parts{path, path};
  Quartics& later = parts[1].moments;
  for (Index round = 1; round < 5; ++round) {
    for (Index k = 0; k + round < 5; ++k) later.row(k) += share * (later.row(k + 1) - later.row(k));
    parts[0].moments.row(round) = later.row(0);
  }
  parts[0].length *= share;
  parts[1].begin += parts[0].length;
  parts[1].length -= parts[0].length;
  return parts;
}

/// At least the W2 between two Gaussians that differ by these, of which one has no less variance
/// than this in any direction.
double gap_between(const auto& mean, const auto& covariance, double least_variance) {
  return std::sqrt(mean.squaredNorm() + covariance.squaredNorm() / least_variance);
}

}  // namespace

std::optional<ShortStepBound> ShortStepBound::of(const Dynamics& dynamics,
                                                 const Hypotheses& hypotheses) {
  if (!hypotheses.alpha() || !dynamics.constant_diffusion()) return std::nullopt;
  std::optional<SplitField> split = split_field(dynamics);
  if (!split || split->wide) return std::nullopt;
  return ShortStepBound(dynamics, hypotheses, std::move(*split));
}

ShortStepBound::ShortStepBound(const Dynamics& dynamics, const Hypotheses& hypotheses,
                               SplitField split)
    : hypotheses_(&hypotheses),
      size_(dynamics.dimension()),
      diffusion_(dynamics.constant_diffusion().value()),
      declared_(dynamics.constants().declared),
      has_other_constants_(hypotheses.has_own_profile() || hypotheses.has_tame_moment() ||
                           dynamics.depends_on_time()),
      split_(std::move(split)),
      step_{Quartics(5, size_ * (size_ + 1))},
      field_{AtNodes(quartic_nodes, size_), AtNodes::Zero(quartic_nodes, size_ * size_),
             Vector(size_), Vector(size_)},
      moments_(quartic_nodes, size_ * (size_ + 1)),
      rates_(quartic_nodes, size_ * (size_ + 1)),
      turned_(quartic_nodes, size_ * size_),
      factor_(size_, 2 * size_) {
  std::vector<bool> used(size_ * size_);
  for (const TermGroup& group : split_.groups) {
    for (const Index entry : groups_.emplace_back(group).slope_entries()) used[entry] = true;
  }
  for (Index entry = 0; entry < size_ * size_; ++entry) {
    if (used[entry] || split_.slope(entry / size_, entry % size_) != 0)
      slope_entries_.push_back(entry);
  }
}

void ShortStepBound::begin(const Moments& start, double time) {
  start_time_ = step_.begin = time;
  step_.length = 0;
  after_.distance = after_.expanded = after_.remainder = 0;
  after_.moments.resize(size_ * (size_ + 1));
  after_.moments << start.mean, start.covariance.reshaped();
}

void ShortStepBound::extend(double time, double length, const std::function<Vector(double)>& path) {
  if (std::abs(time - step_.begin - step_.length) > 2 * proof::epsilon * time)
    after_.distance = INFINITY;
  if (std::isinf(after_.distance)) return;
  before_ = after_;
  step_.begin = time;
  step_.length = length;
  // The quartic through five even times. Any path would give a bound.
  for (int k = 0; k < 5; ++k) step_.moments.row(k) = path(k / 4.0);
  for (auto column : step_.moments.colwise()) {
    const Eigen::Vector4d rise = column.tail<4>().array() - column[0];
    column[1] = column[0] + (48 * rise[0] - 36 * rise[1] + 16 * rise[2] - 3 * rise[3]) / 12;
    column[2] = column[0] + (120 * rise[1] - 64 * (rise[0] + rise[2]) + 13 * rise[3]) / 18;
    column[3] = column[0] + (16 * rise[0] - 36 * rise[1] + 48 * rise[2] - 13 * rise[3]) / 12;
  }
  cover(step_, 0, after_);
  if (!(after_.distance < 1e150) || is_loose(time + length - start_time_))
    after_.distance = INFINITY;
}

bool ShortStepBound::is_loose(double elapsed) const {
  if (after_.remainder > after_.expanded / 2) return true;
  const auto variances = Matrix::Map(&after_.moments[size_], size_, size_).diagonal();
  // The Stein bound gains once the noise has had the time to renew the law.
  if (hypotheses_->stein() && elapsed * diffusion_(0, 0) > variances.maxCoeff()) return true;
  constexpr double most_exponent = 2;
  return has_other_constants_ && (after_.distance * after_.distance > variances.sum() ||
                                  -*hypotheses_->alpha() * elapsed > most_exponent);
}

double ShortStepBound::at(double time, const Moments& law) {
  if (std::isinf(after_.distance)) return INFINITY;
  const auto finish = [&](const Progress& progress) {
    return short_step_rounding *
           (progress.distance +
            gap_between(law.mean - progress.moments.head(size_),
                        law.covariance - Matrix::Map(&progress.moments[size_], size_, size_),
                        progress.least_variance));
  };
  const double share = (time - step_.begin) / step_.length;
  if (std::abs(time - step_.begin - step_.length) <= proof::epsilon * time) return finish(after_);
  if (!(share > 0 && share < 1)) return INFINITY;
  Progress partial = before_;
  cover(cut_path(step_, share)[0], 0, partial);
  return finish(partial);
}

bool ShortStepBound::is_definite(const QuarticPath& path, double first, double sign, Index later) {
  double* const matrix = &factor_(0, size_);
  for (Index k = 0; k < size_ * size_; ++k) {
    matrix[k] = first * path.moments(0, size_ + k) + sign * path.moments(later, size_ + k);
  }
  return factorise_columns(matrix, size_, factor_.data());
}

// The covariance is a convex combination of its coefficients.
double ShortStepBound::least_share(const QuarticPath& path) {
  constexpr double margin = 0.99;
  for (const double share : {0.8, 0.4}) {
    Index later = 4;
    while (later > 0 && is_definite(path, -share, 1, later)) --later;
    if (later == 0) return margin * share;
  }
  return 0;
}

void ShortStepBound::expand(const QuarticPath& path) {
  const QuarticRule& rule = QuarticRule::get();
  add_product(rule.values, path.moments, Transposed::neither, 0, moments_.matrix());
  add_product(rule.rates, path.moments, Transposed::neither, 0, rates_.matrix());
  for (Index i = 0; i < size_; ++i) {
    field_.mean.col(i) =
        split_.offset[i] + split_.rate[i] * (path.begin + path.length * rule.times);
  }
  for (const Index entry : slope_entries_) {
    const double slope = split_.slope(entry / size_, entry % size_);
    field_.slope.col(entry).setConstant(slope);
    field_.mean.col(entry / size_) += slope * moments_.col(entry % size_);
  }
  field_.residual.setZero();
  field_.remainder.setZero();
  field_.gross = 0;
  field_.shorter_helps = false;
  for (GroupExpansion& group : groups_) group.add_to(field_, path);
}

double ShortStepBound::misfit_square(const QuarticPath& path, const SymmetricEigen& least) {
  const auto& weights = QuarticRule::get().weights;
  double square = 0;
  for (Index i = 0; i < size_; ++i) {
    square += (weights * (rates_.col(i) * (1 / path.length) + field_.mean.col(i)).square()).sum();
  }
  // The defect of the covariance is this matrix plus its transpose.
  auto half = rates_.rightCols(size_ * size_);
  for (Index k = 0; k < half.cols(); ++k) {
    half.col(k) = half.col(k) * (0.5 / path.length) - diffusion_(k);
  }
  for (const Index entry : slope_entries_) {
    const Index to = entry / size_ * size_;
    const Index from = (entry % size_ + 1) * size_;
    for (Index k = 0; k < size_; ++k)
      half.col(to + k) += field_.slope.col(entry) * moments_.col(from + k);
  }
  // Each product turns one of the two indices to the principal axes, at all the times.
  const auto tall = [&](double* first) { return Matrix::Map(first, quartic_nodes * size_, size_); };
  add_product(tall(half.data()), least.vectors, Transposed::neither, 0, tall(turned_.data()));
  for (Index i = 0; i < size_; ++i) {
    for (Index j = 0; j < size_; ++j) half.col(i * size_ + j) = turned_.col(j * size_ + i);
  }
  add_product(tall(half.data()), least.vectors, Transposed::neither, 0, tall(turned_.data()));
  for (Index i = 0; i < size_; ++i) {
    for (Index j = 0; j <= i; ++j) {
      square +=
          (weights * (turned_.col(i * size_ + j) + turned_.col(j * size_ + i)).square()).sum() /
          ((i == j ? 2 : 1) * (least.values[i] + least.values[j]));
    }
  }
  return square;
}

// The rounding of a time counts as one of the moments, by their rates.
double ShortStepBound::rounding_speed(const QuarticPath& path, double least_variance) const {
  const double narrowest = std::sqrt(least_variance);
  const double covariance = path.moments.rightCols(size_ * size_).norm() / narrowest;
  const double moments = path.moments.leftCols(size_).norm() + covariance;
  const double moved = 8 * gap_between(path.moments.bottomLeftCorner(4, size_) -
                                           path.moments.topLeftCorner(4, size_),
                                       path.moments.bottomRightCorner(4, size_ * size_) -
                                           path.moments.topRightCorner(4, size_ * size_),
                                       least_variance);
  const double end = path.begin + path.length;
  return sum_rounding(size_) *
             (moments * (8 / path.length + 2 * split_.slope.norm()) + split_.offset.norm() +
              end * split_.rate.norm() + diffusion_.norm() / narrowest +
              field_.gross * (1 + covariance / narrowest)) +
         proof::epsilon * end / path.length * moved / path.length;
}

// A mean of curvatures cannot be below their least.
bool ShortStepBound::refutes_alpha(double error) const {
  Matrix excess = symmetric_part(field_.slope.row(0).reshaped(size_, size_).matrix());
  excess.diagonal().array() += error + 1e-6 * excess.norm() - *hypotheses_->alpha();
  return !cholesky(excess);
}

void ShortStepBound::cover(const QuarticPath& path, int halvings, Progress& progress) {
  if (!std::isfinite(progress.distance)) return;
  const auto cover_halves = [&] {
    for (const QuarticPath& half : cut_path(path, 0.5)) cover(half, halvings + 1, progress);
  };
  // The misfit is measured under the first covariance, which costs much if that grows.
  constexpr double most_widening = 2.5;
  const bool may_halve = halvings < most_helpful_halvings;
  if (may_halve && !is_definite(path, most_widening, -1, 4)) return cover_halves();
  const double share = least_share(path);
  if (share == 0 && halvings < most_needed_halvings) return cover_halves();

  const auto first = path.moments.row(0).transpose();
  SymmetricEigen least = symmetric_eigen(first.tail(size_ * size_).reshaped(size_, size_));
  least.values *= share;
  if (!(least.values[0] > least_variance_share * least.values[size_ - 1])) {
    progress.distance = INFINITY;
    return;
  }
  expand(path);
  const double expanded = std::sqrt(field_.residual.squaredNorm() + misfit_square(path, least)) +
                          rounding_speed(path, least.values[0]);
  const double remainder = field_.remainder.norm();
  if (may_halve && field_.shorter_helps && !(remainder <= 0.1 * expanded)) return cover_halves();

  const auto jump = first - progress.moments;
  progress.distance += gap_between(jump.head(size_), jump.tail(size_ * size_), least.values[0]);
  const double alpha = *hypotheses_->alpha();
  const double exposure = std::sqrt(path.length * integrated_growth(-2 * alpha, path.length));
  progress.distance = (1 + sum_rounding(0)) * std::exp(-alpha * path.length) * progress.distance +
                      short_step_rounding * exposure * (expanded + remainder);
  progress.expanded += path.length * expanded;
  progress.remainder += path.length * remainder;
  progress.moments = path.moments.row(4);
  progress.least_variance = least.values[0];
  if (declared_ && refutes_alpha((remainder + expanded) / std::sqrt(least.values[0])))
    progress.distance = INFINITY;
}

}  // namespace gaussgap
