"""The installed product, away from the checkout."""

import subprocess
import sys

import pytest
from conftest import ENVIRONMENT, PROGRAM, ROOT

BUILD = PROGRAM.parent


def succeed(*command, cwd, **variables):
    environment = {**ENVIRONMENT, "PYTHONPATH": "", **variables}
    process = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def assert_runs_and_reports(prefix, python_path, folder):
    case = prefix / "share/gaussgap/inputs/thesis/gaussian_offgrid.toml"
    succeed(prefix / "bin/gaussgap", "run", case, "--set", "time.end=1", "-o", "out.h5", cwd=folder)
    report = (sys.executable, "-m", "gaussgap", "report", "out.h5", "-o", "report.html")
    succeed(*report, cwd=folder, PYTHONPATH=str(python_path))
    assert "Gaussian, off-grid" in (folder / "report.html").read_text()


@pytest.fixture
def prefix(tmp_path):
    succeed("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix", cwd=tmp_path)
    return tmp_path / "prefix"


def test_the_debian_package_runs_a_thesis_case_and_reports(tmp_path):
    succeed("cpack", "-B", tmp_path, cwd=BUILD)
    (package,) = tmp_path.glob("gaussgap_*.deb")
    assert "libpetsc" in succeed("dpkg-deb", "--field", package, "Depends", cwd=tmp_path)
    succeed("dpkg-deb", "--extract", package, "root", cwd=tmp_path)
    usr = tmp_path / "root/usr"
    assert (usr / "share/gaussgap/jobs/sweep.slurm").exists()
    assert_runs_and_reports(usr, usr / "lib/python3/dist-packages", tmp_path)


def test_the_python_package_installs_from_a_git_url(prefix, tmp_path):
    # A repository of its own, since the sources may have come as an archive.
    git = ("git", f"--git-dir={tmp_path / 'origin.git'}", f"--work-tree={ROOT}")
    succeed(*git, "init", "--quiet", cwd=ROOT)
    succeed(*git, "add", "postprocess", cwd=ROOT)
    succeed(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Copy", cwd=ROOT)
    url = f"git+file://{tmp_path / 'origin.git'}#subdirectory=postprocess"
    pip = (
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-build-isolation",
        "--no-deps",
        "--no-index",
    )
    succeed(*pip, "--target", "site", url, cwd=tmp_path)
    assert_runs_and_reports(prefix, tmp_path / "site", tmp_path)


def test_another_project_links_the_core(prefix, tmp_path):
    source = ROOT / "tests/end_to_end/consumer"
    succeed("cmake", "-S", source, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    succeed("cmake", "--build", "build", cwd=tmp_path)
    assert float(succeed("build/consumer", cwd=tmp_path)) == 9
