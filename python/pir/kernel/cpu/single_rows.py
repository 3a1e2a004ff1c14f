"""The product of one row and narrow weights, as in decoding text. It runs at the memory's speed.

Each weight is used once, so it is widened in registers, and never stored.
"""

from functools import partial, reduce

from pir.kernel.core.code import width_of
from pir.kernel.core.graph import Reduce
from pir.kernel.cpu import panels, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.tiles import Region, Stores
from pir.symbolic import Size

_STEPS = 8  # of the depth in one iteration, which is as many as share a word of 4-bit weights


def suits(node: Reduce, elements: Elements) -> bool:
    is_even = len(node.extents) == 1 and node.extents[0] % _STEPS == 0
    return is_even and panels.is_widened(node, elements.target)


def emit(elements: Elements, node: Reduce, stores: Stores, region: Region) -> None:
    """Computes the region's first row."""
    code, row = elements.code, region.index(region.start)

    def tile(columns: list[Size]) -> None:
        """Several accumulators for each vector hide the latency of a multiply-add."""
        chains = min(max(elements.target.in_flight // len(columns), 1), _STEPS // 2)
        read = [tiles.element(node, row, panels.unmasked(code, column)) for column in columns]
        zeros = [code.constant(0, node.dtype, width_of(column)) for column in columns]
        with code.range(0, node.extents[0] // _STEPS, zeros * chains) as loop:
            for step in range(_STEPS):
                for position, index in enumerate(read, step % chains * len(read)):
                    factors = elements.factors(node, index, (loop.index * _STEPS + step,))
                    loop.carried[position] = elements.combine(
                        node, loop.carried[position], *factors
                    )
        add = partial(elements.combine, node)
        totals = [reduce(add, loop.carried[first :: len(read)]) for first in range(len(read))]
        indices = [tiles.element(node, row, column) for column in columns]
        tiles.finish(elements, node, indices, totals, stores)

    tiles.for_columns(elements, node, region, panels.vectors_in_panel(node, elements.target), tile)
