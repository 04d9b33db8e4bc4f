"""Regression targets and [posterior], against quadrature and optimisation in SciPy."""

from decimal import Decimal

import h5py
import numpy as np
import pytest
from scipy import optimize, special


def write_sample(folder, family="logistic", rows=1500):
    generator = np.random.default_rng(1)
    distance = generator.gamma(2, 30, rows).round(2)
    predictor = 0.6 - distance / 100
    draw = (
        generator.poisson(np.exp(predictor))
        if family == "poisson"
        else generator.binomial(1, special.expit(predictor))
    )
    lines = ["y,dist,village", *(f"{y},{x},A" for y, x in zip(draw, distance, strict=True))]
    (folder / "data.csv").write_text("\n".join(lines) + "\n")
    return np.column_stack([np.ones(rows), distance / 100]), draw


def regression(family="logistic", predictors='["dist/100"]', prior_sd="2.5"):
    return f"""
[target]
kind = "{family}"
data = "data.csv"
response = "y"
predictors = {predictors}
prior_sd = {prior_sd}
"""


def potential(family, design, responses, points):
    predictors = points @ design.T
    losses = np.exp(predictors) if family == "poisson" else np.logaddexp(0, predictors)
    return (losses - responses * predictors).sum(1) + (points**2).sum(1) / (2 * 2.5**2)


def product_rule(order):
    nodes, weights = special.roots_hermitenorm(order)
    grid = np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2)
    return grid, np.outer(weights, weights).ravel() / (2 * np.pi)


def exact_moments(family, design, responses, beta, mean, covariance):
    nodes, weights = product_rule(24)
    points = mean + nodes @ np.linalg.cholesky(covariance).T
    logarithms = (nodes**2).sum(1) / 2 - beta * potential(family, design, responses, points)
    masses = special.softmax(logarithms + np.log(weights))
    exact_mean = masses @ points
    return exact_mean, np.sqrt(masses @ (points - exact_mean) ** 2)


def number(result, name):
    return result[name][0]


@pytest.mark.parametrize(("family", "beta"), [("logistic", 1), ("poisson", 0.5)])
def test_the_optimum_minimises_kl_and_its_errors_cover_the_posterior(gaussgap, family, beta):
    design, responses = write_sample(gaussgap.folder, family)
    result = gaussgap.run(f"beta = {beta}\n{regression(family)}[posterior]")["posterior"]
    nodes, weights = product_rule(8)

    def unpack(values):
        return values[:2], np.array([[np.exp(values[2]), 0], [values[3], np.exp(values[4])]])

    def divergence(values):
        mean, factor = unpack(values)
        energies = potential(family, design, responses, mean + nodes @ factor.T)
        return beta * weights @ energies - values[2] - values[4]

    found = optimize.minimize(divergence, [0, 0, -2, 0, -2], jac="3-point", tol=1e-7)
    mean, factor = unpack(found.x)
    np.testing.assert_allclose(result["mean"], mean, rtol=1e-5)
    np.testing.assert_allclose(result["covariance"], factor @ factor.T, rtol=1e-5)

    exact_mean, exact_sd = exact_moments(family, design, responses, beta, mean, factor @ factor.T)
    assert (np.hypot(exact_mean - result["mean"], exact_sd - result["sd"]) < result["error"]).all()
    assert (result["error"][:] < 0.1 * exact_sd).all()
    assert number(result, "estimate") < number(result, "upper") < 3 * number(result, "estimate")
    assert result["upper"].attrs["integrals"] == "enclosed"
    assert list(result["names"].asstr()) == ["intercept", "dist/100"]


def test_a_saved_spreadsheet_on_three_ranks_gives_the_clean_result(gaussgap):
    write_sample(gaussgap.folder)
    case = regression(prior_sd="inf") + "[posterior]"
    clean = gaussgap.run(case)["posterior"]
    path = gaussgap.folder / "data.csv"
    saved = path.read_text().upper().replace(",", " ; ").replace(".", ",").replace("\n", "\r\n")
    path.write_bytes(("\ufeffWells;;\r\n\r\n" + saved + ";;\r\n").encode())
    other = gaussgap.run(case, ranks=3)["posterior"]
    for name in ("mean", "covariance", "upper", "estimate"):
        np.testing.assert_allclose(other[name], clean[name], rtol=1e-7)


def test_the_flow_ends_at_the_optimum_where_mala_samples_the_posterior(gaussgap):
    design, responses = write_sample(gaussgap.folder, rows=100)
    result = gaussgap.run(
        regression()
        + """
[posterior]
[start]
mean = [0, 0]
covariance = 0.2
[time]
end = 10
record_every = 5
[mala]
particles = 2000
step = 0.04
"""
    )
    mean, covariance = result["posterior/mean"][:], result["posterior/covariance"][:]
    np.testing.assert_allclose(result["gaussian_flow/mean"][-1], mean, atol=1e-5)
    assert number(result, "posterior/upper") < result["bound/upper"][-1] < np.inf
    exact_mean, exact_sd = exact_moments("logistic", design, responses, 1, mean, covariance)
    assert (abs(result["mala/mean"][-1] - exact_mean) < 0.08 * exact_sd).all()
    np.testing.assert_allclose(np.diag(result["mala/covariance"][-1]), exact_sd**2, rtol=0.1)


def test_the_flow_of_separated_data_is_enclosed_alike_on_two_ranks(gaussgap):
    doses = np.linspace(-2, 2, 40)
    (gaussgap.folder / "data.csv").write_text(
        "y,dose\n" + "".join(f"{int(x > 0)},{x}\n" for x in doses)
    )
    case = regression(predictors='["dose"]', prior_sd=10)
    case += "[start]\nmean = [0, 0]\ncovariance = 1\n[time]\nend = 5\nrecord_every = 1\n"
    result = gaussgap.run(case + "[fokker_planck]\ncells = 40\n[w2]")
    upper = result["bound/upper"]
    assert upper.attrs["integrals"] == "enclosed"
    truth = result["w2/continuum"][1:]
    assert (truth < upper[1:]).all()
    assert (upper[1:] < 10 * truth).all()
    np.testing.assert_allclose(gaussgap.run(case, ranks=2)["bound/upper"], upper, rtol=0.02)


def test_a_given_gaussian_is_certified_exactly_against_a_gaussian_target(gaussgap):
    result = gaussgap.run(
        """
beta = 4
[target]
kind = "gaussian"
mean = [1e4, 0]
covariance = [4, 16]
[posterior]
certify = { mean = [10003, 0], covariance = [25, 4] }
"""
    )["posterior"]
    assert number(result, "upper") < 1e-9
    assert result["certified/upper"].attrs["integrals"] == "enclosed"
    assert number(result, "certified/upper") == pytest.approx(5, rel=1e-9)
    assert number(result, "certified/lower") == pytest.approx(5, rel=1e-9)
    assert number(result, "certified/upper_whitened") == pytest.approx(1, rel=1e-9)


def test_the_start_chooses_among_optima_and_the_bound_covers_the_missed_mode(gaussgap):
    case = gaussgap.case(
        """
[target]
kind = "mixture"
weights = [0.5, 0.5]
means = [[-9], [9]]
covariances = [1, 2]
[start]
mean = [-7]
covariance = 1
[posterior]
"""
    )
    summary = gaussgap("run", case, "-o", "out.h5").stdout
    row = next(line.split() for line in summary.splitlines() if line.strip().startswith("x0"))
    mean, sd, error = map(float, row[1:])
    assert [mean, sd] == pytest.approx([-9, 1], abs=1e-4)
    assert error > np.hypot(9, np.sqrt(81 + 1.5) - 1)


def formula(text, dimension=1):
    return (
        f'[target]\nkind = "formula"\ndimension = {dimension}\npotential = "{text}"\n[posterior]\n'
    )


def summary_and_result(gaussgap, case):
    summary = gaussgap("run", gaussgap.case(case), "-o", "out.h5").stdout
    return summary, h5py.File(gaussgap.folder / "out.h5")["posterior"]


@pytest.mark.parametrize(
    ("mean", "sd"), [("2024.123456", "0.37"), ("-7.00000123e-5", "1.23456789e-9")]
)
def test_the_printed_table_is_true_of_its_own_digits(gaussgap, mean, sd):
    summary, _ = summary_and_result(gaussgap, formula(f"(x0 - ({mean}))^2/(2*{sd}^2)"))
    row = next(line.split() for line in summary.splitlines() if line.strip().startswith("x0"))
    printed_mean, printed_sd, error = map(Decimal, row[1:])
    assert abs(printed_mean - Decimal(mean)) <= error < Decimal("1e-6") * Decimal(sd)
    assert abs(printed_sd - Decimal(sd)) <= error


@pytest.mark.parametrize(
    ("start", "optimum", "mean", "distance"),
    [("", "best found", 20, 1.8), ("[start]\nmean = [1]\ncovariance = 1", "local", 0, 19.9)],
)
def test_a_local_optimum_is_not_called_optimal_and_its_estimate_sees_the_other_well(
    gaussgap, start, optimum, mean, distance
):
    target = """
[target]
kind = "mixture"
weights = [0.01, 0.99]
means = [[0], [20]]
covariances = [1, 1]
"""
    summary, result = summary_and_result(gaussgap, f"{target}[posterior]\n{start}")
    assert "optimal" not in summary
    assert result.attrs["optimum"] == optimum
    assert result["mean"][0] == pytest.approx(mean, abs=1e-6)
    assert number(result, "estimate") == pytest.approx(distance, rel=0.15)
    assert number(result, "upper") > distance


def test_the_estimate_sees_a_noise_scale_widen_the_coefficients(gaussgap):
    # Given the scale the coefficients are Gaussian, and one integral gives sd(x0) = 9529.187.
    result = gaussgap.run(
        formula(
            "1191*x2 + exp(-2*x2)*(423510537373.4891 + 1192*(x0 + 66.91694630872483*x1"
            " - 23154.773489932886)^2 + 17622.77768456377*(x1 - 1262.326744040409)^2)/2"
            " + log(1 + exp(2*x2)/6.25)",
            3,
        )
    )["posterior"]
    assert number(result, "estimate") == pytest.approx(9529.187 - result["sd"][0], rel=0.05)


SCHOOLS = zip([28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18], strict=True)
FUNNEL = "x8^2/50 + 7*x9 + log(1 + exp(2*x9)/25) + " + " + ".join(
    f"(x{i} - ({y}))^2/{2 * sd**2} + (x{i} - x8)^2*exp(-2*x9)/2"
    for i, (y, sd) in enumerate(SCHOOLS)
)


@pytest.mark.parametrize(
    ("text", "dimension", "reason"),
    [
        (FUNNEL, 10, "too far from Gaussian"),
        ("2*log(1 + x0^2/3)", 1, "heavy tails"),
        ("-log(exp(-x0^2/2) + 1e-4*exp(-x0^2/20000))", 1, "heavy tails"),
    ],
    ids=["funnel", "student", "contaminated"],
)
def test_there_is_no_estimate_where_it_would_mislead(gaussgap, text, dimension, reason):
    summary, result = summary_and_result(gaussgap, formula(text, dimension))
    assert np.isnan([number(result, "estimate"), number(result, "estimate_whitened")]).all()
    assert reason in result["estimate"].attrs["reason"]
    assert reason in summary


def test_a_narrow_well_gets_neither_a_bound_nor_an_estimate_below_the_truth(gaussgap):
    result = gaussgap.run(formula("(x0^2 + x1^2)/2 - 3*exp(-(x0^2 + x1^2)/0.02^2)", 2))["posterior"]
    # Both laws are radial, so the optimal map matches the quantiles of the radius.
    radii = np.linspace(0, 7, 70_001)[1:]
    masses = radii * np.exp(3 * np.exp(-((radii / 0.02) ** 2)) - radii**2 / 2)
    masses /= masses.sum()
    matched = result["sd"][0] * np.sqrt(-2 * np.log(np.cumsum(masses[::-1])[::-1] - masses / 2))
    truth = np.sqrt(masses @ (radii - matched) ** 2)
    assert number(result, "upper") > truth > 1e-3
    assert result["upper"].attrs["integrals"] == "enclosed"
    assert not number(result, "estimate") < truth / 3


@pytest.mark.parametrize("prior_sd", [1e6, 1e8])
def test_a_group_without_events_gets_a_bound_as_wide_as_its_prior(gaussgap, prior_sd):
    (gaussgap.folder / "data.csv").write_text("group,y\n0,3\n0,5\n0,4\n0,6\n" + "1,0\n" * 4)
    result = gaussgap.run(regression("poisson", '["group"]', prior_sd) + "[posterior]")["posterior"]
    assert result["mean"][0] == pytest.approx(1.476, abs=1e-3)
    # The group's coefficient has the negative half of its prior.
    half_normal = prior_sd * np.sqrt([2 / np.pi, 1 - 2 / np.pi])
    least = np.hypot(half_normal[0] + result["mean"][1], half_normal[1] - result["sd"][1])
    assert least < result["error"][1] < 5 * least
    assert result["upper"].attrs["integrals"] == "enclosed"
    assert np.isnan(number(result, "estimate"))


def test_the_summary_says_why_there_is_no_bound(gaussgap):
    summary, _ = summary_and_result(gaussgap, formula("log(1 + x0^2)"))
    assert "no proved bound" in summary
    assert "[coupling]" in summary


@pytest.mark.parametrize(
    ("rows", "predictors", "message"),
    [
        ("1,1\n0,\n", '["dist"]', 'line 3 (row 2), column "dist": the value is missing'),
        ("1,1\n2,3\n", '["dist"]', 'line 3 (row 2), column "y": the response is 2'),
        ("1,1\n0,0\n", '["log(dist)"]', 'line 3 (row 2): the predictor "log(dist)" is -inf'),
        ("1,1\n0,0\n", '["dits/2"]', 'no column "dits"'),
        ("1,1\n0,2\n1,3\n", '["dist", "2*dist"]', "collinear"),
        ("1,1\n0,2\n0,3\n", '["dist"]', "separated"),
    ],
)
def test_check_names_what_is_wrong_with_the_data(gaussgap, rows, predictors, message):
    (gaussgap.folder / "data.csv").write_text("y,dist\n" + rows)
    case = gaussgap.case(regression(predictors=predictors, prior_sd="inf") + "[posterior]")
    assert message in gaussgap("check", case, status=2).stderr


def test_a_bound_from_estimated_integrals_is_not_called_proved(gaussgap):
    squares = "x0^2 + x1^2 + x2^2 + x3^2"
    summary, result = summary_and_result(gaussgap, formula(f"{squares} + sqrt(9 + {squares})", 4))
    assert np.isfinite(number(result, "upper"))
    assert result["upper"].attrs["integrals"] == "estimated"
    assert "proved" not in summary
