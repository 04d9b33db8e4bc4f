"""[gaussian_flow] against closed forms and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, linalg, optimize, special


def formula_case(potential, mean, covariance, end, *, top="", target="", records=10):
    return f"""
        {top}
        start = {{ mean = {mean}, covariance = {covariance} }}
        time = {{ end = {end}, record_every = {end / records} }}
        [target]
        kind = "formula"
        dimension = {len(mean)}
        potential = "{potential}"
        {target}
    """


def drift_case(drift, diffusion, mean, covariance, end, more=""):
    return f"""
        start = {{ mean = {mean}, covariance = {covariance} }}
        time = {{ end = {end}, record_every = {end / 10} }}
        [target]
        kind = "drift"
        dimension = {len(mean)}
        drift = {drift}
        diffusion = {diffusion}
        {more}
    """


def moments(result):
    return result["gaussian_flow/mean"][:], result["gaussian_flow/covariance"][:]


def line_flow(result, expectations, start):
    """Integrates the flow on a line, given a and H as functions of the mean and the deviation."""

    def rate(_, state):
        mean_gradient, curvature = expectations(state[0], np.sqrt(state[1]))
        return -mean_gradient, 2 - 2 * curvature * state[1]

    times = result["time"][:]
    return integrate.solve_ivp(
        rate, (0, times[-1]), start, "LSODA", times, rtol=1e-11, atol=1e-12
    ).y


def assert_follows(result, reference, axis=0):
    mean, covariance = moments(result)
    assert_allclose((mean[:, axis] - reference[0]) / np.sqrt(reference[1]), 0, atol=1e-6)
    assert_allclose(covariance[:, axis, axis], reference[1], rtol=1e-6)


def density(z):
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def test_ornstein_uhlenbeck_is_exact_and_its_bound_is_zero(gaussgap):
    case = formula_case("1.5*(x0 - 1)^2", [4.0], 0.1, 2.0, top="beta = 4")
    result = gaussgap.run(case)
    decay = np.exp(-3 * result["time"][:])
    mean, covariance = moments(result)
    assert_allclose(mean[:, 0], 1 + 3 * decay, rtol=1e-13)
    assert_allclose(covariance[:, 0, 0], 1 / 12 + (0.1 - 1 / 12) * decay**2, rtol=1e-13)
    assert_array_equal(result["gaussian_flow/residual"], 0)
    assert_array_equal(result["bound/upper"], 0)


def test_a_kink_settles_at_half_pi(gaussgap):
    result = gaussgap.run(formula_case("abs(x0)", [2.0], 0.01, 60.0, records=60))
    reference = line_flow(
        result, lambda m, s: (special.erf(m / s / np.sqrt(2)), 2 * density(m / s) / s), [2, 0.01]
    )
    assert_follows(result, reference)
    assert result["gaussian_flow/covariance"][-1, 0, 0] == pytest.approx(np.pi / 2, rel=1e-7)
    assert result["gaussian_flow/residual"][-1] == pytest.approx(np.sqrt(1 - 2 / np.pi), rel=1e-6)


def test_a_far_wall_is_felt_by_a_wide_gaussian(gaussgap):
    case = formula_case("x0^2/2 + 500*max(x0 - 1000, 0)^2", [0.0], 1e8, 6.0, target="alpha = 1")
    result = gaussgap.run(case)
    mean, covariance = moments(result)
    assert mean[-1, 0] == pytest.approx(-11.783637, rel=1e-6)
    assert covariance[-1, 0, 0] == pytest.approx(17.91152107, rel=1e-6)
    assert 45.46991 * (1 - 2e-5) <= result["bound/gronwall"][-1] <= 1.1 * 45.46991
    # The true distance is 12.1, to one percent.
    assert 12.3 < result["bound/upper"][-1] <= result["bound/gronwall"][-1]


def test_a_narrow_bump_is_found_under_a_wide_gaussian(gaussgap):
    width, place = 0.02, 0.7

    def expectations(mean, deviation):
        spread = np.hypot(deviation, width)
        z = (mean - place) / spread
        height = 3 * width / spread * np.exp(-z * z / 2)
        return mean - height * z / spread, 1 + height * (z * z - 1) / spread**2

    potential = f"x0^2/2 + 3*exp(-((x0 - {place})/{width})^2/2)"
    result = gaussgap.run(formula_case(potential, [1.0], 25.0, 3.0))
    assert_follows(result, line_flow(result, expectations, [1, 25]))


def test_a_narrow_gaussian_does_not_step_over_a_barrier(gaussgap):
    potential = "x0^2/2 + 0.2*exp(-((x0 - 6.37)/0.01)^2)"
    result = gaussgap.run(formula_case(potential, [9.0], 1e-5, 1.0, top="beta = 1e5"))
    assert result["gaussian_flow/mean"][-1, 0] == pytest.approx(6.385, abs=2e-3)


def test_a_rotated_bimodal_formula_in_six_dimensions(gaussgap):
    squares = " + ".join(f"x{i}^2" for i in range(6))
    potential = f"({squares})/2 - log(exp(3*x0 + 4*x5) + exp(-3*x0 - 4*x5))"
    result = gaussgap.run(formula_case(potential, [0.0] * 6, 2.0, 10.0))
    along = np.array([0.6, 0, 0, 0, 0, 0.8])
    covariance = result["gaussian_flow/covariance"][-1]
    assert along @ covariance @ along == pytest.approx(17.829520465798, rel=1e-6)
    assert covariance[2, 2] == pytest.approx(1 + np.exp(-20), rel=1e-6)
    assert "statistical" not in result["bound"]


def test_a_cone_settles_at_its_closed_form(gaussgap):
    result = gaussgap.run(formula_case("sqrt(x0^2 + x1^2)", [0.0, 0.0], [2.0, 3.0], 100.0))
    assert_allclose(moments(result)[1][-1], 8 / np.pi * np.eye(2), atol=1e-6)


def test_the_banana_matches_its_reference(gaussgap):
    potential = "sqrt(x0^2 + (x1-2)^2 + x0^2/0.004 + (x1 - 2 + 0.5*(x0^2 - 0.004))^2/0.0004)"
    result = gaussgap.run(formula_case(potential, [-5.0, -2.0], [25.0, 0.1], 0.5, records=1))
    mean, covariance = moments(result)
    # The reference's own error is 3e-6.
    assert_allclose(mean[-1], [-1.3474244, 0.9354839], atol=4e-6)
    assert_allclose(covariance[-1], [[0.1952804, 0.2668142], [0.2668142, 0.3747896]], atol=3e-6)


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_the_flow_and_its_bound_follow_a_change_of_units(gaussgap, scale):
    def run(unit):
        potential = f"(x0/{unit})^2/2 + log(1 + exp(2*(x0 + x1)/{unit})) + (x1/{unit})^2"
        case = formula_case(potential, [unit, 0.0], unit**2, 3 * unit**2, top="beta = 3")
        result = gaussgap.run(case, "--set", f"target.alpha={1 / unit**2}")
        mean, covariance = moments(result)
        residual = result["gaussian_flow/residual"][:] * unit
        return mean / unit, covariance / unit**2, residual, result["bound/upper"][:] / unit

    scaled, plain = run(scale), run(1.0)
    for k, tolerance in enumerate((1e-6, 1e-6, 1e-4)):
        assert_allclose(scaled[k], plain[k], atol=tolerance)
    # An enclosure's excess depends on where the steps fall.
    assert_allclose(scaled[3], plain[3], rtol=1e-2)


def test_a_stiff_flow_runs_for_a_long_time_in_many_dimensions(gaussgap):
    curvatures = np.logspace(-1, 6, 12)
    potential = " + ".join(f"{k}*x{i}^2/2 + x{i}^4" for i, k in enumerate(curvatures))
    result = gaussgap.run(formula_case(potential, [1.0] * 12, 1.0, 1e6))
    expected = 2 / (curvatures + np.sqrt(curvatures**2 + 48))
    assert_allclose(np.diag(moments(result)[1][-1]), expected, rtol=1e-6)


def test_a_radial_quartic_in_fifty_dimensions_has_a_proved_bound(gaussgap):
    size, c = 50, 0.01
    squares = " + ".join(f"x{i}^2" for i in range(size))
    result = gaussgap.run(formula_case(f"({squares})/2 + {c}*({squares})^2", [0.0] * size, 1, 20.0))
    variance = 2 / (1 + np.sqrt(1 + 16 * c * (size + 2)))
    assert_allclose(moments(result)[1][-1], variance * np.eye(size), atol=1e-7)
    residual = 4 * c * np.sqrt(2 * size * (size + 2) * variance**3)
    assert result["gaussian_flow/residual"][-1] == pytest.approx(residual, rel=1e-6)
    assert result["bound/upper"][-1] < result["bound/gronwall"][-1] < 1.001 * residual


def test_sampled_expectations_stay_out_of_the_proved_bound(gaussgap):
    squares = " + ".join(f"x{i}^2" for i in range(6))
    # The kink lies far beyond the law, and only hides that this is a function of a norm.
    potential = f"({squares})/2 + sqrt(1 + {squares} + max(x0 - 99, 0)^2)"
    case = formula_case(potential, [1.0] * 6, 1.0, 8.0)
    result = gaussgap.run(case, "--set", "target.alpha=1")

    def imbalance(variance):
        square = variance * special.chdtri(6, (np.arange(20000) + 0.5) / 20000)
        return variance + np.mean(square / np.sqrt(1 + square)) / 6 - 1

    expected = optimize.brentq(imbalance, 0.1, 1)
    assert_allclose(moments(result)[1][-1], expected * np.eye(6), atol=2e-3)
    assert np.all(np.isinf(result["bound/stein"][1:]))
    assert_array_equal(result["bound/upper"][1:], result["bound/moment"][1:])
    assert 0 < result["bound/statistical"][-1] < 0.2 * result["bound/upper"][-1]

    error = np.abs(moments(result)[1][-1] - expected * np.eye(6)).max()
    assert error < result["gaussian_flow/covariance_error"][-1]
    finer = gaussgap.run(case, "--set", "target.alpha=1", "--set", "gaussian_flow.samples=262144")
    assert_allclose(moments(finer)[1][-1], expected * np.eye(6), atol=error / 3)


def test_cubature_is_an_option_and_its_mismatch_enters_the_bound(gaussgap):
    case = formula_case("x0^4/4", [0.0], 1.0, 1.0, target="alpha = 0")
    result = gaussgap.run(case, "--set", 'gaussian_flow.quadrature="cubature"')
    # The two points +-1 see the slope 1 and no residual; the truth is 3 and sqrt(6).
    assert_allclose(moments(result)[1], 1, atol=1e-12)
    assert_allclose(result["gaussian_flow/residual"], np.sqrt(6), rtol=1e-9)
    assert_allclose(result["bound/gronwall"], np.sqrt(6 + 4) * result["time"][:], rtol=1e-6)


def test_a_cubature_point_may_come_to_rest_on_a_kink(gaussgap):
    case = formula_case("x0^2/2 + 2*abs(x0 - 2)", [0.0], 1.0, 30.0)
    mean, covariance = moments(gaussgap.run(case, "--set", 'gaussian_flow.quadrature="cubature"'))
    # At rest the gradients at m +- s are +-1/s, and m + s is held at the kink.
    deviation = (np.sqrt(8)) / 4
    assert mean[-1, 0] == pytest.approx(2 - deviation, abs=2e-5)
    assert np.sqrt(covariance[-1, 0, 0]) == pytest.approx(deviation, abs=2e-5)


def test_a_rotating_linear_drift_is_exact(gaussgap):
    jacobian, diffusion = np.array([[-0.1, 2], [-3, -0.4]]), np.diag([0.0, 0.5])
    case = drift_case(["-0.1*x0 + 2*x1", "-3*x0 - 0.4*x1"], [0, 0.5], [1.0, 2.0], 1.0, 20.0)
    result = gaussgap.run(case, "--set", "target.alpha=-1")
    limit = linalg.solve_continuous_lyapunov(jacobian, -2 * diffusion)
    for time, mean, covariance in zip(result["time"], *moments(result), strict=True):
        flow = linalg.expm(jacobian * time)
        assert_allclose(mean, flow @ [1, 2], atol=1e-12)
        assert_allclose(covariance, limit + flow @ (np.eye(2) - limit) @ flow.T, atol=1e-12)
    assert_array_equal(result["bound/upper"], 0)
    assert np.all(np.isinf(result["bound/stein"]))


def test_a_late_pulse_of_the_drift_is_not_stepped_over(gaussgap):
    case = drift_case(["-x0 + exp(-((t - 45)/0.05)^2)"], 1, [0.0], 1.0, 50.0, "alpha = 1")
    result = gaussgap.run(case)
    expected = 0.05 * np.sqrt(np.pi) * np.exp(0.05**2 / 4 - 5)
    error = abs(result["gaussian_flow/mean"][-1, 0] - expected)
    assert error <= result["bound/upper"][-1] < 1e-6


def test_a_diffusion_that_varies_moves_the_flow_and_has_no_bound(gaussgap):
    result = gaussgap.run(drift_case(["-x0"], ["1 + x0^2/2"], [0.0], 1.0, 3.0))
    assert_allclose(moments(result)[1][:, 0, 0], 2 - np.exp(-result["time"][:]), rtol=1e-6)
    assert np.isinf(result["bound/upper"][-1])
    assert "does not depend on position" in result["bound/upper"].attrs["reason"]


@pytest.mark.parametrize(
    ("potential", "fragments"),
    [
        ("-x0^4", ["fails at t = 0.0", "diverges"]),
        ("-x0^2", ["fails at t = 180", "diverges"]),
    ],
)
def test_a_flow_that_cannot_go_on_names_the_time_and_the_cause(gaussgap, potential, fragments):
    message = gaussgap.refusal(formula_case(potential, [1.0], 1.0, 1000.0), status=1)
    assert all(fragment in message for fragment in fragments), message


@pytest.mark.parametrize("potential", ["x0^2 + (x0 + 2)^1.5", "log(x0)"])
def test_a_formula_that_is_undefined_under_the_start_is_bad_input(gaussgap, potential):
    message = gaussgap.refusal(formula_case(potential, [1.0], 1.0, 1.0), ranks=2)
    assert ", line " in message and "`target.potential`" in message
    assert "not finite at x = (-" in message


SKEWED = formula_case(
    "x0^2/2 + x1^2 + 4*log(1 + exp(2*x0 - x1))", [1.0, 1.0], 1.0, 40.0, target="alpha = 1"
)
SERIES = ("gaussian_flow/mean", "gaussian_flow/covariance", "gaussian_flow/residual", "bound/upper")


def test_neither_record_every_nor_ranks_nor_a_restart_change_a_value(gaussgap):
    plain = gaussgap.run(SKEWED)
    dense = gaussgap.run(SKEWED, "--set", "time.record_every=0.0625")
    resumed = gaussgap.run_interrupted(SKEWED, ranks=(1, 3, 2))
    for name in SERIES:
        assert_array_equal(dense[name][::64], plain[name])
        assert_array_equal(resumed[name], plain[name])


def test_stopping_rules_end_the_run_and_record_why(gaussgap):
    fine = ("--set", "time.record_every=0.01")
    still = gaussgap.run(SKEWED, *fine, "--set", "gaussian_flow.stop_below_speed=1e-4")
    assert "stationary" in still.attrs["stop_reason"]
    assert 2 < still["time"][-1] < 20
    assert 1e-7 < np.linalg.norm(np.diff(still["gaussian_flow/mean"][-2:], axis=0)) < 1.1e-6

    far = gaussgap.run(SKEWED, *fine, "--set", "gaussian_flow.stop_above_bound=0.1")
    assert "stop_above_bound" in far.attrs["stop_reason"]
    assert far["bound/upper"][-2] <= 0.1 < far["bound/upper"][-1]
    assert far.attrs["status"] == "complete"
