"""Runs the program on a problem of random_features, and sets what it claims against the truth."""

import subprocess
from dataclasses import dataclass, field

import h5py
import numpy as np
from line_truth import deviation_range, flow_shapes, squared_distance_range, target_shape
from random_features import random_problem

BOUNDS = ("upper", "gronwall", "profile", "stein", "moment")
# The truth is no better than this, relative to the problem's unit, whatever its meshes agree on.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Claim:
    """The program puts a quantity within `claimed`, and the solver within `true`."""

    kind: str  # "enclosed" or "estimated" for a bound, or "error bar"
    name: str
    claimed: tuple
    true: tuple

    @property
    def refuted(self):
        return self.claimed[1] < self.true[0] or self.claimed[0] > self.true[1]

    @property
    def confirmed(self):
        return self.claimed[0] <= self.true[0] and self.true[1] <= self.claimed[1]


@dataclass
class Findings:
    seed: int
    claims: list = field(default_factory=list)
    gaps: list = field(default_factory=list)  # what is missing, how, and the program's reason


def solve(problem):
    """The shapes of each factor's flow and target. A target with no variance has None."""
    flows = np.stack([flow_shapes(factor.line) for factor in problem.factors], axis=1)
    if problem.is_drift or not all(factor.has_variance for factor in problem.factors):
        return flows, None
    return flows, np.array([target_shape(factor.line) for factor in problem.factors])


def in_own_axes(problem, mean, covariance):
    """The mean and the deviation, for each factor, of a Gaussian with the problem's symmetry, and a
    bound on its distance from the given one."""
    mean = problem.axes.T @ (mean - problem.origin) / problem.unit
    values, vectors = np.linalg.eigh(problem.axes.T @ covariance @ problem.axes)
    root = vectors * np.sqrt(values) @ vectors.T / problem.unit
    if problem.radial:
        deviation = np.trace(root) / 2
        slack = np.linalg.norm(np.c_[mean, root - deviation * np.eye(2)])
        return [(0, deviation)], slack
    return np.c_[mean, np.diag(root)], np.linalg.norm(root - np.diag(np.diag(root)))


def widened(problem, squares, slack):
    return problem.unit * (np.sqrt(squares) + np.array([-1, 1]) * (slack + ROUNDING)).clip(0)


def true_distance(problem, shapes, mean, covariance):
    """The least and the most that W2 from a Gaussian to the law with these shapes can be."""
    if shapes is None:
        return np.inf, np.inf
    laws, slack = in_own_axes(problem, mean, covariance)
    pairs = zip(shapes, laws, strict=True)
    squares = sum(squared_distance_range(shape, *law, problem.radial) for shape, law in pairs)
    return widened(problem, squares, slack)


def true_grid_error(problem, flows, means, covariances):
    """As the manual defines it: the largest distance between Gaussians with the computed and the
    true moments, over the larger of the present and the final spread."""
    ranges = np.array([[deviation_range(shape, problem.radial) for shape in now] for now in flows])
    as_gaussians = flows.copy()
    as_gaussians[..., 2] = 0
    as_gaussians[..., 0, 1], as_gaussians[..., 1, 1] = ranges.mean(-1), np.ptp(ranges, axis=-1) / 2
    spreads = problem.unit * np.sqrt((1 + problem.radial) * np.sum(ranges.mean(-1) ** 2, axis=1))
    states = zip(as_gaussians, means, covariances, strict=True)
    distances = np.array([true_distance(problem, *state) for state in states])
    return np.max(distances / np.maximum(spreads, spreads[-1])[:, None], axis=0)


class Trial:
    def __init__(self, gaussgap, seed, solver, cpu_seconds):
        self.gaussgap = gaussgap
        self.cpu_seconds = cpu_seconds
        self.problem = random_problem(seed)
        self.flows, self.target = solver(self.problem)
        self.findings = Findings(seed)

    def run(self, part, case):
        """The open result, or None after noting why there is none."""
        output = self.gaussgap.folder / f"{self.findings.seed}-{part}.h5"
        command = self.gaussgap.command("run", self.gaussgap.case(case), "-o", output)
        process = subprocess.run(
            ["prlimit", f"--cpu={self.cpu_seconds}", *command],
            env=self.gaussgap.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        self.summary = process.stdout
        if process.returncode == 0:
            return h5py.File(output)
        how = {2: "refused", -9: "timed out"}.get(process.returncode, "failed")
        reason = "" if how == "timed out" else process.stderr.strip().rpartition("remaining\n")[2]
        self.findings.gaps.append((part, how, reason))
        return None

    def claim(self, kind, name, lower, upper, true):
        if np.isnan(lower) or np.isnan(upper):
            self.left_out(name)
        else:
            claimed, true = (float(lower), float(upper)), tuple(map(float, true))
            self.findings.claims.append(Claim(kind, name, claimed, true))

    def left_out(self, name):
        lines = [line.strip() for line in self.summary.splitlines() if "left out" in line]
        self.findings.gaps.append((name, "left out", " ".join(lines)))

    def distances(self, result, shapes):
        flow = result["gaussian_flow"]
        states = zip(shapes, flow["mean"][1:], flow["covariance"][1:], strict=True)
        return [true_distance(self.problem, *state) for state in states]

    def judge_bounds(self, result):
        kind = result["bound/upper"].attrs.get("integrals", "estimated")
        truths = self.distances(result, self.flows)
        for name in BOUNDS:
            for upper, true in zip(result[f"bound/{name}"][1:], truths, strict=True):
                if upper != np.inf:
                    self.claim(kind, f"bound/{name}", 0, upper, true)
        if result["bound/upper"][-1] == np.inf:
            self.findings.gaps.append(
                ("bound/upper", "inf", result["bound/upper"].attrs.get("reason", ""))
            )

    def judge_coupling(self, result):
        truths = self.distances(result, self.flows)
        for upper, true in zip(result["coupling/upper"][1:], truths, strict=True):
            if upper != np.inf:
                self.claim("error bar", "coupling/upper", 0, upper, true)
        if result["coupling/upper"][-1] == np.inf:
            reason = result["coupling/upper"].attrs.get("reason", "")
            self.findings.gaps.append(("coupling/upper", "inf", reason))

    def judge_bars(self, result, name, shapes):
        if name not in result:
            return self.left_out(name)
        truths = self.distances(result, shapes)
        for time, value, error in zip(
            *(result[path][1:] for path in ("w2/time", name, f"{name}_error")), strict=True
        ):
            true = truths[np.argmin(np.abs(result["time"][1:] - time))]
            lower = 0 if error == np.inf else value - error
            self.claim("error bar", name, lower, value + error, true)

    def judge_grid(self, result):
        grid = result["fokker_planck"]
        true = true_grid_error(self.problem, self.flows, grid["mean"][1:], grid["covariance"][1:])
        self.claim("error bar", "grid_error", 0, grid.attrs.get("grid_error", np.nan), true)
        self.judge_bars(result, "w2/continuum", self.flows)
        if not self.problem.is_drift:
            targets = [self.target] * len(self.flows)
            self.judge_bars(result, "w2/gaussian_to_target_continuum", targets)

    def judge_posterior(self, result):
        fit = result["posterior"]
        true = true_distance(self.problem, self.target, fit["mean"][()], fit["covariance"][()])
        upper, notes = fit["upper"][()].item(), fit["upper"].attrs
        if upper != np.inf:
            self.claim(notes.get("integrals", "estimated"), "posterior/upper", 0, upper, true)
        elif self.target is not None:
            self.findings.gaps.append(("posterior/upper", "inf", notes.get("reason", "")))


def examine(gaussgap, seed, solver=solve, cpu_seconds=60):
    """If the whole case gives no result, its other parts run without the grid."""
    trial = Trial(gaussgap, seed, solver, cpu_seconds)
    problem = trial.problem
    grid = f"[fokker_planck]\n[w2]\nto_target = {str(not problem.is_drift).lower()}\n"
    if problem.dimension > 1:
        grid += "every = 1e9\n"  # the last time alone, since transport in a plane is dear
    posterior = "" if problem.is_drift else "[posterior]\n"
    if whole := trial.run("whole", problem.case() + grid + posterior):
        trial.judge_grid(whole)
    if result := whole or trial.run("bounds", problem.case()):
        trial.judge_bounds(result)
    if posterior and (result := whole or trial.run("posterior", problem.case(False) + posterior)):
        trial.judge_posterior(result)
    if seed % 7 == 0 and (result := trial.run("coupling", problem.case() + "[coupling]")):
        trial.judge_coupling(result)
    return trial.findings
