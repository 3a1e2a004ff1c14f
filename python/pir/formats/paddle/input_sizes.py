"""Importing a program for other input sizes than those that its file declares.

Paddle Inference never checks declared sizes, and many files declare only the example that they were
exported with. A size that the program itself depends on, such as the channels that its first
convolution takes, stays fixed, since code is faster for it.
"""

import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from mlir import ir

from pir.errors import Error, check
from pir.formats.paddle.graph import Block, FileOp, TensorType
from pir.formats.paddle.importer import import_program, prepare
from pir.formats.paddle.tensor_types import check_limits
from pir.graph.core.evaluator import Evaluator
from pir.graph.core.requirements import Requirement
from pir.symbolic import symbols_of

Shapes: TypeAlias = Mapping[str, Sequence[int | None]]


def import_with_shapes(
    top: Block, filename: str, shapes: Shapes | None, unchecked: Collection[str] = ()
) -> ir.Module:
    """Imports a program, with `shapes` in place of the sizes that its inputs declare.

    The sizes of `unchecked` inputs are opened too, where the program allows it.
    """
    prepare(top)
    inputs = {n.attributes["name"]: (n, type) for n in top.named("data") if (type := _type_of(n))}
    wanted = checked_shapes(shapes or {}, inputs)
    declared, asked, optional = {}, {}, {}  # the last two by symbol: declared sizes that open
    for name, (_, type) in inputs.items():
        declared[name] = new = wanted.get(name, type.shape)
        for axis, size in enumerate(type.shape if len(type.shape) == len(new) else ()):
            if size >= 0 and new[axis] < 0:
                asked[f"{name}.{axis}"] = size
            elif size >= 0 and name in unchecked and name not in wanted:
                optional[f"{name}.{axis}"] = size
    fixed: dict[str, int] = {}
    while True:
        for name, (node, type) in inputs.items():
            sizes = ((f"{name}.{axis}", size) for axis, size in enumerate(declared[name]))
            shape = tuple(-1 if key in optional else fixed.get(key, size) for key, size in sizes)
            node.results = [replace(node.results[0], type=replace(type, shape=shape))]
        try:
            return import_program(top, filename, _Watcher(asked, optional))
        except _Needed as needed:
            fixed |= {key: (asked if key in asked else optional).pop(key) for key in needed.args}
        except Error:
            if not optional:
                raise
            optional = {}


class _Needed(Exception):
    """Is raised with the names of opened sizes that must keep their declared values."""


class _Watcher(Evaluator):
    """Stops the import where the program compares a size that was opened with a constant."""

    def __init__(self, asked: Mapping[str, int], optional: Collection[str]) -> None:
        self.asked, self.optional = asked, optional

    def check_at_call(self, requirement: Requirement, message: str) -> None:
        size, number = sorted((requirement.left, requirement.right), key=lambda s: type(s) is int)
        if requirement.relation == "at_least" or not isinstance(number, int) or number < 1:
            return
        # A size of 1 may be asked for by a final squeeze, which can do without.
        if requirement.relation == "equal" and self.asked.get(str(size)) == number > 1:
            raise _Needed(str(size))
        if needed := [each.text for each in symbols_of(size) if each.text in self.optional]:
            raise _Needed(*needed)


def checked_shapes(shapes: Shapes, inputs: Collection[str]) -> dict[str, tuple[int, ...]]:
    check(isinstance(shapes, Mapping), "shapes must be a dict by the inputs' names")
    found = {}
    for name, shape in shapes.items():
        check(name in inputs, f"shapes names '{name}', but the inputs are {', '.join(inputs)}")
        try:
            found[name] = tuple(-1 if size is None else operator.index(size) for size in shape)
        except TypeError:
            raise Error(f"shapes gives {shape} for '{name}'; a size is a number or None") from None
        check(min(found[name], default=0) >= -1, f"shapes gives a negative size for '{name}'")
        check_limits(found[name])
    return found


def _type_of(node: FileOp) -> TensorType | None:
    """An input's declared type. None if the input is damaged, which the importer will report."""
    if not isinstance(node.attributes.get("name"), str) or len(node.results) != 1:
        return None
    return declared if isinstance(declared := node.results[0].type, TensorType) else None
