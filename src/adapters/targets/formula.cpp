#include "experiment/formula_keys.hpp"
#include "experiment/method.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

std::shared_ptr<const Dynamics> make_formula_target(const Table& target, const Table& /*root*/,
                                                    double beta) {
  const Index dimension = target.integer("dimension");
  const Formula formula =
      read_formula(target, "potential", {coordinate_symbols(dimension), read_parameters(target)});
  const auto potential = blaming(target, "potential", [&] {
    require_continuous(formula);
    return std::make_shared<FormulaPotential>(formula);
  });
  declare_constants(target, *potential);
  return std::make_shared<Langevin>(potential, beta);
}

const Registration formula_target_registration(TargetKind{
    .name = "formula",
    .description = "Any potential",
    .keys = Keys{dimension_key(), Key{"potential", "formula", "V, in `x0`, `x1`, ..."}.required(),
                 parameters_key()} +
            declared_keys(true),
    .make = make_formula_target});

}  // namespace
}  // namespace gaussgap
