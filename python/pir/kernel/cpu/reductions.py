"""Reductions that are computed where they are needed, inside a kernel's other loops."""

from collections.abc import Callable, Sequence
from functools import reduce

from pir import symbolic
from pir.ir.scalar import Scalar
from pir.kernel.core.code import Carried, width_of
from pir.kernel.core.footprint import reduction_groups, split_groups
from pir.kernel.core.graph import Reduce
from pir.kernel.core.vectors import lanes_of, shuffled
from pir.kernel.cpu import loops
from pir.kernel.cpu.elements import Elements
from pir.symbolic import Size, Sizes

_CHAINS = 4  # accumulators, to hide the latency of each step
_BLOCK = 128  # steps that one accumulator adds up before it starts afresh, for accuracy


def reduction(elements: Elements, node: Reduce, index: Sizes) -> Scalar:
    if width_of(*index):
        return across_lanes(elements, node, [index])[0]
    code = elements.code

    def build() -> Scalar:
        with code.scope(mask=None):
            return _along_lanes(elements, node, index)

    return code.place(("reduction", node, index), index, build, elements.floor_of(node))


def across_lanes(elements: Elements, node: Reduce, indices: Sequence[Sizes]) -> Carried:
    """Each lane of each index has a result of its own."""
    code, groups = elements.code, reduction_groups(node, indices[0], elements.buffers)

    def run(outer: Sizes, start: Size, stop: Size, totals: Carried) -> Carried:
        with code.range(start, stop, totals) as step:
            reduction_index = split_groups((*outer, step.index), groups)
            pairs = zip(step.carried, indices, strict=True)
            step.carried = [
                elements.combine(node, t, *elements.factors(node, i, reduction_index))
                for t, i in pairs
            ]
        return step.carried

    fresh = [code.constant(node.identity, node.dtype, width_of(*index)) for index in indices]
    return _fold(elements, node, tuple(map(symbolic.product, groups)), _BLOCK, run, fresh)


def _along_lanes(elements: Elements, node: Reduce, index: Sizes) -> Scalar:
    """The lanes share one result, and divide the innermost loop among them."""
    code, groups = elements.code, reduction_groups(node, index, elements.buffers)
    extents = tuple(map(symbolic.product, groups))
    lanes = loops.narrowed(elements.target.lanes(node.dtype), extents[-1])
    identity = code.constant(node.identity, node.dtype, lanes if lanes > 1 else None)
    chains = min(_CHAINS, -(-extents[-1] // lanes)) if isinstance(extents[-1], int) else _CHAINS

    def run(outer: Sizes, start: Size, stop: Size, totals: Carried) -> Carried:
        def body(positions: list[Size], totals: Carried) -> Carried:
            for chain, position in enumerate(positions):
                reduction_index = split_groups((*outer, position), groups)
                total = elements.combine(
                    node, totals[chain], *elements.factors(node, index, reduction_index)
                )
                mask = code.mask_for(position)
                totals[chain] = total if mask is None else mask.select(total, totals[chain])
            return totals

        return loops.vectors(code, start, stop, lanes, len(totals), body, totals)

    fresh = [identity] * max(chains, 1)
    totals = _fold(elements, node, extents, _BLOCK * lanes * _CHAINS, run, fresh)
    total = reduce(lambda a, b: elements.combine(node, a, b), totals)
    while total.lanes:
        total = elements.combine(node, *_halves(total))
    return total


def _fold(
    elements: Elements,
    node: Reduce,
    extents: Sizes,
    block: int,
    run: Callable[[Sizes, Size, Size, Carried], Carried],
    fresh: Carried,
    outer: Sizes = (),
) -> Carried:
    """Each loop, and each block of the last, starts from the identity: long sums do not drift."""
    code, (extent, *inner) = elements.code, extents
    if not inner and (node.combine != "addf" or symbolic.at_most(extent, block)):
        return run(outer, 0, extent, fresh)
    with code.range(0, extent if inner else symbolic.ceildiv(extent, block), fresh) as step:
        if inner:
            parts = _fold(elements, node, tuple(inner), block, run, fresh, (*outer, step.index))
        else:
            start = step.index * block
            count = code.name(symbolic.minimum(extent - start, block), high=extent - start)
            parts = run(outer, start, start + count, fresh)
        step.carried = [
            elements.combine(node, *pair) for pair in zip(step.carried, parts, strict=True)
        ]
    return step.carried


def _halves(vector: Scalar) -> list[Scalar]:
    assert vector.lanes is not None
    half = vector.lanes // 2
    if half == 1:
        return lanes_of(vector)
    return [shuffled(vector, vector, range(first, first + half)) for first in (0, half)]
