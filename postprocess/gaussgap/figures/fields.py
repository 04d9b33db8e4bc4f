"""Fields on the grid: the potential and its target, and the two densities."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize

from ..arrays import Array
from ..errors import NotInResult
from ..grid import View
from ..result import Run
from .sheet import BLUE, VERMILLION, Axes, Sheet, coordinate_label, drawable

_MOST_FRAMES = 100
_FAINTEST = 1e-6  # of the peak, on a logarithmic scale


class _Canvas(View):
    def __init__(self, sheet: Sheet, run: Run) -> None:
        super().__init__(run, sheet.options.axes)
        self.sheet = sheet
        self.is_flat = len(self.axes) == 2
        names = run.coordinate_names(self.grid.dimension)
        self.labels = [coordinate_label(names[k]) for k in self.axes]
        self.density_label = "marginal density" if self.is_marginal else "density"
        self.limits = [(edges[0], edges[-1]) for edges in self.edges]

    def zoom(self, densities: list[Array]) -> None:
        """To where they are visible, since an open box is mostly empty. Walls stay in view."""
        if self.grid.walled:
            return
        level = _FAINTEST if self.sheet.options.scale == "log" else 1e-3
        visible = np.any([density >= level * density.max() for density in densities], axis=0)
        for k, (cells, edges) in enumerate(zip(np.nonzero(visible), self.edges, strict=True)):
            margin = 2 + (cells.max() - cells.min()) // 10
            last = min(cells.max() + 1 + margin, len(edges) - 1)
            self.limits[k] = (edges[max(cells.min() - margin, 0)], edges[last])

    def within(self, values: Array) -> Array:
        """The part of an array that is in view."""
        seen = [
            (low < x) & (x < high) for x, (low, high) in zip(self.centres, self.limits, strict=True)
        ]
        return np.asarray(values[np.ix_(*seen)])

    @property
    def shape(self) -> float:
        """A panel's height over its width: true to scale, unless that is too oblong."""
        width, height = (high - low for low, high in self.limits)
        return float(np.clip(height / width, 0.4, 1.3))

    def label(self, axes: Axes) -> None:
        axes.set(xlabel=self.labels[0], xlim=self.limits[0])
        if self.is_flat:
            axes.set(ylabel=self.labels[1], ylim=self.limits[1])
            axes.set_box_aspect(self.shape)
            axes.spines[:].set_visible(True)
        else:
            axes.grid(True)

    def image(self, axes: Axes, values: Array, norm: Any, colours: str = "viridis") -> Any:
        extent = [edges[end] for edges in self.edges for end in (0, -1)]
        shown = axes.imshow(
            np.clip(values.T, norm.vmin, None),
            origin="lower",
            extent=extent,
            aspect="auto",
            cmap=colours,
            norm=norm,
        )
        self.label(axes)
        return shown

    def norm(self, peak: float) -> Any:
        log = self.sheet.options.scale == "log"
        return LogNorm(_FAINTEST * peak, peak) if log else Normalize(0, peak)

    def colour_bar(self, image: Any, axes: Axes, label: str, **look: object) -> None:
        beside = axes.inset_axes([1.04, 0, 0.05, 1])
        self.sheet.figure.colorbar(image, cax=beside, label=label, **look)
        # The layout underestimates a bar that moves with its panel.
        self.sheet.figure.get_layout_engine().set(w_pad=0.12)

    def fit_line(self, axes: Axes, peak: float) -> None:
        self.label(axes)
        axes.set_ylabel(self.density_label)
        if self.sheet.options.scale == "log":
            axes.set(ylim=(_FAINTEST * peak, 2 * peak), yscale="log")
        else:
            axes.set_ylim(0, 1.06 * peak)


def _draw_density(canvas: _Canvas, axes: Axes, density: Array, title: str) -> None:
    axes.set_title(title)
    if canvas.is_flat:
        image = canvas.image(axes, density, canvas.norm(density.max()))
        canvas.colour_bar(image, axes, canvas.density_label)
    else:
        axes.plot(canvas.centres[0], density, color=BLUE)
        canvas.fit_line(axes, density.max())


def _draw_potential(canvas: _Canvas, axes: Axes, least: Array) -> None:
    label = "least $V$ over the other axes" if canvas.is_marginal else "$V$"
    axes.set_title("potential")
    seen = drawable(canvas.within(least))
    low, high = np.nanmin(seen), np.nanmax(seen)
    if not canvas.is_flat:
        axes.plot(canvas.within(canvas.centres[0]), seen, color=BLUE)
        axes.set_ylabel(label)
        canvas.label(axes)
        return
    # The steep rim of a potential would hide its wells.
    top = float(np.nanquantile(seen, 0.7))
    top = top if top > low else low + 1
    image = canvas.image(axes, np.minimum(least, top), Normalize(low, top), "cividis_r")
    if min(least.shape) > 1 and high > low:
        levels = low + (top - low) * np.linspace(0, 1, 8)[1:] ** 2
        axes.contour(
            *canvas.centres, drawable(least).T, levels, colors="k", linewidths=0.4, linestyles="-"
        )
        canvas.label(axes)
    canvas.colour_bar(image, axes, label, extend="max" if high > top else "neither")


def potential(sheet: Sheet, run: Run) -> None:
    canvas, group = _Canvas(sheet, run), run["fokker_planck"]
    least = canvas.project(group["potential"], np.fmin)
    beta, lowest = run.case["beta"], np.nanmin(least)
    target = canvas.density(
        canvas.project(
            group["potential"], np.add, lambda v: np.asarray(np.exp(beta * (lowest - v)))
        )
    )
    canvas.zoom([target])
    if not canvas.is_flat:
        left, right = sheet.panels(1, 2, 2.6)[0]
    elif canvas.shape < 0.6:
        left, right = sheet.panels(2, 1, 1.4 + 8 * canvas.shape)[:, 0]
    else:
        left, right = sheet.panels(1, 2, 0.75 + 1.9 * canvas.shape)[0]
    _draw_potential(canvas, left, least)
    _draw_density(canvas, right, target, r"target $\propto e^{-\beta V}$")
    if "target_left_out" in group.attrs:
        sheet.notes.append("The box does not hold the target, which is normalised within it here.")


def steady_state(sheet: Sheet, run: Run) -> None:
    canvas = _Canvas(sheet, run)
    density = canvas.density(canvas.project(run["fokker_planck/steady_state"], np.add))
    canvas.zoom([density])
    _draw_density(canvas, sheet.panels()[0, 0], density, "steady state")


class _Snapshots:
    """The exact density and the Gaussian, side by side, at any of some saved times."""

    def __init__(self, sheet: Sheet, run: Run, snapshots: list[int]) -> None:
        self._canvas = canvas = _Canvas(sheet, run)
        self._times = run["fokker_planck/mass_time"].values[snapshots]
        self._densities = [_densities_at(canvas, run, snapshot) for snapshot in snapshots]
        canvas.zoom([density for frame in self._densities for density in frame.values()])
        names = list(self._densities[0])
        if canvas.is_flat:
            height = 0.8 + 2.45 * canvas.shape
            self._panels = list(sheet.panels(1, len(names), height, sharey=True)[0])
            self._norm = canvas.norm(1)
            self._artists = [
                canvas.image(axes, self._densities[0][name], self._norm)
                for axes, name in zip(self._panels, names, strict=True)
            ]
            self._panels[-1].label_outer()
            canvas.colour_bar(self._artists[0], self._panels[-1], canvas.density_label)
        else:
            self._panels = [sheet.panels()[0, 0]]
            looks = {"exact flow": (BLUE, "-"), "Gaussian flow": (VERMILLION, "--")}
            self._artists = [
                self._panels[0].plot([], [], label=name, c=looks[name][0], ls=looks[name][1])[0]
                for name in names
            ]
        if canvas.grid.walled and len(names) > 1:
            sheet.notes.append("The Gaussian is restricted to the box.")

    def draw(self, frame: int) -> None:
        densities, canvas = self._densities[frame], self._canvas
        peak = max(density.max() for density in densities.values())
        moment = f"$t$ = {self._times[frame]:g}"
        if not canvas.is_flat:
            for line, density in zip(self._artists, densities.values(), strict=True):
                line.set_data(canvas.centres[0], density)
            canvas.fit_line(self._panels[0], peak)
            self._panels[0].set_title(moment)
            return
        scale = canvas.norm(peak)
        for axes, image, name in zip(self._panels, self._artists, densities, strict=True):
            image.set_data(np.clip(densities[name].T, scale.vmin, None))
            image.set_clim(scale.vmin, scale.vmax)
            axes.set_title(f"{name}, {moment}")


def _record_at(run: Run, time: float) -> int | None:
    recorded = run["time"].values
    row = int(np.abs(recorded - time).argmin())
    return row if math.isclose(recorded[row], time, rel_tol=1e-9) else None


def _densities_at(view: View, run: Run, snapshot: int) -> dict[str, Array]:
    mass = run["fokker_planck/mass"][snapshot]
    exact = {"exact flow": view.density(view.project(mass, np.add))}
    if "gaussian_flow/mean" not in run:
        return exact
    now = run["gaussian_flow"].isel(time=_record_at(run, float(mass["mass_time"])))
    return {"Gaussian flow": view.gaussian(now["mean"].values, now["covariance"].values), **exact}


def _usable_snapshots(run: Run) -> list[int]:
    """Those that are whole, at times when the Gaussian was recorded too."""
    mass = run["fokker_planck/mass"]
    gaussian = run["gaussian_flow/mean"][:, 0].values if "gaussian_flow/mean" in run else None

    def has_gaussian(time: float) -> bool:
        row = _record_at(run, time)
        return gaussian is None or (row is not None and np.isfinite(gaussian[row]))

    corners = mass[(slice(None), *[0] * (mass.ndim - 1))].values
    times = mass["mass_time"].values
    usable = [k for k, time in enumerate(times) if np.isfinite(corners[k]) and has_gaussian(time)]
    if not usable:
        raise NotInResult(f"{run.path} has no whole snapshot of the density")
    return usable


def densities(sheet: Sheet, run: Run) -> None:
    usable = _usable_snapshots(run)
    times = run["fokker_planck/mass_time"].values[usable]
    wanted = times[-1] if sheet.options.time is None else sheet.options.time
    nearest = int(np.abs(times - wanted).argmin())
    _Snapshots(sheet, run, [usable[nearest]]).draw(0)
    if not math.isclose(times[nearest], wanted, rel_tol=1e-6):
        sheet.notes.append(f"This is the nearest snapshot to t = {wanted:g}.")


def animation(sheet: Sheet, run: Run) -> None:
    shown = sheet.shown(run["fokker_planck/mass_time"].values)
    usable = [snapshot for snapshot in _usable_snapshots(run) if shown[snapshot]]
    frames = np.linspace(0, len(usable) - 1, min(len(usable), _MOST_FRAMES)).round().astype(int)
    snapshots = _Snapshots(sheet, run, [usable[frame] for frame in frames])
    sheet.frames = [partial(snapshots.draw, frame) for frame in range(len(frames))]
    snapshots.draw(0)
    if len(frames) <= 2:
        sheet.notes.append("Set fokker_planck.save_every for more frames.")
