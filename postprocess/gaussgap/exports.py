"""Results for other programs: an XDMF sidecar for ParaView, and draws for ArviZ."""

import os
import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import h5py
import numpy as np
import xarray as xr

from . import posterior
from .arrays import Array
from .errors import NotInResult, ResultError
from .grid import Grid
from .result import Run

_PARTICLE_METHODS = ("ula", "mala", "svgd")
SOURCES = (*_PARTICLE_METHODS, "check", "fit")
_GAUSSIAN_DRAWS = 4000
_Variables = dict[str, tuple[tuple[str, ...], Array]]


def _spaced(values: object) -> str:
    return " ".join(map(repr, np.asarray(values).tolist()))


def _data_item(parent: Element, shape: object, content: str, form: str = "XML") -> None:
    kind = {"NumberType": "Float", "Precision": "8", "Format": form}
    SubElement(parent, "DataItem", kind, Dimensions=_spaced(shape)).text = content


class _Sidecar:
    """XDMF counts nodes, slowest axis first. A grid below three dimensions is one cell thick."""

    def __init__(self, run: Run, grid: Grid, links: h5py.File) -> None:
        self._run = run
        self._links = links
        source = os.path.relpath(run.path.resolve(), Path(links.filename).parent.resolve())
        self._source = source.replace("%", "%%")  # HDF5 reads it as a pattern
        thin = 3 - grid.dimension
        self._cells = [1] * thin + [len(centres) for centres in grid.centres]
        self._origin = [0.0] * thin + [edges[0] for edges in grid.edges]
        self._spacing = [min(grid.spacing)] * thin + grid.spacing

    def link(self, name: str, dataset: str, layer: int | None = None) -> None:
        """A virtual dataset, since ParaView's Xdmf3 readers cannot take a slab of a real one."""
        path = f"fokker_planck/{dataset}"
        shape = self._run[path].shape
        source = h5py.VirtualSource(self._source, f"{self._run.place}/{path}", shape)
        layout = h5py.VirtualLayout(tuple(self._cells), float)
        layout[...] = source if layer is None else source[layer]
        self._links.create_virtual_dataset(name, layout, fillvalue=np.nan)

    def add_mesh(self, parent: Element, time: float, fields: dict[str, str]) -> None:
        mesh = SubElement(parent, "Grid", Name="grid", GridType="Uniform")
        SubElement(mesh, "Time", Value=repr(float(time)))
        nodes = _spaced(np.add(self._cells, 1))
        SubElement(mesh, "Topology", TopologyType="3DCoRectMesh", Dimensions=nodes)
        geometry = SubElement(mesh, "Geometry", GeometryType="ORIGIN_DXDYDZ")
        _data_item(geometry, [3], _spaced(self._origin))
        _data_item(geometry, [3], _spaced(self._spacing))
        for name, link in fields.items():
            field = SubElement(mesh, "Attribute", Name=name, AttributeType="Scalar", Center="Cell")
            _data_item(field, self._cells, f"{Path(self._links.filename).name}:/{link}", "HDF")

    def document(self) -> Element:
        group = self._run["fokker_planck"]
        steady = [name for name in ("potential", "steady_state") if name in group]
        for name in steady:
            self.link(name, name)
        for mode in range(len(group["modes"]) if "modes" in group else 0):
            steady.append(f"mode{mode}")
            self.link(steady[-1], "modes", mode)
        root = Element("Xdmf", Version="2.0")
        series = SubElement(
            SubElement(root, "Domain"), "Grid", GridType="Collection", CollectionType="Temporal"
        )
        for snapshot, time in enumerate(group["mass_time"].values):
            self.link(f"mass{snapshot}", "mass", snapshot)
            self.add_mesh(series, time, {"mass": f"mass{snapshot}", **{n: n for n in steady}})
        ElementTree.indent(root)
        return root


def write_xdmf(run: Run, path: Path, links_path: Path) -> None:
    """The sidecar, and beside it an HDF5 file of links into the result. No field is copied."""
    if "fokker_planck/mass" not in run:
        raise NotInResult(f"{run.path} has no fields; add a [fokker_planck] table to the case")
    grid = Grid(run)
    if grid.dimension > 3:
        raise ResultError(f"XDMF holds up to 3 dimensions; this grid has {grid.dimension}")
    if ":" in path.name or "|" in path.name:
        raise ResultError(f"XDMF cannot have a colon or a bar in the name {path.name}; give -o")
    with h5py.File(links_path, "w") as links:
        root = _Sidecar(run, grid, links).document()
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _chosen_source(run: Run, wanted: str | None) -> str:
    particles = [name for name in _PARTICLE_METHODS if f"{name}/particles" in run]
    paths = {"check": "posterior/check/draws", "fit": "posterior/mean"}
    of_posterior = [name for name, path in paths.items() if path in run]
    if not particles + of_posterior:
        raise NotInResult(
            f"{run.path} has no final particles and no posterior; they come with a complete run "
            "of [ula], [mala], [svgd] or [posterior]"
        )
    usual = particles or of_posterior[:1]
    if wanted is None and len(usual) == 1:
        return usual[0]
    if wanted is None or wanted not in particles + of_posterior:
        held = ", ".join(of_posterior + particles)
        raise NotInResult(f"{run.path} has draws of {held}; choose with --method")
    return wanted


def _unconstrained_draws(run: Run, source: str) -> Array:
    if source != "fit":
        path = "posterior/check/draws" if source == "check" else f"{source}/particles"
        return np.asarray(run[path].values)
    group = posterior.fits(run)[0].group
    mean, sd = group["mean"].values, group["sd"].values
    # Through the correlations, so that no coefficient's scale hides another's.
    correlations = group["covariance"].values / np.outer(sd, sd)
    generator = np.random.default_rng(0)
    return np.asarray(
        mean + sd * generator.multivariate_normal(0 * sd, correlations, _GAUSSIAN_DRAWS)
    )


def _stan_variables(names: list[str], rows: Array) -> _Variables:
    """The columns beta.1.1, beta.2.1, ... become one array beta, as CmdStanPy has them."""
    entries = defaultdict(list)
    for column, name in enumerate(names):
        indexed = re.fullmatch(r"(\w+)((?:\.[1-9]\d*)+)", name)
        place = [int(index) - 1 for index in indexed[2][1:].split(".")] if indexed else []
        entries[indexed[1] if indexed else name].append((column, place))
    variables: _Variables = {}
    for name, cells in entries.items():
        shape = np.max([place for _, place in cells], axis=0).astype(int) + 1
        values = np.full((1, len(rows), *shape), np.nan)
        for column, place in cells:
            values[(0, slice(None), *place)] = rows[:, column]
        axes = (f"{name}_dim_{axis}" for axis in range(len(shape)))
        variables[name] = (("chain", "draw", *axes), values)
    return variables


def draws(run: Run, method: str | None = None) -> xr.Dataset:
    """The `posterior` group of an InferenceData: one chain of draws."""
    source = _chosen_source(run, method)
    attributes: dict[str, object] = {
        "created_at": datetime.now(UTC).isoformat(),
        "inference_library": "gaussgap",
        "inference_library_version": run.version,
        "method": source,
    }
    if source in _PARTICLE_METHODS:
        attributes["time"] = run.final("time")
    elif source == "fit":
        attributes["verdict"] = posterior.fits(run)[0].verdict or "unknown"
    if source not in _PARTICLE_METHODS and "posterior/constrained" in run:
        rows = run[f"posterior/constrained/{'fit/' if source == 'fit' else ''}draws"].values
        dataset = xr.Dataset(_stan_variables(list(run["posterior/constrained/names"].values), rows))
    else:
        rows = _unconstrained_draws(run, source)
        dataset = xr.Dataset(
            {"x": (("chain", "draw", "coordinate"), rows[np.newaxis])},
            {"coordinate": np.array(run.coordinate_names(rows.shape[1]), object)},
        )
    counted = {dim: np.arange(size) for dim, size in dataset.sizes.items() if dim != "coordinate"}
    return dataset.assign_coords(counted).assign_attrs(attributes)
