"""Comparisons, bitwise and logical ops, and choices."""

import math

from pir import symbolic
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Number, Tensor, as_tensor, known
from pir.graph.pd.cases import PAIRS, b8, case, f32, f64, i32, i64, u8
from pir.graph.pd.common import aligned, binary, choose, define_binary, promoted
from pir.graph.pd.rules import define
from pir.ir import dtypes

_BITS = [case(i32[2, 9], i32[9]), case(b8[19], b8[19]), case(u8[5], u8[5])]
_TRUTHS = [case(b8[2, 9], b8[9]), case(i32[9], i32[9])]
_SPECIAL = f32[5].of(0, -3e38, math.inf, -math.inf, math.nan)
_CLASSES = [case(f32[3, 9]), case(_SPECIAL)]
_NEARBY = [
    case(f32[3, 9], f32[3, 9], 0.5, 0.25),
    case(f64[3].of(1, 1, 0), f64[3].of(1 + 1e-6, 1.001, 1e-9)),
    case(_SPECIAL, _SPECIAL),
    case(_SPECIAL, _SPECIAL, equal_nan=True),
    case(f32[2].of(1, math.inf), f32[2].of(math.inf, -math.inf)),
]
_SHIFTS = [
    case(i32[3, 19].within(-99, 99), i32[19].within(0, 7)),
    *(case(i32[3, 19], i32[19].within(-2, 35), signed) for signed in (True, False)),
    *(
        case(i64[2, 1].of(-(2**62) - 5, 2**62 + 5), i64[5].of(0, 1, 62, 63, 64), s)
        for s in (True, False)
    ),
]

for _primitive in (cinn.equal, cinn.not_equal, cinn.less_than, cinn.less_equal):
    define_binary(_primitive, *PAIRS)
for _primitive in (cinn.bitwise_and, cinn.bitwise_or, cinn.bitwise_xor):
    define_binary(_primitive, *_BITS)


@define(*PAIRS)
def greater_than(x: Tensor, y: Tensor) -> Tensor:
    return binary(cinn.less_than, y, x)


@define(*PAIRS)
def greater_equal(x: Tensor, y: Tensor) -> Tensor:
    return binary(cinn.less_equal, y, x)


@define(case(i32[9]), case(b8[9]), case(u8[9]))
def bitwise_not(x: Tensor) -> Tensor:
    return x ^ known(-1, x.dtype)


@define(*_TRUTHS)
def logical_and(x: Tensor, y: Tensor) -> Tensor:
    return x.astype(dtypes.bool_) & y.astype(dtypes.bool_)


@define(*_TRUTHS)
def logical_or(x: Tensor, y: Tensor) -> Tensor:
    return x.astype(dtypes.bool_) | y.astype(dtypes.bool_)


@define(*_TRUTHS)
def logical_xor(x: Tensor, y: Tensor) -> Tensor:
    return x.astype(dtypes.bool_) ^ y.astype(dtypes.bool_)


@define(case(b8[9]), case(i32[9]))
def logical_not(x: Tensor) -> Tensor:
    return ~x.astype(dtypes.bool_)


@define(case(b8[2, 19], f32[2, 19], f32[2, 19]))
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return cinn.select(*aligned(condition, *promoted(x, y)))


@define(case(f32[2, 19], b8[19], f32[()]))
def masked_fill(x: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    return where(mask, value.astype(x.dtype), x)


@define(*_CLASSES)
def isnan(x: Tensor) -> Tensor:
    return cinn.not_equal(x, x)


@define(*_CLASSES)
def isinf(x: Tensor) -> Tensor:
    return ~(isfinite(x) | isnan(x))


@define(*_CLASSES)
def isfinite(x: Tensor) -> Tensor:
    return cinn.abs(x) < math.inf if x.dtype.is_float else ~isnan(x)


@define(*_NEARBY)
def isclose(x: Tensor, y: Tensor, rtol: Number, atol: Number, equal_nan: bool) -> Tensor:
    x, y, rtol, atol = (
        as_tensor(each, dtypes.float64).astype(dtypes.float64) for each in (x, y, rtol, atol)
    )
    close = pd.equal(x, y) | (cinn.abs(x - y) <= atol + rtol * cinn.abs(y))
    return close | isnan(x) & isnan(y) if equal_nan else close


@define(*_NEARBY)
def allclose(x: Tensor, y: Tensor, rtol: Number, atol: Number, equal_nan: bool) -> Tensor:
    return pd.all(isclose(x, y, rtol, atol, equal_nan))


@define(
    case(f32[2, 3], f32[2, 3]),
    *(case(i32[2, 3].within(1, 2), i32[shape].within(1, 2)) for shape in ((2, 3), (2, 1), (6,))),
)
def equal_all(x: Tensor, y: Tensor) -> Tensor:
    if x.rank != y.rank:
        return known(False, dtypes.bool_)
    same = pd.all(pd.equal(pd.shape64(x), pd.shape64(y))) if x.rank else known(True, dtypes.bool_)
    for axis, shared in enumerate(map(symbolic.minimum, x.shape, y.shape)):
        x, y = narrow(x, axis, 0, shared), narrow(y, axis, 0, shared)
    return same & pd.all(pd.equal(x, y))


@define(case(f32[2, 3]), case(f32[2, 0]))
def is_empty(x: Tensor) -> Tensor:
    return pd.numel(x) < 1


def _two_to_the(exponent: Tensor) -> Tensor:
    return pd.elementwise_pow(known(2, dtypes.int64), pd.clip(exponent, 0, 63))


@define(*_SHIFTS)
def bitwise_left_shift(x: Tensor, y: Tensor) -> Tensor:
    y = y.astype(dtypes.int64)
    shifted = x.astype(dtypes.int64) * _two_to_the(y)
    return choose((y >= 0) & (y < x.dtype.bits), shifted, 0).astype(x.dtype)


@define(*_SHIFTS)
def bitwise_right_shift(x: Tensor, y: Tensor, is_arithmetic: bool) -> Tensor:
    wide, y, bits = x.astype(dtypes.int64), y.astype(dtypes.int64), x.dtype.bits
    signs = -(wide < 0).astype(dtypes.int64)
    shifted = choose((y >= 0) & (y < 63), wide // _two_to_the(y), signs)
    if not is_arithmetic:
        unsigned = shifted - signs * choose(y > 0, _two_to_the(bits - y), 0)
        shifted = choose((y >= 0) & (y < bits), unsigned, 0)
    return shifted.astype(x.dtype)


@define(case(b8[1].of(True), [f32[2]]))
def assert_(cond: Tensor) -> None:
    (holds,) = cinn.reshape(cond, ()).astype(dtypes.int64).elements_as_sizes()
    require_equal(holds, 1, "an assertion fails")
