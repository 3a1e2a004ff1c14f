"""The product of one row and scaled weights, as in decoding text. It runs at the memory's speed.

Each weight is used once, so it is widened in registers, and never stored.
"""

from dataclasses import replace
from functools import partial, reduce

from pir.ir.scalar import Scalar
from pir.kernel.core.code import width_of
from pir.kernel.core.graph import Map, Node, Reduce
from pir.kernel.cpu import paired_products, panels, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.tiles import Region, Stores
from pir.symbolic import Size, Sizes

_STEPS = 8  # of the depth in one iteration, which is as many as share a word of 4-bit weights
_CHAINS = 2  # of sums among those steps, since one alone waits for each multiply-add


def suits(node: Reduce, elements: Elements) -> bool:
    target = elements.target
    is_even = len(node.extents) == 1 and node.extents[0] % _STEPS == 0
    return (
        is_even
        and node.dtype.is_float
        and not any(node.widenings)
        and (
            panels.is_widened(node, target) or paired_products.weights_of(node, target) is not None
        )
    )


def emit(elements: Elements, node: Reduce, stores: Stores, region: Region) -> None:
    """Computes the region's first row."""
    code, row = elements.code, region.index(region.start)

    weights, scales = _apart(node.operands[1].operands[0])

    def add_steps(total: Scalar, index: Sizes, first: Size) -> Scalar:
        """A sum of their own leaves iterations independent, and one scale serves all of it."""
        reads = [node.reads_at(index, (first + step,)) for step in range(_STEPS)]
        shared = {elements.get(scales, at).value for _, (_, at) in reads} if scales else set()
        source = weights if len(shared) == 1 else node.operands[1]
        chains: list[Scalar] = []
        for step, (left, (_, at)) in enumerate(reads):
            factors, chain = (elements.get(source, at), elements.get(*left)), step % _CHAINS
            if step < _CHAINS:
                chains.append(elements.apply("arith.mulf", node.dtype, factors))
            else:
                chains[chain] = elements.combine(node, chains[chain], *factors)
        part = reduce(partial(elements.combine, node), chains)
        scale = [elements.get(scales, at)] if scales and len(shared) == 1 else []
        return elements.combine(node, total, part, *scale)

    def tile(columns: list[Size]) -> None:
        read = [tiles.element(node, row, column) for column in columns]
        if panels.is_widened(node, elements.target):  # whose scales are padded too
            read = [(*index[:-1], panels.unmasked(code, index[-1])) for index in read]
        zeros = [code.constant(0, node.dtype, width_of(column)) for column in columns]
        with code.range(0, node.extents[0] // _STEPS, zeros) as loop:
            add = partial(add_steps, first=loop.index * _STEPS)
            loop.carried = list(map(add, loop.carried, read))
        indices = [tiles.element(node, row, column) for column in columns]
        tiles.finish(elements, node, indices, loop.carried, stores)

    tiles.for_columns(elements, node, region, panels.vectors_in_panel(node, elements.target), tile)


def _apart(weights: Node) -> tuple[Node, Node | None]:
    """The levels and the scales, if the weights are their product."""
    if not isinstance(weights, Map) or weights.result.name != "arith.mulf":
        return weights, None
    levels, scales = (replace(weights, result=term) for term in weights.result.operands)
    return levels, scales
