#include "gaussian/panel_integral.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

#include "gaussian/chebyshev.hpp"
#include "parallel/vector_math.hpp"

namespace gaussgap {
namespace {

// The nodes include a panel's ends: an open rule cannot see a jump beyond its outermost node.
constexpr int panel_nodes = 17;
constexpr int panel_middle = panel_nodes / 2;
using FourSums = double __attribute__((vector_size(4 * sizeof(double))));

struct PanelRule {
  Vector nodes = chebyshev_nodes(panel_nodes - 1);
  /// The parts of each pair of opposite nodes: their sum's in the integral over [-1, 1] and in the
  /// Chebyshev coefficients 16, 14 and 10, and their difference's in 15, 11 and 9.
  std::array<std::array<double, 4>, panel_middle + 1> even{}, odd{};

  PanelRule() {
    const Matrix transform = chebyshev_transform(panel_nodes - 1);
    for (int j = 0; j <= panel_middle; ++j) {
      const Vector parts = transform.col(j) * (j == panel_middle ? 0.5 : 1);
      double weight = 0;
      for (int n = 0; n < panel_nodes; n += 2) weight += parts[n] * 2 / (1 - n * n);
      even[j] = {weight, parts[16], parts[14], parts[10]};
      odd[j] = {parts[15], parts[11], parts[9], 0};
    }
  }
};

const PanelRule& panel_rule() {
  static const PanelRule rule;
  return rule;
}

/// Integrates `components` columns, `stride` apart, times `density` over one panel.
GAUSSGAP_VECTORISED void integrate_panel(const PanelRule& rule, const double* values, Index stride,
                                         Index components, const double* density, double half_width,
                                         bool cautious, double* integrals, double* errors) {
  for (Index c = 0; c < components; ++c) {
    FourSums even{};
    FourSums odd{};
    for (int j = 0; j <= panel_middle; ++j) {
      const int opposite = panel_nodes - 1 - j;
      const double left = values[c * stride + j] * density[j];
      const double right = values[c * stride + opposite] * density[opposite];
      FourSums parts;
      std::memcpy(&parts, rule.even[j].data(), sizeof(parts));
      even += (left + right) * parts;
      std::memcpy(&parts, rule.odd[j].data(), sizeof(parts));
      odd += (left - right) * parts;
    }
    const double last = std::abs(even[1]) + std::abs(odd[0]) + std::abs(even[2]);
    const double earlier = std::abs(odd[1]) + std::abs(even[3]) + std::abs(odd[2]);
    // The last coefficients measure the error at a jump, and overstate it by far when they fall
    // fast. Less of that is taken back where a small kink may hide beneath them.
    const double decay = last / (earlier + 1e-300);
    const double discount =
        cautious ? std::clamp(4 * decay, 0.01, 1.0) : std::clamp(decay * decay, 0.002, 1.0);
    integrals[c] = half_width * even[0];
    errors[c] = half_width * discount * last;
  }
}

struct Interval {
  double left;
  double right;
};

/// The integral along one axis, of values that may carry errors of their own.
class LineIntegral {
 public:
  /// Fills one row a place: the components, followed on an outer axis by their errors.
  using Values = std::function<void(std::span<const double> places, MatrixOut values)>;

  LineIntegral(Index components, Index columns, bool may_jump, Values values)
      : components_(components),
        columns_(columns),
        may_jump_(may_jump),
        values_(std::move(values)) {}

  /// Integrates from the panels between `edges`. `absolute` is scaled by `slack`.
  void run(const std::vector<double>& edges, const IntegralOptions& options, double slack,
           std::size_t most_panels) {
    panels_.clear();
    sums_.clear();
    pending_.clear();
    for (std::size_t i = 1; i < edges.size(); ++i) pending_.push_back({edges[i - 1], edges[i]});
    covered_ = {edges.front(), edges.back()};
    do {
      evaluate_pending();
      add_up(options, slack);
      extend_tails();
      if (pending_.empty() && !within_tolerance() && panels_.size() < most_panels) split_worst();
    } while (!pending_.empty());
  }

  double value(Index c) const { return total_[c]; }
  double error(Index c) const {
    return total_[columns_ + c] + (columns_ > components_ ? total_[components_ + c] : 0);
  }
  bool within_tolerance() const {
    return (total_.segment(columns_, components_).array() <= allowed_.array()).all();
  }

 private:
  struct Panel {
    Interval span;
    Interval jump;  ///< the neighbouring nodes between which much of the variation lies, if any
  };

  const double* integrals(std::size_t panel) const { return &sums_[panel * 2 * columns_]; }
  const double* errors(std::size_t panel) const { return integrals(panel) + columns_; }

  void evaluate_pending() {
    const PanelRule& rule = panel_rule();
    const auto count = static_cast<Index>(pending_.size()) * panel_nodes;
    places_.resize(count);
    Index row = 0;
    for (const Interval& span : pending_) {
      for (const double node : rule.nodes) {
        places_[row++] = 0.5 * (span.left * (1 - node) + span.right * (1 + node));
      }
    }
    density_.resize(count);
    const double normaliser = std::log(2 * std::numbers::pi);
    for (Index i = 0; i < count; ++i) density_[i] = -0.5 * (places_[i] * places_[i] + normaliser);
    vector_math::exp(density_);
    if (batch_.rows() < count) batch_.resize(count, columns_);
    values_(places_, batch_.topRows(count));
    row = 0;
    for (const Interval& span : pending_) {
      sums_.resize(sums_.size() + 2 * columns_);
      double* sums = &sums_[panels_.size() * 2 * columns_];
      integrate_panel(rule, &batch_(row, 0), batch_.rows(), columns_, &density_[row],
                      0.5 * (span.right - span.left), may_jump_, sums, sums + columns_);
      panels_.push_back({span, may_jump_ ? find_jump(row, sums + columns_) : Interval{0, 0}});
      if (span.left == covered_.left) note_end(row, left_end_);
      if (span.right == covered_.right) note_end(row + panel_nodes - 1, right_end_);
      row += panel_nodes;
    }
    pending_.clear();
  }

  void note_end(Index row, Vector& end) const {
    end = density_[row] * batch_.row(row).head(components_).cwiseAbs().transpose();
  }

  Interval find_jump(Index row, const double* errors) const {
    const double* values = &batch_(row, std::max_element(errors, errors + components_) - errors);
    double variation = 0;
    double largest = 0;
    int at = 0;
    for (int j = 0; j + 1 < panel_nodes; ++j) {
      const double change = std::abs(values[j + 1] - values[j]);
      variation += change;
      if (change > largest) {
        largest = change;
        at = j;
      }
    }
    if (largest <= 0.4 * variation) return {0, 0};
    return {places_[row + at], places_[row + at + 1]};
  }

  void add_up(const IntegralOptions& options, double slack) {
    total_.setZero(2 * columns_);
    allowed_ = slack * options.absolute.array() + 1e-300;
    for (std::size_t p = 0; p < panels_.size(); ++p) {
      const Eigen::Map<const Vector> sums(integrals(p), 2 * columns_);
      total_ += sums;
      allowed_ += options.relative * sums.head(components_).cwiseAbs();
    }
  }

  /// An integrand that grows exponentially has its mass far out.
  void extend_tails() {
    constexpr double width = 2.5;
    constexpr double reach = 36;  // the density underflows soon after
    const auto matters = [&](const Vector& end) {
      return (end.array() > 0.1 * allowed_.array()).any();
    };
    if (covered_.left > -reach && matters(left_end_)) {
      pending_.push_back({covered_.left - width, covered_.left});
      covered_.left -= width;
    }
    if (covered_.right < reach && matters(right_end_)) {
      pending_.push_back({covered_.right, covered_.right + width});
      covered_.right += width;
    }
  }

  void split_worst() {
    scores_.assign(panels_.size(), 0);
    weights_ = allowed_.cwiseInverse();
    for (std::size_t p = 0; p < panels_.size(); ++p) {
      if (panels_[p].span.right - panels_[p].span.left < 1e-13) continue;
      scores_[p] =
          Eigen::Map<const Vector>(errors(p), components_).cwiseProduct(weights_).maxCoeff();
    }
    const double worst = *std::max_element(scores_.begin(), scores_.end());
    const double threshold = std::max(1.0 / panels_.size(), std::min(1.0, 0.5 * worst));
    for (std::size_t p = panels_.size(); p-- > 0;) {
      if (scores_[p] < threshold) continue;
      split(panels_[p]);
      std::copy_n(integrals(panels_.size() - 1), 2 * columns_, &sums_[p * 2 * columns_]);
      sums_.resize(sums_.size() - 2 * columns_);
      panels_[p] = panels_.back();
      panels_.pop_back();
    }
  }

  void split(const Panel& panel) {
    const auto [left, right] = panel.span;
    const double middle = 0.5 * (left + right);
    const Interval cut = panel.jump.left < panel.jump.right ? panel.jump : Interval{middle, middle};
    for (const Interval part : {Interval{left, cut.left}, cut, Interval{cut.right, right}}) {
      if (part.left < part.right) pending_.push_back(part);
    }
  }

  Index components_;
  Index columns_;
  bool may_jump_;
  Values values_;
  std::vector<Panel> panels_;
  std::vector<double> sums_;  ///< for each panel, the columns' integrals and then their errors
  std::vector<Interval> pending_;
  std::vector<double> scores_;
  Interval covered_{};
  Vector left_end_, right_end_;  ///< |f| times the density at the ends of the range covered
  Vector total_, allowed_, weights_;
  std::vector<double> places_, density_;
  Matrix batch_;
};

class NestedIntegral {
 public:
  NestedIntegral(Index dimension, Index components, const Integrand& integrand,
                 const IntegralOptions& options)
      : components_(components), integrand_(integrand), options_(options), outer_(dimension) {
    for (Index axis = 0; axis + 1 < dimension; ++axis) {
      lines_.emplace_back(components, 2 * components, options.kinks,
                          [this, axis](std::span<const double> places, const MatrixOut& values) {
                            integrate_inner_lines(axis, places, values);
                          });
    }
    lines_.emplace_back(components, components, options.kinks || dimension == 1,
                        [this](std::span<const double> places, const MatrixOut& values) {
                          evaluate(places, values);
                        });
  }

  Integral run() {
    integrate_along(0);
    Integral result{Vector(components_), Vector(components_), resolved_};
    for (Index c = 0; c < components_; ++c) {
      result.value[c] = lines_[0].value(c);
      result.error[c] = lines_[0].error(c);
    }
    return result;
  }

 private:
  void integrate_along(Index axis) {
    // A line gets the more slack, the less its outer coordinates weigh.
    const double outer_square = outer_.head(axis).squaredNorm();
    const double slack = std::pow(0.1, axis) * std::exp(std::min(0.5 * outer_square, 600.0));
    constexpr double most_evaluations = 2e7;
    const std::size_t most_panels = evaluations_ > most_evaluations ? 0 : axis == 0 ? 2000 : 300;
    lines_[axis].run(first_edges(outer_square), options_, slack, most_panels);
    resolved_ = resolved_ && lines_[axis].within_tolerance();
  }

  std::vector<double> first_edges(double outer_square) const {
    const bool alone = outer_.size() == 1;
    const double reach = alone ? 9 : std::sqrt(std::max(56 - outer_square, 6.0));
    const int panels = static_cast<int>(std::ceil(2 * reach / (alone ? 1.5 : 2.5)));
    // Off centre, so that no node falls on the mean or another likely place of a singularity.
    constexpr double offset = 0.1372981;
    std::vector<double> edges(panels + 1);
    for (int i = 0; i <= panels; ++i) edges[i] = offset + reach * (2.0 * i / panels - 1);
    return edges;
  }

  void integrate_inner_lines(Index axis, std::span<const double> places, MatrixOut values) {
    for (Index row = 0; row < values.rows(); ++row) {
      outer_[axis] = places[row];
      integrate_along(axis + 1);
      for (Index c = 0; c < components_; ++c) {
        values(row, c) = lines_[axis + 1].value(c);
        values(row, components_ + c) = lines_[axis + 1].error(c);
      }
    }
  }

  void evaluate(std::span<const double> places, const MatrixOut& values) {
    const Index last = outer_.size() - 1;
    const Index count = values.rows();
    if (points_.rows() < count) points_.resize(count, last + 1);
    for (Index axis = 0; axis < last; ++axis) std::fill_n(&points_(0, axis), count, outer_[axis]);
    std::copy(places.begin(), places.end(), &points_(0, last));
    integrand_(points_.topRows(count), values);
    evaluations_ += count;
  }

  Index components_;
  const Integrand& integrand_;
  const IntegralOptions& options_;
  Vector outer_;  ///< the coordinates fixed so far
  std::vector<LineIntegral> lines_;
  Matrix points_;
  double evaluations_ = 0;
  bool resolved_ = true;
};

}  // namespace

Integral panel_integral(Index dimension, Index components, const Integrand& integrand,
                        const IntegralOptions& options) {
  return NestedIntegral(dimension, components, integrand, options).run();
}

}  // namespace gaussgap
