/* V = x^2 / 2 with a narrow well at 37.3, behind BridgeStan's C interface. A library can only be
 * sampled, so a declared alpha = 1 is not refuted in advance. */
#include <math.h>
#include <stdbool.h>

const int bs_major_version = 2;
static int model;

int* bs_model_construct(const char* data, unsigned int seed, char** error) { return &model; }
void bs_model_destruct(int* unused) {}
void bs_free_error_msg(char* error) {}
int bs_param_unc_num(const int* unused) { return 1; }
const char* bs_param_unc_names(const int* unused) { return "x"; }

int bs_log_density_gradient(const int* unused, bool propto, bool jacobian, const double* x,
                            double* value, double* gradient, char** error) {
  const double offset = *x - 37.3;
  const double well = 30 * exp(-2000 * offset * offset);
  *value = well - *x * *x / 2;
  *gradient = -4000 * offset * well - *x;
  return 0;
}

int bs_log_density_hessian(const int* unused, bool propto, bool jacobian, const double* x,
                           double* value, double* gradient, double* hessian, char** error) {
  const double offset = *x - 37.3;
  *hessian = 12e4 * (4000 * offset * offset - 1) * exp(-2000 * offset * offset) - 1;
  return bs_log_density_gradient(unused, propto, jacobian, x, value, gradient, error);
}
