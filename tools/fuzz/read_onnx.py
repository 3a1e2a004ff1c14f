"""Fuzzes the reader of ONNX. The seeds are ONNX's own tests, and most edits keep the form."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import atheris
import onnx
from onnx.backend.test.case.node import collect_testcases

with atheris.instrument_imports(include=["pir.formats.onnx", "pir.graph.pd", "pir.graph.cinn"]):
    import pir.formats.onnx
    import pir.frontend.program

from harness import fuzz
from protobuf_edits import edited

from pir.formats.onnx.converters import CONVERTERS
from pir.ir.context import session

_MAX_SEED_NODES = 12  # larger graphs load too slowly to be worth their turns


def read(path: Path) -> None:
    program = pir.load(path)
    with session():
        program.module.operation.verify()


def seeds() -> Iterator[bytes]:
    """Each test as it is, and with its small inputs as initializers and its first sizes open."""
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases()
    for test in tests:
        if test.model and test.data_sets and len(test.model.graph.node) <= _MAX_SEED_NODES:
            graph = test.model.graph
            yield test.model.SerializeToString()
            for entry, value in list(zip(graph.input, test.data_sets[0][0], strict=False))[1:]:
                if getattr(value, "size", 99) <= 8:
                    graph.initializer.append(onnx.numpy_helper.from_array(value, entry.name))
            for dim in graph.input[0].type.tensor_type.shape.dim if graph.input else ():
                dim.Clear()
            yield test.model.SerializeToString()


if __name__ == "__main__":
    choices = {"onnx.NodeProto.op_type": sorted(CONVERTERS)}
    fuzz(read, "model.onnx", seeds, partial(edited, onnx.ModelProto, choices))
