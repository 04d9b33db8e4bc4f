#include "target/declared.hpp"

#include <cmath>

#include "formula/proof/prove.hpp"
#include "formula/proof/suspects.hpp"

namespace gaussgap {
namespace {

using ConvexBound = std::function<double(double)>;

/// Squared distances from 1e-20 to 1e40.
std::vector<double> sampled_squares() {
  std::vector<double> squares{0};
  for (int k = -160; k <= 320; ++k) squares.push_back(std::pow(10.0, k / 8.0));
  return squares;
}

bool at_least(double proved, double declared) {
  return proved >= declared - 1e-9 * std::abs(declared) - 1e-13;
}

/// Sampling is enough, since a profile that passes is dropped in favour of the proved one.
bool implies(const ConvexBound& proved, const Formula& declared) {
  if (!proved) return false;
  return std::ranges::all_of(sampled_squares(), [&](double z) {
    const double slope = std::abs(declared(1.5 * z) - declared(z));
    return proved(z) >= declared(z) - 1e-9 * (std::abs(declared(z)) + slope) - 1e-13 * z;
  });
}

Formula linear_bound(double slope) { return {"slope*z", {{"z"}, {{"slope", slope}}}}; }

std::string point_text(const Vector& point, double resolution) {
  const int digits =
      static_cast<int>(std::clamp(5 + std::log10(point.norm() / resolution), 6.0, 17.0));
  return format_point(point, 12, digits);
}

void require_convex(const char* name, const Formula& profile) {
  for (const double z : sampled_squares()) {
    if (std::isnan(profile(z)) || (z == 0 && std::isinf(profile(z)))) {
      throw RefutedConstant(name, fmt::format("is not finite at z = {:g}", z));
    }
  }
  if (profile.expressions().graph.uses(profile.expressions().roots, formula::Op::sign)) {
    throw RefutedConstant(name, "must be convex, so it cannot jump with sign()");
  }
  proof::Suspect slope = proof::formula_suspect(profile.jacobian(1));
  slope.pairs /= 4;
  slope.field = [everywhere = slope.field](const PointsIn& z, MatrixOut values) {
    everywhere(z, values);
    values = (z.array() > 0).select(values, NAN);
  };
  if (const auto found = proof::refute(slope, {linear_bound(0)})) {
    throw RefutedConstant(
        name, fmt::format("must be convex in z, but its slope falls between z = {:.9g} and {:.9g}",
                          std::min(found->x(0), found->y(0)), std::max(found->x(0), found->y(0))));
  }
}

/// Puts claims to the search, for which it studies the field once.
class Examiner {
 public:
  explicit Examiner(const std::function<proof::Suspect()>& make_suspect) : make_(make_suspect) {}

  bool used() const { return suspect_.has_value(); }

  void examine(const char* name, const proof::Claim& claim, bool is_rate) {
    if (!suspect_) suspect_ = make_();
    const std::optional<proof::Counterexample> found = proof::refute(*suspect_, claim);
    if (!found) return;
    const double length = std::sqrt(found->square);
    const std::string place =
        fmt::format("x = {} and {} = {}{}", point_text(found->x, length), claim.center ? "c" : "y",
                    point_text(found->y, length),
                    suspect_->horizon ? fmt::format(" at t = {:g}", found->time) : "");
    const char* product = claim.center ? "<g(x), x - c>" : "<g(x) - g(y), x - y>";
    const std::string finding =
        is_rate ? fmt::format("the mean curvature {} / |x - y|^2 is {:.10g}", product,
                              found->product / found->square)
                : fmt::format("{} is {:.10g}, below the {:.10g} that it gives for z = {:g}",
                              product, found->product, claim.bound(found->square), found->square);
    throw RefutedConstant(
        name, fmt::format("is refuted by the points {}: there {}, where g is {}", place, finding,
                          suspect_->horizon ? "minus the drift" : "grad V"));
  }

 private:
  const std::function<proof::Suspect()>& make_;
  std::optional<proof::Suspect> suspect_;
};

/// A convex profile through 0 lies above its tangent there.
std::optional<double> alpha_from(const Formula& profile) {
  const Formula slope = profile.jacobian(1);
  const double tangent = std::min(slope(0.0), slope(1e-300));
  return profile(0.0) == 0 && tangent > -1e30 ? std::optional(tangent) : std::nullopt;
}

}  // namespace

Constants with_declared(Constants proved, const Declared& declared,
                        const std::function<proof::Suspect()>& make_suspect) {
  Constants known = std::move(proved);
  Examiner examiner(make_suspect);
  if (declared.alpha && !(known.alpha && at_least(*known.alpha, *declared.alpha))) {
    examiner.examine("alpha", {linear_bound(*declared.alpha)}, true);
    known.alpha = declared.alpha;
    known.profile = proof::greater_profile(
        known.profile, [alpha = *declared.alpha](double z) { return alpha * z; });
  }
  if (declared.smoothness &&
      !(known.smoothness && at_least(-*known.smoothness, -*declared.smoothness))) {
    examiner.examine("smoothness", {linear_bound(-*declared.smoothness), -1}, true);
    known.smoothness = declared.smoothness;
  }
  if (declared.profile) require_convex("profile", *declared.profile);
  if (declared.profile && !implies(known.profile, *declared.profile)) {
    examiner.examine("profile", {*declared.profile}, false);
    known.profile = proof::greater_profile(known.profile, *declared.profile);
    known.alpha = std::max(known.alpha, alpha_from(*declared.profile));
  }
  if (declared.moment_profile) require_convex("moment_profile", *declared.moment_profile);
  if (declared.moment_profile && !implies(known.moment_profile, *declared.moment_profile)) {
    examiner.examine("moment_profile", {*declared.moment_profile, 1, declared.center}, false);
    known.moment_profile = proof::greater_profile(known.moment_profile, *declared.moment_profile);
    known.center = *declared.center;
  }
  known.declared = examiner.used();
  if (known.alpha) known.why_missing.clear();
  return known;
}

}  // namespace gaussgap
