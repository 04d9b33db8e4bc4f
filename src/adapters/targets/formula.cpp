#include "experiment/beta_key.hpp"
#include "experiment/formula_keys.hpp"
#include "experiment/method.hpp"
#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

std::shared_ptr<const Dynamics> make_formula_target(const Table& target, const Table& root,
                                                    double beta) {
  const Index dimension = target.integer("dimension");
  const std::map<std::string, double> parameters = read_parameters(target);
  const bool timed = names_time(target, "potential", parameters);
  Formula formula =
      read_formula(target, "potential",
                   {timed ? drift_symbols(dimension) : coordinate_symbols(dimension), parameters});
  if (timed && formula.depends_on(dimension)) {
    const double horizon = horizon_of(root);
    auto moving = blaming(target, "potential",
                          [&] { return std::make_shared<FormulaDrift>(formula, beta, horizon); });
    declare_constants(target, *moving);
    return moving;
  }
  if (timed) formula = frozen_at(formula, 0);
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
    .keys = Keys{dimension_key(),
                 Key{"potential", "formula", "V, in `x0`, `x1`, ... and perhaps `t`"}.required(),
                 parameters_key()} +
            declared_keys(true),
    .make = make_formula_target});

}  // namespace
}  // namespace gaussgap
