#include "experiment/problem.hpp"

#include "experiment/formula_keys.hpp"
#include "experiment/shared_start.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"

namespace gaussgap {

namespace {

Value list_of(const Vector& numbers) {
  Value::List list;
  for (const double number : numbers) list.push_back({number});
  return {list};
}

void require_samples_inside(const Table& start, const Matrix& points, const Grid& grid) {
  for (Index k = 0; k < grid.dimension(); ++k) {
    for (Index i = 0; i < points.rows(); ++i) {
      if (points(i, k) >= grid.axes[k].lower && points(i, k) <= grid.axes[k].upper) continue;
      throw start.table("exact").error(
          "samples", fmt::format("has the point {}, outside the box of [fokker_planck]",
                                 format_point(points.row(i).transpose())));
    }
  }
}

}  // namespace

Keys problem_keys() {
  Keys start_keys = gaussian_keys();
  for (Key& key : start_keys) key.rule = "that of `exact`, or else required";
  start_keys.push_back(SharedStart::key());
  return {
      Key{"title", "text", "For figures and reports"},
      Key::real("beta", Limits::positive(),
                "The inverse temperature: the target is exp(-beta V). A formula of `t` anneals it")
          .by_default(1)
          .with_type("real or formula"),
      Key{"directory", "text", "Where relative paths start"}.by_rule("the case file's"),
      Key::table("target", {}, "The potential or the drift").required(),
      Key::table("start", start_keys, "The Gaussian from which the flows start"),
      Key::table("time", Schedule::keys(), "The common clock"),
      Key::table("bound",
                 {Key::flag("enabled", true,
                            "`false` skips the bounds along the Gaussian flow and in the filter")},
                 "The bounds"),
      Key::table("sweep", {}, "Varies any keys, each given as a list or a range")};
}

Problem::Problem(const Table& root, std::shared_ptr<const Dynamics> dynamics, bool timeless,
                 Communicator ranks)
    : ranks(std::move(ranks)),
      dynamics(std::move(dynamics)),
      parameters(read_parameters(root.table("target"))),
      bounds_enabled(!root.has("bound") || root.table("bound").flag("enabled")),
      root_(root) {
  const Index dimension = this->dynamics->dimension();
  if (root.has("title")) root.text("title");
  if (!timeless || root.has("start")) read_starts(root.table("start"));
  if (!timeless) schedule = Schedule(root.table("time"));
  if (!root.has("fokker_planck")) return;
  grid = read_given_grid(root.table("fokker_planck"), dimension, parameters);
  if (grid->own_start && shared_start) {
    throw error("fokker_planck", "start",
                "and `start.exact` both give the exact flow's start; keep one");
  }
  if (grid->own_start) exact_start = grid->own_start;
  const auto* samples =
      shared_start ? std::get_if<fokker_planck::SampleStart>(&*exact_start) : nullptr;
  if (samples != nullptr && grid->box_given) {
    require_samples_inside(root.table("start"), *samples->points, grid->grid);
  }
}

void Problem::read_starts(const Table& table) {
  const Index dimension = dynamics->dimension();
  if (table.has("exact")) {
    shared_start = std::make_shared<SharedStart>(table.table("exact"), dimension);
    const Moments moments = shared_start->moments();
    table.fill_default("mean", list_of(moments.mean));
    if (!table.has("covariance")) {
      Matrix lowered = moments.covariance;
      lowered.diagonal() *= 1 - 1e-12;  // so that rounding does not pass for a width
      if (!cholesky(lowered)) {
        throw table.error("covariance", "is needed, since that of `exact` is singular");
      }
      Value::List rows;
      for (Index i = 0; i < dimension; ++i) rows.push_back(list_of(moments.covariance.col(i)));
      table.fill("covariance", {rows});
    }
  }
  start = table.gaussian(dimension);
  exact_start = shared_start ? shared_start->on_grid() : *start;
}

bool Problem::starts_smoothly() const {
  return std::holds_alternative<Gaussian>(*exact_start) ||
         std::holds_alternative<fokker_planck::DensityStart>(*exact_start);
}

std::optional<Gaussian> Problem::gaussian_exact_start() const {
  const auto* law = std::get_if<Gaussian>(&*exact_start);
  return law != nullptr ? std::optional(*law) : std::nullopt;
}

const Gaussian& Problem::rough_exact_start() const {
  if (!rough_exact_start_) rough_exact_start_ = cover_exact_start();
  return *rough_exact_start_;
}

Gaussian Problem::cover_exact_start() const {
  if (std::optional<Gaussian> law = gaussian_exact_start()) return std::move(*law);
  if (shared_start) {
    const StartSpread spread = shared_start->spread();
    // Far points and components lie within three deviations, and a lone point has [start]'s width.
    Matrix covariance = shared_start->moments().covariance + 1e-6 * start->covariance();
    covariance *= std::max(1.0, spread.radius * spread.radius / (9 * covariance.trace()));
    return {spread.mean, covariance};
  }
  try {
    const auto box = fokker_planck::start_extent(*exact_start, Communicator::self());
    constexpr double deviations_across = 8;
    const Vector deviations = (box.upper - box.lower) / deviations_across;
    return {(box.lower + box.upper) / 2, deviations.cwiseAbs2().asDiagonal()};
  } catch (const fokker_planck::BadStart&) {
    return *start;  // The density has no box of its own, and lives between walls.
  }
}

const Potential& Problem::potential_for(const Table& table) const {
  if (const Potential* potential = dynamics->potential()) return *potential;
  if (dynamics->is_gradient()) {
    throw table.error(
        "", "needs a target that stays the same, but `beta` or the potential depends on `t`");
  }
  throw table.error("", "needs a target with a potential, which a `drift` target lacks");
}

bool Problem::is_undefined_at_start() const {
  constexpr Index count = 36;
  const Matrix axes = start->factor();
  Matrix points(count, axes.rows());
  Matrix drifts(count, axes.rows());
  Vector values = Vector::Zero(count);
  for (Index axis = 0; axis < axes.cols(); ++axis) {
    for (Index k = 0; k < count; ++k) {
      const double deviations = 0.5 * static_cast<double>(k) - 8.75;
      points.row(k) = start->mean() + deviations * axes.col(axis);
    }
    dynamics->drift(points, 0, drifts);
    if (const Potential* potential = dynamics->drift_potential()) potential->value(points, values);
    if (!drifts.allFinite() || !values.allFinite()) return true;
  }
  return false;
}

InputError Problem::error(std::string_view table, std::string_view key,
                          std::string_view complaint) const {
  return root_.table(table).error(key, complaint);
}

InputError Problem::target_error(std::string_view complaint) const {
  const Table target = root_.table("target");
  return target.error(target.has("potential") ? "potential"
                      : target.has("drift")   ? "drift"
                                              : "",
                      complaint);
}

}  // namespace gaussgap
