"""[start.exact] under an Ornstein-Uhlenbeck process, whose moments are known from any start."""

import numpy as np
import ot
import pytest
from scipy.stats import norm, qmc

POINTS = np.random.default_rng(1).gamma(2, size=(300, 2)) @ [[1, 0.5], [0, 0.7]] - 2
MEANS = np.array([[-2, 0.5], [1, 0]])
COVARIANCES = np.array([[[0.3, 0.1], [0.1, 0.2]], [[0.5, 0], [0, 1]]])
NORMALS = qmc.MultivariateNormalQMC([0, 0], seed=0).random(1024)
STARTS = {
    "mixture": (
        f"{{ weights = [1, 3], means = {MEANS.tolist()}, covariances = {COVARIANCES.tolist()} }}",
        [0.25, 0.125],
        (COVARIANCES[0] + 3 * COVARIANCES[1]) / 4 + 3 / 16 * np.outer([3, -0.5], [3, -0.5]),
        np.vstack(
            [
                MEANS[k] + NORMALS[:count] @ np.linalg.cholesky(COVARIANCES[k]).T
                for k, count in enumerate([256, 768])
            ]
        ),
    ),
    "uniform": (
        "{ lower = [-1, 0], upper = [2, 1] }",
        [0.5, 0.5],
        np.diag([9, 1]) / 12,
        norm.cdf(NORMALS) * [3, 1] + [-1, 0],
    ),
    "samples": ('"points.csv"', POINTS.mean(0), np.cov(POINTS.T, bias=True), POINTS),
}


def case(start, dimension=2, more=""):
    return f"""
        target = {{ kind = "gaussian", mean = {[0] * dimension}, covariance = 1 }}
        time = {{ end = 0.5, record_every = 0.25 }}
        {more}
        [start.exact]
        {start}
    """


@pytest.fixture(autouse=True)
def points_file(tmp_path):
    np.savetxt(tmp_path / "points.csv", POINTS[:, ::-1], delimiter=",", header="x1,x0", comments="")


@pytest.mark.parametrize("form", STARTS)
def test_every_method_starts_from_it(gaussgap, form):
    text, mean, covariance, draws = STARTS[form]
    more = "fokker_planck = { cells = 128 }\nula = { particles = 40000 }\ncoupling = {}"
    result = gaussgap.run(case(f"{form} = {text}", more=more), ranks=2 if form == "samples" else 1)
    decay = np.exp(-0.5)
    for method, allowed in [("gaussian_flow", 1e-9), ("fokker_planck", 0.01), ("ula", 0.04)]:
        expected = decay**2 * covariance + (1 - decay**2) * np.eye(2)
        np.testing.assert_allclose(result[method]["covariance"][-1], expected, atol=allowed)
        np.testing.assert_allclose(result[method]["mean"][-1], decay * np.array(mean), atol=allowed)
    normal = mean + NORMALS @ np.linalg.cholesky(covariance).T
    truth = np.sqrt(ot.emd2([], [], ot.dist(draws, normal)))
    # Between 1,024 points it errs by a few percent, and the bound is sharp for a box.
    assert 0.97 * truth < result["bound/upper"][0] < 3 * truth
    assert 0.85 * truth < result["coupling/distance"][0] < 1.5 * truth


def test_on_a_line_the_first_bound_is_the_distance_to_the_samples(gaussgap, tmp_path):
    points = np.sort(POINTS[:, 0])
    np.save(tmp_path / "line.npy", points[::-1])
    result = gaussgap.run(case('samples = "line.npy"', 1), "--set", "start.covariance=2")
    quantiles = points.mean() + np.sqrt(2) * norm.ppf((np.arange(600_000) + 0.5) / 600_000)
    truth = np.sqrt(np.mean((np.repeat(points, 2000) - quantiles) ** 2))
    assert result["bound/upper"][0] == pytest.approx(truth, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (case(""), "exactly one of"),
        (case('samples = "points.csv"', 3), "x2"),
        (case('samples = "points.csv"', 2, "fokker_planck = {lower = -1, upper = 1}"), "outside"),
        (case('samples = "points.csv"', 2, "fokker_planck.start.point = 0"), "keep one"),
        (case('samples = "flat.csv"'), "singular"),
    ],
)
def test_refusals_name_the_cause(gaussgap, tmp_path, text, complaint):
    (tmp_path / "flat.csv").write_text("a,b\n1,2\n2,4\n4,8\n")
    assert complaint in gaussgap.refusal(text)
