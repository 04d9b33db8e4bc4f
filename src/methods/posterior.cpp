#include <algorithm>
#include <cmath>

#include "bounds/posterior/certificate.hpp"
#include "methods/method.hpp"
#include "target/regression/regression.hpp"
#include "variational/optimal_gaussian.hpp"

namespace gaussgap::posterior_adapter {
namespace {

constexpr Index most_table_rows = 200;

/// Three digits, rounded up, so that what is printed is still a bound.
std::string format_bound(double bound) {
  if (!std::isnormal(bound)) return fmt::format("{:.3g}", bound);
  const double unit = std::pow(10.0, std::floor(std::log10(bound)) - 2);
  return fmt::format("{:.3g}", std::ceil(bound / unit) * unit);
}

std::string headline(std::string_view subject, const Certificate& certificate) {
  if (std::isinf(certificate.upper.euclidean)) {
    return fmt::format("{} has no proved bound on its W2 to the target: {}. Estimate: {:.3g}.",
                       subject, certificate.reason, certificate.estimate.euclidean);
  }
  return fmt::format(
      "{} is within W2 <= {} of the target, or {} standard deviations ({}, from {}). Estimate: "
      "{:.3g}, or {:.3g}.",
      subject, format_bound(certificate.upper.euclidean), format_bound(certificate.upper.whitened),
      certificate.declared ? "given the declared constants" : "proved", certificate.reason,
      certificate.estimate.euclidean, certificate.estimate.whitened);
}

std::string coefficient_table(std::string_view subject, const std::vector<std::string>& names,
                              const Vector& means, const Vector& sds, const Vector& errors) {
  std::size_t width = std::string_view("coefficient").size();
  for (const std::string& name : names) width = std::max(width, name.size());
  std::string table = fmt::format(
      "{}; the target's own mean and sd are each within `error` of these:\n"
      "  {:<{}}  {:>14}  {:>12}  {:>9}",
      subject, "coefficient", width, "mean", "sd", "error");
  for (Index i = 0; i < std::min(most_table_rows, means.size()); ++i) {
    table += fmt::format("\n  {:<{}}  {:>14.8g}  {:>12.6g}  {:>9}", names[i], width, means[i],
                         sds[i], format_bound(errors[i]));
  }
  return means.size() > most_table_rows ? table + "\n  (the rest is in the result file)" : table;
}

class PosteriorMethod final : public Method {
 public:
  PosteriorMethod(const Table& table, Context& context)
      : context_(context), names_(context.potential_for(table).coordinate_names()) {
    const Index dimension = context.dynamics->dimension();
    for (Index i = std::ssize(names_); i < dimension; ++i) names_.push_back(fmt::format("x{}", i));
    if (table.has("certify")) {
      brought_ = table.table("certify", {"mean", "covariance"}).gaussian(dimension);
    }
  }

  Footprint footprint() const override {
    const auto size = static_cast<double>(names_.size());
    double numbers = 120 * size * size;
    if (const auto* model = dynamic_cast<const Regression*>(context_.dynamics->potential())) {
      numbers += static_cast<double>(model->rows()) * size + size * size * size / 3;
    }
    return {8 * numbers * context_.ranks.size(), 8 * 3 * size * size,
            fmt::format("{} coefficients", names_.size())};
  }

  // All the work is in finish(), so there is nothing to set up or to save.
  void start() override {}
  void persist(State& /*state*/) override {}

  void finish() override {
    const Dynamics& dynamics = *context_.dynamics;
    const FactoredGaussian optimum = optimal_gaussian(dynamics, context_.start, context_.ranks);
    const Certificate certificate = certify(dynamics, optimum, context_.ranks);
    const Group output = context_.output.group("posterior");
    output.set_texts("names", names_, coordinate_axis);
    write(output, "The optimal Gaussian", optimum.moments(), certificate);
    if (!brought_) return;
    const Certificate of_brought =
        certify_beside(dynamics, *brought_, optimum, certificate, context_.ranks);
    write(output.group("certified"), "The given Gaussian", brought_->moments(), of_brought);
    output.group("certified").set("lower", of_brought.lower);
  }

 private:
  void write(const Group& output, std::string_view subject, const Moments& law,
             const Certificate& certificate) const {
    const Vector sds = law.covariance.diagonal().cwiseSqrt();
    const Vector errors = marginal_errors(law, certificate.upper);
    output.set("mean", law.mean);
    output.set("covariance", law.covariance);
    output.set("sd", sds);
    output.set("error", errors);
    output.set("upper", certificate.upper.euclidean);
    output.set("upper_whitened", certificate.upper.whitened);
    output.set("estimate", certificate.estimate.euclidean);
    output.set("estimate_whitened", certificate.estimate.whitened);
    output.attribute("upper", "constants", certificate.declared ? "declared" : "proved");
    output.attribute("upper", "reason", certificate.reason);
    output.headline(headline(subject, certificate));
    output.note(coefficient_table(subject, names_, law.mean, sds, errors));
  }

  Context& context_;
  std::vector<std::string> names_;
  std::optional<Gaussian> brought_;
};

const Registration registration(MethodKind{.name = "posterior",
                                           .keys = {"certify"},
                                           .make = make_adapter<PosteriorMethod>,
                                           .needs_time = false});

}  // namespace
}  // namespace gaussgap::posterior_adapter
