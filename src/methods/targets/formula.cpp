// The target kinds that users write as formulas: `formula` and `drift`.
#include <algorithm>

#include "methods/method.hpp"
#include "methods/targets/formula_keys.hpp"
#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

std::shared_ptr<const Dynamics> make_formula_target(const Table& target, const Table& /*root*/,
                                                    double beta) {
  const Index dimension = target.integer("dimension", 1, most_dimensions);
  const Formula formula =
      read_formula(target, "potential", {coordinate_symbols(dimension), read_parameters(target)});
  const auto potential = blaming(target, "potential", [&] {
    require_continuous(formula);
    return std::make_shared<FormulaPotential>(formula);
  });
  declare_constants(target, *potential);
  return std::make_shared<Langevin>(potential, beta);
}

std::variant<Matrix, Formula> read_drift_diffusion(const Table& target, const Table& root,
                                                   double beta, const Symbols& symbols) {
  const Index dimension = std::ssize(symbols.variables) - 1;
  if (!target.has("diffusion")) {
    return Matrix(Matrix::Identity(dimension, dimension) / root.real("beta", beta));
  }
  if (root.has("beta")) {
    throw root.error("beta", "cannot be given with `target.diffusion`, which takes its place");
  }
  const Value& value = target.value("diffusion");
  if (value.is<std::string>()) {
    const std::vector<std::string> on_every_axis(dimension, value.as<std::string>());
    return blaming(target, "diffusion", [&] { return Formula(on_every_axis, symbols); });
  }
  if (value.is<Value::List>() &&
      std::ranges::any_of(value.as<Value::List>(), &Value::is<std::string>)) {
    return read_formula(target, "diffusion", symbols, dimension);
  }
  return target.covariance("diffusion", dimension, /*singular=*/true);
}

std::shared_ptr<const Dynamics> make_drift_target(const Table& target, const Table& root,
                                                  double beta) {
  const Index dimension = target.integer("dimension", 1, most_dimensions);
  const Symbols symbols{drift_symbols(dimension), read_parameters(target)};
  const Formula drift = read_formula(target, "drift", symbols, dimension);
  const auto diffusion = read_drift_diffusion(target, root, beta, symbols);
  const double horizon = root.has("time") && root.table("time").has("end")
                             ? root.table("time").real("end", Reals::positive)
                             : never;
  auto dynamics = blaming(target, "diffusion", [&] {
    return std::make_shared<FormulaDrift>(drift, diffusion, horizon);
  });
  declare_constants(target, *dynamics);
  return dynamics;
}

const Registration formula_target_registration(TargetKind{
    .name = "formula",
    .keys = {"dimension", "potential", "parameters", "alpha", "profile", "moment_profile", "center",
             "smoothness"},
    .make = make_formula_target});

const Registration drift_target_registration(TargetKind{
    .name = "drift",
    .keys = {"dimension", "drift", "diffusion", "parameters", "alpha", "profile", "moment_profile",
             "center"},
    .make = make_drift_target});

}  // namespace
}  // namespace gaussgap
