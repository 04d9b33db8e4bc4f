#include "formula/proof/assemble.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "formula/proof/centers.hpp"
#include "formula/proof/envelope.hpp"
#include "formula/proof/prove.hpp"

namespace gaussgap::proof {
namespace {

/// One level of each piece, and the curvature that they give together.
struct Choice {
  std::vector<std::size_t> levels;
  bool with_powers = false;
  double slope = 0;
};

/// What a bounded piece offers to a moment profile in place of its deficit.
enum class Excuse { none, range, pull };

/// At least -<g(x), x - center> for a piece with a least pull, which is towards its origin.
double pull_shortfall(const Piece& piece, const Vector& center) {
  const double steepness = piece.range->center.norm() + piece.range->radius;
  const double apart = (piece.rows * (center(piece.support) - *piece.origin)).norm();
  return (1 + 64 * epsilon) * (steepness * apart - piece.least_pull);
}

/// The sum over the pieces of weight(i) rows' rows.
template <class Weight>
Matrix weighted_metrics(const Decomposition& field, const Weight& weight) {
  Matrix total = Matrix::Zero(field.linear.rows(), field.linear.cols());
  for (std::size_t i = 0; i < field.pieces.size(); ++i) {
    const Piece& piece = field.pieces[i];
    if (weight(i) == 0) continue;
    total(piece.support, piece.support) += Matrix(weight(i) * piece.rows.transpose() * piece.rows);
  }
  return total;
}

/// Adds up the bounds of the pieces of one decomposition.
class Assembly {
 public:
  explicit Assembly(const Decomposition& field) : field_(field), pieces_(field.pieces) {
    overlap_ = spectrum(weighted_metrics(field_, [](std::size_t) { return 1.0; })).hi;
    for (const double level : common_levels()) {
      for (const bool with_powers : {true, false}) add_choice(level, with_powers);
    }
  }

  std::optional<double> alpha() const {
    for (const Piece& piece : pieces_) {
      if (piece.levels.front().deficit > 0) return std::nullopt;
    }
    const double slope = choices_.front().slope;
    return std::isfinite(slope) ? std::optional(slope) : std::nullopt;
  }

  void add_profile(Envelope& profile) const {
    const std::vector<bool> nowhere(pieces_.size(), false);
    const std::map<int, double> powers = growth(nowhere);
    for (const Choice& choice : choices_) {
      add_minorants(profile, choice, powers, nowhere, nowhere, {});
    }
  }

  /// <g(x), x - c> = <g(x) - g(c), x - c> + <g(c), x - c>, where a bounded piece may use the
  /// middle of its range in place of its value at c, or its own pull in place of both products.
  Envelope moment_profile(const Vector& center) const {
    std::vector<bool> centred;
    std::vector<Ball> values;
    for (const Piece& piece : pieces_) {
      centred.push_back(is_at_origin(piece, center));
      values.push_back(piece.at ? piece.at(center(piece.support)) : *piece.range);
    }
    const std::map<int, double> powers = growth(centred);
    const Vector linear_part = field_.linear * center + field_.offset;
    Envelope profile;
    for (const Choice& choice : choices_) {
      for (const Excuse excuse : {Excuse::none, Excuse::range, Excuse::pull}) {
        Vector anchor = linear_part;
        double shortfall = 0;
        bool used = excuse == Excuse::none;
        std::vector<double> radii;
        std::vector<bool> excused;
        for (std::size_t i = 0; i < pieces_.size(); ++i) {
          const Piece& piece = pieces_[i];
          const Level& level = piece.levels[choice.levels[i]];
          const bool bounded = piece.range && level.curvature == 0 && level.deficit > 0;
          if (excuse == Excuse::pull && bounded && piece.least_pull > -infinity) {
            shortfall += pull_shortfall(piece, center);
            excused.push_back(used = true);
            radii.push_back(0);
            continue;
          }
          excused.push_back(!piece.at || (excuse != Excuse::none && bounded));
          used = used || (excuse == Excuse::range && excused.back());
          const Ball& ball = excused.back() ? *piece.range : values[i];
          anchor(piece.support) += ball.center;
          radii.push_back(ball.radius);
        }
        if (!used) continue;
        add_minorants(profile, choice, powers, centred, excused,
                      {.root = anchor.norm() + combined(radii), .constant = shortfall});
      }
    }
    return profile;
  }

 private:
  /// The curvatures that the pieces offer, thinned to what their eigenvalue problems allow.
  std::vector<double> common_levels() const {
    std::vector<double> offered;
    const auto dimension = static_cast<double>(field_.offset.size());
    double cost = dimension * dimension;
    bool diagonal = field_.linear.isDiagonal(0);
    for (const Piece& piece : pieces_) {
      for (std::size_t k = 1; k < piece.levels.size(); ++k) {
        offered.push_back(piece.levels[k].curvature);
      }
      cost += static_cast<double>(piece.rows.size() * piece.rows.cols() + 8 * piece.levels.size());
      diagonal = diagonal && piece.support.size() == 1;
    }
    if (!diagonal) cost += dimension * dimension * dimension;
    std::sort(offered.begin(), offered.end());
    offered.erase(std::unique(offered.begin(), offered.end()), offered.end());
    const auto count = static_cast<std::size_t>(std::clamp(3e7 / cost, 1.0, 200.0));
    std::vector<double> levels{-infinity, 0, infinity};
    for (std::size_t k = 0; k < offered.size(); k += 1 + offered.size() / count) {
      levels.push_back(offered[k]);
    }
    return levels;
  }

  /// Each piece takes its highest level up to `level`, or else its first.
  void add_choice(double level, bool with_powers) {
    Choice choice{{}, with_powers};
    for (const Piece& piece : pieces_) {
      std::size_t k = 0;
      while (k + 1 < piece.levels.size() && piece.levels[k + 1].curvature <= level) ++k;
      choice.levels.push_back(with_powers && !piece.powers.empty() ? 0 : k);
    }
    for (const Choice& earlier : choices_) {
      if (earlier.levels == choice.levels) return;
    }
    Matrix total = symmetric_part(field_.linear) + weighted_metrics(field_, [&](std::size_t i) {
                     return pieces_[i].levels[choice.levels[i]].curvature;
                   });
    for (const Piece& piece : pieces_) {
      if (piece.floor.size() > 0) total(piece.support, piece.support) += piece.floor;
    }
    choice.slope = spectrum(total).lo;
    choices_.push_back(choice);
  }

  /// A bound on the sum of sizes[i] |rows_i D| over |D|.
  double combined(const std::vector<double>& sizes) const {
    const Eigen::Map<const Vector> vector(sizes.data(), std::ssize(sizes));
    return std::min(vector.sum(), std::sqrt(overlap_) * vector.norm());
  }

  /// Adds the choice twice: with its deficits as they are, and with each traded for a constant
  /// where a higher level allows, by c r^2 - J r >= -J^2 / 4c.
  void add_minorants(Envelope& envelope, const Choice& choice, const std::map<int, double>& powers,
                     const std::vector<bool>& centred, const std::vector<bool>& excused,
                     const Minorant& rest) const {
    std::vector<double> deficits;
    std::vector<double> untraded;
    double constant = 0;
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      const std::vector<Level>& levels = pieces_[i].levels;
      const Level& chosen = levels[choice.levels[i]];
      const auto deficit = centred[i] ? &Level::one_sided : &Level::deficit;
      deficits.push_back(excused[i] ? 0 : chosen.*deficit);
      double price = infinity;
      for (std::size_t k = choice.levels[i] + 1; k < levels.size() && deficits[i] > 0; ++k) {
        const double spare = levels[k].curvature - chosen.curvature;
        price = std::min(price, levels[k].*deficit * (levels[k].*deficit / (4 * spare)));
      }
      untraded.push_back(price < infinity ? 0 : deficits[i]);
      if (price < infinity) constant += price;
    }
    Minorant minorant{choice.slope, rest.root + combined(deficits), rest.constant};
    if (choice.with_powers) minorant.powers = powers;
    envelope.add(minorant);
    minorant.root = rest.root + combined(untraded);
    minorant.constant += constant;
    if (constant > 0) envelope.add(minorant);
  }

  /// What the pieces' powers give in z^k. The gradient of |x|^2k has the product 2k |x|^2k with x,
  /// and at least 2k 4^(1-k) |x - y|^2k between two points.
  std::map<int, double> growth(const std::vector<bool>& centred) const {
    std::map<int, std::vector<double>> weights;
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      for (const auto& [k, weight] : pieces_[i].powers) {
        weights[k].resize(pieces_.size());
        weights[k][i] = 2 * k * weight * (centred[i] ? 1 : std::pow(4.0, 1 - k));
      }
    }
    std::map<int, double> powers;
    for (auto& [k, own] : weights) {
      double total = 0;
      for (std::size_t i = 0; i < pieces_.size(); ++i) {
        const Matrix& rows = pieces_[i].rows;
        if (own[i] == 0 || rows.rows() < field_.offset.size()) continue;
        total += own[i] * std::pow(std::max(spectrum(rows * rows.transpose()).lo, 0.0), k);
        own[i] = 0;
      }
      total += std::max(shared_growth(own, k, 0), shared_growth(own, k, 1.0 / k));
      if (total > 0 && total < infinity) powers[k] = total;
    }
    return powers;
  }

  /// Hoelder's inequality for pieces that span the space only together, with each one's metric
  /// weighted by its own weight to the power `emphasis`.
  double shared_growth(const std::vector<double>& weights, int k, double emphasis) const {
    double dual = 0;
    for (const double weight : weights) {
      if (weight > 0) dual += std::pow(weight, (emphasis * k - 1) / (k - 1));
    }
    if (dual == 0) return 0;
    const Matrix total = weighted_metrics(
        field_, [&](std::size_t i) { return weights[i] > 0 ? std::pow(weights[i], emphasis) : 0; });
    return std::pow(std::max(spectrum(total).lo, 0.0), k) / std::pow(dual, k - 1);
  }

  const Decomposition& field_;
  const std::vector<Piece>& pieces_;
  double overlap_ = 0;
  std::vector<Choice> choices_;
};

Matrix greatest_hessian_of(const Decomposition& field) {
  return symmetric_part(field.linear) +
         weighted_metrics(field, [&](std::size_t i) { return field.pieces[i].highest_curvature; });
}

/// Keeps the range of a field that has an alpha, if it is finite and the narrowest so far.
void narrow_hessian_range(const Decomposition& field, Matrix greatest, Constants& constants) {
  const auto has_floor = [](const Piece& piece) { return piece.floor.size() > 0; };
  if (field.pieces.empty() || !greatest.allFinite() ||
      std::ranges::any_of(field.pieces, has_floor)) {
    return;
  }
  Matrix least = symmetric_part(field.linear) + weighted_metrics(field, [&](std::size_t i) {
                   return field.pieces[i].levels.front().curvature;
                 });
  const double rounding =
      4 * epsilon * static_cast<double>(field.pieces.size() + 4) * (least.norm() + greatest.norm());
  least.diagonal().array() -= rounding;
  greatest.diagonal().array() += rounding;
  if (constants.least_hessian.size() > 0 &&
      (constants.greatest_hessian - constants.least_hessian).trace() <=
          (greatest - least).trace()) {
    return;
  }
  constants.least_hessian = std::move(least);
  constants.greatest_hessian = std::move(greatest);
}

std::string obstacle_in(const Decomposition& field) {
  for (const Piece& piece : field.pieces) {
    if (!piece.levels.empty() && piece.levels.front().deficit == 0) continue;
    std::string variables;
    for (std::size_t i = 0; i < std::min<std::size_t>(piece.support.size(), 4); ++i) {
      variables += fmt::format("{}x{}", i == 0 ? "" : ", ", piece.support[i]);
    }
    return fmt::format("no rule bounds from below the curvature of the target's term in {}{}",
                       variables, piece.support.size() > 4 ? ", ..." : "");
  }
  return "the target's curvature overflows";
}

}  // namespace

Constants assemble(const std::vector<Decomposition>& decompositions,
                   const std::optional<Vector>& center) {
  Constants constants;
  Envelope profile;
  double best_crossing = infinity;
  for (const Decomposition& field : decompositions) {
    const Matrix greatest = greatest_hessian_of(field);
    if (const double smoothness = spectrum(greatest).hi; smoothness < infinity) {
      constants.smoothness = std::min(smoothness, constants.smoothness.value_or(infinity));
    }
    if (std::ranges::any_of(field.pieces,
                            [](const Piece& piece) { return piece.levels.empty(); })) {
      continue;
    }
    const Assembly assembly(field);
    constants.alpha = std::max(constants.alpha, assembly.alpha());
    if (assembly.alpha()) narrow_hessian_range(field, greatest, constants);
    assembly.add_profile(profile);
    for (const Vector& point : center ? std::vector{*center} : likely_centers(field)) {
      const Envelope moment = assembly.moment_profile(point);
      const double crossing = moment.crossing(static_cast<double>(point.size()));
      if (moment.empty() || crossing > best_crossing - 1e-6) continue;
      best_crossing = crossing;
      constants.moment_profile = moment;
      constants.center = point;
    }
  }
  if (!profile.empty()) constants.profile = profile;
  if (!constants.alpha) constants.why_missing = obstacle_in(decompositions.front());
  return constants;
}

std::function<double(double)> greater_profile(std::function<double(double)> first,
                                              std::function<double(double)> second) {
  if (!first) return second;
  return [first = std::move(first), second = std::move(second)](double z) {
    return std::max(first(z), second(z));
  };
}

Constants unless_overflowing(const std::function<Constants()>& prove) {
  try {
    return prove();
  } catch (const InputError& error) {
    Constants none;
    none.why_missing = fmt::format("the proof of the constants gave up, as {}", error.what());
    return none;
  }
}

}  // namespace gaussgap::proof
