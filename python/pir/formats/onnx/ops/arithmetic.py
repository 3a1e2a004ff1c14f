"""Elementwise arithmetic, logic and casts."""

import math
from functools import reduce

import numpy as np

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.ops.common import scalar, where, widened
from pir.formats.onnx.tensors import dtype_of
from pir.graph.core.ops import OpDef, pd
from pir.graph.core.requirements import Requirement
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.common import check_choice
from pir.ir import dtypes
from pir.symbolic import is_nonnegative

_NAMED_ALIKE = (
    *("Abs", "Sign", "Ceil", "Floor", "Reciprocal", "Sqrt", "Exp", "Expm1", "Log", "Log1p"),
    *("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "IsNaN"),
    *("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"),
)
_SAME_AS_PADDLES = {
    **{name: name.lower() for name in _NAMED_ALIKE},
    "Add": "add",
    "Sub": "subtract",
    "Mul": "multiply",
    "Round": "rint",
    "And": "logical_and",
    "Or": "logical_or",
    "Xor": "logical_xor",
    "Not": "logical_not",
    "BitwiseAnd": "bitwise_and",
    "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor",
    "BitwiseNot": "bitwise_not",
}


def _define_as(op_type: str, op: OpDef) -> None:
    converts(op_type)(lambda *operands: op(*operands))


for _op_type, _name in _SAME_AS_PADDLES.items():
    _define_as(_op_type, pd[_name])


@converts("Neg")
def neg(x: Tensor) -> Tensor:
    return -x


@converts("Erf")
def erf(x: Tensor) -> Tensor:
    return pd.erf(x if x.dtype.is_float else x.astype(dtypes.float32)).astype(x.dtype)


@converts("Div")
def div(a: Tensor, b: Tensor) -> Tensor:
    """Integers round towards zero. Only a floor division keeps a quotient of sizes symbolic."""
    return a // b if _are_sizes(a, b) else pd.divide(a, b)


def _are_sizes(*operands: Tensor) -> bool:
    return all(
        x.dtype.is_signed and x.data is not None and all(map(is_nonnegative, x.elements_as_sizes()))
        for x in operands
    )


@converts("Mod")
def mod(a: Tensor, b: Tensor, *, fmod: int) -> Tensor:
    """With `fmod`, the result has the sign of the dividend, and otherwise that of the divisor."""
    if not fmod:
        return a % b
    if not a.dtype.is_float:
        return a - pd.divide(a, b) * b
    rest = abs(a) % abs(b)
    return where(a < 0, -rest, rest)


@converts("Pow")
def pow_(x: Tensor, y: Tensor) -> Tensor:
    exponent = y.constant.item() if y.constant is not None and y.size == 1 else None
    if exponent is not None and y.rank <= x.rank and (x.dtype.is_float or exponent in (1, 2, 3, 4)):
        return pd.pow(x, float(exponent))
    if x.dtype.is_float:
        return pd.elementwise_pow(widened(x), y.astype(x.dtype.widened)).astype(x.dtype)
    power = pd.elementwise_pow(x.astype(dtypes.float64), y.astype(dtypes.float64))
    # A whole power may come out just below its value, which truncating would make one too small.
    return where((y >= 0) & (y == pd.floor(y)), pd.rint(power), power).astype(x.dtype)


@converts("Max")
def max_(*operands: Tensor) -> Tensor:
    return reduce(pd.maximum, operands)


@converts("Min")
def min_(*operands: Tensor) -> Tensor:
    return reduce(pd.minimum, operands)


@converts("Sum")
def sum_(*operands: Tensor) -> Tensor:
    return reduce(pd.add, operands)


@converts("Mean")
def mean(*operands: Tensor) -> Tensor:
    return sum_(*operands) / len(operands)


@converts("Clip")
def clip(x: Tensor, min: Tensor | None, max: Tensor | None) -> Tensor:
    low, high = (None if each is None else scalar(each).astype(x.dtype) for each in (min, max))
    if low is not None and high is not None and x.dtype.is_float:
        return pd.clip(x, low, high)
    x = x if low is None else pd.maximum(x, low)
    return x if high is None else pd.minimum(x, high)


@converts("BitShift")
def bit_shift(x: Tensor, y: Tensor, *, direction: str) -> Tensor:
    check_choice("direction", direction, ("LEFT", "RIGHT"))
    return (pd.bitwise_left_shift if direction == "LEFT" else pd.bitwise_right_shift)(x, y)


@converts("IsInf")
def is_inf(x: Tensor, *, detect_negative: int, detect_positive: int) -> Tensor:
    return (x == -math.inf) & bool(detect_negative) | (x == math.inf) & bool(detect_positive)


def _compared(op: OpDef, a: Tensor, b: Tensor, relation: str, margin: int = 0) -> Tensor:
    """`op`, or its result if that can be proved of sizes: whether a relates so to b + margin.

    Exporters test sizes in this way, as for the -1 of an `expand`, and shapes depend on the answer.
    """
    if a.data is not None and b.data is not None and a.dtype.is_signed:
        pairs = np.broadcast(a.data.astype(object), b.data.astype(object))
        verdicts = [Requirement(relation, x, y + margin).verdict() for x, y in pairs]
        if None not in verdicts:
            return known(np.array(verdicts, bool).reshape(pairs.shape), dtypes.bool_)
    return op(a, b)


@converts("Equal")
def equal(a: Tensor, b: Tensor) -> Tensor:
    return _compared(pd.equal, a, b, "equal")


@converts("Greater")
def greater(a: Tensor, b: Tensor) -> Tensor:
    return _compared(pd.greater_than, a, b, "at_least", 1)


@converts("GreaterOrEqual")
def greater_or_equal(a: Tensor, b: Tensor) -> Tensor:
    return _compared(pd.greater_equal, a, b, "at_least")


@converts("Less")
def less(a: Tensor, b: Tensor) -> Tensor:
    return greater(b, a)


@converts("LessOrEqual")
def less_or_equal(a: Tensor, b: Tensor) -> Tensor:
    return greater_or_equal(b, a)


@converts("Where")
def where_(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    out = pd.where(condition, x, y)
    if condition.constant is None or x.data is None or y.data is None or not out.is_small:
        return out
    return known(np.where(condition.constant, x.data, y.data), x.dtype)  # so sizes stay symbolic


@converts("Cast")
def cast(x: Tensor, *, to: int) -> Tensor:
    return x.astype(dtype_of(to))


@converts("CastLike")
def cast_like(x: Tensor, target_type: Tensor) -> Tensor:
    return x.astype(target_type.dtype)


@converts("BitCast")
def bit_cast(x: Tensor, *, to: int) -> Tensor:
    """A cast between integers of one width keeps their bits. No `pd` op reads those of a float."""
    dtype = dtype_of(to)
    are_integers = not x.dtype.is_float and not dtype.is_float and x.dtype.bits == dtype.bits
    check(are_integers or x.dtype is dtype, f"is not supported from {x.dtype} to {dtype}")
    return x.astype(dtype)
