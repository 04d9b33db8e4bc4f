#include "experiment/shared_start.hpp"

#include "experiment/formula_keys.hpp"
#include "input/array.hpp"
#include "numerics/special/normal.hpp"
#include "target/mixture_potential.hpp"

namespace gaussgap {
namespace {

Mixture read_samples(const Table& exact, Index dimension) {
  constexpr Index most_numbers = 20'000'000;
  const std::string name = read_array_name(exact, "samples");
  Matrix points = blaming(exact, "samples", [&] {
    return read_points(name, coordinate_symbols(dimension), most_numbers);
  });
  const Index count = points.rows();
  return {Vector::Constant(count, 1 / static_cast<double>(count)), std::move(points), {}};
}

}  // namespace

Key SharedStart::key() {
  return Key::table(
             "exact",
             {Key::table("mixture", mixture_keys(), "A mixture of Gaussians"),
              Key::table("uniform",
                         {Key{"lower", "reals", "Its lower corner"}.required(),
                          Key{"upper", "reals", "Its upper corner"}.required()},
                         "The uniform law on a box"),
              Key{"samples", "file",
                  "Equally likely points, one a row: CSV, .npy or FILE.h5:/dataset"}},
             "Where the exact flow, the samplers and the coupling start, in one of three forms")
      .by_rule("the Gaussian");
}

SharedStart::SharedStart(const Table& exact, Index dimension) {
  if (exact.keys().size() != 1) {
    throw exact.error("", "needs exactly one of `mixture`, `uniform` and `samples`");
  }
  if (exact.has("uniform")) {
    box_ = read_uniform(exact.table("uniform"), dimension);
    return;
  }
  mixture_ = std::make_shared<Mixture>(exact.has("samples")
                                           ? read_samples(exact, dimension)
                                           : read_mixture(exact.table("mixture"), dimension));
}

fokker_planck::Start SharedStart::on_grid() const {
  if (!mixture_) return box_;
  if (mixture_->covariances.empty())
    return fokker_planck::SampleStart{{mixture_, &mixture_->means}};
  const std::vector<Gaussian> components = mixture_->components();
  if (components.size() == 1) return components[0];
  return fokker_planck::DensityStart{
      std::make_shared<MixturePotential>(mixture_->weights, components)};
}

Moments SharedStart::moments() const {
  if (mixture_) return mixture_->moments();
  const Vector variances = (box_.upper - box_.lower).cwiseAbs2() / 12;
  return {(box_.lower + box_.upper) / 2, variances.asDiagonal()};
}

StartSpread SharedStart::spread() const {
  if (!mixture_) return StartSpread::of_box(box_.lower, box_.upper);
  StartSpread all{mixture_->means.transpose() * mixture_->weights};
  for (const Gaussian& component : mixture_->components()) {
    const StartSpread own = StartSpread::of(component);
    all.radius = std::max(all.radius, own.radius);
    all.variance = std::max(all.variance, own.variance);
  }
  constexpr double rounded_up = 1 + 1e-12;
  all.radius +=
      rounded_up * (mixture_->means.rowwise() - all.mean.transpose()).rowwise().norm().maxCoeff();
  return all;
}

void SharedStart::map_draws(const Gaussian& law, MatrixOut points) const {
  if (mixture_) return map_to_mixture(law, *mixture_, points);
  const Matrix normals =
      (points.rowwise() - law.mean().transpose()) * symmetric_root(law.precision());
  for (Index j = 0; j < points.cols(); ++j) {
    for (Index i = 0; i < points.rows(); ++i) {
      points(i, j) = std::lerp(box_.lower[j], box_.upper[j], normal_mass_below(normals(i, j)));
    }
  }
}

Keys mixture_keys() {
  return {Key::real("weights", Limits::non_negative(), "One a component; they need not sum to 1")
              .with_type("reals")
              .required(),
          Key{"means", "matrix", "One row a component"}.required(),
          Key{"covariances", "covariances", "One a component"}.required()};
}

Mixture read_mixture(const Table& table, std::optional<Index> dimension) {
  constexpr Index most_components = 1000;
  constexpr Index most_entries = 20'000'000;
  const Matrix means = table.matrix("means", dimension);
  const Index count = means.rows();
  if (count > most_components || means.cols() > most_dimensions ||
      means.size() * means.cols() > most_entries) {
    throw table.error("means", fmt::format("is past the limit of {} components, {} dimensions or "
                                           "{} entries in all the covariances",
                                           most_components, most_dimensions, most_entries));
  }
  Vector weights = table.vector("weights", count);
  if (weights.maxCoeff() == 0) throw table.error("weights", "must not all be zero");
  weights /= weights.maxCoeff();
  const std::vector<Matrix> covariances = table.covariances("covariances", count, means.cols());
  const Index kept = (weights.array() > 0).count();
  Mixture mixture{Vector(kept), Matrix(kept, means.cols()), {}};
  for (Index k = 0, row = 0; k < count; ++k) {
    if (weights[k] == 0) continue;
    mixture.weights[row] = weights[k] / weights.sum();
    mixture.means.row(row++) = means.row(k);
    mixture.covariances.push_back(covariances[k]);
  }
  return mixture;
}

fokker_planck::UniformStart read_uniform(const Table& table, Index dimension) {
  fokker_planck::UniformStart box{table.vector("lower", dimension),
                                  table.vector("upper", dimension)};
  if ((box.upper - box.lower).minCoeff() <= 0) {
    throw table.error("upper", "must be above `lower` along every axis");
  }
  return box;
}

std::string read_array_name(const Table& table, std::string_view key) {
  const std::string text = table.text(key);
  const std::size_t colon = std::min({text.find(".h5:"), text.find(".hdf5:"), text.size()});
  const std::size_t end = std::min(text.find(':', colon), text.size());
  std::string name = table.file(key, text.substr(0, end)).string() + text.substr(end);
  table.fill(key, {name});
  return name;
}

}  // namespace gaussgap
