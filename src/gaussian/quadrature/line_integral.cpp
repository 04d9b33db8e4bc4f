#include "gaussian/quadrature/line_integral.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "numerics/simd/pack.hpp"
#include "numerics/simd/vector_math.hpp"
#include "numerics/special/chebyshev.hpp"

namespace gaussgap {
namespace {

// The nodes include a panel's ends: an open rule cannot see a jump beyond its outermost node.
constexpr int panel_nodes = 17;
constexpr int panel_middle = panel_nodes / 2;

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
    PackSum even{};
    PackSum odd{};
    for (int j = 0; j <= panel_middle; ++j) {
      const int opposite = panel_nodes - 1 - j;
      const double left = values[c * stride + j] * density[j];
      const double right = values[c * stride + opposite] * density[opposite];
      even += (left + right) * pack(rule.even[j].data());
      odd += (left - right) * pack(rule.odd[j].data());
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

}  // namespace

LineIntegral::LineIntegral(const Shape& shape, Values values)
    : components_(shape.components),
      columns_(shape.has_errors ? 2 * shape.components : shape.components),
      normal_(shape.normal),
      may_jump_(shape.may_jump),
      searches_(shape.searches),
      values_(std::move(values)) {}

void LineIntegral::run(const std::vector<double>& edges, const IntegralOptions& options,
                       double slack, std::size_t most_panels) {
  panels_.clear();
  sums_.clear();
  pending_.clear();
  for (std::size_t i = 1; i < edges.size(); ++i) pending_.push_back({edges[i - 1], edges[i]});
  covered_ = {edges.front(), edges.back()};
  do {
    evaluate_pending();
    add_up(options, slack);
    if (normal_) extend_tails();
    if (pending_.empty() && !within_tolerance() && panels_.size() < most_panels) split_worst();
  } while (!pending_.empty());
}

bool LineIntegral::within_tolerance() const {
  return (total_.segment(columns_, components_).array() <= allowed_.array()).all();
}

void LineIntegral::evaluate_pending() {
  const PanelRule& rule = panel_rule();
  const auto count = static_cast<Index>(pending_.size()) * panel_nodes;
  places_.resize(count);
  Index row = 0;
  for (const Interval& span : pending_) {
    for (const double node : rule.nodes) {
      places_[row++] = 0.5 * (span.left * (1 - node) + span.right * (1 + node));
    }
  }
  density_.assign(count, 1);
  if (normal_) {
    const double normaliser = std::log(2 * std::numbers::pi);
    for (Index i = 0; i < count; ++i) density_[i] = -0.5 * (places_[i] * places_[i] + normaliser);
    vector_math::exp(density_);
  }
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

void LineIntegral::note_end(Index row, Vector& end) const {
  end = density_[row] * batch_.row(row).head(components_).cwiseAbs().transpose();
}

LineIntegral::Interval LineIntegral::find_jump(Index row, const double* errors) const {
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

void LineIntegral::add_up(const IntegralOptions& options, double slack) {
  total_.setZero(2 * columns_);
  allowed_ = slack * options.absolute.array() + 1e-300;
  for (std::size_t p = 0; p < panels_.size(); ++p) {
    const Eigen::Map<const Vector> sums(integrals(p), 2 * columns_);
    total_ += sums;
    allowed_ += options.relative * sums.head(components_).cwiseAbs();
  }
}

/// An integrand that grows exponentially has its mass far out.
void LineIntegral::extend_tails() {
  constexpr double width = 2.5;
  constexpr double reach = 36;  // the density underflows soon after
  const auto matters = [&](const Vector& end) {
    return (searches_ && total_.isZero(0)) || (end.array() > 0.1 * allowed_.array()).any();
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

void LineIntegral::split_worst() {
  scores_.assign(panels_.size(), 0);
  weights_ = allowed_.cwiseInverse();
  for (std::size_t p = 0; p < panels_.size(); ++p) {
    if (panels_[p].span.right - panels_[p].span.left < 1e-13) continue;
    scores_[p] = Eigen::Map<const Vector>(errors(p), components_).cwiseProduct(weights_).maxCoeff();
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

void LineIntegral::split(const Panel& panel) {
  const auto [left, right] = panel.span;
  const double middle = 0.5 * (left + right);
  const Interval cut = panel.jump.left < panel.jump.right ? panel.jump : Interval{middle, middle};
  for (const Interval part : {Interval{left, cut.left}, cut, Interval{cut.right, right}}) {
    if (part.left < part.right) pending_.push_back(part);
  }
}

}  // namespace gaussgap
