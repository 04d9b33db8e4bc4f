#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "adapters/methods/bound_summary.hpp"
#include "base/number_text.hpp"
#include "bounds/posterior/certificate.hpp"
#include "experiment/method.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "target/regression/regression.hpp"
#include "variational/optimal_gaussian.hpp"

namespace gaussgap {
namespace {

constexpr Index most_table_rows = 200;

constexpr int bound_digits = 3;

/// What may be said of an optimum, in the result file and in the summary.
struct Standing {
  std::string attribute;
  std::string_view subject;
};

Standing standing_of(const Optimum& optimum) {
  if (optimum.global) return {"global", "The optimal Gaussian"};
  if (optimum.better) return {"local", "The Gaussian at which the flow from [start] rests"};
  return {"best found", "The best Gaussian found"};
}

std::string headline(std::string_view subject, const Certificate& certificate) {
  const Estimate& estimate = certificate.estimate;
  const std::string guess = estimate.why_missing.empty()
                                ? fmt::format("Estimate: {:.3g}, or {:.3g} standard deviations",
                                              estimate.euclidean, estimate.whitened)
                                : fmt::format("There is no estimate: {}", estimate.why_missing);
  if (std::isinf(certificate.upper.euclidean)) {
    return fmt::format("{} has no proved bound on its W2 to the target: {}. {}.", subject,
                       certificate.reason, guess);
  }
  return fmt::format(
      "{} is within W2 <= {} of the target, or {} standard deviations ({}, from {}). {}.", subject,
      format_upper(certificate.upper.euclidean, bound_digits),
      format_upper(certificate.upper.whitened, bound_digits),
      grounds_of_bound(certificate.declared, certificate.enclosed), certificate.reason, guess);
}

std::string coefficient_table(std::string_view subject, const std::vector<std::string>& names,
                              const Vector& means, const Vector& sds, const Vector& errors) {
  std::vector<std::array<std::string, 4>> rows{{"coefficient", "mean", "sd", "error"}};
  for (Index i = 0; i < std::min(most_table_rows, means.size()); ++i) {
    const std::string mean = format_within(means[i], errors[i], 8);
    const std::string sd = format_within(sds[i], errors[i]);
    // The printed error is of the printed numbers, which differ from their nearest doubles too.
    const double moved = std::hypot(std::strtod(mean.c_str(), nullptr) - means[i],
                                    std::strtod(sd.c_str(), nullptr) - sds[i]) +
                         rounding_of(1) * std::hypot(means[i], sds[i]);
    rows.push_back({names[i], mean, sd, format_upper(errors[i] + moved, bound_digits)});
  }
  std::array<std::size_t, 4> widths{};
  for (const auto& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
  }
  std::string table =
      fmt::format("{}; the target's own mean and sd are each within `error` of these:", subject);
  for (const auto& row : rows) {
    table += fmt::format("\n  {:<{}}", row[0], widths[0]);
    for (std::size_t k = 1; k < row.size(); ++k)
      table += fmt::format("   {:>{}}", row[k], widths[k]);
  }
  return means.size() > most_table_rows ? table + "\n  (the rest is in the result file)" : table;
}

class PosteriorMethod final : public Method {
 public:
  PosteriorMethod(const Table& table, const Problem& problem, const Group& top)
      : problem_(problem),
        output_(top.group("posterior")),
        names_(problem.potential_for(table).coordinate_names()) {
    const Index dimension = problem.dynamics->dimension();
    for (Index i = std::ssize(names_); i < dimension; ++i) names_.push_back(fmt::format("x{}", i));
    if (table.has("certify")) {
      brought_ = table.table("certify").gaussian(dimension);
    }
  }

  Footprint footprint() const override {
    const auto size = static_cast<double>(names_.size());
    double numbers = 120 * size * size;
    if (const auto* model = problem_.dynamics->regression()) {
      numbers += static_cast<double>(model->rows()) * size + size * size * size / 3;
    }
    return {8 * numbers * problem_.ranks.size(), 8 * 3 * size * size,
            fmt::format("{} coefficients", names_.size())};
  }

  void finish() override {
    const Dynamics& dynamics = *problem_.dynamics;
    const Optimum optimum = optimal_gaussian(dynamics, problem_.start, problem_.ranks);
    const Certificate certificate = certify(dynamics, optimum, problem_.ranks);
    const Group& output = output_;
    output.set_texts("names", names_, coordinate_axis);
    const Standing standing = standing_of(optimum);
    output.attribute("optimum", standing.attribute);
    write(output, standing.subject, optimum.moments(), certificate);
    if (optimum.better) {
      output.note(fmt::format(
          "It is only a local optimum: the Gaussian with the mean {} has a KL divergence lower by "
          "{:.3g}. Leave out [start] to get that one.",
          format_point(optimum.better->mean), optimum.excess));
    }
    if (!brought_) return;
    const Certificate of_brought =
        certify_beside(dynamics, *brought_, optimum, certificate, problem_.ranks);
    write(output.group("certified"), "The given Gaussian", brought_->moments(), of_brought);
    output.group("certified").set("lower", of_brought.lower);
  }

 private:
  void write(const Group& output, std::string_view subject, const Moments& law,
             const Certificate& certificate) const {
    const Vector sds = law.covariance.diagonal().cwiseSqrt();
    output.set("mean", law.mean);
    output.set("covariance", law.covariance);
    output.set("sd", sds);
    output.set("error", certificate.errors);
    output.set("upper", certificate.upper.euclidean);
    output.set("upper_whitened", certificate.upper.whitened);
    output.set("estimate", certificate.estimate.euclidean);
    output.set("estimate_whitened", certificate.estimate.whitened);
    output.attribute("upper", "constants", origin_of_constants(certificate.declared));
    output.attribute("upper", "integrals", origin_of_integrals(certificate.enclosed));
    output.attribute("upper", "reason", certificate.reason);
    if (!certificate.estimate.why_missing.empty()) {
      output.attribute("estimate", "reason", certificate.estimate.why_missing);
    }
    output.headline(headline(subject, certificate));
    output.note(coefficient_table(subject, names_, law.mean, sds, certificate.errors));
  }

  const Problem& problem_;
  Group output_;
  std::vector<std::string> names_;
  std::optional<Gaussian> brought_;
};

const Registration posterior_registration(MethodKind{
    .name = "posterior",
    .description = "The optimal Gaussian and its certificate",
    .keys = {Key::table("certify", gaussian_keys(),
                        "A Gaussian from elsewhere, such as a Laplace fit, to be bounded as well")},
    .maker = maker<PosteriorMethod>(),
    .needs_time = false});

}  // namespace
}  // namespace gaussgap
