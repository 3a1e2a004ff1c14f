"""Products of a few rows and a large tensor that is no weight, as when decoding attends to a cache.

Copying that tensor into panels would take longer than multiplying, so it is read where it lies.
"""

from collections.abc import Sequence
from functools import partial, reduce

from pir import symbolic
from pir.contract.targets import Target
from pir.ir.scalar import Scalar
from pir.kernel.core import graph
from pir.kernel.core.code import Carried, first_lane, width_of
from pir.kernel.core.graph import Input, Reduce
from pir.kernel.core.vectors import shuffled
from pir.kernel.cpu import panels, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.tiles import Region, Stores
from pir.symbolic import Size, Sizes, ceildiv, minimum

MOST_ROWS = 8
_BLOCK = 512  # steps of a sum that are added up by themselves
_MOST_VECTORS = 32  # in a column that lies along the depth, whose code is unrolled


def suits(node: Reduce, rows: Size, target: Target) -> bool:
    """Whether the rows may be few while the second operand is large, and vectors can read it.

    Where both grow with one size, as in an encoder's attention, this would only add code.
    """
    if node.is_windowed or len(node.extents) != 1 or not node.dtype.is_float or any(node.widenings):
        return False
    open_sizes = symbolic.symbols_of(node.shape[-1], *node.extents) - symbolic.symbols_of(rows)
    if not open_sizes or symbolic.at_most(MOST_ROWS + 1, rows) or panels.packed(node, target):
        return False
    if _runs_along(node, node.index[-1]):
        return True
    depth, lanes = node.extents[0], target.lanes(node.dtype)
    is_short = isinstance(depth, int) and 0 < depth <= _MOST_VECTORS * lanes and depth % lanes == 0
    is_wide = not isinstance(node.shape[-1], int) or node.shape[-1] >= lanes
    return is_short and is_wide and _runs_along(node, node.reduction_axes[0])


def emit(elements: Elements, node: Reduce, stores: Stores, region: Region) -> None:
    is_by_columns = _runs_along(node, node.index[-1])
    sums = _sums_by_columns if is_by_columns else _sums_by_depth

    def tile(columns: list[Size]) -> None:
        with elements.code.range(region.start, region.stop) as row:
            indices = [tiles.element(node, region.index(row.index), each) for each in columns]
            tiles.finish(elements, node, indices, sums(elements, node, indices), stores)

    together = panels.vectors_in_panel(node, elements.target) if is_by_columns else 1
    tiles.for_columns(elements, node, region, together, tile)


def _runs_along(node: Reduce, axis: Size) -> bool:
    """Whether the second operand is made of inputs in whose last axis alone this one moves."""
    moving = symbolic.symbols_of(axis)
    needed = graph.elements_needed(node.accesses[1:], ())
    read = [
        (source, at) for source, at in needed if not isinstance(source, graph.Map | graph.Reshape)
    ]
    return bool(moving and read) and all(
        isinstance(source, Input)
        and at
        and not moving & symbolic.symbols_of(*at[:-1], at[-1] - axis)
        for source, at in read
    )


def _sums_by_columns(elements: Elements, node: Reduce, indices: Sequence[Sizes]) -> Carried:
    """A column to a lane. Each block of a long sum starts from zero, so that it does not drift."""
    code, (depth,) = elements.code, node.extents
    zeros = [code.constant(0, node.dtype, width_of(index[-1])) for index in indices]
    with code.range(0, ceildiv(depth, _BLOCK), zeros) as block:
        first = block.index * _BLOCK
        with code.range(first, minimum(first + _BLOCK, depth), zeros) as step:
            step.carried = [
                elements.combine(node, total, *elements.factors(node, index, (step.index,)))
                for total, index in zip(step.carried, indices, strict=True)
            ]
        block.carried = list(map(partial(elements.combine, node), block.carried, step.carried))
    return block.carried


def _sums_by_depth(elements: Elements, node: Reduce, indices: Sequence[Sizes]) -> Carried:
    """The lanes share one column's steps, and are added up for a vector of columns at once."""
    code, lanes, ((*row, columns),) = elements.code, elements.target.lanes(node.dtype), indices
    steps = [
        first + code.lane(lanes) for first in range(0, symbolic.static(node.extents[0]), lanes)
    ]
    last = node.shape[-1] - 1  # which lanes beyond the end repeat

    def shares(offset: int) -> Scalar:
        index = *row, code.name(minimum(first_lane(columns) + offset, last), 0, last)
        first, *rest = (elements.factors(node, index, (step,)) for step in steps)
        start = elements.apply("arith.mulf", node.dtype, first)
        return reduce(lambda total, factors: elements.combine(node, total, *factors), rest, start)

    def sums(offset: int, count: int) -> Scalar:
        """Of `count` columns, each in `lanes // count` neighbouring lanes."""
        if count == 1:
            return shares(offset)
        low, high = (sums(offset + half, count // 2) for half in (0, count // 2))
        even, odd = (shuffled(low, high, range(parity, 2 * lanes, 2)) for parity in (0, 1))
        return even + odd

    return [sums(0, lanes)]
