#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <sstream>
#include <tuple>

#include "base/errors.hpp"
#include "base/number_text.hpp"
#include "cli/commands.hpp"
#include "cli/plan_file.hpp"
#include "input/array.hpp"
#include "output/file.hpp"
#include "transport/exact.hpp"

namespace gaussgap {
namespace w2_command {
namespace {

struct Arguments {
  std::string source;
  std::string target;
  std::vector<std::string> spacing;
  bool periodic = false;
  std::vector<std::string> periodic_axes;
  bool json = false;
  std::string output;
  std::vector<std::string> interpolate;
  bool force = false;
  std::vector<std::string> max_pivots;
};

/// The numbers given to an option, as separate words or with commas between them.
std::vector<double> numbers_of(const std::vector<std::string>& words, std::string_view option,
                               std::string_view wanted, bool (*allowed)(double)) {
  std::vector<double> numbers;
  for (std::string word : words) {
    std::ranges::replace(word, ',', ' ');
    std::istringstream stream(word);
    const std::size_t before = numbers.size();
    for (std::string item; stream >> item;) {
      double number = 0;
      const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), number);
      if (error != std::errc{} || end != item.data() + item.size() || !allowed(number)) {
        throw InputError("{} takes {}, not {}", option, wanted, item);
      }
      numbers.push_back(number);
    }
    if (numbers.size() == before) throw InputError("{} takes {}", option, wanted);
  }
  return numbers;
}

bool is_positive(double number) { return number > 0 && std::isfinite(number); }

Index size_of(const Array& array) {
  return std::reduce(array.shape.begin(), array.shape.end(), Index{1}, std::multiplies{});
}

bool is_whole(const Array& array) { return std::ssize(array.values) == size_of(array); }

bool is_list(const Array& array) {
  return array.shape.size() <= 2 &&
         (array.shape.empty() || std::ranges::count(array.shape, size_of(array)) > 0);
}

/// A lone row or column is one-dimensional, unless both arrays and the spacing say otherwise.
std::vector<Index> common_shape(const Arguments& given, const Array& source, const Array& target,
                                std::size_t spacings) {
  if (is_list(source) && is_list(target) && size_of(source) == size_of(target) &&
      (source.shape != target.shape || spacings < 2)) {
    return {size_of(source)};
  }
  if (source.shape != target.shape) {
    throw InputError("the shapes differ: {} is {} and {} is {}", given.source,
                     shape_text(source.shape), given.target, shape_text(target.shape));
  }
  if (std::ssize(source.shape) > transport::max_dimension) {
    throw InputError("{} has {} dimensions; the limit is {}", given.source, source.shape.size(),
                     transport::max_dimension);
  }
  return source.shape;
}

/// The first cell's centre is the origin.
Grid make_grid(const Arguments& given, const std::vector<Index>& shape,
               std::vector<double> spacing) {
  if (spacing.size() <= 1) spacing.assign(shape.size(), spacing.empty() ? 1 : spacing[0]);
  if (spacing.size() != shape.size()) {
    throw InputError("--spacing lists {} values, but the arrays' shape is {}", spacing.size(),
                     shape_text(shape));
  }
  Grid grid;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    grid.axes.push_back({-spacing[axis] / 2,
                         (static_cast<double>(shape[axis]) - 0.5) * spacing[axis], shape[axis],
                         given.periodic ? Boundary::periodic : Boundary::open});
  }
  const auto is_index = [](double axis) { return axis >= 0 && axis == std::floor(axis); };
  for (const double axis :
       numbers_of(given.periodic_axes, "--periodic-axes", "axes counted from 0", is_index)) {
    if (axis >= static_cast<double>(shape.size())) {
      throw InputError("--periodic-axes counts from 0, and the shape {} has no axis {:g}",
                       shape_text(shape), axis);
    }
    grid.axes[static_cast<std::size_t>(axis)].boundary = Boundary::periodic;
  }
  return grid;
}

/// Collective. Every rank gets the grid. The first gets the masses too, unless several ranks can
/// each read their own and there is no plan to write.
MassPair read_pair(const Arguments& given, const Communicator& ranks) {
  const std::vector<double> spacing =
      numbers_of(given.spacing, "--spacing", "positive numbers", is_positive);
  Array source;
  Array target;
  std::vector<Index> shape;
  ranks.on_root([&] {
    const bool in_parts = ranks.size() > 1 && given.output.empty();
    const Range positions = in_parts ? Range{0, 1} : whole_array;
    source = read_some_masses(given.source, transport::max_cells, positions);
    target = read_some_masses(given.target, transport::max_cells, positions);
    shape = common_shape(given, source, target, spacing.size());
    if (!is_whole(source) && !is_whole(target)) {
      source = target = {};
      return;
    }
    for (const auto& [array, name] :
         {std::tie(source, given.source), std::tie(target, given.target)}) {
      if (!is_whole(array)) array = read_some_masses(name, transport::max_cells, whole_array);
      require_mass(std::ranges::max(array.values), name);
    }
  });
  ranks.broadcast_resizing(shape);
  return {make_grid(given, shape, spacing), std::move(source.values), std::move(target.values)};
}

/// Collective.
std::vector<double> read_own_masses(const std::string& name, const Grid& grid,
                                    const Communicator& team) {
  const Range own = transport::own_cells(team, grid);
  std::vector<double> masses;
  team.agree([&] {
    if (own.size() == 0) return;
    const Array part = read_some_masses(name, transport::max_cells, own);
    if (size_of(part) != grid.size()) throw InputError("{} differs between the ranks", name);
    const auto first = part.values.begin() + (own.begin - part.first);
    masses.assign(first, first + own.size());
  });
  require_mass(team.max(masses.empty() ? 0 : std::ranges::max(masses)), name);
  return masses;
}

transport::ExactOptions solver_options(const Arguments& given) {
  const bool arrays = !given.output.empty();
  transport::ExactOptions options{.plan = arrays, .potentials = arrays, .barycentric_map = arrays};
  const std::vector<double> cap =
      numbers_of(given.max_pivots, "--max-pivots-per-cell", "a positive number", is_positive);
  if (!cap.empty()) options.max_pivots_per_cell = cap.back();
  return options;
}

void print_distance(const transport::ExactResult& result, double seconds, bool json) {
  const double w2 = std::sqrt(result.w2_squared);
  if (json) {
    fmt::print("{{\"w2\": {}, \"w2_squared\": {}, \"gap\": {}, \"seconds\": {}}}\n", w2,
               result.w2_squared, result.gap, seconds);
  } else {
    const std::string squared = format_within(result.w2_squared, result.gap, 15);
    const double moved = std::abs(std::strtod(squared.c_str(), nullptr) - result.w2_squared);
    fmt::print("W2 = {:.12g}\nW2^2 = {}, certified to within {} ({:.3g} s)\n", w2, squared,
               format_upper(result.gap + moved, 2), seconds);
  }
}

Exit run(const Arguments& given, const Communicator& ranks) {
  const transport::ExactOptions options = solver_options(given);
  const std::vector<double> times =
      numbers_of(given.interpolate, "--interpolate", "times from 0 to 1",
                 [](double time) { return time >= 0 && time <= 1; });
  if (!times.empty() && given.output.empty()) throw InputError("--interpolate needs -o PLAN.h5");
  MassPair pair = read_pair(given, ranks);
  std::optional<PlanFile> file;
  ranks.on_root([&] {
    if (given.output.empty()) return;
    require_apart(given.output, masses_file(given.source));
    require_apart(given.output, masses_file(given.target));
    file.emplace(given.output, pair, given.force);
  });

  const bool takes_part =
      ranks.rank() < transport::ranks_per_problem(pair.grid.size(), 1, ranks.size());
  const Communicator team = ranks.split(takes_part ? 0 : 1);
  ranks.agree([&] {
    if (!takes_part) return;
    const bool in_parts = !team.any(!pair.source.empty());
    if (in_parts) {
      pair.source = read_own_masses(given.source, pair.grid, team);
      pair.target = read_own_masses(given.target, pair.grid, team);
    }
    const double start = MPI_Wtime();
    const transport::ExactResult result =
        in_parts ? transport::solve_divided(team, pair.grid, pair.source, pair.target, options)
                 : transport::solve_exact(team, pair.grid, pair.source, pair.target, options);
    const double seconds = MPI_Wtime() - start;
    if (file) file->write(pair.grid, result, times);
    if (ranks.is_root()) print_distance(result, seconds, given.json);
  });
  return Exit::done;
}

Command make() {
  const auto given = std::make_shared<Arguments>();
  return {
      "w2",
      "The exact W2 between two arrays of masses on one grid",
      {{"A", "The source: CSV, .npy or FILE.h5:/dataset", &given->source},
       {"B", "The target, of the same shape", &given->target},
       {"--spacing", "The cells' width: one value, or one an axis; by default 1", &given->spacing,
        true},
       {"--periodic", "Every axis wraps around", &given->periodic},
       {"--periodic-axes", "These axes wrap around, counted from 0", &given->periodic_axes, true},
       {"--json", "As JSON, at full precision", &given->json},
       {"-o,--output", "Write the plan, the potentials and the barycentric map as HDF5",
        &given->output},
       {"--interpolate", "Also write the displacement interpolation at these times, 0 to 1",
        &given->interpolate, true},
       {"--force", "Replace a different file at the output", &given->force},
       {"--max-pivots-per-cell", "Fail after this much work; by default 10000",
        &given->max_pivots}},
      [given](const Communicator& ranks) { return run(*given, ranks); }};
}

const CommandRegistration registration(make);

}  // namespace
}  // namespace w2_command
}  // namespace gaussgap
