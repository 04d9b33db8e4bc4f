"""Sets the bracket against SciPy's solution of the exact flow, on random problems.

Each problem is appended to the log as it ends, and those already there are not run again. Exits
with 1 if the truth leaves a bracket or a run fails.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("benchmarks", "end_to_end")]

import harness  # noqa: E402

# isort: split
import h5py  # noqa: E402
import numpy as np  # noqa: E402
from bracket_problems import ends_and_truth, random_trial  # noqa: E402

# A ratio is taken only where the truth is known to this share of itself.
KNOWN_TO = {"chain": 0.5}
USUALLY_KNOWN_TO = 0.02


def examine(seed: int) -> dict[str, object]:
    trial = random_trial(seed)
    found: dict[str, object] = {"seed": seed, "family": trial.family}
    with tempfile.TemporaryDirectory() as folder:
        case, output = Path(folder, "case.toml"), Path(folder, "result.h5")
        case.write_text(trial.case)
        try:
            seconds = harness.gaussgap("run", case, "-o", output).cpu_seconds
        except RuntimeError as error:
            return found | {"failure": str(error)}
        with h5py.File(output) as result:
            rows = np.c_[ends_and_truth(trial, result), result["bound/upper"][1:]]
            marks = {name: result["bracket"].attrs[name] for name in ("integrals", "path")}
            return found | {"seconds": seconds, "rows": rows.tolist(), **marks}


def summary(name: str, problems: list[dict]) -> list[object]:
    lower, upper, least, most, _ = np.concatenate([problem["rows"] for problem in problems]).T
    worst = []
    for problem in problems:
        rows = np.array(problem["rows"])
        share = KNOWN_TO.get(problem["family"], USUALLY_KNOWN_TO)
        if len(rows := rows[rows[:, 3] - rows[:, 2] < share * rows[:, 3]]):
            ratios = rows[:, [0, 1, 4]] / rows[:, 2:4].mean(axis=1, keepdims=True)
            worst.append([ratios[:, 0].min(), *ratios[:, 1:].max(axis=0)])
    below, above, plain = np.transpose(worst)
    return [
        name,
        len(problems),
        int(np.sum((lower <= least) & (most <= upper))),
        int(np.sum((upper < least) | (most < lower))),
        len(worst),
        f"{np.median(below):.3f}",
        f"{np.median(above):.3f}",
        *map(float, (np.quantile(above, 0.9, method="higher"), above.max(), np.median(plain))),
        float(max(problem["seconds"] for problem in problems)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--show", type=int, metavar="SEED", help="print one case, and stop")
    options = parser.parse_args()
    if options.show is not None:
        return print(random_trial(options.show).case)
    seeds = range(options.first, options.first + options.count)
    with options.log.open("a+") as log:
        log.seek(0)
        problems = [json.loads(line) for line in log]
        for seed in sorted(set(seeds) - {problem["seed"] for problem in problems}):
            problems.append(examine(seed))
            print(json.dumps(problems[-1]), file=log, flush=True)

    failed = [problem for problem in problems if "failure" in problem]
    for problem in failed:
        print(f"Seed {problem['seed']}: {problem['failure']}", file=sys.stderr)
    problems = [problem for problem in problems if "failure" not in problem]
    families = sorted({problem["family"] for problem in problems})
    rows = [summary(name, [p for p in problems if p["family"] == name]) for name in families]
    rows.append(summary("all", problems))
    header = ["Family", "Problems", "Confirmed", "Refuted", "With a ratio", "lower, median"]
    header += ["upper, median", "90%", "Worst", "/bound/upper, median", "Most seconds"]
    harness.print_table(header, rows)
    sys.exit(1 if failed or rows[-1][3] else 0)


if __name__ == "__main__":
    main()
