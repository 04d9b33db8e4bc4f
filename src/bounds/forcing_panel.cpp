#include "bounds/forcing_panel.hpp"

#include <algorithm>
#include <cmath>

#include "expectations/estimated/expectations.hpp"
#include "numerics/special/chebyshev.hpp"

namespace gaussgap {
namespace {

constexpr int most_halvings = 4;

enum Quantity : Index {
  residual_square,
  uncancelled,
  uncancelled_square,
  noise_square,
  curvature,
  cubature_misfit_square,
  covariance_trace,
  anisotropic_noise_square,
  quantity_count
};

double interpolate(const ForcingPanel& panel, Quantity quantity, double elapsed) {
  const std::span<const double> series(&panel.coefficients(0, quantity), panel.coefficients.rows());
  return std::max(chebyshev_sum(series, 2 * elapsed / panel.length - 1), 0.0);
}

Moments difference(const Moments& first, const Moments& second) {
  return {first.mean - second.mean, first.covariance - second.covariance};
}

/// A mean of curvatures cannot be below their least. The flow may go where the search for a point
/// that refutes a declared alpha did not.
void check_declared_alpha(double alpha, const Gaussian& law, const Expectations& field) {
  const Vector curvatures = symmetric_eigenvalues(symmetric_part(field.slope));
  const double narrowest = std::sqrt(law.principal().values[0]);
  const double rounding = 1e-12 * (field.mean.norm() + field.slope.norm() * law.mean().norm());
  const double error = (10 * field.fit_error + rounding) / narrowest + 1e-6 * field.slope.norm();
  if (curvatures[0] >= alpha - error) return;
  throw ComputeError(
      "the declared alpha = {:g} is false: under the Gaussian with the mean {}, the curvature "
      "averages {:g} in some direction",
      alpha, format_point(law.mean()), curvatures[0]);
}

class PanelSampler {
 public:
  /// `nodes` rise from -1 to 1.
  PanelSampler(const LambertFlow& flow, const Hypotheses& hypotheses, double begin, double end,
               const Vector& nodes)
      : flow_(flow), hypotheses_(hypotheses), samples_(nodes.size(), quantity_count) {
    panel.begin = begin;
    panel.length = end - begin;
    panel.beta =
        hypotheses.beta(flow.options().clock_offset + begin, flow.options().clock_offset + end);
    for (Index j = 0; j < nodes.size(); ++j) sample(j, begin + 0.5 * (1 + nodes[j]) * panel.length);
  }

  const Matrix& samples() const { return samples_; }

  /// After samples at Chebyshev's nodes of the panel's degree.
  void fit_polynomials() {
    static const Matrix transform = chebyshev_transform(panel_degree);
    panel.coefficients = transform * samples_;
    // Enough for a quantity with a kink, and far more than a smooth one needs.
    panel.margins = 3 * panel.coefficients.bottomRows(2).cwiseAbs().colwise().sum().transpose();
  }

  bool resolved() const {
    if (panel.statistical || panel.shortfall > 0) return true;
    const double tolerance = flow_.options().tolerance;
    const double least = samples_.col(residual_square).minCoeff();
    const double noise = 10 * panel.residual_error + 0.01 * tolerance * spread_;
    const double floor = noise * (2 * std::sqrt(samples_.col(residual_square).maxCoeff()) + noise);
    // The others only shape the Stein correction, and have kinks where variances cross.
    const double loose = std::max(3e-4, tolerance);
    const auto within = [&](Quantity quantity, double allowed) {
      return panel.margins[quantity] <= allowed;
    };
    return within(residual_square, 8 * tolerance * least + floor) &&
           within(uncancelled, loose * least + floor) &&
           within(uncancelled_square, loose * least + floor) &&
           within(cubature_misfit_square,
                  loose * (least + samples_.col(cubature_misfit_square).minCoeff()) + floor) &&
           within(noise_square, loose * samples_.col(noise_square).maxCoeff() +
                                    floor * samples_.col(covariance_trace).maxCoeff()) &&
           within(curvature, loose * (samples_.col(curvature).maxCoeff() + 1 / panel.beta));
  }

  ForcingPanel panel;

 private:
  void sample(Index row, double time) {
    const Gaussian law = flow_.at(time);
    const Expectations field = flow_.expectations(law, time, true);
    if (row + 1 == samples_.rows() && hypotheses_.alpha() &&
        flow_.dynamics().constants().declared) {
      check_declared_alpha(*hypotheses_.alpha(), law, field);
    }
    const Forcing forcing = forcing_of(law, field, hypotheses_);
    const Moments exact = flow_.rate(law, time, field);
    // Any path of Gaussians is the flow of some affine drift, so the defect of the computed one
    // accounts for all the error of integration. It peaks at the start of a step, which is sampled.
    double cubature_misfit = 0;
    Moments intended = exact;
    if (flow_.options().cubature) {
      intended = flow_.rate(law, time, flow_.cubature(law, time));
      cubature_misfit = bures_speed(law, difference(intended, exact));
    }
    const double defect = bures_speed(law, difference(flow_.velocity_at(time), intended));

    samples_.row(row) << forcing.residual_square, forcing.uncancelled, forcing.uncancelled_square,
        forcing.noise_square, forcing.curvature, cubature_misfit * cubature_misfit,
        law.covariance().trace(), forcing.anisotropic_noise_square;
    // A peak between the samples is far less than this above them.
    constexpr double unsampled_rise = 1.01;
    panel.anisotropic_curvature =
        std::max(panel.anisotropic_curvature, unsampled_rise * forcing.anisotropic_curvature);
    panel.misfit = std::max(panel.misfit, 1.5 * defect + forcing.misfit);
    panel.residual_error = std::max(panel.residual_error, forcing.residual_error);
    panel.statistical = panel.statistical || field.statistical;
    spread_ = std::max(spread_, field_spread(field, law));
    panel.shortfall = std::max(panel.shortfall, shortfall_of(field, law));
  }

  const LambertFlow& flow_;
  const Hypotheses& hypotheses_;
  Matrix samples_;
  double spread_ = 0;
};

void cover(const LambertFlow& flow, const Hypotheses& hypotheses, double begin, double end,
           int halvings, std::vector<ForcingPanel>& panels) {
  static const Vector nodes = chebyshev_nodes(panel_degree);
  PanelSampler sampler(flow, hypotheses, begin, end, nodes);
  sampler.fit_polynomials();
  const double middle = 0.5 * (begin + end);
  if (halvings == most_halvings || middle <= begin || middle >= end || sampler.resolved()) {
    panels.push_back(std::move(sampler.panel));
    return;
  }
  cover(flow, hypotheses, begin, middle, halvings + 1, panels);
  cover(flow, hypotheses, middle, end, halvings + 1, panels);
}

}  // namespace

Forcing ForcingPanel::forcing(double elapsed) const {
  const auto upper = [&](Quantity quantity) {
    return margins[quantity] + interpolate(*this, quantity, elapsed);
  };
  return {upper(residual_square),
          upper(uncancelled),
          upper(uncancelled_square),
          upper(noise_square),
          upper(curvature),
          misfit + std::sqrt(upper(cubature_misfit_square)),
          residual_error,
          beta,
          upper(anisotropic_noise_square),
          anisotropic_curvature};
}

double ForcingPanel::residual(double elapsed) const {
  return std::sqrt(interpolate(*this, residual_square, elapsed));
}

double shortfall_of(const Expectations& field, const Gaussian& law) {
  if (field.converged && !field.statistical) return 0;
  const double spread = field_spread(field, law);
  return spread > 0 ? (field.fit_error + (field.statistical ? 0 : field.residual_error)) / spread
                    : 0;
}

const ForcingPanel& covering_panel(const std::vector<ForcingPanel>& panels, double time) {
  return *std::partition_point(panels.begin(), panels.end() - 1, [&](const ForcingPanel& panel) {
    return panel.begin + panel.length < time;
  });
}

std::vector<ForcingPanel> sample_last_step(const LambertFlow& flow, const Hypotheses& hypotheses) {
  std::vector<ForcingPanel> panels;
  cover(flow, hypotheses, flow.step_begin(), flow.step_end(), 0, panels);
  return panels;
}

std::vector<ForcingPanel> sketch_last_step(const LambertFlow& flow, const Hypotheses& hypotheses) {
  const PanelSampler sampler(flow, hypotheses, flow.step_begin(), flow.step_end(),
                             Vector{{-1, 0, 1}});
  std::vector<ForcingPanel> halves(2, sampler.panel);
  for (Index k = 0; k < 2; ++k) {
    ForcingPanel& half = halves[k];
    half.length /= 2;
    half.begin += static_cast<double>(k) * half.length;
    half.coefficients = chebyshev_transform(1) * sampler.samples().middleRows(k, 2);
    half.margins = Vector::Zero(quantity_count);
  }
  return halves;
}

}  // namespace gaussgap
