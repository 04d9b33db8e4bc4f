/* A model behind BridgeStan's C interface: y ~ Poisson(exp(a)) with a ~ N(0, 1), and an independent
 * b ~ N(0, 1/4). Its data is {"y": COUNT}, as text or in a file. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef VERSION
#define VERSION 2
#endif
const int bs_major_version = VERSION;

typedef struct {
  double count;
} bs_model;

bs_model* bs_model_construct(const char* data, unsigned int seed, char** error_msg) {
  (void)seed;
  bs_model model;
  if (!data) data = "";
  FILE* file = fopen(data, "r");
  const int read = file ? fscanf(file, " { \"y\" : %lf", &model.count)
                        : sscanf(data, " { \"y\" : %lf", &model.count);
  if (file) fclose(file);
  if (read == 1) return memcpy(malloc(sizeof model), &model, sizeof model);
  if (error_msg) *error_msg = strdup("variable does not exist: y");
  return NULL;
}

void bs_model_destruct(bs_model* model) { free(model); }
void bs_free_error_msg(char* error_msg) { free(error_msg); }
int bs_param_unc_num(const bs_model* model) { return model ? 2 : 0; }
const char* bs_param_unc_names(const bs_model* model) { return model ? "a,b" : ""; }

int bs_log_density_gradient(const bs_model* model, bool propto, bool jacobian, const double* theta,
                            double* value, double* gradient, char** error_msg) {
  (void)propto;
  const double a = theta[0];
  const double b = theta[1];
  if (!jacobian || a > 50) {
    if (error_msg) *error_msg = strdup("the rate is too large");
    return -1;
  }
  *value = model->count * a - exp(a) - a * a / 2 - 2 * b * b;
  gradient[0] = model->count - exp(a) - a;
  gradient[1] = -4 * b;
  return 0;
}

int bs_log_density_hessian(const bs_model* model, bool propto, bool jacobian, const double* theta,
                           double* value, double* gradient, double* hessian, char** error_msg) {
  hessian[0] = -exp(theta[0]) - 1;
  hessian[1] = hessian[2] = 0;
  hessian[3] = -4;
  return bs_log_density_gradient(model, propto, jacobian, theta, value, gradient, error_msg);
}
