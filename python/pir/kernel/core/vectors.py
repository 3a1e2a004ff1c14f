"""Vectors: their widths, and taking them apart into lanes and putting them together."""

from collections.abc import Sequence

from mlir import ir

from pir.ir.scalar import Scalar, create, type_of


def lanes_of(vector: Scalar) -> list[Scalar]:
    """A scalar is its own only lane."""
    if vector.lanes is None:
        return [vector]
    positions = (ir.DenseI64ArrayAttr.get([lane]) for lane in range(vector.lanes))
    type, value = type_of(vector.dtype), vector.value
    parts = (create("vector.extract", type, [value], static_position=at) for at in positions)
    return [Scalar(part, vector.dtype) for part in parts]


def vector_of(parts: Sequence[Scalar]) -> Scalar:
    """The lanes of all the parts, in order. One part stays as it is."""
    if len(parts) == 1:
        return parts[0]
    dtype, values = parts[0].dtype, [lane.value for part in parts for lane in lanes_of(part)]
    vector = create("vector.from_elements", type_of(dtype, len(values)), values)
    return Scalar(vector, dtype, len(values))


def next_power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()
