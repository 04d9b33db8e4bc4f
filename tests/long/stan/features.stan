// Parts of the language that need more than a density: an include, a stiff solver, reduce_sum, a
// profile and a simplex. `shares` is Dirichlet, and `rate` all but normal.
functions {
  #include decay.stanfunctions
}
transformed data {
  array[3] int counts = {30, 50, 120};
}
parameters {
  simplex[3] shares;
  real rate;
}
model {
  profile("solver") {
    log(ode_bdf(decay, [1]', 0, {1.0}, rate)[1][1]) ~ normal(-2, 0.1);
  }
  target += reduce_sum(tally, counts, 1, shares);
}
