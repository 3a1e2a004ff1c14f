"""Matrix products and dense convolutions: a tile of rows by a panel of columns, in registers.

Each step loads the panel's vectors, broadcasts one element of each row, and multiplies all pairs.
The rows of a convolution are its pixels, across the ends of lines and images.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pir import symbolic
from pir.contract.limits import LONG_DEPTH
from pir.contract.targets import Target
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.code import Carried, lane_in, width_of
from pir.kernel.core.footprint import Footprint
from pir.kernel.core.graph import Node, Reduce
from pir.kernel.cpu import loops, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.partition import Blocking
from pir.kernel.cpu.tiles import Region, Stores
from pir.symbolic import Size, Sizes, ceildiv, minimum, product, squeeze

_DEPTH_BLOCK = 1024  # steps of a long sum that are added up by themselves
_DYNAMIC_DEPTH = 512  # what to plan for if the depth is not known


@dataclass(frozen=True)
class PrefetchShare:
    """Which of the tiles that use one block of weights this is, for its share of prefetching."""

    number: Size
    of: Size
    block_width: Size


def batch_axes(node: Reduce) -> int:
    """How many leading axes, of sizes other than 1, the second operand changes along."""
    used = symbolic.symbols_of(*(i for _, at in node.accesses[1:] for i in at))
    rows = squeeze(node.index[:-1], node.shape[:-1])
    return max((n for n, row in enumerate(rows, 1) if symbolic.symbols_of(row) & used), default=0)


def panel_vectors(node: Reduce, target: Target) -> int:
    """As the weights were packed, if they were."""
    lanes, columns = target.lanes(node.dtype), node.shape[-1]
    if width := _packed_width(node, target):
        return width // lanes
    if isinstance(columns, int):
        return target.panel_vectors(columns, node.dtype)
    return target.panels[0]


def tile_height(node: Reduce, target: Target) -> int:
    return target.tile_height(panel_vectors(node, target))


def blocking(node: Reduce, target: Target) -> Blocking | None:
    """None if all the weights stay in the cache."""
    lanes, columns, depth = target.lanes(node.dtype), node.shape[-1], product(node.extents)
    panel = panel_vectors(node, target) * lanes
    panel_bytes = (depth if isinstance(depth, int) else _DYNAMIC_DEPTH) * panel * node.dtype.bytes
    panels = max(target.cache_bytes // 4 // max(panel_bytes, 1), 1)
    if symbolic.at_most(columns, panels * panel):
        return None
    return Blocking(panel, panels, is_fixed=not _packed_width(node, target))


def pack_if_needed(elements: Elements, node: Reduce, region: Region) -> None:
    """Copies the region's part of a second operand that is no packed weight into panels."""
    code, target = elements.code, elements.target
    source, at = node.accesses[1]
    if _packed_width(node, target):
        return
    lanes = loops.narrowed(target.lanes(node.dtype), node.shape[-1])
    together = panel_vectors(node, target)
    width, depth = together * lanes, product(node.extents)
    columns = region.block_width or ceildiv(node.shape[-1], width) * width
    rank = len(source.shape)
    depth_axes = [axis for axis in range(rank - 1) if at[axis] in node.reduction_axes]

    def offset(index: Sizes) -> Size:
        column = index[-1] - region.block * columns
        depth_index = symbolic.linearize([index[axis] for axis in depth_axes], node.extents)
        lane = lane_in(column)
        first = column - lane.expr if lane else column  # of a vector, which lies within one panel
        return (first // width * depth + depth_index) * width + column - first // width * width

    pointer = elements.scratch(columns * depth, node.dtype)
    buffer = Buffer(pointer, node.dtype, offset, floor=code.level, is_padded=True)

    def copy(positions: list[Size]) -> None:
        with loops.nest(code, node.extents) as reduction_index:
            for column in positions:
                _, index = node.reads_at(
                    tiles.element(node, region.index(0), column), reduction_index
                )[1]
                elements.memory.store(buffer, index, elements.get(source, index))

    tiles.for_columns(elements, node, region, together, copy)
    elements.buffers[source] = buffer


def emit(elements: Elements, node: Reduce, stores: Stores, region: Region) -> None:
    """Computes a region, tile by tile."""
    code, target = elements.code, elements.target
    together = panel_vectors(node, target)
    height, count = tile_height(node, target), product(region.extents)
    whole = code.name((region.stop - region.start) // height)
    rest = region.start + whole * height
    streamed = _packed_width(node, target) and region.block_width

    def run(rows: Sequence[Size], share: PrefetchShare | None = None) -> None:
        indices = [region.index(row) for row in rows]
        body = partial(_tile, elements, node, indices, stores=stores, share=share)
        tiles.for_columns(elements, node, region, together, body)

    if not symbolic.at_most(count, height - 1):
        with code.range(0, whole) as tile:
            first = code.name(region.start + tile.index * height, 0, count - height)
            share = PrefetchShare(tile.index, whole, streamed) if streamed else None
            run([first + row for row in range(height)], share)
    # What is left takes lower tiles. Their last rows may repeat, which does no harm.
    half = (height + 1) // 2
    low = min(half, count) if isinstance(count, int) else half
    with code.range(0, code.name(ceildiv(region.stop - rest, low))) as tile:
        first = rest + tile.index * low
        run([code.name(minimum(first + row, region.stop - 1), 0, count - 1) for row in range(low)])


def _tile(
    elements: Elements,
    node: Reduce,
    rows: Sequence[Sizes],
    columns: Sequence[Size],
    stores: Stores,
    share: PrefetchShare | None,
) -> None:
    code = elements.code
    indices = [tiles.element(node, row, column) for row in rows for column in columns]
    # The panels are padded, so the loop needs no mask.
    whole = [(*index[:-1], _unmasked(elements, index[-1])) for index in indices]
    is_padded = not width_of(*node.reads(whole[0])[0][1])
    read = whole if is_padded else indices
    footprint = Footprint.of(node.reads(node.some_index)[:1], elements.buffers)

    def accumulate(reduction_index: Sizes, totals: Carried) -> Carried:
        axis = len(reduction_index)
        if axis == len(node.reduction_axes):
            if share:
                _prefetch(elements, node, read[0], reduction_index, share)
            pairs = zip(totals, read, strict=True)
            return [
                elements.combine(node, total, *elements.factors(node, i, reduction_index))
                for total, i in pairs
            ]
        if axis < len(node.reduction_axes) - 1:
            return along(reduction_index, 0, node.extents[axis], totals, 1)
        for start, stop in footprint.runs(node.reduction_axes[axis], node.extents[axis]):
            totals = in_blocks(reduction_index, start, stop - start, totals)
        return totals

    def along(
        reduction_index: Sizes, start: Size, count: Size, totals: Carried, unroll: int
    ) -> Carried:
        with code.range(0, count, totals, unroll) as step:
            step.carried = accumulate((*reduction_index, start + step.index), step.carried)
        return step.carried

    def in_blocks(reduction_index: Sizes, start: Size, count: Size, totals: Carried) -> Carried:
        """Each block of a long sum starts from zero, so that it does not drift."""
        unroll = elements.target.unroll if len(indices) > 8 else 1
        if symbolic.at_most(count, LONG_DEPTH):
            return along(reduction_index, start, count, totals, unroll)
        with code.range(0, ceildiv(count, _DEPTH_BLOCK), totals) as block:
            done = block.index * _DEPTH_BLOCK
            parts = along(
                reduction_index, start + done, minimum(count - done, _DEPTH_BLOCK), zeros, unroll
            )
            block.carried = list(map(partial(elements.combine, node), block.carried, parts))
        return block.carried

    zeros = [code.constant(0, node.dtype, width_of(index[-1])) for index in indices]
    tiles.finish(elements, node, indices, accumulate((), zeros), stores)


def _prefetch(
    elements: Elements, node: Reduce, index: Sizes, reduction_index: Sizes, share: PrefetchShare
) -> None:
    """The tiles that share a panel each fetch their part of its twin in the next block."""
    storage, at = _storage(*node.reads_at(index, (0,) * len(reduction_index))[1])
    panel = symbolic.linearize((*at[:-1], 0), storage.shape)
    depth, stride = product(node.extents), elements.code.name(ceildiv(storage.shape[-1], share.of))
    progress = share.number * depth + symbolic.linearize(reduction_index, node.extents)
    elements.memory.prefetch(
        elements.buffers[storage], panel + share.block_width * depth + progress * stride
    )


def _storage(source: Node, at: Sizes) -> tuple[Node, Sizes]:
    """The element that this one is a view of."""
    while source.is_view and len(reads := source.reads(at)) == 1:
        ((source, at),) = reads
    return source, at


def _unmasked(elements: Elements, column: Size) -> Size:
    lane = lane_in(column)
    return column - lane.expr + elements.code.lane(width_of(column) or 1) if lane else column


def _packed_width(node: Reduce, target: Target) -> int | None:
    """The width that the second operand states for its panels, if tiles can read them in place."""
    source, at = _storage(*node.accesses[1])
    width, column = getattr(source, "panel_width", None), node.index[-1]
    if width not in [vectors * target.lanes(node.dtype) for vectors in target.panels]:
        return None
    return width if (at[0], at[-1]) == (column // width, column % width) else None
