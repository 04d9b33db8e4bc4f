"""The bracket over the true distance, and its time on one core.

Usage: bracket.py [NAME...]. The names are those of the first column.
"""

import sys
import tempfile
from pathlib import Path

import harness

sys.path.insert(0, str(harness.ROOT / "tests" / "end_to_end"))

# isort: split
import h5py
import numpy as np
from bracket_problems import RECORDED, RING_TRUTHS, recorded_case, recorded_truth, ring_case

CASES = {name: recorded_case(name) for name in RECORDED} | {
    f"ring_{sites}": ring_case(sites) for sites in RING_TRUTHS
}


def row(name: str, folder: Path) -> list[object]:
    case, output = folder / f"{name}.toml", folder / f"{name}.h5"
    case.write_text(CASES[name])
    measured = harness.gaussgap("run", case, "-o", output)
    with h5py.File(output) as result:
        if name in RECORDED:
            rows, least, _ = recorded_truth(name, result)
            most = least
        else:
            rows, (least, most) = -1, RING_TRUTHS[int(name.removeprefix("ring_"))]
        lower, upper = result["bracket/lower"][rows], result["bracket/upper"][rows]
        bracket = result["bracket"].attrs
        return [
            name,
            f"{np.min(lower / most):.3f}",
            f"{np.max(upper / least):.3f}",
            float(np.max(result["bound/upper"][rows] / least)),
            bracket["integrals"],
            f"{measured.cpu_seconds:.2g}",
            f"{measured.peak_megabytes:.0f}",
            bracket["path"],
        ]


def main() -> None:
    header = ["Case", "lower", "upper", "/bound/upper", "Integrals", "Seconds", "MB", "Path"]
    with tempfile.TemporaryDirectory() as folder:
        harness.print_table(header, (row(name, Path(folder)) for name in sys.argv[1:] or CASES))


if __name__ == "__main__":
    main()
