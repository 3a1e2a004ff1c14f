"""The primitive that keeps a running total along an axis."""

from collections.abc import Iterator

import numpy as np
from mlir import ir

from pir.errors import check
from pir.graph.cinn.axes import check_axes
from pir.graph.cinn.gpu.scanning import Scanner
from pir.graph.cinn.monoids import MONOIDS
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import where, zeros_like
from pir.graph.core.imperative import (
    Buffer,
    Index,
    Pieces,
    as_index,
    extract_lanes,
    grid,
    independent,
    span,
    vector_span,
)
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar
from pir.symbolic import product

_TINY = 1e-30  # keeps a logarithm finite


class Scan(Primitive):
    kind = Kind.OPAQUE

    def infer(self, x: Tensor, axis: int, kind: str) -> Tensor:
        check_axes([axis], x.rank)
        check(kind in MONOIDS, f"has the unknown kind '{kind}'")
        suits = x.dtype.is_float if kind == "logsumexp" else x.dtype is not dtypes.bool_
        check(suits, f"has no {kind} of {x.dtype}")
        return Tensor(x.shape, x.dtype)

    def evaluate(self, out: Tensor, x: np.ndarray, axis: int, kind: str) -> np.ndarray:
        monoid, running = MONOIDS[kind], _running_dtype(out.dtype, kind).numpy
        started = np.insert(x.astype(running), 0, monoid.identity(out.dtype), axis)
        return np.delete(monoid.ufunc.accumulate(started, axis, running), 0, axis).astype(x.dtype)

    def lower(self, x: Tensor, axis: int, kind: str) -> ir.Value:
        monoid, out, pieces = MONOIDS[kind], Buffer(x.shape, x.dtype), Pieces(x.shape[axis + 1 :])
        dtype, identity = _running_dtype(x.dtype, kind), monoid.identity(x.dtype)
        cycles = 2 * x.shape[axis] * product(pieces.shape)
        with independent((*x.shape[:axis], pieces.count), cycles) as units:
            totals = Buffer(pieces.shape, dtype)
            for *outer, piece in units:
                totals.fill(identity)
                for i in span(x.shape[axis]):
                    for inner, own, lanes in _across(pieces, piece):
                        index = (*outer, i, *inner)
                        element = extract_lanes(x, index, lanes).astype(dtype)
                        total = monoid.combine(totals.load_vector(own, lanes), element)
                        out[index] = totals[own] = total
        return out.finish()

    def lower_for_gpu(self, x: Tensor, axis: int, kind: str) -> ir.Value:
        monoid, out, dtype = MONOIDS[kind], Buffer(x.shape, x.dtype), _running_dtype(x.dtype, kind)
        scanner = Scanner(x, out, axis, dtype, monoid.identity(x.dtype), monoid.combine)
        if kind == "prod" and dtype.is_float:  # a part could overflow where no running product does
            scanner.in_order()
        else:
            scanner.in_any_order()
        return out.finish()

    def vjp(self, grad: Tensor, x: Tensor, out: Tensor, axis: int, kind: str) -> Tensor:
        if kind == "sum":
            return _from_here_on(grad, axis)
        if kind == "prod":
            return _gradient_of_product(grad, x, out, axis)
        if kind == "logsumexp":
            return _gradient_of_logsumexp(grad, x, out, axis)
        sources = cinn.scan(where(x == out, cinn.iota(x.shape, axis), 0), axis, "max")
        return cinn.scatter(zeros_like(x), grad, [sources], [axis], "sum")

    def to_pd(self, x: Tensor, axis: int, kind: str) -> Tensor:
        out = pd["logcumsumexp" if kind == "logsumexp" else f"cum{kind}"](x, axis)
        return out[0] if kind in ("max", "min") else out


def _across(pieces: Pieces, piece: Scalar) -> Iterator[tuple[Index, Index, int | None]]:
    """Loops over a piece by vectors, with their places in the whole and in it, and their lanes."""
    if not pieces.whole:
        yield (), (), None
        return
    start, stop = pieces.bounds(piece)
    *rows, length = stop - start, *map(as_index, pieces.whole[1:])
    for row in grid(rows):
        for column, lanes in vector_span(length):
            first, *others = own = (*row, column)
            yield (start + first, *others), own, lanes


def _running_dtype(dtype: DType, kind: str) -> DType:
    """Long sums would drift in anything less than float64."""
    return dtypes.float64 if dtype.is_float and kind in ("sum", "logsumexp") else dtype.widened


def _from_here_on(terms: Tensor, axis: int, kind: str = "sum") -> Tensor:
    return pd.flip(cinn.scan(pd.flip(terms, [axis]), axis, kind), [axis])


def _gradient_of_product(grad: Tensor, x: Tensor, out: Tensor, axis: int) -> Tensor:
    """As in `product_of_others`, nothing is divided by a zero, and a second zero stays a factor."""
    is_zero = x == 0
    nonzero, zero = where(is_zero, 1, x), where(is_zero, x, 0)
    zeros_so_far = cinn.scan(is_zero.astype(x.dtype), axis, "sum")
    terms = grad * cinn.scan(nonzero, axis, "prod")
    alone, paired = (where(zeros_so_far == count, terms, 0) for count in (1, 2))
    with_both = _from_here_on(alone + paired * cinn.scan(zero, axis, "sum"), axis)
    at_zero = with_both - x * _from_here_on(paired, axis)
    return where(is_zero, at_zero, _from_here_on(grad * out, axis) / nonzero)


def _gradient_of_logsumexp(grad: Tensor, x: Tensor, out: Tensor, axis: int) -> Tensor:
    """In logarithms, which cannot overflow, with `grad` as the difference of two positive parts."""

    def of_positive(part: Tensor) -> Tensor:
        return cinn.exp(x + _from_here_on(cinn.log(part) - out, axis, "logsumexp"))

    offset = abs(grad) * 2 + _TINY
    return of_positive(grad + offset) - of_positive(offset)
