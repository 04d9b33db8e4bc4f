// A straight line with unknown noise. A huge scale makes a prior flat.
data {
  int<lower=0> N;
  vector[N] x;
  vector[N] y;
  vector[2] prior_mean;
  vector<lower=0>[2] prior_sd;
  real<lower=0> noise_scale;
}
parameters {
  vector[2] beta;
  real<lower=0> sigma;
}
model {
  beta ~ normal(prior_mean, prior_sd);
  sigma ~ cauchy(0, noise_scale);
  y ~ normal(beta[1] + beta[2] * x, sigma);
}
