"""The report, as Chromium shows it."""

import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import gaussgap
import h5py
import numpy as np
import pytest
from gaussgap.posterior_tables import intervals_table
from gaussgap.report import _run_sections
from gaussgap.thesis_table import comparison_table
from gaussgap.verdict import verdict
from kept_results import HOSTILE, RUN, SWEEP, command, edited, retitled

# The report forbids scripts, so a page of our own frames it and looks inside.
INSPECTOR = """<!DOCTYPE html><body><script>
window.onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const all = (selector) => [...page.querySelectorAll(selector)];
    return {
      heading: page.querySelector("h1").textContent,
      opening: page.querySelector("h1 + p").textContent,
      images: all("img").map((image) => [image.naturalWidth, image.alt]),
      links: all("[src], [href]").map((item) => (item.src || item.href).slice(0, 5)),
      scripts: all("script").length,
      failures: all("#failures tbody tr").map((row) => row.textContent),
      members: all("#members tbody tr").length,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    };
  });
  document.body.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen)) + "SEEN";
};
</script><iframe width="1000" src="run.html"></iframe><iframe width="380" src="sweep.html"></iframe>
"""


def inspect_in_chromium(folder):
    (folder / "inspector.html").write_text(INSPECTOR)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--allow-file-access-from-files", f"--user-data-dir={folder / 'profile'}"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    page = subprocess.run(
        [shutil.which("chromium"), *flags, "--dump-dom", (folder / "inspector.html").as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=240,
    ).stdout
    return json.loads(unquote(page.split("SEEN")[1]))


def test_chromium_shows_the_verdict_the_figures_and_the_failures(tmp_path):
    assert command("report", retitled(RUN, tmp_path), "-o", tmp_path / "run.html") == 0
    assert command("report", SWEEP, "-o", tmp_path / "sweep.html") == 0
    run, sweep = inspect_in_chromium(tmp_path)
    assert run["heading"] == HOSTILE
    assert run["opening"].startswith("At t = 1 the Gaussian flow is")
    assert sweep["opening"].startswith("3 of 4 members completed and 1 failed;")
    assert (len(run["images"]), len(sweep["images"]), sweep["members"]) == (14, 4, 4)
    with h5py.File(SWEEP) as file:
        (failure,) = sweep["failures"]
        assert file["members/000000"].attrs["reason"] in failure
    for page in (run, sweep):
        assert all(width > 0 and description for width, description in page["images"])
        assert set(page["links"]) == {"data:"}
        assert (page["scripts"], page["overflow"]) == (0, 0)


@pytest.mark.parametrize(
    ("values", "constants", "words"),
    [
        ({}, "proved", "is 0.05 ± 0.001 from the exact flow in W2, and provably at most 0.124;"),
        ({}, "declared", "at most 0.124 if the declared constants hold;"),
        ({"bound.upper": np.inf}, "proved", "in W2, and no proved bound applies;"),
        ({"w2.continuum": np.nan}, "proved", "0.2 from the exact flow in W2 on the grid, a value"),
        ({"w2.continuum": np.nan, "w2.grid": np.nan}, "proved", "within 0.124 of the exact flow"),
    ],
)
def test_the_verdict_claims_only_what_is_known(values, constants, words, tmp_path):
    usual = {
        "w2.continuum": 0.05,
        "w2.continuum_error": 1e-3,
        "w2.grid": 0.2,
        "bound.upper": 0.1231,
    }
    with edited(RUN, tmp_path / "run.h5") as file:
        file["bound/upper"].attrs.update(constants=constants, integrals="enclosed")
        for name, value in (usual | values).items():
            file["summary"][name][0] = value
    with gaussgap.open(tmp_path / "run.h5") as run:
        assert words in verdict(run)


@pytest.mark.parametrize("constants", ["proved", "declared"])
@pytest.mark.parametrize("integrals", ["enclosed", "estimated", None])
def test_proved_needs_proved_constants_and_enclosed_integrals(constants, integrals, tmp_path):
    with edited(RUN, tmp_path / "run.h5") as file:
        for path in ("bound/upper", "posterior/upper"):
            file[path].attrs["constants"] = constants
            if integrals:
                file[path].attrs["integrals"] = integrals
    with gaussgap.open(tmp_path / "run.h5") as run:
        said = [verdict(run), *comparison_table([run]).notes, *intervals_table(run).notes]
        for kind in ("distance", "intervals"):
            said += [label.get_text() for label in gaussgap.plot(run, kind).legends[0].texts]
    words = " ".join(said).replace("not proved", "")
    proved = (constants, integrals) == ("proved", "enclosed")
    assert len(re.findall("proved|provably", words)) == 4 * proved
    assert words.count("estimated integrals") == 6 * (integrals != "enclosed")
    assert words.count("declared constants") == 6 * (constants == "declared")


def test_the_closing_summary_of_format_1_is_not_called_proved():
    with gaussgap.open(RUN) as run:
        assert "(proved" in run.attrs["report"]
        assert "proved" not in _run_sections(run)["summary"]


def test_the_report_of_a_large_sweep_stays_small_and_accounts_for_every_failure(tmp_path):
    member = np.arange(10_000)
    failed = (member < 300) | (member == 9_999)
    with edited(SWEEP, tmp_path / "large.h5") as file:
        del file["summary"], file["members"]
        summary = file.create_group("summary")
        summary.attrs["factors"] = '[{keys = ["a"], count = 100}, {keys = ["b"], count = 100}]'
        summary.update(member=member, a=member // 100, b=member % 100, seconds=np.ones(10_000))
        summary["bound.upper"] = np.where(failed, np.nan, np.where(member % 7, member, np.inf))
        summary["status"] = np.where(failed, "failed", "complete").astype(object)
        summary["reason"] = [f"it diverges at t = {k / 7:g}" if failed[k] else "" for k in member]
    assert command("report", tmp_path / "large.h5") == 0
    page = (tmp_path / "large.html").read_text()
    assert len(page) < 1e6
    assert "9,699 of 10,000 members completed and 301 failed" in page
    assert re.search(r">301</td>.*>0-299, 9999</td>", page)
