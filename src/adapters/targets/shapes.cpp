// The target kinds that means and covariances describe: `gaussian`, `mixture` and `banana`.
#include "experiment/method.hpp"
#include "experiment/shared_start.hpp"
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
  const Mixture mixture = read_mixture(target);
  const std::vector<Gaussian> components = mixture.components();
  if (components.size() == 1) {
    return std::make_shared<Langevin>(std::make_shared<GaussianPotential>(components[0]), beta);
  }
  return std::make_shared<Langevin>(std::make_shared<MixturePotential>(mixture.weights, components),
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

const Registration mixture_target_registration(TargetKind{.name = "mixture",
                                                          .description = "A mixture of Gaussians",
                                                          .keys = mixture_keys(),
                                                          .make = make_mixture_target});

const Registration banana_target_registration(TargetKind{
    .name = "banana",
    .description = "The thesis's banana",
    .keys = gaussian_keys() + Keys{Key{"bend", "real", "Of its second axis"}.required()},
    .make = make_banana_target});

}  // namespace
}  // namespace gaussgap
