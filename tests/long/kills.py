"""Kills jobs of 1 to 4 ranks at random moments. Fails if any work is lost or any number changes.

Usage: kills.py [KILLS [SEED]]
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "end_to_end"))

from conftest import Gaussgap
from kill_trials import KillTrials


def main(count: int = 1000, seed: int = 1) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trials = KillTrials(Gaussgap(Path(folder), folder), seed)
        trials.run(count)
    for stage, kills in trials.kills.most_common():
        print(f"{kills:5} kills while {stage}")
    print("ok: nothing was lost or changed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
