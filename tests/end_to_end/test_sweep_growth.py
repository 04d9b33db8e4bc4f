"""Sweeps that grow from earlier results, fail in part, and are mended."""

import os
import random
import shutil
import signal
import tomllib
import zlib

import h5py
import numpy as np
import pytest
from conftest import ROOT, assert_same_datasets, datasets_of
from kill_trials import ranks_of
from test_damage import flip
from test_resuming import PARTICLES, await_true, finished_seconds, journal_bytes
from test_stan import install_mock

LINEAR = """
target = { kind = "gaussian", mean = [0], covariance = "1/k", parameters = { k = 1 } }
start = { mean = [3], covariance = 0.5 }
time = { end = 1, record_every = 0.25 }
"""
SOBOL = """
[sweep.sobol]
count = 4
seed = 7
beta = { from = 1, to = 2 }
"target.parameters.k" = { from = 1, to = 3 }
"""
# The flow spreads past this box at the two higher temperatures.
BOXED = (
    LINEAR.replace("[3]", "[0]")
    + "fokker_planck = { lower = -6, upper = 6, cells = 48 }\nw2 = {}\n"
)
SMALL_BOX = BOXED + "sweep.beta = [4, 0.1, 2, 0.15]\n"
WIDER = ("--set", "fokker_planck.lower=-24", "--set", "fokker_planck.upper=24")


def assert_as_if_fresh(grown, fresh):
    """All but which members were reused."""
    paths = set(datasets_of(fresh)) - {"summary/reused", "summary/seconds"}
    assert set(datasets_of(grown)) - {"summary/reused", "summary/seconds"} == paths
    for path in paths:
        np.testing.assert_array_equal(grown[path][()], fresh[path][()], path)
        assert grown[path].dtype == fresh[path].dtype, path
        assert set(grown[path].attrs) == set(fresh[path].attrs), path


def reused(result):
    return result["summary/reused"][()].tolist()


@pytest.mark.parametrize("keep", ["true", "false"])
def test_a_longer_design_computes_only_its_new_points(gaussgap, keep):
    case = f"{LINEAR}sweep.keep_members = {keep}\n{SOBOL}"
    old = gaussgap.run(case)
    before = (gaussgap.folder / old.filename).read_bytes()
    longer = 'title = "Longer"\n' + case.replace("count = 4", "count = 8")
    grown = gaussgap.run(longer, "--reuse", old.filename, "--", "-log_view", ranks=2)
    assert reused(grown) == [1] * 4 + [0] * 4
    np.testing.assert_array_equal(grown["summary/seconds"][:4], old["summary/seconds"])
    assert_as_if_fresh(grown, gaussgap.run(longer))
    assert (gaussgap.folder / old.filename).read_bytes() == before
    assert ("members" in grown) == (keep == "true")
    if keep == "true":
        assert tomllib.loads(grown["members/000000"].attrs["case"])["title"] == "Longer"
    else:
        assert "keep_members = false" in gaussgap.refusal(LINEAR + SOBOL, "--reuse", old.filename)


def test_members_come_from_several_results_in_any_order_with_their_fields(gaussgap):
    case = PARTICLES.replace("particles = 100", "particles = 3000, save_every = 0.05")
    single = gaussgap.run(case, "--set", "beta=3")
    sweep = gaussgap.run(case + "sweep.beta = [2.0, 1.0]")
    sources = ("--reuse", single.filename, "--reuse", sweep.filename)
    grown = gaussgap.run(case + "sweep.beta = [1, 2, 3, 4]", *sources)
    assert reused(grown) == [1, 1, 1, 0]
    assert_as_if_fresh(grown, gaussgap.run(case + "sweep.beta = [1, 2, 3, 4]"))
    assert reused(gaussgap.run(case, "--set", "beta=2", *sources)) == [1]
    command = ("run", gaussgap.case(case), "-o", sweep.filename, "--force", *sources)
    assert "is an input" in gaussgap(*command, status=2).stderr


def test_a_file_counts_by_its_contents_and_not_its_place(gaussgap):
    case = """
    target = { kind = "poisson", data = "%s", response = "y", predictors = ["x"], prior_sd = 2.5 }
    posterior = {}
    sweep."target.prior_sd" = [1, 2]
    """
    table = "y,x\n0,1\n3,2\n1,1.5\n"
    for name, text in {"a.csv": table, "b.csv": table}.items():
        (gaussgap.folder / name).write_text(text)
    source = ("--reuse", gaussgap.run(case % "a.csv").filename)
    assert reused(gaussgap.run(case % "b.csv", *source)) == [1, 1]
    assert reused(gaussgap.run(case % "b.csv", *source, "--", "-ksp_rtol", "1e-3")) == [0, 0]
    (gaussgap.folder / "a.csv").write_text(table.replace("3", "4"))
    log = gaussgap("run", gaussgap.case(case % "a.csv"), *source).stderr
    assert "Reusing 0 of 2" in log and "the contents of" in log


def test_a_stan_member_is_known_by_its_release_of_stan_and_not_its_place(gaussgap):
    root = install_mock(gaussgap.folder / "cmdstan")
    gaussgap.environment |= {"CMDSTAN": str(root), "GAUSSGAP_CACHE": str(root / "cache")}
    for name in ("before", "moved"):
        (gaussgap.folder / name).mkdir()
        (gaussgap.folder / name / "model.stan").write_text("#include part.stan\n")
        (gaussgap.folder / name / "part.stan").write_text("width 0.3\n")
    case = """
    target = { kind = "stan", program = "%s/model.stan", data = '{"y": 2}' }
    posterior.check = false
    sweep.beta = [1]
    """
    source = ("--reuse", gaussgap.run(case % "before").filename)
    assert reused(gaussgap.run(case % "moved", *source)) == [1]
    translator = root / "bin/stanc"
    translator.write_text(translator.read_text().replace("Stands", "stands"))
    assert reused(gaussgap.run(case % "before", *source)) == [0]


def test_files_that_share_their_size_and_crc32_are_told_apart(gaussgap):
    seen = {}
    for points in np.random.default_rng(0).integers(10**8, 10**9, (10**6, 2)):
        text = b"0.%d\n0.%d\n" % tuple(points)
        if (twin := seen.setdefault(zlib.crc32(text), text)) != text:
            break
    assert twin != text
    (gaussgap.folder / "a.csv").write_bytes(text)
    (gaussgap.folder / "b.csv").write_bytes(twin)
    case = LINEAR.replace("0.5 }", '0.5, exact.samples = "%s" }')
    source = ("--reuse", gaussgap.run(case % "a.csv").filename)
    swept = case % "a.csv" + 'sweep."start.exact.samples" = ["a.csv", "b.csv"]'
    assert reused(gaussgap.run(swept, *source)) == [1, 0]


def test_a_file_that_is_edited_under_a_running_sweep_stops_it(gaussgap):
    points = gaussgap.folder / "points.csv"
    points.write_text("1\n2\n")
    case = LINEAR.replace("0.5 }", '0.5, exact.samples = "points.csv" }')
    path = gaussgap.case(case + "sweep.beta = { from = 1, to = 2, count = 2000 }")
    process = gaussgap.spawn("run", path, "-o", "out.h5")
    await_true(lambda: journal_bytes(gaussgap))
    (gaussgap.folder / "other.csv").write_text("1\n3\n")
    (gaussgap.folder / "other.csv").replace(points)
    assert "points.csv has changed since this job began" in process.communicate()[1]
    points.write_text("1\n2\n")
    assert "Resuming" in gaussgap("run", path, "-o", "out.h5", "--wall-time", "0", status=3).stderr


def test_nothing_that_an_earlier_version_computed_or_began_is_reused(gaussgap):
    old = ROOT / "tests/reference/format1_sweep.h5"
    with h5py.File(old) as file:
        case = gaussgap.case(file.attrs["case"])
    log = gaussgap("run", case, "-o", "new.h5", "--reuse", old, status=1)
    assert "have since been corrected" in log.stderr and "were reused" not in log.stdout

    shutil.copytree(ROOT / "tests/reference/stopped_v1", gaussgap.folder, dirs_exist_ok=True)
    gaussgap("run", "case.toml", "-o", "out.h5")
    assert "hash" not in h5py.File(gaussgap.folder / "out.h5").attrs


def test_a_damaged_earlier_member_is_computed_again(gaussgap):
    with gaussgap.run(LINEAR + SOBOL) as old:
        path = gaussgap.folder / old.filename
        place = old["members/000002/gaussian_flow/mean"].id.get_chunk_info(0).byte_offset
    flip(path, place)
    grown = gaussgap.run(LINEAR + SOBOL, "--reuse", path)
    assert reused(grown) == [1, 1, 0, 1]
    assert_as_if_fresh(grown, gaussgap.run(LINEAR + SOBOL))


def test_copying_goes_on_after_a_stop_or_a_kill_at_any_byte(gaussgap):
    case = PARTICLES.replace("100", "3000") + "sweep.beta = [1, 2, 3, 4, 5]"
    old = gaussgap.run(case)
    command = ("run", gaussgap.case(case), "-o", "out.h5", "--reuse", old.filename)
    gaussgap(*command, "--wall-time", "0", status=3)
    assert len(finished_seconds(gaussgap)) == 1
    places = random.Random(3)
    for pattern in ("members-*", "fields-*"):
        gaussgap(*command, "--shard", "0/1")
        for log in sorted(gaussgap.folder.glob(f"out.h5.work/{pattern}")):
            os.truncate(log, places.randrange(log.stat().st_size))
    gaussgap(*command)
    grown = h5py.File(gaussgap.folder / "out.h5")
    assert reused(grown) == [1] * 5
    assert_as_if_fresh(grown, old)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_method_that_fails_leaves_the_others_as_they_are_without_it(gaussgap, ranks):
    ula = "ula = { particles = 64, step = 0.05, seed = 1 }\n"
    together = ("--ranks-per-member", ranks)
    result = gaussgap.run(ula + SMALL_BOX, *together, ranks=ranks, status=1)
    assert list(result["summary/status"].asstr()) == ["complete", "failed"] * 2
    alone = gaussgap.run(ula + LINEAR.replace("[3]", "[0]"), "--set", "beta=0.1")
    member = result["members/000001"]
    assert member.attrs["failed_methods"] == "fokker_planck"
    for path, dataset in datasets_of(alone).items():
        if not path.startswith("summary"):
            np.testing.assert_allclose(member[path], dataset, 1e-12, 1e-14, err_msg=path)
    assert result["summary/bound.upper"][1] == pytest.approx(alone["bound/upper"][-1])
    assert np.isnan(result["summary/w2.grid"][1])
    means = member["fokker_planck/mean"][:, 0]
    assert np.isfinite(means[0]) and np.isnan(means[-1])


def test_a_run_that_has_lost_a_method_stops_and_resumes(gaussgap):
    case = gaussgap.case(BOXED + "beta = 0.02\n")
    command = ("run", case, "-o", "out.h5")
    for _ in range(2):
        gaussgap(*command, "--wall-time", "0", status=3)
    assert "other methods" in gaussgap(*command, status=2).stdout
    result = h5py.File(gaussgap.folder / "out.h5")
    assert_same_datasets(result, gaussgap.run(case, status=2))
    assert np.isfinite(result["summary/bound.upper"][0])


def test_overrides_mend_the_failed_members_alone(gaussgap):
    command = ("run", gaussgap.case(SMALL_BOX), "-o", "out.h5", "--set", "time.end=0.75")
    gaussgap(*command, status=1)
    sound = finished_seconds(gaussgap)
    assert "different case" in gaussgap(*command, *WIDER, status=2).stderr
    mend = (*command, "--retry-failed")
    assert "`cells`" in gaussgap(*mend, "--set", "fokker_planck.cels=9", status=2).stderr
    assert "is swept" in gaussgap(*mend, "--set", "beta=1", status=2).stderr
    # The checkpoint of another repair is not taken up.
    gaussgap(*mend, *WIDER, "--set", "fokker_planck.cells=64", "--wall-time", "0", status=3)
    gaussgap(*mend, *WIDER, "--wall-time", "0", status=3)
    assert "damaged" not in gaussgap(*mend, *WIDER, ranks=2).stderr
    assert "already holds" in gaussgap(*mend, *WIDER).stderr

    assert sound.items() <= finished_seconds(gaussgap).items()
    result = h5py.File(gaussgap.folder / "out.h5")
    assert [bool(words) for words in result["summary/overrides"]] == [False, True] * 2
    member = result["members/000001"]
    assert tomllib.loads(member.attrs["case"])["fokker_planck"]["upper"] == 24
    alone = gaussgap.run(member.attrs["case"])
    np.testing.assert_allclose(member["w2/grid"], alone["w2/grid"], 1e-7)
    # Each is known by its own case.
    grown = gaussgap.run(SMALL_BOX, *command[4:], *WIDER, "--reuse", "out.h5")
    assert reused(grown) == [0, 1] * 2
    # A grown sweep that is mended in the same way copies them too.
    again = (*command[:3], "again.h5", *command[4:], "--reuse", "out.h5")
    gaussgap(*again, status=1)
    gaussgap(*again, "--retry-failed", *WIDER)
    grown = h5py.File(gaussgap.folder / "again.h5")
    assert reused(grown) == [1] * 4
    assert_as_if_fresh(grown, result)


def test_a_retry_in_short_jobs_comes_to_an_end(gaussgap):
    """Every member fails at once, so each job gets through one."""
    command = ("run", gaussgap.case(LINEAR + SOBOL), "-o", "out.h5", "--member-time", "0")
    gaussgap(*command, status=1)
    for status in (3, 3, 3, 1, 3):
        gaussgap(*command, "--retry-failed", "--wall-time", "0", status=status)


def test_a_stopped_retry_still_mends_what_fails_without_its_overrides_later(gaussgap):
    command = ("run", gaussgap.case(SMALL_BOX), "-o", "out.h5")
    gaussgap(*command, "--max-failures", "1", status=1)
    gaussgap(*command, "--retry-failed", *WIDER, "--wall-time", "0", status=3)
    assert "2 failed" in gaussgap(*command, status=1).stdout
    gaussgap(*command, "--retry-failed", *WIDER)


def test_failures_are_told_at_once_and_can_stop_a_sweep(gaussgap):
    command = ("run", gaussgap.case(SMALL_BOX), "-o", "out.h5")
    log = gaussgap(*command, "--max-failures", "1", status=1)
    assert log.stderr.startswith("The first failure is member 1 (beta = 0.1): ")
    assert "1 complete, 1 failed, 2 pending" in log.stdout and "--max-failures" in log.stderr
    assert "2 complete, 2 failed" in gaussgap(*command, ranks=2, status=1).stdout

    def shown(*options):
        return gaussgap("show", "out.h5", "--csv", *options).stdout.split()

    assert shown("--where", "status=failed", "--columns", "member,bet*") == [
        "member,beta",
        "1,0.1",
        "3,0.15",
    ]
    assert shown("--where", "beta >= 0.15", "--where", "w2.grid!=nan", "--columns", "beta")[1:] == [
        "4",
        "2",
    ]
    for option, words in {"--where=bta<1": "mean `beta`", "--columns=q*": "no column"}.items():
        assert words in gaussgap("show", "out.h5", option, status=2).stderr


def test_a_member_that_takes_too_long_fails(gaussgap):
    result = gaussgap.run(LINEAR + SOBOL, "--member-time", "0", status=1)
    assert all("--member-time" in reason for reason in result["summary/reason"].asstr())


def test_a_kill_while_the_result_is_written_ahead_loses_nothing(gaussgap):
    case = LINEAR + "sweep.beta = { from = 1, to = 2, count = 120 }"
    command = ("run", gaussgap.case(case), "-o", "out.h5")
    gaussgap.environment["OMPI_MCA_btl_vader_backing_directory"] = str(gaussgap.folder)
    process = gaussgap.spawn(*command, ranks=2)
    work = gaussgap.folder / "out.h5.work"
    await_true(
        lambda: (
            process.poll() is not None or (journal_bytes(gaussgap) and any(work.glob("result-*")))
        )
    )
    for rank in ranks_of(process):
        os.kill(rank, signal.SIGKILL)
    process.communicate()
    finished = finished_seconds(gaussgap)
    assert finished and "damaged" not in gaussgap(*command, ranks=2).stderr
    assert finished.items() <= finished_seconds(gaussgap).items()
    assert_as_if_fresh(h5py.File(gaussgap.folder / "out.h5"), gaussgap.run(case))
