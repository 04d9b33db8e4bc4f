// Table's getters of vectors, matrices and Gaussians.
#include "input/table.hpp"

namespace gaussgap {

Vector Table::vector(std::string_view key, std::optional<Index> size) const {
  const Value::List list = items(key, size);
  if (list.empty()) throw error(key, "must not be empty");
  Vector numbers(std::ssize(list));
  for (Index i = 0; i < numbers.size(); ++i) numbers[i] = to_real(key, list[i]);
  return numbers;
}

Matrix Table::to_matrix(std::string_view key, const Value& item,
                        std::optional<Index> columns) const {
  if (!item.is<Value::List>() || item.as<Value::List>().empty()) {
    throw error(key, "must be a list of rows");
  }
  const auto& rows = item.as<Value::List>();
  Matrix matrix;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    // In one dimension a row may be a bare number.
    const Value::List row =
        rows[i].is<Value::List>() ? rows[i].as<Value::List>() : Value::List{rows[i]};
    if (i == 0) matrix.resize(std::ssize(rows), columns.value_or(std::ssize(row)));
    if (row.empty()) throw error(key, fmt::format("has nothing in row {}", i + 1));
    if (std::ssize(row) != matrix.cols()) {
      throw error(key, fmt::format("must have {} numbers in each row, but row {} has {}",
                                   matrix.cols(), i + 1, row.size()));
    }
    for (Index j = 0; j < matrix.cols(); ++j) matrix(i, j) = to_real(key, row[j]);
  }
  return matrix;
}

Matrix Table::matrix(std::string_view key, std::optional<Index> columns) const {
  return to_matrix(key, value(key), columns);
}

Matrix Table::to_covariance(std::string_view key, const Value& item, Index dimension,
                            bool singular) const {
  Matrix given = item.is<Value::List>() ? to_matrix(key, item, {})
                                        : Matrix::Constant(dimension, 1, to_real(key, item));
  if (given.rows() != dimension || (given.cols() != 1 && given.cols() != dimension)) {
    throw error(key, fmt::format("must be a number, a list of {0} or a {0} x {0} matrix, not "
                                 "{1} x {2}",
                                 dimension, given.rows(), given.cols()));
  }
  if (given.cols() == 1) given = Matrix(given.col(0).asDiagonal());
  for (Index i = 0; i < dimension; ++i) {
    for (Index j = 0; j < i; ++j) {
      // A matrix that another program inverted is symmetric only to rounding.
      if (std::abs(given(i, j) - given(j, i)) >
          1e-9 * std::sqrt(std::abs(given(i, i) * given(j, j)))) {
        throw error(key, fmt::format("must be symmetric, but holds {} and {} at [{}][{}] and its "
                                     "mirror",
                                     given(i, j), given(j, i), i, j));
      }
    }
  }
  given = symmetric_part(given);
  const Vector spectrum = symmetric_eigenvalues(given);
  const bool accepted = singular ? spectrum[0] >= -1e-14 * spectrum[dimension - 1]
                                 : spectrum[0] > 0 && cholesky(given).has_value();
  if (!accepted) {
    throw error(key, fmt::format("must be positive {}definite, but has the eigenvalue {:g}",
                                 singular ? "semi" : "", spectrum[0]));
  }
  return given;
}

Matrix Table::covariance(std::string_view key, Index dimension, bool singular) const {
  return to_covariance(key, value(key), dimension, singular);
}

std::vector<Matrix> Table::covariances(std::string_view key, Index count, Index dimension) const {
  std::vector<Matrix> matrices;
  for (const Value& item : items(key, count)) {
    matrices.push_back(to_covariance(key, item, dimension, false));
  }
  return matrices;
}

Gaussian Table::gaussian(std::optional<Index> dimension) const {
  const Vector mean = vector("mean", dimension);
  if (mean.size() > most_dimensions) {
    throw error("mean", fmt::format("has {} entries, past the limit of {} dimensions", mean.size(),
                                    most_dimensions));
  }
  return {mean, covariance("covariance", mean.size())};
}

}  // namespace gaussgap
