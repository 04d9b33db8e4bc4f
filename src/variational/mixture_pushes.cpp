#include "variational/mixture_pushes.hpp"

#include "expectations/estimated/rule_fit.hpp"
#include "target/mixture_potential.hpp"

namespace gaussgap {
namespace {

/// sobol_replicates() shares its points among so many sets.
constexpr Index sets_of_points = 8;

/// How the components differ from one of them, in its standard coordinates.
SymmetricEigen differences_from(const Gaussian& own, const std::vector<Gaussian>& laws,
                                const Matrix& whitener) {
  const Index size = whitener.rows();
  Matrix scatter = Matrix::Zero(size, size);
  for (const Gaussian& law : laws) {
    const Vector shift = whitener * (law.mean() - own.mean());
    const Matrix excess = whitener * (law.covariance() - own.covariance()) * whitener.transpose();
    // Far components are cut down to size, so that their rounding makes no direction.
    scatter += (shift * shift.transpose()) / (1 + shift.squaredNorm() / 100) +
               (excess * excess) / (1 + excess.squaredNorm() / 100);
  }
  return symmetric_eigen(scatter);
}

/// In coordinates where the first component is standard, the directions along which the others
/// differ from it by more than `negligible`, one a column. Elsewhere all share one factor of their
/// densities, which pushes none of them.
Matrix differing_directions(const std::vector<Gaussian>& laws, const Matrix& whitener,
                            double negligible) {
  const SymmetricEigen modes = differences_from(laws[0], laws, whitener);
  const double least = negligible * negligible + 1e-15 * modes.values.maxCoeff();
  return modes.vectors.rightCols((modes.values.array() > least).count());
}

/// Nothing if no lattice of a moderate size meets the tolerance. If `refinements` is negative, it
/// is sought first.
std::optional<FieldFit> fit_by_lattice(const VectorField& field, const Vector& mean,
                                       const Matrix& factor, double tolerance,
                                       PushLattices::value_type& refinements) {
  constexpr int most_refinements = 14;  // in all; they give 160,000 nodes
  const auto is_too_fine = [&] {
    return refinements[0] + refinements[1] + refinements[2] > most_refinements;
  };
  const auto fit = [&] { return fit_by_rule(field, mean, factor, lattice_rule(refinements), {}); };
  if (is_too_fine()) return std::nullopt;
  if (refinements[0] >= 0) return fit();
  refinements = {};
  FieldFit coarse = fit();
  for (std::size_t axis = 2, passed = 0; passed < refinements.size();) {
    ++refinements[axis];
    if (is_too_fine()) return std::nullopt;
    FieldFit fine = fit();
    const double change =
        std::hypot((fine.mean - coarse.mean).norm(), (fine.slope - coarse.slope).norm());
    if (change > tolerance * fine.slope.norm()) {
      coarse = std::move(fine);
      passed = 0;
      continue;
    }
    --refinements[axis];
    ++passed;
    axis = (axis + 2) % refinements.size();
  }
  return coarse;
}

/// A quarter of a rule's opposite pairs, made to have the covariance I again.
QuadratureRule thinned(const QuadratureRule& rule) {
  const Index pairs = std::max(rule.nodes.rows() / 8, 2 * rule.nodes.cols());
  Matrix nodes(2 * pairs, rule.nodes.cols());
  nodes << rule.nodes.topRows(pairs), -rule.nodes.topRows(pairs);
  const Vector weights = Vector::Constant(2 * pairs, 0.5 / static_cast<double>(pairs));
  const SymmetricEigen spread = symmetric_eigen(weights[0] * nodes.transpose() * nodes);
  return {nodes * spread.with_values(spread.values.cwiseSqrt().cwiseInverse()), weights};
}

/// Collective. The mean and the slope of the field under each component, as one column.
Matrix integrate_pushes(const std::vector<Gaussian>& laws, double tolerance,
                        const std::optional<QuadratureRule>& rule, PushLattices& lattices,
                        const Communicator& ranks) {
  const Index size = laws[0].dimension();
  const MixturePotential mixture(Vector::Ones(std::ssize(laws)), laws);
  const VectorField minus_score{
      [&](const PointsIn& points, const MatrixOut& values) { mixture.gradient(points, values); },
      {},
      true};
  Matrix packed = Matrix::Zero(size * (size + 1), std::ssize(laws));
  lattices.resize(laws.size(), {-1, -1, -1});
  const Range mine = ranks.share(packed.cols());
  ranks.agree([&] {
    for (Index k = mine.begin; k < mine.end; ++k) {
      Matrix factor = smooth_factor(laws[k]);
      std::optional<FieldFit> fit;
      if (rule) {
        fit = fit_by_rule(minus_score, laws[k].mean(), factor, *rule, {});
      } else if (size == most_adaptive_directions) {
        factor *= differences_from(laws[k], laws, unwhitened(Matrix::Identity(size, size), factor))
                      .vectors;
        fit = fit_by_lattice(minus_score, laws[k].mean(), factor, tolerance / 4, lattices[k]);
      }
      if (!fit) fit = fit_field(minus_score, laws[k].mean(), factor, {tolerance / 20});
      const Matrix slope = unwhitened(fit->slope, factor) - laws[k].precision();
      packed.col(k) << fit->mean, slope.reshaped();
    }
  });
  ranks.sum_in_place(as_span(packed));
  return packed;
}

/// The exact pushes leave the mixture's mean and covariance at rest. This takes away the one affine
/// field by which their quadrature's errors would move them.
void cancel_net_push(const std::vector<Gaussian>& laws, std::vector<Moments>& rates) {
  const Moments total = mixture_moments(laws);
  const auto count = static_cast<double>(laws.size());
  Moments net{Vector::Zero(total.mean.size()), Matrix::Zero(total.mean.size(), total.mean.size())};
  for (std::size_t k = 0; k < laws.size(); ++k) {
    net.mean += rates[k].mean / count;
    net.covariance +=
        symmetric_part(rates[k].covariance +
                       2 * rates[k].mean * (laws[k].mean() - total.mean).transpose()) /
        count;
  }
  // The field is a gradient, so its slope S solves S C + C S = the net push on the covariance C.
  const Matrix slope = symmetric_eigen(total.covariance).solve_lyapunov(net.covariance);
  for (std::size_t k = 0; k < laws.size(); ++k) {
    rates[k].mean -= net.mean + slope * (laws[k].mean() - total.mean);
    rates[k].covariance -= 2 * symmetric_part(slope * laws[k].covariance());
  }
}

}  // namespace

MixturePushes mixture_pushes(const std::vector<Gaussian>& components, double tolerance,
                             const MixtureSample& sample, PushLattices& lattices,
                             const Communicator& ranks) {
  const Index size = components[0].dimension();
  MixturePushes pushes{{components.size(), {Vector::Zero(size), Matrix::Zero(size, size)}}};
  if (components.size() == 1) return pushes;

  // The mixture's density is that of y = projection x, times a factor that all components share.
  Matrix projection = Matrix::Identity(size, size);
  if (size > most_adaptive_directions) {
    const Matrix whitener = unwhitened(projection, smooth_factor(components[0]));
    const Matrix directions = differing_directions(components, whitener, tolerance);
    if (directions.cols() == 0) return pushes;
    pushes.sampled = sample.replica > 0 || directions.cols() > most_adaptive_directions;
    if (!pushes.sampled) projection = directions.transpose() * whitener;
  }
  std::vector<Gaussian> projected;
  projected.reserve(components.size());
  for (const Gaussian& law : components) {
    projected.emplace_back(projection * law.mean(),
                           projection * law.covariance() * projection.transpose());
  }
  std::optional<QuadratureRule> rule;
  if (pushes.sampled) {
    const auto& sets = sobol_replicates(size, sets_of_points * sample.points);
    rule = sample.replica == 0 ? sets[0] : thinned(sets.at(sample.replica));
  }
  const Matrix packed = integrate_pushes(projected, tolerance, rule, lattices, ranks);
  for (std::size_t k = 0; k < components.size(); ++k) {
    const Index rank = projection.rows();
    const Vector field = packed.col(static_cast<Index>(k));
    const Matrix slope =
        projection.transpose() * field.tail(rank * rank).reshaped(rank, rank) * projection;
    pushes.rates[k] = {projection.transpose() * field.head(rank),
                       2 * symmetric_part(slope * components[k].covariance())};
  }
  cancel_net_push(components, pushes.rates);
  return pushes;
}

Moments mixture_moments(const std::vector<Gaussian>& components) {
  const Index dimension = components.front().dimension();
  const auto count = static_cast<double>(components.size());
  Moments total{Vector::Zero(dimension), Matrix::Zero(dimension, dimension)};
  for (const Gaussian& component : components) total.mean += component.mean() / count;
  for (const Gaussian& component : components) {
    const Vector offset = component.mean() - total.mean;
    total.covariance += (component.covariance() + offset * offset.transpose()) / count;
  }
  return total;
}

}  // namespace gaussgap
