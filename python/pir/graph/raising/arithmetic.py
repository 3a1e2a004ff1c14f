"""The ops of `arith` and `math` as elementwise primitives.

Upstream's integers have no sign, and each op says how it reads them. Ours are signed, but for bool,
so each rule first converts its operands to a dtype in which they mean the same.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np
from mlir import ir

from pir.graph.cinn.shorthands import where
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor, known
from pir.graph.raising.values import Unraisable, dtype_of
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.scalar import INTEGER_PREDICATES

Rule = Callable[..., Tensor]

_MOST_FACTORS = 8  # of a constant power that is written as a product


def rule_for(operation: ir.Operation) -> Rule:
    """A function from the operands, which have one shape or rank 0, to the result."""
    name = operation.name
    if len(operation.results) != 1:
        raise Unraisable(name)
    dtype = dtype_of(operation.result.type)
    if name in _DIRECT:
        return _DIRECT[name]
    if name in _ON_FLOATS:
        return lambda *xs: _ON_FLOATS[name](*(x.astype(x.dtype.widened) for x in xs)).astype(dtype)
    if name in _ON_SIGNED:
        return lambda *xs: _converted(_ON_SIGNED[name](*map(_signed, xs)), dtype)
    if name in _ON_UNSIGNED:
        return lambda *xs: _converted(_ON_UNSIGNED[name](*map(_unsigned, xs)), dtype)
    if name in _CONVERSIONS and "roundingmode" not in operation.attributes:
        return lambda x: _converted(_CONVERSIONS[name](x), dtype)
    if name == "arith.fptoui" and dtype.bits < 64:
        return lambda x: _converted(x.astype(dtypes.int64), dtype)
    if name in ("arith.maxui", "arith.minui"):
        choose = cinn.maximum if name == "arith.maxui" else cinn.minimum
        return lambda x, y: _unsigned_order(choose(_unsigned_order(x), _unsigned_order(y)))
    if name == "arith.cmpi":
        predicate = INTEGER_PREDICATES[operation.attributes["predicate"].value]
        order = _unsigned_order if predicate.startswith("u") else _signed
        return lambda x, y: _RELATIONS[predicate[-2:]](order(x), order(y))
    if name == "arith.cmpf":
        return _FLOAT_COMPARISONS[operation.attributes["predicate"].value]
    raise Unraisable(name)


def is_nan(x: Tensor) -> Tensor:
    return cinn.not_equal(x, x)


def ignoring_nan(choose: Rule) -> Rule:
    """As `maxnumf` and `minnumf` do."""

    def apply(x: Tensor, y: Tensor) -> Tensor:
        return choose(
            *(a if is_never_nan(a) else where(is_nan(a), b, a) for a, b in ((x, y), (y, x)))
        )

    return apply


def is_never_nan(x: Tensor) -> bool:
    return x.constant is not None and not np.isnan(x.constant).any()


def _like(x: Tensor, number: float) -> Tensor:
    return known(number, x.dtype)


def _negated(x: Tensor) -> Tensor:
    return cinn.multiply(x, _like(x, -1))


def _signed(x: Tensor) -> Tensor:
    """Reads an `i1` as signed, so true is -1. Other dtypes are unchanged."""
    return _negated(x.astype(dtypes.int8)) if x.dtype is dtypes.bool_ else x


def _unsigned(x: Tensor) -> Tensor:
    """In a dtype that is wide enough to hold it with its top bit set."""
    if x.dtype in (dtypes.bool_, dtypes.int8):
        return x.astype(dtypes.uint8).astype(dtypes.int32)
    if x.dtype is dtypes.int64:
        if x.made_by(cinn.iota) or (x.constant is not None and (x.constant >= 0).all()):
            return x
        raise Unraisable("unsigned arithmetic on 64 bits")
    wide = x.astype(dtypes.int64)
    return cinn.bitwise_and(wide, _like(wide, (1 << x.dtype.bits) - 1))


def _unsigned_order(x: Tensor) -> Tensor:
    """Flipping the top bit turns the order without a sign into that with one, and back."""
    return x if x.dtype is dtypes.bool_ else cinn.bitwise_xor(x, _like(x, x.dtype.lowest))


def _converted(x: Tensor, dtype: DType) -> Tensor:
    """Integers keep their low bits, which a cast to bool, or a cast of sizes, would not."""
    if x.dtype is dtype or x.dtype.is_float or dtype.is_float:
        return x.astype(dtype)
    if dtype is dtypes.bool_:
        return cinn.not_equal(cinn.bitwise_and(x, _like(x, 1)), _like(x, 0))
    if dtype.bits < min(x.dtype.bits, 32) and x.data is not None:
        x = cinn.bitwise_and(x, _like(x, (1 << dtype.bits) - 1))
    return x.astype(dtype)


def _power_of_two(count: Tensor) -> Tensor:
    """For a shift. No primitive shifts by an amount that only the run knows."""
    if count.constant is None or not all(
        0 <= n < count.dtype.bits - 1 for n in count.constant.flat
    ):
        raise Unraisable("a shift by an amount that is no small constant")
    return known(1 << count.constant.astype(np.int64), count.dtype)


def _shift_left(x: Tensor, count: Tensor) -> Tensor:
    return cinn.multiply(x, _power_of_two(count))


def _shift_right(x: Tensor, count: Tensor) -> Tensor:
    return cinn.floor_divide(x, _power_of_two(count))


def _truncated_remainder(x: Tensor, y: Tensor) -> Tensor:
    return x - cinn.divide(x, y) * y


def _ceil_divide(x: Tensor, y: Tensor) -> Tensor:
    return cinn.floor_divide(x, y) + (cinn.remainder(x, y) != 0).astype(x.dtype)


def _float_remainder(x: Tensor, y: Tensor) -> Tensor:
    rest = cinn.remainder(cinn.abs(x), cinn.abs(y))
    return where(rest == 0, x * 0, where(x < 0, -rest, rest))


def _round_half_away(x: Tensor) -> Tensor:
    whole = cinn.trunc(x)
    return where(cinn.abs(x - whole) >= 0.5, where(x < 0, whole - 1, whole + 1), whole)


def _integer_power(x: Tensor, power: Tensor) -> Tensor:
    """In float64, since float32 would forget whether a large power is odd."""
    if not power.rank and power.constant is not None and 0 < power.constant <= _MOST_FACTORS:
        return reduce(cinn.multiply, [x] * int(power.constant))
    if power.dtype is dtypes.int64 and power.constant is None:
        raise Unraisable("a power of 64 bits")
    return cinn.pow(x.astype(dtypes.float64), _signed(power).astype(dtypes.float64))


def _fused_multiply_add(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    """The product must not be rounded, and float64 holds that of two float32 exactly."""
    if x.dtype is dtypes.float64:
        raise Unraisable("math.fma on f64")
    x, y, z = (each.astype(dtypes.float64) for each in (x, y, z))
    return x * y + z


def _negation_of(compare: Rule) -> Rule:
    return lambda x, y: cinn.bitwise_xor(compare(x, y), known(True, dtypes.bool_))


_RELATIONS: dict[str, Rule] = {
    "eq": cinn.equal,
    "ne": cinn.not_equal,
    "lt": cinn.less_than,
    "le": cinn.less_equal,
    "gt": lambda x, y: cinn.less_than(y, x),
    "ge": lambda x, y: cinn.less_equal(y, x),
}
# The predicates of `arith.cmpf` by their numbers. The first half is false for NaN, and the second
# half holds their negations in reverse order, except that "uno" ends it rather than opens it.
_ORDERED: list[Rule] = [
    lambda x, y: cinn.less_than(x, x),
    *(_RELATIONS[relation] for relation in ("eq", "gt", "ge", "lt", "le")),
    lambda x, y: cinn.bitwise_or(cinn.less_than(x, y), cinn.less_than(y, x)),
    lambda x, y: cinn.bitwise_and(cinn.equal(x, x), cinn.equal(y, y)),
]
_FLOAT_COMPARISONS = _ORDERED + [_negation_of(_ORDERED[i]) for i in (6, 5, 4, 3, 2, 1, 7, 0)]

_DIRECT: dict[str, Rule] = {
    "arith.addf": cinn.add,
    "arith.subf": cinn.subtract,
    "arith.mulf": cinn.multiply,
    "arith.divf": cinn.divide,
    "arith.negf": _negated,
    "arith.maximumf": cinn.maximum,
    "arith.minimumf": cinn.minimum,
    "arith.maxnumf": ignoring_nan(cinn.maximum),
    "arith.minnumf": ignoring_nan(cinn.minimum),
    "arith.andi": cinn.bitwise_and,
    "arith.ori": cinn.bitwise_or,
    "arith.xori": cinn.bitwise_xor,
    "arith.select": cinn.select,
    "math.absf": cinn.abs,
    "math.powf": cinn.pow,
    "math.roundeven": cinn.round,
    "math.isnan": is_nan,
    **{
        f"math.{name}": cinn[name]
        for name in "atan2 ceil cos erf exp expm1 floor log log1p sin sqrt tanh trunc".split()  # noqa: SIM905
    },
}
_ON_FLOATS: dict[str, Rule] = {  # these take several steps, so halves are widened once
    "arith.remf": _float_remainder,
    "math.rsqrt": lambda x: 1 / cinn.sqrt(x),
    "math.exp2": lambda x: cinn.pow(_like(x, 2), x),
    "math.round": _round_half_away,
    "math.fpowi": _integer_power,
    "math.fma": _fused_multiply_add,
    "math.clampf": lambda x, low, high: cinn.maximum(cinn.minimum(x, high), low),
    "math.isinf": lambda x: cinn.abs(x) == np.inf,
    "math.isfinite": lambda x: cinn.abs(x) < np.inf,
    **{
        f"math.{name}": pd[name]
        for name in "acos acosh asin asinh atan atanh cosh log10 log2 sinh tan".split()  # noqa: SIM905
    },
}
_ON_SIGNED: dict[str, Rule] = {
    "arith.addi": cinn.add,
    "arith.subi": cinn.subtract,
    "arith.muli": cinn.multiply,
    "arith.divsi": cinn.divide,
    "arith.floordivsi": cinn.floor_divide,
    "arith.ceildivsi": _ceil_divide,
    "arith.remsi": _truncated_remainder,
    "arith.maxsi": cinn.maximum,
    "arith.minsi": cinn.minimum,
    "arith.shli": _shift_left,
    "arith.shrsi": _shift_right,
    "math.absi": cinn.abs,
}
_ON_UNSIGNED: dict[str, Rule] = {
    "arith.divui": cinn.floor_divide,
    "arith.ceildivui": _ceil_divide,
    "arith.remui": cinn.remainder,
    "arith.shrui": _shift_right,
}
_CONVERSIONS: dict[str, Rule] = {  # how each reads its operand
    **dict.fromkeys(["arith.extsi", "arith.sitofp", "arith.index_cast", "arith.trunci"], _signed),
    **dict.fromkeys(["arith.extui", "arith.uitofp", "arith.index_castui"], _unsigned),
    **dict.fromkeys(["arith.extf", "arith.truncf"], lambda x: x),
    "arith.fptosi": lambda x: x,
}
