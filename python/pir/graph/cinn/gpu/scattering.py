"""Scatters whose updates to one place give what they would give in row-major order."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from pir.graph.cinn.gpu.lines import SHORT, Lines
from pir.graph.cinn.gpu.sorting import SortedRows
from pir.graph.core.imperative import (
    Buffer,
    Index,
    Variable,
    as_index,
    bisect,
    by_size,
    parallel,
    span,
)
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar

# On integers, these give the same in any order.
_ATOMIC_KINDS = {"sum": "addi", "max": "maxs", "min": "mins"}


@dataclass(frozen=True)
class Scatterer:
    """Only the updates of one line, which differ along `axes` alone, can share a target."""

    out: Buffer
    updates: Tensor
    axes: Collection[int]
    kind: str
    target_of: Callable[[Index], Index]
    updated: Callable[[Scalar, Scalar], Scalar]  # an element, from its old value and an update

    def run(self) -> None:
        if self.kind in _ATOMIC_KINDS and self.out.dtype in (dtypes.int32, dtypes.int64):
            return self._atomically()
        for_long_lines = self._by_election if self.kind == "assign" else self._by_sorting
        by_size(SHORT - self._lines.length, self._in_order, for_long_lines)

    @property
    def _lines(self) -> Lines:
        return Lines(self.updates.shape, self.axes)

    def _atomically(self) -> None:
        for source in parallel(self.updates.shape):
            update = extract(self.updates, source)
            self.out.update_atomically(self.target_of(source), _ATOMIC_KINDS[self.kind], update)

    def _in_order(self) -> None:
        for (line,) in parallel([self._lines.count]):
            for i in span(self._lines.length):
                target = self.target_of(source := self._lines.index(line, i))
                self.out[target] = self.updated(self.out[target], extract(self.updates, source))

    def _by_election(self) -> None:
        """Each place learns which of its updates is the last, and only that one is written."""
        last = Buffer(self.out.shape, dtypes.int32)
        for target in parallel(last.shape):
            last[target] = 0
        for source in parallel(self.updates.shape):
            last.update_atomically(self.target_of(source), "maxs", self._lines.position(source))
        for source in parallel(self.updates.shape):
            target = self.target_of(source)
            with when(last[target].astype(dtypes.index).equals(self._lines.position(source))):
                self.out[target] = extract(self.updates, source)

    def _by_sorting(self) -> None:
        """A stable sort by target lines up the updates of each place, for one thread to apply."""
        lines, places = self._lines, Lines(self.out.shape, self.axes)

        def place_of(line: Scalar, i: Scalar) -> Scalar:
            return places.position(self.target_of(lines.index(line, i))).astype(dtypes.int32)

        order = SortedRows(lines.count, lines.length, lines.length, dtypes.int32, place_of)

        def apply_from(line: Scalar, first: Scalar, place: Scalar) -> None:
            end = bisect(first, as_index(lines.length), lambda i: order.key(line, i).equals(place))
            target = self.target_of(lines.index(line, order.position(line, first)))
            element = Variable(self.out[target])
            for rank in span(end, first):
                update = extract(self.updates, lines.index(line, order.position(line, rank)))
                element.value = self.updated(element.value, update)
            self.out[target] = element.value

        for line, rank in parallel([lines.count, lines.length]):
            place, previous = order.key(line, rank), order.key(line, (rank - 1).maximum(0))
            with when(rank.equals(0) | place.differs(previous)):
                apply_from(line, rank, place)
