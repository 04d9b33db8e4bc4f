#include "bracket/defect_enclosure.hpp"

#include <map>
#include <numbers>

#include "bracket/field_models.hpp"
#include "bracket/model_arithmetic.hpp"
#include "bracket/path_error.hpp"
#include "expectations/enclosed/axis_cell.hpp"
#include "formula/taylor/model_program.hpp"

namespace gaussgap::bracket {
namespace {

// By dimension. The orders are the highest that a TaylorModel holds.
constexpr std::array<int, most_map_dimensions + 1> defect_orders{0, 7, 5, 4};
constexpr std::array<Index, most_map_dimensions + 1> most_defect_cells{0, 6'000, 16'000, 60'000};
/// Halving stops once the remainders add no more than this to the squared defect.
constexpr double defect_slack = 0.6;
constexpr int peak_bins = 16;

using ModelList = std::vector<TaylorModel>;

/// Of a square matrix, row by row.
ModelList cofactors_of(const ModelList& matrix, int size) {
  ModelList cofactors(matrix.size(), matrix[0]);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) {
      const auto at = [&](int down, int across) -> const TaylorModel& {
        return matrix[(i + down) % size * size + (j + across) % size];
      };
      TaylorModel& cofactor = cofactors[i * size + j];
      cofactor.set_constant(size == 1 ? 1 : 0);
      if (size == 2) cofactor.add(i == j ? 1 : -1, at(1, 1));
      if (size == 3) cofactor = at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
    }
  }
  return cofactors;
}

TaylorModel determinant_of(const ModelList& matrix, const ModelList& cofactors, int size) {
  TaylorModel determinant = cofactors[0] * matrix[0];
  for (int j = 1; j < size; ++j) determinant.add(1, matrix[j] * cofactors[j]);
  return determinant;
}

using SmallMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, 3, 3>;

SmallMatrix magnitudes_of(const ModelList& matrix, int size) {
  SmallMatrix sizes(size, size);
  for (int k = 0; k < size * size; ++k) sizes(k / size, k % size) = matrix[k].range().magnitude();
  return sizes;
}

class DefectEncloser {
 public:
  DefectEncloser(const Dynamics& dynamics, const MapPath& path, Index step)
      : path_(path),
        step_(path.steps[step]),
        size_(path.dimension()),
        monomials_(Monomials::get(size_ + 1, defect_orders[size_])),
        diffusion_(*dynamics.constant_diffusion()),
        models_(path, step, monomials_),
        fields_(models_.fields()),
        layout_(models_.layout()),
        drift_(dynamics.drift_formula()->expressions(), monomials_),
        integrals_(monomials_, size_) {}

  StepDefect run() {
    for (const Cell& cell : cells_in_ball(models_.breaks(), size_, ball_radius)) add(cell);
    const double allowance = step_.allowance / step_.span.length();
    for (Index used = 0; used < most_defect_cells[size_]; used += 2) {
      // The sums are taken afresh, since a huge term that is taken out again leaves its rounding.
      if (used % (2 * (1 + std::ssize(shares_) / 64)) == 0 && close_enough(allowance)) break;
      std::ranges::pop_heap(shares_, {}, &Share::slack);
      const Share worst = shares_.back();
      if (worst.cell.half[worst.variable] < 1e-12) break;
      shares_.pop_back();
      const auto [lower, upper] = worst.cell.halves(worst.variable);
      add(lower);
      add(upper);
    }
    double mean = 0;
    std::array<double, peak_bins> peaks{};
    for (const Share& share : shares_) {
      mean += share.known + share.slack;
      const double centre = (share.cell.centre[size_] + 1) * peak_bins / 2;
      const double half = share.cell.half[size_] * peak_bins / 2;
      for (auto bin = static_cast<int>(centre - half); bin < centre + half; ++bin) {
        peaks[bin] += share.peak;
      }
    }
    if (!std::isfinite(mean)) return {};
    // 1 / Z, and the rounding of the sums.
    const double factor = 1 + std::pow(cutoff_distance(size_), 2) + 1e-9;
    return {factor * mean * step_.span.length(), factor * std::ranges::max(peaks)};
  }

 private:
  /// What one cell adds to the mean of e^2 over the step, and to e^2 at any of its times.
  struct Share {
    Cell cell;
    double known = 0;
    double slack = INFINITY;
    double peak = INFINITY;
    int variable = 0;  ///< the one to halve
  };

  /// B, its rate and D inv(B)' over one interval of time.
  struct Frame {
    ModelList matrix;
    ModelList rate;
    ModelList noise;
  };

  bool close_enough(double allowance) const {
    double known = 0;
    double slack = 0;
    for (const Share& share : shares_) {
      known += share.known;
      slack += share.slack;
    }
    return slack <= defect_slack * std::max(known, allowance);
  }

  const Frame& frame_on(const Cell& cell) {
    const auto [entry, is_new] = frames_.try_emplace(cell.centre[size_]);
    Frame& frame = entry->second;
    if (!is_new) return frame;
    for (int k = 0; k < size_ * size_; ++k) {
      frame.matrix.push_back(fields_.entry(step_.frame, k / size_, k % size_));
      frame.rate.push_back(fields_.entry(step_.frame, k / size_, k % size_, true));
    }
    const ModelList cofactors = cofactors_of(frame.matrix, size_);
    const TaylorModel inverse = reciprocal(determinant_of(frame.matrix, cofactors, size_));
    for (int k = 0; k < size_ * size_; ++k) {
      TaylorModel sum(monomials_);
      for (int j = 0; j < size_; ++j)
        sum.add(diffusion_(k / size_, j), cofactors[j * size_ + k % size_]);
      frame.noise.push_back(sum * inverse);
    }
    return frame;
  }

  /// sums += sign * matrix * column.
  void add_product(ModelList& sums, const ModelList& matrix, const ModelList& column,
                   double sign = 1) const {
    for (int k = 0; k < size_ * size_; ++k)
      sums[k / size_].add(sign, matrix[k] * column[k % size_]);
  }

  TaylorModel channel(int index) {
    return index == MapLayout::none ? TaylorModel(monomials_) : fields_[index];
  }

  /// dT/dt + J w + g(T).
  ModelList transport(const Frame& frame, const ModelList& slope) {
    const ModelList zeros(size_, TaylorModel(monomials_));
    ModelList value = zeros;
    ModelList moved = zeros;
    ModelList stirring = zeros;
    ModelList position = zeros;
    for (int k = 0; k < size_; ++k) {
      value[k] = fields_[layout_.value[k]];
      moved[k] = fields_[layout_.rate[k]];
      position[k].set_constant(path_.origin[k]);
      for (int b = 0; b < size_; ++b) {
        if (b == k) continue;
        stirring[k].add(k < b ? 1 : -1, fields_[layout_.swirl_slope[k][b]] -
                                            fields_.coordinate(b) * fields_[layout_.swirl[k][b]]);
      }
    }
    if (size_ > 1) add_product(moved, slope, stirring);
    add_product(position, frame.matrix, value);
    position.push_back(fields_.time());
    drift_.evaluate(position);
    ModelList velocity = zeros;
    add_product(velocity, frame.rate, value);
    add_product(velocity, frame.matrix, moved);
    for (int k = 0; k < size_; ++k) velocity[k].add(-1, drift_[k]);
    return velocity;
  }

  /// The score of the law of S, times the squared determinant.
  ModelList scaled_score(const ModelList& cofactors, const TaylorModel& determinant) {
    ModelList pull;
    for (int a = 0; a < size_; ++a) {
      TaylorModel& sum = pull.emplace_back(fields_.coordinate(a) * determinant);
      for (int k = 0; k < size_ * size_; ++k) {
        const int bend = layout_.bend[k / size_][a][k % size_];
        if (bend != MapLayout::none) sum.add(1, cofactors[k] * fields_[bend]);
      }
    }
    ModelList score(size_, TaylorModel(monomials_));
    add_product(score, cofactors, pull, -1);
    return score;
  }

  /// At least the root of the integral over the cell of the squared term that the cut-off adds to
  /// the defect, 2 (J Omega + D inv(J)') grad(chi) / chi, against chi^2 times the normal density.
  double edge_term(const Cell& cell, const Frame& frame, const ModelList& slope,
                   const ModelList& cofactors, const TaylorModel& inverse) {
    SmallMatrix swirl(size_, size_);
    for (int k = 0; k < size_ * size_; ++k) {
      const int index = layout_.swirl[k / size_][k % size_];
      swirl(k / size_, k % size_) =
          index == MapLayout::none ? 0 : fields_[index].range().magnitude();
    }
    const SmallMatrix sizes =
        magnitudes_of(frame.matrix, size_)
            .lazyProduct(magnitudes_of(slope, size_))
            .lazyProduct(swirl) +
        magnitudes_of(frame.noise, size_).lazyProduct(magnitudes_of(cofactors, size_)) *
            inverse.range().magnitude();
    const double square = std::min(cell.squares().hi, ball_radius * ball_radius);
    double density = std::exp(square / 2 - ball_radius * ball_radius);
    for (int a = 0; a < size_; ++a) density *= cell.half[a] * std::sqrt(2 / std::numbers::pi);
    return 2 * sizes.norm() * std::sqrt(square * density);
  }

  Share share_of(const Cell& cell) {
    models_.expand(cell);
    const Frame& frame = frame_on(cell);
    ModelList slope;
    for (int k = 0; k < size_ * size_; ++k)
      slope.push_back(channel(layout_.slope[k / size_][k % size_]));
    const ModelList cofactors = cofactors_of(slope, size_);
    const TaylorModel determinant = determinant_of(slope, cofactors, size_);
    const TaylorModel inverse = reciprocal(determinant);
    Share share{cell};
    const auto most_blamed = [](const TaylorModel::Shares& blame) {
      return static_cast<int>(std::ranges::max_element(blame) - blame.begin());
    };
    share.variable = most_blamed(determinant.extents());
    if (!std::isfinite(inverse.radius())) return share;

    // The terms cancel before the division, so its remainder is relative to what is left of them.
    const TaylorModel square = determinant * determinant;
    const TaylorModel inverse_square = inverse * inverse;
    ModelList defect = transport(frame, slope);
    for (TaylorModel& component : defect) component = square * component;
    add_product(defect, frame.noise, scaled_score(cofactors, determinant));

    integrals_.move_to(cell);
    double mean = 0;
    double middle = 0;
    double motion = 0;
    double radius = 0;
    TaylorModel::Shares blame{};
    for (const TaylorModel& scaled : defect) {
      const TaylorModel component = scaled * inverse_square;
      const CellIntegrals::Squares squares = integrals_.squares(component);
      mean += squares.mean + squares.rounding;
      middle += squares.at_middle + squares.rounding;
      motion += squares.motion * squares.motion;
      radius += component.radius() * component.radius();
      for (int v = 0; v <= size_; ++v) blame[v] += component.blame()[v];
    }
    const double inside = std::sqrt(radius * integrals_.mass());
    const double edge = edge_term(cell, frame, slope, cofactors, inverse);
    if (edge > inside) {
      for (int v = 0; v <= size_; ++v)
        blame[v] = v < size_ ? cell.half[v] * std::abs(cell.centre[v]) : 0;
    }
    // Where overflow has left no blame, the longest side is halved.
    share.variable = most_blamed(blame[most_blamed(blame)] > 0 ? blame : cell.half);
    const double bound = std::pow(std::sqrt(mean) + inside + edge, 2);
    if (!std::isfinite(bound)) return share;
    share.known = cell.half[size_] * mean;
    share.slack = cell.half[size_] * (bound - mean);
    share.peak =
        std::pow(std::sqrt(middle) + std::sqrt(motion * integrals_.mass()) + inside + edge, 2);
    return share;
  }

  void add(const Cell& cell) {
    if (cell.squares().lo > ball_radius * ball_radius) return;
    shares_.push_back(share_of(cell));
    std::ranges::push_heap(shares_, {}, &Share::slack);
  }

  const MapPath& path_;
  const MapStep& step_;
  int size_;
  const Monomials& monomials_;
  Matrix diffusion_;
  MapModels models_;
  FieldModels& fields_;
  const MapLayout& layout_;
  ModelProgram drift_;
  CellIntegrals integrals_;
  std::map<double, Frame> frames_;  ///< by the centre in time
  std::vector<Share> shares_;       ///< a heap
};

}  // namespace

StepDefect enclose_defect(const Dynamics& dynamics, const MapPath& path, Index step) {
  AxisCell::forget_if_many();
  return DefectEncloser(dynamics, path, step).run();
}

}  // namespace gaussgap::bracket
