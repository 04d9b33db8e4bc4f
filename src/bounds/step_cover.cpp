#include "bounds/step_cover.hpp"

#include "bounds/path_forcing.hpp"
#include "bounds/step_path.hpp"
#include "expectations/enclosed/path.hpp"

namespace gaussgap {
namespace {

/// The shares of a bound's growth that it may lose to the errors of the integrals, and to taking
/// the worst forcing of a slab for all of it.
constexpr double integral_loss = 0.015;
constexpr double most_slab_loss = 0.025;
/// How many times more a bound may lose if it is going to be far above the truth anyway.
constexpr double coarse_leniency = 8;
constexpr double estimated_slab_loss = 0.004;
/// The series for a covariance's root converge quickly below this.
constexpr double most_path_stretch = 0.35;
/// A jump in time is closed in on; anything else that halving does not cure is soon given up.
constexpr int most_path_halvings = 40;
constexpr int most_fruitless_halvings = 3;
constexpr int most_paths = 2000;
constexpr double shortest_slab = 1.0 / 2048;

/// Whether the entropy bound stands alone, or nothing checks an enormous exponential growth.
bool is_coarse(const Hypotheses& hypotheses, double duration) {
  constexpr double hopeless_exponent = 20;
  return !hypotheses.profile() || (!hypotheses.has_tame_moment() &&
                                   -hypotheses.alpha().value_or(0) * duration > hopeless_exponent);
}

/// Judges how closely the forcing must be known, from its estimate and the bounds so far.
class Accuracy {
 public:
  Accuracy(const LambertFlow& flow, const std::vector<ForcingPanel>& panels,
           const Hypotheses& hypotheses, const StepCurves& curves)
      : flow_(flow), panels_(panels), hypotheses_(hypotheses), curves_(curves) {}

  Forcing estimate(double elapsed) const {
    const ForcingPanel& panel = covering_panel(panels_, flow_.step_begin() + elapsed);
    return panel.forcing(elapsed - (panel.begin - flow_.step_begin()));
  }

  /// The distance at which growth is judged over the next `length` of time.
  double distance(const Forcing& forcing, double length) const {
    const double memory = std::min(length, 1 / std::abs(hypotheses_.alpha().value_or(0)));
    const double grown = std::min(
        forcing.plain() * memory,
        std::sqrt((hypotheses_.stein() ? forcing.beta : 1) * forcing.noise_square * memory));
    return std::max(curves_.least_distance(forcing), grown / 2);
  }

  /// How fast the forcing raises the best bound. Beside a large bound, what would add less than the
  /// bound itself over the whole run counts as that much.
  double growth(const Forcing& forcing, double distance) const {
    return best_push(forcing, hypotheses_, distance).at(distance) + distance / flow_.duration();
  }

  /// By how much of that the first forcing passes the second.
  double loss(const Forcing& high, const Forcing& low, double distance) const {
    if (std::isinf(distance)) return 0;
    const double floor = distance / flow_.duration();
    return std::fmax(growth(high, distance) / growth(low, distance),
                     (high.plain() + floor) / (low.plain() + floor)) -
           1;
  }

  /// What a slab's length costs: the change of the covariance, that of the residual as estimated,
  /// and the share `loosening` of the residual.
  double slab_loss(const Forcing& proved, const Forcing& at_middle, double from, double to,
                   double loosening) const {
    const double apart = distance(at_middle, to - from);
    const Forcing middle = estimate((from + to) / 2);
    const double variation =
        std::max({loss(estimate(from), middle, apart), loss(estimate(to), middle, apart), 0.0});
    const double plain = at_middle.plain();
    // The estimate's variation says nothing where it is lost in the proved errors.
    return loss(proved, at_middle, apart) + std::min(middle.plain() / plain, 1.0) * variation +
           loosening * plain / (plain + apart / flow_.duration());
  }

 private:
  const LambertFlow& flow_;
  const std::vector<ForcingPanel>& panels_;
  const Hypotheses& hypotheses_;
  const StepCurves& curves_;
};

/// The next size of a slab, after one that lost `excess` times what it may.
double next_slab_size(double size, double excess) {
  return size * (excess > 0 ? std::clamp(1 / excess, 0.1, 3.0) : 3);
}

/// Where a slab from `from` ends, without leaving a sliver.
double slab_end(double from, double size, double end) {
  return from + 1.2 * size >= end ? end : from + std::min(size, (end - from) / 2);
}

class EnclosedCover {
 public:
  EnclosedCover(const LambertFlow& flow, const GaussianPath& step,
                const std::vector<ForcingPanel>& panels, const Hypotheses& hypotheses,
                StepCurves& curves)
      : step_(step),
        hypotheses_(hypotheses),
        curves_(curves),
        accuracy_(flow, panels, hypotheses, curves),
        leniency_(is_coarse(hypotheses, flow.duration()) ? coarse_leniency : 1),
        rounding_(path_rounding(flow, step)) {}

  bool cover() { return cover(attempt(-1, 1), 0, 0); }

 private:
  /// The part [from, to] of the step.
  struct Part {
    Part(const GaussianPath& step, double from, double to)
        : from(from), to(to), path(restricted(step, from, to)), shape(path) {}

    double from;
    double to;
    GaussianPath path;
    PathShape shape;
    std::unique_ptr<EnclosedField> field;  ///< null if the path is too long to try
    NoiseFit noise;
    double slack = 0;

    double error() const {
      return field ? field->fit().error + noise.error * speed_per_noise_error(shape) : INFINITY;
    }
  };

  double elapsed(double s) const { return (s + 1) * step_.half_length; }

  std::unique_ptr<Part> attempt(double from, double to) {
    ++paths_;
    auto part = std::make_unique<Part>(step_, from, to);
    if (!(part->shape.stretch() <= most_path_stretch)) return part;
    const double length = elapsed(to) - elapsed(from);
    part->slack = INFINITY;
    for (const double s : {from, (from + to) / 2, to}) {
      const Forcing forcing = accuracy_.estimate(elapsed(s));
      const double distance = std::min(accuracy_.distance(forcing, length), 1e100);
      part->slack =
          std::min(part->slack, leniency_ * integral_loss * accuracy_.growth(forcing, distance));
    }
    // What a brief error adds is small beside the rest of the step.
    part->slack *= std::max(1.0, 0.01 / (to - from));
    // A very narrow feature that the Gaussian sweeps over could take any amount of work.
    part->slack *= std::pow(10, std::clamp(effort_ - 1, 0.0, 30.0));
    part->field = hypotheses_.encloser()->along(part->path, part->slack);
    part->noise = hypotheses_.noise_encloser().along(
        part->path, part->slack / 4 / speed_per_noise_error(part->shape));
    effort_ += part->field->fit().effort;
    return part;
  }

  bool cover(std::unique_ptr<Part> part, int halvings, int fruitless) {
    if (!hypotheses_.profile() && !curves_.has_entropy()) {
      curves_.extend(elapsed(part->to), {.misfit = INFINITY});
      return true;
    }
    const bool helps = !part->field || part->field->fit().shorter_helps;
    if (part->error() <= 1.2 * part->slack || !helps || halvings == most_path_halvings ||
        fruitless == most_fruitless_halvings || paths_ >= most_paths) {
      return std::isfinite(part->error()) && cover_slabs(*part);
    }
    const double middle = (part->from + part->to) / 2;
    const double to = part->to;
    const double error = part->error();
    const bool tried = std::isfinite(error);
    part = attempt(part->from, middle);
    const auto stuck = [&](const Part& half) {
      return tried && half.error() > 1.2 * half.slack && !(half.error() < 0.7 * error);
    };
    // The later half's slack depends on the bounds so far, so it is tried early only to judge both.
    std::unique_ptr<Part> later = stuck(*part) ? attempt(middle, to) : nullptr;
    fruitless = later && stuck(*later) ? fruitless + 1 : 0;
    return cover(std::move(part), halvings + 1, fruitless) &&
           cover(later ? std::move(later) : attempt(middle, to), halvings + 1, fruitless);
  }

  bool cover_slabs(const Part& part) {
    const PathForcing forcing(part.path, part.shape, *part.field, part.noise, hypotheses_);
    const auto time = [&](double s) {
      return elapsed(s == 1 ? part.to : part.from + (s + 1) / 2 * (part.to - part.from));
    };
    const double cost = hypotheses_.encloser()->stretch_cost();
    curves_.add(2 * rounding_, 2 * part.path.half_length);
    double size = slab_time_ > 0 ? slab_time_ / part.path.half_length
                                 : 2 * most_slab_loss / ((1 + cost) * part.shape.stretch());
    for (double from = -1; from < 1;) {
      size = std::max(size, shortest_slab);
      const double to = slab_end(from, size, 1);
      const bool shortest = size == shortest_slab;
      const std::optional<Slab> slab = part.shape.slab(from, to);
      if (!slab && shortest) return false;
      if (!slab) {
        size = (to - from) / 2;
        continue;
      }
      const auto [proved, at_middle] = forcing.on(*slab);
      if (!std::isfinite(proved.plain() + proved.noise_square + proved.curvature)) return false;
      const double excess =
          accuracy_.slab_loss(proved, at_middle, time(from), time(to), cost * slab->stretch) /
          (leniency_ * most_slab_loss);
      size = next_slab_size(to - from, excess);
      if (excess > 2 && !shortest) continue;
      curves_.extend(time(to), proved);
      from = to;
    }
    slab_time_ = size * part.path.half_length;
    return true;
  }

  const GaussianPath& step_;
  const Hypotheses& hypotheses_;
  StepCurves& curves_;
  Accuracy accuracy_;
  double leniency_;
  double rounding_;
  int paths_ = 0;
  double effort_ = 0;
  double slab_time_ = 0;  ///< the length that the next slab tries
};

}  // namespace

bool cover_by_enclosures(const LambertFlow& flow, const GaussianPath& path,
                         const std::vector<ForcingPanel>& panels, const Hypotheses& hypotheses,
                         StepCurves& curves) {
  return EnclosedCover(flow, path, panels, hypotheses, curves).cover();
}

void cover_by_estimates(const LambertFlow& flow, const std::vector<ForcingPanel>& panels,
                        const Hypotheses& hypotheses, StepCurves& curves) {
  const Accuracy accuracy(flow, panels, hypotheses, curves);
  for (const ForcingPanel& panel : panels) {
    const double offset = panel.begin - flow.step_begin();
    double size = panel.length;
    for (double from = 0; from < panel.length;) {
      const bool shortest = size <= shortest_slab * panel.length;
      const double to = slab_end(from, std::max(size, shortest_slab * panel.length), panel.length);
      const Forcing middle = panel.forcing((from + to) / 2);
      const Forcing worst = greater_of(middle, greater_of(panel.forcing(from), panel.forcing(to)));
      const double excess =
          accuracy.loss(worst, middle, accuracy.distance(middle, to - from)) / estimated_slab_loss;
      size = next_slab_size(to - from, excess);
      if (excess > 2 && !shortest) continue;
      curves.extend(offset + to, worst, panel.statistical);
      from = to;
    }
  }
}

}  // namespace gaussgap
