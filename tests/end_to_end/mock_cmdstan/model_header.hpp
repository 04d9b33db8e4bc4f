// As much of Stan's C++ as gaussgap's glue uses, around one model: mu ~ normal(y, 2) and
// sigma ~ lognormal(mu / 4, WIDTH), with the transformed parameter array pair = {sigma^2, 7}.
#include <cmath>
#include <istream>
#include <stdexcept>
#include <string>
#include <vector>

namespace Eigen {
constexpr int Dynamic = -1;
template <class Entry, int, int>
using Matrix = std::vector<Entry>;
using VectorXd = std::vector<double>;
}  // namespace Eigen

namespace stan::math {
inline void recover_memory() {}
struct var {
  var(double value = 0) : value(value) {}
  double val() const { return value; }
  double adj() const { return slope; }
  void grad() {}
  double value;
  double slope = 0;
};
}  // namespace stan::math

namespace stan::services::util {
inline int create_rng(int, int) { return 0; }
}  // namespace stan::services::util

namespace stan::json {
struct json_data {
  explicit json_data(std::istream& text) {
    if (!(text.ignore(100, ':') >> y)) throw std::runtime_error("variable does not exist; name=y");
  }
  double y;
};
}  // namespace stan::json

namespace stan::model {
struct model_base {
  using Names = std::vector<std::string>;
  using Values = Eigen::VectorXd;

  void unconstrained_param_names(Names& names, bool, bool) const { names = {"mu", "sigma"}; }
  void constrained_param_names(Names& names, bool transformed, bool) const {
    names = {"mu", "sigma", "pair.1", "pair.2"};
    names.resize(transformed ? 4 : 2);
  }
  math::var log_prob_propto_jacobian(std::vector<math::var>& x, std::ostream*) const {
    if (y < -100) throw std::domain_error("index 9 out of range");
    const double first = (x[0].value - y) / 2;
    const double second = (x[1].value - x[0].value / 4) / WIDTH;
    x[0].slope = second / (4 * WIDTH) - first / 2;
    x[1].slope = -second / WIDTH;
    return -(first * first + second * second) / 2;
  }
  void write_array(int, Values& free, Values& written, bool, bool, std::ostream*) const {
    written = {free[0], std::exp(free[1]), std::exp(2 * free[1]), 7};
  }
  void unconstrain_array(const Values& written, Values& free, std::ostream*) const {
    if (written[1] < 0) throw std::domain_error("sigma is negative");
    free = {written[0], std::log(written[1])};
  }

  double y;
};
}  // namespace stan::model

inline stan::model::model_base& new_model(stan::json::json_data& data, unsigned, std::ostream*) {
  return *new stan::model::model_base{data.y};
}
