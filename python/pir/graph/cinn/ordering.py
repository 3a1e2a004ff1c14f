"""Primitives that sort rows and search in them."""

import numpy as np
from mlir import ir

from pir.errors import check
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.core.imperative import (
    Buffer,
    Variable,
    as_index,
    downwards,
    grid,
    repeat_while,
    span,
)
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_at_least, require_same_shape
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Ints, Tensor
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar
from pir.symbolic import Size, Sizes


class Argsort(Primitive):
    """Keeps the best `count` elements so far in a heap: O(n log count), and O(n) as a rule."""

    kind = Kind.OPAQUE

    def infer(self, x: Tensor, count: Sizes) -> Tensor:
        check(x.rank and len(count) == 1, "needs an axis to sort along, and one count")
        require_at_least(count[0], 0, "cannot take {0} elements")
        require_at_least(x.shape[-1], count[0], "cannot take {1} elements of {0}")
        return Tensor((*x.shape[:-1], *count), dtypes.int64)

    def evaluate(self, x: np.ndarray, count: Ints, descending: bool) -> np.ndarray:
        x = x.astype(dtypes.as_dtype(x.dtype).widened.numpy)
        if descending:  # read backwards twice, so that ties keep their order
            order = x.shape[-1] - 1 - np.argsort(x[..., ::-1], stable=True)[..., ::-1]
        else:
            order = np.argsort(x, stable=True)
        return order[..., : count[0]]

    def lower(self, out: Tensor, x: Tensor, descending: bool) -> ir.Value:
        result, heap = Buffer(out.shape, out.dtype), _Heap(out.shape[-1])
        count = as_index(out.shape[-1])

        def key(*index: Scalar) -> Scalar:
            rank = _sort_key(extract(x, index))
            return ~rank if descending else rank

        with when(count > 0):
            for row in grid(x.shape[:-1]):
                for i in downwards(count):
                    heap.sink(i, key(*row, i), i, count)
                for i in span(x.shape[-1], start=count):
                    with when((new := key(*row, i)) < heap.keys[0]):
                        heap.sink(as_index(0), new, i, count)
                for last in downwards(count):
                    result[*row, last] = heap.pop(last)
        return result.finish()

    def to_pd(self, x: Tensor, count: Sizes, descending: bool) -> Tensor:
        _, order = pd.argsort(x, -1, descending, stable=True)
        return order if count == x.shape[-1:] else pd.slice(order, [x.rank - 1], [0], count)


class Lexsort(Primitive):
    """Sorts by each column in turn, from the last. Ties keep the order that the later ones gave."""

    kind = Kind.OPAQUE

    def infer(self, rows: Tensor) -> Tensor:
        check(rows.rank == 2, f"needs a matrix, not {rows}")
        return Tensor(rows.shape[:1], dtypes.int64)

    def lower(self, out: Tensor, rows: Tensor) -> ir.Value:
        order, before = Buffer(out.shape, out.dtype), Buffer(out.shape, dtypes.index)
        heap, count = _Heap(out.size), as_index(out.size)
        for i in span(count):
            order[i] = i
        for column in downwards(rows.shape[1]):
            for i in downwards(count):
                before[i] = order[i]
                heap.sink(i, _sort_key(extract(rows, [before[i], column])), i, count)
            for last in downwards(count):
                order[last] = before[heap.pop(last)]
        return order.finish()

    def to_pd(self, rows: Tensor) -> Tensor:
        _, _, ranks, _ = pd.unique(rows, True, True, True, [0])
        return pd.argsort(ranks, stable=True)[1]


def _sort_key(element: Scalar) -> Scalar:
    """An int64 that orders as the element does. The zeros are equal, and so are all NaNs."""
    if not element.dtype.is_float:
        return element.astype(dtypes.int64)
    number = element.astype(dtypes.float64)
    magnitude = number.apply("math.absf").convert("bitcast", dtypes.int64)
    signed = (number < 0).select(-magnitude, magnitude)
    return number.equals(number).select(signed, dtypes.int64.highest)


class _Heap:
    """A binary heap of (key, position) with the largest pair on top."""

    def __init__(self, capacity: Size) -> None:
        self.keys = Buffer([capacity], dtypes.int64)
        self.positions = Buffer([capacity], dtypes.index)

    def sink(self, start: Scalar, key: Scalar, position: Scalar, length: Scalar) -> None:
        """Fills the hole at `start` with a pair, which sinks among `length` entries."""
        hole, end = Variable(start), Variable(length)
        with repeat_while(lambda: 2 * hole.value + 1 < end.value):
            left = 2 * hole.value + 1
            right = (left + 1).minimum(length - 1)
            child = self._exceeds(right, self.keys[left], self.positions[left]).select(right, left)
            rises = self._exceeds(child, key, position)
            with when(rises):
                self.keys[hole.value] = self.keys[child]
                self.positions[hole.value] = self.positions[child]
                hole.value = child
            end.value = rises.select(length, 0)
        self.keys[hole.value], self.positions[hole.value] = key, position

    def pop(self, last: Scalar) -> Scalar:
        """Takes the top off a heap that ends with the entry `last`, and gives its position."""
        top = self.positions[0]
        self.sink(as_index(0), self.keys[last], self.positions[last], last)
        return top

    def _exceeds(self, entry: Scalar, key: Scalar, position: Scalar) -> Scalar:
        own = self.keys[entry]
        return (own > key) | (own.equals(key) & (self.positions[entry] > position))


class Search(Primitive):
    kind = Kind.OPAQUE

    def infer(self, rows: Tensor, values: Tensor) -> Tensor:
        check(rows.rank in (1, values.rank or 1), f"cannot look for {values} in {rows}")
        check(rows.dtype is values.dtype, "needs operands of one dtype")
        if rows.rank > 1:
            require_same_shape(rows.shape[:-1], values.shape[:-1], "the rows and the values")
        return Tensor(values.shape, dtypes.int64)

    def lower(self, out: Tensor, rows: Tensor, values: Tensor, right: bool) -> ir.Value:
        result = Buffer(out.shape, out.dtype)

        def bisect(row: tuple[Scalar, ...], value: Scalar) -> Scalar:
            low, high = Variable(as_index(0)), Variable(as_index(rows.shape[-1]))
            with repeat_while(lambda: low.value < high.value):
                middle = (low.value + high.value) >> 1
                element = extract(rows, [*row, middle]).astype(value.dtype)
                is_before = element <= value if right else element < value
                low.value = is_before.select(middle + 1, low.value)
                high.value = is_before.select(high.value, middle)
            return low.value

        for index in grid(values.shape):
            value = extract(values, index).astype(values.dtype.widened)
            result[index] = bisect(index[: rows.rank - 1], value)
        return result.finish()

    def to_pd(self, rows: Tensor, values: Tensor, right: bool) -> Tensor:
        if not values.dtype.is_float:
            return pd.searchsorted(rows, values, right=right)
        # Paddle sends every value that is not finite to the end, so this counts instead.
        row, value = pd.unsqueeze(rows, [-2]) if values.rank else rows, pd.unsqueeze(values, [-1])
        return pd.sum(row <= value if right else row < value, [-1])
