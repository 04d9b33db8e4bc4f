"""[hermite] beside an independent solver on a line, and beside the grid."""

import line_truth
import numpy as np
import pytest
from conftest import assert_same_datasets
from ridge_problems import RidgeProblem, hermite_miss, random_problem, rotated_product

QUARTIC = "u^2/2 + u^4/10"


def plane(potential, mean=(1.0, 0.5), end=2.0):
    return RidgeProblem(potential, np.array(mean), np.diag([0.5, 1.0]), end)


def test_a_turned_product_is_its_factors(gaussgap):
    problem, turn = rotated_product(QUARTIC, 5, (1.0, 0.5), 2.0)
    result = gaussgap.run(problem.case("hermite.degree = 10"))
    shapes = line_truth.flow_shapes(line_truth.Line(QUARTIC, (1, 0.5**0.5), 2), 800)
    hermite, gaussian = result["hermite"], result["gaussian_flow"]
    for k, shape in enumerate(shapes, 1):
        mean, deviation = turn[0] @ gaussian["mean"][k], np.sqrt(gaussian["covariance"][k, 0, 0])
        truth = np.sqrt(5 * line_truth.squared_distance_range(shape, mean, deviation).mean())
        assert abs(hermite["w2"][k] - truth) < min(hermite["w2_error"][k], 0.01 * truth)
        miss = np.linalg.norm(turn @ hermite["mean"][k] - shape[0][0])
        assert miss < hermite["mean_error"][k] < 0.01
        covariance = line_truth.deviation_range(shape).mean() ** 2 * np.eye(5)
        miss = np.abs(hermite["covariance"][k] - covariance).max()
        assert miss < hermite["covariance_error"][k] < 0.01


@pytest.mark.parametrize(
    "problem",
    [
        *(random_problem(seed, 1) for seed in (1000, 1001, 1002)),
        random_problem(1000, 2),
        plane("(x0^2 + x1^2)/2 + (x0^2 + x1^2)^2/10 + x0^2*x1/5"),
        plane("(x0 - 1e3)^2 + x1^2 + (x0 - 1e3)^2*x1^2/9 + abs(x1)/4", mean=(1001.0, 0.5)),
    ],
)
def test_the_error_bar_holds_the_grids_value(gaussgap, problem):
    assert hermite_miss(gaussgap.run(problem.case_with_grid())) < 1


@pytest.mark.parametrize(
    "potential",
    [
        "x0^2/2 + 2*(x1 - x0^2/4)^2",
        "x0^2/8 + 2*(x1 - x0^2/2)^2",
        "2*(x0^2 - 2)^2 + x1^2",
        "x0^2/2 + x1^2/2 + 3*exp(-(x0/0.1)^2)",
    ],
)
def test_a_flow_far_from_gaussian_is_refused_or_covered(gaussgap, potential):
    problem = plane(potential)
    path = gaussgap.case(problem.case("hermite = {}"))
    process = gaussgap.spawn("run", path, "-o", "alone.h5")
    if "[hermite] has no answer" not in process.communicate()[1]:
        assert hermite_miss(gaussgap.run(problem.case_with_grid())) < 1


def test_a_regression_on_several_ranks_and_resumed(gaussgap, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=80)
    y = random.random(80) < 1 / (1 + np.exp(-x))
    np.savetxt(tmp_path / "data.csv", np.c_[y, x], delimiter=",", header="y,x", comments="")
    case = """
        start = { mean = [0, 0.5], covariance = 0.05 }
        time = { end = 0.4, record_every = 0.1 }
        bound.enabled = false
        hermite = {}
        target.kind = "logistic"
        target.data = "data.csv"
        target.response = "y"
        target.predictors = ["x"]
        target.prior_sd = 2
    """
    result = gaussgap.run(case + "fokker_planck.cells = 128\nw2.every = 0.1")
    assert hermite_miss(result) < 1
    assert_same_datasets(gaussgap.run_interrupted(case)["hermite"], result["hermite"], 1e-6, 1e-10)


def test_a_stiff_gaussian_target_is_at_no_distance(gaussgap):
    result = gaussgap.run(plane("x0^2/2 + 1e6*(x1 - x0)^2").case("hermite = {}"))
    assert np.all(result["hermite/w2"][:] == 0)
    for name in ("mean", "covariance"):
        miss = np.abs(result["hermite"][name][:] - result["gaussian_flow"][name][:])
        assert np.all(miss.reshape(5, -1).max(1)[1:] < result["hermite"][f"{name}_error"][1:])


@pytest.mark.parametrize(
    ("potential", "tables", "complaint"),
    [
        ("x0^2 + exp(-x0)*x1^2", "hermite = {}", "is no polynomial"),
        ("x0^4 + x1^4", "hermite.degree = 7", "must be even"),
        ("x0^4 + x1^4", "hermite = {}\nfokker_planck.start.point = 0", "Gaussian of [start]"),
    ],
)
def test_refusals_name_the_cause(gaussgap, potential, tables, complaint):
    assert complaint in gaussgap.refusal(plane(potential).case(tables))
