"""Full and singular diffusion matrices on the grid, against linear flows and images of lines."""

import numpy as np
import pytest
from known_moments import Line, Product
from scipy import linalg

TURNING = [[-1.0, 0.5], [-0.3, -0.8]]
KRAMERS = [[0.0, 1.0], [-1.0, -0.5]]
CHAIN = [[-1.0, 0.3, 0.0], [0.0, -1.0, 0.4], [-0.5, 0.0, -1.2]]


def linear_case(slope, diffusion, table, end=1.0, force=""):
    drift = [" + ".join(f"({c})*x{k}" for k, c in enumerate(row)) for row in slope]
    drift[-1] += force
    size = len(slope)
    return f"""
        target = {{ kind = "drift", dimension = {size}, drift = {drift}, diffusion = {diffusion} }}
        start = {{ mean = {[1.0] + [0.0] * (size - 1)}, covariance = 0.4 }}
        time = {{ end = {end}, record_every = {end / 2} }}
        gaussian_flow = {{ enabled = false }}
        [fokker_planck]
        {table}
        """


def steady_covariance(slope, diffusion):
    return linalg.solve_continuous_lyapunov(np.array(slope), -2 * np.array(diffusion, float))


def linear_covariance(slope, diffusion, time=1.0):
    flow, steady = linalg.expm(time * np.array(slope)), steady_covariance(slope, diffusion)
    return steady + flow @ (0.4 * np.eye(len(slope)) - steady) @ flow.T


@pytest.mark.parametrize(
    ("slope", "diffusion", "stencil", "cells"),
    [
        (TURNING, [[1, 0.6], [0.6, 0.8]], "oblique", 48),
        (TURNING, [[1, -0.45], [-0.45, 0.25]], "oblique", 96),
        (KRAMERS, [[0, 0], [0, 0.5]], "signed", 64),
        (CHAIN, [[1, 0.5, -0.3], [0.5, 0.8, 0.1], [-0.3, 0.1, 0.7]], "oblique", 20),
        (CHAIN, [[0.6, 0.3, 0], [0.3, 0.8, 0], [0, 0, 0]], "signed", 28),
    ],
)
def test_the_covariance_is_of_second_order(gaussgap, slope, diffusion, stencil, cells):
    errors = []
    for count in (cells, cells * 3 // 2):
        table = f"lower = -5.5\nupper = 5.5\ncells = {count}"
        table += '\nboundary = "reflecting"\ncontinuum = false'
        flow = gaussgap.run(linear_case(slope, diffusion, table, 0.4))["fokker_planck"]
        errors.append(
            np.abs(flow["covariance"][-1] - linear_covariance(slope, diffusion, 0.4)).max()
        )
        assert flow["mass"][()].min() >= 0 and flow.attrs["stencil"] == stencil
    assert errors[0] / errors[1] > 2.0


@pytest.mark.parametrize(
    ("slope", "diffusion"),
    [
        (TURNING, [[1, 0.6], [0.6, 0.8]]),
        (TURNING, [[0.5, 0.5], [0.5, 0.5]]),
        (KRAMERS, [[0, 0], [0, 0.5]]),
    ],
)
def test_the_default_grid_holds_its_errors(gaussgap, slope, diffusion):
    flow = gaussgap.run(linear_case(slope, diffusion, ""))["fokker_planck"]
    expected = linear_covariance(slope, diffusion)
    assert np.abs(flow["covariance"][-1] - expected).max() < flow.attrs["grid_error"] * 3 < 0.03
    bar = flow["continuum_covariance_error"][-1]
    error = np.abs(flow["continuum_covariance"][-1] - expected)
    assert np.all(error <= bar) and error.max() < 1e-3


def test_a_sheared_double_well(gaussgap):
    lines = Line("u - u^3", ("gaussian", 0.5, 0.5)), Line("-u - u^3/3", ("gaussian", -1, 0.6))
    product = Product(lines, 1.5, np.array([[1, 0.3], [-0.8, 1]]))
    error, _, share = product.misses(gaussgap.run(product.case("cells = 80"))["fokker_planck"])
    assert error < 1e-4 and share <= 1


@pytest.mark.parametrize(
    ("slope", "diffusion"), [(TURNING, [[1, 0.6], [0.6, 0.8]]), (KRAMERS, [[0, 0], [0, 0.5]])]
)
def test_steady_state_current_and_spectrum(gaussgap, slope, diffusion):
    table = "lower = -6.5\nupper = 6.5\ncells = 72\nsteady_state = true\neigenvalues = 3"
    flow = gaussgap.run(linear_case(slope, diffusion, table))["fokker_planck"]
    points = np.stack(np.meshgrid(flow["x0"], flow["x1"], indexing="ij"))
    covariance = steady_covariance(slope, diffusion)
    scores = np.einsum("ij,jab->iab", np.linalg.inv(covariance), points)
    mass = np.exp(-(points * scores).sum(axis=0) / 2)
    mass /= mass.sum()
    assert np.abs(flow["steady_state"] - mass).sum() < 0.01
    velocity = np.einsum("ij,jab->iab", slope, points) + np.einsum("ij,jab->iab", diffusion, scores)
    current = velocity * mass / (13 / 72) ** 2
    assert np.abs(flow["steady_current"] - current).max() < 0.05 * np.abs(current).max()
    slowest = np.linalg.eigvals(slope)[0]
    np.testing.assert_allclose(flow["eigenvalues"][1:], -slowest.real, rtol=0.02)
    np.testing.assert_allclose(np.abs(flow["frequencies"][1:]), abs(slowest.imag), rtol=0.02)


def test_a_driven_oscillator(gaussgap):
    table = "lower = -6\nupper = 6\ncells = 48\ntolerance = 1e-6"
    flow = gaussgap.run(linear_case(KRAMERS, [0, 0.5], table, force=" + sin(3*t)"))["fokker_planck"]
    extended = linalg.block_diag(KRAMERS, [[0, 3], [-3, 0]])
    extended[1, 2] = 1
    mean = (linalg.expm(extended) @ [1, 0, 0, 1])[:2]
    np.testing.assert_allclose(flow["mean"][-1], mean, atol=0.01)
    assert np.all(np.abs(flow["continuum_mean"][-1] - mean) <= flow["continuum_mean_error"][-1])


@pytest.mark.parametrize("wall", ["reflecting", "absorbing"])
def test_oblique_noise_meets_a_wall_at_second_order(gaussgap, wall):
    # In the strip, x1 - 0.6 x0 takes a kick from each touch of a wall, so the order shows in x1.
    table = f'lower = [0, -9]\nupper = [2, 9]\nboundary = ["{wall}", "open"]\ncontinuum = false'
    results = [
        gaussgap.run(
            linear_case(TURNING, [[1, 0.6], [0.6, 0.8]], f"{table}\ncells = [{n}, {9 * n}]", 0.5)
        )["fokker_planck/covariance"][-1]
        for n in (8, 16, 32)
    ]
    coarse, fine = np.abs(np.diff(results, axis=0))
    assert coarse[1, 1] / fine[1, 1] == pytest.approx(4, rel=0.15)


def test_the_exit_from_a_strip_does_not_feel_the_correlation(gaussgap):
    table = (
        'lower = 0\nupper = 2\nboundary = ["absorbing", "periodic"]\ncells = 48\nexit_time = true'
    )
    start = '\nstart = { potential = "-log(sin(pi*x0/2))" }'
    text = linear_case([[0, 0], [0, 0]], [[0.5, 0.9], [0.9, 2]], table + start)
    flow = gaussgap.run(text)["fokker_planck"]
    assert flow["mean_exit_time"][0] == pytest.approx(8 / np.pi**2, rel=1e-3)
    assert flow["survival"][-1] == pytest.approx(np.exp(-(np.pi**2) / 8), rel=1e-3)


@pytest.mark.parametrize("diffusion", [[[1, -0.45], [-0.45, 0.25]], [0, 0.5]])
def test_ranks_propagators_and_a_resume_agree(gaussgap, diffusion):
    table = (
        'lower = -4\nupper = 4\ncells = 32\nboundary = ["periodic", "absorbing"]\ncurrents = true'
    )
    text = linear_case(KRAMERS, diffusion, table)
    whole = gaussgap.run(text)["fokker_planck"]
    krylov = gaussgap.run(text, "--set", "fokker_planck.propagator=krylov")
    for other in (gaussgap.run_interrupted(text, ranks=(2, 4)), krylov):
        for name in ("mass", "current", "survival"):
            np.testing.assert_allclose(other["fokker_planck"][name], whole[name], atol=1e-8)


def test_an_inertial_particle_crosses_its_barrier_in_a_long_run(gaussgap):
    text = """
        start = { mean = [1, 0], covariance = [0.015, 0.03] }
        time = { end = 1e4, record_every = 5e3 }
        gaussian_flow = { enabled = false }
        [target]
        kind = "drift"
        dimension = 2
        drift = ["x1", "x0 - x0^3 - x1"]
        diffusion = [0, 0.03]
        [fokker_planck]
        lower = [-1.8, -1.1]
        upper = [1.8, 1.1]
        cells = [112, 96]
        continuum = false
        """
    mean = gaussgap.run(text)["fokker_planck/mean"][:, 0]
    # Kramers's rate, for a barrier of 0.25 / 0.03 and a friction of 1.
    rate = (np.sqrt(1.25) - 0.5) * np.sqrt(2) / (2 * np.pi) * np.exp(-0.25 / 0.03)
    assert np.log(mean[1] / mean[2]) / 5e3 == pytest.approx(2 * rate, rel=0.15)
