"""Modified Bessel functions of the first kind."""

import math

from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import case, f32, f64
from pir.graph.pd.common import choose, polynomial
from pir.graph.pd.rules import define_widened

# The power series serves below this size and Hankel's asymptotic series above it. With these
# numbers of terms, each is exact to float64 on its side.
_SWITCH = 20
_POWER_TERMS, _ASYMPTOTIC_TERMS = 34, 20

_CASES = [case(f32[3, 37].within(-9, 9)), case(f64[57].within(-40, 40))]
_EXTREMES = case(f32[4].of(0, 1e-20, -1e4, 1e30))


def _scaled(x: Tensor, order: int) -> Tensor:
    """exp(-|x|) times the Bessel function of order 0 or 1.

    The variable of each series is scaled to at most 1, so that float32 can hold its coefficients.
    """
    is_small = cinn.abs(x) < _SWITCH
    small, large = choose(is_small, x, 0), choose(is_small, _SWITCH, cinn.abs(x))
    terms = [
        (_SWITCH / 2) ** (2 * k) / (math.factorial(k) * math.factorial(k + order))
        for k in range(_POWER_TERMS)
    ]
    near = polynomial(small * small / _SWITCH**2, terms) * cinn.exp(-cinn.abs(small))
    ratios = [
        ((2 * k - 1) ** 2 - 4 * order**2) / (8 * k * _SWITCH) for k in range(1, _ASYMPTOTIC_TERMS)
    ]
    terms = [math.prod(ratios[:k]) / math.sqrt(2 * math.pi) for k in range(_ASYMPTOTIC_TERMS)]
    far = polynomial(_SWITCH / large, terms) / cinn.sqrt(large)
    if order:
        near, far = near * small * 0.5, far * pd.sign(x)
    return choose(is_small, near, far)


@define_widened(*_CASES, _EXTREMES)
def i0e(x: Tensor) -> Tensor:
    return _scaled(x, 0)


@define_widened(*_CASES, _EXTREMES)
def i1e(x: Tensor) -> Tensor:
    return _scaled(x, 1)


@define_widened(*_CASES)
def i0(x: Tensor) -> Tensor:
    return i0e(x) * cinn.exp(cinn.abs(x))


@define_widened(*_CASES)
def i1(x: Tensor) -> Tensor:
    return i1e(x) * cinn.exp(cinn.abs(x))
