"""Fuzzes the reader of the older format. Paddle writes the seeds, and most edits keep the form."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import atheris
import paddle
from paddle.base.proto.framework_pb2 import ProgramDesc

with atheris.instrument_imports(include=["pir.formats.paddle", "pir.graph.pd", "pir.graph.cinn"]):
    import pir.frontend.program  # noqa: F401

from harness import fuzz

from pir.formats import paddle as paddle_format
from pir.formats.paddle.legacy.converters import CONVERTERS
from pir.graph.core.ops import pd
from pir.ir.context import session

TYPES = sorted({*CONVERTERS, *(name for op in pd for name in op.schema.legacy.names)})
NUMBERS = (0, 1, -1, 2, 3, 5, 7, 13, -2, 64, 2**31 - 1, -(2**31))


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


def edited(data: bytes, size: int, seed: int) -> bytes:
    random = Random(seed)
    try:
        program = ProgramDesc.FromString(data)
    except Exception:
        program = None
    if program is None or random.random() < 0.1:
        return atheris.Mutate(data, size)
    places = list(fields_of(program))
    for message, field, value in random.sample(places, min(len(places), random.randint(1, 3))):
        like = [v for _, other, v in places if other is field]
        if field.is_repeated:
            edit_list(value, like, random)
        elif field.full_name.endswith("OpDesc.type"):
            message.type = random.choice(TYPES)
        elif not field.message_type:
            is_number = isinstance(value, int | float) and not field.enum_type
            setattr(message, field.name, type(value)(random.choice(NUMBERS if is_number else like)))
    return program.SerializePartialToString()[:size]


def fields_of(message: Any) -> Iterator[tuple[Any, Any, Any]]:
    for field, value in message.ListFields():
        yield message, field, value
        for inner in (value if field.is_repeated else [value]) if field.message_type else ():
            yield from fields_of(inner)


def edit_list(items: Any, like: list[Any], random: Random) -> None:
    """Drops an item, or adds one, or both."""
    pool = [item for other in like for item in other]
    if items and random.random() < 0.7:
        del items[random.randrange(len(items))]
    if pool and random.random() < 0.7:
        item = random.choice(pool)
        item = type(item)(random.choice(NUMBERS)) if isinstance(item, int | float) else item
        items.insert(random.randint(0, len(items)), item)


if __name__ == "__main__":
    fuzz(read, "inference.pdmodel", seeds, edited)
