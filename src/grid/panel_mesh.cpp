#include "grid/panel_mesh.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace gaussgap {
namespace {

constexpr Index panel_order = PanelAxis::order;
using PanelRow = std::array<double, panel_order + 1>;

/// The rule on [0, 1].
struct PanelRule {
  PanelRow nodes{};
  /// From the values at the nodes: each coefficient of the Chebyshev series through them, and its
  /// integral up to each node.
  std::array<PanelRow, panel_order + 1> coefficients{};
  std::array<PanelRow, panel_order + 1> integrals{};

  PanelRule() {
    const auto angle = [](Index node) {
      return std::numbers::pi * (1 - static_cast<double>(node) / panel_order);
    };
    const auto halved_at_ends = [](Index i) { return i % panel_order == 0 ? 0.5 : 1.0; };
    const auto primitive = [](double degree, double at) {
      const double lower = degree == 1 ? 0 : std::cos((degree - 1) * at) / (degree - 1);
      return (std::cos((degree + 1) * at) / (degree + 1) - lower) / 4;
    };
    for (Index j = 0; j <= panel_order; ++j) {
      nodes[j] = (1 + std::cos(angle(j))) / 2;
      for (Index n = 0; n <= panel_order; ++n) {
        const auto degree = static_cast<double>(n);
        coefficients[n][j] =
            2 * halved_at_ends(n) * halved_at_ends(j) * std::cos(degree * angle(j)) / panel_order;
        for (Index i = 0; i <= panel_order; ++i) {
          integrals[i][j] +=
              coefficients[n][j] * (primitive(degree, angle(i)) - primitive(degree, angle(0)));
        }
      }
    }
  }
};

const PanelRule panel_rule;

double apply_row(const PanelRow& row, const double* values, Index stride) {
  double sum = 0;
  for (Index j = 0; j <= panel_order; ++j) sum += row[j] * values[j * stride];
  return sum;
}

}  // namespace

PanelAxis::PanelAxis(double centre, double scale, double lower, double upper)
    : centre_(centre),
      scale_(scale),
      breaks_{std::asinh((lower - centre) / scale), std::asinh((upper - centre) / scale)} {
  place_nodes();
}

void PanelAxis::place_nodes() {
  parameters_.resize(size());
  weights_.assign(size(), 0);
  for (Index panel = 0; panel < panels(); ++panel) {
    const double width = breaks_[panel + 1] - breaks_[panel];
    for (Index j = 0; j <= order; ++j) {
      parameters_[order * panel + j] = breaks_[panel] + width * panel_rule.nodes[j];
      weights_[order * panel + j] += width * panel_rule.integrals[order][j];
    }
  }
  positions_.clear();
  stretches_.clear();
  for (const double parameter : parameters_) {
    positions_.push_back(centre_ + scale_ * std::sinh(parameter));
    stretches_.push_back(scale_ * std::cosh(parameter));
  }
}

void PanelAxis::cut_at(double position, double slack) {
  const double parameter = std::asinh((position - centre_) / scale_);
  const Index next = std::ranges::lower_bound(breaks_, parameter) - breaks_.begin();
  if (next == 0 || next > panels()) return;
  if (positions_[order * next] - position <= slack) return;
  if (position - positions_[order * (next - 1)] <= slack) return;
  breaks_.insert(breaks_.begin() + next, parameter);
  place_nodes();
}

bool PanelAxis::halve(const std::vector<Index>& chosen) {
  const std::size_t before = breaks_.size();
  for (const Index panel : chosen) {
    const double lower = positions_[order * panel];
    const double size = std::max({std::abs(lower), std::abs(centre_), 1e-3 * scale_});
    if (positions_[order * (panel + 1)] - lower < 1e-12 * size) continue;
    breaks_.push_back((breaks_[panel] + breaks_[panel + 1]) / 2);
  }
  std::ranges::sort(breaks_);
  place_nodes();
  return breaks_.size() > before;
}

void PanelAxis::extend(int side, double width) {
  breaks_.insert(side == 0 ? breaks_.begin() : breaks_.end(),
                 side == 0 ? breaks_.front() - width : breaks_.back() + width);
  place_nodes();
}

void PanelAxis::reach(double position) {
  while (position < positions_.front()) extend(0, std::max(-breaks_.front(), 1.0));
  while (position > positions_.back()) extend(1, std::max(breaks_.back(), 1.0));
}

double PanelAxis::error(Index panel, const double* values, Index stride) const {
  // Integration divides a coefficient by its degree. At a kink the rest add about as much again.
  constexpr double share = 1.0 / order;
  return share * (breaks_[panel + 1] - breaks_[panel]) *
         (std::abs(apply_row(panel_rule.coefficients[order], values, stride)) +
          std::abs(apply_row(panel_rule.coefficients[order - 1], values, stride)));
}

void PanelAxis::accumulate(std::span<const double> values, std::span<double> below,
                           std::span<double> above) const {
  // Each tail is summed from its own end, so that neither loses its digits.
  const auto sweep = [&](Index node, Index direction, std::span<double> sums) {
    sums[node] = 0;
    for (Index panel = 0; panel < panels(); ++panel, node += direction * order) {
      const double width = std::abs(parameters_[node + direction * order] - parameters_[node]);
      for (Index j = 1; j <= order; ++j) {
        const double part = width * apply_row(panel_rule.integrals[j], &values[node], direction);
        sums[node + direction * j] = sums[node] + std::max(part, 0.0);
      }
    }
  };
  sweep(0, 1, below);
  sweep(size() - 1, -1, above);
}

Box PanelMesh::nodes() const {
  Box box{dimension()};
  for (Index k = 0; k < dimension(); ++k) box.count[k] = axes[k].size();
  return box;
}

Box PanelMesh::panels() const {
  Box box{dimension()};
  for (Index k = 0; k < dimension(); ++k) box.count[k] = axes[k].panels();
  return box;
}

Moments PanelMesh::moments() const {
  const Index size = dimension();
  Moments sums{Vector::Zero(size), Matrix::Zero(size, size)};
  double total = 0;
  for_each_node([&](const Cell& node, Index offset, double weight) {
    const double mass = weight * values[offset];
    total += mass;
    for (Index k = 0; k < size; ++k) sums.mean[k] += mass * axes[k].positions()[node[k]];
  });
  sums.mean /= total;
  std::array<double, max_grid_dimension> apart{};
  for_each_node([&](const Cell& node, Index offset, double weight) {
    const double mass = weight * values[offset] / total;
    for (Index k = 0; k < size; ++k) {
      apart[k] = axes[k].positions()[node[k]] - sums.mean[k];
      for (Index l = 0; l <= k; ++l) sums.covariance(l, k) += mass * apart[k] * apart[l];
    }
  });
  return {sums.mean, sums.covariance.selfadjointView<Eigen::Upper>()};
}

PanelMesh PanelMesh::marginal(Range kept) const {
  PanelMesh result{{axes.begin() + kept.begin, axes.begin() + kept.end}, {}};
  result.values.resize(result.nodes().size());
  for_each_node([&](const Cell& node, Index offset, double weight) {
    Index place = 0;
    for (Index k = kept.begin; k < kept.end; ++k) place = place * axes[k].size() + node[k];
    result.values[place] += weight * values[offset];
  });
  result.for_each_node(
      [&](const Cell& /*node*/, Index offset, double weight) { result.values[offset] /= weight; });
  return result;
}

std::vector<double> PanelMesh::errors(Index axis) const {
  const Box all = nodes();
  Index stride = 1;
  for (Index k = axis + 1; k < dimension(); ++k) stride *= all.count[k];
  std::vector<double> sums(axes[axis].panels());
  for_each_cell(all.with(axis, {0, 1}), [&](const Cell& first) {
    double weight = 1;
    for (Index k = 0; k < dimension(); ++k) weight *= k == axis ? 1 : axes[k].weights()[first[k]];
    const double* line = &values[all.offset(first)];
    for (Index panel = 0; panel < axes[axis].panels(); ++panel) {
      sums[panel] += weight * axes[axis].error(panel, line + panel_order * panel * stride, stride);
    }
  });
  return sums;
}

}  // namespace gaussgap
