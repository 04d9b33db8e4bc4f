#include "bracket/map_comparison.hpp"

#include "bracket/field_models.hpp"
#include "bracket/model_arithmetic.hpp"
#include "bracket/path_fit.hpp"
#include "gaussian/matrix_bounds.hpp"

namespace gaussgap::bracket {
namespace {

/// By dimension, the highest that a TaylorModel holds.
constexpr std::array<int, most_map_dimensions + 1> comparison_orders{0, 7, 7, 5};

class MapComparer {
 public:
  MapComparer(const MapPath& path, Index step, double time, const Gaussian& law,
              const Communicator& ranks)
      : path_(path),
        law_(law),
        ranks_(ranks),
        size_(path.dimension()),
        monomials_(Monomials::get(size_, comparison_orders[size_])),
        models_(path, step, monomials_, time),
        integrals_(monomials_, size_),
        cells_(cells_in_ball(models_.breaks(), size_, ball_radius)),
        frame_error_(size_, size_),
        frame_(size_, size_) {
    for (int k = 0; k < size_ * size_; ++k) {
      const TaylorModel& entry = frame_models_.emplace_back(
          models_.fields().entry(path.steps[step].frame, k / size_, k % size_));
      frame_(k / size_, k % size_) = entry[0];
      frame_error_(k / size_, k % size_) = entry.radius();
    }
  }

  MapComparison run() {
    const bool optimal = size_ == 1 || path_.form == MapForm::gradient;
    MapComparison result;
    const double skew = optimal ? match_frame(result.reference) : match_map(result.reference);
    const Matrix& factor = result.reference.factor;
    const Matrix own = law_.factor();
    result.reference_error = distance_to_covariance(own, law_.covariance()) +
                             enclose_distance(result.reference, {law_.mean(), own}).hi;

    // Each row: the cost's two ends; the Lipschitz constant and the reach; and along each principal
    // axis the two ends of the mean and of the mean square.
    const Matrix rows = over_cells(4 + 4 * size_, [&](const Cell& cell, VectorOut row) {
      const double edge =
          std::fdim(1, std::exp((cell.squares().hi - ball_radius * ball_radius) / 2));
      const Interval density{edge * edge, 1 + std::pow(cutoff_distance(size_), 2)};
      const std::vector<TaylorModel> offsets = offsets_from_mean();
      for (int i = 0; i < size_; ++i) {
        TaylorModel gap = offsets[i];
        TaylorModel along(monomials_);
        for (int a = 0; a < size_; ++a) {
          gap.add(-factor(i, a), models_.fields().coordinate(a));
          along.add(law_.principal().vectors(a, i), offsets[a]);
        }
        const Interval cost = density * integrals_.square(gap);
        row.head<2>() += Eigen::Vector2d(cost.lo, cost.hi);
        row[3] = std::hypot(row[3], offsets[i].range().magnitude());
        if (optimal) continue;
        const Interval mean = integrals_.integral(along) + (density - Interval::point(1)) *
                                                               (integrals_.mass() * along.range()) *
                                                               Interval{0, 1};
        const Interval square = density * integrals_.square(along);
        row.segment<4>(4 + 4 * i) << mean.lo, mean.hi, square.lo, square.hi;
      }
      row[2] = steepest_on_cell();
    });
    if (!rows.allFinite()) return {{0, INFINITY}, result.reference};
    const Vector sums = rows.rowwise().sum();
    constexpr double rounding = 1e-10;
    const double least = optimal ? std::sqrt(sums[0]) : by_moments(sums.tail(4 * size_));
    result.distance = {std::fdim((1 - rounding) * least, 2 * skew),
                       (1 + rounding) * std::sqrt(sums[1])};
    result.lipschitz = (1 + rounding) * rows.row(2).maxCoeff();
    result.reach = (1 + rounding) * rows.row(3).maxCoeff();
    return result;
  }

 private:
  /// One column a cell, the same on any number of ranks.
  template <class Fill>
  Matrix over_cells(Index count, Fill fill) {
    const Range mine = ranks_.share(std::ssize(cells_));
    Matrix columns = Matrix::Zero(count, std::ssize(cells_));
    for (Index k = mine.begin; k < mine.end; ++k) {
      models_.expand(cells_[k]);
      integrals_.move_to(cells_[k]);
      fill(cells_[k], columns.col(k));
    }
    ranks_.sum_in_place(as_span(columns));
    return columns;
  }

  std::vector<TaylorModel> offsets_from_mean() {
    FieldModels& fields = models_.fields();
    std::vector<TaylorModel> offsets;
    for (int i = 0; i < size_; ++i) {
      TaylorModel& offset =
          offsets.emplace_back(fields.constant(path_.origin[i]) - fields.constant(law_.mean()[i]));
      for (int k = 0; k < size_; ++k) {
        offset.add(1, frame_models_[i * size_ + k] * fields[models_.layout().value[k]]);
      }
    }
    return offsets;
  }

  double steepest_on_cell() {
    Matrix sizes(size_, size_);
    for (int entry = 0; entry < size_ * size_; ++entry) {
      TaylorModel slope(monomials_);
      for (int k = 0; k < size_; ++k) {
        const int channel = models_.layout().slope[k][entry % size_];
        if (channel == MapLayout::none) continue;
        slope.add(1, frame_models_[entry / size_ * size_ + k] * models_.fields()[channel]);
      }
      sizes(entry / size_, entry % size_) = slope.range().magnitude();
    }
    return std::min(sizes.norm(),
                    std::sqrt(sizes.rowwise().sum().maxCoeff() * sizes.colwise().sum().maxCoeff()));
  }

  /// The map is optimal from any positive multiple of inv(B)' z. Returns at least the norm of what
  /// rounding leaves between the reference's factor and such a multiple.
  double match_frame(FactoredGaussian& reference) const {
    const Matrix identity = Matrix::Identity(size_, size_);
    const Matrix direction = solve(frame_.transpose(), identity);
    const double scale = std::sqrt(law_.covariance().trace()) / direction.norm();
    reference = {law_.mean(), scale * direction};
    const Matrix errors = frame_error_ + rounding_of(size_ + 2) * frame_.cwiseAbs();
    const double missed =
        (frame_.transpose().lazyProduct(reference.factor) / scale - identity).norm() +
        errors.transpose().lazyProduct(direction.cwiseAbs()).norm();
    return missed < 0.1 ? 2 * missed * reference.factor.norm() : INFINITY;
  }

  /// Any factor of the covariance gives a coupling. The nearest to the map's linear part is best.
  double match_map(FactoredGaussian& reference) {
    const Vector products =
        over_cells(size_ * size_,
                   [&](const Cell& /*cell*/, VectorOut row) {
                     const std::vector<TaylorModel> offsets = offsets_from_mean();
                     for (int k = 0; k < size_ * size_; ++k) {
                       const TaylorModel z = models_.fields().coordinate(k / size_);
                       row[k] = integrals_.integral(z * offsets[k % size_]).middle();
                     }
                   })
            .rowwise()
            .sum();
    reference = {law_.mean(), products.allFinite() ? aligned_factor(law_.covariance(),
                                                                    products.reshaped(size_, size_))
                                                   : law_.factor()};
    axis_deviations_ =
        law_.principal().vectors.transpose().lazyProduct(reference.factor).rowwise().norm();
    return 0;
  }

  /// Along each of some perpendicular axes, two laws are at least as far apart as their means and
  /// their standard deviations.
  double by_moments(const Vector& moments) const {
    double square = 0;
    for (int i = 0; i < size_; ++i) {
      const double rounding = 1e-10 * (std::sqrt(moments[4 * i + 3]) + axis_deviations_.norm());
      const Interval mean{moments[4 * i] - rounding, moments[4 * i + 1] + rounding};
      const double least_mean = std::max({mean.lo, -mean.hi, 0.0});
      const double narrowest =
          std::sqrt(std::fdim(moments[4 * i + 2], std::pow(mean.magnitude(), 2)));
      const double widest = std::sqrt(moments[4 * i + 3] - least_mean * least_mean);
      // The cut-off narrows the reference by less than its distance from the normal law.
      const double deviation = axis_deviations_[i];
      const double gap =
          std::max(narrowest - deviation, deviation * (1 - cutoff_distance(size_)) - widest);
      square += least_mean * least_mean + std::pow(std::fdim(gap, rounding), 2);
    }
    return std::sqrt(square);
  }

  const MapPath& path_;
  const Gaussian& law_;
  const Communicator& ranks_;
  int size_;
  const Monomials& monomials_;
  MapModels models_;
  CellIntegrals integrals_;
  std::vector<Cell> cells_;
  std::vector<TaylorModel> frame_models_;
  Matrix frame_error_;
  Matrix frame_;
  Vector axis_deviations_;
};

}  // namespace

MapComparison compare_map(const MapPath& path, Index step, double time, const Gaussian& law,
                          const Communicator& ranks) {
  return MapComparer(path, step, time, law, ranks).run();
}

}  // namespace gaussgap::bracket
