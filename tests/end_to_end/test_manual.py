"""The manual's examples run, its site builds, and the shipped cases are valid."""

import html
import os
import re
import subprocess
import sys
from urllib.parse import unquote

import pytest
from conftest import PROGRAM, ROOT
from manual import PAGES, blocks, is_long, run_script, script_of
from test_stan import install_mock

RUNNABLE = [name for name, page in PAGES.items() if script_of(page) and not is_long(name)]
# It runs the job's script at once. tests/long/slurm.sh has a real Slurm.
SBATCH = 'sbatch() { while [[ $1 == -* ]]; do shift; done; SLURM_JOB_ID=1 bash "$@"; }\n'
WRITTEN = {
    "guide/bracket.md": ["well.png", "well.html"],
    "guide/posterior.md": ["recovery.tex", "heights.tex"],
    "guide/sweep.md": ["phases.png"],
}


@pytest.mark.parametrize("name", RUNNABLE)
def test_a_page_runs_as_written(gaussgap, tmp_path_factory, name):
    for shipped in [*(ROOT / "inputs").rglob("*.csv"), ROOT / "inputs", ROOT / "jobs"]:
        (gaussgap.folder / shipped.name).symlink_to(shipped)
    home = tmp_path_factory.mktemp("home")
    environment = {
        "CMDSTAN": str(install_mock(home / "cmdstan")),
        **gaussgap.environment,
        "GAUSSGAP_CACHE": str(home / "cache"),
        "MOCK_WIDTH": "0.3",
        "PATH": f"{PROGRAM.parent}:/usr/bin:/bin",
        "PYTHONPATH": str(ROOT / "postprocess"),
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    script = SBATCH + script_of(PAGES[name])
    process = run_script(script, gaussgap.folder, environment, capture_output=True)
    assert process.returncode == 0, process.stdout + process.stderr
    assert all((gaussgap.folder / file).exists() for file in WRITTEN.get(name, []))
    for shown in [text for language, text in blocks(PAGES[name]) if language == "text"]:
        assert_printed(shown.strip(), process.stdout)


def assert_printed(shown, output):
    """But for the digits that a page leaves out."""
    number = r"\d+\.\d+"
    found = re.search(f"({number})".join(map(re.escape, re.split(number, shown))), output)
    assert found, shown
    expected = list(map(float, re.findall(number, shown)))
    assert list(map(float, found.groups())) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("case", sorted((ROOT / "inputs").rglob("*.toml")), ids=lambda p: p.stem)
def test_a_shipped_case_is_valid(gaussgap, case):
    assert "is valid" in gaussgap("check", case).stdout


def test_the_site_has_no_broken_link_and_typesets_every_formula(tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-qd", site], cwd=ROOT, check=True)
    texts = {page: page.read_text() for page in site.rglob("*.html") if page.name != "404.html"}
    assert len(texts) == len(PAGES)
    formulas = []
    for page, text in texts.items():
        assert f'href="{page.relative_to(site)}"' in texts[site / "index.html"]
        assert not re.search(r"<pre[^>]*><code|\$", re.sub(r"(?s)<code.*?</code>", "", text)), page
        formulas += re.findall(r'(?s)<\w+ class="arithmatex">.*?</\w+>', text)
        for link in re.findall(r'(?:href|src)="(?!https:)([^"]+)"', text):
            path, _, anchor = unquote(html.unescape(link)).partition("#")
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page} links to {link}"
            assert not anchor or f'id="{anchor}"' in texts[target], f"{page} links to {link}"
    assert "Wasserstein" in (site / "search/search_index.json").read_text()

    scripts = '<script src="katex/katex.min.js"></script><script src="typeset.js"></script>'
    (site / "all.html").write_text(
        f'<!doctype html><meta charset="utf-8">{"".join(formulas)}{scripts}'
    )
    browser = ["chromium", "--headless", "--disable-gpu", "--disable-background-networking"]
    browser += [f"--user-data-dir={tmp_path}/profile", *["--no-sandbox"] * (os.geteuid() == 0)]
    typeset = subprocess.check_output([*browser, "--dump-dom", site / "all.html"], text=True)
    assert not re.findall(r"katex-error[^>]*|color: ?(?:#cc0000|rgb\(204, 0, 0\))[^/]*", typeset)
    assert typeset.count('class="katex"') == len(formulas)


def test_links_work_in_plain_markdown_too():
    for page in [*ROOT.glob("*.md"), *PAGES.values()]:
        prose = re.sub(r"(?s)```.*?```|\$\$.*?\$\$", "", page.read_text())
        for target, anchor in re.findall(
            r"\]\(([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"\$.*?\$", "", prose)
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"


def test_every_file_gives_the_programs_version(gaussgap):
    version = gaussgap("--version").stdout.split()[-1]
    for file, line in {
        "CITATION.cff": f"\nversion: {version}\n",
        "CHANGELOG.md": f"\n## {version}\n",
        "postprocess/pyproject.toml": f'\nversion = "{version}"\n',
        "packaging/spack/package.py": f' version("{version}")\n',
    }.items():
        assert line in (ROOT / file).read_text()
