"""The command line, the case file and the result file."""

import csv
import io
import os
import pty
import subprocess
import tomllib

import h5py
import numpy as np
import pytest
from conftest import assert_same_datasets, datasets_of

CASE = """
[target]
kind = "formula"
dimension = 1
potential = "k*x0^2/2"
parameters = { k = 2 }

[start]
mean = [3]
covariance = 1

[time]
end = 1
"""


def test_the_stored_case_runs_as_it_is(gaussgap):
    first = gaussgap.run(CASE + "[fokker_planck]\n[w2]\n", "--set", "time.end=0.5")
    stored = tomllib.loads(first.attrs["case"])
    assert (stored["beta"], stored["time"]) == (1, {"end": 0.5, "record_every": 0.005})
    assert first.attrs["format_version"] == 2
    again = gaussgap.run(first.attrs["case"])
    assert again.attrs["case"] == first.attrs["case"]
    assert_same_datasets(again, first)


def test_every_axis_has_a_dimension_scale(gaussgap):
    result = gaussgap.run(CASE + "[fokker_planck]\n[w2]\nevery = 0.5\n")
    for path, dataset in datasets_of(result).items():
        if not h5py.h5ds.is_scale(dataset.id):
            for axis, length in enumerate(dataset.shape):
                (scale,) = dataset.dims[axis].values()
                assert h5py.h5ds.is_attached(dataset.id, scale.id, axis), path
                assert scale.shape == (length,), path


def test_the_last_record_is_at_the_end_whatever_the_interval(gaussgap):
    result = gaussgap.run(CASE + "record_every = 0.3\n")
    times = result["time"][()]
    np.testing.assert_allclose(times, [0, 0.3, 0.6, 0.9, 1])
    np.testing.assert_allclose(result["gaussian_flow/mean"][:, 0], 3 * np.exp(-2 * times), 1e-6)


def test_a_case_saved_on_windows_reads_the_same(gaussgap):
    path = gaussgap.folder / "windows.toml"
    path.write_bytes(CASE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert gaussgap.run(path).attrs["case"] == gaussgap.run(CASE).attrs["case"]


@pytest.mark.parametrize(
    ("case", "arguments", "words"),
    [
        (CASE.replace("end", "ends"), [], ["line 13", "`time.ends`", "mean `end`"]),
        (CASE.replace("kind", "knd"), [], ["line 3", "mean `kind`"]),
        (CASE + "[fokker_plank]", [], ["line 14", "mean `fokker_planck`"]),
        (CASE + "end = 2", [], ["line 14", "not valid TOML"]),
        (CASE, ["--set", "beta=-1"], ["--set", "`beta` must be positive"]),
        (CASE, ["--set", "target.parameters.kk=1"], ["no parameter `kk`"]),
        (CASE, ["--set", "start.mean=[1, 2]"], ["`start.mean` must have 1"]),
        (CASE, ["--set", "time.record_every=1e-12"], ["past the limit"]),
        (CASE, ["--wall-time", "soon"], ["HH:MM:SS"]),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(gaussgap, case, arguments, words):
    message = gaussgap.refusal(case, *arguments)
    for word in words:
        assert word in message
    assert [path.suffix for path in gaussgap.folder.iterdir()] == [".toml"]


def test_an_error_is_printed_once_on_three_ranks(gaussgap):
    assert gaussgap.refusal(CASE + "typo = 1", ranks=3).count("unknown key") == 1


def test_a_finished_result_gives_way_only_to_force(gaussgap):
    command = ("run", gaussgap.case(CASE), "-o", "out.h5")
    gaussgap(*command)
    finished = (gaussgap.folder / "out.h5").read_bytes()
    assert "already holds" in gaussgap(*command, "--set", "beta=1").stderr
    refusal = gaussgap(*command, "--set", "beta=2", status=2).stderr
    assert "beta: was 1.0, is now 2.0" in refusal
    assert "PETSc options" in gaussgap(*command, "--", "-mfn_ncv", "5", status=2).stderr
    assert (gaussgap.folder / "out.h5").read_bytes() == finished
    gaussgap(*command, "--set", "beta=2", "--force")
    assert "beta = 2" in h5py.File(gaussgap.folder / "out.h5").attrs["case"]
    assert not (gaussgap.folder / "out.h5.work").exists()


def test_a_foreign_file_is_not_overwritten(gaussgap):
    case = gaussgap.case(CASE)
    other = gaussgap.case(CASE)
    assert "--force" in gaussgap("run", case, "-o", other, status=2).stderr
    assert other.read_text() == CASE


def test_not_even_force_overwrites_an_input(gaussgap):
    path = gaussgap.folder / "masses.h5"
    with h5py.File(path, "w") as file:
        file["mass"] = [1.0, 2.0, 3.0, 4.0]
    saved = path.read_bytes()
    text = CASE + '[fokker_planck]\nlower = -1\nupper = 1\nboundary = "reflecting"\n'
    case = gaussgap.case(text + 'start = { file = "masses.h5:/mass" }')
    for command in (
        ("run", case, "-o", case),
        ("run", case, "-o", path),
        ("w2", "masses.h5:/mass", "masses.h5:/mass", "-o", path),
    ):
        assert "is an input" in gaussgap(*command, "--force", status=2).stderr
    assert path.read_bytes() == saved
    assert case.read_text().startswith(text)


def test_show_prints_final_values_and_keeps_text_from_spreadsheets(gaussgap):
    sweep = '[sweep]\n"target.potential" = ["-x0 + x0^2", "max(x0, -x0) + x0^2"]'
    result = gaussgap.run(CASE + sweep)
    rows = list(csv.DictReader(io.StringIO(gaussgap("show", result.filename, "--csv").stdout)))
    assert [row["target.potential"] for row in rows] == ["'-x0 + x0^2", "max(x0, -x0) + x0^2"]
    assert float(rows[1]["bound.upper"]) == result["members/000001/bound/upper"][-1]
    assert len(gaussgap("show", result.filename).stdout.splitlines()) == 3


def test_show_names_what_is_wrong_with_a_file(gaussgap):
    whole = gaussgap.folder / gaussgap.run(CASE).filename
    (gaussgap.folder / "cut.h5").write_bytes(whole.read_bytes()[:4000])
    h5py.File(gaussgap.folder / "foreign.h5", "w").close()
    with h5py.File(gaussgap.folder / "later.h5", "w") as later:
        later.attrs["format_version"] = 3
    for name, cause in {
        "absent": "No such file",
        "cut": "truncated",
        "foreign": "not a result",
        "later": "format version 3",
    }.items():
        assert cause in gaussgap("show", f"{name}.h5", status=2).stderr


def test_a_terminal_gets_one_redrawn_progress_line(gaussgap):
    screen, terminal = pty.openpty()
    command = gaussgap.command("run", gaussgap.case(CASE))
    subprocess.run(command, cwd=gaussgap.folder, stdout=terminal, stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert shown.startswith("\r  0%  t = 0")
