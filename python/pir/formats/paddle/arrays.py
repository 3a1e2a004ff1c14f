"""Paddle's tensor arrays, as pairs of ordinary tensors. The IR has no type for them."""

from __future__ import annotations

from dataclasses import dataclass

from pir.errors import check
from pir.formats.paddle.graph import TensorType
from pir.formats.paddle.tensor_types import join, type_of
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes

_END = 2**62  # of a slice that is open at the end


@dataclass(frozen=True)
class Array:
    """Tensors of one dtype and rank, and of any sizes. Every change makes a new array."""

    element: TensorType  # what the tensors have in common
    data: Tensor  # all their elements
    table: Tensor  # a row for each: the number of its elements, then its shape
    is_new: bool = False  # nothing was written, so `element` is only what the file declares

    @classmethod
    def new(cls, element: TensorType) -> Array:
        table = pd.full([0, 1 + len(element.shape)], 0, dtypes.int64)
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
        row = pd.unsqueeze(pd.concat([pd.shape64(data), pd.shape64(x)]), [0])
        if index.data is not None and index.data.item() == old.table.shape[0]:
            return Array(element, pd.concat([old.data, data]), pd.concat([old.table, row]))
        _require(pd.logical_and(index >= 0, index <= old.length()))
        return old._splice(index, element, [data], [row])

    def pop(self, index: Tensor) -> tuple[Array, Tensor]:
        return self._splice(self._position(index), self.element, [], []), self.read(index)

    def slice(self, start: Tensor, end: Tensor) -> Array:
        start, end = _as_index(start), _as_index(end)
        data = _cut(self.data, self._offset(start), self._offset(end))
        return Array(self.element, data, _cut(self.table, start, end))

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
        is_before = _places(self.length()) < index
        return pd.sum(_column(self.table, 0) * is_before.astype(dtypes.int64), [0], keepdim=True)

    def _position(self, index: Tensor) -> Tensor:
        """The index, made non-negative if it counts from the end."""
        index, length = _as_index(index), self.length()
        index = pd.where(index < 0, index + length, index)
        _require(pd.logical_and(index >= 0, index < length))
        return index

    def _splice(
        self, index: Tensor, element: TensorType, data: list[Tensor], rows: list[Tensor]
    ) -> Array:
        """Puts one tensor, or none, in the place of that at the index, which may be the end."""
        before, after = self._offset(index), self._offset(index + 1)
        count = self.length()
        if rows:
            places = _places(pd.maximum(count, index + 1))
            sources = pd.where(places == index, count, places)
        else:
            places = _places(count - 1)
            sources = pd.where(places < index, places, places + 1)
        return Array(
            element,
            pd.concat([_cut(self.data, 0, before), *data, _cut(self.data, after, _END)]),
            pd.gather(pd.concat([self.table, *rows]), sources),
        )

    def _require_equal_columns(self, first: int) -> None:
        for column, size in enumerate(self.element.shape, 1):
            if column >= first and size < 0:
                sizes = _column(self.table, column)
                _require(pd.equal(pd.min(sizes), pd.max(sizes)))


def _cut(x: Tensor, start: Tensor | int, end: Tensor | int) -> Tensor:
    return pd.slice(x, [0], [start], [end])


def _places(count: Tensor) -> Tensor:
    """arange(count), to gather with. A slice with unknown bounds would give ever longer sizes."""
    return pd.arange(known([0], dtypes.int64), count, known([1], dtypes.int64), dtypes.int64)


def _column(table: Tensor, column: int) -> Tensor:
    return pd.slice(table, [1], [column], [column + 1], decrease_axis=[1])


def _as_index(index: Tensor) -> Tensor:
    return pd.reshape(index.astype(dtypes.int64), [1])


def _axis(axis: int, rank: int) -> int:
    check(-rank <= axis < rank, f"axis {axis} is out of range for tensors of rank {rank}")
    return axis % rank


def _require(holds: Tensor) -> None:
    pd["assert"](holds, [])
