#include "bracket/map_path.hpp"

#include "numerics/algebra/polynomial.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/special/chebyshev.hpp"
#include "numerics/special/splines.hpp"

namespace gaussgap::bracket {

const std::vector<double>& time_term(int term) {
  static const std::array<std::vector<double>, time_terms> terms{{{0.5, -0.5, 0, 0, 0},
                                                                  {0.5, 0.5, 0, 0, 0},
                                                                  {-1, 0, 1, 0, 0},
                                                                  {0, -1, 0, 1, 0},
                                                                  {0, 0, -1, 0, 1}}};
  return terms[term];
}

Matrix time_term_values(const Vector& s, bool derivative) {
  Matrix values(s.size(), time_terms);
  for (int k = 0; k < time_terms; ++k) {
    const std::vector<double> term = derivative ? derivative_of(time_term(k)) : time_term(k);
    for (Index row = 0; row < s.size(); ++row) values(row, k) = value_at(term, s[row]);
  }
  return values;
}

const Vector& time_nodes() {
  static const Vector nodes = chebyshev_nodes(time_terms - 1);
  return nodes;
}

std::vector<Matrix> terms_through(const std::vector<Matrix>& values) {
  static const Matrix weights =
      solve(time_term_values(time_nodes()), Matrix::Identity(time_terms, time_terms));
  std::vector<Matrix> terms{values.front(), values.back()};
  for (int k = 2; k < time_terms; ++k) {
    Matrix& term = terms.emplace_back(Matrix::Zero(values[0].rows(), values[0].cols()));
    for (int node = 1; node < time_terms; ++node) {
      term += weights(k, node) * (values[node] - values[0]);
    }
  }
  return terms;
}

Matrix sum_of_terms(const std::vector<Matrix>& terms, double s, bool derivative) {
  const Matrix weights = time_term_values(Vector::Constant(1, s), derivative);
  Matrix sum = weights(0, 0) * terms[0];
  for (int k = 1; k < time_terms; ++k) sum += weights(0, k) * terms[k];
  return sum;
}

Index AxisBasis::size() const { return modes.size() == 0 ? spline_count(breaks) : modes.cols(); }

Matrix AxisBasis::values(const Vector& points, int derivative) const {
  Matrix splines = spline_values(breaks, points, derivative);
  if (modes.size() == 0) return splines;
  Matrix combined(points.size(), modes.cols());
  multiply_rows(splines, modes, combined);
  return combined;
}

Vector apply_along_axes(const std::array<const Matrix*, most_map_dimensions>& matrices,
                        int dimension, Vector tensor) {
  // Each product takes the last axis, and the transposition then makes it the first.
  for (int axis = dimension - 1; axis >= 0; --axis) {
    const Matrix& matrix = *matrices[axis];
    const Index others = tensor.size() / matrix.cols();
    const Matrix turned =
        Eigen::Map<const Matrix>(tensor.data(), others, matrix.cols()).transpose();
    tensor.resize(matrix.rows() * others);
    multiply_rows(matrix, turned, Eigen::Map<Matrix>(tensor.data(), matrix.rows(), others));
  }
  return tensor;
}

MapLayout::MapLayout(int dimension, MapForm form)
    : dimension(dimension),
      form(form),
      map_fields(form == MapForm::gradient ? 1 : dimension),
      fields(map_fields) {
  const auto place = [&](Channel channel, std::initializer_list<int> axes) {
    for (const int axis : axes) ++channel.powers[axis];
    const auto found = static_cast<int>(std::ranges::find(channels, channel) - channels.begin());
    if (found == std::ssize(channels)) channels.push_back(channel);
    return found;
  };
  const auto of_map = [&](int k, std::initializer_list<int> axes, bool in_time = false) {
    Channel channel{form == MapForm::gradient ? 0 : k, {}, in_time};
    if (form == MapForm::gradient) {
      channel.powers[k] = 1;
    } else if (std::ranges::any_of(axes, [&](int axis) { return axis > k; })) {
      return none;
    }
    return place(channel, axes);
  };
  for (int k = 0; k < dimension; ++k) {
    value[k] = of_map(k, {});
    for (int a = 0; a < dimension; ++a) slope[k][a] = of_map(k, {a});
  }
  first_order_channels = static_cast<int>(channels.size());
  for (int k = 0; k < dimension; ++k) {
    rate[k] = of_map(k, {}, true);
    for (int a = 0; a < dimension; ++a) {
      for (int b = 0; b < dimension; ++b) bend[k][a][b] = of_map(k, {a, b});
    }
  }
  for (int a = 0; a < dimension; ++a) {
    swirl[a][a] = swirl_slope[a][a] = none;
    for (int b = a + 1; b < dimension; ++b) {
      const Channel entry{fields++};
      swirl[a][b] = swirl[b][a] = place(entry, {});
      swirl_slope[a][b] = place(entry, {b});
      swirl_slope[b][a] = place(entry, {a});
    }
  }
}

void MapPath::persist(State& state) {
  bool is_gradient = form == MapForm::gradient;
  state.keep("is_gradient", is_gradient);
  form = is_gradient ? MapForm::gradient : MapForm::triangular;
  state.keep("origin", origin);
  state.keep("first_slope", first_slope);
  keep_list(state, "bases", bases, [&](AxisBasis& basis) {
    state.keep("breaks", basis.breaks);
    state.keep("modes", basis.modes);
  });
  keep_list(state, "steps", steps, [&](MapStep& step) {
    for (double* number : {&step.span.begin, &step.span.end, &step.estimate.integral,
                           &step.estimate.peak, &step.allowance}) {
      state.keep("number", *number);
    }
    keep_list(state, "terms", step.terms, [&](Fields& term) {
      state.keep("basis", term.basis);
      state.keep("coefficients", term.coefficients);
    });
    keep_list(state, "frame", step.frame, [&](Matrix& term) { state.keep("term", term); });
  });
}

}  // namespace gaussgap::bracket
