"""Before a release: fails if `--reuse` copies from the last release what this one would not give.
The cure is to raise `numbers_version` in src/sweep/member_hash.hpp.

Usage: reuse_across_versions.py EARLIER_GAUSSGAP [CASE.toml ...]   (by default, all of inputs/)
"""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "end_to_end"))

from conftest import ROOT, Gaussgap
from test_sweep_growth import assert_as_if_fresh, reused


def compare(gaussgap: Gaussgap, earlier: str, case: Path) -> str:
    old = gaussgap.folder / "earlier.h5"
    command = [earlier, "run", str(case), "-o", str(old)]
    if subprocess.run(command, env=gaussgap.environment, capture_output=True).returncode != 0:
        return "the earlier release cannot run it"
    grown = gaussgap.run(case, "--reuse", old)
    if "reused" not in grown["summary"] or not any(reused(grown)):
        return "nothing was reused"
    assert_as_if_fresh(grown, gaussgap.run(case))
    return "reused, and equal to a fresh run"


def main(earlier: str, *cases: str) -> None:
    for case in map(Path, cases or sorted(ROOT.glob("inputs/**/*.toml"))):
        print(case, end=": ", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            print(compare(Gaussgap(Path(folder), folder), earlier, case.resolve()))


if __name__ == "__main__":
    main(*sys.argv[1:])
