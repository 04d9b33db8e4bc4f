"""Polynomials times exponentials, whose Gaussian expectations have closed forms."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

MEAN = np.array([0.3, -0.2, 0.5, 0.1])
COVARIANCE = 0.2 * np.eye(4) + 0.1


def test_a_wide_funnel_follows_its_four_moments(gaussgap):
    count = 29
    result = gaussgap.run(f"""
        start = {{ mean = 0.5, covariance = 0.5 }}
        time = {{ end = 1, record_every = 1 }}
        [target]
        kind = "formula"
        dimension = {count + 1}
        potential = "x0^2/18 + (d - 1)*x0/2 + exp(-x0)*sum(i, 1, d - 1, x[i]^2)/2"
    """)["gaussian_flow"]

    def rate(_, state):
        mean, covariance = state[: count + 1], state[count + 1 :].reshape(count + 1, -1)
        height = np.exp(covariance[0, 0] / 2 - mean[0])
        tilted = mean[1:] - covariance[0, 1:]
        energy = height * (tilted @ tilted + np.trace(covariance[1:, 1:])) / 2
        hessian = height * np.eye(count + 1)
        hessian[0] = hessian[:, 0] = np.r_[1 / 9 + energy, -height * tilted]
        change = np.eye(count + 1) - hessian @ covariance
        return np.r_[
            energy - mean[0] / 9 - count / 2, -height * tilted, (change + change.T).ravel()
        ]

    start = np.r_[np.full(count + 1, 0.5), 0.5 * np.eye(count + 1).ravel()]
    expected = solve_ivp(rate, (0, 1), start, rtol=1e-10, atol=1e-12).y[:, -1]
    np.testing.assert_allclose(
        np.r_[result["mean"][1], result["covariance"][1].flat], expected, atol=1e-7
    )


@pytest.mark.parametrize(
    "potential",
    [
        "x0^2/50 + log(1 + exp(2*x1)/25) + (3 - x0 - exp(x1)*x2)^2/4 + (1 + x0 + exp(x1)*x3)^2/2",
        "exp(x0 - x1/2)*(x1*x2 - x3)^2 + x0^4 + cos(x1 + x2) + x3^2/exp(x0) + x2^2*x3^2",
    ],
)
def test_the_residual_is_that_of_a_product_rule(gaussgap, potential):
    result = gaussgap.run(f"""
        start = {{ mean = {MEAN.tolist()}, covariance = {COVARIANCE.tolist()} }}
        time = {{ end = 1e-3, record_every = 1e-3 }}
        target = {{ kind = "formula", dimension = 4, potential = "{potential}" }}
    """)
    nodes, weights = np.polynomial.hermite_e.hermegauss(18)
    index = np.indices([18] * 4).reshape(4, -1)
    normals, weights = nodes[index], weights[index].prod(0) / weights.sum() ** 4
    points = MEAN[:, None] + np.linalg.cholesky(COVARIANCE) @ normals

    def value(x):
        names = {f"x{k}": x[k] for k in range(4)}
        return eval(potential.replace("^", "**"), vars(np), names)

    gradients = np.array(
        [value(points + 1e-20j * axis[:, None]).imag / 1e-20 for axis in np.eye(4)]
    )
    gradients -= (gradients @ weights)[:, None]
    gradients -= (gradients * weights) @ normals.T @ normals
    expected = np.sqrt((gradients**2).sum(0) @ weights)
    assert result["gaussian_flow/residual"][0] == pytest.approx(expected, rel=1e-5)
