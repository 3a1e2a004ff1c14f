"""Products whose weights are in paired form, by Winograd's inner product (`contract/pairing.py`).

A group of rows is scaled to the size of the weights and copied. A register tile is as wide as the
weights' panels. If that is one vector, every element of a row is used once, and its instruction
broadcasts it from memory, which leaves the adders free. If it is two, there are half as many loads.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from pir import symbolic
from pir.contract.pairing import TRIPLE
from pir.contract.targets import LINE_BYTES, Target
from pir.ir.dtypes import float32
from pir.ir.scalar import Scalar
from pir.kernel.core import graph
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.code import any_lane, first_lane
from pir.kernel.core.graph import Input, Node, PairedWeights, Reduce
from pir.kernel.cpu import panels, prefetching, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.paired_rows import PairedRows
from pir.kernel.cpu.partition import Blocking
from pir.kernel.cpu.prefetching import Prefetch, Stream
from pir.kernel.cpu.tiles import Region, Stores
from pir.symbolic import Size, Sizes, ceildiv, minimum, product, static

_LINE = LINE_BYTES // float32.bytes
_AHEAD = 64 * _LINE  # elements by which weights are fetched before their use
_LOW = 4  # rows of a low tile, which just hide the latency of two multiply-adds
_LEAST_TILES = 4  # that share a pass over the weights


def weights_of(node: Reduce, target: Target) -> PairedWeights | None:
    """The second operand, if it is paired along the product's depth, and lies in panels."""
    found = node.operands[1].operands if len(node.operands) == 2 else []
    if not found or not isinstance(weights := found[0], PairedWeights):
        return None
    at, lanes = node.accesses[1][1], target.lanes(float32)
    is_dense = not symbolic.symbols_of(at[-1]) & symbolic.symbols_of(*node.accesses[0][1])
    steps = symbolic.squeeze(at[:-1], weights.shape[:-1])
    is_whole = (*node.extents, node.shape[-1]) == symbolic.without_units(weights.shape)
    if not is_dense or not is_whole or (*steps, at[-1]) != (*node.reduction_axes, node.index[-1]):
        return None
    storage, stored_at = graph.stored_element(weights.parts[0], at)
    if not isinstance(storage, Input) or (width := storage.shape[-1]) not in (lanes, 2 * lanes):
        return None
    is_in_panels = storage.shape[1:-1] == weights.shape[:-1]
    is_in_order = stored_at == (at[-1] // width, *at[:-1], at[-1] % width)
    is_wide = symbolic.at_most(lanes, node.shape[-1])
    return weights if is_in_panels and is_in_order and is_wide else None


def blocking(node: Reduce, target: Target) -> Blocking | None:
    """None if all the weights stay in the cache."""
    if static(product((*node.extents, node.shape[-1]))) * float32.bytes <= target.cache_bytes // 4:
        return None
    # `single_rows` takes the same blocks, in tiles as wide as those of direct products.
    direct = panels.vectors_in_panel(node, target) * target.lanes(float32)
    return Blocking(math.lcm(direct, _panel_width(node, weights_of(node, target))))


def _panel_width(node: Reduce, weights: PairedWeights | None) -> int:
    assert weights is not None
    return static(graph.stored_element(weights.parts[0], node.accesses[1][1])[0].shape[-1])


def emit(
    elements: Elements, node: Reduce, stores: Stores, region: Region, streams: Sequence[Stream] = ()
) -> None:
    """Computes a region. Weights that do not stay in the cache serve many tiles at once."""
    code, target = elements.code, elements.target
    weights, height = weights_of(node, target), target.lanes(float32)
    assert weights is not None
    levels, depth_scales, *by_column = weights.parts
    most_tiles, count = 1, product(region.extents)
    if region.block_width is not None:
        tile_bytes = height * static(product(node.extents)) * float32.bytes
        most_tiles = max(target.cache_bytes // 2 // tile_bytes, _LEAST_TILES)
    tile_count = code.name(ceildiv(region.stop - region.start, height))
    groups = code.name(ceildiv(tile_count, most_tiles))
    with code.range(0, groups) as group:
        edges = (g * tile_count // groups * height for g in (group.index, group.index + 1))
        start, stop = (code.name(minimum(region.start + e, region.stop), 0, count) for e in edges)
        part = replace(region, start=start, stop=stop)
        copies = PairedRows.in_scratch(elements, node, most_tiles)
        with code.range(0, code.name(ceildiv(stop - start, height))) as tile:
            rows = part.rows_from(code, start + tile.index * height, height)
            firsts = [tiles.element(node, row, 0) for row in rows]
            copies.fill(elements, node, depth_scales, tile.index, firsts)
        width = _panel_width(node, weights)
        panel = _Product(elements, node, stores, copies, width, levels, *by_column).panel
        tiles.for_columns(elements, node, part, width // height, partial(panel, part, streams))


@dataclass(frozen=True)
class _Product:
    elements: Elements
    node: Reduce
    stores: Stores
    copies: PairedRows
    width: int  # of the weights' panels
    levels: Node
    column_scales: Node
    corrections: Node

    @property
    def lanes(self) -> int:
        return self.elements.target.lanes(float32)

    @property
    def height(self) -> int:
        """Of a whole tile, which has as many accumulators as a vector has lanes."""
        return self.lanes * self.lanes // self.width

    @property
    def depth(self) -> int:
        return static(product(self.node.extents))

    def panel(self, region: Region, streams: Sequence[Stream], columns: list[Size]) -> None:
        """All the rows by one panel. What is left takes lower tiles, whose last rows may repeat."""
        code, height, low = self.elements.code, self.height, min(self.height, _LOW)
        count = product(region.extents)
        whole = code.name((region.stop - region.start) // height)
        if not symbolic.at_most(count, height - 1):
            with code.range(0, whole) as tile:
                first = code.name(region.start + tile.index * height, 0, count - height)
                rows = [region.index(first + row) for row in range(height)]
                prefetch = self._lookahead(region, streams, tile.index, whole, first)
                if region.block_width is not None:
                    indices = [
                        tiles.element(self.node, row, column) for row in rows for column in columns
                    ]
                    prefetching.of_epilogue(self.elements, self.node, indices, self.stores)
                self._tile(rows, columns, tile.index * height, prefetch)
        rest = region.start + whole * height
        with code.range(0, code.name(ceildiv(region.stop - rest, low))) as tile:
            rows = region.rows_from(code, rest + tile.index * low, low)
            self._tile(rows, columns, whole * height + tile.index * low, self._stream_weights)

    def _lookahead(
        self, region: Region, streams: Sequence[Stream], tile: Size, count: Size, first: Size
    ) -> Prefetch | None:
        """The tiles that share a panel each fetch their part of the next, or else activations."""
        elements, width, steps = self.elements, self.width, self.depth // TRIPLE
        if region.block_width is None:
            rows = (
                first + self.lanes - elements.target.prefetch_rows,
                self.height,
            )  # of the next copy
            return prefetching.of_activations(elements, self.node, streams, rows, width, (steps,))
        size = self.depth * width
        stride = elements.code.name(minimum(ceildiv(size, count * steps), 2 * _LINE))

        def prefetch(index: Sizes, step: Sizes) -> None:
            buffer, panel = self._panel_of(index)
            offset = first_lane(panel) + size + (tile * steps + step[0]) * stride
            for line in 0, _LINE:
                elements.memory.prefetch(buffer, offset + line)

        return prefetch

    def _stream_weights(self, index: Sizes, step: Sizes) -> None:
        """For too few rows to have fetched their panel ahead."""
        buffer, panel = self._panel_of(index)
        first = first_lane(panel) + step[0] * TRIPLE * self.width + _AHEAD
        for offset in range(0, TRIPLE * self.width, _LINE):
            self.elements.memory.prefetch(buffer, first + offset)

    def _panel_of(self, index: Sizes) -> tuple[Buffer, Size]:
        """A flat buffer, and the offset in it of the weights for an element's first step."""
        _, at = self.node.reads_at(index, (0,) * len(self.node.extents))[1]
        storage, at = graph.stored_element(self.levels, at)
        buffer = self.elements.buffers[storage]
        return replace(buffer, offset=lambda flat: flat[0]), buffer.offset(at)

    def _tile(
        self, rows: Sequence[Sizes], columns: list[Size], position: Size, prefetch: Prefetch | None
    ) -> None:
        """Its rows are the copies from that `position` on."""
        elements, node, copies, lanes = self.elements, self.node, self.copies, self.lanes
        code, load, add = elements.code, elements.memory.load, partial(elements.combine, node)
        indices = [tiles.element(node, row, column) for row in rows for column in columns]
        padded = tiles.element(node, rows[0], panels.unmasked(code, columns[0]))
        levels, panel = self._panel_of(padded)
        tile, first = map(code.name, symbolic.delinearize(position, (0, lanes)))
        places = [
            (first + row, vector) for row in range(len(rows)) for vector in range(len(columns))
        ]

        def weights(step: Size) -> list[Scalar]:
            start = panel + step * self.width
            return [load(levels, (start + vector * lanes,)) for vector in range(len(columns))]

        def input(step: Size, slot: Size) -> Scalar:
            return load(copies.values, (tile, step, slot)).splat(lanes)

        def of_row(buffer: Buffer, slot: Size) -> Scalar:
            return load(buffer, (tile, slot)).splat(lanes)

        # Pairs would turn an infinity into NaN. Without them, the second loop takes every step.
        corrections = [code.splat(elements.get(self.corrections, (c,)), lanes) for c in columns]
        together = sum(corrections, load(copies.corrections, (tile, code.lane(lanes))))
        may_pair = ~any_lane((together - together).differs(0))
        triples = code.symbol(may_pair.astype(code.dtype)) * (self.depth // TRIPLE)
        totals = [
            may_pair.select(of_row(copies.corrections, slot) + corrections[i], 0)
            for slot, i in places
        ]
        with code.range(0, triples, totals) as triple:
            if prefetch:
                prefetch(padded, (triple.index,))
            a, b, c = steps = [triple.index * TRIPLE + i for i in range(TRIPLE)]
            u, v, w = map(weights, steps)
            triple.carried = [
                add(add(total, input(a, slot) + v[i], input(b, slot) + u[i]), input(c, slot), w[i])
                for total, (slot, i) in zip(triple.carried, places, strict=True)
            ]
        with code.range(triples * TRIPLE, self.depth, triple.carried) as step:
            w = weights(step.index)
            step.carried = [
                add(total, w[i], input(step.index, slot))
                for total, (slot, i) in zip(step.carried, places, strict=True)
            ]
        scales = [elements.get(self.column_scales, (column,)) for column in columns]
        totals = [
            elements.apply("arith.mulf", float32, [total * of_row(copies.scales, slot), scales[i]])
            for total, (slot, i) in zip(step.carried, places, strict=True)
        ]
        tiles.finish(elements, node, indices, totals, self.stores)
