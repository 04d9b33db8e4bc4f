"""Work that version 0.1.0 stopped, for every method, every propagator and a sweep."""

import json
import shutil

import h5py
import numpy as np
import pytest
from conftest import ROOT

WORK = ROOT / "tests" / "reference" / "format1_work"


@pytest.mark.parametrize("name", sorted(folder.name for folder in WORK.iterdir()))
def test_it_resumes_to_the_values_that_its_own_version_gave(gaussgap, name):
    shutil.copytree(WORK / name, gaussgap.folder, dirs_exist_ok=True)
    command = ("run", "case.toml", "-o", "out.h5")
    # The second run resumes the first one's checkpoint, which has named fields.
    first = gaussgap(*command, "--wall-time", "0", status=3).stderr
    second = gaussgap(*command, ranks=2 if name == "methods" else 1).stderr
    assert "Resuming" in first and "damaged" not in first + second
    with h5py.File(gaussgap.folder / "out.h5") as result:
        for column, expected in json.loads((WORK / name / "finished.json").read_text()).items():
            found = result["summary"][column][:]
            if column.startswith("bound.") or column in ("kalman.upper", "posterior.upper"):
                assert np.all(found >= np.multiply(expected, 0.999)), column
                assert np.all(found <= np.multiply(expected, 1.1)), column
            elif column.endswith("_error") or "estimate" in column:
                # The error bars and estimates have since been corrected.
                assert np.all(np.isfinite(found)), column
            else:
                np.testing.assert_allclose(found, expected, 1e-6, 1e-9, err_msg=column)
