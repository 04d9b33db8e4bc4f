#include "adapters/methods/fokker_planck_box.hpp"

#include <cmath>

namespace gaussgap {
namespace {

using namespace fokker_planck;

/// The JKO scheme runs on the same grid, and its iterations grow with the cells along a line.
constexpr double cheap_cells_for_jko = 512;

void include_in(Grid& grid, const Extent& extent) {
  for (Index k = 0; k < grid.dimension(); ++k) {
    Axis& axis = grid.axes[k];
    if (axis.open(0)) axis.lower = std::min(axis.lower, extent.lower[k]);
    if (axis.open(1)) axis.upper = std::max(axis.upper, extent.upper[k]);
  }
}

/// Makes a request cover a Gaussian: its tails to 1e-8, and its width along each axis with the
/// other coordinates fixed.
void cover(GridRequest& request, const Gaussian& law, bool judged) {
  if (request.free) include_in(request.grid, Extent::of(law, 5.6));
  const Vector lengths = law.precision().diagonal().cwiseSqrt().cwiseInverse();
  request.desired_lengths = request.desired_lengths.cwiseMin(lengths);
  if (judged) request.required_lengths = request.required_lengths.cwiseMin(lengths);
}

void cover_gaussian_flow(GridRequest& request, LambertOptions options, const Problem& problem,
                         const Communicator& ranks) {
  const double end = problem.schedule.end();
  cover(request, *problem.start, false);
  options.tolerance = std::max(options.tolerance, 1e-4);
  LambertFlow flow(*problem.dynamics, *problem.start, end, options, ranks);
  const auto visit = [&](double time) { cover(request, flow.at(time), time >= judged_from * end); };
  // The flow's own steps may be few and long, so other times are visited too.
  for (double share = 1e-9; share < 1;) {
    share = std::min({1.05 * share, share + 1.0 / 512, 1.0});
    while (flow.step_end() < share * end) {
      if (flow.step_end() > 0) visit(flow.step_end());
      flow.step();
    }
    visit(share * end);
  }
}

/// `grid` is given where it is not `free`, and is otherwise only enlarged.
GridRequest request_for(const Grid& grid, bool free, const FokkerPlanckCase& keys,
                        const Problem& problem, const Communicator& ranks) {
  const Vector unlimited = Vector::Constant(grid.dimension(), HUGE_VAL);
  GridRequest request{grid, free, keys.cells_given, keys.grid_tolerance, unlimited, unlimited};
  request.cheap_cells = comfortable_cells(grid.dimension());
  if (problem.has("jko") && grid.dimension() == 1) request.cheap_cells = cheap_cells_for_jko;
  if (free) include_in(request.grid, start_extent(keys.start, ranks));
  if (const auto* law = std::get_if<Gaussian>(&keys.start)) cover(request, *law, false);
  if (keys.gaussian_flow != nullptr)
    cover_gaussian_flow(request, *keys.gaussian_flow, problem, ranks);
  return request;
}

/// "[-12.5, -3]", rounded outward to a few digits.
std::string rounded_ends(const Grid& grid, bool upper) {
  std::string text;
  for (const Axis& axis : grid.axes) {
    const double unit = std::pow(10.0, std::floor(std::log10((axis.upper - axis.lower) / 20)));
    double end = upper ? axis.upper : axis.lower;
    if (axis.open(upper ? 1 : 0)) {
      end = unit * (upper ? std::ceil(end / unit - 1e-9) : std::floor(end / unit + 1e-9));
    }
    text += fmt::format("{}{:.15g}", text.empty() ? "" : ", ", end + 0.0);
  }
  return "[" + text + "]";
}

}  // namespace

fokker_planck::GridChoice complete_grid(const FokkerPlanckCase& keys, const Problem& problem) {
  if (keys.box_given && keys.cells_given) return {keys.grid, std::nullopt};
  Grid grid = keys.grid;
  for (Axis& axis : grid.axes) {
    if (!keys.box_given) axis = {HUGE_VAL, -HUGE_VAL, axis.cells};
  }
  const auto request = request_for(grid, !keys.box_given, keys, problem, problem.ranks);
  return fokker_planck::choose_grid(problem.dynamics, keys.start, request, keys.options,
                                    problem.ranks);
}

double mass_outside(const Gaussian& law, const Grid& grid) {
  double log_inside = 0;
  for (Index k = 0; k < grid.dimension(); ++k) {
    const Axis& axis = grid.axes[k];
    const double scale = std::sqrt(2 * law.covariance()(k, k));
    const double below = axis.open(0) ? std::erfc((law.mean()[k] - axis.lower) / scale) : 0;
    const double above = axis.open(1) ? std::erfc((axis.upper - law.mean()[k]) / scale) : 0;
    log_inside += std::log1p(-std::min(1.0, (below + above) / 2));
  }
  // Exact for independent axes. Correlation only lowers it, by Sidak's inequality in a centred box.
  return -std::expm1(log_inside);
}

double mass_outside(const fokker_planck::Start& start, const Grid& grid) {
  if (const auto* law = std::get_if<Gaussian>(&start)) return mass_outside(*law, grid);
  const auto* box = std::get_if<fokker_planck::UniformStart>(&start);
  double inside = 1;
  for (Index k = 0; k < grid.dimension() && box != nullptr; ++k) {
    const Axis& axis = grid.axes[k];
    const double covered = std::min(axis.open(1) ? axis.upper : HUGE_VAL, box->upper[k]) -
                           std::max(axis.open(0) ? axis.lower : -HUGE_VAL, box->lower[k]);
    inside *= std::max(covered, 0.0) / (box->upper[k] - box->lower[k]);
  }
  return 1 - inside;
}

void refuse_box(const std::string& loss, const Grid& grid, const FokkerPlanckCase& keys,
                const Problem& problem, const Communicator& ranks) {
  std::string advice;
  try {
    auto request = request_for(grid, true, keys, problem, ranks);
    request.cells_given = true;
    for (Axis& axis : request.grid.axes) axis.cells = keys.cells_given ? axis.cells : 1000;
    const Grid enough =
        fokker_planck::choose_grid(problem.dynamics, keys.start, request, keys.options, ranks).grid;
    advice = fmt::format("lower = {}, upper = {} would do", rounded_ends(enough, false),
                         rounded_ends(enough, true));
  } catch (const std::runtime_error& error) {
    advice = fmt::format("The search for a box that would do failed: {}", error.what());
  }
  if (!keys.box_given) {
    throw problem.error("fokker_planck", "",
                        fmt::format("chose too small a box: {}. {}", loss, advice));
  }
  throw problem.error("fokker_planck", "lower",
                      fmt::format("and `upper` make too small an open box: {}. {}", loss, advice));
}

std::string describe_grid(const Grid& grid, bool with_box) {
  std::string cells;
  std::string box;
  for (const Axis& axis : grid.axes) {
    const char* separator = cells.empty() ? "" : " x ";
    cells += fmt::format("{}{}", separator, axis.cells);
    box += fmt::format("{}[{:.6g}, {:.6g}]", separator, axis.lower, axis.upper);
  }
  return cells + " cells" + (with_box ? " on " + box : "");
}

}  // namespace gaussgap
