"""The inputs and outputs that a model declares, and the sizes that it is imported for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import onnx

from pir.errors import Error, check
from pir.formats.onnx.decoding import text
from pir.formats.onnx.tensors import name_of
from pir.formats.paddle.input_sizes import Shapes, checked_shapes

# Exporters write these for a size that has no name, so two of them need not be equal.
_NO_NAME = re.compile(r"[\W\d]*|None")


class Declared(NamedTuple):
    name: str
    element_type: int | None  # None for what is no tensor
    shape: tuple[int | str | None, ...] | None  # None if even the rank is open

    @property
    def type(self) -> str:
        """As ONNX writes it."""
        return "" if self.element_type is None else f"tensor({name_of(self.element_type)})"


def declared(info: onnx.ValueInfoProto) -> Declared:
    if not info.type.HasField("tensor_type"):
        return Declared(text(info.name), None, None)
    type = info.type.tensor_type
    shape = tuple(map(_size, type.shape.dim)) if type.HasField("shape") else None
    return Declared(text(info.name), type.elem_type, shape)


def _size(dim: onnx.TensorShapeProto.Dimension) -> int | str | None:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else None
    return text(dim.dim_param) or None


def input_shapes(
    inputs: Sequence[Declared], shapes: Shapes | None, share_sizes: bool
) -> list[list[int | str]]:
    """A number or a symbol for each size. Fixing a named size fixes it in every input."""
    given = checked_shapes(shapes or {}, [each.name for each in inputs])
    fixed: dict[int | str, int] = {}
    found = []
    for name, _, shape in inputs:
        if name in given and (shape is None or len(shape) != len(given[name])):
            shape = (None,) * len(given[name])
        if shape is None:
            raise Error(f"the input '{name}' has no rank; give it one with shapes or --shape")
        sizes: list[int | str] = []
        for axis, size in enumerate(shape):
            is_named = share_sizes and isinstance(size, str) and not _NO_NAME.fullmatch(size)
            symbol = str(size) if is_named else f"{name}.{axis}"
            number = given[name][axis] if name in given else size if isinstance(size, int) else -1
            if number >= 0:
                first = fixed.setdefault(symbol, number)
                check(first == number, f"shapes gives the size '{symbol}' as {first} and {number}")
            sizes.append(symbol)
        found.append(sizes)
    return [[fixed.get(size, size) for size in sizes] for sizes in found]
