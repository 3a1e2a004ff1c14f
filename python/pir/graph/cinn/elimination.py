"""Primitives that run Gaussian elimination."""

from collections.abc import Sequence

import numpy as np
from mlir import ir

from pir.errors import check
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import identity_like, where
from pir.graph.core.imperative import Buffer, Index, Variable, as_index, downwards, grid, span
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_equal, require_same_shape
from pir.graph.core.structured import extract, fail_unless
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar, constant


class Det(Primitive):
    kind = Kind.OPAQUE

    def infer(self, x: Tensor) -> Tensor:
        _check_square(x)
        return Tensor(x.shape[:-2], x.dtype)

    def evaluate(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(np.linalg.det(x))

    def lower(self, out: Tensor, x: Tensor) -> ir.Value:
        result, matrix = Buffer(out.shape, x.dtype), Buffer(x.shape[-2:], x.dtype)
        for batch in grid(out.shape):
            _load(matrix, batch, [x])
            result[batch] = _triangulate(matrix)
        return result.finish()

    def vjp(self, grad: Tensor, x: Tensor, out: Tensor) -> Tensor:
        """As in Paddle, the gradient at a singular matrix is 0."""
        factor, is_singular = (
            cinn.broadcast(each, range(out.rank), x.shape) for each in (grad * out, out == 0)
        )
        unit = identity_like(x)
        return factor * cinn.solve(where(is_singular, unit, x).mT, unit)

    def to_pd(self, x: Tensor) -> Tensor:
        return pd.det(x)


class Solve(Primitive):
    kind = Kind.OPAQUE

    def infer(self, x: Tensor, y: Tensor) -> Tensor:
        _check_square(x)
        check(x.dtype is y.dtype, "needs operands of one dtype")
        require_same_shape(x.shape[:-1], y.shape[:-1], "the matrices and the right-hand sides")
        return Tensor(y.shape, y.dtype)

    def lower(self, x: Tensor, y: Tensor) -> ir.Value:
        *batches, size, columns = y.shape
        out, matrix = Buffer(y.shape, y.dtype), Buffer([size, size + columns], x.dtype)
        for batch in grid(batches):
            _load(matrix, batch, [x, y])
            _triangulate(matrix)
            for row in downwards(size):
                pivot = matrix[row, row]
                fail_unless(pivot.differs(0), "a matrix is singular")
                for solved in span(size, start=row + 1):
                    _subtract_row(matrix, row, solved, matrix[row, solved], as_index(size))
                for column in span(columns):
                    place = row, column + as_index(size)
                    out[*batch, row, column] = matrix[place] = matrix[place] / pivot
        return out.finish()

    def vjp(self, grad: Tensor, x: Tensor, out: Tensor) -> list[Tensor]:
        of_sides = cinn.solve(x.mT, grad)
        return [-cinn.matmul(of_sides, out.mT), of_sides]

    def to_pd(self, x: Tensor, y: Tensor) -> Tensor:
        return pd.solve(x, y)


class Cholesky(Primitive):
    kind = Kind.OPAQUE

    def infer(self, x: Tensor) -> Tensor:
        _check_square(x)
        return Tensor(x.shape, x.dtype)

    def lower(self, x: Tensor) -> ir.Value:
        out = Buffer(x.shape, x.dtype)
        out.fill(0)
        for *batch, row in grid(x.shape[:-1]):
            for column in span(row + 1):
                rest = Variable(extract(x, [*batch, row, column]))
                for earlier in span(column):
                    rest.value -= out[*batch, row, earlier] * out[*batch, column, earlier]
                is_below = column < row
                fail_unless(is_below | (rest.value > 0), "a matrix is not positive definite")
                below = rest.value / out[*batch, column, column]
                out[*batch, row, column] = is_below.select(below, rest.value.apply("math.sqrt"))
        return out.finish()

    def vjp(self, grad: Tensor, out: Tensor) -> Tensor:
        def lower_half(m: Tensor) -> Tensor:
            return pd.tril(m) * (1 - identity_like(m) * 0.5)

        inverse = cinn.solve(out, identity_like(out))
        whole = inverse.mT @ lower_half(out.mT @ grad) @ inverse
        return lower_half(whole + whole.mT)

    def to_pd(self, x: Tensor) -> Tensor:
        return pd.cholesky(x)


def _check_square(x: Tensor) -> None:
    check(x.rank >= 2, f"needs matrices, not {x}")
    check(x.dtype in (dtypes.float32, dtypes.float64), f"needs float32 or float64, not {x.dtype}")
    require_equal(x.shape[-2], x.shape[-1], "needs square matrices, not {0} by {1}")


def _load(matrix: Buffer, batch: Index, parts: Sequence[Tensor]) -> None:
    """Lays one matrix of each part side by side."""
    for number, part in enumerate(parts):
        offset = as_index(sum(earlier.shape[-1] for earlier in parts[:number]))
        for row, column in grid(part.shape[-2:]):
            matrix[row, offset + column] = extract(part, [*batch, row, column])


def _triangulate(matrix: Buffer) -> Scalar:
    """Makes the leading square upper triangular, with partial pivoting. Gives its determinant.

    What is left below the diagonal is not cleared.
    """
    size, width = matrix.shape
    determinant = Variable(constant(1, matrix.dtype))
    for step in span(size):
        best = Variable(step)
        for row in span(size, start=step + 1):
            new, old = (matrix[r, step].apply("math.absf") for r in (row, best.value))
            best.value = (new > old).select(row, best.value)
        for column in span(width, start=step):
            here, there = (step, column), (best.value, column)
            matrix[here], matrix[there] = matrix[there], matrix[here]
        pivot = matrix[step, step]
        determinant.value *= best.value.equals(step).select(pivot, -pivot)
        with when(pivot.differs(0)):
            for row in span(size, start=step + 1):
                _subtract_row(matrix, row, step, matrix[row, step] / pivot, step + 1)
    return determinant.value


def _subtract_row(
    matrix: Buffer, row: Scalar, other: Scalar, factor: Scalar, start: Scalar
) -> None:
    for column in span(matrix.shape[1], start):
        matrix[row, column] -= factor * matrix[other, column]
