"""The schedule for elementwise work that reads across its rows.

A block reads a square along the source's rows, and turns it round in shared memory.
"""

from __future__ import annotations

from dataclasses import dataclass

from pir import symbolic
from pir.kernel.core import graph
from pir.kernel.core.footprint import split_groups
from pir.kernel.core.graph import Node, Reduce
from pir.kernel.cuda import instructions
from pir.kernel.cuda.instructions import WARP
from pir.kernel.cuda.launch import Launcher
from pir.kernel.cuda.nests import THREADS, Nest
from pir.symbolic import Size, Sizes, as_atom, at_most, ceildiv, product

_SIDE = WARP
_PITCH = _SIDE + 1  # puts the elements of a column in different banks
_THIN = 4  # rows up to this length share their cache lines with the next ones anyway
_MOST_SQUARES = 4  # of one block: one for each operand that is turned


@dataclass(frozen=True)
class Transposition:
    groups: list[Sizes]
    index: Sizes  # a symbol for each group
    axis: int  # the group along which the sources are contiguous
    reads: list[tuple[Node, Sizes]]

    @classmethod
    def of(cls, nest: Nest) -> Transposition | None:
        """None if no load would gain from being turned."""
        groups = nest.groups()
        extents = tuple(map(product, groups))
        if at_most(extents[-1], _THIN):
            return None
        index = graph.loop_indices("g", extents)
        looped = {node for node in graph.ancestors(nest.nodes) if isinstance(node, Reduce)}
        wanted = nest.at(split_groups(index, groups))
        needed = graph.elements_needed(wanted, looped | nest.branches | nest.in_memory)
        loads = [
            (node, at)
            for node, at in needed
            if node in nest.in_memory and graph.is_data_independent(at)
        ]

        def stride(node: Node, at: Sizes, axis: int) -> Size:
            offset = symbolic.linearize(at, node.shape)
            return symbolic.split_linear(offset, as_atom(index[axis]))[0]

        across = [load for load in loads if stride(*load, -1) not in (0, 1, -1)]
        for axis, extent in enumerate(extents[:-1]):
            reads = [load for load in across if stride(*load, axis) == 1]
            if reads and not at_most(extent, _THIN):
                return cls(groups, index, axis, reads[:_MOST_SQUARES])
        return None

    def reads_at(self, positions: Sizes) -> list[tuple[Node, Sizes]]:
        values = dict(zip(map(as_atom, self.index), positions, strict=True))
        return [(node, graph.substitute_all(at, values)) for node, at in self.reads]


def schedule(launcher: Launcher, nest: Nest, plan: Transposition) -> None:
    extents = tuple(map(product, plan.groups))
    sides = plan.axis, len(extents) - 1
    squares = tuple(ceildiv(n, _SIDE) if axis in sides else n for axis, n in enumerate(extents))
    with launcher.grid("transpose", nest.nodes, product(squares), THREADS) as thread:
        code, square = thread.code, thread.digits(thread.block, squares)
        arrays = [thread.allocate_shared(_SIDE * _PITCH, node.dtype) for node, _ in plan.reads]

        def in_square(*offsets: Size) -> Sizes:
            positions = list(square)
            for axis, offset in zip(sides, offsets, strict=True):
                positions[axis] = thread.clamped(square[axis] * _SIDE + offset, extents[axis])
            return tuple(positions)

        def read(position: Size) -> None:
            y, x = position // _SIDE, position % _SIDE
            for array, element in zip(arrays, plan.reads_at(in_square(x, y)), strict=True):
                array.store(y * _PITCH + x, thread.get(*element))

        def write(position: Size) -> None:
            y, x = position // _SIDE, position % _SIDE
            down, along = (extents[axis] - 1 - square[axis] * _SIDE for axis in sides)
            with code.if_nonnegative(down - y), code.if_nonnegative(along - x):
                for array, element in zip(arrays, plan.reads_at(in_square(y, x)), strict=True):
                    thread.provide(*element, array.load(x * _PITCH + y))
                thread.store(nest.at(split_groups(in_square(y, x), plan.groups)))

        thread.distribute(_SIDE * _SIDE, read)
        instructions.barrier()
        thread.distribute(_SIDE * _SIDE, write, unroll=1)
