"""/bound against reference values, closed forms and an independent solution of the exact flow."""

import csv
from pathlib import Path

import numpy as np
import pytest
from conftest import assert_same_datasets
from flow_truth import Problem, random_problem, true_distances
from numpy.testing import assert_allclose

BOUNDS = ("gronwall", "profile", "stein", "moment", "upper")

# The distances are from finite volumes on 4000 and 8000 cells, extrapolated; the bounds are from
# SciPy's integrators, with theta chosen among 601 values.
with (Path(__file__).parents[1] / "reference" / "flow_bounds.csv").open() as file:
    REFERENCE = list(csv.DictReader(file))
TARGETS = {
    "quad_quartic": ("x0^2/2 + x0^4/4", 1, "z + z^2/4", "z + z^2"),
    "quartic": ("x0^4/4", 0, "z^2/4", "z^2"),
    "double_well": ("x0^4/4 - x0^2", -2, "z^2/4 - 2*z", "z^2 - 2*z"),
}


def line(mean, variance):
    return [mean], [[variance]]


def declarations(target):
    _, alpha, profile, moment_profile = TARGETS[target]
    return (
        f'alpha = {alpha}\nprofile = "{profile}"\nmoment_profile = "{moment_profile}"\ncenter = 0'
    )


def common_start(potential, start, end, **more):
    return Problem(potential, start, start, end, **more)


@pytest.mark.parametrize("start", ["same", "separate"])
@pytest.mark.parametrize("target", TARGETS)
def test_the_reference_values_are_met(gaussgap, target, start):
    starts = (line(1, 1),) * 2 if start == "same" else (line(2, 0.25), line(-1, 1))
    problem = Problem(TARGETS[target][0], *starts, 10, declared=declarations(target), records=100)
    result = gaussgap.run(problem.case())
    rows = [row for row in REFERENCE if (row["target"], row["start"]) == (target, start)]
    expected = {key: np.array([float(row[key]) for row in rows]) for key in list(rows[0])[2:]}
    at = np.rint(expected["t"] * 10).astype(int)

    def found(name):
        return result[name][at].ravel()

    # The mean falls to 1e-10; the tolerance promises 1e-6 of a standard deviation.
    assert_allclose(found("gaussian_flow/mean"), expected["m"], rtol=1e-6, atol=1e-8)
    assert_allclose(found("gaussian_flow/covariance"), expected["Sigma"], rtol=1e-6)
    assert_allclose(found("gaussian_flow/residual"), expected["b"], rtol=1e-6)
    assert_allclose(found("bound/moment"), expected["moment"], rtol=1e-5)
    # The reference solves the equations themselves, and an enclosure lies above their solutions.
    expected["upper"] = expected["restarted"]
    if (target, start) == ("double_well", "same"):
        # The mean of V is 1/2 at the start, and its least value is -1.
        expected["upper"] = np.minimum(expected["upper"], free_energy_bound(result, 1.5)[at])
    for name, accuracy in {"gronwall": 1e-5, "profile": 1e-5, "stein": 1e-3, "upper": 5e-3}.items():
        assert np.all(found(f"bound/{name}") >= (1 - accuracy) * expected[name]), name
        assert np.all(found(f"bound/{name}") <= 1.04 * expected[name]), name
    assert result["bound/upper"].attrs["integrals"] == "enclosed"
    assert np.all(found("bound/upper") > expected["W2"])


@pytest.mark.parametrize("variance", [1, 0.25])
def test_gaussian_counterexamples_to_the_thesis_curves_are_enclosed(gaussgap, variance):
    problem = Problem("x0^2/2", line(0, 1), line(1, variance), 40, records=40)
    result = gaussgap.run(problem.case())
    decay = np.exp(-result["time"][:])
    shortfall = (1 - variance) * decay**2
    truth = np.hypot(decay, shortfall / (1 + np.sqrt(1 - shortfall)))
    upper = result["bound/upper"][:]
    assert np.all(upper >= truth)
    assert_allclose(upper, truth[0] * decay, rtol=1e-5)


def test_the_mean_curvature_is_not_taken_for_alpha(gaussgap):
    # With H in place of alpha the bound would be 0.226, where the distance is 2.4208.
    problem = common_start("x0^2/2 - log(cosh(3*x0))", line(3, 1), 50, declared="alpha = -8")
    result = gaussgap.run(problem.case())
    assert result["bound/upper"][-1] > 2.4208


def test_a_concave_region_far_in_the_tail_is_not_overlooked(gaussgap):
    # A mass of 1e-24 starts beyond 10.2, and moves by more than 0.15 exp(199 t).
    problem = common_start("x0^2/2 - 100*max(x0 - 10, 0)^2", line(0, 1), 0.25)
    assert gaussgap.run(problem.case())["bound/upper"][-1] > 1e-12 * 0.15 * np.exp(199 * 0.25)


def test_a_flat_spot_in_five_dimensions_is_not_taken_for_a_gaussian(gaussgap):
    rest = " + ".join(f"x{i}^2" for i in range(1, 5))
    potential = f"(x0^2 + {rest})/4 + max((x0 - 2)^2 + {rest}, 1)/4 + x0"
    result = gaussgap.run(common_start(potential, (np.zeros(5), np.eye(5)), 10).case())
    # The target's mean is 8.2e-4 from the origin.
    assert 8.2e-4 < result["bound/upper"][-1] < 1


def test_an_overflow_is_infinite_and_a_moment_profile_keeps_the_bound_finite(gaussgap):
    problem = common_start(
        "x0^4/4 - x0^2", line(1, 1), 1e6, declared=declarations("double_well"), records=20
    )
    result = gaussgap.run(problem.case())
    assert np.all(np.isposinf(result["bound/gronwall"][1:]))
    assert_allclose(result["bound/upper"][1:], np.sqrt(2 + np.sqrt(2)), rtol=1e-6)


def test_a_target_without_constants_is_told_what_to_do(gaussgap):
    problem = common_start("x0^3", line(0, 0.01), 0.01)
    process = gaussgap("run", gaussgap.case(problem.case()), "-o", "result.h5")
    assert all(word in process.stdout for word in ("inf", "`alpha`", "[coupling]"))


@pytest.mark.parametrize(
    ("start", "distance", "looseness"),
    [
        ("{ point = [2.0] }", np.sqrt(5), 1 + 1e-9),
        ("{ lower = [-1.0], upper = [1.0] }", np.sqrt(4 / 3 - 2 / np.sqrt(np.pi)), 1.25),
        ('{ potential = "2*(x0 - 1)^2" }', np.sqrt(1.25), 1.2),
    ],
)
def test_other_starts_of_the_exact_flow_get_a_proved_distance(gaussgap, start, distance, looseness):
    case = common_start("x0^2/2", line(0, 1), 1).case() + f"[fokker_planck]\nstart = {start}"
    upper = gaussgap.run(case)["bound/upper"]
    assert distance * (1 - 1e-15) <= upper[0] <= looseness * distance
    assert upper[-1] == pytest.approx(upper[0] / np.e, rel=1e-6)


def test_a_nonlinear_drift_is_bounded_as_its_potential_is(gaussgap):
    gradient = gaussgap.run(
        common_start("x0^2/2 + x0^4/4", line(1, 1), 2, beta=2, declared="alpha = 1").case()
    )
    drift = gaussgap.run("""
        start = { mean = [1.0], covariance = 1 }
        time = { end = 2, record_every = 0.5 }
        target = { kind = "drift", dimension = 1, drift = ["-x0-x0^3"], diffusion = 0.5, alpha = 1 }
    """)
    assert_allclose(drift["gaussian_flow/residual"], gradient["gaussian_flow/residual"], rtol=1e-6)
    # Each encloses the same solution, on slabs of its own.
    assert_allclose(drift["bound/gronwall"], gradient["bound/gronwall"], rtol=0.04)
    assert np.all(np.isinf(drift["bound/stein"]))


@pytest.mark.parametrize(
    ("dimension", "cells", "seed"),
    [(1, 2000, seed) for seed in range(10)] + [(2, 120, seed) for seed in range(3)],
)
def test_no_bound_falls_below_the_truth_on_a_random_problem(gaussgap, dimension, cells, seed):
    problem = random_problem(seed, dimension)
    rule = "cubature" if seed % 4 == 2 else "adaptive"
    result = gaussgap.run(problem.case(), "--set", f'gaussian_flow.quadrature="{rule}"')
    lower, _, error = true_distances(problem, result, cells).T
    assert np.all(np.isfinite(result["bound/upper"]))
    assert np.any(lower > 2 * error), "the solve is too coarse to refute anything"
    for name in BOUNDS:
        assert np.all(result[f"bound/{name}"][1:] >= lower - error), name


def free_energy_bound(result, drop):
    """From a start with the covariance I at beta = 1, by the formula of the manual."""
    means, covariances = (result[f"gaussian_flow/{name}"][:] for name in ("mean", "covariance"))
    size = means.shape[1]
    widths = np.sqrt(np.linalg.eigvalsh(covariances))
    apart = np.sqrt(np.sum((means - means[0]) ** 2 + (widths - 1) ** 2, axis=1))
    travel = np.full(len(means), 1e6)
    for _ in range(100):
        travel = np.sqrt(result["time"][:] * (drop + size * np.log1p(travel / np.sqrt(size))))
    return apart + travel


def plane(mean, variance=1):
    return [mean, mean], variance * np.eye(2)


def test_the_anisotropic_stein_bound_meets_its_reference(gaussgap):
    potential = "x0^2/2 + 4*x1^2 + 4*log(1 + exp(x0 + 2*x1))"
    result = gaussgap.run(common_start(potential, plane(1), 10, records=10).case())
    # At t = 1, 2, 5 and 10, from an independent solution of the bound's equation.
    expected = np.array([0.0815323, 0.0911714, 0.0965764, 0.0966912])
    assert_allclose(result["bound/upper"][[1, 2, 5, 10]], 1.015 * expected, rtol=0.025)
    assert result["bound/upper"].attrs["integrals"] == "enclosed"


def test_the_funnel_is_bounded_by_its_free_energy(gaussgap):
    result = gaussgap.run(common_start("x0^2/18 + x0/2 + x1^2*exp(-x0)/2", plane(0), 4).case())
    expected = free_energy_bound(result, 1 / 18 + np.exp(0.5) / 2 + 9 / 8)
    upper = result["bound/upper"]
    assert np.all((expected <= upper) & (upper[:] <= 1.02 * expected))
    assert (upper.attrs["constants"], upper.attrs["integrals"]) == ("proved", "enclosed")


@pytest.mark.parametrize(
    ("bend", "end", "most"), [(0.01, 1, 0.6), (0.25, 0.1, 1.2), (0.25, 4, 5.5)]
)
@pytest.mark.parametrize("exact_variance", [1, 0.98])
def test_a_banana_has_a_finite_bound_above_the_truth(gaussgap, bend, end, most, exact_variance):
    start = plane(1)
    exact = start if exact_variance == 1 else plane(1, exact_variance)
    problem = Problem(f"x0^2/2 + 2*(x1 - {bend}*x0^2)^2", start, exact, end)
    result = gaussgap.run(problem.case())
    lower, _, error = true_distances(problem, result, 60).T
    upper = result["bound/upper"]
    assert np.all((lower + error < upper[1:]) & (upper[1:] < most))
    assert upper.attrs["integrals"] == "enclosed"


def test_rosenbrocks_valley_has_a_bound_that_lasts(gaussgap):
    problem = common_start("(1 - x0)^2 + 100*(x1 - x0^2)^2", plane(1), 1e5)
    # The target's own root mean square distance from its mean is 1.73.
    assert 1.73 < gaussgap.run(problem.case())["bound/upper"][-1] < 20


def test_students_law_spreads_no_faster_than_free_diffusion(gaussgap):
    result = gaussgap.run(common_start("2*log(1 + (x0 - 7)^2/3)", line(7, 1), 1000).case())
    variance = result["gaussian_flow/covariance"][:, 0, 0]
    assert_allclose(
        result["bound/moment"], np.sqrt(1 + 2 * result["time"][:] + variance), rtol=1e-5
    )


def test_a_narrow_well_under_a_law_at_rest_is_bounded_closely(gaussgap):
    potential = "(x0^2 + x1^2)/2 - 3*exp(-(x0^2 + x1^2)/0.02^2)"
    upper = gaussgap.run(common_start(potential, plane(0), 0.001).case())["bound/upper"]
    # The distance is from radial finite volumes on 8000 cells.
    assert 6.6476e-4 < upper[-1] < 2 * 6.6476e-4
    assert upper.attrs["integrals"] == "enclosed"


def test_the_entropy_bound_resumes(gaussgap):
    case = common_start("x0^2/2 + 2*(x1 - 0.01*x0^2)^2", plane(1), 1).case()
    assert_same_datasets(gaussgap.run_interrupted(case, ranks=(1, 1, 1)), gaussgap.run(case))


def test_the_bounds_can_be_switched_off(gaussgap):
    case = common_start("x0^4/4 - x0^2", line(1, 1), 2).case()
    bounded = gaussgap.run(case)
    case += "[bound]\nenabled = false"
    result = gaussgap.run_interrupted(case, ranks=(1, 1))
    assert "bound" not in result
    for name in ("mean", "covariance", "residual"):
        path = f"gaussian_flow/{name}"
        assert_allclose(result[path], bounded[path], rtol=1e-6 if name == "residual" else 0)
    assert "bound.enabled" in gaussgap.refusal(case, "--set", "gaussian_flow.stop_above_bound=1")
