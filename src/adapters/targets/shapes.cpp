// The target kinds that means and covariances describe: `gaussian`, `mixture` and `banana`.
#include "experiment/method.hpp"
#include "target/formula_potential.hpp"
#include "target/gaussian_potential.hpp"
#include "target/mixture_potential.hpp"

namespace gaussgap {
namespace {

std::shared_ptr<const Dynamics> make_gaussian_target(const Table& target, const Table& /*root*/,
                                                     double beta) {
  return std::make_shared<Langevin>(std::make_shared<GaussianPotential>(target.gaussian()), beta);
}

std::shared_ptr<const Dynamics> make_mixture_target(const Table& target, const Table& /*root*/,
                                                    double beta) {
  constexpr Index most_components = 1000;
  constexpr Index most_entries = 20'000'000;
  const Matrix means = target.matrix("means");
  const Index count = means.rows();
  if (count > most_components || means.cols() > most_dimensions ||
      means.size() * means.cols() > most_entries) {
    throw target.error("means", fmt::format("is past the limit of {} components, {} dimensions or "
                                            "{} entries in all the covariances",
                                            most_components, most_dimensions, most_entries));
  }
  const Vector weights = target.vector("weights", count);
  if (weights.maxCoeff() == 0) throw target.error("weights", "must not all be zero");
  const std::vector<Matrix> covariances = target.covariances("covariances", count, means.cols());

  std::vector<double> kept;
  std::vector<Gaussian> components;
  for (Index k = 0; k < count; ++k) {
    if (weights(k) == 0) continue;
    kept.push_back(weights(k) / weights.maxCoeff());
    components.emplace_back(means.row(k).transpose(), covariances[k]);
  }
  if (components.size() == 1) {
    return std::make_shared<Langevin>(std::make_shared<GaussianPotential>(components[0]), beta);
  }
  const Eigen::Map<const Vector> kept_weights(kept.data(), std::ssize(kept));
  return std::make_shared<Langevin>(std::make_shared<MixturePotential>(kept_weights, components),
                                    beta);
}

std::shared_ptr<const Dynamics> make_banana_target(const Table& target, const Table& /*root*/,
                                                   double beta) {
  const Gaussian shape = target.gaussian();
  if (shape.dimension() < 2) throw target.error("mean", "must have at least 2 entries");
  return std::make_shared<Langevin>(
      std::make_shared<FormulaPotential>(banana_formula(shape, target.real("bend"))), beta);
}

const Registration gaussian_target_registration(TargetKind{.name = "gaussian",
                                                           .description = "A Gaussian",
                                                           .keys = gaussian_keys(),
                                                           .make = make_gaussian_target});

const Registration mixture_target_registration(TargetKind{
    .name = "mixture",
    .description = "A mixture of Gaussians",
    .keys = {Key::real("weights", Limits::non_negative(), "One a component; they need not sum to 1")
                 .with_type("reals")
                 .required(),
             Key{"means", "matrix", "One row a component"}.required(),
             Key{"covariances", "covariances", "One a component"}.required()},
    .make = make_mixture_target});

const Registration banana_target_registration(TargetKind{
    .name = "banana",
    .description = "The thesis's banana",
    .keys = gaussian_keys() + Keys{Key{"bend", "real", "Of its second axis"}.required()},
    .make = make_banana_target});

}  // namespace
}  // namespace gaussgap
