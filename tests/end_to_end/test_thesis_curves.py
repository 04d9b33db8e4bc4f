"""/thesis."""

import numpy as np
import pytest

CASE = """
[target]
kind = "formula"
dimension = 1
potential = "x0^2/2"
[start]
mean = [0.0]
covariance = 1.0
[time]
end = 1.0
record_every = 1.0
[fokker_planck]
lower = -8.0
upper = 17.0
cells = 1500
"""


@pytest.mark.parametrize(
    ("mean", "variance", "curve", "printed", "distance"),
    [
        (10.0, 1.0, "u3", 2.320077, 3.678794),
        (1.0, 1.0, "u1", 0.135335, 0.367879),
        (1.0, 0.25, "u2", 0.352435, 0.371552),
    ],
)
def test_each_curve_falls_below_the_distance(gaussgap, mean, variance, curve, printed, distance):
    result = gaussgap.run(CASE + f"start = {{ mean = [{mean}], covariance = {variance} }}\n[w2]")
    assert result["thesis"][curve][-1] == pytest.approx(printed, rel=3e-3)
    assert result["w2/continuum"][-1] == pytest.approx(distance, rel=1e-5)
    assert (
        result["thesis"][curve][-1] < result["w2/continuum"][-1] <= result["bound/upper"][-1] + 1e-4
    )


@pytest.mark.parametrize("start", ["", "start = { mean = [-1.0], covariance = 0.3 }"])
def test_the_curves_do_not_depend_on_record_every(gaussgap, start):
    text = CASE.replace("x0^2/2", "x0^4/4 - x0^2").replace("mean = [0.0]", "mean = [1.0]")
    text = text.replace("17.0", "8.0").replace("1500", "160").replace("end = 1.0", "end = 8.0")
    sparse = gaussgap.run(text + start)
    dense = gaussgap.run(text + start, "--set", "time.record_every=0.005")
    for curve in ("u1", "u2", "u3"):
        np.testing.assert_allclose(sparse["thesis"][curve], dense["thesis"][curve][::200], 5e-3)


def test_the_box_need_not_hold_the_target(gaussgap):
    result = gaussgap.run(CASE.replace("x0^2/2", "(x0 - 40)^2/200").replace("1500", "200"))
    assert result["thesis/fisher_to_target"][0] == pytest.approx(0.4**2 + 0.99**2, rel=1e-6)


def test_they_are_left_out_at_another_beta(gaussgap):
    assert "thesis" not in gaussgap.run("beta = 2.0\n" + CASE.replace("1500", "100"))
