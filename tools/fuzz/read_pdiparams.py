"""Fuzzes the reader of Paddle's weights, with tensors so small that most bytes are headers."""

import io
from collections.abc import Iterator
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["pir.formats.paddle.parameters", "pir.runtime.files"]):
    from pir.formats.paddle.parameters import read_parameters, write_parameters

from harness import fuzz

from pir.formats.paddle.graph import TensorType
from pir.ir.dtypes import as_dtype

DECLARED = {
    "a": TensorType("float32", (2, 1)),
    "b": TensorType("bool", ()),
    "c": TensorType("int64", (0, 300)),
    "d": TensorType("bfloat16", (3,)),
}


def read(path: Path) -> None:
    weights = read_parameters(path, DECLARED)
    assert {name: TensorType(w.dtype.name, w.shape) for name, w in weights.items()} == DECLARED


def seeds() -> Iterator[bytes]:
    weights = {name: np.ones(t.shape, as_dtype(t.dtype).numpy) for name, t in DECLARED.items()}
    write_parameters(file := io.BytesIO(), weights)
    yield file.getvalue()


if __name__ == "__main__":
    fuzz(read, "inference.pdiparams", seeds, lambda data, size, _: atheris.Mutate(data, size))
