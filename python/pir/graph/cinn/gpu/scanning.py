"""Running totals: a thread for each line, or blocks that share a line."""

from collections.abc import Callable
from dataclasses import dataclass

from pir.graph.cinn.gpu.lines import SHORT, TEAM, Lines
from pir.graph.core.imperative import Buffer, Variable, as_index, by_size, parallel, span
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor
from pir.ir.control import when
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, constant
from pir.symbolic import ceildiv, maximum, minimum, product

_RUN = 7  # neighbours that one thread scans. An odd number keeps threads in different banks
_TILE = TEAM * _RUN
_MANY_LINES = 4096  # which keep a GPU busy with a thread each
_SECTOR = 8  # neighbouring lines, whose elements fill what a GPU reads at once


@dataclass(frozen=True)
class Scanner:
    x: Tensor
    out: Buffer
    axis: int
    dtype: DType  # of the totals
    identity: float
    combine: Callable[[Scalar, Scalar], Scalar]

    def in_order(self) -> None:
        for (line,) in parallel([self._lines.count]):
            total = Variable(self._nothing())
            for i in span(self._lines.length):
                total.value = self.combine(total.value, self._read(line, i))
                self.out[self._lines.index(line, i)] = total.value

    def in_any_order(self) -> None:
        neighbours = product(self.x.shape[self.axis + 1 :])
        are_many = minimum(self._lines.count - _MANY_LINES, neighbours - _SECTOR)
        by_size(maximum(SHORT - self._lines.length, are_many), self.in_order, self._in_segments)

    @property
    def _lines(self) -> Lines:
        return Lines(self.x.shape, [self.axis])

    def _nothing(self) -> Scalar:
        return constant(self.identity, self.dtype)

    def _read(self, line: Scalar, i: Scalar) -> Scalar:
        return extract(self.x, self._lines.index(line, i)).astype(self.dtype)

    def _in_segments(self) -> None:
        """A first launch totals each segment of a line, so that the second can start anywhere.

        There are no more segments than a team has members.
        """
        count, length = self._lines.count, self._lines.length
        stride = _TILE * ceildiv(length, _TILE * TEAM)
        segments = ceildiv(length, stride)
        sums = Buffer([count, segments], self.dtype)
        for line, segment in parallel([count, segments - 1]):
            totals = _Totals(self)
            for (member,) in parallel([TEAM]):
                total = Variable(self._nothing())
                for i in span(stride, member, TEAM):
                    element = self._read(line, segment * as_index(stride) + i)
                    total.value = self.combine(total.value, element)
                totals[member] = total.value
            sums[line, segment] = totals.scan()
        for line, segment in parallel([count, segments]):
            totals, tile = _Totals(self), Buffer([_TILE], self.dtype)
            before, start = Variable(self._nothing()), segment * as_index(stride)
            with when(segment > 0):
                for (member,) in parallel([TEAM]):
                    earlier = sums[line, member.minimum(segment - 1)]
                    totals[member] = (member < segment).select(earlier, self._nothing())
                before.value = totals.scan()
            rest = as_index(length) - start
            for done in span(rest.minimum(as_index(stride)), step=_TILE):
                size = (rest - done).minimum(_TILE)
                before.value = self._scan_tile(line, start + done, size, before.value, tile, totals)

    def _scan_tile(
        self,
        line: Scalar,
        start: Scalar,
        size: Scalar,
        before: Scalar,
        tile: Buffer,
        totals: "_Totals",
    ) -> Scalar:
        """Gives the total at the tile's end, from the one at its start."""
        for (i,) in parallel([_TILE]):
            tile[i] = self._nothing()
            with when(i < size):
                tile[i] = self._read(line, start + i)
        for (member,) in parallel([TEAM]):
            running = self._nothing()
            for step in range(_RUN):
                place = member * _RUN + step
                tile[place] = running = self.combine(running, tile[place])
            totals[member] = running
        whole = totals.scan()
        for (i,) in parallel([size]):
            earlier = self.combine(before, totals[(i / _RUN - 1).maximum(0)])
            total = self.combine((i < _RUN).select(before, earlier), tile[i])
            self.out[self._lines.index(line, start + i)] = total
        return self.combine(before, whole)


class _Totals:
    """A number for each member of a team."""

    def __init__(self, scanner: Scanner) -> None:
        self._sides, self._combine = Buffer([2, TEAM], scanner.dtype), scanner.combine

    def __getitem__(self, member: Scalar | int) -> Scalar:
        return self._sides[0, member]

    def __setitem__(self, member: Scalar, value: Scalar) -> None:
        self._sides[0, member] = value

    def scan(self) -> Scalar:
        """Hillis and Steele's, whose even number of rounds ends on side 0. Gives the last total."""
        for level in span((TEAM - 1).bit_length()):
            for (member,) in parallel([TEAM]):
                partner, own = member - (as_index(1) << level), self._sides[level & 1, member]
                both = self._combine(self._sides[level & 1, partner.maximum(0)], own)
                self._sides[~level & 1, member] = (partner < 0).select(own, both)
        return self[TEAM - 1]
