#include "experiment/beta_key.hpp"

#include <algorithm>
#include <cmath>

#include "experiment/formula_keys.hpp"
#include "target/annealed.hpp"

namespace gaussgap {
namespace {

std::optional<Formula> beta_as_formula(const Table& root) {
  if (!root.has("beta")) return std::nullopt;
  const std::map<std::string, double> parameters = read_parameters(root.table("target"));
  if (!names_time(root, "beta", parameters)) return std::nullopt;
  return read_formula(root, "beta", {{"t"}, parameters});
}

}  // namespace

bool names_time(const Table& table, std::string_view key,
                const std::map<std::string, double>& parameters) {
  const Value& value = table.value(key);
  if (parameters.contains("t") || !value.is<std::string>()) return false;
  const Names names =
      blaming(table, key, [&] { return names_in_formula(value.as<std::string>()); });
  return std::ranges::count(names, "t") > 0;
}

double fixed_beta(const Table& root) {
  const std::optional<Formula> written = beta_as_formula(root);
  if (!written) return root.optional_real("beta").value_or(1);
  if (written->depends_on(0)) return 1;
  const double beta = (*written)(0.0);
  if (!(beta > 0)) throw root.error("beta", fmt::format("must be positive, not {:g}", beta));
  return beta;
}

std::shared_ptr<const Dynamics> at_case_beta(std::shared_ptr<const Dynamics> target,
                                             const Table& root) {
  if (target->is_gradient()) root.fill_default("beta", {1.0});
  if (const Potential* potential = target->potential()) {
    target = std::make_shared<Langevin>(std::shared_ptr<const Potential>(target, potential),
                                        fixed_beta(root));
  }
  const std::optional<Formula> beta = beta_as_formula(root);
  if (!beta || !beta->depends_on(0)) return target;
  const double horizon = horizon_of(root);
  if (std::isinf(horizon)) throw root.error("beta", "depends on `t`, so it needs `time.end`");
  return blaming(root, "beta", [&] { return std::make_shared<Annealed>(target, *beta, horizon); });
}

double horizon_of(const Table& root) {
  return root.has("time") && root.table("time").has("end") ? root.table("time").real("end")
                                                           : INFINITY;
}

}  // namespace gaussgap
