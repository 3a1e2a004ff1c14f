"""Matrix products and dense convolutions: a tile of rows by a panel of columns, in registers.

Each step loads the panel's vectors, broadcasts one element of each row, and multiplies all pairs.
The rows of a convolution are its pixels, across the ends of lines and images.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pir import symbolic
from pir.contract.limits import LONG_DEPTH
from pir.contract.targets import Target
from pir.ir.scalar import Scalar
from pir.kernel.core.code import Carried, width_of
from pir.kernel.core.footprint import Footprint
from pir.kernel.core.graph import Reduce
from pir.kernel.cpu import panels, prefetching, tiles
from pir.kernel.cpu.dot_products import DotProduct, microkernel_of
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.partition import Blocking
from pir.kernel.cpu.prefetching import Prefetch, Stream
from pir.kernel.cpu.tiles import Region, Stores
from pir.symbolic import Size, Sizes, ceildiv, minimum, product, squeeze

_DEPTH_BLOCK = 1024  # steps of a long sum that are added up by themselves
_DYNAMIC_DEPTH = 512  # what to plan for if the depth is not known


def batch_axes(node: Reduce) -> int:
    """How many leading axes, of sizes other than 1, the second operand changes along."""
    used = symbolic.symbols_of(*(i for _, at in node.accesses[1:] for i in at))
    rows = squeeze(node.index[:-1], node.shape[:-1])
    return max((n for n, row in enumerate(rows, 1) if symbolic.symbols_of(row) & used), default=0)


def tile_height(node: Reduce, target: Target) -> int:
    if (kernel := microkernel_of(node, target)) and kernel.accumulators:
        target = replace(target, accumulators=kernel.accumulators)
    return target.tile_height(panels.vectors_in_panel(node, target))


def blocking(node: Reduce, target: Target) -> Blocking | None:
    """None if all the weights stay in the cache."""
    lanes, columns, depth = target.lanes(node.dtype), node.shape[-1], product(node.extents)
    panel = panels.vectors_in_panel(node, target) * lanes
    width = node.operands[1].dtype.bytes
    panel_bytes = (depth if isinstance(depth, int) else _DYNAMIC_DEPTH) * panel * width
    count = max(target.cache_bytes // 4 // max(panel_bytes, 1), 1)
    if symbolic.at_most(columns, count * panel):
        return None
    return Blocking(panel, count, is_fixed=not panels.packed(node, target))


def emit(
    elements: Elements, node: Reduce, stores: Stores, region: Region, streams: Sequence[Stream] = ()
) -> None:
    """Computes a region, tile by tile."""
    code, target = elements.code, elements.target
    together = panels.vectors_in_panel(node, target)
    height, count = tile_height(node, target), product(region.extents)
    whole = code.name((region.stop - region.start) // height)
    rest = region.start + whole * height

    def lookahead(tile: Size, first: Size) -> Prefetch | None:
        if region.block_width is not None and panels.packed(node, target):
            return prefetching.of_weights(elements, node, tile, whole, region.block_width)
        kernel, width = microkernel_of(node, target), together * target.lanes(node.dtype)
        apart = kernel.interleave if kernel else 1
        return prefetching.of_activations(
            elements, node, streams, (first, height), width, node.extents, apart
        )

    def run(rows: Sequence[Sizes], prefetch: Prefetch | None = None) -> None:
        body = partial(_tile, elements, node, rows, stores=stores, prefetch=prefetch)
        tiles.for_columns(elements, node, region, together, body)

    if not symbolic.at_most(count, height - 1):
        with code.range(0, whole) as tile:
            first = code.name(region.start + tile.index * height, 0, count - height)
            run([region.index(first + row) for row in range(height)], lookahead(tile.index, first))
    # What is left takes lower tiles. Their last rows may repeat, which does no harm.
    half = (height + 1) // 2
    low = min(half, count) if isinstance(count, int) else half
    with code.range(0, code.name(ceildiv(region.stop - rest, low))) as tile:
        run(region.rows_from(code, rest + tile.index * low, low))


def _tile(
    elements: Elements,
    node: Reduce,
    rows: Sequence[Sizes],
    columns: Sequence[Size],
    stores: Stores,
    prefetch: Prefetch | None,
) -> None:
    code = elements.code
    indices = [tiles.element(node, row, column) for row in rows for column in columns]
    # The panels are padded, so the loop needs no mask.
    whole = [(*index[:-1], panels.unmasked(code, index[-1])) for index in indices]
    is_padded = not width_of(*node.reads(whole[0])[0][1])
    read = whole if is_padded else indices
    footprint = Footprint.of(node.reads(node.some_index)[:1], elements.buffers)
    dot = DotProduct.of(elements, node) if is_padded else None
    stride = dot.kernel.interleave if dot else 1  # steps of the depth in one iteration

    def add(total: Scalar, index: Sizes, reduction_index: Sizes) -> Scalar:
        if dot:
            return dot.add(total, index, reduction_index)
        return elements.combine(node, total, *elements.factors(node, index, reduction_index))

    def accumulate(reduction_index: Sizes, totals: Carried) -> Carried:
        axis = len(reduction_index)
        if axis == len(node.reduction_axes):
            if prefetch:
                prefetch(read[0], reduction_index)
            return [add(total, i, reduction_index) for total, i in zip(totals, read, strict=True)]
        if axis < len(node.reduction_axes) - 1:
            return along(reduction_index, 0, node.extents[axis], totals, 1)
        for start, stop in footprint.runs(node.reduction_axes[axis], node.extents[axis]):
            totals = in_blocks(reduction_index, start, stop - start, totals)
        return totals

    def along(
        reduction_index: Sizes, start: Size, count: Size, totals: Carried, unroll: int
    ) -> Carried:
        apart = stride if len(reduction_index) == len(node.extents) - 1 else 1
        with code.range(0, count // apart, totals, unroll) as step:
            step.carried = accumulate((*reduction_index, start + step.index * apart), step.carried)
        return step.carried

    def in_blocks(reduction_index: Sizes, start: Size, count: Size, totals: Carried) -> Carried:
        """Each block of a long sum starts from zero, so that it does not drift."""
        unroll = elements.target.unroll if len(indices) > 8 else 1
        if symbolic.at_most(count, LONG_DEPTH) or not node.dtype.is_float:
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
