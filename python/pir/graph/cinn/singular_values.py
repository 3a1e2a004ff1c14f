"""Singular values, by one-sided Jacobi rotations."""

from mlir import ir

from pir.errors import check
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.core.imperative import Buffer, Variable, as_index, grid, repeat_while, span
from pir.graph.core.ops import pd
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar, constant
from pir.symbolic import maximum, minimum

_ORTHOGONAL = 1e-15  # the cosine below which two rows are left alone
_MAX_SWEEPS = 40  # a dozen usually do, but rows that are only rounding noise may never settle


class SingularValues(Primitive):
    kind = Kind.OPAQUE

    def infer(self, x: Tensor) -> Tensor:
        check(x.rank >= 2 and x.dtype.is_float, f"needs matrices of floats, not {x}")
        return Tensor((*x.shape[:-2], minimum(*x.shape[-2:])), x.dtype)

    def lower(self, out: Tensor, x: Tensor) -> ir.Value:
        """Rotates pairs of rows until all are orthogonal. Their lengths are then the answer."""
        *batches, height, width = x.shape
        result, count = Buffer(out.shape, x.dtype), out.shape[-1]
        rows = Buffer([count, maximum(height, width)], dtypes.float64)
        is_tall = as_index(height) > as_index(width)
        for batch in grid(batches):
            for i, j in grid(rows.shape):
                rows[i, j] = extract(x, [*batch, is_tall.select(j, i), is_tall.select(i, j)])
            _orthogonalize(rows)
            for i in span(count):
                result[*batch, i] = _dot(rows, i, i).apply("math.sqrt")
        return result.finish()

    def to_pd(self, x: Tensor) -> Tensor:
        return pd.svdvals(x)


def _orthogonalize(rows: Buffer) -> None:
    count = rows.shape[0]
    sweeps, has_moved = Variable(as_index(0)), Variable(constant(True, dtypes.bool_))
    with repeat_while(lambda: has_moved.value & (sweeps.value < _MAX_SWEEPS)):
        sweeps.value, has_moved.value = sweeps.value + 1, False
        for first in span(count):
            for second in span(count, start=first + 1):
                has_moved.value |= _rotate(rows, first, second)


def _rotate(rows: Buffer, first: Scalar, second: Scalar) -> Scalar:
    """Makes two rows orthogonal, by the smaller of the angles that do. Says whether they moved."""
    a, b, overlap = _dot(rows, first, first), _dot(rows, second, second), _dot(rows, first, second)
    lengths = a.apply("math.sqrt") * b.apply("math.sqrt")
    is_oblique = overlap.apply("math.absf") > lengths * _ORTHOGONAL
    with when(is_oblique):
        cotangent = (b - a) / (2 * overlap)  # of twice the angle
        root = (1 + cotangent * cotangent).apply("math.sqrt")
        tangent = 1 / (cotangent + (cotangent < 0).select(-root, root))
        cosine = 1 / (1 + tangent * tangent).apply("math.sqrt")
        for column in span(rows.shape[1]):
            u, v = rows[first, column], rows[second, column]
            rows[first, column] = (u - v * tangent) * cosine
            rows[second, column] = (v + u * tangent) * cosine
    return is_oblique


def _dot(rows: Buffer, first: Scalar, second: Scalar) -> Scalar:
    total = Variable(constant(0, rows.dtype))
    for column in span(rows.shape[1]):
        total.value += rows[first, column] * rows[second, column]
    return total.value
