"""How a computation moves through memory, which decides the loops around it."""

from __future__ import annotations

import itertools
from collections.abc import Container, Sequence
from dataclasses import dataclass

from pir import symbolic
from pir.kernel.core import graph
from pir.kernel.core.graph import Map, Node, Reduce
from pir.symbolic import Expr, Size, Sizes, as_atom, at_most


@dataclass(frozen=True)
class Footprint:
    """The expressions through which a computation depends on its indices."""

    offsets: list[Size]
    conditions: list[Size]

    @classmethod
    def of(cls, wanted: Sequence[tuple[Node, Sizes]], in_memory: Container[Node]) -> Footprint:
        offsets: list[Size] = []
        conditions: list[Size] = []
        for node, index in graph.elements_needed(wanted, in_memory):
            if node in in_memory or isinstance(node, graph.Input | graph.Table):
                offsets.append(symbolic.linearize(index, node.shape))
                continue
            conditions += node.conditions(index)
            if isinstance(node, Map):
                sizes = (term.detail for term in node.terms if term.name == "size")
                offsets += [symbolic.substitute(size, node.bind(index)) for size in sizes]
        return cls(offsets, conditions)

    def merge_axes(self, index: Sizes, extents: Sizes) -> list[Sizes]:
        """Gathers neighbouring axes that everything steps through as through one."""
        groups: list[Sizes] = []
        for axis, extent in enumerate(extents):
            if axis and self._is_flat(index[axis - 1], index[axis], extent):
                groups[-1] += (extent,)
            else:
                groups.append((extent,))
        return groups

    def _is_flat(self, outer: Size, inner: Size, extent: Size) -> bool:
        loops = symbolic.symbols_of(outer, inner)
        if loops & symbolic.symbols_of(*self.conditions):
            return False
        for offset in self.offsets:
            outer_stride, rest = symbolic.split_linear(offset, as_atom(outer))
            inner_stride, rest = symbolic.split_linear(rest, as_atom(inner))
            is_linear = not loops & symbolic.symbols_of(inner_stride, rest)
            if not is_linear or outer_stride != inner_stride * extent:
                return False
        return True

    def runs(self, loop: Size, extent: Size) -> list[tuple[Size, Size]]:
        """Cuts a loop where conditions change, so that no run has to test them."""
        cuts: list[Size] = [0, extent]
        for condition in self.conditions if isinstance(loop, Expr) else ():
            slope, rest = symbolic.split_linear(condition, as_atom(loop))
            is_fixed = all(s.high is None and s.origin is None for s in symbolic.symbols_of(rest))
            if slope in (1, -1) and is_fixed:  # `rest` holds only the kernel's sizes
                _insert_in_order(cuts, -rest if slope == 1 else rest + 1)
        return list(itertools.pairwise(cuts))


def _insert_in_order(cuts: list[Size], cut: Size) -> None:
    """Unless it is there already, or its place cannot be proved."""
    if cut in cuts:
        return
    for position in reversed(range(1, len(cuts))):  # a concat's cuts come in rising order
        if at_most(cuts[position - 1], cut) and at_most(cut, cuts[position]):
            return cuts.insert(position, cut)


def split_groups(positions: Sequence[Size], groups: Sequence[Sizes]) -> Sizes:
    """The index along each axis, from that along each group of merged axes."""
    pairs = zip(positions, groups, strict=True)
    return tuple(
        digit for position, group in pairs for digit in symbolic.delinearize(position, group)
    )


def reduction_groups(node: Reduce, index: Sizes, in_memory: Container[Node]) -> list[Sizes]:
    """The extents of a reduction's loops, gathered where one loop can serve for several."""
    footprint = Footprint.of(node.reads(index), in_memory)
    return footprint.merge_axes(node.reduction_axes, node.extents) or [(1,)]
