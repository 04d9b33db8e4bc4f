#include <algorithm>
#include <cmath>

#include "adapters/methods/bound_summary.hpp"
#include "adapters/methods/posterior_check.hpp"
#include "adapters/methods/posterior_given.hpp"
#include "adapters/methods/posterior_text.hpp"
#include "base/activity.hpp"
#include "base/number_text.hpp"
#include "bounds/posterior/estimate.hpp"
#include "experiment/method.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "target/regression/data_model.hpp"
#include "variational/sampled_optimum.hpp"

namespace gaussgap {
namespace {

/// What may be said of an optimum, in the result file and in the summary.
struct Standing {
  std::string attribute;
  std::string subject;
};

Standing standing_of(const Optimum& optimum) {
  if (optimum.global) return {"global", "The optimal Gaussian"};
  if (optimum.better) return {"local", "The Gaussian at which the flow from [start] rests"};
  return {"best found", "The best Gaussian found"};
}

/// Whether it is a compiled model of which nothing is declared, so that no bound can apply.
bool is_black_box(const Dynamics& dynamics) {
  const Constants& constants = dynamics.constants();
  return compiled_model_of(*dynamics.potential()) != nullptr && !constants.alpha &&
         !constants.profile && !constants.moment_profile;
}

/// An estimate is an expansion about the Gaussian, and can miss what sampling sees.
void withdraw_if_refuted(Estimate& estimate, const sampling::ErrorRange& checked) {
  const double least = checked.least.maxCoeff();
  if (!(least > std::max(2 * estimate.whitened, sampling::tolerated_error))) return;
  estimate = {{NAN, NAN}, "an expansion about the Gaussian gives far less than sampling shows"};
}

/// Sampling need not leave open what is proved.
sampling::DistanceBracket within_proofs(sampling::DistanceBracket bracket, const AssessedFit& fit) {
  if (!fit.has_proved_bounds()) return bracket;
  const auto confine = [](double& lower, double& upper, double least, double most) {
    lower = std::min(std::max(lower, least), most);
    upper = std::min(std::max(upper, least), most);
  };
  const Certificate& proved = fit.certificate;
  confine(bracket.lower, bracket.upper, proved.lower, proved.upper.euclidean);
  confine(bracket.lower_whitened, bracket.upper_whitened, proved.lower_whitened,
          proved.upper.whitened);
  return bracket;
}

class PosteriorMethod final : public Method {
 public:
  PosteriorMethod(const Table& table, const Problem& problem, const Group& top)
      : problem_(problem),
        output_(top.group("posterior")),
        model_(compiled_model_of(problem.potential_for(table))),
        names_(problem.potential_for(table).coordinate_names()) {
    const Index dimension = problem.dynamics->dimension();
    for (Index i = std::ssize(names_); i < dimension; ++i) names_.push_back(fmt::format("x{}", i));
    if (model_ != nullptr && dimension > most_sampled_dimensions) {
      throw table.error("", fmt::format("fits a compiled model with at most {} parameters, not {}",
                                        most_sampled_dimensions, dimension));
    }
    contrasts_ = read_contrasts(table, names_);
    if (table.has("certify")) given_.emplace(table, problem.potential_for(table), names_);
    if (table.has("check")) wants_check_ = table.flag("check");
    request_.precision = table.optional_real("precision").value_or(request_.precision);
    if (table.has("seed")) request_.seed = table.integer("seed");
  }

  Footprint footprint() const override {
    const auto size = static_cast<Index>(names_.size());
    const bool may_check = wants_check_.value_or(true);
    const double memory = std::max(certificate_bytes(*problem_.dynamics),
                                   may_check ? sampling::check_bytes(size, request_.precision) : 0);
    return {memory * problem_.ranks.size(),
            8 * 3 * std::pow(size, 2) + (may_check ? sampled_output_bytes(size) : 0),
            fmt::format("{} coefficients", size)};
  }

  void finish() override {
    labels_ = model_ != nullptr ? model_->coordinate_labels() : Names();
    if (labels_.empty()) labels_ = names_;
    output_.set_texts("names", names_, coordinate_axis);
    output_.set_texts("labels", labels_, coordinate_axis);

    const Optimum optimum = find_optimum();
    std::vector<AssessedFit> fits{assess_optimum(optimum)};
    if (given_) fits.push_back(assess_given(fits.front()));
    // Searches try wild points, and it is no news if a model rejects those.
    if (model_ != nullptr) take_library_remark(problem_.ranks);

    std::optional<sampling::Check> check;
    if (wants_check_.value_or(!std::ranges::all_of(fits, &AssessedFit::is_settled_by_proof))) {
      check = run_check(fits);
    }
    write(optimum, fits, check ? &*check : nullptr);
  }

 private:
  const Dynamics& dynamics() const { return *problem_.dynamics; }

  Optimum find_optimum() {
    report_activity("fitting the Gaussian");
    if (!is_black_box(dynamics()))
      return optimal_gaussian(dynamics(), problem_.start, problem_.ranks);
    SampledOptimum found = sampled_optimum(dynamics(), problem_.start, problem_.ranks);
    wells_ = std::move(found.wells);
    return found.optimum;
  }

  Certificate without_bounds(Estimate estimate) const {
    const Index count = dynamics().dimension() + contrasts_.rows.rows();
    Certificate certificate;
    certificate.margins.upper = certificate.margins.mean_upper = Vector::Constant(count, INFINITY);
    certificate.margins.lower = Vector::Zero(count);
    certificate.margins.estimate = Vector::Constant(count, NAN);
    certificate.reason = dynamics().constants().why_missing;
    certificate.estimate = std::move(estimate);
    return certificate;
  }

  AssessedFit assess_optimum(const Optimum& optimum) const {
    report_activity("bounding its error");
    const Moments moments = optimum.moments();
    return {
        output_, standing_of(optimum).subject, optimum, moments,
        is_black_box(dynamics())
            ? without_bounds(estimate_by_sampling(
                  dynamics(), Gaussian(moments.mean, moments.covariance), wells_, problem_.ranks))
            : certify(dynamics(), optimum, problem_.ranks, contrasts_.rows)};
  }

  AssessedFit assess_given(const AssessedFit& optimum) const {
    const Gaussian law = given_->law(dynamics(), optimum.law, problem_.ranks);
    AssessedFit fit{output_.group("certified"),
                    given_->subject(),
                    {law.mean(), smooth_factor(law)},
                    law.moments(),
                    {},
                    given_->noise()};
    if (is_black_box(dynamics())) {
      const sampling::Separation apart(sampling::Frame(fit.law), sampling::Frame(optimum.law));
      fit.certificate = without_bounds(estimate_beside(
          optimum.certificate.estimate, {apart.euclidean, apart.whitened}, apart.stretch));
    } else {
      fit.certificate = certify_beside(dynamics(), law, optimum.law, optimum.certificate,
                                       problem_.ranks, contrasts_.rows);
    }
    return fit;
  }

  /// It samples from the optimum, which comes first, whatever else is to be judged.
  sampling::Check run_check(std::vector<AssessedFit>& fits) {
    const Communicator& ranks = problem_.ranks;
    const sampling::Frame optimum(fits.front().law);
    const DataModel* model = DataModel::of(dynamics().potential());
    if (!is_black_box(dynamics()) && (model == nullptr || model->is_searched_for_wells()) &&
        !dynamics().constants().is_convex()) {
      ranks.agree([&] { wells_ = find_wells(dynamics(), {optimum.law().mean}).found; });
    }
    for (const AssessedFit& fit : fits) {
      if (!fit.is_settled_by_proof()) request_.claims.push_back(fit.claim());
    }
    sampling::Check check = sampling::check_fit(dynamics(), optimum, wells_, request_, ranks);
    for (AssessedFit& fit : fits) {
      fit.checked = check.judge(fit.claim());
      withdraw_if_refuted(fit.certificate.estimate, *fit.checked);
    }
    if (check.failure.empty()) {
      fits.front().bracket =
          within_proofs(sampling::bracket_distance(dynamics(), check, ranks), fits.front());
    }
    if (!given_) return check;
    const sampling::Frame given(fits.back().law);
    fits.back().output.group("check").set(
        "khat", sampling::khat_of(dynamics(), given, request_.seed, ranks));
    if (const auto& bracket = fits.front().bracket) {
      fits.back().bracket =
          within_proofs(sampling::bracket_beside(given, *bracket, check), fits.back());
    }
    return check;
  }

  /// The last of the fits leads: it is the user's own, if there is one.
  void write(const Optimum& optimum, const std::vector<AssessedFit>& fits,
             const sampling::Check* check) const {
    const AssessedFit& leading = fits.back();
    output_.attribute("optimum", standing_of(optimum).attribute);
    for (const AssessedFit& fit : fits) {
      output_.headline(distance_sentences(fit));
      output_.headline(fmt::format("{} has the verdict \"{}\": {}.", fit.subject,
                                   name_of(fit.evidence().verdict()),
                                   verdict_grounds(fit, labels_, check)));
    }
    write_verdict(output_, leading, check);
    if (given_) {
      write_verdict(leading.output, leading, check);
      leading.output.attribute("subject", leading.subject);
      leading.output.attribute("noise", leading.noise);
      output_.attribute("optimum_verdict", name_of(fits.front().evidence().verdict()));
      write_fit(leading, check);
    }
    write_fit(fits.front(), check);
    if (optimum.better) {
      output_.note(fmt::format(
          "It is only a local optimum: the Gaussian with the mean {} has a KL divergence lower by "
          "{:.3g}. Leave out [start] to get that one.",
          format_point(optimum.better->mean), optimum.excess));
    }
    if (check != nullptr) write_check(output_, *check, labels_, contrasts_);
    if (model_ != nullptr) write_constrained(output_, *model_, leading, check, problem_.ranks);
  }

  void write_verdict(const Group& output, const AssessedFit& fit,
                     const sampling::Check* check) const {
    const sampling::Verdict verdict = fit.evidence().verdict();
    output.attribute("verdict", name_of(verdict));
    output.attribute("verdict_basis", fit.is_settled_by_proof() ? "proved"
                                      : check != nullptr        ? "statistical"
                                                                : "none");
    output.attribute("verdict_reason", verdict_grounds(fit, labels_, check));
    // As a number, so that it is in a sweep's summary.
    output.set("good", verdict == sampling::Verdict::unknown ? NAN
                       : verdict == sampling::Verdict::good  ? 1.0
                                                             : 0.0);
  }

  void write_fit(const AssessedFit& fit, const sampling::Check* check) const {
    const Group& output = fit.output;
    const Certificate& certificate = fit.certificate;
    output.set("mean", fit.moments.mean);
    output.set("covariance", fit.moments.covariance);
    output.set("sd", fit.claim().sd);
    output.set("upper", certificate.upper.euclidean);
    output.set("upper_whitened", certificate.upper.whitened);
    output.set("estimate", certificate.estimate.euclidean);
    output.set("estimate_whitened", certificate.estimate.whitened);
    write_grounds(output, "upper", certificate.declared, certificate.enclosed);
    output.attribute("upper", "reason", certificate.reason);
    if (!certificate.estimate.why_missing.empty()) {
      output.attribute("estimate", "reason", certificate.estimate.why_missing);
    }
    output.note(fit_tables(fit, labels_, contrasts_));
    if (fit.noise > 0) {
      output.note(
          fmt::format("Those are the moments of the given draws, each uncertain by {} sd. The "
                      "verdict allows for that before it says \"poor\".",
                      format_upper(fit.noise, 2)));
    }
    write_margins(output, fit.moments, certificate, contrasts_);
    if (check != nullptr) write_checked_errors(fit, *check);
  }

  const Problem& problem_;
  Group output_;
  const LibraryPotential* model_;  ///< null for any other kind of target
  Names names_;
  Names labels_;
  Contrasts contrasts_;
  std::optional<GivenFit> given_;
  std::optional<bool> wants_check_;
  sampling::CheckRequest request_;
  std::vector<Well> wells_;
};

const Registration posterior_registration(MethodKind{
    .name = "posterior",
    .description = "The optimal Gaussian, its certificate and its verdict",
    .keys = {certify_key(), contrasts_key(),
             Key{"check", "flag", "Whether to find the target's own moments by sampling"}.by_rule(
                 "where no proof settles the verdict"),
             Key::real("precision", Limits::between(1e-4, 0.1),
                       "The Monte Carlo error that the check seeks in each mean and sd, in sds")
                 .by_rule(fmt::to_string(sampling::usual_precision)),
             Key::integer("seed", 0, 1e15, "Of the check's random numbers").by_rule("0")},
    .maker = maker<PosteriorMethod>(),
    .needs_time = false});

}  // namespace
}  // namespace gaussgap
