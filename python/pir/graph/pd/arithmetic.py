"""Elementwise arithmetic."""

import math
from collections.abc import Sequence
from functools import reduce

from pir.errors import check
from pir.graph.core.ops import Op, OpDef, cinn, pd
from pir.graph.core.tensor import Number, Tensor, as_tensor, known
from pir.graph.pd.cases import PAIRS, Case, b8, case, f16, f32, f64, i32, i64, u8
from pir.graph.pd.common import aligned, as_float, binary, choose, define_binary, promoted, widened
from pir.graph.pd.rules import define, define_gradient, define_widened
from pir.ir import dtypes
from pir.ir.dtypes import DType

_DIVISIONS = [
    case(f32[3, 17], f32[17].within(0.5, 2)),
    case(i64[4].of(7, -7, 7, -6), i64[4].of(2, 2, -2, -3)),
]
_ANY = [case(f32[3, 37]), case(f64[5])]
_POSITIVE = [case(f32[3, 37].within(0.01, 9)), case(f64[5].within(0.01, 9))]
_SPECIAL = case(f32[4].of(0, math.inf, -math.inf, math.nan))
_WITH_NAN = case(f32[3].of(math.nan, 1, math.nan), f32[3].of(2, math.nan, math.nan))
_HALVES = case(f32[7].of(0.5, 1.5, 2.5, -0.5, -1.5, 0.49999997, -3.7))


def _define_function(primitive: OpDef, *cases: Case) -> None:
    define(*cases, name=primitive.schema.name)(lambda x: primitive(as_float(x)))


def _define_rounding(name: str, primitive: OpDef) -> None:
    @define(_HALVES, *_ANY, name=name)
    def rounded(op: Op) -> Tensor:
        (x,) = op.tensors
        return primitive(x) if x.dtype.is_float else x


for _primitive in (cinn.subtract, cinn.multiply, cinn.maximum, cinn.minimum):
    define_binary(_primitive, *PAIRS)
for _primitive in (cinn.divide, cinn.remainder):
    define_binary(_primitive, *_DIVISIONS)
define_binary(cinn.atan2, case(f32[3, 9], f32[3, 9]))
for _primitive in (cinn.exp, cinn.expm1, cinn.tanh, cinn.erf, cinn.sin, cinn.cos):
    _define_function(_primitive, *_ANY)
for _primitive in (cinn.log, cinn.log1p, cinn.sqrt):
    _define_function(_primitive, *_POSITIVE)
for _primitive in (cinn.floor, cinn.ceil, cinn.trunc):
    _define_rounding(_primitive.schema.name, _primitive)
_define_rounding("rint", cinn.round)


@define(*PAIRS, case(b8[9], b8[9]))
def add(x: Tensor, y: Tensor) -> Tensor:
    return binary(cinn.bitwise_or if x.dtype is y.dtype is dtypes.bool_ else cinn.add, x, y)


@define_widened(*_DIVISIONS, case(f32[3].of(1, -1, 5), f32[3].of(0, math.inf, math.inf)))
def floor_divide(x: Tensor, y: Tensor) -> Tensor:
    x, y = promoted(x, y)
    if not x.dtype.is_float:
        return binary(cinn.floor_divide, x, y)
    rest = x % y
    whole = cinn.round((x - rest) / y)  # x / y itself may round up to a whole number
    return choose(y == 0, x / y, choose(cinn.abs(rest) == math.inf, -1, whole))


@define(case(f32[2, 9].within(0.1, 3), f32[9]), case(i64[3].of(2, -3, 7), i64[3].of(10, 3, 0)))
def elementwise_pow(x: Tensor, y: Tensor) -> Tensor:
    x, y = promoted(x, y)
    if x.dtype.real.is_float:
        return cinn.pow(*aligned(x, y))
    exact = cinn.pow(*aligned(x.astype(dtypes.float64), y.astype(dtypes.float64)))
    return cinn.round(exact).astype(x.dtype)


@define(
    *(case(f32[2, 9].within(0.1, 3), y) for y in (2, 3, 0.5, -0.5, -1, 0, 1.7)), case(i32[5], 3)
)
def pow_(x: Tensor, y: float) -> Tensor:
    if y in (1, 2, 3, 4):
        return x if y == 1 else pow_(x, y - 1) * x
    if x.dtype.is_float and y in (0.5, -0.5, -1):
        return cinn.sqrt(x) if y == 0.5 else 1 / pow_(x, -y)
    return elementwise_pow(x, known(y, x.dtype))


@define(case(f32[2, 9], 3.0, 2.0), case(f32[9], f32[1].fixed, 2.0, False), case(i64[4], -2.0, 5.0))
def scale(x: Tensor, scale: Number, bias: float, bias_after_scale: bool) -> Tensor:
    wide = x.astype(dtypes.int32) if x.dtype is dtypes.bool_ else widened(x)
    factor, shift = (as_tensor(each, wide.dtype).astype(wide.dtype) for each in (scale, bias))
    return (wide * factor + shift if bias_after_scale else (wide + shift) * factor).astype(x.dtype)


@define(case(f32[2, 9], -0.5, 0.25), case(i64[9], f32[1].of(-2), f32[1].of(3)))
def clip(x: Tensor, min: Number, max: Number) -> Tensor:
    def bound(number: Number) -> Tensor:
        if isinstance(number, int | float) and not x.dtype.is_float:
            number = sorted([x.dtype.lowest, number, x.dtype.highest])[1]  # within the dtype
        return as_tensor(number, x.dtype).astype(x.dtype)

    return cinn.minimum(cinn.maximum(x, bound(min)), bound(max))


@define_gradient
def clip_grad(x: Tensor, out_grad: Tensor, min: Number, max: Number) -> Tensor:
    return choose(clip(x, min, max) == x, out_grad, 0)


@define(*_ANY, case(i32[9]))
def abs_(x: Tensor) -> Tensor:
    return cinn.abs(x)


@define(*_ANY, _SPECIAL, case(i32[9]))
def sign(x: Tensor) -> Tensor:
    return choose(x > 0, 1, choose(x < 0, -1, cinn.abs(x)))


@define(*_ANY)
def square(x: Tensor) -> Tensor:
    return x * x


@define(*_ANY)
def reciprocal(x: Tensor) -> Tensor:
    return 1 / x


@define_gradient
def reciprocal_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return -out_grad * out * out


@define_widened(*_POSITIVE)
def rsqrt(x: Tensor) -> Tensor:
    return 1 / cinn.sqrt(x)


@define_gradient
def rsqrt_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * (out * out * out) * -0.5


@define_gradient
def sqrt_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return cinn.sqrt.rules.chain(out_grad, out)


@define_gradient
def exp_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return cinn.exp.rules.chain(out_grad, out)


@define_gradient
def expm1_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * (out + 1)


@define_gradient
def tanh_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return cinn.tanh.rules.chain(out_grad, out)


@define_widened(*_DIVISIONS)
def trunc_divide(x: Tensor, y: Tensor) -> Tensor:
    return pd.trunc(pd.divide(x, y))


@define(*PAIRS, _WITH_NAN)
def fmax(x: Tensor, y: Tensor) -> Tensor:
    return pd.where((x >= y) | pd.isnan(y), x, y)


@define(*PAIRS, _WITH_NAN)
def fmin(x: Tensor, y: Tensor) -> Tensor:
    return pd.where((x <= y) | pd.isnan(y), x, y)


@define(*PAIRS, case(f32[3].of(2, -2, 2), f32[3].of(-0.0, 0, -math.inf)))
def copysign(x: Tensor, y: Tensor) -> Tensor:
    is_negative = (y < 0) | (1 / y < 0) if y.dtype.is_float else y < 0
    return choose(is_negative, -cinn.abs(x), cinn.abs(x))


@define(*PAIRS, case(f32[4].of(-1, 0, 1, math.nan), f32[()]))
def heaviside(x: Tensor, y: Tensor) -> Tensor:
    return choose(x == 0, y, (x > 0).astype(y.dtype))


@define_widened(case(f32[3, 9], f32[9], f32[3, 1]), case(f64[4], f64[4], f64[()]))
def lerp(x: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    return x + weight * (y - x)


@define_widened(case([f32[3, 9]] * 3), case([i64[2]]))
def add_n(inputs: Sequence[Tensor]) -> Tensor:
    check(inputs, "needs a tensor")
    return reduce(cinn.add, inputs)


@define(case(f32[1], 2.0), case(i64[()]))
def increment(x: Tensor, value: float) -> Tensor:
    return x + as_tensor(value, x.dtype)


@define_widened(_HALVES, case(f32[9], 1), case(f64[9].within(-900, 900), -2))
def round_(x: Tensor, decimals: int) -> Tensor:
    if not x.dtype.is_float:
        return x
    unit = 10.0 ** min(abs(decimals), 308)
    return cinn.round(x * unit) / unit if decimals >= 0 else cinn.round(x / unit) * unit


@define(
    *(case(f32[19].within(-9, 9), to) for to in ("int32", "bool", "float16", "float64")),
    *(case(sample[19], "float32") for sample in (i64, u8, b8, f16)),
    case(i64[3].of(-1, 300, 2**32 + 5), "uint8"),
)
def cast(x: Tensor, dtype: DType) -> Tensor:
    return x if x.dtype is dtype else cinn.cast(x, dtype)


@define()
def cast_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad.astype(x.dtype)
