"""The primitive by which `accuracy-check` compares a result with its reference."""

import math

from mlir import ir

from pir.errors import check
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.core import structured
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.indices import loops
from pir.ir.scalar import Scalar

_TINY = 1e-300  # stands for a magnitude of 0, so that the quotient is 0 too


class Difference(Primitive):
    kind = Kind.OPAQUE

    def infer(self, x: Tensor, reference: Tensor, digits: int) -> Tensor:
        check(x.dtype is reference.dtype, "needs operands of one dtype")
        check(0 <= digits <= 18, f"needs from 0 to 18 digits, not {digits}")
        require_same_shape(x.shape, reference.shape, "a result and its reference")
        return Tensor((), dtypes.int64)

    def lower(self, out: Tensor, x: Tensor, reference: Tensor, digits: int) -> ir.Value:
        reads = [(each, loops(x.rank)) for each in (x, reference)]
        if not x.dtype.is_float:
            return structured.accumulate(out, 0, x.rank, [], _count_unequal, *reads)
        gap, magnitude = Tensor((), dtypes.float64), Tensor((), dtypes.float64)
        gap.value = structured.accumulate(gap, 0, x.rank, [], _widest_gap, *reads)
        magnitude.value = structured.accumulate(magnitude, _TINY, x.rank, [], _largest, *reads)

        def parts(gap: Scalar, magnitude: Scalar) -> Scalar:
            scaled = (gap / magnitude * 10**digits).apply("math.ceil")
            return (gap < math.inf).select(scaled, -1).astype(out.dtype)

        return structured.generate(out, parts, (gap, []), (magnitude, []))

    def to_pd(self, x: Tensor, reference: Tensor, digits: int) -> Tensor:
        if not x.dtype.is_float:
            return pd.sum(pd.not_equal(x, reference), [])
        x, y = x.astype(dtypes.float64), reference.astype(dtypes.float64)
        zero, infinity, failure = (known(n, dtypes.float64) for n in (0, math.inf, -1))

        def finite_or(values: Tensor, otherwise: Tensor) -> Tensor:
            return pd.where(pd.abs(values) < math.inf, pd.abs(values), otherwise)

        def largest(values: Tensor, least: float) -> Tensor:
            return pd.max(pd.concat([pd.flatten(values, 0, -1), known([least], x.dtype)], 0), [])

        agrees = pd.equal(x, y) | (pd.not_equal(x, x) & pd.not_equal(y, y))
        gap = largest(pd.where(agrees, zero, finite_or(x - y, infinity)), 0)
        magnitude = largest(pd.maximum(finite_or(x, zero), finite_or(y, zero)), _TINY)
        scaled = pd.ceil(gap / magnitude * float(10**digits))
        return pd.where(gap < math.inf, scaled, failure).astype(dtypes.int64)


def _count_unequal(x: Scalar, y: Scalar, count: Scalar) -> Scalar:
    return count + x.differs(y).astype(count.dtype)


def _widest_gap(x: Scalar, y: Scalar, widest: Scalar) -> Scalar:
    x, y = x.astype(widest.dtype), y.astype(widest.dtype)
    agrees = x.equals(y) | (x.differs(x) & y.differs(y))
    return agrees.select(widest, widest.maximum(_finite_or(x - y, math.inf)))


def _largest(x: Scalar, y: Scalar, largest: Scalar) -> Scalar:
    x, y = (_finite_or(each.astype(largest.dtype), 0) for each in (x, y))
    return largest.maximum(x.maximum(y))


def _finite_or(x: Scalar, otherwise: float) -> Scalar:
    magnitude = x.apply("math.absf")
    return (magnitude < math.inf).select(magnitude, otherwise)
