"""The ways to fold many elements into one, which reductions, scans and scatters share."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar


@dataclass(frozen=True)
class Monoid:
    identity: Callable[[DType], float]
    combine: Callable[[Scalar, Scalar], Scalar]
    ufunc: np.ufunc


def add(x: Scalar, y: Scalar) -> Scalar:
    """Bools add up as in NumPy. The sum of one-bit integers would wrap."""
    return x | y if x.dtype is dtypes.bool_ else x + y


def multiply_add(x: Scalar, y: Scalar, total: Scalar) -> Scalar:
    return add(x * y, total)


def _log_add_exp(x: Scalar, y: Scalar) -> Scalar:
    high = x.maximum(y)
    return high + (x.minimum(y) - high).apply("math.exp").apply("math.log1p")


def _lowest_finite(dtype: DType) -> float:
    infinity, zero = np.array([-np.inf, 0], dtype.numpy)
    return float(np.nextafter(infinity, zero))


MONOIDS = {
    "sum": Monoid(lambda _: 0, add, np.add),
    "prod": Monoid(lambda _: 1, operator.mul, np.multiply),
    "max": Monoid(lambda dtype: dtype.lowest, Scalar.maximum, np.maximum),
    "min": Monoid(lambda dtype: dtype.highest, Scalar.minimum, np.minimum),
    # As in Paddle it starts from a finite number, which keeps -inf - -inf out of the sum.
    "logsumexp": Monoid(_lowest_finite, _log_add_exp, np.logaddexp),
}
