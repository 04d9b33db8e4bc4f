#include "cmdstan/glue.hpp"

namespace gaussgap::cmdstan {
namespace {

constexpr std::string_view c_interface = R"cpp(
  // Stan's tolerance for a simplex and the like, as a variable: draws from a file are rounded.
#define STAN_MATH_PRIM_ERR_CONSTRAINT_TOLERANCE_HPP
  namespace stan::math {
  constexpr double usual_tolerance = 1e-8;
  double CONSTRAINT_TOLERANCE = usual_tolerance;
  }  // namespace stan::math

#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>
#include <stan/io/json/json_data.hpp>

  namespace {

  using Names = std::vector<std::string>;
  using Values = Eigen::VectorXd;

  std::string joined(const Names& names) {
    std::string list;
    for (const std::string& name : names) list += (list.empty() ? "" : ",") + name;
    return list;
  }

  struct Model {
    Model(std::istream& json, unsigned seed) {
      stan::json::json_data data(json);
      program.reset(&new_model(data, seed, nullptr));
      Names names;
      program->unconstrained_param_names(names, false, false);
      size = static_cast<int>(names.size());
      free_names = joined(names);
      for (const bool transformed : {false, true}) {
        names.clear();
        program->constrained_param_names(names, transformed, false);
        written_size[transformed] = static_cast<int>(names.size());
        written_names[transformed] = joined(names);
      }
      variables.resize(size);
    }

    double differentiate(const double* point, double* gradient) {
      stan::math::recover_memory();
      for (int i = 0; i < size; ++i) variables[i] = point[i];
      stan::math::var density = program->log_prob_propto_jacobian(variables, nullptr);
      density.grad();
      for (int i = 0; i < size; ++i) gradient[i] = variables[i].adj();
      return density.val();
    }

    std::unique_ptr<stan::model::model_base> program;
    int size;
    std::string free_names;
    // Without and with the transformed parameters.
    int written_size[2];
    std::string written_names[2];
    Eigen::Matrix<stan::math::var, Eigen::Dynamic, 1> variables;
    decltype(stan::services::util::create_rng(0, 0)) random = stan::services::util::create_rng(0, 0);
  };

  template <class Work>
  int guarded(char** message, const Work& work) {
    try {
      work();
      return 0;
    } catch (const std::exception& error) {
      *message = strdup(error.what());
      return -1;
    }
  }

  }  // namespace

#pragma GCC visibility push(default)
  extern "C" {

  extern const int bs_major_version = 2;

  void* bs_model_construct(const char* data, unsigned seed, char** message) {
    Model* model = nullptr;
    guarded(message, [&] {
      const std::string given = data != nullptr ? data : "";
      const std::size_t first = given.find_first_not_of(" \t\r\n");
      std::stringstream json;
      if (first == std::string::npos) {
        json << "{}";
      } else if (given[first] == '{') {
        json << given;
      } else if (!(json << std::ifstream(given).rdbuf())) {
        throw std::runtime_error(given + " is empty, or cannot be read");
      }
      if (json.str().rfind("\xEF\xBB\xBF", 0) == 0) json.ignore(3);
      model = new Model(json, seed);
    });
    return model;
  }

  void bs_model_destruct(void* model) { delete static_cast<Model*>(model); }
  void bs_free_error_msg(char* message) { std::free(message); }
  int bs_param_unc_num(void* model) { return static_cast<Model*>(model)->size; }
  const char* bs_param_unc_names(void* model) {
    return static_cast<Model*>(model)->free_names.c_str();
  }
  int bs_param_num(void* model, bool transformed, bool) {
    return static_cast<Model*>(model)->written_size[transformed];
  }
  const char* bs_param_names(void* model, bool transformed, bool) {
    return static_cast<Model*>(model)->written_names[transformed].c_str();
  }

  int bs_log_density_gradient(void* model, bool, bool, const double* point, double* value,
                              double* gradient, char** message) {
    return guarded(message,
                   [&] { *value = static_cast<Model*>(model)->differentiate(point, gradient); });
  }

  // By central differences, since Stan's solvers have no second derivatives.
  int bs_log_density_hessian(void* handle, bool, bool, const double* point, double* value,
                             double* gradient, double* hessian, char** message) {
    return guarded(message, [&] {
      Model& model = *static_cast<Model*>(handle);
      const int size = model.size;
      std::vector<double> moved(point, point + size), above(size), below(size);
      std::fill_n(hessian, size * size, 0.0);
      for (int i = 0; i < size; ++i) {
        const double step = 1e-6 * std::max(std::abs(point[i]), 0.1);
        moved[i] = point[i] + step;
        model.differentiate(moved.data(), above.data());
        moved[i] = point[i] - step;
        model.differentiate(moved.data(), below.data());
        moved[i] = point[i];
        for (int j = 0; j < size; ++j) {
          const double half = (above[j] - below[j]) / (4 * step);
          hessian[i * size + j] += half;
          hessian[j * size + i] += half;
        }
      }
      *value = model.differentiate(point, gradient);
    });
  }

  int bs_param_constrain(void* handle, bool transformed, bool, const double* point, double* values,
                         void*, char** message) {
    return guarded(message, [&] {
      Model& model = *static_cast<Model*>(handle);
      Values free(model.size), written;
      std::copy_n(point, model.size, free.data());
      model.program->write_array(model.random, free, written, transformed, false, nullptr);
      std::copy_n(written.data(), model.written_size[transformed], values);
    });
  }

  int bs_param_unconstrain(void* handle, const double* values, double* point, char** message) {
    stan::math::CONSTRAINT_TOLERANCE = 1e-4;
    const int status = guarded(message, [&] {
      Model& model = *static_cast<Model*>(handle);
      Values written(model.written_size[false]), free;
      std::copy_n(values, written.size(), written.data());
      model.program->unconstrain_array(written, free, nullptr);
      std::copy_n(free.data(), model.size, point);
    });
    stan::math::CONSTRAINT_TOLERANCE = stan::math::usual_tolerance;
    return status;
  }
  }
#pragma GCC visibility pop
)cpp";

constexpr std::string_view observer_of_one_thread = R"cpp(
#pragma once
  namespace tbb {
  struct task_scheduler_observer {
    void observe(bool) {}
  };
  }  // namespace tbb
)cpp";

constexpr std::string_view map_of_one_thread = R"cpp(
#pragma once
#include <unordered_map>
  namespace tbb {
  template <class... Arguments>
  using concurrent_unordered_map = std::unordered_map<Arguments...>;
  }
)cpp";

}  // namespace

const std::array<GlueFile, 3> glue_files{{{"interface.cpp", c_interface},
                                          {"tbb/task_scheduler_observer.h", observer_of_one_thread},
                                          {"tbb/concurrent_unordered_map.h", map_of_one_thread}}};

}  // namespace gaussgap::cmdstan
