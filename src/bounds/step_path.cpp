#include "bounds/step_path.hpp"

#include "expectations/enclosed/path.hpp"

namespace gaussgap {

GaussianPath last_step_path(const LambertFlow& flow) {
  const double half = (flow.step_end() - flow.step_begin()) / 2;
  GaussianPath path{{}, {}, flow.options().clock_offset + flow.step_begin() + half, half};
  const Index size = flow.dynamics().dimension();
  const std::vector<Matrix> both = interpolate_path([&](double s) {
    const Gaussian law = flow.at(flow.step_begin() + (s + 1) * half);
    Matrix moments(size, size + 1);
    moments << law.mean(), law.covariance();
    return moments;
  });
  for (const Matrix& coefficient : both) {
    path.mean.emplace_back(coefficient.col(0));
    path.covariance.emplace_back(coefficient.rightCols(size));
  }
  return path;
}

double path_rounding(const LambertFlow& flow, const GaussianPath& path) {
  // An error E of the covariance moves the Gaussian by at most |E inv(root of the covariance)|.
  const Vector deviations = widest_deviations(path);
  double relative = 0;
  for (const double time : {flow.step_begin(), flow.step_end()}) {
    relative = std::max(relative, (whitener_of(flow.at(time)).cwiseAbs() * deviations).norm());
  }
  // The times are rounded too, and the Gaussian moves meanwhile.
  const double clock = 1 + (std::abs(path.middle_time) + path.half_length) / path.half_length;
  double moved = 0;
  for (std::size_t k = 1; k < path.mean.size(); ++k) {
    moved += static_cast<double>(k) *
             (path.mean[k].norm() +
              relative * path.covariance[k].diagonal().cwiseQuotient(deviations).norm());
  }
  return sum_rounding(0) * (path.mean[0].norm() + relative * deviations.norm() + clock * moved);
}

}  // namespace gaussgap
