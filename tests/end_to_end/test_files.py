"""Users' files as other programs save them, and numbers as the commands print them."""

import json
import re

import h5py
import numpy as np
import pytest
from gaussgap import ResultError
from gaussgap import open as open_result

COUNTS = [0, 3, 1, 0, 2, 0, 5, 1, 1, 2, 0, 4]
SIZES = [1.87, 1.28, 1.56, 1.4, 1.61, 1.2, 1.18, 1.75, 1.75, 1.57, 1.92, 1.21]
POISSON = """
[target]
kind = "poisson"
data = "d.csv"
response = "y"
predictors = ["größe"]
prior_sd = 2.5
[posterior]
"""
FLOW = """
target = { kind = "formula", dimension = 1, potential = "x0^2/2 + 0.1*x0^4" }
start = { mean = [1.0], covariance = 1.0 }
time.end = 1.0
"""
MASSES = {
    "a": np.array([[86, 237, 801], [582, 94, 433], [479, 160, 735], [114, 391, 517]]) / 1000,
    "b": np.array([[431, 587, 738], [956, 284, 649], [696, 293, 1], [973, 298, 314]]) / 1000,
}


def table(header, row, footer=""):
    rows = (row.format(k + 1, *cells) for k, cells in enumerate(zip(COUNTS, SIZES, strict=True)))
    return "\n".join([header, *rows, footer])


@pytest.mark.parametrize(
    "text",
    [
        table("site,y,Gro\u0308ße", "S{},{},{}"),
        table("site,y,größe", "S{},{},{}", "Total,19,18.30"),
        table("# y größe", "{1} {2}"),
        table('"y" "größe"', '"{}" {} {}'),
    ],
    ids=["decomposed", "total", "savetxt", "write.table"],
)
def test_a_saved_table_gives_the_clean_fit(gaussgap, text):
    (gaussgap.folder / "d.csv").write_text(text)
    np.testing.assert_allclose(gaussgap.run(POISSON)["posterior/mean"], [2.9688256, -1.75634245])


def test_another_encoding_is_refused_by_name(gaussgap):
    (gaussgap.folder / "d.csv").write_text(table("site;y;größe", "S{};{};{}"), "cp1252")
    assert "d.csv, line 1: the text is not in the UTF-8" in gaussgap.refusal(POISSON)
    (gaussgap.folder / "case.toml").write_text(POISSON, "cp1252")
    assert "line 6: the text is not in the UTF-8" in gaussgap.refusal(gaussgap.folder / "case.toml")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ('"","V1","V2","V3"', '"{}",{},{},{}'),
        ("# name: a\n# rows: 4\n# columns: 3", " {1} {2} {3}"),
    ],
    ids=["write.csv", "octave"],
)
def test_a_saved_array_gives_the_clean_distance(gaussgap, header, row):
    for name, masses in MASSES.items():
        lines = [header, *(row.format(k + 1, *cells) for k, cells in enumerate(masses))]
        (gaussgap.folder / f"{name}.csv").write_text("\n".join(lines))
    exact = json.loads(gaussgap("w2", "a.csv", "b.csv", "--json").stdout)
    assert exact["w2"] == pytest.approx(0.846867081, abs=1e-9)
    printed = gaussgap("w2", "a.csv", "b.csv").stdout
    value, gap = map(
        float, re.search(r"W2\^2 = (\S+), certified to within (\S+)", printed).groups()
    )
    assert abs(value - exact["w2_squared"]) + exact["gap"] <= gap < 1e-12


def test_a_column_with_decimal_commas_is_ambiguous(gaussgap):
    (gaussgap.folder / "a.csv").write_text("0,5\n0,25\n0,75\n0,125\n")
    assert "decimal comma" in gaussgap("w2", "a.csv", "a.csv", status=2).stderr


def test_a_sweep_may_have_notes_but_no_misspelt_key(gaussgap):
    case = FLOW + 'sweep.csv = "m.csv"'
    (gaussgap.folder / "m.csv").write_text("beta,notes\n1,cold\n2,hot\n")
    listed = gaussgap.run(FLOW + "sweep.beta = [1, 2]")["summary/bound.upper"]
    np.testing.assert_array_equal(gaussgap.run(case)["summary/bound.upper"], listed)
    (gaussgap.folder / "m.csv").write_text("beta,ennd\n1,1\n2,3\n")
    assert re.search("m.csv.*`ennd`", gaussgap.refusal(case))


def test_printed_bounds_are_rounded_outwards(gaussgap):
    case = FLOW + "coupling.particles = 2000\nsweep.beta = { from = 1, to = 3, count = 8 }"
    closing = gaussgap("run", gaussgap.case(case), "-o", "out.h5").stdout
    names, *rows = (line.split() for line in gaussgap("show", "out.h5").stdout.splitlines())
    shown = dict(zip(names, zip(*rows, strict=True), strict=True))
    with h5py.File(gaussgap.folder / "out.h5") as result:
        for name in ("bound.upper", "bound.gronwall", "coupling.upper", "coupling.lower"):
            stored = result["summary"][name][()]
            outwards = (np.array(shown[name], float) - stored) * (-1 if "lower" in name else 1)
            assert (outwards >= 0).all() and (outwards <= 1e-5 * stored).all(), name
    least, *_, most = sorted(shown["bound.upper"], key=float)
    assert f"final bound.upper: from {least} to {most}" in closing


def test_a_damaged_result_is_never_read_as_another(gaussgap):
    gaussgap("run", gaussgap.case(FLOW + "time.record_every = 0.5"), "-o", "out.h5")
    path = gaussgap.folder / "out.h5"
    whole = path.read_bytes()

    def contents():
        with open_result(path) as run:
            return run.attrs, run.summary.to_dict(), [group.to_dict() for group in run.values()]

    with h5py.File(path) as result:
        means = result["gaussian_flow/mean"][()].tobytes()
    assert contents()
    for part in (means, b"x0^2/2", b"complete", b"OHDR"):
        for found in list(re.finditer(re.escape(part), whole))[:12]:
            damaged = bytearray(whole)
            damaged[found.end() + 6 if part == b"OHDR" else found.start()] ^= 1
            path.write_bytes(damaged)
            with pytest.raises(ResultError, match="damaged"):
                contents()


def dangling_chain(folder):
    """Makes link.h5 lead by way of another link to a file that is not there yet, and returns it."""
    (folder / "far").mkdir()
    (folder / "link.h5").symlink_to("far/middle.h5")
    (folder / "far/middle.h5").symlink_to("out.h5")
    return folder / "far/out.h5"


def test_a_sweep_is_run_shown_and_merged_through_a_chain_of_links(gaussgap):
    end = dangling_chain(gaussgap.folder)
    command = ("run", gaussgap.case(FLOW + "sweep.beta = [1, 2]"), "-o", "link.h5", "--shard")
    gaussgap(*command, "0/2")
    assert (gaussgap.folder / "far/out.h5.work").is_dir()
    shown = gaussgap("show", "link.h5", "--csv", "--columns", "status").stdout
    assert "complete" in shown and "pending" in shown
    gaussgap(*command, "1/2")
    gaussgap("merge", "link.h5")
    assert (gaussgap.folder / "link.h5").resolve() == end.resolve()
    with h5py.File(end) as result:
        assert result.attrs["status"] == "complete"


def test_a_plan_is_written_through_a_chain_of_links(gaussgap):
    end = dangling_chain(gaussgap.folder)
    for name, masses in MASSES.items():
        np.save(gaussgap.folder / f"{name}.npy", masses)
    gaussgap("w2", "a.npy", "b.npy", "-o", "link.h5")
    assert (gaussgap.folder / "link.h5").resolve() == end.resolve()
    with h5py.File(end) as plan:
        assert "plan" in plan


def test_a_loop_of_links_is_refused(gaussgap):
    (gaussgap.folder / "one.h5").symlink_to("other.h5")
    (gaussgap.folder / "other.h5").symlink_to("one.h5")
    np.save(gaussgap.folder / "a.npy", MASSES["a"])
    for command in [
        ("run", gaussgap.case(FLOW), "-o"),
        ("w2", "a.npy", "a.npy", "-o"),
        ("merge",),
        ("show",),
    ]:
        assert "loop of symbolic links" in gaussgap(*command, "one.h5", status=2).stderr
