// Effects from one normal law, as they are or as multiples of its spread.
data {
  int<lower=0> J;
  vector[J] y;
  vector<lower=0>[J] sigma;
  int<lower=0, upper=1> centred;
}
parameters {
  vector[J] effect;
  real mu;
  real<lower=0> tau;
}
transformed parameters {
  vector[J] theta = centred ? effect : mu + tau * effect;
}
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  if (centred) {
    effect ~ normal(mu, tau);
  } else {
    effect ~ std_normal();
  }
  y ~ normal(theta, sigma);
}
