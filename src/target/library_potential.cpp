#include "target/library_potential.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

namespace gaussgap {
namespace {

thread_local std::string last_model_message;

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
    // Small hand-written models often leave the names out.
    const auto list =
        reinterpret_cast<const char* (*)(const void*)>(dlsym(library_.get(), "bs_param_unc_names"));
    if (const char* listed = list != nullptr ? list(model_.get()) : nullptr) names = listed;
  }

  /// The log density up to a constant and its derivatives; `hessian` may be null.
  bool evaluate(const double* point, double* value, double* gradient, double* hessian) const {
    char* message = nullptr;
    const int status =
        hessian == nullptr
            ? gradient_(model_.get(), true, true, point, value, gradient, &message)
            : hessian_(model_.get(), true, true, point, value, gradient, hessian, &message);
    const std::unique_ptr<char, void (*)(char*)> owned(message, free_message_);
    if (status != 0 && owned) last_model_message = owned.get();
    return status == 0;
  }

  int size = 0;
  std::string names;  ///< separated by commas

 private:
  using Gradient = int(const void*, bool, bool, const double*, double*, double*, char**);
  using Hessian = int(const void*, bool, bool, const double*, double*, double*, double*, char**);
  using Library = std::unique_ptr<void, int (*)(void*)>;

  static Library open(const std::filesystem::path& path) {
    // Stan's runtime leaves destructors to run at exit, so its code must stay mapped.
    Library library(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE), dlclose);
    if (!library) throw InputError("it cannot be loaded: {}", dlerror());
    return library;
  }

  template <class Type>
  Type* symbol(const char* name) const {
    void* address = dlsym(library_.get(), name);
    if (address == nullptr) throw InputError("it lacks {} of BridgeStan's C interface", name);
    return reinterpret_cast<Type*>(address);
  }

  Library library_;
  std::unique_ptr<void, void (*)(void*)> model_{nullptr, nullptr};
  void (*free_message_)(char*) = nullptr;
  Gradient* gradient_ = nullptr;
  Hessian* hessian_ = nullptr;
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
  std::vector<std::string> names;
  std::istringstream list(model_->names);
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  if (std::ssize(names) != dimension_) names.clear();
  return names;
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
