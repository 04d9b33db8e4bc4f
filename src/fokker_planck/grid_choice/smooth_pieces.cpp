#include "fokker_planck/grid_choice/smooth_pieces.hpp"

#include <algorithm>
#include <cmath>

#include "formula/proof/enclosure.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// In kT. A piece also counts as smooth if its slope, times its length, varies by less than the
/// first, which ends the bisection at a kink; or its value by less than the second, at a cusp.
constexpr double slight_bend = 0.1;
constexpr double slight_rise = 1e-3;
/// As a share of a bin, where the bisection ends at a jump or a pole.
constexpr double shortest_piece = 1e-9;
/// Far below what any grid is asked to be right to.
constexpr double negligible_mass = 1e-7;
/// A round of bisection makes at most about so many interval operations, some 30 ms.
constexpr double operations_per_round = 1e6;
constexpr double fewest_followed = 64;
constexpr double most_followed = 4096;

/// A piece that is not smooth yet.
struct RoughPiece {
  SmoothPiece piece;
  Index cut;  ///< the variable along which to halve it
  double urgency;
};

class Bisection {
 public:
  Bisection(const RoughTerm& term, const Exposure& exposure)
      : term_(term),
        exposure_(exposure),
        enclosure_(term.formula.expressions().graph, term.formula.expressions().roots),
        time_(exposure.whole().lower.size() - 1) {}

  std::vector<SmoothPiece> run() {
    const double followed =
        std::clamp(operations_per_round / 2 / static_cast<double>(enclosure_.steps().size()),
                   fewest_followed, most_followed);
    examine({exposure_.whole()});
    while (!rough_.empty()) {
      std::vector<RoughPiece> round = std::move(rough_);
      rough_.clear();
      thin_out(round, followed);
      for (const auto& [piece, cut, urgency] : round) {
        SmoothPiece lower = piece;
        SmoothPiece upper = piece;
        lower.box.upper[cut] = upper.box.lower[cut] = piece.centre()[cut];
        examine(lower);
        examine(upper);
      }
    }
    return std::move(narrow_);
  }

 private:
  /// Keeps each piece with a chance that follows its urgency, and lets it stand for those dropped.
  static void thin_out(std::vector<RoughPiece>& pieces, double count) {
    if (static_cast<double>(pieces.size()) <= count) return;
    double total = 0;
    for (const RoughPiece& rough : pieces) total += rough.urgency;
    double due = 0.5;
    std::vector<RoughPiece> kept;
    for (RoughPiece& rough : pieces) {
      const double chance = std::min(count * rough.urgency / total, 1.0);
      due += chance;
      if (!(due >= 1)) continue;
      due -= 1;
      rough.piece.copies /= chance;
      kept.push_back(std::move(rough));
    }
    pieces = std::move(kept);
  }

  double width_of(Index output) const { return enclosure_[output].or_anything().width(); }

  /// Above 1 if the latest enclosures leave room for something narrower than `length`.
  double roughness(Index position, double length) const {
    const Index slope = RoughTerm::derivative(position, 1);
    const double steepest = std::min(width_of(0) / length, enclosure_[slope].magnitude());
    const double third = enclosure_[RoughTerm::derivative(position, 3)].magnitude();
    const double relative = third == 0 ? 0 : length * length * third / (smooth_ratio * steepest);
    const double absolute = term_.unit_over_run * length * width_of(slope) / slight_bend;
    return std::fmin(std::fmin(relative, absolute), std::numeric_limits<double>::max());
  }

  void examine(const SmoothPiece& piece) {
    if (exposure_.mass_passing(piece.box) * piece.copies < negligible_mass) return;
    box_.clear();
    for (Index k = 0; k <= time_; ++k) box_.push_back({piece.box.lower[k], piece.box.upper[k]});
    enclosure_.evaluate(box_);
    const double rise = term_.unit_over_run * width_of(0);

    bool narrow = false;
    std::pair<double, double> worst{1, HUGE_VAL};
    Index cut = -1;
    for (Index position = 0; position < std::ssize(term_.variables); ++position) {
      const Index k = term_.variables[position];
      const double share = box_[k].width() / exposure_.bin(k);
      // Time matters only to what is narrow in space; the steps in time see to the rest.
      if (k == time_ && !narrow) continue;
      narrow = narrow || share < 1;
      if (rise <= slight_rise || share < shortest_piece) continue;
      if (box_[k].width() < 64 * proof::epsilon * box_[k].magnitude()) continue;
      const std::pair candidate{roughness(position, box_[k].width()), share};
      if (candidate <= worst) continue;
      worst = candidate;
      cut = k;
    }
    if (cut < 0) {
      if (narrow) narrow_.push_back(piece);
      return;
    }
    // A narrow feature stands out from loose enclosures by its roughness.
    const double suspicion = std::sqrt(std::min(worst.first, 1e8)) * std::fmin(rise, 1.0);
    rough_.push_back({piece, cut, piece.copies * exposure_.mass(piece.box) * suspicion});
  }

  const RoughTerm& term_;
  const Exposure& exposure_;
  proof::Enclosure enclosure_;
  Index time_;
  std::vector<Interval> box_;
  std::vector<RoughPiece> rough_;
  std::vector<SmoothPiece> narrow_;
};

}  // namespace

Extent Exposure::whole() const {
  const Extent space = Extent::of(presence_.bins());
  Extent box{Vector(space.lower.size() + 1), Vector(space.lower.size() + 1)};
  box.lower << space.lower, 0;
  box.upper << space.upper, horizon_;
  return box;
}

double Exposure::bin(Index variable) const {
  const Grid& bins = presence_.bins();
  return variable < bins.dimension() ? bins.axes[variable].spacing() : horizon_;
}

double Exposure::mass(const Extent& box) const {
  return presence_.within(box) * (horizon_ > 0 ? box.width()[box.lower.size() - 1] / horizon_ : 1);
}

double Exposure::mass_around(Extent box) const {
  for (Index k = 0; k < presence_.bins().dimension(); ++k) {
    const double lacking = std::max(bin(k) - (box.upper[k] - box.lower[k]), 0.0);
    box.lower[k] -= lacking / 2;
    box.upper[k] += lacking / 2;
  }
  return presence_.within(box);
}

std::vector<SmoothPiece> narrow_pieces(const RoughTerm& term, const Exposure& exposure) {
  return Bisection(term, exposure).run();
}

}  // namespace gaussgap::fokker_planck
