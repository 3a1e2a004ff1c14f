"""Two ways for a block to multiply tiles, with the totals spread over its threads' registers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import product

from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar
from pir.kernel.core.code import Carried
from pir.kernel.core.vectors import lanes_of, vector_of
from pir.kernel.cuda import instructions
from pir.kernel.cuda.instructions import WARP
from pir.kernel.cuda.thread import Thread
from pir.kernel.cuda.tiles import WIDE_PADDING, Tile
from pir.symbolic import Size

_QUAD = 4  # elements that a thread reads from a tile at once


class Multiplier(ABC):
    def __init__(self, thread: Thread, left: Tile, right: Tile) -> None:
        self.thread, self.left, self.right = thread, left, right
        self.dtype = left.array.dtype.widened  # of the totals

    @abstractmethod
    def zeros(self) -> Carried: ...

    @abstractmethod
    def rows(self) -> list[Size]:
        """The row of each of the totals."""

    @abstractmethod
    def multiply(self, totals: Carried, slot: Size = 0) -> Carried: ...

    @abstractmethod
    def pieces(self, totals: Carried) -> Iterator[tuple[Size, Size, Scalar]]:
        """The totals as vectors of adjacent columns, with the row and column where each starts."""

    def allocate_result(self) -> Tile:
        shape = self.left.lines, self.right.lines
        return Tile.allocate(self.thread, self.dtype, shape, padding=WIDE_PADDING)

    def store_totals(self, totals: Carried, result: Tile) -> None:
        for row, column, piece in self.pieces(totals):
            result.array.store(result.offset(row, column), piece)


def uses_tensor_cores(dtype: DType, tf32: bool) -> bool:
    return dtype.bytes == 2 or (tf32 and dtype is dtypes.float32)


def multiplier_for(thread: Thread, left: Tile, right: Tile, tf32: bool) -> Multiplier:
    kind = TensorCores if uses_tensor_cores(left.array.dtype, tf32) else OuterProducts
    return kind(thread, left, right)


class OuterProducts(Multiplier):
    """Each thread has a few rows by a few columns, and adds one outer product after the other."""

    def __init__(self, thread: Thread, left: Tile, right: Tile) -> None:
        super().__init__(thread, left, right)
        abreast = min(right.lines // _QUAD, WARP // 2)
        self._rows = _quads(left, thread.number // abreast, thread.threads // abreast)
        self._columns = _quads(right, thread.number % abreast, abreast)

    def zeros(self) -> Carried:
        return [self.thread.code.constant(0, self.dtype, _QUAD)] * len(self.rows())

    def rows(self) -> list[Size]:
        return [row for quad in self._rows for row in quad for _ in self._columns]

    def multiply(self, totals: Carried, slot: Size = 0) -> Carried:
        left, right = self.left.slot(slot), self.right.slot(slot)
        with self.thread.code.range(0, left.depth // _QUAD, totals, unroll=2) as loop:
            first = loop.index * _QUAD
            rows = zip(*(_read(left, quad, first) for quad in self._rows), strict=True)
            columns = zip(*(_read(right, quad, first) for quad in self._columns), strict=True)
            for down, across in zip(rows, columns, strict=True):  # a step along the depth
                factors = [x.splat(_QUAD) for quad in down for x in lanes_of(quad)]
                pairs = zip(product(factors, across), loop.carried, strict=True)
                loop.carried = [x.apply("llvm.intr.fmuladd", y, total) for (x, y), total in pairs]
        return loop.carried

    def pieces(self, totals: Carried) -> Iterator[tuple[Size, Size, Scalar]]:
        quads = self._columns * (len(totals) // len(self._columns))
        for row, columns, total in zip(self.rows(), quads, totals, strict=True):
            parts = lanes_of(total) if self.right.is_along_depth else [total]
            yield from ((row, column, part) for column, part in zip(columns, parts, strict=False))


def _quads(tile: Tile, member: Size, members: int) -> list[list[Size]]:
    """A thread's lines, chosen so that what its neighbours read with it lies in other banks."""
    starts = range(0, tile.lines, members * _QUAD)
    if tile.is_along_depth:
        return [[start + i * members + member for i in range(_QUAD)] for start in starts]
    return [[start + member * _QUAD + i for i in range(_QUAD)] for start in starts]


def _read(tile: Tile, lines: list[Size], first: Size) -> list[Scalar]:
    """For each of four steps, a vector of the four lines' elements."""
    if not tile.is_along_depth:
        return [tile.array.load(tile.offset(lines[0], first + i), _QUAD) for i in range(_QUAD)]
    by_line = [lanes_of(tile.array.load(tile.offset(line, first), _QUAD)) for line in lines]
    return [vector_of(elements) for elements in zip(*by_line, strict=True)]


class TensorCores(Multiplier):
    """Each warp has a quarter of the tile, as the 16 x 8 results of `mma.m16n8k16` or `k8`.

    A register of a fragment is a part of a matrix of 8 lines, each 16 bytes deep. Four neighbours
    share a line, and each holds 4 bytes of it. Of the results, each holds two adjacent columns.
    """

    def __init__(self, thread: Thread, left: Tile, right: Tile) -> None:
        super().__init__(thread, left, right)
        warp, self._lane = thread.number // WARP, thread.number % WARP
        height, width = left.lines * 2 * WARP // thread.threads, right.lines // 2
        self._rows = [warp // 2 * height + row for row in range(0, height, 16)]
        self._columns = [warp % 2 * width + column for column in range(0, width, 8)]

    def zeros(self) -> Carried:
        return [self.thread.code.constant(0, self.dtype)] * len(self.rows())

    def rows(self) -> list[Size]:
        return [row for row, _ in self._places()]

    def multiply(self, totals: Carried, slot: Size = 0) -> Carried:
        left, right = self.left.slot(slot), self.right.slot(slot)
        dtype = left.array.dtype
        for step in range(0, left.depth, instructions.mma_depth(dtype)):
            down = [self._fragment(left, row, step, lines_first=True) for row in self._rows]
            both = [self._fragment(right, c, step, lines_first=False) for c in self._columns[::2]]
            across = [half for each in both for half in (each[:2], each[2:])]
            sums: Carried = []
            for i, (x, y) in enumerate(product(down, across)):
                sums += instructions.mma(dtype, x, y, totals[4 * i : 4 * i + 4])
            totals = sums
        return totals

    def pieces(self, totals: Carried) -> Iterator[tuple[Size, Size, Scalar]]:
        for i, (row, column) in list(enumerate(self._places()))[::2]:
            yield row, column, vector_of(totals[i : i + 2])

    def _places(self) -> list[tuple[Size, Size]]:
        """The row and column of each of the totals."""
        group, member = self._lane // 4, self._lane % 4
        return [
            (row + group + 8 * (i // 2), column + 2 * member + i % 2)
            for row in self._rows
            for column in self._columns
            for i in range(4)
        ]

    def _fragment(self, tile: Tile, line: Size, step: int, lines_first: bool) -> list[Scalar]:
        """The four registers that cover 16 lines by the depth of one `mma`.

        They are one fragment of A if `lines_first`, and otherwise two of B.
        """
        lane, half_depth = self._lane, instructions.mma_depth(tile.array.dtype) // 2

        def corner(register: Size) -> tuple[Size, Size]:
            low, high = register % 2, register // 2
            down, deep = (low, high) if lines_first else (high, low)
            return line + 8 * down, step + half_depth * deep

        if tile.array.dtype is dtypes.float32:
            offsets = (tile.offset(i + lane // 4, k + lane % 4) for i, k in map(corner, range(4)))
            return [instructions.to_tf32(tile.array.load(offset)) for offset in offsets]
        row = tile.offset(*corner(lane // 8)) + lane % 8 * tile.pitch
        return instructions.ldmatrix(tile.array.address(row), not tile.is_along_depth)
