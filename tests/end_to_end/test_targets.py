"""The kinds of [target], and their proved and declared constants."""

import subprocess
from pathlib import Path

import numpy as np
import pytest


def case(target, mean=(1.0, -1.0), end=2.0):
    return f"""[target]
{target}
[start]
mean = {list(mean)}
covariance = 0.5
[time]
end = {end}
record_every = {end / 4}
"""


def formula(potential, dimension=2, more=""):
    return f'kind = "formula"\ndimension = {dimension}\npotential = "{potential}"\n{more}'


def assert_same_flow(first, second):
    for name in ("mean", "covariance", "residual"):
        np.testing.assert_allclose(
            first["gaussian_flow"][name], second["gaussian_flow"][name], 1e-5, 1e-6
        )


def test_a_mixture_and_its_formula_agree_and_stay_bounded(gaussgap):
    mixture = (
        'kind = "mixture"\nweights = [1, 1, 0]\nmeans = [[0, -5], [0, 0], [9, 9]]\ncovariances = 1'
    )
    kind = gaussgap.run(case(mixture, end=60))
    written = gaussgap.run(
        case(formula("-log(exp(-(x0^2+(x1+5)^2)/2) + exp(-(x0^2+x1^2)/2))"), end=60)
    )
    assert_same_flow(kind, written)
    for result in (kind, written):
        assert result["bound/upper"][:].max() < 7
        assert result["bound/upper"].attrs["constants"] == "proved"


def test_a_linear_drift_is_the_gaussian_target_at_the_same_noise(gaussgap):
    gaussian = gaussgap.run(
        "beta = 4\n" + case('kind = "gaussian"\nmean = [2, 0]\ncovariance = [1, 0.5]')
    )
    drift = gaussgap.run(
        case(
            'kind = "drift"\ndimension = 2\ndrift = ["2 - x0", "-k*x1"]\nparameters = { k = 2 }\n'
            'diffusion = ["1/4", 0.25]'
        )
    )
    assert_same_flow(gaussian, drift)
    assert not np.any(gaussian["bound/upper"]) and not np.any(drift["bound/upper"])


def test_a_separable_formula_in_sixty_dimensions_is_sixty_copies_of_one(gaussgap):
    term = "x{0}^2/2 + x{0}^4/4"
    one = gaussgap.run(case(formula(term.format(0), 1), [1.0]))
    many = gaussgap.run(case(formula(" + ".join(map(term.format, range(60))), 60), [1.0] * 60))
    for name in ("gaussian_flow/residual", "bound/moment"):
        np.testing.assert_allclose(many[name], np.sqrt(60) * one[name][:], 1e-4)
    # Two enclosures of one curve, each with its own excess.
    np.testing.assert_allclose(many["bound/profile"], np.sqrt(60) * one["bound/profile"][:], 1e-2)


def test_a_declared_constant_counts_only_where_no_rule_applies(gaussgap):
    potential = "x0^2 + x1^2 + (x0^2 + x1^2)^2 + 0.01*exp(-(x0*x1)^2)"
    assert np.isinf(gaussgap.run(case(formula(potential)))["bound/profile"][-1])
    declared = gaussgap.run(case(formula(potential, more="alpha = 2")))["bound/upper"]
    assert np.isfinite(declared[-1]) and declared.attrs["constants"] == "declared"
    implied = gaussgap.run(case(formula("x0^2 + x1^2 + x0^4", more="alpha = 2")))["bound/upper"]
    assert implied.attrs["constants"] == "proved"


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (formula("x0^2 + x2^2"), ["line 4", "`target.potential`", "'x2'", "column 8"]),
        (
            formula("x0^2 + x1^2 - abs(x1 - 40)", more="alpha = -9"),
            ["line 5", "`target.alpha`", "x = ("],
        ),
        (formula("x0^2 + x1^2", more='profile = "sqrt(z)"'), ["`target.profile`", "convex"]),
        ('kind = "drift"\ndimension = 2\ndrift = ["-x0"]', ["`target.drift`", "2 formulas"]),
        ('kind = "drift"\ndimension = 2\ndrift = ["x1^2", "-x1"]\nalpha = 0', ["minus the drift"]),
        ('kind = "drift"\ndimension = 2\ndrift = [0, 0]\ndiffusion = "-1"', ["`target.diffusion`"]),
        ('kind = "banana"\nmean = [0]\ncovariance = 1\nbend = 1', ["`target.mean`"]),
    ],
)
def test_check_refuses_a_bad_target(gaussgap, target, words):
    complaint = gaussgap("check", gaussgap.case(case(target)), status=2).stderr
    for word in words:
        assert word in complaint


def build_model(path, *flags):
    source = Path(__file__).with_name("bridgestan_model.c")
    subprocess.run(["cc", "-shared", "-fPIC", *flags, source, "-o", path, "-lm"], check=True)


def test_a_library_is_its_formula(gaussgap):
    build_model(gaussgap.folder / "model.so")
    (gaussgap.folder / "data.json").write_text('{"y": 3}')
    library = 'kind = "library"\npath = "model.so"\ndata = "data.json"\nalpha = 1'
    result = gaussgap.run(case(library), ranks=2)
    written = gaussgap.run(case(formula("exp(x0) - 3*x0 + x0^2/2 + 2*x1^2")))
    assert_same_flow(result, written)
    estimated, enclosed = result["bound/gronwall"][:], written["bound/gronwall"][:]
    assert np.all(estimated <= enclosed) and np.all(enclosed <= 1.1 * estimated)
    assert result["bound/upper"].attrs["constants"] == "declared"

    # Other data make another case, which must not pass for the finished one.
    (gaussgap.folder / "data.json").write_text('{"y": 4}')
    gaussgap("run", gaussgap.case(case(library)), "-o", result.filename, status=2)

    assert "`target.alpha` is refuted" in gaussgap.refusal(case(library + ".01"))
    inline = library.replace('"data.json"', "'{\"n\": 3}'")
    assert "variable does not exist: y" in gaussgap.refusal(case(inline))
    assert "cannot be loaded" in gaussgap.refusal(case(library.replace("model.so", "data.json")))
    build_model(gaussgap.folder / "old.so", "-DVERSION=1")
    assert "version 1" in gaussgap.refusal(case(library.replace("model.so", "old.so")))
