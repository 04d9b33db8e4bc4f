#include "adapters/methods/posterior_given.hpp"

#include <fstream>

#include "base/activity.hpp"
#include "experiment/formula_keys.hpp"
#include "input/fit_files.hpp"
#include "numerics/algebra/products.hpp"
#include "sampling/gaussian_of_draws.hpp"
#include "target/library_potential.hpp"
#include "target/wells/local_well.hpp"

namespace gaussgap {
namespace {

Vector given_mean(const Table& certify, const Names& names) {
  const Index size = std::ssize(names);
  if (!certify.value("mean").is<std::string>()) return certify.vector("mean", size);
  const std::filesystem::path path = certify.file("mean");
  const Matrix values =
      blaming(certify, "mean", [&] { return read_labelled_numbers(path, names); });
  if (values.size() != size || std::min(values.rows(), values.cols()) != 1) {
    throw certify.error("mean",
                        fmt::format("must name a row or a column of {} numbers, not {} x {}", size,
                                    values.rows(), values.cols()));
  }
  return values.reshaped();
}

Matrix given_covariance(const Table& certify, const Names& names) {
  const Index size = std::ssize(names);
  if (!certify.value("covariance").is<std::string>()) return certify.covariance("covariance", size);
  const std::filesystem::path path = certify.file("covariance");
  Matrix values =
      blaming(certify, "covariance", [&] { return read_labelled_numbers(path, names); });
  if (values.size() == size && std::min(values.rows(), values.cols()) == 1) {
    values = Matrix(Vector(values.reshaped()).asDiagonal());
  }
  if (values.rows() != size || values.cols() != size) {
    throw certify.error("covariance",
                        fmt::format("must name {0} variances or a {0} x {0} matrix, not {1} x {2}",
                                    size, values.rows(), values.cols()));
  }
  // Each half of the matrix may have been rounded on its own.
  constexpr double rounding_in_a_file = 1e-4;
  const Vector sds = values.diagonal().cwiseAbs().cwiseSqrt();
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) {
      if (std::abs(values(i, j) - values(j, i)) <= rounding_in_a_file * sds[i] * sds[j]) continue;
      throw certify.error(
          "covariance",
          fmt::format("names a matrix that is not symmetric in {} and {}", names[j], names[i]));
    }
  }
  values = symmetric_part(values);
  if (!cholesky(values)) {
    throw certify.error("covariance",
                        "names a matrix that is not positive definite; it may need more digits");
  }
  return values;
}

Gaussian laplace_approximation(const Dynamics& dynamics, const FactoredGaussian& optimum) {
  report_activity("finding the mode");
  const Index size = dynamics.dimension();
  double evaluations = 0;
  const std::optional<Well> mode = well_search::descend_to_well(
      *dynamics.potential(), dynamics.beta(), optimum.mean, evaluations);
  if (mode) {
    Matrix hessian(size, size);
    dynamics.potential()->hessian(Matrix(mode->place.transpose()),
                                  Eigen::Map<Matrix>(hessian.data(), 1, size * size));
    // In the optimum's coordinates, where the target's scales cannot hide each other.
    Matrix half(size, size);
    multiply_rows(hessian, optimum.factor, half);
    hessian.setZero();
    add_cross_products(optimum.factor, half, hessian);
    if (hessian.allFinite()) {
      // Beyond this ratio to the optimum's, a curvature is that of rounding or of a funnel's neck.
      constexpr double most_unlike = 1e10;
      const SymmetricEigen axes = symmetric_eigen(dynamics.beta() * hessian);
      if (axes.values[0] > 1 / most_unlike && axes.values[size - 1] < most_unlike) {
        FactoredGaussian law{mode->place, half};
        multiply_rows(optimum.factor, axes.with_values(axes.values.cwiseSqrt().cwiseInverse()),
                      law.factor);
        return {law.mean, law.moments().covariance};
      }
    }
  }
  throw ComputeError(
      "there is no Laplace approximation to certify: the target has no mode with a finite, "
      "positive curvature near the optimum, as in a funnel, at a kink or on a flat bottom");
}

}  // namespace

Key certify_key() {
  return Key::table(
             "certify",
             {Key{"mean", "reals or file", "Its mean, or a CSV or `.npy` file of it"},
              Key{"covariance", "covariance or file", "Its covariance, or such a file of it"},
              Key{"draws", "file", "In place of those two, draws of it, such as CmdStan's CSV"}},
             "A fit from elsewhere, which the summary and the verdict then lead with; or "
             "`\"laplace\"`")
      .with_type("table or text");
}

GivenFit::GivenFit(const Table& posterior, const Potential& potential, const Names& names) {
  if (!posterior.value("certify").is<Value::Entries>()) {
    const Value& value = posterior.value("certify");
    if (!value.is<std::string>() || in_lower_case(value.as<std::string>()) != "laplace") {
      throw posterior.error("certify",
                            "must be \"laplace\", { draws = FILE }, or a table of `mean` and "
                            "`covariance`");
    }
    subject_ = "The Laplace approximation";
    return;
  }
  const Table certify = posterior.table("certify");
  if (!certify.has("draws")) {
    const Vector mean = given_mean(certify, names);
    law_.emplace(mean, given_covariance(certify, names));
  } else if (certify.has("mean") || certify.has("covariance")) {
    throw certify.error("draws", "cannot be given together with `mean` or `covariance`");
  } else {
    read_draws(certify, potential, names);
  }
}

void GivenFit::read_draws(const Table& certify, const Potential& potential, const Names& names) {
  const std::filesystem::path path = certify.file("draws");
  const LibraryPotential* model = compiled_model_of(potential);
  const Names parameters = model != nullptr ? model->constrained_names(false) : Names();
  const Names& columns = parameters.empty() ? names : parameters;
  const sampling::RecoveredGaussian found = blaming(certify, "draws", [&] {
    std::ifstream text(path);
    const FitDraws draws = read_fit_draws(CsvTable::read(path, columns[0]), text, columns);
    Matrix points = draws.values;
    if (!parameters.empty()) points.resize(points.rows(), std::ssize(names));
    for (Index row = 0; row < points.rows() && !parameters.empty(); ++row) {
      try {
        points.row(row) = model->unconstrained(draws.values.row(row));
      } catch (const InputError& error) {
        throw InputError("{}, line {}: {}", path.string(), draws.lines[row], error.what());
      }
    }
    const Index count = points.rows() - (draws.first_is_mean ? 1 : 0);
    sampling::DrawnFit fit{.points = points.bottomRows(count), .independent = draws.mean_field};
    if (draws.log_densities.size() > 0) fit.log_densities = draws.log_densities.tail(count);
    if (draws.first_is_mean) fit.mean = points.row(0);
    return sampling::gaussian_of_draws(fit);
  });
  law_.emplace(found.law.mean, found.law.covariance);
  noise_ = found.noise;
  if (noise_ > 0) subject_ = "The Gaussian of the given draws";
}

Gaussian GivenFit::law(const Dynamics& dynamics, const FactoredGaussian& optimum,
                       const Communicator& ranks) const {
  std::optional<Gaussian> found = law_;
  if (!found) ranks.agree([&] { found = laplace_approximation(dynamics, optimum); });
  return std::move(*found);
}

}  // namespace gaussgap
