#include "adapters/methods/posterior_check.hpp"

#include <algorithm>

#include "adapters/methods/posterior_text.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/blas.hpp"
#include "variational/sampled_optimum.hpp"
#include "variational/whitened_target.hpp"

namespace gaussgap {
namespace {

/// Transformed parameters can be as many as the data, and are then left out.
constexpr Index most_transformed = 300;

/// Enough for a histogram, in a result that stays small.
Index stored_draws(Index columns) { return std::clamp<Index>((1 << 18) / columns, 256, 2048); }

struct Sampled {
  sampling::Summary summary;
  sampling::Quantiles quantiles;
};

Sampled sampled_from(const Matrix& draws, const Vector& weights) {
  return {sampling::summarise(draws, weights), sampling::quantiles_of(draws, weights)};
}

Sampled functions_under_target(const sampling::Check& check, const Matrix& values,
                               const Matrix& slopes) {
  return {sampling::summarise_functions(check, values, slopes),
          sampling::quantiles_of(values, check.weights)};
}

Sampled nothing_sampled(Index size) {
  const Vector none = Vector::Constant(size, NAN);
  const Matrix table = Matrix::Constant(size, std::ssize(sampling::quantile_levels), NAN);
  return {{{none, none}, none, none}, {table, table}};
}

void write_estimates(const Group& output, const Sampled& sampled, const std::string& axis) {
  output.set("mean", sampled.summary.mean, axis);
  output.set("sd", sampled.summary.sd, axis);
  output.set("probability", sampling::quantile_levels, {std::ssize(sampling::quantile_levels)},
             {"probability"});
  output.set("quantiles", sampled.quantiles.values, {axis, "probability"});
}

void write_with_errors(const Group& output, const Sampled& sampled, const std::string& axis) {
  write_estimates(output, sampled, axis);
  output.set("mean_error", sampled.summary.mean_error, axis);
  output.set("sd_error", sampled.summary.sd_error, axis);
  output.set("quantiles_error", sampled.quantiles.errors, {axis, "probability"});
}

void write_draws(const Group& output, const Matrix& draws, const Vector& weights,
                 const std::string& axis) {
  output.set("draws", sampling::resample(draws, weights, stored_draws(draws.cols())),
             {"draw", axis});
}

}  // namespace

void write_check(const Group& posterior, const sampling::Check& check, const Names& labels,
                 const Contrasts& contrasts) {
  const Group output = posterior.group("check");
  const bool trusted = check.failure.empty();
  output.attribute("method", check.by_chains() ? "chains" : "importance sampling");
  output.set("khat", check.khat);
  output.set("rhat", check.rhat);
  output.set("divergences", check.divergences);
  output.set("evaluations", check.evaluations);
  output.note(check_sentence(check));
  if (!trusted) {
    output.attribute("reason", check.failure);
    return write_with_errors(output, nothing_sampled(std::ssize(labels)), coordinate_axis);
  }
  const Sampled sampled{check.summary, sampling::quantiles_of(check.draws.points, check.weights)};
  write_with_errors(output, sampled, coordinate_axis);
  write_draws(output, check.draws.points, check.weights, coordinate_axis);
  output.note(sampled_table("The target itself, by sampling, with Monte Carlo standard errors",
                            {"coefficient", labels}, sampled.summary, sampled.quantiles));
  if (contrasts.names.empty()) return;
  const Matrix factors = contrasts.rows.transpose();
  const Sampled of_contrasts =
      functions_under_target(check, matrix_product(check.draws.points, factors),
                             cross_product(check.fit.law().factor, factors));
  write_with_errors(output.group("contrasts"), of_contrasts, "/posterior/contrasts/contrast");
  output.note(sampled_table("Its contrasts", {"contrast", contrasts.names}, of_contrasts.summary,
                            of_contrasts.quantiles));
}

void write_checked_errors(const AssessedFit& fit, const sampling::Check& check) {
  const Group output = fit.output.group("check");
  const Vector errors = sampling::errors_of(fit.claim(), check.summary);
  output.set("fit_error", check.failure.empty() ? errors : Vector::Constant(errors.size(), NAN));
  const sampling::DistanceBracket bracket =
      fit.bracket.value_or(sampling::DistanceBracket{NAN, NAN, NAN, NAN});
  output.set("lower", bracket.lower);
  output.set("upper", bracket.upper);
  output.set("lower_whitened", bracket.lower_whitened);
  output.set("upper_whitened", bracket.upper_whitened);
}

void write_constrained(const Group& posterior, const LibraryPotential& model,
                       const AssessedFit& fit, const sampling::Check* check,
                       const Communicator& ranks) {
  const Index parameters = std::ssize(model.constrained_names(false));
  if (parameters == 0 || model.dimension() > most_sampled_dimensions) return;
  const bool transformed =
      std::ssize(model.constrained_names(true)) <= parameters + most_transformed;
  const Names names = model.constrained_names(transformed);
  const auto constrained = [&](const Matrix& points) {
    const Range own = ranks.share(points.rows());
    Matrix values;
    ranks.agree(
        [&] { values = model.constrained(points.middleRows(own.begin, own.size()), transformed); });
    return stack_rows(values, ranks);
  };
  const Group output = posterior.group("constrained");
  const std::string axis = "/posterior/constrained/parameter";
  output.set_texts("names", names, axis);
  if (!transformed) {
    output.note(
        fmt::format("The transformed parameters are over {}, and are left out.", most_transformed));
  }

  // These put a quantile within about a hundredth of an sd.
  constexpr Index least_nodes = 4096;
  const Matrix of_fit =
      constrained(place_nodes(sampling_nodes(model.dimension(), least_nodes), fit.law.mean,
                              sampling::Frame(fit.law).law().factor));
  Vector weights = Vector::Ones(of_fit.rows());
  for (Index k = 0; k < of_fit.rows(); ++k) {
    if (of_fit.row(k).array().isNaN().all()) weights[k] = 0;  // rejected by the model
  }
  if (weights.isZero()) weights.setOnes();
  weights /= weights.sum();
  const Sampled under_fit = sampled_from(of_fit, weights);
  write_estimates(output.group("fit"), under_fit, axis);
  write_draws(output.group("fit"), of_fit, weights, axis);

  output.attribute("source", check != nullptr ? "check" : "fit");
  if (check != nullptr && check->failure.empty()) {
    const Matrix of_target = constrained(check->draws.points);
    const FactoredGaussian& law = check->fit.law();
    const Matrix axes = law.factor.transpose();
    const Matrix slopes = (constrained(axes.rowwise() + law.mean.transpose()) -
                           constrained((-axes).rowwise() + law.mean.transpose())) /
                          2;
    const Sampled under_target = functions_under_target(*check, of_target, slopes);
    write_with_errors(output, under_target, axis);
    write_draws(output, of_target, check->weights, axis);
    output.note(sampled_table("The same on the scale of the program, beside the fit",
                              {"parameter", names}, under_target.summary, under_target.quantiles,
                              &under_fit.summary));
    return;
  }
  write_with_errors(output, nothing_sampled(std::ssize(names)), axis);
  if (check == nullptr) write_estimates(output, under_fit, axis);
  output.note(interval_table(fit.subject + ", on the scale of the program", {"parameter", names},
                             under_fit.summary, under_fit.quantiles.values.col(0),
                             under_fit.quantiles.values.rightCols(1)));
}

double sampled_output_bytes(Index dimension) {
  return 8 * static_cast<double>(dimension * (stored_draws(dimension) + 20));
}

}  // namespace gaussgap
