"""A stable merge sort, in which each entry finds its own place by bisecting the other run.

A block sorts a tile in shared memory, and then each round of merges is a launch. A run keeps no
more entries than are wanted in the end, which makes the best few of a long row cheap.
"""

from collections.abc import Callable, Sequence

from pir.graph.cinn.gpu.lines import SHORT
from pir.graph.core.imperative import (
    Buffer,
    Index,
    Position,
    Variable,
    as_index,
    bisect,
    by_size,
    parallel,
    span,
)
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar
from pir.symbolic import Size, ceildiv

_TILE_LEVELS = 10
_TILE = 1 << _TILE_LEVELS


class SortedRows:
    """The `count` smallest of the `length` integer keys in each row, with their positions."""

    def __init__(
        self,
        rows: Size,
        length: Size,
        count: Size,
        dtype: DType,
        key_at: Callable[[Scalar, Scalar], Scalar],
    ) -> None:
        self._rows, self._length, self._count, self._key_at = rows, length, count, key_at
        self._entries = entries = _Entries([rows], length, dtype)
        by_size(SHORT - length, self._rank_by_counting, self._sort_tiles)
        rounds = (_levels(as_index(length)) - _TILE_LEVELS).maximum(0)

        def merge_tiles() -> None:
            for number in span(rounds):
                entries.merge(number & 1, number + _TILE_LEVELS, as_index(length), as_index(count))

        by_size(length - _TILE - 1, merge_tiles)
        self._side = rounds & 1

    def key(self, row: Scalar, rank: Scalar) -> Scalar:
        return self._entries.keys[self._side, row, rank]

    def position(self, row: Scalar, rank: Scalar) -> Scalar:
        return self._entries.positions[self._side, row, rank]

    def _rank_by_counting(self) -> None:
        for row, i in parallel([self._rows, self._length]):
            key, rank = self._key_at(row, i), Variable(as_index(0))
            for j in span(self._length):
                rank.value += _precedes(self._key_at(row, j), key, j < i).astype(dtypes.index)
            self._entries.put((0, row, rank.value), key, i)

    def _sort_tiles(self) -> None:
        for row, number in parallel([self._rows, ceildiv(self._length, _TILE)]):
            tile, start = _Entries([], _TILE, self._entries.keys.dtype), number * _TILE
            size, count = (as_index(self._length) - start).minimum(_TILE), as_index(self._count)
            for (i,) in parallel([size]):
                tile.put((0, i), self._key_at(row, start + i), start + i)
            for level in span(levels := _levels(size)):
                tile.merge(level & 1, level, size, count)
            for (i,) in parallel([size.minimum(count)]):
                at = levels & 1, i
                self._entries.put((0, row, start + i), tile.keys[at], tile.positions[at])


class _Entries:
    """Rows of keys and positions. A round of merges reads one side and writes the other."""

    def __init__(self, rows: Sequence[Size], length: Size, dtype: DType) -> None:
        self._rows, shape = rows, [2, *rows, length]
        self.keys, self.positions = Buffer(shape, dtype), Buffer(shape, dtypes.index)

    def put(self, index: tuple[Position, ...], key: Scalar, position: Scalar) -> None:
        self.keys[index], self.positions[index] = key, position

    def merge(self, side: Scalar, level: Scalar, length: Scalar, count: Scalar) -> None:
        """Joins pairs of runs that start 2**level apart, and have at most `count` entries each."""
        kept, runs = (as_index(1) << level).minimum(count), ((length - 1) >> level) + 1

        def move(row: Index, run: Scalar, offset: Scalar) -> None:
            at, other = (side, *row, (run << level) + offset), ((run ^ 1) << level).minimum(length)
            key, is_second = self.keys[at], (run & 1).differs(0)
            end = other + kept.minimum(length - other)
            found = bisect(
                other, end, lambda i: _precedes(self.keys[side, *row, i], key, is_second)
            )
            with when((rank := offset + found - other) < count):
                self.put((1 - side, *row, ((run & -2) << level) + rank), key, self.positions[at])

        for *row, run, offset in parallel([*self._rows, runs, kept]):
            with when((run << level) + offset < length):
                move(tuple(row), run, offset)


def _precedes(rival: Scalar, key: Scalar, wins_ties: Scalar) -> Scalar:
    return (rival < key) | (rival.equals(key) & wins_ties)


def _levels(length: Scalar) -> Scalar:
    """How many rounds of merges make one run of so many entries."""
    zeros = (length - 1).maximum(0).astype(dtypes.int64).apply("math.ctlz")
    return 64 - zeros.astype(dtypes.index)
