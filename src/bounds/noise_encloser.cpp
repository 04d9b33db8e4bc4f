#include "bounds/noise_encloser.hpp"

#include <cmath>

#include "expectations/enclosed/field_encloser.hpp"
#include "target/formula_drift.hpp"

namespace gaussgap {

NoiseEncloser::NoiseEncloser(const AdditiveNoise& noise) : noise_(noise) {
  if (noise.constant()) return;
  const Index count = noise.levels().outputs();
  levels_ = field_dynamics(noise.levels(), count, count);
  encloser_ = field_encloser(*levels_, Communicator::self());
}

NoiseFit NoiseEncloser::along(const GaussianPath& path, double slack) const {
  if (noise_.constant()) return {{noise_.at(0)}};
  if (!encloser_) return {{}, INFINITY};
  const Index count = levels_->dimension();
  const GaussianPath times{
      {Vector::Zero(count)}, {Matrix::Identity(count, count)}, path.middle_time, path.half_length};
  // At most this many axes share one level.
  const double copies = std::sqrt(static_cast<double>(path.mean[0].size() - count + 1));
  const std::unique_ptr<EnclosedField> field = encloser_->along(times, slack / copies);
  NoiseFit fit{{}, copies * field->fit().error};
  for (const Vector& levels : field->fit().mean)
    fit.polynomial.push_back(noise_.with_levels(levels));
  return fit;
}

}  // namespace gaussgap
