"""Fuzzes the reader of the older format. Paddle writes the seeds, and most edits keep the form."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import atheris
import paddle
from paddle.base.proto.framework_pb2 import ProgramDesc

with atheris.instrument_imports(include=["pir.formats.paddle", "pir.graph.pd", "pir.graph.cinn"]):
    import pir.frontend.program  # noqa: F401

from harness import fuzz
from protobuf_edits import edited

from pir.formats import paddle as paddle_format
from pir.formats.paddle.legacy.converters import CONVERTERS
from pir.graph.core.ops import pd
from pir.ir.context import session

TYPES = sorted({*CONVERTERS, *(name for op in pd for name in op.schema.legacy.names)})


def read(path: Path) -> None:
    with session():
        paddle_format.parse(path.read_bytes(), path.name).operation.verify()


def layers(x: Any) -> Any:
    y = paddle.nn.functional.conv2d(x, paddle.ones([4, 3, 3, 3]), paddle.ones([4]))
    y = paddle.nn.functional.interpolate(paddle.nn.functional.max_pool2d(y, 2), scale_factor=2)
    return paddle.topk(y.reshape([paddle.shape(y)[0], -1])[:, 1:], 2), y.mean([2, 3]).split(2, 1)


def control_flow(x: Any) -> Any:
    rows = []
    for i in range(paddle.shape(x)[0]):
        x[i] = x[i] * 2 if x.mean() > 0 else x[0]
        rows.append(x[i])
    return paddle.stack(rows), rows[0]


def logical_not(x: Any) -> Any:
    helper = paddle.base.layer_helper.LayerHelper("logical_not")
    out = helper.create_variable_for_type_inference("bool")
    helper.append_op(type="logical_not", inputs={"X": x}, outputs={"Out": out})
    return out


def seeds() -> Iterator[bytes]:
    paddle.logical_not = logical_not  # Paddle 3.3's own builds only PIR
    spec = [paddle.static.InputSpec([None, 3, 8, 8], "float32", "x")]
    for function in (layers, control_flow):
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            with paddle.pir_utils.DygraphOldIrGuard():
                paddle.jit.save(
                    paddle.jit.to_static(function, spec, full_graph=True), f"{folder}/m"
                )
            program = ProgramDesc.FromString(Path(folder, "m.pdmodel").read_bytes())
        for op in (op for block in program.blocks for op in block.ops):
            for attribute in [each for each in op.attrs if each.name.startswith("op_")]:
                op.attrs.remove(attribute)
        yield program.SerializePartialToString()


if __name__ == "__main__":
    choices = {"paddle.framework.proto.OpDesc.type": TYPES}
    fuzz(read, "inference.pdmodel", seeds, partial(edited, ProgramDesc, choices))
