#include "experiment/beta_key.hpp"
#include "experiment/formula_keys.hpp"
#include "experiment/method.hpp"
#include "target/formula_drift.hpp"

namespace gaussgap {
namespace {

std::variant<Matrix, Formula> read_drift_diffusion(const Table& target, const Table& root,
                                                   const Symbols& symbols, double beta) {
  const Index dimension = std::ssize(symbols.variables) - 1;
  if (!target.has("diffusion")) {
    root.fill_default("beta", {beta});
    return Matrix(Matrix::Identity(dimension, dimension) / beta);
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
  const Index dimension = target.integer("dimension");
  const Symbols symbols{drift_symbols(dimension), read_parameters(target)};
  const Formula drift = read_formula(target, "drift", symbols, dimension);
  const auto diffusion = read_drift_diffusion(target, root, symbols, beta);
  const double horizon = horizon_of(root);
  auto dynamics = blaming(target, "diffusion", [&] {
    return std::make_shared<FormulaDrift>(drift, diffusion, horizon);
  });
  declare_constants(target, *dynamics);
  return dynamics;
}

const Registration drift_target_registration(TargetKind{
    .name = "drift",
    .description = "An Ito equation, which need have no potential",
    .keys = Keys{dimension_key(),
                 Key{"drift", "formulas", "One an axis, in `x0`, `x1`, ... and `t`"}.required(),
                 Key{"diffusion", "covariance or formulas",
                     "C C'/2, which may be singular; or one formula an axis for its diagonal. It "
                     "excludes `beta`"}
                     .by_rule("1 / beta"),
                 parameters_key()} +
            declared_keys(false),
    .make = make_drift_target});

}  // namespace
}  // namespace gaussgap
