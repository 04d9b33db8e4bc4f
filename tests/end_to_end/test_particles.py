"""[ula], [mala], [svgd] and [coupling]."""

import numpy as np
import pytest

STANDARD = """
[target]
kind = "gaussian"
mean = [0]
covariance = 1
[start]
mean = [3]
covariance = 0.25
"""

BANANA = """
[target]
kind = "banana"
mean = [0, 0]
covariance = [1, 1]
bend = 0.5
[start]
mean = [1, 1]
covariance = 0.5
[time]
end = 1
record_every = 0.25
"""


def test_ula_has_its_bias_and_its_bound_and_mala_has_none(gaussgap):
    result = gaussgap.run(
        STANDARD
        + """
[time]
end = 12
record_every = 3
[ula]
particles = 100000
step = 0.1
accuracy = 0.1
[mala]
particles = 50000
step = 0.5
save_every = 6
"""
    )
    assert result["ula/covariance"][-1, 0, 0] == pytest.approx(1 / 0.95, abs=0.015)
    assert result["mala/covariance"][-1, 0, 0] == pytest.approx(1, abs=0.02)
    assert 0.8 < result["mala/acceptance_rate"][-1] < 0.95
    assert result["ula/particles"][:].mean() == pytest.approx(result["ula/mean"][-1, 0])
    np.testing.assert_array_equal(result["mala/snapshot_time"], [0, 6, 12])
    np.testing.assert_array_equal(result["mala/snapshots"][-1], result["mala/particles"])

    start_square = 3**2 + 0.5**2
    steps = result["time"][1:] / 0.1
    expected = np.sqrt((0.9 / 1.1) ** steps * start_square + 0.1)
    np.testing.assert_allclose(result["ula/upper"][1:], expected, rtol=1e-6)
    assert result["ula/step_for_accuracy"][0] == pytest.approx(0.005)
    assert result["ula/iterations_for_accuracy"][0] == np.ceil(100 * np.log(200 * start_square))


def test_particles_are_the_same_on_any_ranks_and_across_restarts(gaussgap):
    case = (
        BANANA
        + """
[ula]
particles = 1001
step = 0.05
[mala]
particles = 37
step = 0.05
seed = 5
[svgd]
particles = 50
step = 0.05
[coupling]
particles = 200
"""
    )
    straight = gaussgap.run(case)
    resumed = gaussgap.run_interrupted(case, ranks=(2, 1, 3))
    for name in ("ula/particles", "mala/particles", "mala/acceptance_rate"):
        np.testing.assert_array_equal(resumed[name], straight[name])
    np.testing.assert_allclose(resumed["svgd/particles"], straight["svgd/particles"], atol=1e-11)
    np.testing.assert_allclose(resumed["coupling/upper"], straight["coupling/upper"], rtol=1e-5)


@pytest.mark.parametrize(("method", "step"), [("ula", 2.5), ("mala", 100), ("svgd", 25)])
def test_an_unstable_step_fails_with_the_time(gaussgap, method, step):
    case = f"{STANDARD}[time]\nend = 500\n[{method}]\nparticles = 100\nstep = {step}"
    message = gaussgap.refusal(case, status=1)
    assert "at t = " in message
    assert "past the stable range" in message


def test_ula_follows_a_drift_and_refuses_a_step_that_spirals_out(gaussgap):
    case = """
[target]
kind = "drift"
dimension = 2
drift = ["-0.1*x0 + 5*x1", "-5*x0 - 0.1*x1"]
diffusion = [[1, 0.5], [0.5, 1]]
[start]
mean = [1, 0]
covariance = 1
[time]
end = 2
record_every = 1
[coupling]
particles = 100
[ula]
particles = 20000
"""
    result = gaussgap.run(case + "step = 0.002")
    update = np.eye(2) + 0.002 * np.array([[-0.1, 5], [-5, -0.1]])
    covariance = np.eye(2)
    for _ in range(1000):
        covariance = update @ covariance @ update.T + 0.002 * np.array([[2, 1], [1, 2]])
    np.testing.assert_allclose(result["ula/covariance"][-1], covariance, atol=0.15)
    assert result["coupling/upper"][:].max() < 1e-9
    assert "stable range" in gaussgap.refusal(case + "step = 0.1", status=1)


@pytest.mark.parametrize(
    ("start", "ranks"),
    [("{ mean = [-1], covariance = 4 }", 1), ('{ potential = "(x0 + 1)^2/8" }', 2)],
)
def test_coupling_brackets_the_distance_from_a_separate_start(gaussgap, start, ranks):
    grid = f"[fokker_planck]\nlower = [-14]\nupper = [14]\ncells = [300]\nstart = {start}\n"
    clock = "[time]\nend = 2\nrecord_every = 0.5\n"
    result = gaussgap.run(STANDARD + clock + grid + "[coupling]\nconfidence = 0.999", ranks=ranks)
    decay = np.exp(-result["time"][:])
    truth = np.hypot(4 * decay, np.sqrt(1 + 3 * decay**2) - np.sqrt(1 - 0.75 * decay**2))
    coupling = result["coupling"]
    assert (0.9 * truth < coupling["lower"]).all() and (coupling["lower"] < truth).all()
    assert (truth < coupling["upper"]).all()
    np.testing.assert_allclose(coupling["distance"], np.hypot(4, 1.5) * decay, rtol=0.02)
    assert coupling["upper"].attrs["confidence"] == 0.999


def test_coupling_brackets_the_banana(gaussgap):
    grid = "[fokker_planck]\nlower = [-7, -12]\nupper = [7, 12]\ncells = [48, 80]\n"
    result = gaussgap.run(BANANA + grid + "[w2]\nevery = 1\n[coupling]")
    truth = result["w2/continuum"][-1]
    assert result["coupling/lower"][-1] < truth < result["coupling/upper"][-1] < 3 * truth
    assert result["coupling/step_bias"][-1] < 0.05 * truth
