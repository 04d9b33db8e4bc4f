#include "particles/pair_distances.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "numerics/algebra/products.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace {

constexpr Index tile_rows = 96;
constexpr std::size_t kept_bytes = std::size_t{32} << 20;

/// Non-negative numbers are in the order of their bits.
std::uint64_t order_of(double size) { return std::bit_cast<std::uint64_t>(size); }

/// Returns how many sizes |value| are below `lower`, and appends those in [lower, upper) to
/// `inside`.
GAUSSGAP_VECTORISED Index sift_values(const double* values, Index count, double lower, double upper,
                                      std::vector<double>& inside) {
  // Few are inside, so most groups are passed over by their two counts, packed in one integer.
  constexpr Index group = 48;
  constexpr Index packing = 256;
  Index below = 0;
  for (Index first = 0; first < count; first += group) {
    const Index end = std::min(count, first + group);
    Index counts = 0;
#pragma omp simd reduction(+ : counts)
    for (Index i = first; i < end; ++i) {
      const double size = std::abs(values[i]);
      counts += (size < lower ? 1 : 0) + (size < upper ? packing : 0);
    }
    below += counts % packing;
    for (Index i = first, left = counts / packing - counts % packing; left > 0; ++i) {
      const double size = std::abs(values[i]);
      // One comparison, of the bits, since either of two would be unpredictable.
      if (order_of(size) - order_of(lower) >= order_of(upper) - order_of(lower)) continue;
      inside.push_back(size);
      --left;
    }
  }
  return below;
}

/// Halfway in the order of the floating-point numbers, so that 64 halvings isolate any of them.
double halfway_in_bits(double lower, double upper) {
  return std::bit_cast<double>((order_of(lower) + order_of(upper)) / 2);
}

}  // namespace

struct PairDistances::Window {
  double below = 0;
  double inside = 0;
  std::vector<double> values;  ///< those inside, unless there are more than the capacity
};

PairDistances::PairDistances(const Matrix& points, Communicator ranks)
    : ranks_(std::move(ranks)),
      left_(points.rows(), points.cols() + 2),
      right_(points.cols() + 2, points.rows()) {
  const Vector squares = points.rowwise().squaredNorm();
  const Vector ones = Vector::Ones(points.rows());
  left_ << points, squares, ones;
  right_ << -2 * points.transpose(), ones.transpose(), squares.transpose();
}

double PairDistances::pair_count() const {
  return static_cast<double>(left_.rows()) * static_cast<double>(left_.rows() - 1) / 2;
}

void PairDistances::for_each_tile(const Visit& visit) const {
  // A narrow tile stays in the first cache; a wide one reuses each of many coordinates more often,
  // and costs more to compute again than to keep.
  const bool wide = left_.cols() >= 16;
  const Index tile_columns = wide ? 96 : 24;
  const std::size_t most_kept = wide ? kept_bytes / (tile_rows * tile_columns * sizeof(double)) : 0;
  Matrix tile;
  Matrix panel;
  Index turn = 0;
  std::size_t visited = 0;
  for_blocks({0, left_.rows()}, tile_rows, [&](Index first_row, Index rows) {
    panel = left_.middleRows(first_row, rows);
    for_blocks({0, first_row + rows - 1}, tile_columns, [&](Index first_column, Index columns) {
      if (turn++ % ranks_.size() != ranks_.rank()) return;
      if (visited < kept_tiles_.size()) {
        tile = kept_tiles_[visited];
      } else {
        tile.resize(rows, columns);
        multiply_rows(panel, right_.middleCols(first_column, columns), tile);
        for (Index j = std::max<Index>(0, first_row - first_column); j < columns; ++j) {
          tile.col(j).head(first_column + j - first_row + 1).setConstant(INFINITY);
        }
        if (visited < most_kept) kept_tiles_.push_back(tile);
      }
      ++visited;
      visit(first_row, first_column, tile);
    });
  });
}

PairDistances::Window PairDistances::collect(double lower, double upper,
                                             std::size_t capacity) const {
  Window window;
  for_each_tile([&](Index, Index, Matrix& tile) {
    window.below += double(sift_values(tile.data(), tile.size(), lower, upper, window.values));
    if (window.values.size() <= capacity) return;
    window.inside += static_cast<double>(window.values.size());
    window.values.clear();
  });
  window.below = ranks_.sum(window.below);
  window.inside = ranks_.sum(window.inside + static_cast<double>(window.values.size()));
  if (window.inside <= double(capacity)) window.values = ranks_.concatenate(window.values);
  return window;
}

// Each pass counts the values below a trial window and keeps those in it. The counts narrow a
// bracket, in which the next window is placed by interpolation.
std::pair<double, std::optional<double>> PairDistances::select(double rank, double guess) const {
  const auto capacity = static_cast<std::size_t>(16 * left_.rows() + 4096);
  // The first window is narrow, since the guess is usually good and each value kept costs time.
  double wanted = static_cast<double>(left_.rows()) / 2 + 32;
  double low = 0;
  double high = 5 * left_.col(left_.cols() - 2).maxCoeff() + std::numeric_limits<double>::min();
  double below_low = 0;
  double below_high = pair_count();
  // Squared distances spread over about their own size, over the root of the dimension.
  double density = 0.3 * pair_count() * std::sqrt(double(left_.cols() - 2)) / guess;
  for (int pass = 0; std::nextafter(low, high) < high; ++pass) {
    double lower = std::max(low, guess - wanted / density / 2);
    double upper = std::min(high, guess + wanted / density / 2);
    if (below_high - below_low <= static_cast<double>(capacity)) {
      lower = low;
      upper = high;
    } else if (pass >= 8 || !(lower < upper)) {
      lower = low;
      upper = halfway_in_bits(low, high);
    }
    Window window = collect(lower, upper, capacity);
    const double place = rank - window.below;
    const bool holds = place >= 0 && place < window.inside;
    if (holds && window.inside <= static_cast<double>(capacity)) {
      const auto found = window.values.begin() + static_cast<Index>(place);
      std::nth_element(window.values.begin(), found, window.values.end());
      if (found + 1 == window.values.end()) return {*found, std::nullopt};
      return {*found, *std::min_element(found + 1, window.values.end())};
    }
    if (place >= 0) {
      low = holds ? lower : upper;
      below_low = window.below + (holds ? 0 : window.inside);
    }
    if (place < window.inside) {
      high = holds ? upper : lower;
      below_high = window.below + (holds ? window.inside : 0);
    }
    wanted = static_cast<double>(capacity) / 4;
    density = window.inside / (upper - lower);
    guess = lower + place / density;
    if (!(guess >= low && guess < high)) {
      density = (below_high - below_low) / (high - low);
      guess = low + (rank - below_low) / density;
    }
  }
  return {low, std::nullopt};
}

double PairDistances::median(double guess) const {
  const double middle = (pair_count() - 1) / 2;
  const auto [first, next] = select(std::floor(middle), guess * guess);
  if (middle == std::floor(middle)) return std::sqrt(first);
  return (std::sqrt(first) + std::sqrt(next ? *next : select(std::ceil(middle), first).first)) / 2;
}

}  // namespace gaussgap
