#include "adapters/methods/posterior_text.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "adapters/methods/bound_summary.hpp"
#include "base/number_text.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

constexpr Index most_table_rows = 200;
constexpr int bound_digits = 3;
/// Of a number that sampling gave.
constexpr int sampled_digits = 2;

/// A line of headings, and then one for each label, with the cells that `cells_of` gives it.
std::string text_table(std::string_view heading, const Names& columns, const RowLabels& first,
                       const std::function<Names(Index)>& cells_of) {
  const Names& labels = first.names;
  std::vector<Names> rows{columns};
  rows[0].insert(rows[0].begin(), first.noun);
  for (Index i = 0; i < std::min(most_table_rows, std::ssize(labels)); ++i) {
    rows.push_back(cells_of(i));
    rows.back().insert(rows.back().begin(), labels[i]);
  }
  std::vector<std::size_t> widths(rows[0].size());
  for (const Names& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
  }
  std::string table = fmt::format("{}:", heading);
  for (const Names& row : rows) {
    table += fmt::format("\n  {:<{}}", row[0], widths[0]);
    for (std::size_t k = 1; k < row.size(); ++k) {
      table += fmt::format("   {:>{}}", row[k], widths[k]);
    }
  }
  return std::ssize(labels) > most_table_rows ? table + "\n  (the rest is in the result file)"
                                              : table;
}

/// The same number, as 61300 in place of 6.13e+04.
std::string in_full(const std::string& number) {
  constexpr double longest = 1e9;
  const double value = std::strtod(number.c_str(), nullptr);
  return std::abs(value) >= 1 && std::abs(value) < longest ? fmt::to_string(value) : number;
}

/// To a hundredth of a scale, such as a standard deviation.
std::string to_scale(double value, double scale) {
  return in_full(format_within(value, scale, bound_digits));
}

std::string sampled_upper(double bound) { return in_full(format_upper(bound, sampled_digits)); }
std::string sampled_lower(double bound) { return in_full(format_lower(bound, sampled_digits)); }

/// To the second digit of its Monte Carlo error, but to no more than a thousandth of the sd.
std::string with_sampling_error(double value, double error, double sd) {
  if (!std::isfinite(value + error)) return "none";
  const std::string shown = to_scale(value, std::max(10 * error, sd / 10));
  const double moved = std::abs(std::strtod(shown.c_str(), nullptr) - value);
  return fmt::format("{} +- {}", shown, sampled_upper(error + moved));
}

std::string bounded_table(std::string_view heading, const RowLabels& labels,
                          const sampling::Marginals& law, const Vector& errors) {
  return text_table(heading, {"mean", "sd", "error"}, labels, [&](Index i) -> Names {
    const std::string mean = to_scale(law.mean[i], std::min(errors[i], law.sd[i]));
    const std::string sd = to_scale(law.sd[i], std::min(errors[i], law.sd[i]));
    // The printed error is of the printed numbers, which differ from their nearest doubles too.
    const double moved = std::hypot(std::strtod(mean.c_str(), nullptr) - law.mean[i],
                                    std::strtod(sd.c_str(), nullptr) - law.sd[i]) +
                         rounding_of(1) * std::hypot(law.mean[i], law.sd[i]);
    return {mean, sd, format_upper(errors[i] + moved, bound_digits)};
  });
}

std::string margin_tables(const std::string& subject, const RowLabels& labels,
                          const sampling::Marginals& law, const Vector& errors,
                          const AssessedFit& fit) {
  const Vector reach = normal_quantile(sampling::quantile_levels.back()) * law.sd;
  if (errors.array().isInf().all()) {
    return interval_table(subject, labels, law, law.mean - reach, law.mean + reach);
  }
  std::string heading = subject + "; the target's own mean and sd are each within `error` of these";
  if (!fit.has_proved_bounds()) {
    heading += ", " + grounds_of_bound(fit.certificate.declared, fit.certificate.enclosed);
  }
  return bounded_table(heading, labels, law, errors) + "\n" +
         text_table("Its 95% intervals", {"2.5%", "97.5%"}, labels, [&](Index i) -> Names {
           return {to_scale(law.mean[i] - reach[i], law.sd[i]),
                   to_scale(law.mean[i] + reach[i], law.sd[i])};
         });
}

std::string bound_sentences(const AssessedFit& fit) {
  const Certificate& certificate = fit.certificate;
  if (std::isinf(certificate.upper.euclidean)) {
    return fmt::format("{} has no proved bound on its W2 to the target: {}.", fit.subject,
                       certificate.reason);
  }
  std::string text =
      fmt::format("{} is within W2 <= {} of the target, or {} standard deviations ({}, from {}).",
                  fit.subject, format_upper(certificate.upper.euclidean, bound_digits),
                  format_upper(certificate.upper.whitened, bound_digits),
                  grounds_of_bound(certificate.declared, certificate.enclosed), certificate.reason);
  if (certificate.lower > 0 || certificate.lower_whitened > 0) {
    text += fmt::format(" W2 is at least {}", format_lower(certificate.lower, bound_digits));
    if (certificate.lower_whitened > 0) {
      text += fmt::format(", or {} standard deviations",
                          format_lower(certificate.lower_whitened, bound_digits));
    }
    text += ".";
  }
  return text;
}

}  // namespace

std::string name_of(sampling::Verdict verdict) {
  using sampling::Verdict;
  return verdict == Verdict::good ? "good" : verdict == Verdict::poor ? "poor" : "unknown";
}

std::string verdict_grounds(const AssessedFit& fit, const Names& labels,
                            const sampling::Check* check) {
  const sampling::ErrorRange range = fit.evidence();
  const char* basis =
      fit.is_settled_by_proof() ? "this is proved" : "by sampling, which is no proof";
  Index worst = 0;
  if (range.verdict() == sampling::Verdict::good) {
    return fmt::format("every coefficient's mean and sd are within {} sd of the target's ({})",
                       sampled_upper(range.most.maxCoeff()), basis);
  }
  if (range.verdict() == sampling::Verdict::poor) {
    const double least = range.least.maxCoeff(&worst);
    return fmt::format("the mean and sd of {} are at least {} sd from the target's ({})",
                       labels[worst], sampled_lower(least), basis);
  }
  if (check == nullptr) return "no proof settles it, and `check` is false";
  if (!check->failure.empty()) return "the check failed, since " + check->failure;
  const double most = range.most.maxCoeff(&worst);
  return fmt::format(
      "the error of {} is between {} and {} sd, too near the limit of {} to call; {}",
      labels[worst], sampled_lower(range.least[worst]), sampled_upper(most),
      sampling::tolerated_error,
      fit.noise > 0 ? "more of the fit's own draws may settle it"
                    : "a smaller `precision` may settle it");
}

std::string distance_sentences(const AssessedFit& fit) {
  const Estimate& estimate = fit.certificate.estimate;
  std::string text = bound_sentences(fit);
  text += estimate.why_missing.empty()
              ? fmt::format(" Estimate: {:.3g}, or {:.3g} standard deviations.", estimate.euclidean,
                            estimate.whitened)
              : fmt::format(" There is no estimate: {}.", estimate.why_missing);
  if (!fit.bracket) return text;
  return text +
         fmt::format(" By sampling, W2 is between {} and {}, or {} and {} standard deviations.",
                     sampled_lower(fit.bracket->lower), sampled_upper(fit.bracket->upper),
                     sampled_lower(fit.bracket->lower_whitened),
                     sampled_upper(fit.bracket->upper_whitened));
}

std::string fit_tables(const AssessedFit& fit, const Names& labels, const Contrasts& contrasts) {
  const Vector& errors = fit.certificate.margins.upper;
  std::string tables = margin_tables(fit.subject, {"coefficient", labels}, fit.claim(),
                                     errors.head(std::ssize(labels)), fit);
  const Index count = contrasts.rows.rows();
  if (count == 0) return tables;
  const MarginalMoments all(fit.moments, contrasts.rows);
  return tables + "\n" +
         margin_tables("Its contrasts", {"contrast", contrasts.names},
                       {all.means.tail(count), all.sds.tail(count)}, errors.tail(count), fit);
}

std::string check_sentence(const sampling::Check& check) {
  const std::string how =
      check.by_chains()
          ? fmt::format(
                "{} draws of {} Hamiltonian chains (R-hat {:.3f}; importance sampling had "
                "k-hat {:.2f})",
                check.draws.count(), sampling::draw_groups, check.rhat, check.khat)
          : fmt::format("importance sampling with {} draws (k-hat {:.2f})", check.draws.count(),
                        check.khat);
  if (check.failure.empty()) return fmt::format("The check used {}.", how);
  return fmt::format("The target's own moments are unknown: {}. The check used {}.", check.failure,
                     how);
}

std::string sampled_table(std::string_view heading, const RowLabels& labels,
                          const sampling::Summary& target, const sampling::Quantiles& quantiles,
                          const sampling::Marginals* fit) {
  Names columns{"mean", "sd", "2.5%", "97.5%"};
  if (fit != nullptr) columns.insert(columns.end(), {"fit's mean", "fit's sd"});
  return text_table(heading, columns, labels, [&](Index i) {
    const double sd = target.sd[i];
    Names cells{with_sampling_error(target.mean[i], target.mean_error[i], sd),
                with_sampling_error(sd, target.sd_error[i], sd),
                to_scale(quantiles.values(i, 0), sd),
                to_scale(quantiles.values(i, Eigen::indexing::last), sd)};
    if (fit != nullptr)
      cells.insert(cells.end(), {to_scale(fit->mean[i], sd), to_scale(fit->sd[i], sd)});
    return cells;
  });
}

std::string interval_table(std::string_view heading, const RowLabels& labels,
                           const sampling::Marginals& fit, const Vector& lower_ends,
                           const Vector& upper_ends) {
  return text_table(heading, {"mean", "sd", "2.5%", "97.5%"}, labels, [&](Index i) -> Names {
    const double sd = fit.sd[i];
    return {to_scale(fit.mean[i], sd), to_scale(sd, sd), to_scale(lower_ends[i], sd),
            to_scale(upper_ends[i], sd)};
  });
}

}  // namespace gaussgap
