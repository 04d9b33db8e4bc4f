#include "target/library_potential.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

namespace gaussgap {
namespace {

thread_local std::string last_model_message;

std::vector<std::string> split_names(const char* list) {
  std::vector<std::string> names;
  std::istringstream text(list != nullptr ? list : "");
  for (std::string name; std::getline(text, name, ',');) names.push_back(name);
  return names;
}

}  // namespace

class LibraryPotential::Model {
 public:
  Model(const std::filesystem::path& path, const std::string& data) : library_(open(path)) {
    const int version = *symbol<const int>("bs_major_version");
    if (version != 2) {
      throw InputError("it has version {} of BridgeStan's interface, and 2 is needed", version);
    }
    gradient_ = symbol<Gradient>("bs_log_density_gradient");
    hessian_ = symbol<Hessian>("bs_log_density_hessian");
    free_message_ = symbol<void(char*)>("bs_free_error_msg");
    const auto destruct = symbol<void(void*)>("bs_model_destruct");
    char* message = nullptr;
    // A fixed seed, so that every rank has the same transformed data.
    model_ = {symbol<void*(const char*, unsigned, char**)>("bs_model_construct")(
                  data.empty() ? nullptr : data.c_str(), 1, &message),
              destruct};
    const std::unique_ptr<char, void (*)(char*)> reason(message, free_message_);
    if (!model_) {
      throw InputError("its model cannot be made from {}: {}",
                       data.empty() ? "no data" : "the data",
                       reason ? reason.get() : "no reason is given");
    }
    size = symbol<int(const void*)>("bs_param_unc_num")(model_.get());
    // Small hand-written models often leave the rest out.
    if (const auto list = optional_symbol<const char*(const void*)>("bs_param_unc_names")) {
      names = split_names(list(model_.get()));
    }
    const auto list = optional_symbol<const char*(const void*, bool, bool)>("bs_param_names");
    constrain_ = optional_symbol<Constrain>("bs_param_constrain");
    unconstrain_ = optional_symbol<Unconstrain>("bs_param_unconstrain");
    if (list == nullptr || constrain_ == nullptr || unconstrain_ == nullptr) return;
    parameter_names = split_names(list(model_.get(), false, false));
    names_with_transformed = split_names(list(model_.get(), true, false));
  }

  /// The log density up to a constant and its derivatives; `hessian` may be null.
  bool evaluate(const double* point, double* value, double* gradient, double* hessian) const {
    return succeeds([&](char** message) {
      return hessian == nullptr
                 ? gradient_(model_.get(), true, true, point, value, gradient, message)
                 : hessian_(model_.get(), true, true, point, value, gradient, hessian, message);
    });
  }

  bool constrain(const double* point, bool transformed, double* values) const {
    return succeeds([&](char** message) {
      return constrain_(model_.get(), transformed, false, point, values, nullptr, message);
    });
  }

  bool unconstrain(const double* values, double* point) const {
    return succeeds(
        [&](char** message) { return unconstrain_(model_.get(), values, point, message); });
  }

  int size = 0;
  std::vector<std::string> names;
  std::vector<std::string> parameter_names;
  std::vector<std::string> names_with_transformed;

 private:
  using Gradient = int(const void*, bool, bool, const double*, double*, double*, char**);
  using Hessian = int(const void*, bool, bool, const double*, double*, double*, double*, char**);
  using Constrain = int(const void*, bool, bool, const double*, double*, void*, char**);
  using Unconstrain = int(const void*, const double*, double*, char**);
  using Library = std::unique_ptr<void, int (*)(void*)>;

  static Library open(const std::filesystem::path& path) {
    // Stan's runtime leaves destructors to run at exit, so its code must stay mapped.
    Library library(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE), dlclose);
    if (library) return library;
    const std::string reason = dlerror();
    const bool too_new =
        reason.find("GLIBCXX") != reason.npos || reason.find("CXXABI") != reason.npos;
    throw InputError(
        "it cannot be loaded: {}{}", reason,
        too_new ? ". It needs a newer C++ library than the one that gaussgap runs with, as happens "
                  "with conda's compiler and conda's TBB. Use kind = \"stan\" with GAUSSGAP_CXX "
                  "unset, which takes the compiler that built gaussgap"
                : "");
  }

  template <class Type>
  Type* optional_symbol(const char* name) const {
    return reinterpret_cast<Type*>(dlsym(library_.get(), name));
  }

  template <class Type>
  Type* symbol(const char* name) const {
    if (Type* address = optional_symbol<Type>(name)) return address;
    throw InputError("it lacks {} of BridgeStan's C interface", name);
  }

  template <class Call>
  bool succeeds(const Call& call) const {
    char* message = nullptr;
    const int status = call(&message);
    const std::unique_ptr<char, void (*)(char*)> owned(message, free_message_);
    if (status != 0 && owned) last_model_message = owned.get();
    return status == 0;
  }

  Library library_;
  std::unique_ptr<void, void (*)(void*)> model_{nullptr, nullptr};
  void (*free_message_)(char*) = nullptr;
  Gradient* gradient_ = nullptr;
  Hessian* hessian_ = nullptr;
  Constrain* constrain_ = nullptr;
  Unconstrain* unconstrain_ = nullptr;
};

LibraryPotential::LibraryPotential(const std::filesystem::path& library, const std::string& data)
    : model_(std::make_unique<Model>(library, data)), dimension_(model_->size) {
  if (dimension_ < 1) throw InputError("its model has no parameters");
  constants_.why_missing = "nothing can be proved of a compiled model";
}

LibraryPotential::~LibraryPotential() = default;

void LibraryPotential::value_and_gradient(const PointsIn& points, VectorOut values,
                                          MatrixOut gradients) const {
  Vector point(dimension_);
  Vector slope(dimension_);
  for (Index k = 0; k < points.rows(); ++k) {
    point = points.row(k);
    double log_density = 0;
    const bool accepted = model_->evaluate(point.data(), &log_density, slope.data(), nullptr);
    values(k) = accepted ? -log_density : NAN;
    if (!std::isfinite(values(k))) slope.setConstant(NAN);
    gradients.row(k) = -slope;
  }
}

void LibraryPotential::hessian(const PointsIn& points, MatrixOut hessians) const {
  Vector point(dimension_);
  Vector slope(dimension_);
  Vector curvature(dimension_ * dimension_);
  for (Index k = 0; k < points.rows(); ++k) {
    point = points.row(k);
    double log_density = 0;
    if (!model_->evaluate(point.data(), &log_density, slope.data(), curvature.data())) {
      curvature.setConstant(NAN);
    }
    hessians.row(k) = -curvature;
  }
}

std::vector<std::string> LibraryPotential::coordinate_names() const {
  return std::ssize(model_->names) == dimension_ ? model_->names : std::vector<std::string>();
}

std::vector<std::string> LibraryPotential::constrained_names(bool transformed) const {
  return transformed ? model_->names_with_transformed : model_->parameter_names;
}

Matrix LibraryPotential::constrained(const PointsIn& points, bool transformed) const {
  Vector point(dimension_);
  Vector row(std::ssize(transformed ? model_->names_with_transformed : model_->parameter_names));
  Matrix values(points.rows(), row.size());
  for (Index k = 0; k < points.rows(); ++k) {
    point = points.row(k);
    if (!model_->constrain(point.data(), transformed, row.data())) row.setConstant(NAN);
    values.row(k) = row;
  }
  return values;
}

Vector LibraryPotential::unconstrained(const Vector& values) const {
  Vector point(dimension_);
  if (!model_->unconstrain(values.data(), point.data())) {
    throw InputError("the model rejects it: {}", std::exchange(last_model_message, ""));
  }
  if (!point.allFinite()) throw InputError("it lies on a bound of the model's parameters");
  return point;
}

// The interface does not name the transforms, so they are told by their values at two points.
std::vector<std::string> LibraryPotential::coordinate_labels() const {
  std::vector<std::string> labels = coordinate_names();
  const std::vector<std::string>& parameters = model_->parameter_names;
  if (labels.empty() || parameters.empty()) return labels;
  Matrix probes(2, dimension_);
  probes << Vector::LinSpaced(dimension_, 0.3, 0.7).transpose(),
      Vector::LinSpaced(dimension_, -0.9, -0.2).transpose();
  const Matrix values = constrained(probes, false);
  for (Index i = 0; i < dimension_; ++i) {
    const Index place = std::ranges::find(parameters, labels[i]) - parameters.begin();
    const auto gives = [&](const Vector& expected) {
      return place < values.cols() && values.col(place).isApprox(expected, 1e-10);
    };
    const Eigen::ArrayXd free = probes.col(i);
    if (gives(free)) continue;
    const char* transform = gives(free.exp())                ? "log"
                            : gives(1 / (1 + (-free).exp())) ? "logit"
                                                             : "unconstrained";
    labels[i] = fmt::format("{}({})", transform, labels[i]);
  }
  return labels;
}

void LibraryPotential::declare(const Declared& declared) {
  constants_ = with_declared(constants_, declared, [this] { return opaque_suspect(*this); });
}

std::string take_library_remark(const Communicator& ranks) {
  std::string message = std::exchange(last_model_message, "");
  const int first = static_cast<int>(ranks.min(message.empty() ? ranks.size() : ranks.rank()));
  if (first == ranks.size()) return "";
  ranks.broadcast(message, first);
  return "The model rejected a point, last with the message: " +
         message.substr(0, message.find_last_not_of(" \r\n") + 1);
}

proof::Suspect opaque_suspect(const Potential& potential) {
  const Index dimension = potential.dimension();
  proof::Suspect suspect{
      .dimension = dimension,
      .pairs = 4000,
      .jacobians = std::min<Index>(2000 / dimension, 1e8 / std::pow(dimension, 3))};
  suspect.field = [&potential](const PointsIn& points, const MatrixOut& values) {
    potential.gradient(points, values);
  };
  suspect.jacobian = [&potential](const PointsIn& points, const MatrixOut& values) {
    potential.hessian(points, values);
  };
  suspect.enclose = [&potential, dimension](const Vector& x) {
    constexpr Index probes = 7;
    Matrix points(probes, dimension);
    for (Index k = 0; k < probes; ++k) {
      for (Index i = 0; i < dimension; ++i) {
        const auto phase = static_cast<double>(k * (i + 1) * (k + i + 2));
        points(k, i) = x(i) + 1e-12 * (1 + std::abs(x(i))) * std::sin(phase);
      }
    }
    Matrix values(probes, dimension);
    potential.gradient(points, values);
    std::vector<Interval> box;
    for (Index i = 0; i < dimension; ++i) {
      const double value = values(0, i);
      const double doubt =
          30 * (values.col(i).array() - value).abs().sum() + 1e-10 * std::abs(value);
      box.push_back({value - doubt, value + doubt});
    }
    return box;
  };
  return suspect;
}

}  // namespace gaussgap
