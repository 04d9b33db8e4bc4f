#include "transport/exact.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "base/errors.hpp"
#include "transport/standard_pairs.hpp"

namespace gaussgap::transport {
namespace exact_test {

using standard_pairs::Pair;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr ExactOptions everything{.plan = true, .potentials = true, .barycentric_map = true};

Axis axis_of(Index cells, double spacing = 1, Boundary boundary = Boundary::open) {
  return {0, spacing * static_cast<double>(cells), cells, boundary};
}

ExactResult solve(const Pair& pair, const ExactOptions& options = {}) {
  return solve_exact(pair.grid, pair.source, pair.target, options);
}

long double squared_distance(const Grid& grid, Index from, Index to) {
  long double sum = 0;
  for (auto axis = grid.axes.rbegin(); axis != grid.axes.rend(); ++axis) {
    Index step = std::abs(from % axis->cells - to % axis->cells);
    if (axis->periodic()) step = std::min(step, axis->cells - step);
    sum += static_cast<long double>(step * step) * axis->spacing() * axis->spacing();
    from /= axis->cells;
    to /= axis->cells;
  }
  return sum;
}

/// The Hungarian method on a dense matrix, with one row for each unit of whole-numbered mass.
double brute_force(const Pair& pair) {
  const auto units = [](const std::vector<double>& masses) {
    std::vector<Index> cells{-1};
    for (Index cell = 0; cell < std::ssize(masses); ++cell) {
      cells.insert(cells.end(), static_cast<std::size_t>(masses[cell]), cell);
    }
    return cells;
  };
  const std::vector<Index> rows = units(pair.source);
  const std::vector<Index> columns = units(pair.target);
  const std::size_t size = rows.size();
  const auto cost = [&](std::size_t row, std::size_t column) {
    return squared_distance(pair.grid, rows[row], columns[column]);
  };
  std::vector<long double> u(size), v(size);
  std::vector<std::size_t> row_of(size), previous(size);
  for (std::size_t row = 1; row < size; ++row) {
    std::vector<long double> slack(size, HUGE_VALL);
    std::vector<bool> reached(size);
    std::size_t column = 0;
    for (row_of[0] = row; row_of[column] != 0;) {
      reached[column] = true;
      std::size_t nearest = 0;
      for (std::size_t k = 1; k < size; ++k) {
        if (reached[k]) continue;
        const long double reduced = cost(row_of[column], k) - u[row_of[column]] - v[k];
        if (reduced < slack[k]) {
          slack[k] = reduced;
          previous[k] = column;
        }
        if (nearest == 0 || slack[k] < slack[nearest]) nearest = k;
      }
      const long double step = slack[nearest];
      for (std::size_t k = 0; k < size; ++k) {
        if (reached[k]) u[row_of[k]] += step;
        (reached[k] ? v[k] : slack[k]) -= step;
      }
      column = nearest;
    }
    for (; column != 0; column = previous[column]) row_of[column] = row_of[previous[column]];
  }
  long double total = 0;
  for (std::size_t column = 1; column < size; ++column) total += cost(row_of[column], column);
  return static_cast<double>(total / (size - 1));
}

Grid random_grid(std::mt19937& random, double cells, double decades) {
  const int dimension = 1 + static_cast<int>(random() % 4);
  const auto longest = static_cast<unsigned>(2 * std::pow(cells, 1.0 / dimension));
  const bool equal = random() % 2 == 0;
  Grid grid;
  for (int axis = 0; axis < dimension; ++axis) {
    const double exponent = std::uniform_real_distribution(-decades, decades)(random);
    const auto count = static_cast<Index>(1 + random() % longest);
    grid.axes.push_back(axis_of(count, equal ? 0.5 : std::pow(10, exponent),
                                random() % 3 == 0 ? Boundary::periodic : Boundary::open));
  }
  return grid;
}

Pair random_units(std::mt19937& random, const Grid& grid) {
  Pair pair{grid, std::vector<double>(grid.size()), std::vector<double>(grid.size())};
  for (auto units = 1 + random() % 40; units > 0; --units) {
    ++pair.source[random() % grid.size()];
    ++pair.target[random() % grid.size()];
  }
  return pair;
}

/// Masses that are equal, alike or spread over many decades, with or without empty cells.
std::vector<double> random_masses(std::mt19937& random, Index cells) {
  const double spread = std::array{0.0, 0.3, 12.0}[random() % 3];
  std::bernoulli_distribution filled(std::array{1.0, 0.7, 0.1}[random() % 3]);
  std::normal_distribution<double> normal;
  std::vector<double> masses(cells);
  for (double& mass : masses) mass = filled(random) ? std::exp(spread * normal(random)) : 0;
  masses[random() % cells] = 1;
  return masses;
}

/// Checks feasibility and duality over all pairs of cells, which proves the result optimal.
void expect_proof_of_optimality(const Pair& pair, const ExactResult& result) {
  const Index cells = pair.grid.size();
  const double source_total = std::accumulate(pair.source.begin(), pair.source.end(), 0.0);
  const double target_total = std::accumulate(pair.target.begin(), pair.target.end(), 0.0);
  std::vector<double> sent(cells), received(cells);
  long double primal = 0;
  for (const Shipment& shipment : result.plan) {
    ASSERT_GT(shipment.mass, 0);
    sent[shipment.source] += shipment.mass;
    received[shipment.target] += shipment.mass;
    primal += shipment.mass * squared_distance(pair.grid, shipment.source, shipment.target);
  }
  long double dual = 0;
  long double violation = 0;
  long double diameter = 0;
  for (Index i = 0; i < cells; ++i) {
    ASSERT_NEAR(sent[i], pair.source[i] / source_total, 1e-13);
    ASSERT_NEAR(received[i], pair.target[i] / target_total, 1e-13);
    dual += sent[i] * result.source_potential[i] + received[i] * result.target_potential[i];
    for (Index j = 0; j < cells; ++j) {
      const long double cost = squared_distance(pair.grid, i, j);
      diameter = std::max(diameter, cost);
      violation =
          std::max(violation, result.source_potential[i] + result.target_potential[j] - cost);
    }
  }
  EXPECT_LE(violation, 1e-11 * diameter);
  EXPECT_LE(std::abs(primal - result.w2_squared), 1e-13 * diameter);
  EXPECT_LE(std::abs(dual - result.w2_squared), 1e-11 * diameter);
}

TEST(ExactTransport, AgreesWithBruteForceOnSmallGrids) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 600; ++trial) {
    const Pair pair = random_units(random, random_grid(random, trial % 2 == 0 ? 12 : 200, 0.5));
    const ExactResult result = solve(pair);
    const double expected = brute_force(pair);
    ASSERT_NEAR(result.w2_squared, expected, result.gap) << "trial " << trial;
    ASSERT_LE(result.gap, 1e-10 * (1 + expected)) << "trial " << trial;
  }
}

TEST(ExactTransport, GapCoversTheErrorAtExtremeRatiosOfSpacings) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 600; ++trial) {
    const Pair pair = random_units(random, random_grid(random, 12, trial % 2 == 0 ? 4 : 12));
    const ExactResult result = solve(pair);
    ASSERT_NEAR(result.w2_squared, brute_force(pair), result.gap) << "trial " << trial;
    ASSERT_LE(result.gap, 1e-9 * squared_distance(pair.grid, 0, pair.grid.size() - 1))
        << "trial " << trial;
  }
}

TEST(ExactTransport, MeasuresAMoveAlongAFarFinerAxis) {
  Pair pair{
      {{axis_of(4, 1e4), axis_of(8, 1e-4)}}, std::vector<double>(32), std::vector<double>(32)};
  for (Index cell = 0; cell < 32; ++cell) (cell % 8 < 4 ? pair.source : pair.target)[cell] = 1;
  EXPECT_NEAR(solve(pair).w2_squared, 16e-8, 1e-21);
}

TEST(ExactTransport, PlanAndPotentialsProveEachOtherOptimal) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(trial);
    const Grid grid = random_grid(random, 120, 1);
    const Pair pair{grid, random_masses(random, grid.size()), random_masses(random, grid.size())};
    expect_proof_of_optimality(pair, solve(pair, everything));
  }
}

TEST(ExactTransport, IsSymmetricOnGridsLargeEnoughForTiles) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 16; ++trial) {
    const Grid grid = random_grid(random, 6000, 0.5);
    const Pair pair{grid, random_masses(random, grid.size()), random_masses(random, grid.size())};
    const ExactResult there = solve(pair);
    const ExactResult back = solve({grid, pair.target, pair.source});
    EXPECT_NEAR(there.w2_squared, back.w2_squared, there.gap + back.gap) << "trial " << trial;
  }
}

TEST(ExactTransport, AWarmStartChangesNoDistance) {
  std::mt19937 random(6);
  std::normal_distribution<double> normal;
  WarmStart last;
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const bool small = trial % 12 != 0;
    const Grid grid = random_grid(random, small ? 120 : 6000, 0.5);
    Pair pair{grid, random_masses(random, grid.size()), random_masses(random, grid.size())};
    // Cells empty and fill as the masses change, slightly at first.
    for (const double change : {0.0, 0.0, 0.01, 0.1, 2.0}) {
      for (std::vector<double>* masses : {&pair.source, &pair.target}) {
        for (double& mass : *masses) mass *= std::exp(change * normal(random));
        if (change > 0) (*masses)[random() % grid.size()] = 0;
        (*masses)[random() % grid.size()] += change;
      }
      const ExactResult warm =
          solve(pair, {.plan = small, .potentials = small, .warm_start = &last});
      const ExactResult cold = solve(pair);
      ASSERT_NEAR(warm.w2_squared, cold.w2_squared, 1e-15 * cold.w2_squared);
      if (small && change == 0.1) expect_proof_of_optimality(pair, warm);
    }
  }
}

TEST(ExactTransport, AWarmStartSavesMostPivots) {
  Pair pair = standard_pairs::make("bimodal", 2, 100);
  WarmStart last;
  solve(pair, {.warm_start = &last});
  for (Index cell = 0; cell < pair.grid.size(); ++cell) {
    pair.target[cell] *= 1 + 2e-6 * static_cast<double>(cell);
  }
  EXPECT_THROW(solve(pair, {.max_pivots_per_cell = 1.5}), ComputeError);
  EXPECT_EQ(solve(pair, {.max_pivots_per_cell = 0.5, .warm_start = &last}).w2_squared,
            solve(pair).w2_squared);
}

TEST(ExactTransport, MeetsIndependentlyComputedValues) {
  struct Reference {
    const char* pair;
    int dimension;
    Index points;
    double w2_squared;
  };
  const std::vector<Reference> references{
      {"far", 2, 50, 36.2007820129579},      {"near", 2, 50, 0.0670303517799442},
      {"bimodal", 2, 50, 5.18036538183257},  {"far", 2, 100, 36.1787721149092},
      {"near", 2, 100, 0.033176638311527},   {"bimodal", 2, 100, 5.13385613821831},
      {"far", 2, 128, 36.1759371094229},     {"near", 2, 128, 0.0258621037923475},
      {"bimodal", 2, 128, 5.12795159583656}, {"far", 2, 256, 36.1726275928835},
      {"near", 2, 256, 0.0200122111447473},  {"bimodal", 2, 256, 5.1206424159489},
      {"far", 3, 16, 37.919311667136},       {"near", 3, 16, 0.219944580189324},
      {"bimodal", 3, 16, 7.61898318454541},  {"far", 3, 32, 37.4163563288496},
      {"near", 3, 32, 0.105951336325188},    {"bimodal", 3, 32, 6.8611021230077},
      {"banana", 2, 50, 35.9342142379449},
  };
  for (const Reference& reference : references) {
    const ExactResult result =
        solve(standard_pairs::make(reference.pair, reference.dimension, reference.points));
    EXPECT_NEAR(result.w2_squared / reference.w2_squared, 1, 1e-10)
        << reference.pair << " " << reference.points;
    EXPECT_LT(result.gap, 1e-10);
  }
}

TEST(ExactTransport, IdenticalMassesAreExactlyZeroApart) {
  Pair pair = standard_pairs::make("bimodal", 2, 37);
  pair.grid.axes[1].upper = 17.3;
  pair.source = pair.target;
  const ExactResult result = solve(pair, everything);
  EXPECT_EQ(result.w2_squared, 0);
  EXPECT_EQ(result.gap, 0);
  expect_proof_of_optimality(pair, result);
}

TEST(ExactTransport, MovesVeryUnevenMasses) {
  Pair pair{{{axis_of(84)}}, std::vector<double>(84), std::vector<double>(84)};
  for (int k = -40; k <= 40; ++k) {
    pair.source[k + 40] = pair.target[k + 43] = std::exp(-k * k / 2.0);
  }
  EXPECT_EQ(solve(pair).w2_squared, 9);
}

TEST(ExactTransport, NormalisesMassesOfAnyMagnitude) {
  const double huge = std::numeric_limits<double>::max();
  const double tiny = std::numeric_limits<double>::denorm_min();
  EXPECT_EQ(solve({{{axis_of(4)}}, {huge, huge, 0, 0}, {0, 0, tiny, tiny}}).w2_squared, 4);
}

TEST(ExactTransport, TranslatesALargeUniformBlock) {
  Pair pair{{{axis_of(256), axis_of(256)}}, std::vector<double>(65536), std::vector<double>(65536)};
  for (Index row = 0; row < 253; ++row) {
    std::fill_n(&pair.source[256 * row], 252, 1.0);
    std::fill_n(&pair.target[256 * (row + 3) + 4], 252, 1.0);
  }
  const ExactResult result = solve(pair, {.barycentric_map = true});
  EXPECT_EQ(result.w2_squared, 25);
  const Index cell = 256 * 100 + 7;
  EXPECT_EQ(result.barycentric_map[2 * cell], 103.5);
  EXPECT_EQ(result.barycentric_map[2 * cell + 1], 11.5);
}

TEST(ExactTransport, MapsAcrossAPeriodicSeamWithoutWrapping) {
  const Pair pair{{{axis_of(6, 2, Boundary::periodic)}}, {1, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 1, 1}};
  const ExactResult result = solve(pair, everything);
  EXPECT_EQ(result.w2_squared, 10);
  EXPECT_EQ(result.barycentric_map[0], -2);
  // An empty cell goes where its potential is attained.
  EXPECT_EQ(result.barycentric_map[3], 9);
}

TEST(ExactTransport, RefusesBadInput) {
  const Grid grid{{axis_of(3)}};
  const auto refuses = [](const Pair& pair, const char* cause) {
    EXPECT_THAT([&] { solve(pair); }, ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  refuses({grid, {1, std::nan(""), 1}, {1, 1, 1}}, "source mass of cell 1 is nan");
  refuses({grid, {1, 1, 1}, {1, 1, HUGE_VAL}}, "target mass of cell 2 is inf");
  refuses({grid, {-1, 1, 1}, {1, 1, 1}}, "cell 0 is -1");
  refuses({grid, {1, 1, 1}, {0, 0, 0}}, "target masses are all zero");
  refuses({grid, {1, 1}, {1, 1, 1}}, "3 cells");
  refuses({{{axis_of(3, 0)}}, {1, 1, 1}, {1, 1, 1}}, "spacings");
  refuses({{std::vector(5, axis_of(1))}, {1}, {1}}, "1 to 4 dimensions");
  refuses({{std::vector(4, axis_of(100000))}, {1}, {1}}, "at most");
}

TEST(ExactTransport, SharesAProblemOnlyAmongRanksThatWouldIdle) {
  EXPECT_EQ(ranks_per_problem(Index{512} * 512, 100, 8), 1);
  EXPECT_EQ(ranks_per_problem(Index{512} * 512, 2, 8), 4);
  EXPECT_EQ(ranks_per_problem(Index{50} * 50, 1, 8), 1);
}

TEST(ExactTransportParallel, EqualsTheSerialResult) {
  const Communicator world = Communicator::world();
  Pair wrapped = standard_pairs::make("far", 3, 21);
  wrapped.grid.axes[0].boundary = Boundary::periodic;
  wrapped.grid.axes[2].upper = 14;
  for (const Pair& pair : {standard_pairs::make("bimodal", 2, 91), wrapped,
                           Pair{{{axis_of(2)}}, {1, 0}, {0, 1}}, Pair{{{axis_of(1)}}, {1}, {2}}}) {
    const Pair given = world.is_root() ? pair : Pair{};
    const ExactResult shared =
        solve_exact(world, pair.grid, given.source, given.target, everything);
    const ExactResult serial = solve(pair, everything);
    EXPECT_EQ(shared.w2_squared, serial.w2_squared);
    EXPECT_EQ(shared.gap, serial.gap);
    if (!world.is_root()) continue;
    EXPECT_EQ(shared.source_potential, serial.source_potential);
    EXPECT_EQ(shared.barycentric_map, serial.barycentric_map);
  }
}

// Spread masses are merged into blocks on the coarse levels. Between products of lines, the squared
// distance is the sum of the lines', which sorting gives.
TEST(ExactTransportParallel, SpreadMassesAreAsFarApartAsTheirFactors) {
  const Communicator world = Communicator::world();
  std::mt19937 random(9);
  std::uniform_real_distribution<double> uniform(0, 1);
  for (const Grid& grid : {Grid{{axis_of(157), axis_of(131, 1.7)}},
                           Grid{{axis_of(35), axis_of(27, 1, Boundary::periodic), axis_of(21)}}}) {
    Pair pair{grid, {1}, {1}};
    double expected = 0;
    for (const Axis& axis : grid.axes) {
      const auto multiply = [&](std::vector<double>& product, double least) {
        std::vector<double> line(axis.cells);
        for (double& mass : line) mass = least + uniform(random);
        for (const double outer : std::exchange(product, {})) {
          for (const double inner : line) product.push_back(outer * inner);
        }
        return line;
      };
      expected +=
          solve({{{axis}}, multiply(pair.source, 0.1), multiply(pair.target, 1)}).w2_squared;
    }
    const ExactResult there = solve_exact(world, grid, pair.source, pair.target, everything);
    const ExactResult back =
        solve_exact(world, grid, pair.target, pair.source, {.most_cells_on_one_rank = 0});
    EXPECT_NEAR(there.w2_squared, expected, 1e-9 * expected);
    EXPECT_NEAR(back.w2_squared, expected, 1e-9 * expected);
    const ExactResult serial = solve(pair, everything);
    if (!world.is_root()) continue;
    EXPECT_EQ(there.barycentric_map, serial.barycentric_map);
  }
}

TEST(ExactTransportParallel, ADividedFinishGivesTheSameDistance) {
  const Communicator world = Communicator::world();
  std::mt19937 random(8);
  const Grid thin{{axis_of(2), axis_of(50, 0.7, Boundary::periodic), axis_of(45)}};
  for (const Pair& pair : {standard_pairs::make("far", 2, 100),
                           Pair{thin, random_masses(random, 4500), std::vector(4500, 1.0)}}) {
    const Range own = own_cells(world, pair.grid);
    const ExactResult divided = solve_divided(
        world, pair.grid, std::span(pair.source).subspan(own.begin, own.size()),
        std::span(pair.target).subspan(own.begin, own.size()), {.most_cells_on_one_rank = 0});
    EXPECT_NEAR(divided.w2_squared, solve(pair).w2_squared, 1e-15 * divided.w2_squared);
  }
}

TEST(ExactTransportParallel, FailsOnEveryRankAtTheWorkCap) {
  const Pair pair = standard_pairs::make("bimodal", 2, 80);
  for (const double cap : {0.01, 0.7}) {
    EXPECT_THAT(
        [&] {
          solve_exact(Communicator::world(), pair.grid, pair.source, pair.target,
                      {.max_pivots_per_cell = cap});
        },
        ThrowsMessage<ComputeError>(HasSubstr("cap")));
  }
}

TEST(ExactTransportParallel, RefusesTheRootsBadMassesOnEveryRank) {
  const std::vector<double> masses{1, -1};
  EXPECT_THROW(solve_exact(Communicator::world(), {{axis_of(2)}}, masses, masses), InputError);
}

}  // namespace exact_test
}  // namespace gaussgap::transport
