#pragma once

#include <cmath>
#include <functional>
#include <random>

#include "fokker_planck/solver.hpp"
#include "grid/rows.hpp"
#include "target/formula_potential.hpp"

// Small problems for the tests, and a reference solver that shares no code with the product's.
namespace gaussgap::fokker_planck {

inline std::shared_ptr<const Dynamics> langevin(const std::string& potential, Index dimension,
                                                double beta = 1) {
  return std::make_shared<Langevin>(std::make_shared<FormulaPotential>(potential, dimension), beta);
}

/// A drift and a diagonal diffusion, given one component at a time.
class PointwiseDynamics final : public Dynamics {
 public:
  using Component = std::function<double(Index axis, const Vector& point, double time)>;

  PointwiseDynamics(Index dimension, Component drift, Component diffusion, bool moving)
      : dimension_(dimension),
        drift_(std::move(drift)),
        diffusion_(std::move(diffusion)),
        moving_(moving) {}

  Index dimension() const override { return dimension_; }
  void drift(const PointsIn& points, double time, MatrixOut drifts) const override {
    fill(drift_, points, time, drifts);
  }
  void diffusion(const PointsIn& points, double time, MatrixOut diagonals) const override {
    fill(diffusion_, points, time, diagonals);
  }
  void jacobian(const PointsIn& /*points*/, double /*time*/,
                MatrixOut /*jacobians*/) const override {
    throw std::logic_error("a grid needs no Jacobian");
  }
  std::optional<Matrix> constant_diffusion() const override { return std::nullopt; }
  bool depends_on_time() const override { return moving_; }
  const Constants& constants() const override { return constants_; }
  Regularity regularity() const override { return {}; }

 private:
  void fill(const Component& component, const PointsIn& points, double time, MatrixOut& out) const {
    Vector point(dimension_);
    for (Index i = 0; i < points.rows(); ++i) {
      point = points.row(i).transpose();
      for (Index k = 0; k < dimension_; ++k) out(i, k) = component(k, point, time);
    }
  }

  Index dimension_;
  Component drift_;
  Component diffusion_;
  bool moving_;
  Constants constants_;
};

inline std::shared_ptr<const Dynamics> drift(Index dimension, PointwiseDynamics::Component field,
                                             double diffusion, bool moving = false) {
  return std::make_shared<PointwiseDynamics>(
      dimension, std::move(field), [=](Index, const Vector&, double) { return diffusion; }, moving);
}

inline Grid cube(Index dimension, double half_width, Index cells,
                 Boundary boundary = Boundary::reflecting) {
  return {std::vector<Axis>(dimension, {-half_width, half_width, cells, boundary})};
}

/// Has a period of 2 along every axis, and no symmetry.
inline std::string wavy_potential(Index dimension) {
  std::string text = "0";
  for (Index k = 0; k < dimension; ++k) {
    text += fmt::format(" + sin(pi*x{0} + {0}.3) + 0.5*cos(pi*(x{0} - 2*x{1}))", k,
                        (k + 1) % dimension);
  }
  return text;
}

inline Grid random_grid(std::mt19937& random, Index dimension, Index most_cells) {
  Grid grid = cube(dimension, 1, 1);
  for (Axis& axis : grid.axes) {
    axis.cells = 1 + static_cast<Index>(random() % most_cells);
    axis.boundary = random() % 2 == 0 ? Boundary::periodic : Boundary::reflecting;
  }
  return grid;
}

inline Gaussian round_gaussian(Index dimension, double mean, double variance) {
  return {Vector::Constant(dimension, mean), variance * Matrix::Identity(dimension, dimension)};
}

inline std::vector<double> whole(const Field& field) {
  return field.values_on(Box::of(field.grid()));
}

inline double l1(const std::vector<double>& first, const std::vector<double>& second) {
  double sum = 0;
  for (std::size_t i = 0; i < first.size(); ++i) sum += std::abs(first[i] - second.at(i));
  return sum;
}

/// The master equation of a potential as a list of jumps, solved by many short Taylor steps.
class ReferenceChain {
 public:
  ReferenceChain(const Dynamics& dynamics, const Grid& grid,
                 RateScheme scheme = RateScheme::scharfetter_gummel) {
    Vector potential(grid.size());
    dynamics.potential()->value(cell_centres(grid, {0, grid.size()}), potential);
    const Box box = Box::of(grid);
    for_each_cell(box, [&](const Cell& cell) {
      double exit = 0;
      for (Index k = 0; k < box.dimension; ++k) {
        for (const Index shift : {-1, 1}) {
          Cell other = cell;
          other[k] = (cell[k] + shift + box.count[k]) % box.count[k];
          if (other[k] != cell[k] + shift && !grid.axes[k].periodic()) continue;
          const double z =
              dynamics.beta() * (potential[box.offset(other)] - potential[box.offset(cell)]);
          const double fitted = z == 0 ? 1 : z / std::expm1(z);
          const double factor = scheme == RateScheme::midpoint ? std::exp(-z / 2) : fitted;
          jumps_.push_back({box.offset(cell), box.offset(other),
                            factor / dynamics.beta() / std::pow(grid.axes[k].spacing(), 2)});
          exit += jumps_.back().rate;
        }
      }
      largest_exit_ = std::max(largest_exit_, exit);
    });
  }

  std::vector<double> derivative(const std::vector<double>& mass) const {
    std::vector<double> change(mass.size());
    for (const Jump& jump : jumps_) {
      change[jump.from] -= jump.rate * mass[jump.from];
      change[jump.to] += jump.rate * mass[jump.from];
    }
    return change;
  }

  std::vector<double> advanced(std::vector<double> mass, double time) const {
    const auto steps = static_cast<Index>(largest_exit_ * time / 2) + 1;
    for (Index step = 0; step < steps; ++step) {
      std::vector<double> term = mass;
      for (int order = 1; order < 30; ++order) {
        term = derivative(term);
        const double factor = time / static_cast<double>(steps * order);
        for (std::size_t i = 0; i < mass.size(); ++i) mass[i] += term[i] *= factor;
      }
    }
    return mass;
  }

 private:
  struct Jump {
    Index from;
    Index to;
    double rate;
  };
  std::vector<Jump> jumps_;
  double largest_exit_ = 0;
};

}  // namespace gaussgap::fokker_planck
