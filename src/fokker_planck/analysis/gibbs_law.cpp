#include "fokker_planck/analysis/gibbs_law.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/errors.hpp"
#include "formula/derivative.hpp"
#include "formula/proof/enclosure.hpp"
#include "numerics/simd/vector_math.hpp"
#include "target/formula_terms.hpp"

namespace gaussgap::fokker_planck {
namespace {

using ForEachDimension = std::array<double, max_grid_dimension>;

/// An ordinary law meets these in a few milliseconds up to two dimensions, and a second in four.
constexpr ForEachDimension usual_tolerance{1e-12, 1e-7, 1e-4, 5e-3};
constexpr ForEachDimension most_nodes{2e5, 6e5, 2.5e6, 4e6};
/// All the passes together evaluate at most this many times as many.
constexpr double most_passes_in_full = 6;
/// A tail is followed for 1e15 widths of the heaviest well. Turned axes follow it for 1e7, since
/// their rounding makes them leave a thin ridge farther out.
double farthest_parameter(const std::optional<Matrix>& basis) { return basis ? 16 : 36; }
/// The change of beta V that may hide between two nodes. A Gaussian on its panels has about 0.01.
constexpr double hidden_energy = 0.05;

double integral_of(const PanelMesh& mesh) {
  double sum = 0;
  mesh.for_each_node([&](const Cell& /*node*/, Index offset, double weight) {
    sum += weight * mesh.values[offset];
  });
  return sum;
}

double share_outside(const PanelMesh& mesh, const Matrix& basis, const Extent& box) {
  double outside = 0;
  mesh.for_each_node([&](const Cell& node, Index offset, double weight) {
    bool beyond = false;
    for (Index k = 0; k < mesh.dimension(); ++k) {
      double position = 0;
      for (Index l = 0; l < mesh.dimension(); ++l)
        position += basis(k, l) * mesh.axes[l].positions()[node[l]];
      const double rounding = 1e-9 * (box.upper[k] - box.lower[k]);
      beyond = beyond || position < box.lower[k] - rounding || position > box.upper[k] + rounding;
    }
    if (beyond) outside += weight * mesh.values[offset];
  });
  return outside;
}

/// V in the mesh's coordinates, and then its first and second derivative along each axis.
formula::Expressions slopes_and_bends(const Formula& written, const std::optional<Matrix>& basis) {
  const formula::Expressions& source = written.expressions();
  formula::Expressions result{{}, {}, source.variables};
  formula::Graph& graph = result.graph;
  const Matrix identity = Matrix::Identity(source.variables, source.variables);
  result.roots = {write_projected(graph, written, basis.value_or(identity))};
  const auto slopes = formula::gradient(graph, result.roots.front(), source.variables);
  for (int k = 0; k < source.variables; ++k) {
    result.roots.push_back(slopes[k]);
    result.roots.push_back(formula::gradient(graph, slopes[k], k + 1)[k]);
  }
  return result;
}

/// The first panels: around each well that has any weight, as far as the budget goes.
std::vector<PanelAxis> seeded_axes(const std::vector<Well>& wells, const Grid& walls,
                                   const Matrix& inverse_basis) {
  // A well this much lighter than the heaviest adds no variance from within 1e12 widths.
  constexpr double weightless = -85;
  const Extent guess = Extent::of(walls);
  const Vector middle = inverse_basis * (guess.lower + guess.upper) / 2;
  const Vector half = inverse_basis.cwiseAbs() * guess.width() / 2;
  const double most_panels =
      std::pow(most_nodes[walls.dimension() - 1], 1.0 / static_cast<double>(walls.dimension())) /
      (1.5 * PanelAxis::order);
  std::vector<PanelAxis> axes;
  for (Index k = 0; k < walls.dimension(); ++k) {
    const Vector row = inverse_basis.row(k);
    std::vector<std::pair<double, double>> seeds;  // a centre and a deviation each
    for (const Well& well : wells) {
      if (well.log_mass < wells.front().log_mass + weightless) break;
      seeds.emplace_back(row.dot(well.place), std::sqrt(row.dot(well.covariance * row)));
    }
    if (seeds.empty()) seeds.emplace_back(middle[k], half[k] / 6);
    double lower = HUGE_VAL;
    double upper = -HUGE_VAL;
    for (const auto& [centre, deviation] : seeds) {
      lower = std::min(lower, centre - 7 * deviation);
      upper = std::max(upper, centre + 7 * deviation);
    }
    const Axis& box = walls.axes[k];
    if (box.boundary != Boundary::open) {
      lower = box.open(0) ? std::min(lower, box.lower) : box.lower;
      upper = box.open(1) ? std::max(upper, box.upper) : box.upper;
    }
    PanelAxis& axis = axes.emplace_back(seeds[0].first, 3 * seeds[0].second, lower, upper);
    for (const double offset : {0.0, 7.0, 2.5}) {
      for (const auto& [centre, deviation] : seeds) {
        if (static_cast<double>(axis.panels()) > most_panels) break;
        axis.cut_at(centre - offset * deviation, 1.5 * deviation);
        axis.cut_at(centre + offset * deviation, 1.5 * deviation);
      }
    }
  }
  return axes;
}

/// One end of a marginal density in the parameter, in which a power of x is an exponential.
struct Tail {
  double height = 0;  ///< at the end
  double decay = 0;   ///< the rate at which it falls
  double reach = 0;   ///< the parameter of the end

  /// The rate is measured between the nodes at these shares of the way out.
  Tail(const PanelMesh& line, int side, double inner_share, double outer_share) {
    const std::vector<double>& parameters = line.axes[0].parameters();
    const Index last = std::ssize(parameters) - 1;
    const auto node = [&](double share) {
      const double wanted = share * parameters[side * last];
      return std::min<Index>(std::ranges::lower_bound(parameters, wanted) - parameters.begin(),
                             last);
    };
    const Index outer = node(outer_share);
    const Index inner =
        side == 1 ? std::min(node(inner_share), outer - 1) : std::max(node(inner_share), outer + 1);
    height = line.values[side * last];
    reach = std::abs(parameters[side * last]);
    decay = std::log(line.values[inner] / line.values[outer]) /
            std::abs(parameters[outer] - parameters[inner]);
  }

  double beyond() const { return height == 0 ? 0 : height / std::fmax(decay, 1e-3); }
};

class Refinement {
 public:
  Refinement(const Potential& potential, double beta, const Grid& walls,
             const std::optional<Matrix>& basis, double tolerance, PanelMesh& mesh,
             PanelMesh& spread)
      : potential_(potential),
        beta_(beta),
        walls_(walls),
        basis_(basis),
        tolerance_(tolerance),
        mesh_(mesh),
        spread_(spread) {}

  /// Leaves both meshes normalised, and returns the logarithm of the integral.
  double run() {
    const double most = most_nodes[mesh_.dimension() - 1];
    sample();
    const double first_count = node_count(mesh_.axes);
    reach_far_mass();
    if (node_count(mesh_.axes) > first_count) sample();
    for (double work = 0;; sample()) {
      work += node_count(mesh_.axes);
      if (work > most_passes_in_full * most) return log_integral_;
      std::vector<PanelAxis> axes = mesh_.axes;
      // Refining comes second, since a longer tail changes which panels matter.
      const bool changed = follow_tails(axes, most) || halve_worst(axes, errors(), most) ||
                           halve_worst(axes, suspicions(), most / 3);
      if (!changed) return log_integral_;
      mesh_.axes = std::move(axes);
    }
  }

 private:
  /// For each axis, one number a panel.
  using PanelErrors = std::vector<std::vector<double>>;

  static double node_count(const std::vector<PanelAxis>& axes) {
    double count = 1;
    for (const PanelAxis& axis : axes) count *= static_cast<double>(axis.size());
    return count;
  }

  void evaluate_energies() {
    constexpr Index batch = 2048;
    const Box nodes = mesh_.nodes();
    energies_.resize(nodes.size());
    Matrix points(batch, nodes.dimension);
    Index done = 0;
    Index filled = 0;
    for_each_cell(nodes, [&](const Cell& node) {
      for (Index k = 0; k < nodes.dimension; ++k) {
        points(filled, k) = mesh_.axes[k].positions()[node[k]];
      }
      if (++filled < batch && done + filled < nodes.size()) return;
      if (basis_) points.topRows(filled) *= basis_->transpose();
      potential_.value(points.topRows(filled), energies_.segment(done, filled));
      done += std::exchange(filled, 0);
    });
    // A pole is one point, which weighs nothing; the panels next to it are halved.
    for (double& energy : energies_) energy = std::isfinite(energy) ? beta_ * energy : HUGE_VAL;
  }

  void sample() {
    evaluate_energies();
    const double least = energies_.minCoeff();
    if (least == HUGE_VAL) throw ComputeError("the potential is nowhere finite");
    mesh_.values.resize(energies_.size());
    for (Index i = 0; i < energies_.size(); ++i) mesh_.values[i] = least - energies_[i];
    vector_math::exp(mesh_.values);
    mesh_.for_each_node([&](const Cell& node, Index offset, double /*weight*/) {
      for (Index k = 0; k < mesh_.dimension(); ++k) {
        mesh_.values[offset] *= mesh_.axes[k].stretches()[node[k]];
      }
    });
    const double integral = integral_of(mesh_);
    for (double& value : mesh_.values) value /= integral;
    log_integral_ = std::log(integral) - least;

    const Moments moments = mesh_.moments();
    mean_ = moments.mean;
    inverse_variances_ = moments.covariance.diagonal().cwiseMax(1e-300).cwiseInverse() /
                         static_cast<double>(mesh_.dimension());
    spread_ = mesh_;
    spread_.for_each_node([&](const Cell& node, Index offset, double /*weight*/) {
      spread_.values[offset] *= leverage(node) / 2;
    });
  }

  double leverage(const Cell& node) const {
    double sum = 1;
    for (Index k = 0; k < mesh_.dimension(); ++k) {
      const double apart = mesh_.axes[k].positions()[node[k]] - mean_[k];
      sum += std::min(apart * apart * inverse_variances_[k], 1e200);
    }
    return sum;
  }

  /// A tail that has died may rise again where there is no well, as where V falls without end. So
  /// the axes are lengthened to the last of some far points at which it would weigh.
  void reach_far_mass() {
    constexpr Index doublings = 30;
    const Index size = mesh_.dimension();
    Box directions{size};
    for (Index k = 0; k < size; ++k) {
      const Axis& box = walls_.axes[k];
      directions = directions.with(k, {box.open(0) ? -1 : 0, box.open(1) ? 2 : 1});
    }
    const Vector deviations = inverse_variances_.cwiseInverse().cwiseSqrt();
    Matrix points(doublings, size);
    Vector values(doublings);
    for_each_cell(directions, [&](const Cell& direction) {
      for (Index k = 0; k < size; ++k) {
        for (Index i = 0; i < doublings; ++i) {
          points(i, k) = mean_[k] + std::ldexp(deviations[k], i + 3) * direction[k];
        }
      }
      potential_.value(basis_ ? Matrix(points * basis_->transpose()) : points, values);
      for (Index i = doublings - 1; i >= 0; --i) {
        const double log_volume =
            deviations.array().log().sum() + (size + 2) * (i + 3) * std::numbers::ln2;
        if (!(log_volume - beta_ * values[i] - log_integral_ > std::log(1e-3))) continue;
        for (Index k = 0; k < size; ++k) {
          if (direction[k] != 0) mesh_.axes[k].reach(points(i, k));
        }
        break;
      }
    });
  }

  bool follow_tails(std::vector<PanelAxis>& axes, double most) const {
    bool grown = false;
    for (Index k = 0; k < mesh_.dimension(); ++k) {
      const PanelMesh line = spread_.marginal({k, k + 1});
      for (const int side : {0, 1}) {
        if (!walls_.axes[k].open(side)) continue;
        const Tail tail(line, side, 0.9, 1);
        if (tail.beyond() < tolerance_ / 20 || tail.reach >= farthest_parameter(basis_)) continue;
        if (node_count(axes) > most) return grown;
        const double needed =
            std::log(40 * tail.beyond() / tolerance_) / std::fmax(tail.decay, 1e-3);
        axes[k].extend(side, std::clamp(needed, 0.3, std::max(tail.reach, 1.0)));
        grown = true;
      }
    }
    return grown;
  }

  PanelErrors errors() const {
    PanelErrors found;
    for (Index k = 0; k < mesh_.dimension(); ++k) found.push_back(spread_.errors(k));
    return found;
  }

  /// The most mass that intervals leave room for, where they let V stray between the nodes.
  PanelErrors suspicions() {
    PanelErrors found;
    for (const PanelAxis& axis : mesh_.axes) found.emplace_back(axis.panels());
    // A mixture hides nothing from panels that start at its components.
    if (potential_.formula() == nullptr || potential_.mixture() != nullptr) {
      return found;
    }
    if (!expressions_) expressions_ = slopes_and_bends(*potential_.formula(), basis_);
    proof::Enclosure enclosure(expressions_->graph, expressions_->roots);
    for_each_cell(mesh_.panels(), [&](const Cell& panel) { suspect(panel, enclosure, found); });
    return found;
  }

  void suspect(const Cell& panel, proof::Enclosure& enclosure, PanelErrors& found) const {
    const Index size = mesh_.dimension();
    std::array<Interval, max_grid_dimension> box;
    ForEachDimension gaps{};
    Box nodes{size};
    double volume = 1;
    for (Index k = 0; k < size; ++k) {
      nodes = nodes.with(k, {PanelAxis::order * panel[k], PanelAxis::order * (panel[k] + 1) + 1});
      const double* positions = &mesh_.axes[k].positions()[nodes.start[k]];
      box[k] = {positions[0], positions[PanelAxis::order]};
      volume *= box[k].width();
      for (Index j = 0; j < PanelAxis::order; ++j) {
        gaps[k] = std::max(gaps[k], positions[j + 1] - positions[j]);
      }
    }
    enclosure.evaluate(std::span(box).first(size));
    if (!std::isfinite(enclosure[0].lo)) return;
    ForEachDimension strays{};
    for (Index k = 0; k < size; ++k) {
      strays[k] = beta_ * gaps[k] *
                  std::min(enclosure[2 * k + 1].or_anything().width() / 4,
                           enclosure[2 * k + 2].magnitude() * gaps[k] / 8);
    }
    const Index worst = std::ranges::max_element(strays) - strays.begin();
    if (!(strays[worst] > hidden_energy)) return;

    const Box all = mesh_.nodes();
    double sampled = HUGE_VAL;
    for_each_row(nodes, [&](const Cell& first) {
      sampled =
          std::min(sampled, energies_.segment(all.offset(first), nodes.row_length()).minCoeff());
    });
    const double lowest =
        std::fmax(beta_ * enclosure[0].lo, sampled - std::reduce(strays.begin(), strays.end()));
    Cell farthest = nodes.start;
    for (Index k = 0; k < size; ++k)
      farthest[k] += box[k].middle() > mean_[k] ? PanelAxis::order : 0;
    const double mass = volume * leverage(farthest) * std::exp(-lowest - log_integral_);
    found[worst][panel[worst]] += std::min(mass, 1.0);
  }

  /// Halves the panels whose errors keep the sum above the tolerance, the worst first.
  bool halve_worst(std::vector<PanelAxis>& axes, const PanelErrors& errors, double most) const {
    std::vector<std::tuple<double, Index, Index>> ranked;
    double left = 0;
    for (Index k = 0; k < std::ssize(axes); ++k) {
      for (Index panel = 0; panel < axes[k].panels(); ++panel) {
        ranked.emplace_back(errors[k][panel], k, panel);
        left += errors[k][panel];
      }
    }
    if (left <= tolerance_) return false;
    std::ranges::sort(ranked, std::greater());
    // Where the budget runs out, it is to have gone on the panels that need it.
    const double least = std::get<0>(ranked[0]) * (axes.size() > 2 ? 1e-2 : 1e-5);
    std::vector<std::vector<Index>> chosen(axes.size());
    double count = node_count(axes);
    for (const auto& [error, k, panel] : ranked) {
      const auto size =
          static_cast<double>(axes[k].size() + PanelAxis::order * std::ssize(chosen[k]));
      count *= 1 + PanelAxis::order / size;
      if (left <= tolerance_ / 2 || error < least || count > most) break;
      chosen[k].push_back(panel);
      left -= error;
    }
    bool halved = false;
    for (std::size_t k = 0; k < axes.size(); ++k) halved = axes[k].halve(chosen[k]) || halved;
    return halved;
  }

  const Potential& potential_;
  double beta_;
  const Grid& walls_;
  const std::optional<Matrix>& basis_;
  double tolerance_;
  PanelMesh& mesh_;
  PanelMesh& spread_;
  std::optional<formula::Expressions> expressions_;
  Vector energies_;  ///< beta V at the nodes
  double log_integral_ = 0;
  Vector mean_;
  Vector inverse_variances_;
};

double rule_error(const PanelMesh& mesh) {
  double sum = 0;
  for (Index k = 0; k < mesh.dimension(); ++k) sum += accurate_sum(mesh.errors(k));
  return sum;
}

}  // namespace

GibbsLaw::GibbsLaw(const Potential& potential, double beta, const std::vector<Well>& wells,
                   const Grid& walls, const std::optional<Matrix>& basis, double tolerance) {
  const Index size = walls.dimension();
  const Matrix identity = Matrix::Identity(size, size);
  tolerance = std::max(tolerance, usual_tolerance[size - 1]);
  axes = basis.value_or(identity);
  mesh.axes = seeded_axes(wells, walls, solve(axes, identity));
  log_integral = Refinement(potential, beta, walls, basis, tolerance, mesh, spread_).run();
  moments = mesh.moments();
  mass_error = rule_error(mesh);
  error = 2 * rule_error(spread_);

  // A slower fall than this cannot be told from none, for the errors of the inner integrals.
  const double level = size == 1 ? 1e-6 : 0.01;
  for (Index k = 0; k < size; ++k) {
    const PanelMesh line = spread_.marginal({k, k + 1});
    const PanelMesh mass_line = mesh.marginal({k, k + 1});
    double variance_beyond = 0;
    for (const int side : {0, 1}) {
      if (!walls.axes[k].open(side)) continue;
      Tail tail(line, side, 0.9, 1);
      Tail mass(mass_line, side, 0.9, 1);
      if (tail.reach >= farthest_parameter(basis) && tail.height > 0) {
        // Near the end, the other axes' own ends steepen a marginal.
        tail = Tail(line, side, 0.5, 0.8);
        mass = Tail(mass_line, side, 0.5, 0.8);
        if (!(tail.decay > level)) tails = std::max(tails, Tails::infinite_variance);
        if (!(mass.decay > level)) tails = Tails::infinite_mass;
      }
      mass_error += 2 * mass.beyond();
      error += 4 * tail.beyond();
      variance_beyond += 2 * tail.beyond();
    }
    moments.covariance(k, k) *= 1 + static_cast<double>(size) * variance_beyond;
  }
  // V has fallen until it overflowed.
  if (log_integral > 1e100) tails = Tails::infinite_mass;
  if (!basis) return;
  moments = {*basis * moments.mean, *basis * moments.covariance * basis->transpose()};
  log_integral += symmetric_eigenvalues(basis->transpose() * *basis).array().log().sum() / 2;
}

double GibbsLaw::mass_outside(const Extent& box) const { return share_outside(mesh, axes, box); }

double GibbsLaw::spread_outside(const Extent& box) const {
  return share_outside(spread_, axes, box);
}

Extent GibbsLaw::extent(double tail) const {
  Extent box{Vector(mesh.dimension()), Vector(mesh.dimension())};
  for (Index k = 0; k < mesh.dimension(); ++k) {
    const PanelAxis& axis = mesh.axes[k];
    std::vector<double> below(axis.size());
    std::vector<double> above(axis.size());
    axis.accumulate(spread_.marginal({k, k + 1}).values, below, above);
    Index first = 0;
    Index last = axis.size() - 1;
    while (below[first + 1] <= tail) ++first;
    while (above[last - 1] <= tail) --last;
    box.lower[k] = axis.positions()[first];
    box.upper[k] = axis.positions()[last];
  }
  const Vector middle = axes * (box.lower + box.upper) / 2;
  const Vector half = axes.cwiseAbs() * box.width() / 2;
  return {middle - half, middle + half};
}

GibbsLaw best_gibbs_law(const Potential& potential, double beta, const std::vector<Well>& wells,
                        const Grid& walls) {
  GibbsLaw law(potential, beta, wells, walls);
  const Index size = walls.dimension();
  const double poor = std::max(1e-4, 4 * usual_tolerance[size - 1]);
  if (law.error < poor || size == 1 || !walls.open()) return law;
  std::optional<SymmetricEigen> narrowest;
  for (const Well& well : wells) {
    const SymmetricEigen own = symmetric_eigen(well.covariance);
    if (!narrowest || own.values[0] < narrowest->values[0]) narrowest = own;
  }
  if (!narrowest || narrowest->vectors.cwiseAbs().sum() < static_cast<double>(size) + 1e-3)
    return law;
  GibbsLaw turned(potential, beta, wells, walls, narrowest->vectors);
  if (turned.tails != law.tails) return turned.tails > law.tails ? turned : law;
  return turned.error < law.error ? turned : law;
}

}  // namespace gaussgap::fokker_planck
