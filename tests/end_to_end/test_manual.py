"""The manual's examples run, its links lead somewhere, and the shipped cases are valid."""

import re
import subprocess

import pytest
from conftest import PROGRAM, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


EXAMPLES = {
    f"{page.stem}-{number}": text
    for page in PAGES
    for number, text in enumerate(blocks(page, "toml"))
    if "[target]" in text
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_case_runs(gaussgap, name):
    # The data files that examples name are those beside the shipped cases.
    for data in (ROOT / "inputs").rglob("*.csv"):
        (gaussgap.folder / data.name).symlink_to(data)
    (gaussgap.folder / "inputs").symlink_to(ROOT / "inputs")
    assert gaussgap.run(EXAMPLES[name]).attrs["status"] == "complete"


def test_the_tutorial_runs_as_written(gaussgap):
    tutorial = ROOT / "docs" / "tutorial.md"
    for text in blocks(tutorial, "toml"):
        (gaussgap.folder / text.split()[1]).write_text(text)
    script = "".join(blocks(tutorial, "sh"))
    script += "python3 - <<'END'\n" + "".join(blocks(tutorial, "python")) + "END\n"
    environment = {
        **gaussgap.environment,
        "PATH": f"{PROGRAM.parent}:/usr/bin:/bin",
        "PYTHONPATH": str(ROOT / "postprocess"),
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    process = subprocess.run(
        ["bash", "-ec", script],
        cwd=gaussgap.folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    assert (gaussgap.folder / "well.html").exists()


@pytest.mark.parametrize("case", sorted((ROOT / "inputs").rglob("*.toml")), ids=lambda p: p.stem)
def test_a_shipped_case_is_valid(gaussgap, case):
    assert "is valid" in gaussgap("check", case).stdout


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_heading_and_every_page_is_listed():
    linked = set()
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            assert not anchor or anchor in anchors_of(path), f"{page.name}: {target}#{anchor}"
            linked.add(path.resolve())
    assert set(PAGES[1:]) <= linked
