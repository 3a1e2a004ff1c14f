"""The schedule for reductions, with what feeds and follows them: a team of threads for each row.

Where the reduced axis is contiguous, a team's members are neighbours. Where the result's is,
neighbours belong to different teams. Either way a warp reads adjacent addresses.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pir import symbolic
from pir.kernel.core import graph
from pir.kernel.core.code import Carried
from pir.kernel.core.footprint import Footprint
from pir.kernel.core.graph import Node, Reduce
from pir.kernel.core.vectors import next_power_of_two
from pir.kernel.cuda.instructions import WARP
from pir.kernel.cuda.launch import Launcher
from pir.kernel.cuda.nests import THREADS, Nest
from pir.kernel.cuda.teams import Team
from pir.symbolic import Size, Sizes, at_most, ceildiv, product, symbols_of

_SHORT = 8  # steps, which any thread may repeat for itself
_SHORT_COLUMN = 64  # the same, where its neighbours read beside it
_VECTORS_EACH = 4  # that a member of a team should have
_LONG_ROW = 2048  # from which a row whose length is not known gets a whole block
_LEAST_ABREAST = 8  # teams


@dataclass(frozen=True)
class Rows:
    axes: int  # how many of the leading ones number the rows
    nodes: list[Reduce]  # which are the same all along a row; each after those that it reads
    is_along: bool  # whether the reduced axis is the contiguous one

    @classmethod
    def of(cls, nest: Nest) -> Rows | None:
        """None if no reduction is worth a team."""
        if not (uses := _team_reductions(nest)):
            return None
        nodes = list(uses)
        used = symbols_of(*(i for each in uses.values() for at in each for i in at))
        axes = max((n for n, i in enumerate(nest.index, 1) if symbols_of(i) & used), default=0)
        if not axes or axes < len(nest.index) or not _reads_abreast(nest, uses):
            return cls(axes, nodes, is_along=True)
        is_short = all(at_most(product(node.extents), _SHORT_COLUMN) for node in nodes)
        return None if is_short else cls(axes, nodes, is_along=False)


def _team_reductions(nest: Nest) -> dict[Reduce, list[Sizes]]:
    """The long reductions that can run before the rest of a row, with the indices that it needs."""
    wanted = nest.at(nest.index)
    uses: dict[Node, list[Sizes]] = {}
    for node, at in graph.elements_needed(wanted, nest.in_memory):
        if node not in nest.in_memory:
            uses.setdefault(node, []).append(at)
    unconditional = set(graph.elements_needed(wanted, nest.in_memory | nest.branches))

    def can_hoist(node: Node, at: Sizes) -> bool:
        is_safe = (node, at) in unconditional or _is_in_range(node, at)
        return is_safe and _is_known_beforehand(at, nest.index)

    return {
        node: uses[node]
        for node in graph.ancestors(nest.nodes, nest.in_memory)
        if isinstance(node, Reduce) and node in uses and not at_most(product(node.extents), _SHORT)
        if all(can_hoist(node, at) for at in uses[node])
    }


def _reads_abreast(nest: Nest, uses: dict[Reduce, list[Sizes]]) -> bool:
    """Whether neighbouring results are made of neighbouring elements, at every step."""
    reduced = symbols_of(*(axis for node in uses for axis in node.reduction_axes))
    elements = [(node, at) for node in uses for at in uses[node]]
    return any(
        symbolic.split_linear(offset, symbolic.as_atom(nest.index[-1]))[0] == 1
        for offset in Footprint.of(elements, nest.in_memory).offsets
        if symbols_of(offset) & reduced
    )


def _is_known_beforehand(at: Sizes, index: Sizes) -> bool:
    """Whether a position depends on no other loop, and on no data."""
    return all(s.high is None and s.origin is None for s in symbols_of(*at) - symbols_of(*index))


def _is_in_range(node: Node, at: Sizes) -> bool:
    return all(at_most(0, i) and at_most(i, n - 1) for i, n in zip(at, node.shape, strict=True))


def schedule(launcher: Launcher, nest: Nest, rows: Rows) -> None:
    (_schedule_rows if rows.is_along else _schedule_columns)(launcher, nest, rows)


def _schedule_columns(launcher: Launcher, nest: Nest, rows: Rows) -> None:
    """Each team has a vector of results, and a block has several teams side by side."""
    lanes = nest.lanes(nest.groups())
    abreast = max(WARP // lanes, _LEAST_ABREAST)
    if isinstance(vectors := product(nest.shape) // lanes, int):
        abreast = min(abreast, next_power_of_two(vectors))
    _emit(launcher, nest, rows, THREADS // abreast, abreast, lanes)


def _schedule_rows(launcher: Launcher, nest: Nest, rows: Rows) -> None:
    """A team grows with its row. If the length is not known, the launcher picks one of two."""
    lengths = [product(nest.shape[rows.axes :]), *(product(node.extents) for node in rows.nodes)]
    longest = symbolic.maximum(*lengths)
    if isinstance(longest, int):
        vectors = longest // nest.lanes([(longest,)])
        size = next_power_of_two(max(-(-vectors // _VECTORS_EACH), min(vectors, WARP)))
        return _emit(launcher, nest, rows, min(size, THREADS))
    for size, condition in ((WARP, _LONG_ROW - 1 - longest), (THREADS, longest - _LONG_ROW)):
        with launcher.code.if_nonnegative(condition):
            _emit(launcher, nest, rows, size)


def _emit(
    launcher: Launcher, nest: Nest, rows: Rows, size: int, stride: int = 1, row_lanes: int = 1
) -> None:
    """`size` and `stride` are those of a `Team`, which takes `row_lanes` rows at once."""
    outer, inner = nest.groups(slice(rows.axes)), nest.groups(slice(rows.axes, None))
    count, teams = product(nest.shape[: rows.axes]) // row_lanes, THREADS // size
    length, lanes = product(nest.shape[rows.axes :]), nest.lanes(inner)
    blocks = ceildiv(count, teams) * symbolic.minimum(length, 1)  # none if rows are empty
    schedule = "rows" if rows.is_along else "columns"
    with launcher.grid(schedule, nest.nodes, blocks, THREADS) as thread:
        team = Team(thread, size, stride)
        position = thread.block * teams + team.number
        row = thread.vector_at(thread.clamped(position, count), outer, row_lanes)
        for node, index in _in_order(nest, (*row, *nest.index[rows.axes :]), rows.nodes):
            thread.provide(node, index, team.reduce(node, index, nest.moved))

        def store(column: Size, spare: Size, _: Carried) -> Carried:
            with thread.code.if_nonnegative(spare):
                thread.store(nest.at((*row, *thread.vector_at(column, inner, lanes))))
            return []

        with thread.code.if_nonnegative(count - 1 - position):
            team.share(length // lanes, store, [])


def _in_order(nest: Nest, index: Sizes, nodes: Sequence[Reduce]) -> list[tuple[Reduce, Sizes]]:
    needed: list[tuple[Node, Sizes]] = list(graph.elements_needed(nest.at(index), nest.in_memory))
    return [(node, at) for node in nodes for other, at in needed if other is node]
