"""Paddle's tensor arrays, as pairs of ordinary tensors. The IR has no type for them."""

from __future__ import annotations

from dataclasses import dataclass

from pir.errors import check
from pir.formats.paddle.graph import TensorType
from pir.formats.paddle.tensor_types import join, type_of
from pir.graph.core.branching import branch
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.symbolic import Size

_END = 2**62  # of a slice that is open at the end


@dataclass(frozen=True)
class Array:
    """Tensors of one dtype and rank, and of any sizes. Every change makes a new array."""

    element: TensorType  # what the tensors have in common
    data: Tensor  # all their elements
    table: Tensor  # a row for each: the number of its elements, its shape, and where it ends
    is_new: bool = False  # nothing was written, so `element` is only what the file declares

    @classmethod
    def new(cls, element: TensorType) -> Array:
        table = pd.full([0, 2 + len(element.shape)], 0, dtypes.int64)
        return cls(element, pd.full([0], 0, element.dtype), table, is_new=True)

    def length(self) -> Tensor:
        return _cut(pd.shape64(self.table), 0, 1)

    def read(self, index: Tensor) -> Tensor:
        index = self._position(index)
        count = pd.gather(_column(self.table, 0), index)
        data = pd.gather(self.data, self._offset(index) + _places(count))
        return pd.reshape(data, self._shape(index))

    def write(self, index: Tensor, x: Tensor) -> Array:
        """Replaces a tensor, or appends one."""
        old, index = Array.new(type_of(x)) if self.is_new else self, _as_index(index)
        element = join(old.element, type_of(x), "the tensors of an array")
        data = pd.reshape(x, [-1])
        count, sizes = pd.shape64(data), pd.shape64(x)

        def row(start: Tensor) -> Tensor:
            return pd.unsqueeze(pd.concat([count, sizes, start + count]), [0])

        def append() -> list[Tensor]:
            return [pd.concat([old.data, data]), pd.concat([old.table, row(pd.shape64(old.data))])]

        def overwrite() -> list[Tensor]:
            start = old._offset(index)
            return [_assigned(old.data, start, data), _assigned(old.table, index, row(start))]

        def splice() -> list[Tensor]:
            return old._splice(index, [data], [row(count)])

        def replace() -> list[Tensor]:
            fits = pd.equal(pd.gather(_column(old.table, 0), index), count)
            return branch(fits, overwrite, splice)

        if index.data is not None and index.data.item() == old.table.shape[0]:
            new_data, table = append()
            return Array(element, new_data, table)
        _require(pd.logical_and(index >= 0, index <= old.length()))
        if isinstance(old.table.shape[0], int):  # so no loop has filled it
            new_data, table = splice()
        else:  # a loop mostly appends or overwrites, which can happen in place
            new_data, table = branch(pd.equal(index, old.length()), append, replace)
        return Array(element, new_data, table)

    def pop(self, index: Tensor) -> tuple[Array, Tensor]:
        position = self._position(index)

        def drop_last() -> list[Tensor]:
            return [_cut(self.data, 0, self._offset(position)), _cut(self.table, 0, position)]

        def splice() -> list[Tensor]:
            return self._splice(position, [], [])

        if isinstance(self.table.shape[0], int):
            data, table = splice()
        else:
            data, table = branch(pd.equal(position + 1, self.length()), drop_last, splice)
        return Array(self.element, data, table), self.read(index)

    def slice(self, start: Tensor, end: Tensor) -> Array:
        start, end = _as_index(start), _as_index(end)
        data = _cut(self.data, self._offset(start), self._offset(end))
        return Array(self.element, data, _with_new_ends(_cut(self.table, start, end)))

    def stack(self, axis: int) -> Tensor:
        rank = len(self.element.shape)
        order = list(range(1, rank + 1))
        order.insert(_axis(axis, rank + 1), 0)
        self._require_equal_columns(1)
        return pd.transpose(pd.reshape(self.data, (self.length(), *self._first_shape())), order)

    def concat(self, axis: int) -> Tensor:
        """The tensors may differ in size only along axis 0, and only if that is the axis."""
        if axis := _axis(axis, len(self.element.shape)):
            return pd.flatten(self.stack(axis), axis, axis + 1)
        self._require_equal_columns(2)
        return pd.reshape(self.data, (pd.sum(self.sizes(0)), *self._first_shape()[1:]))

    def sizes(self, axis: int) -> Tensor:
        """The size of each tensor along an axis."""
        return _column(self.table, 1 + _axis(axis, len(self.element.shape)))

    def _first_shape(self) -> tuple[Tensor | int, ...]:
        return self._shape(self._position(known([0], dtypes.int64)))

    def _shape(self, index: Tensor) -> tuple[Tensor | int, ...]:
        row = pd.gather(self.table, index)
        sizes = enumerate(self.element.shape, 1)
        return tuple(s if s >= 0 else pd.sum(_column(row, column)) for column, s in sizes)

    def _offset(self, index: Tensor) -> Tensor:
        """The number of elements before a tensor."""
        ends = pd.concat([known([0], dtypes.int64), _column(self.table, self.table.shape[1] - 1)])
        return pd.gather(
            ends, pd.minimum(pd.maximum(index, known([0], dtypes.int64)), self.length())
        )

    def _position(self, index: Tensor) -> Tensor:
        """The index, made non-negative if it counts from the end."""
        index, length = _as_index(index), self.length()
        index = pd.where(index < 0, index + length, index)
        _require(pd.logical_and(index >= 0, index < length))
        return index

    def _splice(self, index: Tensor, data: list[Tensor], rows: list[Tensor]) -> list[Tensor]:
        """The data and the table with one tensor, or none, at the index, which may be the end."""
        before, after = self._offset(index), self._offset(index + 1)
        count = self.length()
        if rows:
            places = _places(pd.maximum(count, index + 1))
            sources = pd.where(places == index, count, places)
        else:
            places = _places(count - 1)
            sources = pd.where(places < index, places, places + 1)
        return [
            pd.concat([_cut(self.data, 0, before), *data, _cut(self.data, after, _END)]),
            _with_new_ends(pd.gather(pd.concat([self.table, *rows]), sources)),
        ]

    def _require_equal_columns(self, first: int) -> None:
        for column, size in enumerate(self.element.shape, 1):
            if column >= first and size < 0:
                sizes = _column(self.table, column)
                _require(pd.equal(pd.min(sizes), pd.max(sizes)))


def _cut(x: Tensor, start: Tensor | int, end: Tensor | int) -> Tensor:
    return pd.slice(x, [0], [start], [end])


def _assigned(x: Tensor, start: Tensor, part: Tensor) -> Tensor:
    places = start + _places(_cut(pd.shape64(part), 0, 1))
    return pd.index_put(x, [places], part)


def _with_new_ends(table: Tensor) -> Tensor:
    return pd.concat([table[:, :-1], pd.cumsum(table[:, :1], 0)], 1)


def _places(count: Tensor) -> Tensor:
    """arange(count), to gather with. A slice with unknown bounds would give ever longer sizes."""
    return pd.arange(known([0], dtypes.int64), count, known([1], dtypes.int64), dtypes.int64)


def _column(table: Tensor, column: Size) -> Tensor:
    return pd.slice(table, [1], [column], [column + 1], decrease_axis=[1])


def _as_index(index: Tensor) -> Tensor:
    return pd.reshape(index.astype(dtypes.int64), [1])


def _axis(axis: int, rank: int) -> int:
    check(-rank <= axis < rank, f"axis {axis} is out of range for tensors of rank {rank}")
    return axis % rank


def _require(holds: Tensor) -> None:
    pd["assert"](holds, [])
