"""A default step errs by under a tenth, against closed forms."""

import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, linalg

DESCENTS = "[gradient_descent]\n[proximal_point]\n"
SCHEMES = "[bures_jko]\n[forward_backward]\n"


def problem(field, mean, covariance, end, diffusion=1):
    target = (
        f'kind = "formula", potential = "{field}"'
        if isinstance(field, str)
        else f'kind = "drift", drift = {field}, diffusion = {diffusion}'
    )
    return f"""
target = {{ {target}, dimension = {len(mean)} }}
start = {{ mean = {mean}, covariance = {covariance} }}
time = {{ end = {end} }}
"""


def steps_of(result):
    case = tomllib.loads(result.attrs["case"])
    return {
        name: keys["step"]
        for name, keys in case.items()
        if isinstance(keys, dict) and "step" in keys
    }


def test_descents_follow_a_stiff_quadratic(gaussgap):
    result = gaussgap.run(problem("99*x0^2+x1^2/2", [1, 1], 1, 1) + DESCENTS + SCHEMES)
    exact = np.exp(-np.outer(result["time"], [198, 1]))
    for name in ("gradient_descent", "proximal_point", "bures_jko", "forward_backward"):
        assert_allclose(result[name]["mean"], exact, 0.1, 1e-3)


def test_ula_settles_at_a_narrow_target_and_records_its_step(gaussgap):
    result = gaussgap.run(problem("x0^2/0.011", [0.2], 0.01, 2) + "[ula]\nparticles = 2000")
    assert result["ula/covariance"][50:].mean() == pytest.approx(0.0055, rel=0.05)
    assert len(result["time"]) == 101
    again = gaussgap.run(result.attrs["case"])
    assert steps_of(again)["ula"] < 3e-4
    np.testing.assert_array_equal(again["ula/particles"], result["ula/particles"])


def test_mild_targets_keep_the_longest_step(gaussgap):
    samplers = "".join(f"[{name}]\nparticles = 32\n" for name in ("ula", "mala", "svgd"))
    for potential in ("2*x0^2", "x0^4/4 - x0^2", "log(cosh(2*x0))"):
        result = gaussgap.run(problem(potential, [0.3], 0.5, 2) + DESCENTS + SCHEMES + samplers)
        assert list(steps_of(result).values()) == [0.01] * 7


def test_a_far_start_on_a_quartic(gaussgap):
    case = problem("x0^4/4", [30], 0.01, 1) + DESCENTS + SCHEMES
    result = gaussgap.run(case + "[ula]\nparticles = 200\n[mala]\nparticles = 200")
    exact = (30.0**-2 + 2 * result["time"][:10]) ** -0.5
    for name in steps_of(result):
        assert_allclose(result[name]["mean"][:10, 0], exact, 0.05)


def test_stiffness_that_is_met_only_later(gaussgap):
    """The point slides down a slope into a narrow valley, and rests there."""
    result = gaussgap.run(problem("sqrt(1e-6 + x0^2)", [0.5], 1, 1) + DESCENTS)
    for name in steps_of(result):
        assert_allclose(result[name]["mean"][:, 0], (0.5 - result["time"][:]).clip(0), atol=0.01)


def test_a_narrow_well_on_a_slope_holds_every_method(gaussgap):
    case = "beta = 1e9" + problem("x0 - 0.01*exp(-((x0 - 0.4567)/0.001)^2)", [1], 1e-10, 1)
    result = gaussgap.run(case + DESCENTS + "[forward_backward]\n[ula]\nparticles = 32")
    for name in steps_of(result):
        assert result[name]["mean"][-1, 0] == pytest.approx(0.4567, abs=1e-3)
    assert result["gradient_descent/gradient_flow"][-1, 0] == pytest.approx(0.4567, abs=1e-3)


def test_gaussian_schemes_spread_from_a_point(gaussgap):
    result = gaussgap.run(problem("x0^2/2", [1], 1e-8, 1) + SCHEMES)
    for name in steps_of(result):
        assert_allclose(
            result[name]["covariance"][1:, 0, 0], -np.expm1(-2 * result["time"][1:]), 0.1
        )


def test_mala_keeps_pace_in_many_dimensions(gaussgap):
    case = f"""
target = {{ kind = "gaussian", mean = {[0] * 200}, covariance = 0.2 }}
start = {{ mean = {[0] * 200}, covariance = 0.002 }}
time = {{ end = 1, record_every = 0.1 }}
mala = {{ particles = 100 }}
"""
    result = gaussgap.run(case)
    variances = np.einsum("tii->t", result["mala/covariance"]) / 200
    assert_allclose(variances, 0.2 - 0.198 * np.exp(-10 * result["time"][:]), 0.06)


@pytest.mark.parametrize("seed", range(4))
def test_ula_follows_a_random_linear_drift(gaussgap, seed):
    """With little noise, so that a few particles show the step's own error."""
    random = np.random.default_rng(seed)
    turning, damping = random.normal(size=(2, 3, 3))
    jacobian = (
        10 ** random.uniform(0.5, 1.3) * (turning - turning.T) - damping @ damping.T * 3**seed / 3
    )
    drift = [" + ".join(f"({entry})*x{j}" for j, entry in enumerate(row)) for row in jacobian]
    result = gaussgap.run(problem(drift, [1, 1, 1], 1e-12, 1, 1e-12) + "[ula]\nparticles = 32")
    exact = np.array([linalg.expm(jacobian * time).sum(axis=1) for time in result["time"]])
    sizes = np.linalg.norm(exact, axis=1).clip(0.05 * np.sqrt(3))
    assert (np.linalg.norm(result["ula/mean"] - exact, axis=1) < 0.1 * sizes).all()


@pytest.mark.parametrize(
    ("rate", "force"),
    [
        ("1", "1000*exp(-((t - 0.5037)/0.001)^2)"),
        ("1", "300*cos(200*pi*t)"),
        ("1 + 300*exp(-((t - 0.705)/0.003)^2)", "0"),
        ("1 + 400*t^4", "400*t^4*sin(9*t)"),
    ],
)
def test_ula_resolves_what_changes_in_time(gaussgap, rate, force):
    case = problem([f"{force} - ({rate})*x0"], [1], 1e-6, 1, 1e-6) + "[ula]\nparticles = 32"
    result = gaussgap.run(case)
    field = compile(f"{force} - ({rate})*x".replace("^", "**"), "drift", "eval")
    exact = integrate.solve_ivp(
        lambda t, x: eval(field, vars(np), {"t": t, "x": x}),
        (0, 1),
        [1],
        t_eval=result["time"],
        max_step=1e-3,
        rtol=1e-6,
    ).y[0]
    assert_allclose(result["ula/mean"][:, 0], exact, 0.1, 0.01)


def test_too_many_steps_are_refused_unless_the_method_is_implicit(gaussgap):
    stiff = problem("1e9*x0^2 + x1^2/2", [1, 1], 1, 1)
    assert "`ula.step` has no default here" in gaussgap.refusal(stiff + "[ula]")
    result = gaussgap.run(stiff + "[proximal_point]")
    assert_allclose(result["proximal_point/mean"][-1], [0, np.exp(-1)], atol=0.01)
