"""The Gaussian flow on fields that plain quadrature gets wrong, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from test_gaussian_flow import drift_case, formula_case, moments


def squares(axes, centre=None):
    terms = (f"x{i}^2" if centre is None else f"(x{i} - {centre[i]})^2" for i in axes)
    return f"({' + '.join(terms)})"


def slanted(dimension):
    return 0.7 * np.eye(dimension) + 0.2


def solved(rate, start, result):
    times = result["time"][:]
    return integrate.solve_ivp(
        rate, times[[0, -1]], start, t_eval=times, rtol=1e-10, atol=1e-12
    ).y.T


def flow_of(expectations, result):
    """The means and covariances, given a and H as functions of them."""
    mean, covariance = (series[0] for series in moments(result))
    size = len(mean)

    def rate(_, state):
        covariance = state[size:].reshape(size, size)
        pull, slope = expectations(state[:size], covariance)
        change = np.eye(size) - slope @ covariance
        return np.r_[-pull, (change + change.T).ravel()]

    states = solved(rate, np.r_[mean, covariance.ravel()], result)
    return states[:, :size], states[:, size:].reshape(-1, size, size)


def assert_flow(result, means, covariances, tolerance):
    """Within the tolerance, and within stored errors that are not far above it. Those are norms
    of all the entries, so they grow with the dimension."""
    for name, expected in (("mean", means), ("covariance", covariances)):
        stored = result[f"gaussian_flow/{name}_error"][:]
        errors = np.abs(result[f"gaussian_flow/{name}"][:] - expected).reshape(len(stored), -1)
        assert errors.max() < tolerance
        assert np.all(errors.max(axis=1) <= stored + 1e-9)
        assert stored.max() < 30 * (10 + means.shape[1]) * tolerance


def bump_moments(mean, covariance, centre, width):
    """The mean of exp(-|x - centre|^2 / width^2) over the leading axes, and its derivatives."""
    size = len(centre)
    spread = covariance[:size, :size] + width**2 / 2 * np.eye(size)
    value = (np.pi * width**2) ** (size / 2) * stats.multivariate_normal.pdf(
        centre, mean[:size], spread
    )
    precision = np.linalg.inv(spread)
    pull = precision @ (centre - mean[:size])
    rest = (0, len(mean) - size)
    return (
        value,
        np.pad(value * pull, rest),
        np.pad(value * (np.outer(pull, pull) - precision), rest),
    )


def test_a_brief_pulse_moves_the_mean(gaussgap):
    drift = ["-0.1*x0 + 1410.47*exp(-((t-3.37)/0.002)^2)"]
    result = gaussgap.run(drift_case(drift, 1.0, [0.0], 1.0, 10))
    assert_allclose(moments(result)[0][-1], 2.576508, atol=2e-6)


def test_an_alpha_that_is_false_for_an_instant_is_refused(gaussgap):
    drift = ["-x0+2e8*x0*max(0,sin(t)+sin(1.4142*t)-1.96961)"]
    assert "refuted" in gaussgap.refusal(drift_case(drift, 1.0, [1.0], 1.0, 15, "alpha = 1.0"))
    result = gaussgap.run(drift_case(drift, 1.0, [1.0], 1.0, 15))
    assert_allclose(np.sqrt(moments(result)[1][-1]), 13.915, rtol=1e-4)


def test_the_residual_sees_a_narrow_well(gaussgap):
    well = "(x0^2 + x1^2)/2 - 3*exp(-(x0^2 + x1^2)/0.02^2)"
    result = gaussgap.run(formula_case(well, [0.0, 0.0], 1.0, 0.001, records=4))
    # With |x|^2 exponential, E |grad|^2 and the slope of the well are elementary.
    rate = 1 / 0.02**2
    square = 72 * rate**2 / (4 * rate + 1) ** 2 - 2 * (6 * rate / (2 * rate + 1) ** 2) ** 2
    assert_allclose(result["gaussian_flow/residual"][0], np.sqrt(square), rtol=1e-4)
    assert result["bound/upper"][-1] >= 6.6476e-4


@pytest.mark.parametrize(
    ("axes", "dimension", "width"),
    [(1, 1, 1e-4), (2, 2, 1e-3), (3, 3, 0.01), (4, 4, 0.02), (6, 7, 0.1)],
)
def test_a_narrow_well_draws_the_flow(gaussgap, axes, dimension, width):
    centre = np.linspace(0.9, -0.4, axes)
    depth = width**-axes
    well = f"{depth}*exp(-{squares(range(axes), centre)}/{width}^2)"
    potential = f"{squares(range(dimension))}/2 - {well}"
    start = slanted(dimension).tolist()
    result = gaussgap.run(formula_case(potential, [0.0] * dimension, start, 0.05))

    def expectations(mean, covariance):
        _, pull, slope = bump_moments(mean, covariance, centre, width)
        return mean - depth * pull, np.eye(dimension) - depth * slope

    assert_flow(result, *flow_of(expectations, result), 1e-6)


@pytest.mark.parametrize(("axes", "dimension"), [(2, 2), (1, 3), (2, 3), (3, 3), (4, 4), (2, 8)])
def test_a_narrow_bump_of_a_drift_pushes_the_flow(gaussgap, axes, dimension):
    centre, width = np.linspace(0.9, -0.4, axes), 0.01
    height = width**-axes
    drift = [f"1 - x{i}" for i in range(dimension)]
    drift[-1] += f" + {height}*exp(-{squares(range(axes), centre)}/{width}^2)"
    result = gaussgap.run(
        drift_case(drift, 1.0, [0.0] * dimension, slanted(dimension).tolist(), 0.01)
    )

    def expectations(mean, covariance):
        value, pull, _ = bump_moments(mean, covariance, centre, width)
        last = height * np.eye(dimension)[-1]
        return mean - 1 - value * last, np.eye(dimension) - np.outer(last, pull)

    assert_flow(result, *flow_of(expectations, result), 1e-6)


@pytest.mark.parametrize(("dimension", "narrow"), [(1, 1), (2, 1), (3, 1), (3, 2), (5, 1)])
def test_the_residual_sees_the_narrow_components_of_a_mixture(gaussgap, dimension, narrow):
    width = 0.003
    centres = [np.linspace(0.7, 0.2, dimension) * sign for sign in (1, -1.5)[:narrow]]
    result = gaussgap.run(f"""
        start = {{ mean = {[0.0] * dimension}, covariance = 1.0 }}
        time = {{ end = 1e-6 }}
        [target]
        kind = "mixture"
        weights = {[1.0] * (1 + narrow)}
        means = {[[0.0] * dimension] + [centre.tolist() for centre in centres]}
        covariances = {[1.0] + [width**2] * narrow}
    """)

    # V = |x|^2 / 2 - softplus(u) for each, and u is a function of the distance r from its peak.
    def square(centre):
        bend, peak = width**-2 - 1, centre / (1 - width**2)
        top = -dimension * np.log(width) + centre @ centre / (2 * (1 - width**2))
        radii = np.linspace(0, 20 * width, 4001)[1:]
        density = 2 * radii * stats.ncx2.pdf(radii**2, dimension, peak @ peak)
        slopes = bend * radii * special.expit(top - bend * radii**2 / 2)
        return (slopes**2 * density).sum() * radii[0]

    expected = np.sqrt(sum(map(square, centres)))
    assert_allclose(result["gaussian_flow/residual"][0], expected, rtol=2e-4)


@pytest.mark.parametrize(("dimension", "sign"), [(4, 1), (4, -1), (12, 1)])
def test_a_maximum_of_the_coordinates(gaussgap, dimension, sign):
    largest = f"max({', '.join(f'x{i}' for i in range(dimension))})"
    potential = f"{squares(range(dimension))}/2 + {5 * sign}*{largest}"
    result = gaussgap.run(formula_case(potential, [0.0] * dimension, 1.0, 1.0))
    level = integrate.quad(
        lambda z: z * dimension * stats.norm.pdf(z) * stats.norm.cdf(z) ** (dimension - 1), -9, 9
    )[0]
    across = np.eye(dimension) - 1 / dimension

    def expectations(mean, covariance):
        spread = np.sqrt(covariance[0, 0] - covariance[0, 1])
        slope = 5 * sign * level / spread / (dimension - 1) * across
        return mean + 5 * sign / dimension, np.eye(dimension) + slope

    assert_flow(result, *flow_of(expectations, result), 2e-6)


@pytest.mark.parametrize("dimension", [4, 6])
def test_a_maximum_of_unlike_forms(gaussgap, dimension):
    """One coordinate starts ahead, and the others stay exchangeable."""
    mean = np.zeros(dimension)
    mean[0] = 1
    largest = f"max({', '.join(f'x{i}' for i in range(dimension))})"
    potential = f"{squares(range(dimension))}/2 + 2*{largest}"
    result = gaussgap.run(formula_case(potential, mean.tolist(), 1.0, 0.3))
    others = dimension - 1
    z, weights = special.roots_hermitenorm(120)
    weights /= weights.sum()

    # The others are a shared part plus independent noises, which x0 less the shared part must beat.
    def expectations(mean, covariance):
        noise = np.sqrt(covariance[1, 1] - covariance[1, 2])
        spread = np.sqrt(covariance[0, 0] - 2 * covariance[0, 1] + covariance[1, 2])
        lead = (mean[0] - mean[1] + spread * z) / noise
        first = weights @ special.ndtr(lead) ** others
        tie = weights @ (stats.norm.pdf(lead) * special.ndtr(lead) ** (others - 1)) / noise
        behind = special.ndtr((noise * z - mean[0] + mean[1]) / spread)
        ties = np.full(
            (dimension, dimension),
            weights @ (stats.norm.pdf(z) * special.ndtr(z) ** (others - 2) * behind) / noise,
        )
        ties[0] = ties[:, 0] = tie
        slope = np.diag(ties.sum(axis=1)) - ties
        return mean + 2 * np.r_[first, [(1 - first) / others] * others], np.eye(
            dimension
        ) + 2 * slope

    assert_flow(result, *flow_of(expectations, result), 1e-4)


def test_the_largest_absolute_value(gaussgap):
    size = 8
    largest = f"max({', '.join(f'abs(x{i})' for i in range(size))})"
    result = gaussgap.run(formula_case(f"3*{largest}", [0.0] * size, 1.0, 1.0))
    level = integrate.quad(lambda z: 1 - special.erf(z / np.sqrt(2)) ** size, 0, 9)[0]

    def expectations(mean, covariance):
        return mean, 3 * level / size / np.sqrt(covariance[0, 0]) * np.eye(size)

    assert_flow(result, *flow_of(expectations, result), 1e-6)


@pytest.mark.parametrize(
    ("dimension", "text", "slope", "kink"),
    [
        (40, "5*sqrt(1 + {})", lambda r: 5 * r / np.sqrt(1 + r * r), 1),
        (4, "3*max(0, sqrt({}) - 2)", lambda r: 3.0 * (r > 2), 2),
        (5, "abs({} - 4)", lambda r: 2 * r * np.sign(r - 2), 2),
    ],
)
def test_a_function_of_a_norm(gaussgap, dimension, text, slope, kink):
    potential = text.format(squares(range(dimension)))
    result = gaussgap.run(formula_case(potential, [0.0] * dimension, 1.0, 1.0))

    def expectations(mean, covariance):
        spread = np.sqrt(covariance[0, 0])
        scale = 2 ** (1 - dimension / 2) / special.gamma(dimension / 2)

        def moment(r):
            return slope(spread * r) * r**dimension * np.exp(-r * r / 2) * scale

        total = integrate.quad(moment, 0, 20, points=[kink / spread], epsabs=1e-12)[0]
        return mean, total / spread / dimension * np.eye(dimension)

    assert_flow(result, *flow_of(expectations, result), 1e-6)


@pytest.mark.parametrize("half", [5, 15])
def test_a_function_of_two_norms_is_sampled_within_its_stored_error(gaussgap, half):
    first, second = squares(range(half)), squares(range(half, 2 * half))
    potential = f"sqrt(1 + {first})*sqrt(2 + {second})"
    result = gaussgap.run(formula_case(potential, [0.0] * (2 * half), 1.0, 1.0))
    chi, weights = special.roots_genlaguerre(150, half / 2 - 1)
    chi, weights = 2 * chi, weights / weights.sum()

    def expectations(mean, covariance):
        roots = np.sqrt(np.c_[[1, 2]] + np.outer(np.diag(covariance)[[0, -1]], chi))
        slopes = (chi / roots) @ weights / half * (roots @ weights)[::-1]
        return mean, np.diag(np.repeat(slopes, half))

    assert_flow(result, *flow_of(expectations, result), 2e-3)


def test_a_product_with_a_sum_inside_is_not_sampled(gaussgap):
    potential = f"x0^2/18 + 9*x0/2 + {squares(range(1, 10))}*exp(-x0)/2"
    result = gaussgap.run(formula_case(potential, [0.0] * 10, 1.0, 5.0))
    mean, covariance = (series[-1] for series in moments(result))
    assert_allclose(mean[0], 0.06156387, atol=1e-6)
    assert_allclose(np.sqrt(np.diag(covariance)), [0.46545243] + [0.97740127] * 9, rtol=1e-6)
    assert "quadrature_error" not in result["gaussian_flow"].attrs
