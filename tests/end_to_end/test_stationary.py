"""The target, the steady state and the spectrum, where the flow's grid says little of them."""

import os

import numpy as np
import pytest
from conftest import assert_same_datasets
from scipy import integrate, linalg, special, stats

# A longer study sets this to some hundreds.
PROBLEMS = int(os.environ.get("GAUSSGAP_RANDOM_TARGETS", "6"))
TO_TARGET = "w2 = { to_target = true }"


def case(target, dimension=1, grid="", variance=1, end=0.01, rest=""):
    if isinstance(target, list):
        target = f'kind = "drift", dimension = {dimension}, drift = {target}'
    elif not target.startswith("kind"):
        target = f'kind = "formula", dimension = {dimension}, potential = "{target}"'
    return f"""
        target = {{ {target} }}
        start = {{ mean = {[0] * dimension}, covariance = {variance} }}
        time = {{ end = {end}, record_every = {end} }}
        fokker_planck = {{ {grid} }}
        {rest}
        """


def mixture(weights, means, variances):
    return f'kind = "mixture", weights = {weights}, means = {means}, covariances = {variances}'


def to_target(result, row=0):
    names = "gaussian_to_target_continuum", "gaussian_to_target_continuum_error"
    return [result["w2"][name][row] for name in names]


def student_distance(degrees, deviation):
    def product(z):
        return z * stats.t.isf(special.ndtr(-z), degrees) * stats.norm.pdf(z)

    overlap = 2 * integrate.quad(product, 0, 12, epsabs=1e-11)[0]
    return np.sqrt(degrees / (degrees - 2) + deviation**2 - 2 * deviation * overlap)


def steady_mean(flow):
    masses = flow["steady_state"][()]
    return masses.reshape(len(masses), -1).sum(axis=1) @ flow["x0"][()]


@pytest.mark.parametrize("mode", [[1000.0], [600.0, 800.0]])
def test_a_far_light_mode_counts_in_every_distance(gaussgap, mode):
    target = mixture([0.9999995, 5e-7], [[0.0] * len(mode), mode], [1.0, 1.0])
    result = gaussgap.run(case(target, len(mode), end=1, rest=TO_TARGET))
    value, error = to_target(result, -1)
    # The far mode takes the normal law's last 5e-7, and the near one is squeezed by what is left.
    edge = stats.norm.isf(5e-7)
    assert abs(value - np.sqrt(5e-7) * (1000 - stats.norm.pdf(edge) / 5e-7)) < error + 1e-5
    assert error < 0.005
    for name in ("gaussian_to_target", "fokker_planck_to_target"):
        assert result["w2"][name][-1] == pytest.approx(value, rel=0.01)


@pytest.mark.parametrize("grid", ["", "lower = -7, upper = 35, cells = 90"])
def test_a_well_narrower_than_the_cells_has_its_own_mass(gaussgap, grid):
    target = mixture([0.5, 0.5], [[0.0, 0.0], [30.0, 17.0]], [1.0, 0.001])
    result = gaussgap.run(case(target, 2, grid, end=1, rest=TO_TARGET))
    for method in ("fokker_planck", "gaussian_flow"):
        np.testing.assert_allclose(result[method]["kl_to_target"], np.log(2), atol=1e-5)
    assert "fokker_planck_to_target" not in result["w2"]
    # The half of the normal law that faces the well goes there, and the other half spreads out.
    inner = integrate.quad(lambda u: special.ndtri(u) * special.ndtri(u / 2), 0, 1)[0]
    square = (30**2 + 17**2) / 2 - 2 * np.hypot(30, 17) * stats.norm.pdf(0) + 2 - inner
    value, error = to_target(result)
    assert value == pytest.approx(np.sqrt(square), abs=error + 2e-3)
    assert error < 0.02


@pytest.mark.parametrize("degrees", [2.2, 3])
def test_a_heavy_tail_is_in_the_value(gaussgap, degrees):
    potential = f"{(degrees + 1) / 2}*log(1 + x0^2/{degrees})"
    result = gaussgap.run(case(potential, end=1, rest=TO_TARGET))
    value, error = to_target(result, -1)
    exact = student_distance(degrees, np.sqrt(result["gaussian_flow/covariance"][-1, 0, 0]))
    assert abs(value - exact) <= error < 1e-3
    if degrees == 3:
        assert result["w2/gaussian_to_target"][-1] == pytest.approx(exact, rel=0.005)
    else:
        assert "does not hold" in result["fokker_planck"].attrs["target_masses_left_out"]


def test_a_heavy_tail_in_the_plane_is_bracketed(gaussgap):
    result = gaussgap.run(case("2.5*log(1 + (x0^2 + x1^2)/3)", 2, rest=TO_TARGET))
    # Both laws are round, so the radii are matched by their quantiles.
    overlap = integrate.quad(lambda s: np.sqrt(6 * s * np.expm1(s / 1.5)) * np.exp(-s), 0, 80)[0]
    value, error = to_target(result)
    assert abs(value - np.sqrt(8 - 2 * overlap)) <= error < 0.04


@pytest.mark.parametrize(
    ("potential", "dimension"),
    [
        ("log(1 + x0^2)", 1),
        ("1.5*log(1 + x0^2/2)", 1),
        ("2*log(1 + (x0^2 + x1^2)/2)", 2),
        ("1.4*log(1 + (0.8*x0 + 0.6*x1)^2) + (0.8*x1 - 0.6*x0)^2", 2),
    ],
)
def test_without_a_second_moment_distances_are_infinite(gaussgap, potential, dimension):
    result = gaussgap.run(case(potential, dimension, rest=TO_TARGET))
    for name in ("gaussian_to_target_continuum", "gaussian_to_target", "fokker_planck_to_target"):
        assert np.all(result["w2"][name][()] == np.inf)
    assert np.isfinite(result["fokker_planck/kl_to_target"]).all()


def test_a_potential_that_falls_without_end_has_no_target(gaussgap):
    result = gaussgap.run(case("x0^2/2 - 0.001*x0^3", rest=TO_TARGET))
    assert "not normalisable" in result["fokker_planck"].attrs["target_left_out"]
    assert not any("target" in name for name in result["w2"])


class RandomLine:
    """A heavy or light tail, a far mode and a narrow well or barrier, summed on a dense line."""

    def __init__(self, random):
        power = random.uniform(2.2, 5)
        base = random.choice(["x^2/2", "x^4/4 - x^2", f"{power}*log(1 + x^2/4)"])
        mode, weight = random.choice([-1, 1]) * 10 ** random.uniform(1, 2.5), random.uniform(1, 14)
        place, width = random.uniform(-4, 4), 10 ** random.uniform(-3.5, -1)
        self.text = (
            f"-log(exp(-({base})) + exp(-{weight} - (x - {mode})^2))"
            f" + {random.uniform(-8, 8)}*exp(-((x - {place})/{width})^2)"
        )
        steps = np.sinh(np.linspace(-1, 1, 200_001) * 16)
        x = np.unique(np.concatenate([steps, mode + steps, place + width * steps]))
        with np.errstate(divide="ignore"):
            log_density = -eval(
                self.text.replace("^", "**"), {"x": x, "log": np.log, "exp": np.exp}
            )
        masses = np.exp(log_density) * np.gradient(x)
        self.log_integral = np.log(masses.sum())
        masses /= masses.sum()
        below, above = np.cumsum(masses) - masses / 2, np.cumsum(masses[::-1])[::-1] - masses / 2
        scores = np.sign(below - above) * -special.ndtri(
            np.maximum(np.minimum(below, above), 1e-99)
        )
        self.square = masses @ (x - scores) ** 2

    def along(self, coordinate):
        return self.text.replace("exp", "EXP").replace("x", coordinate).replace("EXP", "exp")


@pytest.mark.parametrize("seed", range(PROBLEMS))
def test_error_bars_hold_on_random_targets(gaussgap, seed):
    random = np.random.default_rng(seed)
    lines = [RandomLine(random) for _ in range(1 + seed % 2)]
    potential = " + ".join(line.along(f"x{k}") for k, line in enumerate(lines))
    grid = "lower = -7, upper = 7, cells = 24"
    result = gaussgap.run(case(potential, len(lines), grid, end=1e-9, rest=TO_TARGET))
    exact = np.sqrt(sum(line.square for line in lines))
    value, error = to_target(result)
    assert abs(value - exact) <= error + 1e-6 * exact
    assert error < 0.02 * exact + 0.01


@pytest.mark.parametrize(
    ("drift", "mean"),
    [
        (["-x0*(x0 - 10)*(x0 - 30)/100"], 29.98606),
        (["-x0*(x0 - 100)*(x0 - 300)/10000"], 299.99861),
        (["-x0*(x0 - 10)*(x0 - 30)/100", "x0/10 - x1"], 29.98606),
    ],
)
def test_a_steady_state_is_in_the_deepest_well(gaussgap, drift, mean):
    flow = gaussgap.run(case(drift, len(drift), "steady_state = true", end=1))["fokker_planck"]
    assert steady_mean(flow) == pytest.approx(mean, abs=1e-4)


def test_a_steady_state_is_on_the_deepest_cycle(gaussgap):
    pull = "(sqrt(x0^2 + x1^2) - 8)*(20 - sqrt(x0^2 + x1^2))/160"
    text = case([f"x0*{pull} - x1/10", f"x1*{pull} + x0/10"], 2, "steady_state = true")
    flow = gaussgap.run(text + "gaussian_flow = { enabled = false }")["fokker_planck"]
    radius = np.hypot.outer(flow["x0"][()], flow["x1"][()])
    expected = np.exp(-(radius**4 / 4 - 28 * radius**3 / 3 + 80 * radius**2) / 160)
    assert np.abs(flow["steady_state"] - expected / expected.sum()).sum() < 0.02


@pytest.mark.parametrize(
    ("drift", "grid", "reason"),
    [
        ("-x0*(x0 - 10)*(x0 - 30)/100", "", "also leads to near (30)"),
        ("-x0*(x0-10)*(x0-30)/100", "lower=-6, upper=6, cells=99, steady_state=true", "(30)"),
        ("x0^3/400 - x0", "steady_state = true", "leads to infinity"),
    ],
)
def test_a_well_that_only_holds_the_flow_is_no_target(gaussgap, drift, grid, reason):
    flow = gaussgap.run(case([drift], grid=grid))["fokker_planck"]
    assert reason in flow.attrs["target_left_out"]
    assert not {"kl_to_target", "steady_state"} & flow.keys()


@pytest.mark.parametrize(
    ("potential", "dimension", "variance", "rates"),
    [("50*x0^2", 1, 100, [0, 100, 200]), ("50*x0^2 + 35*x1^2", 2, 400, [0, 70, 100, 140])],
)
def test_the_spectrum_ignores_a_wide_start(gaussgap, potential, dimension, variance, rates):
    grid = f"eigenvalues = {len(rates)}"
    flow = gaussgap.run(case(potential, dimension, grid, variance, 1e-3))["fokker_planck"]
    assert np.all(np.abs(flow["eigenvalues"][()] - rates) <= flow["eigenvalue_error"][()])
    assert np.all(flow["eigenvalue_error"][()] <= 2e-3 * np.array(rates))


@pytest.mark.parametrize(
    "potential",
    [
        "x0^2/2 - 15*exp(-(x0 - 9)^2)",  # a well with 1e-11 of the mass
        "x0^2/2 + 6*exp(-((x0 - 0.31)/0.002)^2)",
    ],
)
def test_the_spectrum_has_the_modes_of_light_wells_and_thin_barriers(gaussgap, potential):
    text = case(potential, grid="eigenvalues = 3", variance=0.01, end=1e-6)
    flow = gaussgap.run(text, "--set", "start.mean=[-2]")["fokker_planck"]
    # The symmetric form of the equation, with V at cells and at the faces between them.
    x, half = np.linspace(-9, 14, 200_001, retstep=True)
    values = eval(potential.replace("^", "**"), {"x0": x, "exp": np.exp})
    up, down = np.exp(values[:-1:2] - values[1::2]), np.exp(values[2::2] - values[1::2])
    exits = np.append(up, 0) + np.append(0, down)
    rates = linalg.eigvalsh_tridiagonal(exits, -np.sqrt(up * down), "i", (0, 2)) / (2 * half) ** 2
    assert np.all(np.abs(flow["eigenvalues"] - rates) <= flow["eigenvalue_error"][()] + 1e-6)
    assert np.all(flow["eigenvalue_error"][1:] < 1e-3 * rates[1:])


def test_a_natural_wall_bounds_the_spectrum(gaussgap):
    # Square-root diffusion has Laguerre's polynomials, and a gamma law at rest.
    target = 'kind = "drift", dimension = 1, drift = ["2*(1 - x0)"], diffusion = ["x0/2"]'
    text = case(target, grid="eigenvalues = 3, steady_state = true", variance=0.01)
    text += "gaussian_flow = { enabled = false }"
    flow = gaussgap.run(text, "--set", "start.mean=[1]")["fokker_planck"]
    assert np.all(np.abs(flow["eigenvalues"][()] - [0, 2, 4]) <= flow["eigenvalue_error"][()])
    assert flow["eigenvalue_error"][-1] < 1e-3
    assert steady_mean(flow) == pytest.approx(1, abs=1e-4)


def test_a_barrier_between_given_cells_leaves_the_continuum_value_out(gaussgap):
    potential = "(x0 - 3)^2/2 + 12*exp(-((x0 - 1.013)/0.001)^2)"
    text = case(potential, 1, "lower = -6, upper = 10, cells = 200", 0.05, 2, "w2 = {}")
    result = gaussgap.run(text)
    assert "continuum" not in result["w2"]
    assert "on R^d is left out" in result.attrs["report"]


def test_rates_that_no_box_settles_are_left_out(gaussgap):
    flow = gaussgap.run(case("3*log(1 + x0^2/5)", grid="eigenvalues = 2"))["fokker_planck"]
    assert "continuous spectrum" in flow.attrs["spectrum_left_out"]
    assert np.isnan(flow["eigenvalues"][1]) and "spectral_gap" not in flow


@pytest.mark.parametrize(
    "text",
    [
        case(mixture([0.5, 0.5], [[0, 0], [30, 17]], [1, 0.001]), 2, rest=TO_TARGET),
        case(["-x0*(x0 - 3)*(x0 - 7)/4", "-2*x1"], 2, "steady_state = true, cells = [70, 30]"),
    ],
    ids=["mixture", "drift"],
)
def test_ranks_and_restarts_find_the_same_target(gaussgap, text):
    resumed = gaussgap.run_interrupted(text, ranks=(3, 2))
    assert_same_datasets(resumed, gaussgap.run(text), rtol=1e-6, atol=1e-9)
