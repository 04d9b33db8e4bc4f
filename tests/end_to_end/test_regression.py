"""Regressions as people have them, against SciPy's densities and hand-made designs."""

import numpy as np
import pytest
from scipy import special, stats

ROWS = 60


def write_table(gaussgap, **columns):
    lines = [
        ",".join(columns),
        *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True)),
    ]
    (gaussgap.folder / "data.csv").write_text("\n".join(lines) + "\n")


def target(kind, predictors='["x"]', keys="", response="y", prior_sd=5):
    return f"""
[target]
kind = "{kind}"
data = "data.csv"
response = "{response}"
predictors = {predictors}
prior_sd = {prior_sd}
{keys}
"""


def fit(gaussgap, text, more="", **options):
    return gaussgap.run(f"{text}[posterior]\ncheck = false\n{more}", **options)["posterior"]


def names_of(result):
    return list(result["names"].asstr())


def binomial(link):
    return lambda y, t, trials: stats.binom.logpmf(y, trials, link(t))


FAMILIES = {
    "logistic": ('trials = "n"', binomial(special.expit)),
    "probit": ('trials = "n"', binomial(special.ndtr)),
    "poisson": ("", lambda y, t, _: stats.poisson.logpmf(y, np.exp(t))),
    "negative_binomial": (
        "size = 2.5",
        lambda y, t, _: stats.nbinom.logpmf(y, 2.5, 2.5 / (2.5 + np.exp(t))),
    ),
    "linear": ("sigma = 1.5", lambda y, t, _: stats.norm.logpdf(y, t, 1.5)),
}
ROW_KEYS = """offset = "log(exposure)"
weights = "w"
prior_mean = { x = 0.4 }
"""
PRIOR_SD = "{ intercept = inf, default = 0.3 }"


@pytest.fixture
def sample(gaussgap):
    generator = np.random.default_rng(4)
    x = generator.normal(size=ROWS).round(3)
    n = generator.integers(0, 6, ROWS)
    columns = {
        "x": x,
        "n": n,
        "y": generator.binomial(n, special.expit(x)),
        "exposure": generator.uniform(0.5, 2, ROWS).round(3),
        "w": generator.integers(0, 4, ROWS) / 2,
    }
    write_table(gaussgap, **columns)
    return columns


def quadrature(result, order):
    """Gauss-Hermite points of the fit, their standard normal nodes, and their weights."""
    size = len(result["mean"])
    line, masses = special.roots_hermitenorm(order)
    nodes = np.stack(np.meshgrid(*[line] * size), -1).reshape(-1, size)
    weights = np.prod(np.meshgrid(*[masses / masses.sum()] * size), 0).ravel()
    return result["mean"][:] + nodes @ np.linalg.cholesky(result["covariance"]).T, nodes, weights


def assert_is_optimal(result, log_density, order):
    """By Stein's identities, E V Z = 0 and E V (Z Z' - I) = I."""
    points, nodes, weights = quadrature(result, order)
    energies = -log_density(points)
    energies = weights * (energies - weights @ energies)
    np.testing.assert_allclose(energies @ nodes, 0, atol=1e-7)
    np.testing.assert_allclose(nodes.T * energies @ nodes, np.eye(nodes.shape[1]), atol=1e-7)


def log_likelihood(sample, density, points):
    predictors = np.log(sample["exposure"]) + points[:, :1] + points[:, 1:2] * sample["x"]
    return density(sample["y"], predictors, sample["n"]) @ sample["w"]


def assert_flow_and_chains_end_at(gaussgap, text, result):
    size = len(result["mean"])
    later = gaussgap.run(
        f"{text}[start]\nmean = {[0.1] * size}\ncovariance = 0.02\n[time]\nend = 1\n"
        "record_every = 0.5\n[mala]\nparticles = 400\nstep = 0.002\n"
    )
    np.testing.assert_allclose(later["gaussian_flow/mean"][-1], result["mean"], atol=1e-5)
    np.testing.assert_allclose(
        later["gaussian_flow/covariance"][-1], result["covariance"], atol=1e-6
    )
    assert (abs(later["mala/mean"][-1] - result["mean"]) < 0.25 * result["sd"][:]).all()
    return later["bound/upper"]


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_family_with_offsets_weights_and_its_own_priors(gaussgap, sample, kind):
    keys, density = FAMILIES[kind]
    text = target(kind, keys=ROW_KEYS + keys, prior_sd=PRIOR_SD)
    result = fit(gaussgap, text, 'contrasts = { at_two = "intercept + 2*x" }')

    def log_density(points):
        return log_likelihood(sample, density, points) + stats.norm.logpdf(points[:, 1], 0.4, 0.3)

    assert_is_optimal(result, log_density, 12)
    points, nodes, weights = quadrature(result, 16)
    masses = special.softmax(np.log(weights) + (nodes**2).sum(1) / 2 + log_density(points))
    for group, values in ((result, points), (result["contrasts"], points @ [[1], [2]])):
        means = masses @ values
        errors = np.hypot(
            means - group["mean"], np.sqrt(masses @ (values - means) ** 2) - group["sd"]
        )
        assert (errors < group["error"][:] + 1e-13).all()
        assert (abs(means - group["mean"]) < group["mean_error"][:] + 1e-13).all()
        assert (group["error"] < 0.1 * group["sd"][:]).all()
        np.testing.assert_allclose(group["error_estimate"], errors, rtol=0.3, atol=1e-13)
    assert kind == "linear" or 0 < result["lower_whitened"][0] < result["estimate_whitened"][0]

    bound = assert_flow_and_chains_end_at(gaussgap, text, result)
    assert np.isfinite(bound[-1])
    assert bound.attrs["integrals"] == "enclosed"


def test_student_priors(gaussgap, sample):
    text = target("poisson", keys=ROW_KEYS + "prior_df = { x = 3 }", prior_sd=PRIOR_SD)
    result = fit(gaussgap, text)
    assert_is_optimal(
        result,
        lambda points: (
            log_likelihood(sample, FAMILIES["poisson"][1], points)
            + stats.t.logpdf(points[:, 1], 3, 0.4, 0.3)
        ),
        24,
    )
    assert "Student-t" in result["upper"].attrs["reason"]
    assert assert_flow_and_chains_end_at(gaussgap, text, result).attrs["integrals"] == "estimated"


def test_an_unknown_sigma(gaussgap, sample):
    text = target("linear", keys=ROW_KEYS, prior_sd=PRIOR_SD)
    result = fit(gaussgap, text)
    assert names_of(result) == ["intercept", "x", "log_sigma"]

    def log_density(points):
        def density(y, t, _):
            return stats.norm.logpdf(y, t, np.exp(points[:, 2:]))

        return log_likelihood(sample, density, points) + stats.norm.logpdf(points[:, 1], 0.4, 0.3)

    assert_is_optimal(result, log_density, 10)
    assert np.isinf(assert_flow_and_chains_end_at(gaussgap, text, result)[-1])


@pytest.mark.parametrize(
    ("kind", "keys", "count", "mean"),
    [
        ("negative_binomial", "size = 1.3", 10**15, np.log(1e15)),
        ("logistic", "trials = 7e15", 7 * 10**15 - 3, np.log(7e15 / 3)),
    ],
)
def test_huge_counts_keep_the_digits_of_the_smaller_share(gaussgap, kind, keys, count, mean):
    write_table(gaussgap, y=[count] * 1000)
    result = fit(gaussgap, target(kind, "[]", keys, prior_sd="inf"))
    # The exponential of minus the intercept is then gamma distributed.
    shape = 1300 if kind == "negative_binomial" else 3000
    mean += np.log(shape) - special.digamma(shape)
    assert abs(result["mean"][0] - mean) < result["error"][0] < 0.01 * result["sd"][0]


def test_the_second_of_two_words_is_the_success(gaussgap):
    x = [0.1, 0.5, -1, 2, 0]
    write_table(gaussgap, x=x, y=[1, 0, 0, 1, 1], word=["yes", "no", "no", "yes", "yes"])
    expected = fit(gaussgap, target("probit"))["mean"][:]
    np.testing.assert_array_equal(
        fit(gaussgap, target("probit", response="word"))["mean"], expected
    )
    case = gaussgap.case(target("probit", response="word") + "[posterior]")
    assert '"yes" counts as a success' in gaussgap("check", case).stdout


def test_a_level_is_the_same_however_its_accent_is_spelt(gaussgap):
    write_table(gaussgap, y=[0, 3, 1, 2], g=["caf\u00e9", "bar", "cafe\u0301", "bar"])
    assert names_of(fit(gaussgap, target("poisson", '["g"]'))) == ["intercept", "gcaf\u00e9"]


def test_check_points_out_levels_that_look_alike(gaussgap):
    write_table(
        gaussgap, y=[0, 3, 1, 2], g=["North East", "west", "north east.", "A"], b=["A+", "A-"] * 2
    )
    for column, is_said in (("g", True), ("b", False)):
        case = gaussgap.case(target("poisson", f'["{column}"]') + "[posterior]")
        assert ("look alike" in gaussgap("check", case).stdout) == is_said


@pytest.fixture
def groups(gaussgap):
    generator = np.random.default_rng(5)
    columns = {
        "y": generator.normal(size=ROWS).round(3),
        "x": generator.normal(size=ROWS).round(3),
        "g": generator.choice(["b", "C", "a"], ROWS),
        "k": generator.choice([10, 2], ROWS),
    }
    write_table(gaussgap, **columns)
    return columns


@pytest.mark.parametrize(
    ("predictors", "keys", "names"),
    [
        ('["g", "x", "g:x"]', "", "intercept gb gC x gb:x gC:x"),
        ('["x:g"]', "", "intercept x:ga x:gb x:gC"),
        ('["g", "k", "g : k"]', 'factors = ["k"]', "intercept gb gC k10 gb:k10 gC:k10"),
        ('["x", "k", "g"]', 'factors = ["k"]\nintercept = false', "x k2 k10 gb gC"),
    ],
)
def test_factors_and_interactions_are_coded_as_in_r(gaussgap, groups, predictors, keys, names):
    result = fit(gaussgap, target("linear", predictors, f"sigma = 1\n{keys}", prior_sd="inf"))
    assert names_of(result) == names.split()

    def column(part):
        if part == "intercept":
            return np.ones(ROWS)
        return groups["x"] if part == "x" else groups[part[0]].astype(str) == part[1:]

    design = np.transpose(
        [np.prod([column(p) for p in name.split(":")], 0) for name in names.split()]
    )
    np.testing.assert_allclose(result["mean"], np.linalg.lstsq(design, groups["y"], None)[0], 1e-9)
    assert result["upper_whitened"][0] < 1e-9


def test_incomplete_rows_are_dropped_on_request_and_counted(gaussgap, groups):
    text = target("linear", '["x", "g"]', prior_sd="{ g = 0.5, default = 3 }")
    write_table(gaussgap, **{name: values[3:] for name, values in groups.items()})
    expected = fit(gaussgap, text)
    holed = {name: values.astype(object) for name, values in groups.items()}
    holed["y"][0], holed["x"][1], holed["g"][2], holed["k"][3] = "", "NA", "", "NA"
    holed["g"][0] = "A level of a dropped row"
    write_table(gaussgap, **holed)
    assert 'missing = "drop"' in gaussgap.refusal(text + "[posterior]")
    text += 'missing = "drop"\n'
    np.testing.assert_allclose(fit(gaussgap, text, ranks=2)["mean"], expected["mean"], rtol=1e-9)
    summary = gaussgap(
        "run", gaussgap.case(text + "[posterior]\ncheck = false"), "-o", "o.h5"
    ).stdout
    assert f"Dropped 3 of {ROWS} rows" in summary


@pytest.mark.parametrize(
    ("text", "remark", "is_made"),
    [
        (target("linear", '["x*k", "x"]'), "product alone", True),
        (target("linear", '["x*k", "x", "k"]'), "product alone", False),
        (target("linear", '["x", "2*x"]', "sigma = 1\nprior_df = 1"), "no variance", True),
        (target("linear", '["x"]', "sigma = 1\nprior_df = 1"), "no variance", False),
    ],
)
def test_check_passes_on_remarks(gaussgap, groups, text, remark, is_made):
    assert (remark in gaussgap("check", gaussgap.case(text + "[posterior]")).stdout) == is_made


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (target("poisson", '["mixed"]'), 'line 3 (row 2), column "mixed": "low" is not a finite'),
        (target("poisson", '["g*x"]'), '"g" is a factor, which no formula can use'),
        (target("poisson", '["one"]'), 'whose only level is "a"'),
        (target("logistic", response="one"), 'two different words, but has 1: "a"'),
        (target("poisson", keys='weights = "x"'), "line 2 (row 1): `weights` is -1"),
        (target("probit", keys="trials = 2"), "from 0 to the 2 trials"),
        (target("negative_binomial"), "target.size"),
        (target("poisson", prior_sd="{ x = 1 }"), 'no entry for "intercept"'),
        (target("poisson", prior_sd="{ default = 1, intercpt = 2 }"), 'nearest is "intercept"'),
        (target("linear", '["g", "x"]'), "fit the responses exactly"),
        (target("poisson") + '[posterior.contrasts]\nc = "x^2"', "sum of multiples"),
    ],
)
def test_check_names_the_fault(gaussgap, text, message):
    write_table(gaussgap, y=[0, 3, 1], x=[-1, 0, 2], g="abb", one="aaa", mixed=[1, "low", 2])
    case = gaussgap.case(text if "[posterior" in text else text + "[posterior]")
    assert message in gaussgap("check", case, status=2).stderr


@pytest.mark.parametrize(
    ("offset", "weight", "mean"), [(1e7, 1, -5e6 - 1e-7), (1e9, 1, -5e8), (1e18, 1e-18, -1)]
)
def test_a_probit_row_far_on_the_wrong_side(gaussgap, offset, weight, mean):
    # Far out the loss has the slope t + 1/t.
    write_table(gaussgap, y=[0])
    result = fit(
        gaussgap, target("probit", "[]", f"offset = {offset}\nweights = {weight}", prior_sd=1)
    )
    assert abs(result["mean"][0] - mean) <= result["error"][0] < 0.01
