"""[kalman] against the Kalman and Kalman-Bucy filters."""

from pathlib import Path

import numpy as np
import pytest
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
