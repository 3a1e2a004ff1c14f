"""Prepares the rows of a product for Winograd's inner product, in the thread's own memory.

A tile has as many rows as a vector has lanes, and is stored transposed. The product then reads it
in order, and each row's scale and correction are found in its own lane.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pir import symbolic
from pir.contract.pairing import TRIPLE
from pir.ir.dtypes import float32, int32
from pir.ir.scalar import Scalar
from pir.kernel.core.buffers import Buffer, row_major
from pir.kernel.core.code import Carried, first_lane
from pir.kernel.core.footprint import Footprint
from pir.kernel.core.graph import Node, Reduce
from pir.kernel.core.vectors import transposed
from pir.kernel.cpu import loops
from pir.kernel.cpu.elements import Elements
from pir.symbolic import Size, Sizes, product, static

_MANTISSA_BITS, _BIAS, _ALL_BUT_SIGN = 23, 127, 2**31 - 1
_HEADROOM = 2  # a row's largest element comes to lie from 4 to 8, and typical ones near the weights


@dataclass(frozen=True)
class PairedRows:
    values: Buffer  # [tile, step, row]
    scales: Buffer  # [tile, row]: the power of two that was taken out of the values
    corrections: Buffer  # [tile, row]: minus the sum of the products of their pairs

    @classmethod
    def in_scratch(cls, elements: Elements, node: Reduce, tiles: int) -> "PairedRows":
        """Call it in the scope that fills them, to which their loads are then confined."""

        def buffer(*shape: Size) -> Buffer:
            pointer = elements.scratch(product(shape), float32)
            return Buffer(pointer, float32, row_major(shape), elements.code.level)

        lanes = elements.target.lanes(float32)
        return cls(
            buffer(tiles, product(node.extents), lanes), buffer(tiles, lanes), buffer(tiles, lanes)
        )

    def fill(
        self,
        elements: Elements,
        node: Reduce,
        depth_scales: Node,
        tile: Size,
        rows: Sequence[Sizes],
    ) -> None:
        """Copies the rows that these elements of the product read."""
        code, memory, lane = elements.code, elements.memory, elements.code.lane(len(rows))
        largest = self._gather(elements, node, depth_scales, tile, rows)
        # A row of zeros gets the least scale, under which what rounding leaves is flushed to zero.
        exponent = ((largest >> _MANTISSA_BITS) - _HEADROOM).maximum(1)
        memory.store(self.scales, (tile, lane), _power_of_two(exponent))
        inverse = _power_of_two(2 * _BIAS - exponent)
        values, depth = replace(self.values, floor=code.level), static(product(node.extents))

        def scale(step: Size) -> Scalar:
            value = memory.load(values, (tile, step, lane)) * inverse
            memory.store(values, (tile, step, lane), value)
            return value

        with code.range(0, depth // TRIPLE, [code.constant(0, float32, len(rows))]) as triple:
            first, second, _ = [scale(triple.index * TRIPLE + i) for i in range(TRIPLE)]
            triple.carried = [elements.combine(node, *triple.carried, first, second)]
        for step in range(depth - depth % TRIPLE, depth):
            scale(step)
        memory.store(self.corrections, (tile, lane), -triple.carried[0])

    def _gather(
        self,
        elements: Elements,
        node: Reduce,
        depth_scales: Node,
        tile: Size,
        rows: Sequence[Sizes],
    ) -> Scalar:
        """Fills `values`. Gives each row's largest magnitude as bits, which order as integers."""
        code, lanes = elements.code, len(rows)
        footprint = Footprint.of(node.reads(node.some_index)[:1], elements.buffers)
        channels = node.extents[-1]
        runs = footprint.runs(node.reduction_axes[-1], channels)
        if not all(isinstance(stop, int) for _, stop in runs):
            runs = [(0, channels)]

        def copy(window: Sizes, position: Size, largest: Scalar) -> Scalar:
            read = (elements.get(*node.reads_at(row, (*window, position))[0]) for row in rows)
            by_step = transposed([code.splat(each, lanes) for each in read])
            for offset, value in enumerate(by_step[: loops.lanes_used(position)]):
                step = (*window, first_lane(position) + offset)
                scale = elements.get(depth_scales, node.reads_at(rows[0], step)[1][1][:-1])
                value *= scale.splat(lanes)
                at = tile, symbolic.linearize(step, node.extents), code.lane(lanes)
                elements.memory.store(self.values, at, value)
                largest = largest.maximum(value.convert("bitcast", int32) & _ALL_BUT_SIGN)
            return largest

        def along(window: Sizes, largest: Carried) -> Carried:
            if len(window) < len(node.extents) - 1:
                with code.range(0, node.extents[len(window)], largest) as offset:
                    offset.carried = along((*window, offset.index), offset.carried)
                return offset.carried
            for start, stop in runs:
                largest = loops.vectors(
                    code,
                    start,
                    stop,
                    lanes,
                    1,
                    lambda at, most: [copy(window, at[0], most[0])],
                    largest,
                )
            return largest

        return along((), [code.constant(0, int32, lanes)])[0]


def _power_of_two(biased_exponent: Scalar) -> Scalar:
    return (biased_exponent << _MANTISSA_BITS).convert("bitcast", float32)
