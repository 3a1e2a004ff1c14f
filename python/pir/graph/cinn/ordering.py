"""Primitives that sort rows and search in them."""

from functools import partial

import numpy as np
from mlir import ir

from pir.errors import check
from pir.graph.cinn.gpu.lines import Lines
from pir.graph.cinn.gpu.sorting import SortedRows
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.sorter import Sorter, key_dtype, sort_key
from pir.graph.core.imperative import (
    Buffer,
    Index,
    as_index,
    bisect,
    downwards,
    extract_lanes,
    independent,
    parallel,
    span,
)
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_at_least, require_same_shape
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Ints, Tensor
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar
from pir.symbolic import Sizes


class Argsort(Primitive):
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
        result, length, count = Buffer(out.shape, out.dtype), x.shape[-1], out.shape[-1]

        def key_at(row: Index, i: Scalar, lanes: int | None = None) -> Scalar:
            key = sort_key(extract_lanes(x, (*row, i), lanes))
            return ~key if descending else key

        with when(as_index(count) > 0), independent(x.shape[:-1], length + 30 * count) as rows:
            sorter = Sorter(length, count, x.dtype)
            for row in rows:
                for rank, position in sorter.smallest(partial(key_at, row)):
                    result[*row, rank] = position
        return result.finish()

    def lower_for_gpu(self, out: Tensor, x: Tensor, descending: bool) -> ir.Value:
        result, count = Buffer(out.shape, out.dtype), out.shape[-1]
        rows = Lines(x.shape, [x.rank - 1])

        def key_at(row: Scalar, i: Scalar) -> Scalar:
            key = sort_key(extract(x, rows.index(row, i)))
            return ~key if descending else key

        order = SortedRows(rows.count, rows.length, count, key_dtype(x.dtype), key_at)
        for row, rank in parallel([rows.count, count]):
            result[rows.index(row, rank)] = order.position(row, rank)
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
        sorter = Sorter(out.size, out.size, rows.dtype)

        def key_at(column: Scalar, i: Scalar) -> Scalar:
            return sort_key(extract(rows, [before[i], column]))

        for i in span(out.size):
            order[i] = i
        with when(as_index(out.size) > 0):
            for column in downwards(rows.shape[1]):
                for i in span(out.size):
                    before[i] = order[i]
                for rank, position in sorter.smallest(partial(key_at, column)):
                    order[rank] = before[position]
        return order.finish()

    def lower_for_gpu(self, out: Tensor, rows: Tensor) -> ir.Value:
        order, before = Buffer(out.shape, out.dtype), Buffer(out.shape, dtypes.index)

        def key_at(column: Scalar, _: Scalar, i: Scalar) -> Scalar:
            return sort_key(extract(rows, [before[i], column]))

        for (i,) in parallel(out.shape):
            order[i] = i
        for column in downwards(rows.shape[1]):
            for (i,) in parallel(out.shape):
                before[i] = order[i]
            by_column = SortedRows(
                1, out.size, out.size, key_dtype(rows.dtype), partial(key_at, column)
            )
            for row, rank in parallel([1, out.size]):
                order[rank] = before[by_column.position(row, rank)]
        return order.finish()

    def to_pd(self, rows: Tensor) -> Tensor:
        _, _, ranks, _ = pd.unique(rows, True, True, True, [0])
        return pd.argsort(ranks, stable=True)[1]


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

        def is_before(row: Index, value: Scalar, i: Scalar) -> Scalar:
            element = extract(rows, [*row, i]).astype(value.dtype)
            return element <= value if right else element < value

        with independent(values.shape, cycles=100) as indices:
            for index in indices:
                value = extract(values, index).astype(values.dtype.widened)
                is_early = partial(is_before, index[: rows.rank - 1], value)
                result[index] = bisect(as_index(0), as_index(rows.shape[-1]), is_early)
        return result.finish()

    def to_pd(self, rows: Tensor, values: Tensor, right: bool) -> Tensor:
        if not values.dtype.is_float:
            return pd.searchsorted(rows, values, right=right)
        # Paddle sends every value that is not finite to the end, so this counts instead.
        row, value = pd.unsqueeze(rows, [-2]) if values.rank else rows, pd.unsqueeze(values, [-1])
        return pd.sum(row <= value if right else row < value, [-1])
