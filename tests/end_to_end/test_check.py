"""The verdict of [posterior], its check by sampling, and fits from elsewhere."""

import gaussgap as package
import h5py
import numpy as np
import pytest
import xarray as xr
from conftest import assert_same_datasets
from gaussgap.cli import main
from gaussgap.report import report
from gaussgap.verdict import verdict
from scipy import integrate, special, stats
from test_posterior import FUNNEL, formula, regression, summary_and_result, write_sample
from test_regression import target, write_table
from test_targets import build_model

GAUSSIAN = (
    '[target]\nkind = "gaussian"\nmean = [1, -2]\ncovariance = [[4, 1], [1, 1]]\n[posterior]\n'
)


def judged(result):
    return result.attrs["verdict"], result.attrs["verdict_basis"]


def assert_within_errors(check, mean, sd):
    for name, truth in (("mean", mean), ("sd", sd)):
        errors = check[f"{name}_error"][:]
        assert (np.abs(check[name][:] - truth) < 4 * errors).all()
        assert (errors < 1.5 * 0.015 * np.asarray(sd)).all()


def test_a_proof_spares_the_check_unless_it_is_asked_for(gaussgap):
    write_sample(gaussgap.folder)
    case = regression() + "[posterior]\n"
    result = gaussgap.run(case)["posterior"]
    assert judged(result) == ("good", "proved")
    assert "check" not in result
    result = gaussgap.run(case + "check = true")["posterior"]
    assert judged(result) == ("good", "proved")
    assert result["check/khat"][0] < 0.5
    assert (np.abs(result["check/mean"][:] - result["mean"]) < result["error"]).all()
    ends = ("lower", "check/lower", "estimate", "check/upper", "upper")
    assert (np.diff([0] + [result[name][0] for name in ends]) >= 0).all()
    assert result["lower"][0] > 0


def test_an_unknown_sigma_and_a_contrast_meet_students_law(gaussgap, capsys):
    x = np.linspace(0, 3, 200)
    y = 1 + 2 * x + np.random.default_rng(2).normal(size=len(x))
    write_table(gaussgap, x=x, y=y)
    case = (
        target("linear", prior_sd="inf") + '[posterior]\ncontrasts = { at_5 = "intercept + 5*x" }'
    )
    summary, result = summary_and_result(gaussgap, case)
    assert judged(result) == ("good", "statistical")
    design = np.vander(x, 2, increasing=True)
    centre, (squares,), *_ = np.linalg.lstsq(design, y, None)
    sd = np.sqrt(squares / (len(x) - 4) * ([1, 5] @ np.linalg.solve(design.T @ design, [1, 5])))
    contrast = result["check/contrasts"]
    assert_within_errors(contrast, centre @ [1, 5], sd)
    assert contrast["mean_error"][0] < 0.004 * sd
    assert summary.count("\n  at_5 ") == 2
    assert main(["table", str(gaussgap.folder / "out.h5")]) == 0
    row = capsys.readouterr().out.partition("| at_5 |")[2].split("|")
    assert [float(row[k]) for k in (0, 1, 4)] == pytest.approx(
        [centre @ [1, 5], sd, centre @ [1, 5]], abs=0.02 * sd
    )


def test_a_skewed_target_gets_its_moments_and_bracket_alike_on_any_ranks(gaussgap):
    # The logarithm of an exponential variable, and a normal one that follows it.
    case = formula("exp(x0) - x0 + (x1 - 1000*x0)^2/2", 2)
    result = gaussgap.run(case)["posterior"]
    check = result["check"]
    assert judged(result) == ("poor", "statistical")
    assert check.attrs["method"] == "chains"
    sd = np.pi / np.sqrt(6)
    assert_within_errors(check, special.digamma(1) * np.array([1, 1000]), [sd, 1000 * sd])
    quantiles = np.log(stats.expon.ppf(check["probability"]))
    assert (np.abs(check["quantiles"][0] - quantiles) < 4 * check["quantiles_error"][0]).all()
    # The optimum of the first is N(-1/2, 1), and the second adds nothing.
    square = integrate.quad(
        lambda z: stats.norm.pdf(z) * (np.log(-stats.norm.logsf(z)) + 0.5 - z) ** 2, -8, 8
    )[0]
    truth = np.sqrt(square)
    assert truth / 3 < check["lower_whitened"][0] < truth < check["upper_whitened"][0] < 2 * truth
    assert check["lower"][0] < 1000 * truth < check["upper"][0]
    assert_same_datasets(gaussgap.run(case, ranks=3)["posterior/check"], check, rtol=1e-5)


def test_a_funnel_stays_poor_without_its_moments(gaussgap):
    summary, result = summary_and_result(gaussgap, formula(FUNNEL, 10))
    assert judged(result) == ("poor", "statistical")
    assert "x9 are at least" in summary
    assert np.isnan(result["check/mean"]).all()
    assert np.isnan(result["check/upper"][0])
    assert "diverged" in result["check"].attrs["reason"]
    unchecked = gaussgap.run(formula(FUNNEL, 10) + "check = false")["posterior"]
    assert judged(unchecked) == ("unknown", "none")


def test_a_light_and_distant_well_is_weighed(gaussgap):
    result = gaussgap.run(formula("-log(exp(-x0^2/2) + 1e-4*exp(-(x0 - 300)^2/2))"))["posterior"]
    share = 1e-4 / (1 + 1e-4)
    assert result.attrs["verdict"] == "poor"
    assert_within_errors(result["check"], 300 * share, np.sqrt(1 + 300**2 * share * (1 - share)))


@pytest.mark.parametrize(
    "text", ["log(1 + x0^2)", "-log(exp(-x0^2/2) + 1e-9*exp(-x0^2/2e8))"], ids=["cauchy", "faint"]
)
def test_tails_beyond_the_draws_give_no_moments_and_no_good_verdict(gaussgap, text):
    result = gaussgap.run(formula(text))["posterior"]
    assert result.attrs["verdict"] != "good"
    assert np.isnan(result["check/sd"][0])


def test_a_library_is_fitted_like_its_formula_on_any_ranks(gaussgap):
    build_model(gaussgap.folder / "model.so")
    case = "[target]\nkind = 'library'\npath = 'model.so'\ndata = '{\"y\": 30}'\n[posterior]"
    result = gaussgap.run(case)["posterior"]
    exact = gaussgap.run(formula("exp(x0) - 30*x0 + x0^2/2 + 2*x1^2", 2))["posterior"]
    assert judged(result) == ("good", "statistical")
    for name in ("mean", "sd"):
        assert (np.abs(result[name][:] - exact[name]) < 0.005 * exact["sd"][:]).all()
    assert result["estimate"][0] == pytest.approx(exact["estimate"][0], rel=0.2)
    assert_same_datasets(gaussgap.run(case, ranks=2)["posterior"], result)


def test_a_poor_fit_leads_the_summary_the_table_the_report_and_the_export(gaussgap, capsys):
    case = GAUSSIAN + "certify = { mean = [1, -2], covariance = [3, 0.75] }"
    summary, result = summary_and_result(gaussgap, case)
    assert summary.startswith('The given Gaussian has the verdict "poor"')
    assert judged(result) == judged(result["certified"]) == ("poor", "proved")
    path = gaussgap.folder / "out.h5"
    with package.open(path) as run:
        assert verdict(run).startswith("The verdict on the given Gaussian is poor")
        page = report(run)
    assert page.index("<h2>The given Gaussian") < page.index("<h2>The optimal Gaussian")
    assert main(["table", str(path)]) == 0
    assert "| x0 | 1 | 1.73" in capsys.readouterr().out
    assert main(["arviz", str(path)]) == 0
    with xr.open_dataset(gaussgap.folder / "out.nc", group="posterior") as draws:
        np.testing.assert_allclose(draws["x"].var("draw")[0], [3, 0.75], rtol=0.1)


def test_a_sweep_counts_its_verdicts(gaussgap):
    case = formula("exp(x0) - count*x0").replace("[posterior]", "parameters = { count = 1 }")
    case += '[posterior]\n[sweep]\n"target.parameters.count" = [1, 50, 900]'
    with package.open(gaussgap.run(case).filename) as sweep:
        assert "the verdict on the fit is good for 2, poor for 1" in verdict(sweep)


def test_laplace_is_the_mode_and_its_curvature(gaussgap):
    laplace = 'certify = "laplace"\n'
    given = gaussgap.run("beta = 2\n" + formula("exp(x0) - 3*x0") + laplace)["posterior/certified"]
    assert [given["mean"][0], given["sd"][0]] == pytest.approx([np.log(3), 6**-0.5])
    assert given.attrs["verdict"] == "poor"
    assert "no Laplace approximation" in gaussgap.refusal(formula(FUNNEL, 10) + laplace, status=1)


def test_moments_come_from_files_in_the_order_of_their_labels(gaussgap):
    (gaussgap.folder / "mean.csv").write_text('"","x"\n"X1",-2\n"X0",1\n')
    (gaussgap.folder / "covariance.csv").write_text(",x1,x0\nx1,1,1\nx0,1,4\n")
    (gaussgap.folder / "tidy.csv").write_text("note,estimate,term\nok,-2,x1\nok,1,x0\n")
    np.save(gaussgap.folder / "mean.npy", [1, -2])
    np.savetxt(gaussgap.folder / "covariance.txt", [[4, 1], [1, 1]])
    for mean, covariance in (
        ("mean.csv", "covariance.csv"),
        ("tidy.csv", "covariance.csv"),
        ("mean.npy", "covariance.txt"),
    ):
        case = GAUSSIAN + f'certify = {{ mean = "{mean}", covariance = "{covariance}" }}'
        result = gaussgap.run(case)["posterior"]
        assert result["certified/upper"][0] < 1e-9


def test_few_draws_of_a_right_fit_are_not_called_poor(gaussgap):
    points = np.random.default_rng(1).multivariate_normal([1, -2], [[4, 1], [1, 1]], 30)
    np.savetxt(gaussgap.folder / "draws.csv", points, delimiter=",", header="x0,x1", comments="")
    case = gaussgap.case(GAUSSIAN + 'certify = { draws = "draws.csv" }')
    assert "more of the fit's own draws" in gaussgap("run", case, "-o", "out.h5").stdout
    given = h5py.File(gaussgap.folder / "out.h5")["posterior/certified"]
    np.testing.assert_allclose(given["covariance"], np.cov(points.T))
    assert given["check/fit_error"][:].max() > 0.1
    assert given.attrs["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("certify", "text", "words"),
    [
        ('"laplce"', "", 'must be "laplace"'),
        ('{ draws = "f.csv" }', "x0,x2\n1,2\n", 'has no column "x1"'),
        ('{ draws = "f.csv" }', "x0,x1\n1,2\n", "holds 1 draw,"),
        ('{ draws = "f.csv" }', "x0,x1\n" + "1,2\n2,4\n" * 20, "do not vary in all 2"),
        ('{ draws = "f.csv" }', "#  save_warmup = true\nx0,x1\n1,2\n", "warm-up"),
        ('{ mean = "f.csv", covariance = 1 }', "1\n2\n3\n", "2 numbers, not 3 x 1"),
        ('{ mean = "f.csv", covariance = 1 }', "x1,b\n1,2\n", "out of the target's order"),
        ('{ mean = 0, covariance = "f.csv" }', "1 2\n2 1\n", "not positive definite"),
        ('{ mean = 0, covariance = "f.csv" }', "1 0\n0.5 1\n", "not symmetric"),
    ],
)
def test_a_faulty_fit_is_refused_with_the_cause(gaussgap, certify, text, words):
    (gaussgap.folder / "f.csv").write_text(text)
    case = gaussgap.case(f"{GAUSSIAN}certify = {certify}")
    assert words in gaussgap("check", case, status=2).stderr
