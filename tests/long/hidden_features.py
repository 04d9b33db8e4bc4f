"""Sets bounds and error bars against SciPy on random problems with features that sampling misses.

Exits with 1 if an enclosed bound is below the truth, or if under 99% of any kind of error bar hold
it. Each problem's findings go to standard error, and the tables to standard output.
"""

import argparse
import hashlib
import pickle
import re
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("benchmarks", "end_to_end")]

import harness  # noqa: E402

# isort: split
import line_truth  # noqa: E402
from conftest import Gaussgap  # noqa: E402
from feature_study import Findings, examine, solve  # noqa: E402
from random_features import Problem, random_problem  # noqa: E402

CACHE = harness.BUILD / "truths"
SOLVER = Path(line_truth.__file__).read_text()


def cached_solve(problem: Problem) -> tuple:
    path = CACHE / hashlib.sha256(f"{SOLVER}{problem.factors}".encode()).hexdigest()
    if not path.exists():
        path.write_bytes(pickle.dumps(solve(problem)))
    return pickle.loads(path.read_bytes())


def examine_alone(seed: int, cpu_seconds: int) -> Findings:
    with tempfile.TemporaryDirectory() as folder:
        findings = examine(Gaussgap(Path(folder), folder), seed, cached_solve, cpu_seconds)
    notes = [claim for claim in findings.claims if claim.refuted]
    notes += [gap for gap in findings.gaps if gap[1] != "inf"]
    for note in notes:
        print(f"Seed {seed}, {random_problem(seed).family}: {note}", file=sys.stderr)
    return findings


def report(study: list[Findings]) -> bool:
    """Prints the tables, and says whether the study is passed."""
    claims, gaps = defaultdict(list), defaultdict(set)
    for findings in study:
        for claim in findings.claims:
            claims[claim.kind, claim.name].append((findings.seed, claim))
        for name, how, reason in findings.gaps:
            gaps[name, how, re.sub(r"-?\d[\d.e+-]*", "#", reason)[:100]].add(findings.seed)

    rows, passed = [], bool(claims)
    for (kind, name), made in sorted(claims.items()):
        refuted = sum(claim.refuted for _, claim in made)
        confirmed = sum(claim.confirmed for _, claim in made)
        problems = len({seed for seed, _ in made})
        rows.append((f"`{name}`", kind, problems, len(made), confirmed, refuted))
        passed &= refuted <= (0 if kind == "enclosed" else 0.01 * len(made))
    harness.print_table(["Dataset", "Kind", "Problems", "Values", "Confirmed", "Refuted"], rows)
    rows = [(*gap, len(seeds), min(seeds)) for gap, seeds in sorted(gaps.items())]
    harness.print_table(["Part", "Outcome", "Reason", "Problems", "First seed"], rows)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", help="only these")
    parser.add_argument("--count", type=int, default=2000, help="seeds from 0 on")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--cpu-seconds", type=int, default=3, help="the limit on one run")
    parser.add_argument("--show", action="store_true", help="print the cases and run nothing")
    arguments = parser.parse_args()
    seeds = arguments.seeds or range(arguments.count)
    if arguments.show:
        print(*(random_problem(seed).case() for seed in seeds), sep="\n")
        return
    CACHE.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(arguments.processes) as pool:
        study = list(pool.map(examine_alone, seeds, repeat(arguments.cpu_seconds)))
    sys.exit(0 if report(study) else 1)


if __name__ == "__main__":
    main()
