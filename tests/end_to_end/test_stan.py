"""kind = "stan" against a mock CmdStan, whose one model is Gaussian in mu and log(sigma).
tests/long/stan_models.py has the real one."""

import shutil
import subprocess
from pathlib import Path

import gaussgap as package
import h5py
import numpy as np
import pytest
import xarray as xr
from gaussgap.cli import main

MOCK = Path(__file__).with_name("mock_cmdstan")
# A shell would make much of this name.
PROGRAM = "my $(touch x) model;.stan"
MEAN = np.array([2, 0.5])
COVARIANCE = np.array([[4, 1], [1, 0.25 + 0.3**2]])
SD = np.sqrt(np.diag(COVARIANCE))


def install_mock(root):
    libraries = ("eigen_3", "boost_1", "tbb_2", "sundials_6", "../../rapidjson_1")
    for folder in ("bin", "stan/src/stan/model", "stan/src/stan/io/json"):
        (root / folder).mkdir(parents=True)
    for library in libraries:
        (root / "stan/lib/stan_math/lib" / library).mkdir(parents=True)
    shutil.copy(MOCK / "stanc", root / "bin")
    shutil.copy(MOCK / "model_header.hpp", root / "stan/src/stan/model")
    (root / "stan/src/stan/io/json/json_data.hpp").touch()
    return root


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (folder / ".cmdstan/cmdstan-2.9.0").mkdir(parents=True)
    install_mock(folder / ".cmdstan/cmdstan-2.37.0")
    return folder


@pytest.fixture
def stan(gaussgap, home):
    for name in ("CMDSTAN", "CONDA_PREFIX", "XDG_CACHE_HOME", "GAUSSGAP_CACHE", "GAUSSGAP_CXX"):
        gaussgap.environment.pop(name, None)
    gaussgap.environment["HOME"] = str(home)
    (gaussgap.folder / PROGRAM).write_text("#include part.stan\n")
    (gaussgap.folder / "part.stan").write_text("width 0.3\n")
    (gaussgap.folder / "data.json").write_text('\ufeff{"y": 2}')
    return gaussgap


def case(keys="", data='"data.json"'):
    return f'[target]\nkind = "stan"\nprogram = "{PROGRAM}"\ndata = {data}\n[posterior]\n{keys}'


def test_jobs_that_start_together_compile_once_and_a_changed_include_counts(stan):
    root = install_mock(stan.folder / "conda/bin/cmdstan")
    stan.environment["CONDA_PREFIX"] = str(stan.folder / "conda")
    stan.environment["GAUSSGAP_CACHE"] = str(stan.folder / "cache")
    path = stan.case(case())
    jobs = [stan.spawn("check", path), stan.spawn("check", path)]
    stan("run", path, "-o", "out.h5", ranks=2)
    assert [job.communicate()[0].count("is valid") for job in jobs] == [1, 1]
    assert (root / "bin/calls").read_text() == "\n"
    assert sorted(file.suffix for file in (stan.folder / "cache").iterdir()) == [".lock", ".so"]
    assert not (stan.folder / "x").exists()

    (stan.folder / "part.stan").write_text("width 2\n")
    stan("run", path, "-o", "out.h5", status=2)  # It is another case than the finished one.
    assert stan.run(path)["posterior/sd"][1] == pytest.approx(np.hypot(0.5, 2), rel=1e-2)


def test_the_summaries_are_on_both_scales_and_export_by_name(stan, capsys):
    summary = stan("run", stan.case(case()), "-o", "out.h5").stdout
    result = h5py.File(stan.folder / "out.h5")["posterior"]
    assert "log(sigma)" in summary
    assert (result.attrs["verdict"], result.attrs["verdict_basis"]) == ("good", "statistical")
    assert list(result["labels"].asstr()) == ["mu", "log(sigma)"]
    np.testing.assert_allclose(result["covariance"], COVARIANCE, rtol=1e-2)
    np.testing.assert_allclose(result["check/sd"], SD, rtol=1e-3)

    written = result["constrained"]
    assert list(written["names"].asstr()) == ["mu", "sigma", "pair.1", "pair.2"]
    mean = np.exp(MEAN[1] + SD[1] ** 2 / 2)
    assert abs(written["mean"][1] - mean) < 4 * written["mean_error"][1] < 0.1
    assert written["fit/mean"][1] == pytest.approx(mean, rel=1e-2)
    ends = np.exp(MEAN[1] + 1.96 * SD[1] * np.array([-1, 1]))
    np.testing.assert_allclose(written["quantiles"][1, [0, -1]], ends, rtol=0.06)
    assert (written["mean"][3], written["sd"][3]) == (7, 0)

    assert main(["arviz", str(stan.folder / "out.h5")]) == 0
    with xr.open_dataset(stan.folder / "out.nc", group="posterior") as draws:
        assert draws["pair"].dims == ("chain", "draw", "pair_dim_0")
        np.testing.assert_allclose(draws["pair"][..., 0], draws["sigma"] ** 2)
    assert main(["table", str(stan.folder / "out.h5")]) == 0
    assert "| sigma | 1.9" in capsys.readouterr().out
    with package.open(stan.folder / "out.h5") as run:
        assert list(run["posterior/constrained/quantiles"].dims) == ["parameter", "probability"]


def write_draws(path, comment, columns, densities, points):
    rows = np.column_stack([*densities, np.exp(points[:, 1]), points[:, 0]])
    lines = [",".join(f"{value:g}" for value in row) for row in rows]
    top = ["# model = m", f"#   {comment}", "# file = a,b.csv", f"{columns},sigma,mu", "# eta = 1"]
    path.write_text("\n".join([*top, *lines, "# Elapsed Time: 1 seconds"]) + "\n")


def test_advi_is_recovered_exactly_and_leads_the_summary(stan):
    sds = 1 / np.sqrt(np.diag(np.linalg.inv(COVARIANCE)))
    normals = np.vstack([[0, 0], np.random.default_rng(0).standard_normal((100, 2))])
    densities = [0 * normals[:, 0], 0 * normals[:, 0], -(normals**2).sum(1) / 2]
    header = ("algorithm = meanfield (Default)", "lp__,log_p__,log_g__")
    write_draws(stan.folder / "advi.csv", *header, densities, MEAN + sds * normals)
    path = stan.case(case('certify = { draws = "advi.csv" }'))
    summary = stan("run", path, "-o", "out.h5").stdout
    assert summary.startswith('The given Gaussian has the verdict "poor"')
    result = h5py.File(stan.folder / "out.h5")["posterior"]
    assert (result.attrs["verdict"], result.attrs["optimum_verdict"]) == ("poor", "good")
    np.testing.assert_allclose(result["certified/mean"], MEAN, atol=1e-4)
    np.testing.assert_allclose(result["certified/covariance"], np.diag(sds**2), rtol=1e-4)
    np.testing.assert_allclose(result["certified/check/fit_error"], SD / sds - 1, rtol=1e-2)
    assert result["constrained/fit/sd"][0] == pytest.approx(sds[0], rel=1e-3)


def test_faults_are_named(stan):
    assert "variable does not exist; name=y" in stan.refusal(case(data="'{}'"))
    assert "index 9 out of range" in stan.refusal(case(data="'{\"y\": -200}'"), status=1)
    (stan.folder / "draws.csv").write_text("mu,sigma\n1,2\n1,-2\n")
    message = stan.refusal(case('certify = { draws = "draws.csv" }'))
    assert "line 3: the model rejects it: sigma is negative" in message

    (stan.folder / "part.stan").write_text("breadth 1\n")
    assert "Syntax error in line 1" in stan.refusal(case())
    (stan.folder / "part.stan").write_text("width 1\n")
    for name, value, words in [
        ("GAUSSGAP_CXX", "false", "false failed on its C++"),
        ("GAUSSGAP_CXX", str(stan.folder / "none"), "cannot be run"),
        ("GAUSSGAP_CACHE", str(stan.folder / "data.json/cache"), "set GAUSSGAP_CACHE"),
        ("HOME", str(stan.folder), "CmdStan was not found"),
        ("CMDSTAN", str(stan.folder), "which is no CmdStan"),
    ]:
        stan.environment[name] = value
        assert words in stan.refusal(case())


def test_a_model_that_needs_a_newer_library_is_explained(gaussgap):
    def link(output, source, *flags):
        (gaussgap.folder / "source.c").write_text(source)
        command = ["cc", "-shared", "-fPIC", "source.c", "-o", output, *flags]
        subprocess.run(command, cwd=gaussgap.folder, check=True)

    def build_runtime(version):
        (gaussgap.folder / "versions").write_text(f"GLIBCXX_{version} {{ global: *; }};")
        link("libruntime.so", "void f() {}", "-Wl,--version-script=versions")

    build_runtime(2)
    link("model.so", "void f(); void g() { f(); }", "-L.", "-lruntime", "-Wl,-rpath,$ORIGIN")
    build_runtime(1)
    message = gaussgap.refusal('[target]\nkind = "library"\npath = "model.so"\n[posterior]')
    assert "GLIBCXX_2' not found" in message
    assert "conda's compiler" in message
