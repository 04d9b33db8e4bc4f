#include "bracket/chain/chain_fit.hpp"

#include <boost/numeric/odeint/stepper/controlled_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>

#include "bracket/map_space.hpp"
#include "numerics/algebra/products.hpp"

namespace gaussgap::bracket {
namespace {

constexpr int site_modes = 13;
constexpr double site_stretch = 2.5;
/// Of a step's polynomial, as a share of the velocities that cancel in the defect.
constexpr double chain_tolerance = 3e-4;
/// Of the solver, for a correlation and for a map in units of its slope.
constexpr double chain_solver_tolerance = 1e-6;
/// Makes k fall off beyond about four standard deviations, where it would only raise xi.
constexpr double kernel_ridge = 3e-4;
/// A slope is held back where it is under this share of the map's mean slope.
constexpr double flat_share = 1.0 / 3;
constexpr double flat_damping = 1e-5;
constexpr Index slope_checks = 61;
constexpr std::size_t most_chain_steps = 200;

class ChainFitter {
 public:
  using Values = std::vector<double>;

  ChainFitter(const ChainForm& form, const Gaussian& start)
      : form_(form),
        sites_(start.dimension()),
        path_{start.mean(), stretched_modes(most_map_dimensions, site_modes, site_stretch), {}, {}},
        rule_(normal_rule(path_.basis.breaks, false)),
        units_(start.covariance().diagonal().cwiseSqrt()),
        state_((site_modes + sites_) * sites_),
        evaluations_left_(5e3 + 3e5 / (1 + std::pow(static_cast<double>(sites_) / 24, 3))) {
    for (int n = 0; n < 3; ++n) tables_[n] = path_.basis.values(rule_.nodes, n);
    checked_slopes_ =
        path_.basis.values(Vector::LinSpaced(slope_checks, -box_radius, box_radius), 1);
    const Vector weights =
        rule_.weights.cwiseProduct(rule_.nodes.cwiseAbs2().unaryExpr(&tempering));
    projection_ =
        fitted_columns(tables_[0], Matrix::Identity(weights.size(), weights.size()), weights);
    to_line_.resize(site_modes, 2);
    to_line_ << tables_[0].transpose().lazyProduct(rule_.weights),
        tables_[1].transpose().lazyProduct(rule_.weights);
    find_kernel();
    Eigen::Map<Matrix> state(state_.data(), site_modes + sites_, sites_);
    state.topRows(site_modes) = projection_.lazyProduct(rule_.nodes).eval().replicate(1, sites_);
    const Matrix scaled = units_.cwiseInverse().asDiagonal() * start.covariance() *
                          units_.cwiseInverse().asDiagonal();
    state.bottomRows(sites_) = symmetric_part(scaled);
    state.bottomRows(sites_).diagonal().setZero();
  }

  ChainSteps run(double horizon) && {
    Sample first = sample(state_);
    double length = 0.02 * units_.minCoeff() * units_.minCoeff() * form_.beta;
    solver_step_ = length / 100;
    for (double time = 0; time < horizon && path_.steps.size() < most_chain_steps;) {
      if (speed(first, first.map_rate, first.carry) < 0.1 * chain_tolerance) {
        path_.steps.push_back(step_through({time, horizon}, {time_terms, first}));
        break;
      }
      const TimeSpan span{time, time + 1.1 * length < horizon ? time + length : horizon};
      Values state = state_;
      std::vector<Sample> samples{first};
      for (int k = 1; k < time_terms; ++k) {
        if (!advance(state, span.length() * (time_nodes()[k] - time_nodes()[k - 1]) / 2)) {
          return std::move(path_);
        }
        samples.push_back(sample(state));
      }
      ChainStep step = step_through(span, samples);
      const Sample& last = samples.back();
      const double missed = speed(
          last, sum_of_terms(step.maps, 1, true) * (2 / span.length()) - last.map_rate,
          sum_of_terms(step.correlation, 1, true) / span.length() - symmetric_part(last.carry));
      const double room =
          chain_tolerance * (1 + 10 * speed(last, last.map_rate, last.carry)) / missed;
      length = span.length() * std::clamp(0.85 * std::pow(room, 0.25), 0.2, 3.0);
      if (!(length > 0)) break;
      if (room < 1) continue;
      path_.steps.push_back(std::move(step));
      first = last;
      state_ = std::move(state);
      time = span.end;
    }
    return std::move(path_);
  }

 private:
  struct Sample {
    Matrix maps;
    Matrix correlation;
    Matrix lines;
    Matrix map_rate = {};
    Matrix carry = {};  ///< N, whose symmetric part is half the correlation's rate
  };

  /// The least squares solution of z k - k' = h, for each mode less its affine part as h.
  void find_kernel() {
    const Index count = rule_.nodes.size();
    Matrix left(2 * count, site_modes);
    left << rule_.nodes.asDiagonal() * tables_[0] - tables_[1], tables_[0];
    Matrix right = Matrix::Zero(2 * count, site_modes);
    for (int n = 0; n < site_modes; ++n) {
      right.col(n).head(count) =
          (tables_[0].col(n) - to_line_(n, 1) * rule_.nodes).array() - to_line_(n, 0);
    }
    Vector weights(2 * count);
    weights << rule_.weights, kernel_ridge * legendre_rule(path_.basis.breaks, false).weights;
    path_.kernel = fitted_columns(left, right, weights);
  }

  /// The root mean square over the sites of a velocity, over that of their diffusion.
  double speed(const Sample& at, const Matrix& map_rate, const Matrix& carry) const {
    const Vector slopes = at.lines.col(1);
    return std::hypot(map_rate.norm(), (slopes.asDiagonal() * carry).norm()) * form_.beta /
           slopes.cwiseInverse().norm();
  }

  /// A steep well flattens the far tails of a map, where the projection has too little weight to
  /// keep it rising. So the rate of a small slope is penalised, which leaves a map at rest as it
  /// is.
  void hold_back_flat_slopes(Sample& at) const {
    const Matrix slopes = matrix_product(checked_slopes_, at.maps);
    for (Index i = 0; i < sites_; ++i) {
      const double threshold = flat_share * at.lines(i, 1);
      if (slopes.col(i).minCoeff() >= threshold) continue;
      const Eigen::ArrayXd shortfall = (threshold / slopes.col(i).array() - 1).max(0);
      Matrix metric = Matrix::Identity(site_modes, site_modes);
      add_weighted_squares(checked_slopes_, Vector(flat_damping * shortfall.square().square()),
                           metric);
      at.map_rate.col(i) = solve(metric, at.map_rate.col(i));
      if (!(slopes.col(i).minCoeff() > 0)) at.map_rate.col(i).setConstant(NAN);
    }
  }

  Sample sample(const Values& values) {
    --evaluations_left_;
    const Eigen::Map<const Matrix> state(values.data(), site_modes + sites_, sites_);
    Sample at{state.topRows(site_modes) * units_.asDiagonal(), state.bottomRows(sites_), {}};
    at.lines = matrix_product(at.maps.transpose(), to_line_);
    const Vector slopes = at.lines.col(1);
    const Vector pulls = matrix_product(form_.springs, path_.origin + at.lines.col(0));
    const Matrix stiffened = form_.springs * slopes.asDiagonal();
    const Matrix drag = stiffened + matrix_product(stiffened, at.correlation);

    const Matrix places = matrix_product(tables_[0], at.maps);
    const Eigen::ArrayXXd slope = matrix_product(tables_[1], at.maps);
    Matrix rest =
        (matrix_product(tables_[2], at.maps).array() / slope).colwise() + rule_.nodes.array();
    rest.array() /= form_.beta * slope;
    Matrix points = Matrix::Zero(places.rows(), 2);
    for (Index i = 0; i < sites_; ++i) {
      points.col(0) = places.col(i).array() + path_.origin[i];
      rest.col(i).array() -=
          (form_.slopes[i](points) + drag(i, i) * rule_.nodes).array() + pulls[i];
    }
    at.map_rate = matrix_product(projection_, rest);
    if (!(slope > 0).all()) at.map_rate.setConstant(NAN);
    hold_back_flat_slopes(at);
    const Vector fading = (form_.beta * slopes).cwiseInverse() - drag.diagonal();
    at.carry =
        -(slopes.cwiseInverse().asDiagonal() * (drag + fading.asDiagonal() * at.correlation));
    at.carry.diagonal().setZero();
    return at;
  }

  /// By the explicit method of Dormand and Prince.
  bool advance(Values& state, double duration) {
    namespace odeint = boost::numeric::odeint;
    using Stepper = odeint::controlled_runge_kutta<odeint::runge_kutta_dopri5<Values>>;
    Stepper stepper(
        Stepper::error_checker_type(chain_solver_tolerance * 1e-2, chain_solver_tolerance, 1, 0));
    bool failed = false;
    const auto system = [&](const Values& values, Values& rates, double /*time*/) {
      const Sample at = sample(values);
      Eigen::Map<Matrix> rate(rates.data(), site_modes + sites_, sites_);
      rate << at.map_rate * units_.cwiseInverse().asDiagonal(), at.carry + at.carry.transpose();
      failed = failed || !rate.allFinite();
    };
    for (double time = 0; time < duration;) {
      if (evaluations_left_ < 0) return false;
      const bool last = time + solver_step_ >= duration;
      double size = last ? duration - time : solver_step_;
      double reached = time;
      Values moved = state;
      const bool accepted = stepper.try_step(system, moved, reached, size) == odeint::success;
      if (std::exchange(failed, false)) {
        solver_step_ /= 4;
        stepper.reset();
        continue;
      }
      if (!accepted || !last) solver_step_ = size;
      if (!accepted) continue;
      state = std::move(moved);
      time = last ? duration : reached;
    }
    return true;
  }

  static ChainStep step_through(const TimeSpan& span, const std::vector<Sample>& samples) {
    const auto through = [&](const auto& part) {
      std::vector<Matrix> values(samples.size());
      std::ranges::transform(samples, values.begin(),
                             [&](const Sample& at) { return std::invoke(part, at); });
      return terms_through(values);
    };
    return {
        span, through(&Sample::maps), through(&Sample::correlation),
        through([](const Sample& at) -> Matrix { return (at.carry - at.carry.transpose()) / 2; }),
        through(&Sample::lines)};
  }

  const ChainForm& form_;
  Index sites_;
  ChainSteps path_;
  AxisRule rule_;
  std::array<Matrix, 3> tables_;  ///< of the modes and their derivatives
  Matrix checked_slopes_;         ///< of the modes, at evenly spaced places
  Matrix projection_;
  Matrix to_line_;  ///< each mode's mean, and its mean slope
  Vector units_;    ///< in which the solver holds each map
  Values state_;    ///< each site's map, above its column of C - I
  double evaluations_left_;
  double solver_step_ = 0;
};

}  // namespace

void ChainSteps::persist(State& state) {
  state.keep("origin", origin);
  state.keep("breaks", basis.breaks);
  state.keep("modes", basis.modes);
  state.keep("kernel", kernel);
  keep_list(state, "steps", steps, [&](ChainStep& step) {
    state.keep("begin", step.span.begin);
    state.keep("end", step.span.end);
    for (auto* terms : {&step.maps, &step.correlation, &step.swirl, &step.lines}) {
      keep_list(state, "terms", *terms, [&](Matrix& term) { state.keep("term", term); });
    }
  });
}

ChainSteps fit_chain(const ChainForm& form, const Gaussian& start, double horizon) {
  return ChainFitter(form, start).run(horizon);
}

}  // namespace gaussgap::bracket
