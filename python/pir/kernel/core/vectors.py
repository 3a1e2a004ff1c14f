"""Vectors: their widths, and taking them apart into lanes and putting them together."""

from collections.abc import Sequence

import numpy as np
from mlir import ir

from pir.ir.scalar import Scalar, create, type_of

_BLOCK = 4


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


def shuffled(a: Scalar, b: Scalar, picks: Sequence[int]) -> Scalar:
    """The picked lanes, where those of `b` are numbered after those of `a`."""
    type, mask = type_of(a.dtype, len(picks)), ir.DenseI64ArrayAttr.get(list(picks))
    return Scalar(
        create("vector.shuffle", type, [a.value, b.value], mask=mask), a.dtype, len(picks)
    )


def transposed(rows: Sequence[Scalar]) -> list[Scalar]:
    """The columns of a square of 32-bit lanes, by shuffles that x86 has instructions for.

    Those move lanes within blocks of four, or move whole blocks.
    """
    lanes = np.arange(2 * len(rows)).reshape(2, -1, _BLOCK)  # [operand, block, lane]
    zipped = [half.transpose(1, 2, 0).ravel().tolist() for half in np.split(lanes, 2, axis=2)]
    unzipped = [lanes.reshape(-1, _BLOCK)[parity::2].ravel().tolist() for parity in (0, 1)]
    groups = [rows[first : first + _BLOCK] for first in range(0, len(rows), _BLOCK)]
    for _ in range(2):
        groups = [
            [shuffled(group[i], group[i + 2], picks) for i in (0, 1) for picks in zipped]
            for group in groups
        ]
    for _ in range(len(groups).bit_length() - 1):
        groups = [
            [shuffled(a, b, picks) for a, b in zip(*pair, strict=True)]
            for picks in unzipped
            for pair in zip(groups[::2], groups[1::2], strict=True)
        ]
    return [column for group in groups for column in group]


def next_power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()
