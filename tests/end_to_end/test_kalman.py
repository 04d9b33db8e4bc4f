"""[kalman] against the Kalman and Kalman-Bucy filters."""

from pathlib import Path

import numpy as np
import pytest
from conftest import assert_same_datasets
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, linalg, stats

JACOBIAN = np.array([[0, 1], [-2, -0.3]])
DIFFUSION = np.diag([0, 0.4])
OSCILLATOR = """
    start = { mean = [1.0, 0.0], covariance = [0.5, 2.0] }
    time = { end = 2, record_every = 0.25 }
    [target]
    kind = "drift"
    dimension = 2
    drift = ["x1", "-2*x0 - 0.3*x1"]
    diffusion = [0, 0.4]
    alpha = -1
"""
QUARTIC = """
    start = { mean = [1.0, -1.0], covariance = [[1.0, 0.3], [0.3, 0.5]] }
    time = { end = 2, record_every = 0.25 }
    [target]
    kind = "formula"
    dimension = 2
    potential = "(x0^2 + x1^2)/2 + 0.1*(x0^2 + x1^2)^2"
    alpha = 1
"""


def with_filter(gaussgap, model, rows, observation, noise):
    np.savetxt(gaussgap.folder / "seen.csv", rows, delimiter=",", header="observations")
    return f'{model}\n[kalman]\nobservation = {observation}\nnoise = {noise}\ndata = "seen.csv"'


def test_on_a_linear_model_it_is_the_kalman_filter(gaussgap):
    rows = [
        [0, 1.1, 0.3],
        [0.3, 0.7, -0.2],
        [0.3, 0.8, 0.1],
        [1.25, -0.4, -2],
        [2, 0, 1],
        [9, 0, 0],
    ]
    noise, sensor = np.array([[0.2, 0.05], [0.05, 0.1]]), np.array([[1, 0], [1, 2]])
    case = with_filter(gaussgap, OSCILLATOR, rows, ["x0", "x0 + 2*x1 + t"], noise.tolist())
    result = gaussgap.run(case)["kalman"]

    limit = linalg.solve_continuous_lyapunov(JACOBIAN, -2 * DIFFUSION)
    now, mean, covariance, log_likelihood = 0, np.array([1.0, 0]), np.diag([0.5, 2]), 0
    for k, (time, *seen) in enumerate(rows[:-1]):
        flow, now = linalg.expm(JACOBIAN * (time - now)), time
        mean, covariance = flow @ mean, limit + flow @ (covariance - limit) @ flow.T
        assert_allclose(result["predicted_covariance"][k], covariance, atol=1e-12)
        forecast = stats.multivariate_normal(
            sensor @ mean + [0, time], sensor @ covariance @ sensor.T + noise
        )
        gain = covariance @ sensor.T @ np.linalg.inv(forecast.cov)
        mean, covariance = (
            mean + gain @ (seen - forecast.mean),
            covariance - gain @ sensor @ covariance,
        )
        log_likelihood += forecast.logpdf(seen)
        assert_allclose(result["updated_mean"][k], mean, atol=1e-12)
    assert_allclose(result["mean"][-1], mean, atol=1e-12)
    assert_allclose(result["covariance"][-1], covariance, atol=1e-12)
    assert result["log_likelihood"][0] == pytest.approx(log_likelihood, rel=1e-12)
    assert_array_equal(result["predicted_upper"], np.zeros(5))
    assert result["upper"].attrs["integrals"] == "enclosed"


def test_dense_observations_tend_to_kalman_bucy_at_first_order(gaussgap):
    def rate(time, state):
        mean, covariance = state[:2], state[2:].reshape(2, 2)
        gain = covariance[0] / 0.3
        change = JACOBIAN @ covariance + covariance @ JACOBIAN.T + 2 * DIFFUSION
        change -= np.outer(gain, covariance[0])
        return [*(JACOBIAN @ mean + gain * (np.cos(time) - mean[0])), *change.ravel()]

    limit = integrate.solve_ivp(rate, (0, 2), [1, 0, 0.5, 0, 0, 2], rtol=1e-10, atol=1e-12).y[:, -1]
    errors = []
    for count in (200, 2000):
        times = np.arange(1, count + 1) * 2 / count
        rows = np.column_stack([times, np.cos(times)])
        result = gaussgap.run(with_filter(gaussgap, OSCILLATOR, rows, ["x0"], 0.3 * count / 2))
        found = np.append(result["kalman/mean"][-1], result["kalman/covariance"][-1])
        errors.append(np.abs(found - limit).max())
    assert errors[1] < 1e-3
    assert errors[0] / errors[1] == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("keys", ["", 'observation = "x0"\nnoise = 1\ndata = "none.csv"'])
def test_without_observations_it_is_the_flow_under_cubature(gaussgap, keys):
    (gaussgap.folder / "none.csv").write_text("time,y0\n")
    result = gaussgap.run(f'{QUARTIC}[kalman]\n{keys}\n[gaussian_flow]\nquadrature = "cubature"')
    assert_array_equal(result["kalman/mean"], result["gaussian_flow/mean"])
    assert_array_equal(result["kalman/covariance"], result["gaussian_flow/covariance"])
    assert_array_equal(result["kalman/upper"], result["bound/upper"])


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_line_ends_lose_no_observation(gaussgap, line_end):
    case = with_filter(gaussgap, QUARTIC, [[0.2, 1.0], [1.2, 0.5]], ["x0"], 0.01)
    path = gaussgap.folder / "seen.csv"
    path.write_text(path.read_text(), newline=line_end)
    assert_array_equal(gaussgap.run(case)["kalman/update_time"], [0.2, 1.2])


@pytest.mark.parametrize("force", ["sin(x0)", "2*tanh(x0)", "1/(1 + x0^2)"])
def test_the_bound_over_short_steps_lies_between_the_truth_and_twice_the_full_bound(
    gaussgap, force
):
    model = f"""
        target = {{ kind = "drift", dimension = 1, drift = ["{force} - x0"], diffusion = 0.3 }}
        start = {{ mean = 0.5, covariance = 0.2 }}
        time = {{ end = 2, record_every = 0.05 }}
    """
    rows = np.column_stack([np.arange(1, 41) / 20, np.random.default_rng(1).normal(0.5, 1, 40)])
    result = gaussgap.run(with_filter(gaussgap, model, rows, ["x0"], 1))["kalman"]
    assert result["upper"].attrs["integrals"] == "enclosed"
    for update in (0, 30):
        alone = gaussgap.run(
            model + 'gaussian_flow.quadrature = "cubature"\nfokker_planck = {}\nw2 = {}',
            *("--set", f"start.mean={result['updated_mean'][update].tolist()}"),
            *("--set", f"start.covariance={result['updated_covariance'][update].tolist()}"),
            *("--set", "time.end=0.05"),
        )
        upper = result["predicted_upper"][update + 1]
        assert alone["w2/continuum"][-1] + alone["w2/continuum_error"][-1] < upper
        assert upper < 2 * alone["bound/upper"][-1]


def test_each_prediction_is_bounded_afresh_from_the_update(gaussgap):
    case = with_filter(gaussgap, QUARTIC, [[0.2, 1.0], [1.2, 0.5]], ["sqrt(1 + x0^2)"], 0.01)
    result = gaussgap.run(case)["kalman"]
    alone = gaussgap.run(
        QUARTIC + '[gaussian_flow]\nquadrature = "cubature"',
        *("--set", f"start.mean={result['updated_mean'][0].tolist()}"),
        *("--set", f"start.covariance={result['updated_covariance'][0].tolist()}"),
        *("--set", "time.end=1"),
    )
    assert result["predicted_upper"][1] == pytest.approx(alone["bound/upper"][-1], rel=1e-4)
    assert_allclose(result["predicted_mean"][1], alone["gaussian_flow/mean"][-1], atol=1e-7)

    resumed = gaussgap.run_interrupted(case, ranks=(2, 1, 1))["kalman"]
    for name in result:
        assert_array_equal(resumed[name], result[name])


@pytest.mark.parametrize(
    ("rows", "observation", "status", "fragment"),
    [
        ([[1, 2, 3]], ["x0"], 2, "has 3 columns"),
        ([[1, 2], [-1, 2]], ["x0"], 2, "time -1 in row 2"),
        ([[1, 2]], ["x2"], 2, "kalman.observation"),
        ([[1, 2]], ["log(x0)"], 1, "fails at t = 1: the observation is not finite"),
    ],
)
def test_bad_observations_are_named(gaussgap, rows, observation, status, fragment):
    case = with_filter(gaussgap, QUARTIC, rows, observation, 1)
    assert fragment in gaussgap.refusal(case, status=status)


def test_the_example_tracks_its_pendulum(gaussgap):
    folder = Path(__file__).parents[2] / "inputs" / "methods"
    result = gaussgap.run(folder / "filter.toml")["kalman"]
    assert np.all(np.isfinite(result["predicted_upper"]))
    # A consistent filter's innovations are of the size of the noise, and far below the signal.
    assert 0.05 < np.std(result["innovation"][5:]) < 0.25


def tracker(gaussgap, data, keys, drift=("x1", "0"), prior=1.0, diffusion=0, end=4):
    (gaussgap.folder / "seen.csv").write_text(data)
    return f"""
        target = {{ kind = "drift", dimension = 2, drift = {list(drift)}, diffusion = {diffusion} }}
        start = {{ mean = [0, 0], covariance = {prior} }}
        time = {{ end = {end}, record_every = 0.5 }}
        [kalman]
        data = "seen.csv"
        {keys}"""


LINE = "time,y\n1,1.00\n2,2.02\n3,2.98\n4,4.01\n"


@pytest.mark.parametrize(("prior", "force"), [(1e12, 0), (1e24, 0), (1e12, 3), (1e18, 3)])
def test_a_wide_prior_gives_the_line_of_least_squares(gaussgap, prior, force):
    drift = ("x1", f"{force}*sin(t)" if force else "0")
    case = tracker(gaussgap, LINE, 'observation = "x0"\nnoise = 1e-4', drift, prior)
    result = gaussgap.run(case)["kalman"]
    times = np.arange(1, 5)
    seen = np.array([1, 2.02, 2.98, 4.01]) + force * np.sin(times)
    slope, last = np.polyfit(times - 4, seen, 1)
    assert_allclose(result["mean"][-1], [last - force * np.sin(4), slope - force * np.cos(4)], 1e-6)
    assert_allclose(result["covariance"][-1], [[7e-5, 3e-5], [3e-5, 2e-5]], 1e-6)
    assert np.isfinite(result["upper"]).all()


def test_a_prediction_in_square_root_form_resumes_unchanged(gaussgap):
    data = LINE.replace("1,1.00", "0,1.00")
    case = tracker(gaussgap, data, 'observation = "x0"\nnoise = 1e-4', ("x1", "sin(t)"), 1e12)
    resumed = gaussgap.run_interrupted(case, ranks=(1, 1, 1))
    assert_same_datasets(resumed["kalman"], gaussgap.run(case)["kalman"])


def test_a_nonlinear_prediction_is_the_same_in_both_forms(gaussgap):
    """An exact reading leaves a singular covariance, and a nearly exact one does not."""
    exact, nearly = (
        gaussgap.run(
            tracker(
                gaussgap, LINE, f'observation = "x0"\nnoise = {noise}', ("x1", "-sin(x0)"), 1, 0.1
            )
        )["kalman"]
        for noise in (0, 1e-7)
    )
    assert_allclose(exact["updated_mean"][:, 0], [1, 2.02, 2.98, 4.01], 1e-14)
    assert_array_equal(exact["updated_covariance"][:, 0], 0)
    for name in ("mean", "covariance", "upper"):
        assert_allclose(exact[name], nearly[name], atol=1e-4)


@pytest.mark.parametrize(
    ("keys", "rows", "mean", "variance"),
    [
        ('observation = "x0 + x1"\nnoise = 0', "1,3\n2,3", 1.5, 0.5),
        ('observation = ["x0", "2*x0"]\nnoise = 0', "1,0.3,0.6\n2,0.3,0.6", 0.3, 0),
        # Both readings have the same noise, so their difference is exact.
        ('observation = ["x0", "-x0"]\nnoise = [[1, 1], [1, 1]]', "1,5,1", 2, 0),
    ],
)
def test_exact_readings_may_repeat_what_is_known(gaussgap, keys, rows, mean, variance):
    result = gaussgap.run(tracker(gaussgap, rows, keys, ("0", "0")))["kalman"]
    assert result["mean"][-1, 0] == pytest.approx(mean, abs=1e-12)
    assert result["covariance"][-1, 0, 0] == pytest.approx(variance, abs=1e-12)
    assert result["covariance"][-1, 1, 1] == pytest.approx(variance or 1)


def test_exact_readings_may_not_contradict_it(gaussgap):
    case = tracker(gaussgap, LINE, 'observation = "x0"\nnoise = 0')
    assert "t = 3: observed value 0 has no noise, but is -0.06" in gaussgap.refusal(case, status=1)


def test_each_row_updates_with_the_values_that_it_has(gaussgap):
    data = "time,a,b\n1,1.0,2.0\n2,,2.2\n3,1.2,NA\n3.5,NaN,\n"
    case = tracker(gaussgap, data, 'observation = ["x0", "x1"]\nnoise = 0.1', ("0", "0"))
    result = gaussgap.run(case)["kalman"]
    assert_allclose(result["mean"][-1], [2.2 / 2.1, 4.2 / 2.1], 1e-12)
    assert_array_equal(np.isnan(result["innovation"]), [[0, 0], [1, 0], [0, 1], [1, 1]])
    pair = stats.multivariate_normal([0, 0], 1 + 0.1 * np.eye(2))
    assert result["log_likelihood"][0] == pytest.approx(pair.logpdf([[1, 1.2], [2, 2.2]]).sum())


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        ("position,Time\n0.9,1\n2.1,2\n", ""),
        ("t,position\n1,0.9\n2,2.1\n", ""),
        ("t,site,y,clock\n20,a,0.9,1\n21,b,2.1,2\n", 'time = "clock"\ncolumns = ["y"]'),
    ],
)
def test_columns_are_found_by_name(gaussgap, data, keys):
    case = tracker(gaussgap, data, f'observation = "x0"\nnoise = 1\n{keys}', ("0", "0"))
    result = gaussgap.run(case)["kalman"]
    assert_array_equal(result["update_time"], [1, 2])
    assert result["mean"][-1, 0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("data", "keys", "fragment"),
    [
        ("y,t\n0.9,1\n", "", "`kalman.time` must name the column of times"),
        ("time,y\n1,2\n", 'columns = ["z"]', "`kalman.columns`"),
        ("1,2\n", 'time = "t"', "has no header"),
        ("time,y\n1,2\n,3\n", "", "line 3"),
        ("time,y\n1,2\n", "angles = [1]", "`kalman.angles`"),
    ],
)
def test_doubtful_columns_are_refused(gaussgap, data, keys, fragment):
    case = tracker(gaussgap, data, f'observation = "x0"\nnoise = 1\n{keys}')
    assert fragment in gaussgap.refusal(case)


def test_wrapped_readings_of_an_angle_act_as_unwrapped_ones(gaussgap):
    """The prior's points lie more than half a turn apart, which is no jump."""
    times = np.arange(1, 41) / 10
    angles = 4 * times + 0.1 * np.cos(7 * times)
    results = []
    for seen, key in ((angles, ""), (np.angle(np.exp(1j * angles)), "angles = [0]")):
        data = "\n".join(f"{time},{angle}" for time, angle in zip(times, seen, strict=True))
        case = tracker(gaussgap, data, f'observation = "x0"\nnoise = 0.01\n{key}', prior=30)
        results.append(gaussgap.run(case)["kalman"])
    for name in ("mean", "covariance", "innovation"):
        assert_allclose(results[1][name], results[0][name], atol=1e-10)


def test_a_bearing_across_its_cut_is_the_mirror_of_one_that_is_not(gaussgap):
    bearing = 'observation = "2*atan(x1/(hypot(x0, x1) + x0))"\nnoise = 1e-3\nangles = [0]'
    results = []
    for side, seen in ((1, -0.05), (-1, -np.pi + 0.05)):
        case = tracker(gaussgap, f"1,{seen}", bearing, ("0", "0"))
        results.append(gaussgap.run(case, "--set", f"start.mean=[{10 * side}, 0.3]")["kalman"])
    assert_allclose(results[1]["mean"][-1], [-1, 1] * results[0]["mean"][-1], 1e-9)


@pytest.mark.parametrize(
    "drift",
    [
        '["x1", "-sin(x0) - x1/10 + exp(-((t - 0.73)/0.002)^2)*100"]',
        '["x1 - 1e5*(x0 - sin(x1))", "-x1 + x0^2/4"]',
    ],
)
def test_without_its_bound_it_gives_the_same_estimates(gaussgap, tmp_path, drift):
    (tmp_path / "seen.csv").write_text("time,y\n0.1,0.9\n0.15,0.8\n1.0,0.4\n1.9,-0.3\n")
    case = f"""
        target = {{ kind = "drift", dimension = 2, drift = {drift}, diffusion = [0.01, 0.05] }}
        start = {{ mean = [1, 0], covariance = 0.1 }}
        time = {{ end = 2, record_every = 0.25 }}
        gaussian_flow.enabled = false
        kalman = {{ observation = ["sin(x0)"], noise = 0.01, data = "seen.csv" }}
    """
    bounded = gaussgap.run(case)["kalman"]
    plain = gaussgap.run_interrupted(case + "bound.enabled = false", ranks=(1, 1, 1))["kalman"]
    assert set(bounded) - set(plain) == {"upper", "predicted_upper"}
    for name in plain:
        np.testing.assert_allclose(plain[name][:], bounded[name][:], rtol=1e-6, atol=1e-7)
