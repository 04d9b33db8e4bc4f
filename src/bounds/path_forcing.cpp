#include "bounds/path_forcing.hpp"

#include "expectations/enclosed/path.hpp"
#include "formula/proof/geometry.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap {

PathForcing::PathForcing(const GaussianPath& path, const PathShape& shape,
                         const EnclosedField& field, const NoiseFit& noise,
                         const Hypotheses& hypotheses)
    : path_(path),
      shape_(shape),
      field_(field),
      hypotheses_(hypotheses),
      fit_error_(field.fit().error + noise.error * speed_per_noise_error(shape)) {
  find_defect(path, noise.polynomial);
  if (!hypotheses.stein()) return;
  slope_rate_ = derivative_of(field.fit().slope);
  const Matrix factor = shape.middle().factor();
  slope_sizes_.resize(field.fit().slope.size());
  for (std::size_t k = 2; k < slope_sizes_.size(); ++k) {
    slope_sizes_[k] =
        entrywise_norm(symmetric_part(factor.transpose() * field.fit().slope[k] * factor));
  }
  const std::optional<HessianRange>& range = hypotheses.hessian_range();
  if (!range) return;
  const Matrix to_axes = factor.transpose();
  width_size_ = std::sqrt(
      proof::spectrum(symmetric_part(to_axes * Matrix(range->width() * factor))).magnitude());
  for (const Matrix& slope : field.fit().slope) {
    const Matrix part = Matrix(excess_sizes_.empty() ? slope - range->least() : slope) * factor;
    // The higher coefficients are small, so Frobenius' norm serves for them.
    excess_sizes_.push_back(
        excess_sizes_.size() > 1
            ? part.norm()
            : std::sqrt(proof::spectrum(part * Matrix(part.transpose())).magnitude()));
  }
}

double speed_per_noise_error(const PathShape& shape) {
  return 1 / std::sqrt((1 - shape.stretch()) * shape.middle().principal().values[0]);
}

void PathForcing::find_defect(const GaussianPath& path, const std::vector<Matrix>& diffusion) {
  const AffineFit& fit = field_.fit();
  const Index size = diffusion[0].rows();
  const std::vector<Matrix> pulled = product_of(fit.slope, path.covariance);
  defect_.assign(std::max({pulled.size(), fit.mean.size(), diffusion.size()}),
                 Matrix::Zero(size, size + 1));
  Vector gross_pull = Vector::Zero(size);
  Vector gross_mean = Vector::Zero(size);
  Matrix gross = Matrix::Zero(size, size);
  for (std::size_t k = 0; k < diffusion.size(); ++k) {
    defect_[k].rightCols(size) = -2 * diffusion[k];
    gross += 2 * diffusion[k].cwiseAbs();
  }
  const Vector deviations = widest_deviations(path);
  for (const Matrix& slope : fit.slope) gross_pull += slope.cwiseAbs() * deviations;
  for (std::size_t k = 0; k < defect_.size(); ++k) {
    if (k < pulled.size()) defect_[k].rightCols(size) += pulled[k] + pulled[k].transpose();
    if (k < fit.mean.size()) {
      defect_[k].col(0) = fit.mean[k];
      gross_mean += fit.mean[k].cwiseAbs();
    }
    if (k + 1 >= path.mean.size()) continue;
    const double rate = static_cast<double>(k + 1) / path.half_length;
    defect_[k].col(0) += rate * path.mean[k + 1];
    defect_[k].rightCols(size) += rate * path.covariance[k + 1];
    gross_mean += rate * path.mean[k + 1].cwiseAbs();
    gross += rate * path.covariance[k + 1].cwiseAbs();
  }

  const SymmetricEigen& principal = shape_.middle().principal();
  const Eigen::ArrayXXd variances = principal.values.replicate(1, size).array();
  const Matrix weights = (2 * (variances + variances.transpose())).rsqrt();
  speeds_.resize(size * (size + 1), std::ssize(defect_));
  for (Index k = 0; k < speeds_.cols(); ++k) {
    const Matrix& defect = defect_[k];
    speeds_.col(k) << defect.col(0),
        (principal.vectors.transpose() * defect.rightCols(size) * principal.vectors)
            .cwiseProduct(weights)
            .reshaped();
    speed_sizes_.push_back(speeds_.col(k).norm());
  }
  greatest_speed_ = largest_norm(speeds_);
  // Along the principal axes, the sizes of the errors add up at worst.
  gross += gross_pull * deviations.transpose() + deviations * gross_pull.transpose();
  const Matrix turn = principal.vectors.cwiseAbs();
  speed_rounding_ =
      2 * sum_rounding(size) *
      (gross_mean.norm() + (turn.transpose() * gross * turn).cwiseProduct(weights).norm());
}

std::pair<double, double> PathForcing::defect_on(const Slab& slab) const {
  // A speed of the covariance is greatest under the narrowest one.
  const double narrowing = 1 / std::sqrt(1 - shape_.stretch());
  const double anywhere = narrowing * (greatest_speed_ + speed_rounding_);
  if (anywhere <= fit_error_) return {anywhere, anywhere};
  const double half = (slab.to - slab.from) / 2;
  const Matrix defect = value_at(defect_, slab.from + half);
  const double middle = bures_speed(slab.middle, {defect.col(0), defect.rightCols(defect.rows())});
  const double change =
      half *
          (speeds_ * restriction(speeds_.cols(), slab.from + half - 1, slab.from + half + 1).col(1))
              .norm() +
      half * half * half_bend(speed_sizes_, std::max(-slab.from, slab.to));
  const double nearby =
      middle / std::sqrt(1 - slab.stretch) + narrowing * (change + speed_rounding_);
  // An oscillating defect of integration is not worth short slabs.
  return nearby < anywhere ? std::pair(nearby, middle) : std::pair(anywhere, anywhere);
}

// K of the Stein bound is at most xi wherever H - alpha I <= xi (2 inv(Sigma) - w I).
std::pair<double, double> PathForcing::curvature_on(const Slab& slab) const {
  const SymmetricEigen& principal = slab.middle.principal();
  const Eigen::ArrayXd variances = principal.values;
  const double widest = variances.maxCoeff();
  const Eigen::ArrayXd ratios = widest / variances;
  const Eigen::ArrayXd exact = (2 * ratios - 1) / widest;
  const Eigen::ArrayXd least = (2 * ratios / slab.skew - 1) / (widest * (1 + slab.stretch));
  const Matrix scaled = principal.vectors * least.rsqrt().matrix().asDiagonal();
  const auto weighted = [&](const Matrix& matrix) {
    return symmetric_part(scaled.transpose() * matrix * scaled);
  };

  const double half = (slab.to - slab.from) / 2;
  Matrix excess = value_at(field_.fit().slope, slab.from + half);
  excess.diagonal().array() -= *hypotheses_.alpha();
  const double rounding =
      sum_rounding(variances.size()) *
      (scaled.cwiseAbs().transpose() * (excess.cwiseAbs() * scaled.cwiseAbs().rowwise().sum()))
          .maxCoeff();
  excess = weighted(excess);
  const Matrix change = half * weighted(value_at(slope_rate_, slab.from + half));
  // The greatest eigenvalue is convex, so along a line it is greatest at an end.
  const double earlier = proof::spectrum(excess - change).hi;
  const double later = proof::spectrum(excess + change).hi;

  // The rest is known beside the standard deviations, which `gain` turns into this scaling.
  const double gain = (least * variances).inverse().maxCoeff();
  const double error = field_.fit().error * std::sqrt(gain / (1 - slab.stretch) / least.minCoeff());
  const double bend = half * half * half_bend(slope_sizes_, std::max(-slab.from, slab.to)) * gain *
                      (1 + shape_.stretch()) / (1 - slab.stretch);
  return {std::max(std::max(earlier, later) + bend + error + rounding, 0.0),
          std::max((earlier + later) / 2 * (least / exact).minCoeff() + error, 0.0)};
}

// On the slab the covariance is off by an E = L F L', with |F| at most its stretch and L the factor
// at its middle.
std::pair<double, double> PathForcing::anisotropic_curvature_on(const Slab& slab) const {
  constexpr double rounding = 1 + 1e-6;
  const double half = (slab.to - slab.from) / 2;
  const double reach = std::max(-slab.from, slab.to);
  const double deviation =
      std::sqrt(slab.middle.principal().values.maxCoeff() * (1 + slab.stretch));
  // Turns a norm of A L, with the path's own L, into one of A times any covariance of the slab.
  const double gain = rounding * deviation * std::sqrt((1 + shape_.stretch()) / (1 - slab.stretch));
  const auto [sharp, blurred] = hypotheses_.hessian_range()->curvature(
      slab.middle, value_at(field_.fit().slope, slab.from + half),
      slab.stretch * gain * width_size_);
  const double change = slab.stretch * value_at(excess_sizes_, reach) +
                        half * value_at(derivative_of(excess_sizes_), reach);
  const double error = field_.fit().error * deviation;
  return {blurred + gain * change + error, sharp + error};
}

PathForcing::OnSlab PathForcing::on(const Slab& slab) const {
  const Vector& variances = slab.middle.principal().values;
  const Vector squares = field_.residual_squares(slab) * (1 + sum_rounding(variances.size()));
  OnSlab found{residual_forcing(variances, squares, slab.stretch, slab.skew),
               residual_forcing(variances, squares)};
  std::tie(found.proved.misfit, found.at_middle.misfit) = defect_on(slab);
  found.proved.misfit += fit_error_;
  found.at_middle.misfit += fit_error_;
  const auto time = [&](double s) { return path_.middle_time + s * path_.half_length; };
  found.proved.beta = found.at_middle.beta = hypotheses_.beta(time(slab.from), time(slab.to));
  if (hypotheses_.hessian_range()) {
    std::tie(found.proved.anisotropic_curvature, found.at_middle.anisotropic_curvature) =
        anisotropic_curvature_on(slab);
  }
  if (hypotheses_.stein()) {
    std::tie(found.proved.curvature, found.at_middle.curvature) = curvature_on(slab);
  }
  return found;
}

}  // namespace gaussgap
