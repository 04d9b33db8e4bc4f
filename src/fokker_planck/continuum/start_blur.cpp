#include "fokker_planck/continuum/start_blur.hpp"

#include <algorithm>
#include <cmath>

#include "fokker_planck/generator/domain.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// In squared cells. Centres sample a Gaussian of the first variance to 5e-5 of it, and one of the
/// second to 1e-5.
constexpr double least_sampled_variance = 0.7;
constexpr double blurred_variance = 0.8;
/// So many deviations hold all of a Gaussian but 1e-8.
constexpr double blurred_deviations = 5.6;
/// Points are spread by a quintic B-spline, whose first five moments are the same wherever the
/// centres lie. It covers so many cells.
constexpr int spline_cells = 6;
/// The cells that all samples may touch together: about a second's work.
constexpr double most_spline_terms = 1e8;

/// The spline at a distance in cells, or with `integral` the share of it below there.
double quintic_spline(double cells, bool integral) {
  constexpr std::array<double, 3> differences{1, -6, 15};
  double tail = 0;
  for (int j = 0; j < 3; ++j) {
    const double inside = std::max(3 - j - std::abs(cells), 0.0);
    const double square = inside * inside;
    tail += differences[j] * square * square * (integral ? square / 720 : inside / 120);
  }
  return integral && cells > 0 ? 1 - tail : tail;
}

/// The masses of equal points, one a row, in some planes of a grid.
std::vector<double> splined_points(const Matrix& points, const Grid& grid, Range planes) {
  const Box slab = Box::of(grid, planes);
  std::vector<double> masses(slab.size());
  for (Index i = 0; i < points.rows(); ++i) {
    Box around{slab.dimension};
    std::array<std::array<double, spline_cells>, max_grid_dimension> shares{};
    for (Index k = 0; k < slab.dimension; ++k) {
      const double place = (points(i, k) - grid.axes[k].centre(0)) / grid.axes[k].spacing();
      const double first = std::floor(place) - 2;
      around =
          around.with(k, {static_cast<Index>(first), static_cast<Index>(first) + spline_cells});
      for (int j = 0; j < spline_cells; ++j)
        shares[k][j] = quintic_spline(first + j - place, false);
    }
    for_each_cell(around.intersection(slab), [&](const Cell& cell) {
      double share = 1;
      for (Index k = 0; k < slab.dimension; ++k) share *= shares[k][cell[k] - around.start[k]];
      masses[slab.offset(cell)] += share;
    });
  }
  return masses;
}

Extent wall_places(const Grid& grid, const Landmarks& landmarks) {
  Extent walls = landmarks.natural_walls;
  for (Index k = 0; k < grid.dimension(); ++k) {
    if (landmarks.ends_at_wall(grid, k, 0)) walls.lower[k] = grid.axes[k].lower;
    if (landmarks.ends_at_wall(grid, k, 1)) walls.upper[k] = grid.axes[k].upper;
  }
  return walls;
}

}  // namespace

std::optional<StartBlur> StartBlur::of(const Start& start, const Grid& coarsest,
                                       const Landmarks& landmarks) {
  StartBlur blur(start);
  blur.walls_ = wall_places(coarsest, landmarks);
  const Index dimension = coarsest.dimension();
  const auto* law = std::get_if<Gaussian>(&start);
  if (law != nullptr) {
    Vector variances = law->precision().diagonal().cwiseInverse();
    for (Index k = 0; k < dimension; ++k) variances[k] /= std::pow(coarsest.axes[k].spacing(), 2);
    if (variances.minCoeff() >= least_sampled_variance) return std::nullopt;
    blur.added_variances_ = (blurred_variance - variances.array()).max(0);
    blur.detail_ = {law->mean(), law->mean()};
  } else if (const auto* point = std::get_if<PointStart>(&start)) {
    blur.detail_ = {point->position, point->position};
  } else if (const auto* samples = std::get_if<SampleStart>(&start)) {
    const Matrix& points = *samples->points;
    const double terms = static_cast<double>(points.rows()) * std::pow(spline_cells, dimension);
    if (terms > most_spline_terms) return std::nullopt;
    blur.detail_ = {points.colwise().minCoeff(), points.colwise().maxCoeff()};
  } else if (const auto* box = std::get_if<UniformStart>(&start)) {
    // An edge on a wall lies alike on every grid, and stays sharp.
    const auto clear_below = box->lower.array() > blur.walls_.lower.array();
    const auto clear_above = box->upper.array() < blur.walls_.upper.array();
    const Vector middle = (blur.walls_.lower + blur.walls_.upper) / 2;
    blur.detail_ = {clear_below.select(box->lower, clear_above.select(box->upper, middle)),
                    clear_above.select(box->upper, clear_below.select(box->lower, middle))};
  } else {
    return std::nullopt;
  }
  for (Index k = 0; k < dimension; ++k) {
    if (law != nullptr && blur.added_variances_[k] == 0) continue;
    const auto [lower, upper] = blur.reach(k, coarsest.axes[k].spacing());
    if (lower < blur.walls_.lower[k] || upper > blur.walls_.upper[k]) return std::nullopt;
  }
  return blur;
}

std::pair<double, double> StartBlur::reach(Index k, double spacing) const {
  double width = (spline_cells - 1) * spacing / 2;
  if (const auto* law = std::get_if<Gaussian>(start_)) {
    const double added = added_variances_[k] * spacing * spacing;
    width = added > 0 ? blurred_deviations * std::sqrt(law->covariance()(k, k) + added) : 0;
  }
  return {detail_.lower[k] - width, detail_.upper[k] + width};
}

Grid StartBlur::holding(Grid grid) const {
  const Grid padded = Domain::with_margins(grid);
  for (Index k = 0; k < grid.dimension(); ++k) {
    Axis& axis = grid.axes[k];
    const double spacing = axis.spacing();
    const auto [lower, upper] = reach(k, spacing);
    const auto lacking = [&](int side, double length) {
      return axis.open(side) ? std::max(std::ceil(length / spacing), 0.0) : 0.0;
    };
    const double below = lacking(0, padded.axes[k].lower - lower);
    const double above = lacking(1, upper - padded.axes[k].upper);
    axis.lower -= below * spacing;
    axis.upper += above * spacing;
    axis.cells += static_cast<Index>(below + above);
  }
  return grid;
}

std::vector<double> StartBlur::box_layers(Index k, const Axis& padded) const {
  const auto& box = std::get<UniformStart>(*start_);
  const double spacing = padded.spacing();
  // The difference of the integrals would lose the digits of a thinner box.
  constexpr double thinnest = 1e-5;
  std::vector<double> layers(padded.cells);
  for (Index i = 0; i < padded.cells; ++i) {
    const double centre = padded.centre(i);
    if (centre < walls_.lower[k] || centre > walls_.upper[k]) continue;
    const double from = box.lower[k] > walls_.lower[k] ? (centre - box.lower[k]) / spacing : 1e9;
    const double to = box.upper[k] < walls_.upper[k] ? (centre - box.upper[k]) / spacing : -1e9;
    layers[i] = box.upper[k] - box.lower[k] < thinnest * spacing
                    ? quintic_spline((from + to) / 2, false)
                    : std::max(quintic_spline(from, true) - quintic_spline(to, true), 0.0);
  }
  return layers;
}

Start StartBlur::on(const Grid& grid) const {
  if (const auto* law = std::get_if<Gaussian>(start_)) {
    Matrix covariance = law->covariance();
    for (Index k = 0; k < grid.dimension(); ++k) {
      covariance(k, k) += added_variances_[k] * std::pow(grid.axes[k].spacing(), 2);
    }
    return Gaussian(law->mean(), covariance);
  }
  const Grid padded = Domain::with_margins(grid);
  if (!std::holds_alternative<UniformStart>(*start_)) {
    const auto* samples = std::get_if<SampleStart>(start_);
    const auto points =
        samples != nullptr ? samples->points : std::make_shared<Matrix>(detail_.lower.transpose());
    return MassStart{padded, [=](Range planes) { return splined_points(*points, padded, planes); }};
  }
  std::vector<std::vector<double>> layers;
  for (Index k = 0; k < grid.dimension(); ++k) layers.push_back(box_layers(k, padded.axes[k]));
  return MassStart{padded, [=](Range planes) {
                     const Box slab = Box::of(padded, planes);
                     std::vector<double> masses(slab.size(), 1);
                     for_each_cell(slab, [&](const Cell& cell) {
                       for (Index k = 0; k < slab.dimension; ++k) {
                         masses[slab.offset(cell)] *= layers[k][cell[k]];
                       }
                     });
                     return masses;
                   }};
}

}  // namespace gaussgap::fokker_planck
