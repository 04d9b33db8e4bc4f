"""Time and peak memory of the Python package on a sweep of 10,000 members.

Usage: tests/benchmarks/postprocessing.py [SWEEP.h5]     (run and kept there, if it is absent)
"""

import os
import sys
import tempfile
from pathlib import Path

from harness import ROOT, gaussgap, measure, print_table

sys.path.append(str(ROOT / "tests" / "end_to_end"))

# isort: split
from quartic_well import quartic_well

LIMIT_MEGABYTES = 1024
CASE = f"""
title = "10,000 members"
{quartic_well(end=2.0)}
[sweep]
"target.parameters.c" = {{ from = 0.01, to = 1.0, count = 100, spacing = "log" }}
"beta" = {{ from = 0.25, to = 4.0, count = 100, spacing = "log" }}
"""


def main(folder: Path) -> None:
    result = Path(sys.argv[1]) if len(sys.argv) > 1 else folder / "sweep.h5"
    if not result.exists():
        (folder / "sweep.toml").write_text(CASE)
        gaussgap("run", folder / "sweep.toml", "-o", result)
    os.environ["PYTHONPATH"] = str(ROOT / "postprocess")
    opening = f"import gaussgap; sweep = gaussgap.open({str(result)!r})"
    command = ["-m", "gaussgap"]
    tasks: dict[str, list[object]] = {
        "`gaussgap.open`": ["-c", opening],
        "`plot`, a heat map": [*command, "plot", result, "-o", folder / "map.png"],
        "`plot --kind lines`": [*command, "plot", result, "--kind=lines", "-o", folder / "a.png"],
        "`plot --member 9999`": [*command, "plot", result, "--member=9999", "-o", folder / "b.png"],
        "`table`, as CSV": [*command, "table", result, "-o", folder / "table.csv"],
        "`report`": [*command, "report", result, "-o", folder / "report.html"],
        "Loading `bound/upper` of every member": ["-c", f"{opening}; sweep['bound/upper'].load()"],
    }
    measured = {name: measure([sys.executable, *words]) for name, words in tasks.items()}
    print(f"The result has {result.stat().st_size / 1e6:.0f} MB,", end=" ")
    print(f"and its report {(folder / 'report.html').stat().st_size / 1e3:.0f} kB.\n")
    print_table(
        ["Task", "CPU seconds", "Peak MB"],
        ([name, one.cpu_seconds, round(one.peak_megabytes)] for name, one in measured.items()),
    )
    if max(one.peak_megabytes for one in measured.values()) > LIMIT_MEGABYTES:
        sys.exit(f"A task took more than {LIMIT_MEGABYTES} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
