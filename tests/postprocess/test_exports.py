"""The files for ParaView and ArviZ, read by the rules of their formats."""

from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import xarray as xr
from kept_results import RUN, SWEEP, command


def numbers(words):
    return np.array(words.split(), float)


def heavy_data(item, folder):
    name, path = item.text.split(":")
    assert item.get("Precision") == "8"
    with h5py.File(folder / name) as file:
        return file[path][()].reshape(numbers(item.get("Dimensions")).astype(int))


@pytest.mark.parametrize(
    ("result", "choice", "top"), [(RUN, (), "/"), (SWEEP, ("--member", 3), "members/000003")]
)
def test_the_sidecar_places_each_snapshot_in_space_and_time(result, choice, top, tmp_path):
    assert command("xdmf", result, *choice, "-o", tmp_path / "fields.xdmf") == 0
    meshes = ElementTree.parse(tmp_path / "fields.xdmf").findall("Domain/Grid/Grid")
    with h5py.File(result) as file:
        times, means = file[top]["time"][()], file[top]["fokker_planck/mean"][()]
        assert len(meshes) == len(file[top]["fokker_planck/mass_time"])
    for mesh in meshes:
        cells = numbers(mesh.find("Topology").get("Dimensions")).astype(int) - 1
        origin, spacing = (numbers(item.text) for item in mesh.find("Geometry"))
        fields = {f.get("Name"): heavy_data(f[0], tmp_path) for f in mesh.findall("Attribute")}
        assert all(values.size == cells.prod() for values in fields.values())
        centres = origin + spacing * (np.indices(cells).reshape(3, -1).T + 0.5)
        (expected,) = means[times == float(mesh.find("Time").get("Value"))]
        mean = fields["mass"].ravel() @ centres
        np.testing.assert_allclose(mean[-len(expected) :], expected, atol=1e-6)


def test_particles_are_exported_as_chains_of_draws(tmp_path, capsys):
    assert command("arviz", RUN, "-o", tmp_path / "draws.nc") == 2
    assert "ula, mala, svgd; choose with --method" in capsys.readouterr().err
    assert command("arviz", RUN, "--method", "mala", "-o", tmp_path / "draws.nc") == 0
    with xr.open_dataset(tmp_path / "draws.nc", group="posterior") as draws, h5py.File(RUN) as file:
        assert draws["x"].dims == ("chain", "draw", "coordinate")
        assert list(draws["coordinate"].values) == ["x0", "x1"]
        assert draws.attrs["inference_library"] == "gaussgap"
        np.testing.assert_array_equal(draws["x"][0], file["mala/particles"])
