"""Runs the pages of the manual that are too long for CI.

Usage: pages.py PAGE... [--checkout FOLDER], where a page is like guide/installing.md.

That page runs in a fresh clone, or in FOLDER, after the README's quick start. It installs the
Debian package on this machine, and removes it again. The benchmarks' pages run here, and need the
variables that docs/benchmarks/index.md lists.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/end_to_end"))

from manual import PAGES, blocks, run_script, script_of  # noqa: E402

ENVIRONMENT = {
    **os.environ,
    "PATH": "/usr/bin:" + os.environ["PATH"],
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
STAND_INS = """
    ((EUID != 0)) || sudo() { "$@"; }
    if ! command -v conda; then
      eval "$(micromamba shell hook --shell bash --root-prefix "$HOME/conda")"
      conda() { micromamba "$@"; }
    fi
"""
MAIN_JOB = """
    cd "$(mktemp -dp "$HOME")"
    [[ $(command -v gaussgap) == {prefix}/bin/gaussgap ]]
    case={prefix}/share/gaussgap/inputs/thesis/generic.toml
    mpirun --oversubscribe -n 2 gaussgap run "$case" -o out.h5
    python3 -m gaussgap report out.h5 -o out.html
"""


def install(checkout: Path | None) -> None:
    cmake, debian, conda = (
        text for language, text in blocks(PAGES["guide/installing.md"]) if language == "sh"
    )
    removal = "trap 'sudo apt remove -y gaussgap' EXIT\n"
    with tempfile.TemporaryDirectory() as home:
        if checkout is None:
            checkout = Path(home, "gaussgap")
            run_script(f"git clone {ROOT.as_uri()} gaussgap", home, ENVIRONMENT, check=True)
        for script in (
            "jobs/quickstart.sh",
            cmake + MAIN_JOB.format(prefix="$HOME/.local"),
            removal + debian + MAIN_JOB.format(prefix="/usr"),
            conda + MAIN_JOB.format(prefix="$CONDA_PREFIX"),
        ):
            run_script(STAND_INS + script, checkout, {**ENVIRONMENT, "HOME": home}, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", choices=PAGES, metavar="PAGE")
    parser.add_argument("--checkout", type=Path)
    arguments = parser.parse_args()
    for name in arguments.pages:
        if name == "guide/installing.md":
            install(arguments.checkout)
        else:
            run_script(script_of(PAGES[name]), ROOT, ENVIRONMENT, check=True)


if __name__ == "__main__":
    main()
