"""Tiles of matrices in shared memory, and how a block fills them."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mlir import ir

from pir import symbolic
from pir.ir.dtypes import DType
from pir.kernel.core import graph
from pir.kernel.core.buffers import lane_stride
from pir.kernel.core.code import width_of
from pir.kernel.core.footprint import Footprint
from pir.kernel.core.graph import Node, Pad
from pir.kernel.cuda import instructions
from pir.kernel.cuda.matrices import Matrix
from pir.kernel.cuda.memory import SharedArray, address
from pir.kernel.cuda.thread import Thread
from pir.runtime.gpu.requests import VECTOR_BYTES
from pir.symbolic import Size, Sizes, as_atom, is_nonnegative

WIDE_PADDING = 8  # elements, for a tile in which a warp goes to several places in each row

_LEAST_ASYNC_BYTES = 4


@dataclass(frozen=True)
class Tile:
    """Lines of some depth. Its rows in memory are padded, which spreads them over the banks."""

    array: SharedArray
    lines: int
    depth: int
    is_along_depth: bool  # whether a line is contiguous
    pitch: int
    start: Size = 0

    @classmethod
    def allocate(
        cls,
        thread: Thread,
        dtype: DType,
        shape: tuple[int, int],
        is_along_depth: bool = True,
        slots: int = 1,
        padding: int = 0,
    ) -> Tile:
        rows, length = shape if is_along_depth else shape[::-1]
        default = VECTOR_BYTES // dtype.bytes if is_along_depth else WIDE_PADDING
        pitch = length + (padding or default)
        array = thread.allocate_shared(slots * rows * pitch, dtype)
        return cls(array, *shape, is_along_depth, pitch)

    def slot(self, number: Size) -> Tile:
        rows = self.lines if self.is_along_depth else self.depth
        return replace(self, start=number * rows * self.pitch)

    def offset(self, line: Size, step: Size) -> Size:
        row, position = (line, step) if self.is_along_depth else (step, line)
        return self.start + row * self.pitch + position


class Loader:
    """Brings parts of a matrix into a tile, which keeps the order that it has in global memory."""

    def __init__(
        self, thread: Thread, matrix: Matrix, batch: Size, shape: tuple[int, int], slots: int = 1
    ) -> None:
        self.thread, self.matrix, self.batch = thread, matrix, batch
        is_along_depth, self.lanes = self._widest_vectors()
        self.tile = Tile.allocate(thread, matrix.node.dtype, shape, is_along_depth, slots)

    def fill(self, first_line: Size, first_step: Size, slot: Size = 0) -> None:
        """Lines past the end repeat the last ones, and steps past the end are zeros."""
        thread, matrix, tile = self.thread, self.matrix, self.tile.slot(slot)
        across, along = (1, self.lanes) if tile.is_along_depth else (self.lanes, 1)

        def vector(start: Size, offset: Size, count: Size, lanes: int) -> Size:
            position = thread.clamped(start // lanes + offset, count // lanes)
            return position * lanes + thread.code.lane(lanes)

        def copy(position: Size) -> None:
            if tile.is_along_depth:
                line, step = symbolic.delinearize(position, (tile.lines, tile.depth // along))
            else:
                step, line = symbolic.delinearize(position, (tile.depth, tile.lines // across))
            index = matrix.index(
                self.batch,
                vector(first_line, line, matrix.lines, across),
                vector(first_step, step, matrix.depth, along),
            )
            spare = matrix.depth // along - 1 - first_step // along - step
            self._copy(index, tile.offset(line * across, step * along), spare)

        thread.distribute(tile.lines * tile.depth // self.lanes, copy)

    def _copy(self, index: Sizes, offset: Size, spare: Size) -> None:
        """One vector, by `cp.async` if it needs no computing. A negative `spare` makes it zeros."""
        code, array, node = self.thread.code, self.tile.array, self.matrix.node
        size = self.lanes * node.dtype.bytes
        located = self._locate(node, index) if size >= _LEAST_ASYNC_BYTES else None
        source, paddings = located or (None, [])
        conditions = [each for each in (spare, *paddings) if not is_nonnegative(each)]
        is_real = code.not_negative(conditions) if conditions else None
        if source is not None:
            instructions.copy_async(array.address(offset), source, size, is_real)
        else:
            value = code.splat(self.thread.get(node, index), self.lanes if self.lanes > 1 else None)
            array.store(offset, value if is_real is None else is_real.select(value, 0))

    def _locate(self, node: Node, index: Sizes) -> tuple[ir.Value, list[Size]] | None:
        """If the vector is a plain load: its address, and sizes that are negative in a padding."""
        thread, conditions = self.thread, []
        while node not in thread.buffers:
            if isinstance(node, Pad) and graph.number_of(node.fill) == 0:
                conditions += thread.conditions(node, index)
            elif not node.is_view or len(node.operands) > 1:
                return None
            node, index = node.reads(index)[0]
        buffer = thread.buffers[node]
        stride, first = lane_stride(buffer.offset(index))
        is_whole = self.lanes == 1 or (stride, first % self.lanes) == (1, 0)
        if not is_whole or width_of(*conditions) or not graph.is_data_independent(index):
            return None
        return address(thread.code, buffer.pointer, first, node.dtype), conditions

    def _widest_vectors(self) -> tuple[bool, int]:
        """Whether they lie along the depth, and their lanes."""
        matrix, lanes = self.matrix, VECTOR_BYTES // self.matrix.node.dtype.bytes

        def offsets(line: Size, step: Size) -> list[Size]:
            element = matrix.node, matrix.index(self.batch, line, step)
            return Footprint.of([element], self.thread.buffers).offsets

        def has_vectors(across: int, along: int) -> bool:
            if matrix.lines % across != 0 or matrix.depth % along != 0:
                return False
            counts = matrix.lines // across, matrix.depth // along
            (line, step), lane = graph.loop_indices("vector", counts), self.thread.code.lane
            found = offsets(line * across + lane(across), step * along + lane(along))
            return any((stride, at % lanes) == (1, 0) for stride, at in map(lane_stride, found))

        while lanes > 1:
            if (is_along_depth := has_vectors(1, lanes)) or has_vectors(lanes, 1):
                return is_along_depth, lanes
            lanes //= 2
        line, step = graph.loop_indices("element", (matrix.lines, matrix.depth))
        strides = (
            symbolic.split_linear(offset, as_atom(line))[0] for offset in offsets(line, step)
        )
        return 1 not in strides, 1
