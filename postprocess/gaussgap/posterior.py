"""The Gaussians of [posterior], and what a result knows of the target beside them."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from .arrays import Array
from .distances import has_finite
from .errors import NotInResult
from .result import Run

Z_95 = 1.959964
_OPTIMA = {"best found": "the best Gaussian found", "local": "the locally optimal Gaussian"}


@dataclass(frozen=True)
class Fit:
    path: str
    name: str  # such as "the optimal Gaussian"
    group: xr.Dataset
    verdict: str  # empty in a result of an earlier version

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    @property
    def interval(self) -> tuple[Array, Array]:
        mean, reach = self.group["mean"].values, Z_95 * self.group["sd"].values
        return mean - reach, mean + reach


def fits(run: Run) -> list[Fit]:
    """The one that the verdict speaks of comes first: the user's own, if there is one."""
    if "posterior/mean" not in run:
        raise NotInResult(f"{run.path} has no /posterior; add a [posterior] table to the case")
    group = run["posterior"]
    verdict = group.attrs.get("optimum_verdict", group.attrs.get("verdict", ""))
    name = _OPTIMA.get(group.attrs.get("optimum"), "the optimal Gaussian")
    optimum = Fit("posterior", name, group, verdict)
    if "posterior/certified" not in run:
        return [optimum]
    group = run["posterior/certified"]
    subject = group.attrs.get("subject", "The given Gaussian")
    name = subject[0].lower() + subject[1:]
    given = Fit("posterior/certified", name, group, group.attrs.get("verdict", ""))
    return [given, optimum] if given.verdict else [optimum, given]


def labels(run: Run) -> list[str]:
    """The coefficients' names, marked where they are transforms of a model's parameters."""
    if "posterior/labels" in run:
        return list(run["posterior/labels"].values)
    return run.coordinate_names(run["posterior"].sizes["coordinate"])


def with_contrasts(run: Run, path: str) -> xr.Dataset:
    """The summaries in that group, with a further row for each contrast."""
    group: xr.Dataset = run[path]
    if f"{path}/contrasts" not in run:
        return group
    return xr.Dataset(
        {
            name: (group[name].dims, np.concatenate([group[name].values, more.values]))
            for name, more in run[f"{path}/contrasts"].items()
            if name in group and group[name].dims[0] == "coordinate"
        }
    )


def sampled(run: Run, path: str = "posterior/check") -> xr.Dataset | None:
    """That group of the target's own summaries, if the check gave them."""
    return run[path] if has_finite(run, f"{path}/mean_error") else None


def sampled_interval(group: xr.Dataset) -> tuple[Array, Array]:
    quantiles = group["quantiles"].values
    return quantiles[:, 0], quantiles[:, -1]
