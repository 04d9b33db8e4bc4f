"""A sample of the study in tests/long/hidden_features.py, and checks of its solver."""

import numpy as np
import pytest
from feature_study import examine
from line_truth import Line, deviation_range, flow_shapes, squared_distance_range, target_shape
from scipy import integrate, special, stats


def assert_tightly_holds(ends, value, width=1e-4):
    assert ends[0] - 1e-9 <= value <= ends[1] + 1e-9
    assert ends[1] - ends[0] < width


@pytest.mark.parametrize("radial", [False, True])
def test_the_solver_follows_a_linear_flow(radial):
    mean = 0 if radial else 2
    line = Line("u^2", (mean, 0.2), end=1, beta=3, features=((0.5, 1e-4),), radial=radial)
    for time, shape in zip([0.25, 0.5, 0.75, 1], flow_shapes(line), strict=True):
        deviation = np.sqrt(1 / 6 + (0.04 - 1 / 6) * np.exp(-4 * time))
        square = (mean * np.exp(-2 * time)) ** 2 + (1 + radial) * (deviation - 1) ** 2
        assert_tightly_holds(squared_distance_range(shape, 0, 1, radial), square)
        assert_tightly_holds(deviation_range(shape, radial), deviation)


def test_the_solver_feels_a_short_pulse():
    pulse = {"schedule": "500*(sign(t - 0.3) - sign(t - 0.301))", "events": ((0.3, 0), (0.301, 0))}
    shape = flow_shapes(Line("u^2/2", (0, 1), end=1, push="1", **pulse))[-1]
    mean = 1000 * (np.exp(-0.699) - np.exp(-0.7))
    assert_tightly_holds(squared_distance_range(shape, 0, 1), mean**2)


def test_the_solver_comes_to_rest_in_a_narrow_well():
    def density(x):
        return np.exp(-x * x / 2 + 8 * np.exp(-(((x - 1) / 1e-3) ** 2)))

    places = [0.99, 1, 1.01]
    total, second = (
        integrate.quad(lambda x, k=k: x**k * density(x), -12, 12, points=places)[0] for k in (0, 2)
    )
    line = Line("u^2/2 - 8*exp(-((u - 1)/1e-3)^2)", (0, 1), end=60, features=((1, 3e-4),))
    for shape in (flow_shapes(line)[-1], target_shape(line)):
        assert_tightly_holds(squared_distance_range(shape, 0, 0), second / total)


def test_the_solver_holds_the_tails_of_students_law():
    freedom = 2.3
    shape = target_shape(Line(f"{(freedom + 1) / 2}*log(1 + u^2/{freedom})", (0, 1), end=1))
    law = stats.t(freedom)
    overlap = 2 * integrate.quad(lambda x: stats.norm.pdf(special.ndtri(law.sf(x))), 0, np.inf)[0]
    assert_tightly_holds(squared_distance_range(shape, 0, 1), law.var() + 1 - 2 * overlap)


# Quick ones of each family, with planes, couplings and a slanted tail that has no variance.
@pytest.mark.parametrize("seed", [*range(8), *range(14, 21), 26, 42, 43, 49, 56, 63, 65, 91, 538])
def test_bounds_and_error_bars_hold_the_truth(gaussgap, seed):
    findings = examine(gaussgap, seed)
    assert [gap for gap in findings.gaps if gap[1] != "inf"] == []
    assert [claim for claim in findings.claims if claim.refuted] == []
    assert any(claim.confirmed for claim in findings.claims)
