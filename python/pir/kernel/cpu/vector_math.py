"""Elementary functions on float32 vectors, in few instructions. See `docs/accuracy.md`.

Nothing here relies on a fused multiply-add, which some targets lack.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pir.ir import control, dtypes
from pir.ir.scalar import Operand, Scalar
from pir.kernel.core.code import any_lane

# Printed by tools/fit_math.py. The lowest power comes first.
# fmt: off
_EXP = (1.0, 0.9999997, 0.4999915, 0.16667636, 0.04189793, 0.008290314)
_EXPM1 = (1.0, 0.49999997, 0.16666543, 0.0416672, 0.008366514, 0.0013882522)
_LOG1P = (1.0, -0.4999999, 0.3333395, -0.25001755, 0.19962072,
          -0.16570508, 0.14917974, -0.14307518, 0.087348364)
_SIN = (1.0, -0.1666666, 0.008333065, -0.00019809439, 2.6053997e-06)
_TANH_NUMERATOR = (1.0, 0.13400032, 0.003518135, 2.0979942e-05, 1.3870547e-08)
_TANH_DENOMINATOR = (1.0, 0.46733356, 0.025962818, 0.00033224878, 7.987137e-07)
_ERF_NUMERATOR = (1.1283792, 0.18915956, 0.052601714, 0.0037165447, 0.0002845642, 2.070425e-06)
_ERF_DENOMINATOR = (1.0, 0.50097126, 0.113609776, 0.0148709845, 0.001152054, 3.8284572e-05)
# fmt: on

# A constant in parts, of which all but the last are so short that multiples of them are exact.
_LN2 = (0.693359375, math.log(2) - 0.693359375)
_PI = (3.140625, 507 * 2**-19, 674 * 2**-30, 1.2154201e-10)

# Adding this rounds a small number to an integer, and leaves that integer in the lowest bits.
_ROUNDER = 1.5 * 2**23
_MANTISSA_BITS = 23
_LARGEST_REDUCIBLE_ANGLE = 2**14

LEAST_EXPONENT = -87.5  # where `exp` has become 0


def exp(x: Scalar) -> Scalar:
    return floored_exp(_at_least(x, LEAST_EXPONENT))


def floored_exp(x: Scalar) -> Scalar:
    """For an x that is known not to lie below `LEAST_EXPONENT`, such as a softmax's."""
    half_power, rest = _split_exponent(x)
    return half_power * _polynomial(rest, [2 * c for c in _EXP])


def expm1(x: Scalar) -> Scalar:
    half_power, rest = _split_exponent(_at_least(x, LEAST_EXPONENT))
    half = _multiply_add(half_power, rest * _polynomial(rest, _EXPM1), half_power - 0.5)
    return _identity_near_zero(x, half + half)


def log(x: Scalar) -> Scalar:
    return _with_edges_of_log(x, _log_of_normal(x))


def log1p(x: Scalar) -> Scalar:
    rounded = x + 1
    lost = x - (rounded - 1)
    y = _log_of_normal(rounded) + lost / rounded
    return _identity_near_zero(x, _with_edges_of_log(rounded, y))


def tanh(x: Scalar) -> Scalar:
    return _saturating(x, 8.75, _TANH_NUMERATOR, _TANH_DENOMINATOR)


def erf(x: Scalar) -> Scalar:
    return _saturating(x, 3.9, _ERF_NUMERATOR, _ERF_DENOMINATOR)


def sin(x: Scalar) -> Scalar:
    rounded = _multiply_add(x, 1 / math.pi, _ROUNDER)
    y = _sine_of_rest(x, rounded - _ROUNDER, rounded)
    return _with_large_angles(x, y, "llvm.intr.sin")


def cos(x: Scalar) -> Scalar:
    """cos(x) is sin(x + π/2)."""
    rounded = _multiply_add(x, 1 / math.pi, 0.5) + _ROUNDER
    y = _sine_of_rest(x, rounded - _ROUNDER - 0.5, rounded)
    return _with_large_angles(x, y, "llvm.intr.cos")


FUNCTIONS: dict[str, Callable[[Scalar], Scalar]] = {
    f"math.{function.__name__}": function
    for function in (exp, expm1, log, log1p, tanh, erf, sin, cos)
}


def _split_exponent(x: Scalar) -> tuple[Scalar, Scalar]:
    """2^n / 2 and r, where x = n ln 2 + r. 2^n itself would overflow before exp(x) does."""
    x = _at_most(x, 89)  # where the result is infinite
    rounder = _ROUNDER + 126  # the bias of exponents, less one
    rounded = _multiply_add(x, 1 / math.log(2), rounder)
    return _float(_bits(rounded) << _MANTISSA_BITS), _subtract_multiple(x, rounded - rounder, _LN2)


def _log_of_normal(x: Scalar) -> Scalar:
    """Writes x as 2^n m, with m between √½ and √2."""
    n = (_bits(x) - int(np.float32(math.sqrt(0.5)).view(np.int32))) >> _MANTISSA_BITS
    f = _float(_bits(x) - (n << _MANTISSA_BITS)) - 1
    log_of_m = _multiply_add(f * f, _polynomial(f, _LOG1P[1:]), f)
    return _multiply_add(n.astype(dtypes.float32), math.log(2), log_of_m)


def _with_edges_of_log(x: Scalar, y: Scalar) -> Scalar:
    y = (x < math.inf).select(y, x)
    y = (x < 2**-126).select(-math.inf, y)
    return (x < 0).select(math.nan, y)


def _identity_near_zero(x: Scalar, y: Scalar) -> Scalar:
    """Keeps the sign of zero, and the smallest numbers."""
    return (x.apply("math.absf") < 2**-25).select(x, y)


def _saturating(
    x: Scalar, end: float, numerator: Sequence[float], denominator: Sequence[float]
) -> Scalar:
    """x P(x²) / Q(x²). Past `end` it grows in line with x, so that the clamp makes it ±1."""
    square = _at_most(x * x, end**2)
    return _clamp(x * _polynomial(square, numerator) / _polynomial(square, denominator), -1, 1)


def _sine_of_rest(x: Scalar, multiple: Scalar, parity: Scalar) -> Scalar:
    """sin(x - multiple π), negated if the lowest bit of `parity` is set."""
    rest = _subtract_multiple(x, multiple, _PI)
    y = _clamp(rest * _polynomial(rest * rest, _SIN), -1, 1)
    return _float(_bits(y) ^ (_bits(parity) << 31))


def _with_large_angles(x: Scalar, y: Scalar, intrinsic: str) -> Scalar:
    """LLVM turns the intrinsic into a call of the C library for each lane."""
    large = x.apply("math.absf") > _LARGEST_REDUCIBLE_ANGLE
    return control.choose(
        any_lane(large),
        [x.value.type],
        lambda: [large.select(x.apply(intrinsic), y)],
        lambda: [y],
    )[0]


def _subtract_multiple(x: Scalar, multiple: Scalar, parts: Sequence[float]) -> Scalar:
    for part in parts:
        x = _multiply_add(multiple, -part, x)
    return x


def _polynomial(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _multiply_add(total, x, coefficient)
    return total


def _multiply_add(x: Scalar, factor: Operand, addend: Operand) -> Scalar:
    return x.apply("llvm.intr.fmuladd", factor, addend)


def _at_most(x: Scalar, high: float) -> Scalar:
    """Keeps NaN, and is one instruction on x86, where `minimum` is several."""
    bound = x.like(high)
    return (bound < x).select(bound, x)


def _at_least(x: Scalar, low: float) -> Scalar:
    bound = x.like(low)
    return (bound > x).select(bound, x)


def _clamp(x: Scalar, low: float, high: float) -> Scalar:
    return _at_most(_at_least(x, low), high)


def _bits(x: Scalar) -> Scalar:
    return x.convert("bitcast", dtypes.int32)


def _float(bits: Scalar) -> Scalar:
    return bits.convert("bitcast", dtypes.float32)
