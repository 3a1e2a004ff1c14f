"""What users stored with a release opens in every later one. These files are never regenerated.

A folder holds one program, as the release of that format version wrote it at each stage.
"""

import platform
from pathlib import Path

import numpy as np
import pytest

import pir

from ..c_api import client

HERE = Path(__file__).parent
TABLE, MIX = np.arange(12).reshape(4, 3) / 8, np.arange(9).reshape(3, 3) / 4 - 1


def check(model, error=pir.Error):
    ids = np.array([1, -1, 0, 1, 2])
    x = np.tanh(np.tanh(TABLE[ids] @ MIX) @ MIX)
    rows, total = model(ids, np.array(2))
    np.testing.assert_allclose(rows, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)
    np.testing.assert_allclose(total, x.sum(), rtol=1e-5)
    with pytest.raises(error, match="index"):
        model(np.array([4]), np.array(0))


def files(pattern):
    return pytest.mark.parametrize(
        "path", sorted(HERE.glob(pattern)), ids=lambda path: f"{path.parent.name}/{path.stem}"
    )


@files("*/*.mlir")
def test_a_program_compiles(path):
    check(pir.compile(pir.load(path, weights=path.with_name("weights.safetensors"))))


@files(f"*/*{platform.machine()}*.pirx")
def test_a_compiled_model_runs(path, tmp_path):
    check(client.Model(path), client.Failure)
    check(model := pir.runtime.load(path))
    assert [spec.name for spec in model.inputs] == ["ids", "rounds"]
    model.save(tmp_path / "again.pirx")
    check(pir.runtime.load(tmp_path / "again.pirx"))


@files("*/*-*.pirx")
def test_the_last_variant_for_this_machine_runs(path):
    check(pir.runtime.load(path, cpu=platform.machine().replace("_", "-")))
