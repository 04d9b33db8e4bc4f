"""Results for other programs: an XDMF sidecar for ParaView, and particles for ArviZ."""

import os
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import xarray as xr

from .errors import NotInResult, ResultError
from .grid import Grid
from .result import Run

PARTICLE_METHODS = ("ula", "mala", "svgd")


def _spaced(values: object) -> str:
    return " ".join(map(repr, np.asarray(values).tolist()))


def _data_item(parent: Element, shape: object, content: str, form: str = "XML") -> None:
    kind = {"NumberType": "Float", "Precision": "8", "Format": form}
    SubElement(parent, "DataItem", kind, Dimensions=_spaced(shape)).text = content


class _Sidecar:
    """XDMF counts nodes, slowest axis first. A grid below three dimensions is one cell thick."""

    def __init__(self, run: Run, folder: Path) -> None:
        grid = Grid(run)
        if grid.dimension > 3:
            raise ResultError(f"XDMF holds up to 3 dimensions; this grid has {grid.dimension}")
        file = os.path.relpath(run.path.resolve(), folder.resolve())
        if ":" in file or "|" in file:
            raise ResultError(f"XDMF cannot refer to {file}, which has a colon or a bar in it")
        self._run = run
        self._prefix = f"{file}:{run.place}"
        thin = 3 - grid.dimension
        self._cells = [1] * thin + [len(centres) for centres in grid.centres]
        self._origin = [0.0] * thin + [edges[0] for edges in grid.edges]
        self._spacing = [min(grid.spacing)] * thin + grid.spacing

    def add_mesh(self, parent: Element, time: float) -> Element:
        mesh = SubElement(parent, "Grid", Name="grid", GridType="Uniform")
        SubElement(mesh, "Time", Value=repr(float(time)))
        nodes = _spaced(np.add(self._cells, 1))
        SubElement(mesh, "Topology", TopologyType="3DCoRectMesh", Dimensions=nodes)
        geometry = SubElement(mesh, "Geometry", GeometryType="ORIGIN_DXDYDZ")
        _data_item(geometry, [3], _spaced(self._origin))
        _data_item(geometry, [3], _spaced(self._spacing))
        return mesh

    def add_field(self, mesh: Element, name: str, path: str, layer: int | None = None) -> None:
        field = SubElement(mesh, "Attribute", Name=name, AttributeType="Scalar", Center="Cell")
        shape = self._run[path].shape
        if layer is None:
            _data_item(field, self._cells, f"{self._prefix}/{path}", "HDF")
            return
        slab = SubElement(
            field,
            "DataItem",
            {"NumberType": "Float", "Precision": "8", "ItemType": "HyperSlab"},
            Dimensions=_spaced(self._cells),
        )
        start, count = [layer] + [0] * (len(shape) - 1), [1, *shape[1:]]
        selection = SubElement(
            slab, "DataItem", Dimensions=f"3 {len(shape)}", NumberType="Int", Format="XML"
        )
        selection.text = _spaced(start + [1] * len(shape) + count)
        _data_item(slab, shape, f"{self._prefix}/{path}", "HDF")


def xdmf(run: Run, folder: Path) -> bytes:
    """The sidecar, for a file in `folder`. It points into the result and copies no field."""
    if "fokker_planck/mass" not in run:
        raise NotInResult(f"{run.path} has no fields; add a [fokker_planck] table to the case")
    sidecar = _Sidecar(run, folder)
    group = run["fokker_planck"]
    root = Element("Xdmf", Version="2.0")
    series = SubElement(
        SubElement(root, "Domain"), "Grid", GridType="Collection", CollectionType="Temporal"
    )
    for snapshot, time in enumerate(group["mass_time"].values):
        mesh = sidecar.add_mesh(series, time)
        sidecar.add_field(mesh, "mass", "fokker_planck/mass", snapshot)
        for name in ("potential", "steady_state"):
            if name in group:
                sidecar.add_field(mesh, name, f"fokker_planck/{name}")
        for mode in range(len(group["modes"]) if "modes" in group else 0):
            sidecar.add_field(mesh, f"mode{mode}", "fokker_planck/modes", mode)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def draws(run: Run, method: str | None = None) -> xr.Dataset:
    """The final particles as the `posterior` group of an InferenceData: one chain of draws."""
    held = [name for name in PARTICLE_METHODS if f"{name}/particles" in run]
    if not held:
        raise NotInResult(
            f"{run.path} has no final particles; they come with a complete run of "
            "[ula], [mala] or [svgd]"
        )
    if method is None and len(held) == 1:
        method = held[0]
    if method not in held:
        raise NotInResult(f"{run.path} has particles of {', '.join(held)}; choose with --method")
    particles = run[f"{method}/particles"].values
    count, dimension = particles.shape
    return xr.Dataset(
        {"x": (("chain", "draw", "coordinate"), particles[np.newaxis])},
        {
            "chain": [0],
            "draw": np.arange(count),
            "coordinate": np.array(run.coordinate_names(dimension), object),
        },
        {
            "created_at": datetime.now(UTC).isoformat(),
            "inference_library": "gaussgap",
            "inference_library_version": run.version,
            "method": method,
            "time": run.final("time"),
        },
    )
