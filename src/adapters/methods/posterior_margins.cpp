#include "adapters/methods/posterior_margins.hpp"

#include <algorithm>

#include "formula/formula.hpp"

namespace gaussgap {
namespace {

constexpr const char* contrast_axis = "contrast";

Vector linear_factors(const std::string& text, const Names& names) {
  const Names used = names_in_formula(text);
  const auto count = std::ssize(used);
  std::vector<Index> places;
  for (const std::string& name : used) {
    places.push_back(std::ranges::find(names, name) - names.begin());
    if (places.back() < std::ssize(names)) continue;
    throw InputError("there is no coefficient \"{}\"; the nearest is `{}`", name,
                     nearest_name(name, names));
  }
  if (used.empty()) throw InputError("it names no coefficient");
  const Formula formula(text, Symbols{used});
  const Formula slopes = formula.jacobian(count);
  const Matrix origin = Matrix::Zero(1, count);
  Matrix values(1, count);
  slopes.evaluate(origin, values);
  bool linear = formula(origin)[0] == 0 && values.allFinite() && !values.isZero(0);
  Vector factors = Vector::Zero(std::ssize(names));
  for (Index j = 0; j < count; ++j) {
    linear = linear && !slopes.depends_on(j);
    factors[places[j]] = values(j);
  }
  if (!linear) throw InputError("it must be a sum of multiples of the coefficients");
  return factors;
}

void write_errors(const Group& output, const Margins& margins, Index first, Index count,
                  const std::string& axis) {
  output.set("error", Vector(margins.upper.segment(first, count)), axis);
  output.set("error_lower", Vector(margins.lower.segment(first, count)), axis);
  output.set("error_estimate", Vector(margins.estimate.segment(first, count)), axis);
  output.set("mean_error", Vector(margins.mean_upper.segment(first, count)), axis);
}

}  // namespace

Key contrasts_key() {
  return Key::table("contrasts", {},
                    "Named sums of multiples of the coefficients, such as `{ gain = \"groupC - "
                    "groupB\" }`; each gets its own mean, sd and error");
}

Contrasts read_contrasts(const Table& posterior, const Names& names) {
  if (!posterior.has("contrasts")) return {};
  const Table table = posterior.table("contrasts");
  Contrasts contrasts{table.keys(), Matrix(std::ssize(table.keys()), std::ssize(names))};
  for (Index k = 0; k < contrasts.rows.rows(); ++k) {
    const std::string text = table.text(contrasts.names[k]);
    try {
      contrasts.rows.row(k) = linear_factors(text, names);
    } catch (const InputError& error) {
      throw table.error(contrasts.names[k], fmt::format("is no contrast: {}", error.what()));
    }
  }
  return contrasts;
}

void write_margins(const Group& output, const Moments& law, const Certificate& certificate,
                   const Contrasts& contrasts) {
  const Index size = law.mean.size();
  const Index count = contrasts.rows.rows();
  output.set("lower", certificate.lower);
  output.set("lower_whitened", certificate.lower_whitened);
  write_errors(output, certificate.margins, 0, size, coordinate_axis);
  if (count == 0) return;

  const Group group = output.group("contrasts");
  const MarginalMoments moments(law, contrasts.rows);
  group.set_texts("names", contrasts.names, contrast_axis);
  group.set("mean", Vector(moments.means.tail(count)), contrast_axis);
  group.set("sd", Vector(moments.sds.tail(count)), contrast_axis);
  write_errors(group, certificate.margins, size, count, contrast_axis);
}

}  // namespace gaussgap
