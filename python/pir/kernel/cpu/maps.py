"""The schedule for everything but contractions: rows of vectors, shared out among threads."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from pir import symbolic
from pir.ir import dtypes
from pir.kernel.core import graph
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.code import Carried
from pir.kernel.core.footprint import Footprint, split_groups
from pir.kernel.core.graph import Node, Reduce, is_data_independent
from pir.kernel.cpu import looped_nodes, loops, reductions
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.launch import Launcher
from pir.symbolic import Size, Sizes, product, unsqueeze, without_units

_PIECE = 256  # elements; the unit in which a long row is shared out
_LONG_ROW = 4096
_LIGHT = 8  # instructions per vector, up to which a step takes two vectors
_COLUMN_VECTORS = 4  # that one pass over a reduction's axes serves


def schedule(launcher: Launcher) -> None:
    for nodes in launcher.kernel.outputs_by_shape():
        _schedule_nest(launcher, nodes)


def _schedule_nest(launcher: Launcher, nodes: Sequence[Node]) -> None:
    """The unit of work is a row, or a piece of a long row."""
    nest = Nest.of(nodes, without_units(nodes[0].shape), {})
    *rows, length = nest.extents
    piece = _PIECE
    if nest.column_reductions:
        piece = launcher.target.lanes(dtypes.float32) * _COLUMN_VECTORS
    is_long = not rows or bool(nest.column_reductions) or not symbolic.at_most(length, _LONG_ROW)
    in_pieces = is_long and not nest.row_reductions and len(nest.runs) == 1
    units = (*rows, symbolic.ceildiv(length, piece)) if in_pieces else tuple(rows or [1])
    cycles = symbolic.ceildiv((piece if in_pieces else length) * nest.work, 8)
    with launcher.parallel(product(units), cycles) as (elements, begin, end):
        code = elements.code
        stores = [(node, elements.outputs[node]) for node in nodes]
        with loops.lines(code, begin, end, units) as (leading, start, stop):
            if in_pieces:
                last = code.name(symbolic.minimum(stop * piece, length), high=length)
                if isinstance(length, int) and length % piece == 0:
                    last = stop * piece
                nest.store_row(elements, stores, leading, [(start * piece, last)])
            else:
                with code.range(start, stop) as row:
                    nest.store_row(elements, stores, (*leading, row.index)[: len(rows)])


@dataclass(frozen=True)
class Nest:
    """Loops over nodes of one shape, with axes merged where that changes no address."""

    groups: list[Sizes]  # of merged axes; the last is the row
    runs: list[tuple[Size, Size]]  # of the last group
    fixed: Sizes  # the index along the axes before those of the groups
    row_reductions: list[Reduce]  # which are the same all along a row
    column_reductions: list[Reduce]  # which differ along a row, and go down its columns
    work: Size  # instructions per vector
    widest: dtypes.DType  # which decides the number of lanes

    @classmethod
    def of(
        cls, nodes: Sequence[Node], shape: Sizes, in_memory: dict[Node, Buffer], fixed: Sizes = ()
    ) -> "Nest":
        """`shape` has no axes of size 1."""
        index = graph.loop_indices(f"n{len(fixed)}.", shape)
        wanted = [(node, unsqueeze((*fixed, *index), node.shape)) for node in nodes]
        footprint = Footprint.of(wanted, in_memory)
        groups = footprint.merge_axes(index, shape) or [(1,)]
        along_row = symbolic.symbols_of(*index[len(shape) - len(groups[-1]) :])
        needed = [
            (n, at) for n, at in graph.elements_needed(wanted, in_memory) if n not in in_memory
        ]
        found = [  # each reduction, and whether it varies along the row
            (node, bool(along_row & symbolic.symbols_of(*at)))
            for node, at in needed
            if isinstance(node, Reduce)
        ]
        columns = [
            node for node, varies in found if varies and not _reads_along_reduction(node, in_memory)
        ]
        rows = [node for node, varies in found if not varies]
        if len(columns) + len(rows) < len(found):  # each result has a row of its own to go through
            groups, columns, rows = [*groups, (1,)], [], [node for node, _ in found]
        length = product(groups[-1])
        runs: list[tuple[Size, Size]] = [(0, length)]
        if len(groups[-1]) == 1 and length != 1:
            runs = footprint.runs(index[-1], length)
        depth = sum(product(node.extents) for node, varies in found if varies)
        work = sum(looped_nodes.cost(node) for node, _ in needed) * (1 + depth) + 2
        is_double = any(node.dtype is dtypes.float64 for node, _ in needed)
        widest = dtypes.float64 if is_double else dtypes.float32
        return cls(groups, runs, fixed, rows, columns, work, widest)

    @property
    def extents(self) -> Sizes:
        return tuple(map(product, self.groups))

    def store_row(
        self,
        elements: Elements,
        stores: Sequence[tuple[Node, Buffer]],
        row: Sizes,
        runs: Sequence[tuple[Size, Size]] = (),
    ) -> None:
        """Computes one row, or the given runs of it."""
        buffers = dict(stores)

        def elements_at(position: Size) -> list[tuple[Node, Sizes]]:
            digits = (*self.fixed, *split_groups((*row, position), self.groups))
            return [(node, unsqueeze(digits, node.shape)) for node in buffers]

        def body(positions: list[Size], _: Carried) -> None:
            wanted = list(map(elements_at, positions))
            if self.column_reductions:
                self._reduce_together(elements, wanted)
            for each in wanted:
                values = [elements.get(*element) for element in each]
                for (node, index), value in zip(each, values, strict=True):
                    elements.memory.store(buffers[node], index, value)

        for start, stop in runs or self.runs:
            lanes = loops.narrowed(elements.target.lanes(self.widest), stop - start)
            is_light = isinstance(self.work, int) and self.work <= _LIGHT
            together = 2 if is_light and isinstance(stop - start, int) else 1
            if self.column_reductions:
                together = _COLUMN_VECTORS
            loops.vectors(elements.code, start, stop, lanes, together, body)

    def _reduce_together(self, elements: Elements, wanted: list[list[tuple[Node, Sizes]]]) -> None:
        """One pass over the reduction serves several vectors, which reads whole cache lines."""
        conditional = {
            n for n in elements.kernel.nodes if isinstance(n, Reduce | graph.Pad | graph.Concat)
        }
        indices: dict[Reduce, list[Sizes]] = {}
        flat = [element for each in wanted for element in each]
        for node, index in graph.elements_needed(flat, conditional | set(elements.buffers)):
            if (
                isinstance(node, Reduce)
                and node in self.column_reductions
                and is_data_independent(index)
            ):
                indices.setdefault(node, []).append(index)
        for node, each in indices.items():
            totals = reductions.across_lanes(elements, node, each)
            for index, total in zip(each, totals, strict=True):
                elements.provide(node, index, total)

    def store_all(self, elements: Elements, stores: Sequence[tuple[Node, Buffer]]) -> None:
        with loops.nest(elements.code, self.extents[:-1]) as row:
            self.store_row(elements, stores, row)


def _reads_along_reduction(node: Reduce, in_memory: Container[Node]) -> bool:
    """Whether the innermost loop of a reduction is long and goes through memory in order.

    That does not hold if it gathers whole rows, though it may read their positions in order.
    """
    if not node.reduction_axes or symbolic.at_most(node.extents[-1], 4):
        return False
    offsets = Footprint.of(node.reads(node.some_index), in_memory).offsets
    gathered = [offset for offset in offsets if not is_data_independent((offset,))]
    column = [node.some_index[axis] for axis in symbolic.real_axes(node.shape)[-1:]]
    gathers_rows = any(_advances_by_one(offset, i) for offset in gathered for i in column)
    return not gathers_rows and any(
        _advances_by_one(offset, node.reduction_axes[-1]) for offset in offsets
    )


def _advances_by_one(offset: Size, loop: Size) -> bool:
    return symbolic.split_linear(offset, symbolic.as_atom(loop))[0] == 1
