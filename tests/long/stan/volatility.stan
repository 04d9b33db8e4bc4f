// GARCH(1, 1), with flat priors over the stationary region.
data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  real level;
  real<lower=0> base;
  real<lower=0, upper=1> shock;
  real<lower=0, upper=1 - shock> memory;
}
model {
  vector[N] variances;
  variances[1] = 0.25;
  for (n in 2 : N) {
    variances[n] = base + shock * square(y[n - 1] - level) + memory * variances[n - 1];
  }
  y ~ normal(level, sqrt(variances));
}
