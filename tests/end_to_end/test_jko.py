"""[jko]."""

import numpy as np

CASE = """
beta = 2.0
[target]
kind = "formula"
dimension = 1
potential = "x0^2/2 + c*x0^4"
parameters = { c = 0.0 }
[start]
mean = [2.0]
covariance = 0.3
[time]
end = 0.8
record_every = 0.2
[fokker_planck]
lower = -6.0
upper = 6.0
cells = 400
[jko]
step = 0.1
"""


def test_the_mean_is_the_implicit_one_in_two_dimensions(gaussgap):
    text = CASE.replace("dimension = 1", "dimension = 2").replace("c*x0^4", "c*x0^4 + x1^2")
    result = gaussgap.run(text.replace("[2.0]", "[2.0, -1.0]").replace("400", "[64, 80]"))
    steps = 2 * np.arange(5)[:, None]
    np.testing.assert_allclose(result["jko/mean"], [2, -1] / np.array([1.1, 1.2]) ** steps, 3e-4)
    np.testing.assert_allclose(result["jko/mass"][:].sum(axis=(1, 2)), 1)
    assert np.all(np.diff(result["jko/kl_to_target"]) < 0)


def test_steps_far_below_a_cell_do_not_freeze(gaussgap):
    result = gaussgap.run(CASE.replace("400", "60"), "--set", "jko.step=0.001")
    np.testing.assert_allclose(result["jko/mean"][-1], 2 / 1.001**800, rtol=1e-3)


def test_it_converges_to_the_flow_at_first_order(gaussgap):
    errors = []
    for step in (0.04, 0.02):
        result = gaussgap.run(CASE.replace("c = 0.0", "c = 0.05"), "--set", f"jko.step={step}")
        errors.append(np.abs(result["jko/mass"][-1] - result["fokker_planck/mass"][-1]).sum())
    assert 1.85 < errors[0] / errors[1] < 2.15


def test_it_needs_a_grid_of_at_most_two_dimensions(gaussgap):
    assert "needs a grid" in gaussgap.refusal(
        CASE.split("[fokker_planck]")[0] + "[jko]\nstep = 0.1"
    )
    text = CASE.replace("dimension = 1", "dimension = 3").replace("[2.0]", "[2.0, 0.0, 0.0]")
    assert "1 and 2 dimensions" in gaussgap.refusal(text.replace("400", "20"))
