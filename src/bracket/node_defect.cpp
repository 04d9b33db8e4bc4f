#include "bracket/node_defect.hpp"

#include <Eigen/LU>

namespace gaussgap::bracket {
namespace {

/// The drift's share in the scale of the defect. While it is large, the law forgets quickly.
constexpr double drift_share = 0.01;
// In standard deviations.
constexpr double damped_from = 5.5;
constexpr double judged_until = ball_radius + 0.15;

template <int D>
class NodeWork {
 public:
  using Column = Eigen::Matrix<double, D, 1>;
  using Square = Eigen::Matrix<double, D, D>;

  NodeWork(const MapLayout& layout, const MapInstant& instant, const Matrix& diffusion)
      : layout_(layout),
        frame_(instant.frame),
        frame_rate_(instant.frame_rate),
        noise_(Square(diffusion) * frame_.inverse().transpose()) {}

  void fill(const BallRule& rule, const Matrix& channels, const Matrix& drifts,
            const Matrix& jacobians, NodeDefect& result) {
    for (Index node = 0; node < channels.rows(); ++node) {
      moving_ = rule.damps(node) ? 0 : 1;
      z_ = moving_ * rule.nodes().row(node).transpose();
      const bool upright = read(channels, node);
      const Column drift = drifts.row(node).transpose();
      const Column spreading = noise_ * score_;
      const Column defect =
          moving_ * (frame_rate_ * value_ + frame_ * (rate_ + slope_ * stirring_) - drift) +
          spreading;
      if (!upright || !defect.allFinite()) {
        result.fault = node;
        return;
      }
      result.defect.row(node) = defect.transpose();
      result.scale +=
          rule.weights()[node] * (spreading.squaredNorm() + drift_share * drift.squaredNorm());
      if (jacobians.size() > 0) differentiate(jacobians, node, result.sensitivity);
    }
  }

 private:
  /// Whether the leading minors of S's Jacobian are positive.
  bool read(const Matrix& channels, Index node) {
    const auto at = [&](int c) { return c == MapLayout::none ? 0 : channels(node, c); };
    stirring_.setZero();
    for (int k = 0; k < D; ++k) {
      value_[k] = at(layout_.value[k]);
      rate_[k] = at(layout_.rate[k]);
      for (int a = 0; a < D; ++a) {
        slope_(k, a) = at(layout_.slope[k][a]);
        for (int b = 0; b < D; ++b) bend_[a](k, b) = at(layout_.bend[k][a][b]);
        stirring_[k] +=
            (k < a ? 1 : -1) * (at(layout_.swirl_slope[k][a]) - z_[a] * at(layout_.swirl[k][a]));
      }
    }
    inverse_ = slope_.inverse();
    Column pull = -z_;
    for (int a = 0; a < D; ++a) pull[a] -= inverse_.cwiseProduct(bend_[a].transpose()).sum();
    score_ = inverse_.transpose() * pull;
    constexpr int inner = std::min(D, 2);
    return slope_(0, 0) > 0 && slope_.template topLeftCorner<inner, inner>().determinant() > 0 &&
           slope_.determinant() > 0;
  }

  void differentiate(const Matrix& jacobians, Index node, Matrix& sensitivity) const {
    const auto add = [&](int channel, const Column& change) {
      if (channel == MapLayout::none) return;
      for (int i = 0; i < D; ++i) sensitivity(node, channel * D + i) += change[i];
    };
    Square pull;
    for (int i = 0; i < D * D; ++i) pull(i / D, i % D) = jacobians(node, i);
    const Square by_value = moving_ * (frame_rate_ - pull * frame_);
    const Square by_rate = moving_ * frame_;
    const Square spread = noise_ * inverse_.transpose();
    const Square carried = by_rate * slope_;
    std::array<Square, D> curved;
    for (int a = 0; a < D; ++a) curved[a] = inverse_ * bend_[a] * inverse_;
    for (int k = 0; k < D; ++k) {
      add(layout_.value[k], by_value.col(k));
      add(layout_.rate[k], by_rate.col(k));
      for (int c = 0; c < D; ++c) {
        Column by_slope = stirring_[c] * by_rate.col(k) - score_[k] * spread.col(c);
        for (int a = 0; a < D; ++a) {
          by_slope += curved[a](c, k) * spread.col(a);
          add(layout_.bend[k][a][c], -inverse_(c, k) * spread.col(a));
        }
        add(layout_.slope[k][c], by_slope);
        const double sign = k < c ? 1 : -1;
        add(layout_.swirl_slope[k][c], sign * carried.col(k));
        add(layout_.swirl[k][c], -sign * z_[c] * carried.col(k));
      }
    }
  }

  const MapLayout& layout_;
  Square frame_;
  Square frame_rate_;
  Square noise_;       ///< D inv(B)'
  double moving_ = 1;  ///< 0 at a node that damps
  Column z_;
  Column value_;
  Column rate_;
  Column stirring_;  ///< w
  Column score_;     ///< of the law of S
  Square slope_;
  Square inverse_;
  std::array<Square, D> bend_;  ///< the slope's derivative along each axis
};

}  // namespace

BallRule::BallRule(const MapSpace& space, bool fine) : space_(space) {
  const int dimension = space.layout().dimension;
  const AxisRule axis = space.rule(fine);
  const Index count = axis.nodes.size();
  for (std::size_t derivative = 0; derivative < tables_.size(); ++derivative) {
    tables_[derivative] = space.basis().values(axis.nodes, static_cast<int>(derivative));
    transposes_[derivative] = tables_[derivative].transpose();
  }
  for (int a = 0; a < dimension; ++a) grid_size_ *= count;
  for (Index visit = 0; visit < (fine ? 1 : 2) * grid_size_; ++visit) {
    const Index place = visit % grid_size_;
    const std::array<Index, most_map_dimensions> along{place % count, place / count % count,
                                                       place / count / count};
    double square = 0;
    for (int a = 0; a < dimension; ++a) square += std::pow(axis.nodes[along[a]], 2);
    if (square > std::pow(fine && dimension > 1 ? judged_until : box_radius, 2)) continue;
    if (visit > place && square < damped_from * damped_from) continue;
    if (visit == place) ++plain_nodes_;
    places_.push_back(place);
    for (int a = 0; a < dimension; ++a) axis_places_[a].push_back(along[a]);
  }
  nodes_.resize(std::ssize(places_), dimension);
  weights_.setOnes(nodes_.rows());
  for (int a = 0; a < dimension; ++a) {
    nodes_.col(a) = axis.nodes(axis_places_[a]);
    weights_.array() *= axis.weights(axis_places_[a]).array();
  }
  const Vector squares = nodes_.rowwise().squaredNorm();
  volumes_ = weights_.array() * (squares.array() / 2).exp();
  volumes_ /= volumes_.head(plain_nodes_).sum();
  weights_.tail(nodes_.rows() - plain_nodes_).setZero();
  fit_weights_ = weights_.cwiseProduct(squares.unaryExpr(&tempering));
}

Matrix BallRule::channels(const Matrix& fields, const Matrix& rates) const {
  const MapLayout& layout = space_.layout();
  Matrix values(nodes_.rows(), std::ssize(layout.channels));
  for (Index c = 0; c < values.cols(); ++c) {
    const auto& [field, powers, rate] = layout.channels[c];
    const Vector grid =
        apply_along_axes({&tables_[powers[0]], &tables_[powers[1]], &tables_[powers[2]]},
                         layout.dimension, (rate ? rates : fields).col(field));
    for (Index node = 0; node < values.rows(); ++node) values(node, c) = grid[places_[node]];
  }
  return values;
}

void BallRule::gather(const Matrix& channels, Matrix& fields, Matrix& rates) const {
  const MapLayout& layout = space_.layout();
  Vector grid(grid_size_);
  for (Index c = 0; c < channels.cols(); ++c) {
    const auto& [field, powers, rate] = layout.channels[c];
    grid.setZero();
    for (Index node = 0; node < channels.rows(); ++node) grid[places_[node]] += channels(node, c);
    (rate ? rates : fields).col(field) += apply_along_axes(
        {&transposes_[powers[0]], &transposes_[powers[1]], &transposes_[powers[2]]},
        layout.dimension, grid);
  }
}

void BallRule::basis_values(const Channel& channel, Index entry, Index first_node,
                            VectorOut values) const {
  values.setOnes();
  const Index size = tables_[0].cols();
  for (int a = 0; a < space_.layout().dimension; ++a, entry /= size) {
    const double* column = tables_[channel.powers[a]].col(entry % size).data();
    const Index* along = axis_places_[a].data() + first_node;
    for (Index node = 0; node < values.size(); ++node) values[node] *= column[along[node]];
  }
}

Matrix map_at_nodes(const MapLayout& layout, const MapInstant& instant, const Matrix& channels) {
  Matrix points = instant.origin.transpose().replicate(channels.rows(), 1);
  for (int k = 0; k < layout.dimension; ++k) {
    for (int i = 0; i < layout.dimension; ++i) {
      points.col(i) += instant.frame(i, k) * channels.col(layout.value[k]);
    }
  }
  return points;
}

NodeDefect defect_at_nodes(const Dynamics& dynamics, const MapLayout& layout, const BallRule& rule,
                           const MapInstant& instant, const Matrix& channels, bool sensitivity) {
  const Index count = channels.rows();
  const Index dimension = layout.dimension;
  const Matrix points = map_at_nodes(layout, instant, channels);
  Matrix drifts(count, dimension);
  dynamics.drift(points, instant.time, drifts);
  NodeDefect result;
  result.defect.resize(count, dimension);
  Matrix jacobians;
  if (sensitivity) {
    jacobians.resize(count, dimension * dimension);
    dynamics.jacobian(points, instant.time, jacobians);
    jacobians = jacobians.array().isFinite().select(jacobians, 0);
    result.sensitivity.setZero(count, dimension * channels.cols());
  }
  const Matrix diffusion = *dynamics.constant_diffusion();
  const auto fill = [&](auto work) { work.fill(rule, channels, drifts, jacobians, result); };
  if (dimension == 1) fill(NodeWork<1>(layout, instant, diffusion));
  if (dimension == 2) fill(NodeWork<2>(layout, instant, diffusion));
  if (dimension == 3) fill(NodeWork<3>(layout, instant, diffusion));
  return result;
}

}  // namespace gaussgap::bracket
