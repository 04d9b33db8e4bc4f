"""[ula], [mala], [svgd] and [coupling]."""

import re

import h5py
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


def test_the_summary_rounds_the_bound_up_and_says_what_it_rests_on(gaussgap):
    case = """
target = { kind = "formula", dimension = 1, potential = "x0^2/2+log(1+exp(2*x0))" }
start = { mean = [1.0], covariance = 1.0 }
time = { end = 2.0 }
ula = { step = 0.02, particles = 100 }
"""
    summary = gaussgap("run", gaussgap.case(case), "-o", "out.h5").stdout
    (line,) = [line for line in summary.splitlines() if line.startswith("ULA")]
    with h5py.File(gaussgap.folder / "out.h5") as result:
        upper = result["ula/upper"]
        assert upper[-1] <= float(re.search(r"<= (\S+)", line)[1]) < upper[-1] + 1e-4
        assert ("proved" in line) == (upper.attrs["integrals"] == "enclosed")


def gaussian_case(dimension, variance, start, end):
    return f"""
target = {{ kind = "gaussian", mean = {[0] * dimension}, covariance = {variance} }}
start = {{ mean = {[start[0]] * dimension}, covariance = {start[1]} }}
time = {{ end = {end} }}
"""


def test_svgd_keeps_its_variance_in_thirty_dimensions_unless_its_kernel_is_plain(gaussgap):
    case = gaussian_case(30, 0.02, (0, 0.02), 3) + "[svgd]\nstep = 0.01\nparticles = 100\n"
    variances = np.linalg.eigvalsh(gaussgap.run(case)["svgd/covariance"][-1])
    np.testing.assert_allclose(variances, 0.02 * 100 / 99, 1e-3)
    assert np.trace(gaussgap.run(case + 'kernel = "plain"')["svgd/covariance"][-1]) < 0.3
    assert "`svgd.particles`" in gaussgap.refusal(case, "--set", "svgd.particles=30")


def test_svgd_follows_the_exact_moments_from_a_point(gaussgap):
    result = gaussgap.run(gaussian_case(1, 1, (3, 1e-8), 1) + "[svgd]\nparticles = 100")
    decay = np.exp(-result["time"][1:])
    np.testing.assert_allclose(result["svgd/mean"][1:, 0], 3 * decay, 1e-3)
    np.testing.assert_allclose(result["svgd/covariance"][1:, 0, 0], 1 - decay**2, 0.03)


def test_svgd_finds_the_shape_of_two_modes(gaussgap):
    case = """
target = { kind = "mixture", weights = [1, 1], means = [[-3], [3]], covariances = [1, 1] }
start = { mean = [0], covariance = 1 }
time = { end = 20 }
svgd = { particles = 100, step = 0.1 }
"""
    distances = np.abs(gaussgap.run(case)["svgd/particles"])
    assert (distances.mean(), distances.std()) == pytest.approx((3, 1), abs=0.1)


@pytest.mark.parametrize(
    ("start", "mean", "variance"),
    [
        ("{ mean = [-1], covariance = 4 }", -1, 4),
        ('{ potential = "(x0 + 1)^2/8" }', -1, 4),
        ("{ lower = [-4], upper = [2] }", -1, 3),
        ("{ point = [-2] }", -2, 0),
    ],
)
def test_samplers_start_where_the_exact_flow_does(gaussgap, start, mean, variance):
    case = f"""{STANDARD}
[time]
end = 0.5
record_every = 0.5
[fokker_planck]
lower = [-14]
upper = [14]
cells = [280]
start = {start}
[ula]
[mala]
[svgd]
particles = 200
"""
    result = gaussgap.run(case, ranks=2 if variance == 3 else 1)
    decay = np.exp(-result["time"][:])
    variances = 1 + (variance - 1) * decay**2
    for name, noise in (("ula", 0.06), ("mala", 0.06), ("svgd", 0.4)):
        np.testing.assert_allclose(result[name]["mean"][:, 0], mean * decay, atol=noise)
        np.testing.assert_allclose(result[name]["covariance"][:, 0, 0], variances, noise, 0.01)
    upper = result["ula/upper"]
    if "mean" in start:
        assert upper[0] == pytest.approx(np.sqrt(2)) and upper.attrs["integrals"] == "enclosed"
    else:
        assert np.isinf(upper).all()
