// What nearly every file compiles, for the build without unity.
#pragma once

#include <fmt/format.h>
#include <petscsys.h>

#include <Eigen/Core>
#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <variant>

/// Never called. Clang stores the templates that it instantiates, which saves a fifth of the build.
inline double use_common_templates(Eigen::MatrixXd& a, Eigen::VectorXd& v) {
  using Matrix = Eigen::MatrixXd;
  using Vector = Eigen::VectorXd;
  const Eigen::Ref<const Matrix> in(a);
  Eigen::Ref<Matrix> out(a);
  out = a;
  std::vector<Matrix> matrices{a * a, a.transpose() * a, a * a.transpose(), a.transpose(), a + a,
                               in};
  matrices.emplace_back(Matrix::Zero(1, 1)) += a;
  matrices.emplace_back(Matrix::Identity(1, 1)).setZero();
  std::vector<Vector> vectors{a * v, a.transpose() * v, v + v, v - v, 2.0 * v, v.cwiseAbs()};
  vectors.emplace_back(Vector::Zero(1)) += v;
  vectors.emplace_back(a.col(0)) = a.row(0);
  vectors.emplace_back(a.diagonal()).setZero();
  a.col(0) = v;
  std::vector<double> reals{v.norm(),     v.sum(),      v.dot(v),
                            v.maxCoeff(), v.minCoeff(), (v - v).norm()};
  reals.push_back(v.allFinite() && a.allFinite() ? a.norm() : a.trace());
  reals.resize(fmt::format("{} {} {}", 1.0, 1L, std::string()).size());
  return reals[0];
}
