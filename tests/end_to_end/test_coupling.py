"""[coupling], where paths are rare or the drift is abrupt."""

import h5py
import numpy as np
import pytest
from scipy import special

ESCAPE = """
[target]
kind = "formula"
dimension = 1
potential = "x0^2/2-25*log(1+exp(4*(x0-5.5)))"
[start]
mean = [0.0]
covariance = 1.0
[time]
end = 5.0
record_every = 1.0
[coupling]
"""


def case(target, mean, covariance=1.0, end=2.0):
    kind = "drift" if isinstance(target, list) else "formula"
    field = f"drift = {target}" if kind == "drift" else f'potential = "{target}"'
    return f"""
[target]
kind = "{kind}"
dimension = {len(mean)}
{field}
[start]
mean = {mean}
covariance = {covariance}
[time]
end = {end}
record_every = {end / 10}
[coupling]
"""


def test_a_well_that_no_path_reaches_is_allowed_for(gaussgap):
    # A mass of 1.3e-4 escapes to x = 100, by finite volumes for the flux over the barrier.
    upper = gaussgap.run(ESCAPE)["coupling/upper"]
    assert upper[0] == 0
    assert 0.905 < upper[-1] < 5
    assert "the well at (100)" in upper.attrs["reason"]
    resumed = gaussgap.run_interrupted(ESCAPE)["coupling/upper"]
    np.testing.assert_allclose(resumed, upper, rtol=1e-6)
    assert resumed.attrs["reason"] == upper.attrs["reason"]


@pytest.mark.parametrize("seed", range(4))
def test_a_well_that_a_few_paths_reach_is_allowed_for(gaussgap, seed):
    # The barrier is at 3.7. Over half of the paths that start beyond it end past 90.
    text = ESCAPE.replace("5.5", "4.5") + f"seed = {seed}"
    result = gaussgap.run(text)
    assert abs(result["gaussian_flow/mean"][-1, 0]) < 1
    assert result["coupling/upper"][-1] > 90 * np.sqrt(special.ndtr(-3.7) / 2)


@pytest.mark.parametrize(
    ("target", "mean", "finite"),
    [
        (["50*sigmoid(5*(x0-9))"], [0.0], True),
        ("cos(x0)", [3.0], True),
        ("(x0^2+x1^2)/2-25*log(1+exp(3*(x0-x1-8)))", [0.0, 0.0], True),
        (["-x0+100*sigmoid(9*(x0-6))*exp(-((t-1)/0.02)^2)"], [0.0], True),
        (["-x0+3*log(1+exp(4*(x0-5.5)))"], [0.0], False),
        (["x1", "-x0+x0^4/300-x1"], [0.0, 0.0], False),
    ],
)
def test_other_ways_of_escape_are_allowed_for(gaussgap, target, mean, finite):
    coupling = gaussgap.run(case(target, mean))["coupling"]
    upper = coupling["upper"]
    assert "too few paths" in upper.attrs["reason"]
    assert upper[-1] > 1.1 * coupling["distance"][-1]
    assert np.isfinite(upper[-1]) == finite
    assert ("moment_profile" in upper.attrs["reason"]) != finite


@pytest.mark.parametrize(
    ("target", "mean", "covariance"),
    [
        ("(x0^2-1)^2", [0.0], 1e-4),
        ("x0^2/2+2*(x1-x0^2/4)^2", [1.0, -2.0], 1.0),
        ("2*log(1+x0^2)", [3.0], 1.0),
        (["x1", "(1-x0^2)*x1-x0"], [1.0, 0.0], 0.1),
        (["x1", "-x0-x0^3-0.1*x1"], [1.0, 0.0], 0.1),
        (["x0-x0^3+0.3*cos(3*t)"], [0.0], 1.0),
        (["x0+sin(x0)"], [0.0], 1.0),
    ],
)
def test_nothing_is_added_where_the_sample_goes_everywhere(gaussgap, target, mean, covariance):
    coupling = gaussgap.run(case(target, mean, covariance))["coupling"]
    assert "reason" not in coupling["upper"].attrs
    assert coupling["upper"][-1] < 1.2 * coupling["distance"][-1]


@pytest.mark.parametrize("mean", [[1.0], [1.0, 0.0], [1.0, 0.0, 0.0]])
def test_a_well_behind_a_barrier_too_high_to_cross_adds_next_to_nothing(gaussgap, mean):
    potential = " + ".join(["(x0^2-1)^2", *(f"4*x{i}^2" for i in range(1, len(mean)))])
    coupling = gaussgap.run("beta = 100" + case(potential, mean, 0.001))["coupling"]
    assert "the well at (-1" in coupling["upper"].attrs["reason"]
    assert coupling["upper"][-1] < 1.3 * coupling["distance"][-1]


@pytest.mark.parametrize(
    "pulse", ["5e3*(sign(t-0.55)-sign(t-0.5501))", "1e4/sqrt(pi)*exp(-((t-0.55)/1e-4)^2)"]
)
def test_the_paths_feel_a_brief_pulse(gaussgap, pulse):
    # With almost no noise, the pulse moves each x as x' = -x^3 does in a unit of time.
    text = case([f"({pulse})*(-x0^3)"], [1.0], 0.25, 1.0) + "particles = 20000"
    result = gaussgap.run(text, "--set", "target.diffusion=1e-12")
    levels = (np.arange(20000) + 0.5) / 20000
    normals = special.ndtri(levels)
    exact = (1 + normals / 2) / np.sqrt(1 + 2 * (1 + normals / 2) ** 2)
    mean, variance = (
        result["gaussian_flow/mean"][-1, 0],
        result["gaussian_flow/covariance"][-1, 0, 0],
    )
    truth = np.sqrt(np.mean((exact - mean - np.sqrt(variance) * normals) ** 2))
    assert truth < result["coupling/upper"][-1] < 1.25 * truth


def test_the_headline_rounds_outwards(gaussgap):
    path = gaussgap.case(case("(x0^2-1)^2", [1.0]))
    for seed in range(4):
        arguments = ("--set", f"coupling.seed={seed}")
        words = gaussgap("run", path, "-o", f"{seed}.h5", *arguments).stdout
        lower, _, _, _, upper = words.split("By coupling, ")[1].split()[:5]
        with h5py.File(gaussgap.folder / f"{seed}.h5") as result:
            assert float(lower) <= result["coupling/lower"][-1] <= 1.001 * float(lower)
            assert float(upper) >= result["coupling/upper"][-1] > 0.999 * float(upper)


def test_a_path_that_a_narrow_well_throws_out_is_not_lost(gaussgap):
    well = "0.3*x0^4/4 - 0.27*x0^2 - 2.5*max(0, 1 - ((x0 + 2.77)/0.0008)^2)^2"
    result = gaussgap.run("beta = 0.54" + case(well, [-0.76], 0.035, 0.5))
    assert 0 < result["coupling/lower"][-1] <= result["coupling/upper"][-1] < np.inf
    assert result["coupling/lower"][-1] <= result["bound/upper"][-1]
