"""What "proved" rests on: features that quadrature could miss, and the attribute `integrals`."""

import numpy as np
import pytest
from conftest import assert_same_datasets


def flow(target, end, mean=0.0, more=""):
    return f"""
        start = {{ mean = {mean}, covariance = 1.0 }}
        time = {{ end = {end} }}
        target = {{ {target} }}
        {more}
    """


def formula(dimension, potential):
    return f'kind = "formula", dimension = {dimension}, potential = "{potential}"'


def drift(text):
    return f'kind = "drift", dimension = 1, drift = ["{text}"]'


def test_a_well_between_the_nodes_of_quadrature_is_enclosed(gaussgap):
    well = formula(2, "(x0^2 + x1^2)/2 - 3*exp(-(x0^2 + x1^2)/0.02^2)")
    upper = gaussgap.run(flow(well, 0.001))["bound/upper"]
    # By a radial finite-volume solver on 8,000 cells.
    assert 6.6476e-4 <= upper[-1] < 1
    assert upper.attrs["integrals"] == "enclosed"


@pytest.mark.parametrize("width", [2e-3, 1e-7])
def test_the_bound_covers_the_flows_error_over_a_pulse(gaussgap, width):
    height = 5 / (width * np.sqrt(np.pi))
    result = gaussgap.run(flow(drift(f"-0.1*x0 + {height}*exp(-((t - 3.37)/{width})^2)"), 10))
    time = result["time"][:]
    mean = np.where(time > 3.37, 5 * np.exp(-0.1 * (time - 3.37) + (0.05 * width) ** 2), 0)
    sd = np.sqrt(10 - 9 * np.exp(-0.2 * time))
    truth = np.hypot(
        result["gaussian_flow/mean"][:, 0] - mean,
        np.sqrt(result["gaussian_flow/covariance"][:, 0, 0]) - sd,
    )
    assert np.all(result["bound/upper"][1:] >= truth[1:])
    assert result["bound/upper"][-1] < 1e-3
    assert result["bound/upper"].attrs["integrals"] == "enclosed"


@pytest.mark.parametrize(
    ("target", "integrals"),
    [
        (formula(2, "(x0^2 + x1^2)/2 + sqrt(x0^2 + x1^2)"), "enclosed"),
        (formula(2, "x0^2 + x1^2 + 0.2*exp(-x0^2 - x1^2 + x0*x1)"), "enclosed"),
        (formula(1, "x0^2 + log(x0^2 - x0 + 1) + 1/(x0^2 + x0 + 1)"), "enclosed"),
        (formula(5, "(x0^2 + x1^2 + x2^2 + x3^2 + x4^2)^2"), "enclosed"),
        (
            formula(4, "x0^2 + x1^2 + x2^2 + x3^2 + sqrt(1 + x0^2 + x1^2 + x2^2 + x3^2)"),
            "estimated",
        ),
    ],
)
def test_only_enclosed_integrals_are_called_proved(gaussgap, target, integrals):
    result = gaussgap.run(flow(target, 0.02, mean=1.0))
    assert np.isfinite(result["bound/upper"][-1])
    for holder in (result["bound"], result["bound/upper"]):
        assert (holder.attrs["constants"], holder.attrs["integrals"]) == ("proved", integrals)
    assert ("proved" in result.attrs["report"]) == (integrals == "enclosed")


def test_an_exponential_under_a_wide_gaussian_is_enclosed_closely(gaussgap):
    case = flow(formula(1, "x0^2/2 + exp(x0)"), 3)
    bound = gaussgap.run(case, "--set", "start.covariance=9.0")["bound"]
    # Quadrature gives 0.936.
    assert 0.93 < bound["gronwall"][-1] < 1.03
    assert bound.attrs["integrals"] == "enclosed"


def test_an_enclosure_is_the_same_after_a_restart_and_at_any_recording(gaussgap):
    case = flow(formula(2, "(x0^2 + x1^2)/2 + abs(x0 - 1) + log(1 + exp(x0 + x1))"), 2, mean=2.0)
    whole = gaussgap.run(case)
    assert_same_datasets(gaussgap.run_interrupted(case), whole)
    sparse = gaussgap.run(case, "--set", "time.record_every=1")
    np.testing.assert_array_equal(sparse["bound/upper"], whole["bound/upper"][::50])
