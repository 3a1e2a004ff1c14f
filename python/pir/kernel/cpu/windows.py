"""Depthwise convolutions, pooling and first layers: a tile of neighbouring pixels in one line.

Their loops over channels are too short to hide what `products` spends on finding each pixel.
"""

from collections.abc import Sequence
from functools import partial

from pir import symbolic
from pir.contract.targets import Target
from pir.kernel.core import graph
from pir.kernel.core.code import Carried, width_of
from pir.kernel.core.graph import Reduce
from pir.kernel.cpu import prefetching, products, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.panels import vectors_in_panel
from pir.kernel.cpu.prefetching import Prefetch, Stream
from pir.kernel.cpu.tiles import Region, Stores
from pir.symbolic import Expr, Size, Sizes, Symbol, at_most, ceildiv, maximum, minimum

_MAX_UNROLLED = 11  # positions of a window along the line
_FEW_CHANNELS = 7  # in the input of a dense convolution, as in a first layer's


def suits(node: Reduce, target: Target) -> bool:
    if _is_per_channel(node, target):
        return True
    is_shallow = node.is_windowed and at_most(node.extents[-1], _FEW_CHANNELS)
    return is_shallow and not any(node.widenings) and not products.batch_axes(node)


def emit(
    elements: Elements, node: Reduce, stores: Stores, region: Region, streams: Sequence[Stream]
) -> None:
    code, target, length = elements.code, elements.target, node.shape[-2]
    per_channel = _is_per_channel(node, target)
    # Channels are often a power of two apart, and then few lines stay in the first-level cache.
    together = target.line_vectors() if per_channel else vectors_in_panel(node, target)
    pixels = max(target.window_accumulators // together, 4)
    wide = pixels if per_channel else products.tile_height(node, target)
    wide = max(min(wide, length), 1) if isinstance(length, int) else wide

    def run(number: Size, line: Sizes, count: int) -> None:
        """The last tile of a line moves back to end with it, and repeats some pixels."""
        with code.range(0, ceildiv(length, count)) as tile:
            start = minimum(tile.index * count, length - count)
            first = code.name(start, 0, _last_start(node, count))
            pixels = [(*line, first + i) for i in range(count)]
            rows, width = (number * length + first, count), together * target.lanes(node.dtype)
            prefetch = prefetching.of_activations(elements, node, streams, rows, width, ())
            body = partial(_tile, elements, node, pixels, stores=stores, prefetch=prefetch)
            tiles.for_columns(elements, node, region, together, body)

    with code.range(code.name(region.start // length), code.name(region.stop // length)) as step:
        digits = symbolic.delinearize(step.index, node.shape[:-2])
        line = tuple(
            0 if n == 1 else code.name(i, 0, n - 1)
            for i, n in zip(digits, node.shape, strict=False)
        )
        with code.if_nonnegative(length - wide):
            run(step.index, line, wide)
        if not at_most(wide, length):
            with code.if_nonnegative(wide - 1 - length):
                run(step.index, line, 1)


def _tile(
    elements: Elements,
    node: Reduce,
    pixels: Sequence[Sizes],
    columns: Sequence[Size],
    stores: Stores,
    prefetch: Prefetch | None,
) -> None:
    code = elements.code
    indices = [(*pixel, column) for pixel in pixels for column in columns]
    if prefetch:
        prefetch(indices[0], ())
    unrolled = _unrolled_axis(node, elements.target)

    def accumulate(reduction_index: Sizes, totals: Carried) -> Carried:
        axis = len(reduction_index)
        if axis == len(node.reduction_axes):
            return _step(elements, node, indices, reduction_index, unrolled, totals)
        if axis == unrolled:
            return accumulate((*reduction_index, 0), totals)
        with code.range(*_useful_range(node, indices[0], axis), totals) as step:
            step.carried = accumulate((*reduction_index, step.index), step.carried)
        return step.carried

    fresh = [code.constant(node.identity, node.dtype, width_of(index[-1])) for index in indices]
    tiles.finish(elements, node, indices, accumulate((), fresh), stores)


def _step(
    elements: Elements,
    node: Reduce,
    indices: Sequence[Sizes],
    reduction_index: Sizes,
    unrolled: int | None,
    totals: Carried,
) -> Carried:
    """Takes the inputs along the line in order, so that each is loaded once and soon dropped."""
    variants = [reduction_index]
    if unrolled is not None:
        variants = [
            (*reduction_index[:unrolled], offset, *reduction_index[unrolled + 1 :])
            for offset in range(symbolic.static(node.extents[unrolled]))
        ]

    def position(work: tuple[int, Sizes]) -> Size:
        values = node.bind(indices[work[0]]) | node.bind_reduction(work[1])
        return symbolic.substitute(node.accesses[0][1][-2], values)

    work, totals = [(i, variant) for i in range(len(indices)) for variant in variants], list(totals)
    first = position(work[0])
    vectors = len({index[-1] for index in indices}) if unrolled is not None else 1

    def order(each: tuple[int, Sizes]) -> tuple[int, int]:
        return each[0] % vectors, symbolic.static(position(each) - first)

    for i, variant in sorted(work, key=order):
        factors = elements.factors(node, indices[i], variant)
        totals[i] = elements.combine(node, totals[i], *factors)
    return totals


def _useful_range(node: Reduce, index: Sizes, axis: int) -> tuple[Size, Size]:
    """The range of a reduction axis, without the lines of padding that would change nothing."""
    start: Size = 0
    stop = node.extents[axis]
    source, at = node.reads(index)[0]
    ((pad, at),) = source.reads(at)
    if not isinstance(pad, graph.Pad) or graph.number_of(pad.fill) != node.identity:
        return start, stop
    index_symbol = symbolic.as_atom(node.reduction_axes[axis])
    moves_channels = index_symbol in symbolic.symbols_of(at[-1])
    if axis == _along_line(node) or moves_channels:  # then pixels or groups differ in their range
        return start, stop
    reduced = symbolic.symbols_of(*node.reduction_axes)
    for condition in pad.conditions(at):
        slope, rest = symbolic.split_linear(condition, index_symbol)
        varies = width_of(rest) or symbolic.symbols_of(rest) & reduced
        if isinstance(slope, int) and not varies:
            start = maximum(start, ceildiv(-rest, slope)) if slope > 0 else start
            stop = minimum(stop, rest // -slope + 1) if slope < 0 else stop
    return start, stop


def _along_line(node: Reduce) -> int | None:
    """The reduction axis that moves along the line."""
    moving = symbolic.symbols_of(node.accesses[0][1][-2])
    symbols = map(symbolic.as_atom, node.reduction_axes)
    return next((axis for axis, symbol in enumerate(symbols) if symbol in moving), None)


def _unrolled_axis(node: Reduce, target: Target) -> int | None:
    if (axis := _along_line(node)) is None or not _is_per_channel(node, target):
        return None
    extent = node.extents[axis]
    return axis if isinstance(extent, int) and extent <= _MAX_UNROLLED else None


def _last_start(node: Reduce, count: int) -> Size:
    """Of a tile, in terms of the input's size: that proves which of its pixels need no padding."""
    source, at = node.accesses[0]
    pixel = node.index[-2]
    if not isinstance(pixel, Expr) or pixel.atom is None:
        return 0
    stride, within = symbolic.split_linear(at[-2], pixel.atom)
    last_position = node.bind_reduction(tuple(n - 1 for n in node.extents))
    span = symbolic.substitute(within, last_position) + 1
    return (source.shape[-2] - span) // stride - (count - 1)


def _is_per_channel(node: Reduce, target: Target) -> bool:
    """Whether the lanes of a vector of results read different inputs."""
    column = node.index[-1]
    if len(node.accesses) == 1:
        return True
    if not isinstance(column, Expr):
        return False
    lanes = target.lanes(node.dtype)
    vector, lane = Symbol("vector"), Symbol("lane", 0, lanes - 1)
    position = {column.atom: vector.expr * lanes + lane.expr}
    return lane in symbolic.symbols_of(symbolic.substitute(node.accesses[0][1][-1], position))
