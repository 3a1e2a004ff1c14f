"""Trigonometric, hyperbolic and special functions, in terms of the elementary ones."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Polynomial

from pir.errors import check
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.cases import Case, case, f32, f64
from pir.graph.pd.common import aligned, as_float, choose, polynomial
from pir.graph.pd.rules import define, define_gradient, define_widened
from pir.ir import dtypes

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B2, B4, ...
_ASYMPTOTIC = 10  # from here on, the series with those numbers are exact to float64
_MAX_DERIVATIVE = 100  # of digamma; the coefficients of much higher ones overflow
_STEEP = 80  # safely below where exp overflows, which is sooner than sinh and cosh do
_HUGE = 1e9  # from here on, x * x + 1 rounds to x * x


def _between(low: float, high: float, *special: float) -> list[Case]:
    samples = f32[3, 37].within(low, high), f64[19].within(low, high)
    return [*map(case, samples), *(case(f32[1].of(value)) for value in special)]


@define_widened(*_between(-1.5, 1.5, 100))
def tan(x: Tensor) -> Tensor:
    return cinn.sin(x) / cinn.cos(x)


@define_widened(*_between(-1, 1, 1, 1e-9, 2))
def asin(x: Tensor) -> Tensor:
    return cinn.atan2(x, cinn.sqrt((1 - x) * (1 + x)))


@define_widened(*_between(-1, 1, -1, 0.99999))
def acos(x: Tensor) -> Tensor:
    return cinn.atan2(cinn.sqrt((1 - x) * (1 + x)), x)


@define(*_between(-9, 9, math.inf))
def atan(x: Tensor) -> Tensor:
    return cinn.atan2(x, as_tensor(1, x.dtype))


def _hyperbolic(x: Tensor, doubled: Callable[[Tensor], Tensor]) -> Tensor:
    """Half of `doubled`. Far from 0, both functions have f(x) = 2 f(x / 2) |f(x / 2)|."""
    is_steep = cinn.abs(x) > _STEEP
    y = doubled(choose(is_steep, x * 0.5, x))
    return y * 0.5 * choose(is_steep, cinn.abs(y), 1)


_NEAR_OVERFLOW = case(f32[3].of(89, -89.4, -200)), case(f64[2].of(710, -710.4))


@define_widened(*_between(-9, 9, 1e-9), *_NEAR_OVERFLOW)
def sinh(x: Tensor) -> Tensor:
    return _hyperbolic(x, lambda x: cinn.expm1(x) - cinn.expm1(-x))


@define_gradient
def sinh_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * pd.cosh(x)


@define_widened(*_between(-9, 9), *_NEAR_OVERFLOW)
def cosh(x: Tensor) -> Tensor:
    return _hyperbolic(x, lambda x: cinn.exp(x) + cinn.exp(-x))


@define_gradient
def cosh_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * pd.sinh(x)


@define_widened(*_between(-9, 9, 1e-9, -1e30))
def asinh(x: Tensor) -> Tensor:
    size = cinn.abs(x)
    moderate = cinn.log1p(size + x * x / (1 + cinn.sqrt(1 + x * x)))
    return pd.sign(x) * choose(size > _HUGE, cinn.log(size) + math.log(2), moderate)


@define_gradient
def asinh_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * pd.rsqrt(x * x + 1)


@define_widened(*_between(1, 9, 1, 1e30, -5))
def acosh(x: Tensor) -> Tensor:
    moderate = cinn.log1p(x - 1 + cinn.sqrt(x - 1) * cinn.sqrt(x + 1))
    return choose(x > _HUGE, cinn.log(x) + math.log(2), moderate)


@define_gradient
def acosh_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * pd.rsqrt(x * x - 1)


@define_widened(*_between(-1, 1, 1e-9, -1))
def atanh(x: Tensor) -> Tensor:
    return (cinn.log1p(x) - cinn.log1p(-x)) * 0.5


def _logarithm(x: Tensor, base: int) -> Tensor:
    """Exact for powers of the base, since programs round logarithms down."""
    x = as_float(x)
    quotient = cinn.log(x) / math.log(base)
    whole = cinn.round(quotient)
    return choose(pd.equal(cinn.pow(as_tensor(base, x.dtype), whole), x), whole, quotient)


@define_widened(*_between(0.01, 99, 0, 8192))
def log2(x: Tensor) -> Tensor:
    return _logarithm(x, 2)


@define_gradient
def log2_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad / (x * math.log(2))


@define_widened(*_between(0.01, 99, 0, 1000))
def log10(x: Tensor) -> Tensor:
    return _logarithm(x, 10)


@define_gradient
def log10_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad / (x * math.log(10))


@define_widened(case(f32[3, 37].within(-0.2, 1.2), 0.125), case(f64[19].within(-0.2, 1.2), 0.0))
def logit(x: Tensor, eps: float) -> Tensor:
    x = pd.clip(x, eps, 1 - eps) if eps else x
    return cinn.log(x / (1 - x))


@define(*_between(-1, 1, 0, -1))
def erfinv(x: Tensor) -> Tensor:
    """Winitzki's approximation, good to 0.2%, then three steps of Halley's method."""
    y = x.astype(dtypes.float64)
    log = cinn.log1p(-y * y)
    a, b = log * 0.5 + 2 / (math.pi * 0.147), log / -0.147
    root = pd.sign(y) * cinn.sqrt(b / (cinn.sqrt(a * a + b) + a))
    for _ in range(3):
        step = (cinn.erf(root) - y) * cinn.exp(root * root) * (math.sqrt(math.pi) / 2)
        root = root - step / (1 + root * step)
    return choose(pd.equal(cinn.abs(y), as_tensor(1, y.dtype)), y * math.inf, root).astype(x.dtype)


@define_gradient
def erfinv_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * cinn.exp(out * out) * (math.sqrt(math.pi) / 2)


_GAMMA = _between(-4, 20, 0, 1e-6, 1e20, -3)


@define(*_GAMMA)
def lgamma(x: Tensor) -> Tensor:
    """Stirling's series, reached by reflection and by gamma(z + 1) = z gamma(z)."""
    wide = x.astype(dtypes.float64)
    z = choose(wide < 0, 1 - wide, wide)
    is_small, factors = z < _ASYMPTOTIC, math.prod((z + i for i in range(1, _ASYMPTOTIC)), start=z)
    z = choose(is_small, z + _ASYMPTOTIC, z)
    terms = [b / (2 * n * (2 * n - 1)) for n, b in enumerate(_BERNOULLI, 1)]
    series = (z - 0.5) * (cinn.log(z) - 1) + polynomial(1 / (z * z), terms) / z
    out = series + (math.log(2 * math.pi) - 1) / 2 - cinn.log(choose(is_small, factors, 1))
    sine = cinn.abs(cinn.sin((wide - cinn.round(wide)) * math.pi))
    return choose(wide < 0, cinn.log(math.pi / sine) - out, out).astype(x.dtype)


@define(*_GAMMA)
def gammaln(x: Tensor) -> Tensor:
    return pd.lgamma(x)


@define_gradient
def lgamma_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * digamma(x)


@define(*_GAMMA)
def digamma(x: Tensor) -> Tensor:
    """The derivative of each step of `lgamma`."""
    wide = x.astype(dtypes.float64)
    z = choose(wide < 0, 1 - wide, wide)
    steps, z = sum(1 / (z + i) for i in range(_ASYMPTOTIC)), z + _ASYMPTOTIC
    terms = [0, *(b / (2 * n) for n, b in enumerate(_BERNOULLI, 1))]
    out = cinn.log(z) - 0.5 / z - polynomial(1 / (z * z), terms) - steps
    fraction = wide - cinn.round(wide)
    reflected = choose(cinn.abs(fraction) > 0, out - math.pi / tan(fraction * math.pi), math.nan)
    return choose(wide < 0, reflected, out).astype(x.dtype)


@define_gradient
def digamma_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * polygamma(x, 1)


@define(
    case(f32[3, 37].within(-4, 20), 1),
    case(f64[19].within(-4, 20), 4),
    case(f32[4].of(0, -3, 1e-6, 1e20), 2),
)
def polygamma(x: Tensor, n: int) -> Tensor:
    """The derivatives of each step of `digamma`."""
    check(1 <= n <= _MAX_DERIVATIVE, f"needs an n from 1 to {_MAX_DERIVATIVE}, not {n}")
    wide, sign, factorial = x.astype(dtypes.float64), (-1) ** (n + 1), float(math.factorial(n))
    z = choose(wide < 0, 1 - wide, wide)
    steps, z = sum((z + i) ** -(n + 1) for i in range(_ASYMPTOTIC)), z + _ASYMPTOTIC
    terms = [b * math.comb(2 * k + n - 1, n - 1) / n for k, b in enumerate((1, *_BERNOULLI))]
    out = (steps + (polynomial(1 / (z * z), terms) + 0.5 / z) * z**-n) * (sign * factorial)
    cotangent = Polynomial([0, math.pi])  # pi cot(pi x) and its derivatives, in powers of cot
    for _ in range(n):
        cotangent = cotangent.deriv() * Polynomial([1, 0, 1]) * -math.pi
    fraction = wide - cinn.round(wide)
    reflected = -sign * out - polynomial(1 / tan(fraction * math.pi), [*map(float, cotangent)])
    return choose(wide < 0, choose(fraction == 0, sign * math.inf, reflected), out).astype(x.dtype)


@define_gradient
def polygamma_grad(x: Tensor, out_grad: Tensor, n: int) -> Tensor:
    return out_grad * polygamma(x, n + 1)


@define(
    case(f32[3, 17].within(0.1, 9), f32[3, 17].within(0.1, 9)),
    case(f64[19].within(0.01, 2), f64[19].within(0.001, 3)),
    case(f64[19].within(300, 400), f64[19].within(300, 400)),
    case(f32[3].of(0, 2, 2), f32[3].of(2, 0, 1e30)),
)
def gammaincc(x: Tensor, y: Tensor) -> Tensor:
    """Integrates t^(a - 1) exp(-t) over log(t), from y on and away from the integrand's peak.

    The double exponential rule needs a fixed number of points, where series would need a loop.
    Towards 0 it takes a = x + 1, which falls off sooner, and then steps back to x.
    """
    first, start = (each.astype(dtypes.float64) for each in aligned(x, y))
    is_upper = start > first + 1
    a = choose(is_upper, first, first + 1)
    log_density = a * cinn.log(start) - start - lgamma(a)
    width = choose(is_upper, as_tensor(1, a.dtype), -1) / (cinn.abs(start - a) + cinn.sqrt(start))
    nodes = cinn.iota([80], 0, a.dtype) * 0.1 - 3.5
    distances = cinn.exp(nodes - cinn.exp(-nodes))
    steps = pd.unsqueeze(width, [-1]) * distances
    logs = pd.unsqueeze(a, [-1]) * steps - pd.unsqueeze(start, [-1]) * cinn.expm1(steps)
    weights = distances * (1 + cinn.exp(-nodes)) * 0.1
    tail = pd.sum(cinn.exp(logs) * weights, [-1]) * width
    density = cinn.exp(log_density)
    out = choose(is_upper, density * tail, 1 + density * (tail - 1 / start))
    return choose((first <= 0) | (start <= 0), 1, out).astype(x.dtype)


@define(
    case(f32[3, 37], f32[37]),
    case(f64[6].of(0, 1, -1, math.inf, 2, 3e-308), f64[6].of(-1, 0, -2, 0, math.nan, 0)),
)
def nextafter(x: Tensor, y: Tensor) -> Tensor:
    """A step of just over half an epsilon rounds to the neighbour. Scaling averts its underflow."""
    check(x.dtype is y.dtype, f"needs operands of one dtype, not {x.dtype} and {y.dtype}")
    info, size, is_rising = np.finfo(x.dtype.numpy), cinn.abs(x), y > x

    def towards_y(distance: float) -> Tensor:
        return choose(is_rising, as_tensor(distance, x.dtype), -distance)

    epsilon = float(info.eps)
    scale = choose(size < 1, as_tensor(epsilon**-2, x.dtype), 1)
    out = (x * scale + size * scale * towards_y(epsilon / 2 * (1 + epsilon))) / scale
    out = choose(size == 0, towards_y(float(info.smallest_subnormal)), out)
    out = choose(size == math.inf, towards_y(-float(info.max)), out)
    return choose(pd.isnan(x) | pd.isnan(y), math.nan, choose(x == y, y, out))
