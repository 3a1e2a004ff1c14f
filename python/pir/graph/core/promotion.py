"""The dtype that Python's operators compute in, by NumPy's rules."""

from typing import Any

import numpy as np

from pir.errors import Error
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Expr


def operator_dtype(name: str, left: Any, right: Any) -> DType:
    """The dtype that a binary `pd` op computes in, on tensors, arrays, numbers or sizes."""
    dtype = promoted_dtype(left, right, 0.0) if name == "divide" else promoted_dtype(left, right)
    for number in (left, right):
        if isinstance(number, int) and not dtype.holds(number):
            is_comparison = name.endswith(("equal", "than"))
            if not is_comparison or not dtypes.int64.holds(number):
                raise Error(f"{number} is out of range for {dtype}")
            return dtypes.int64
    return dtype


def promoted_dtype(*operands: Any) -> DType:
    """As in NumPy, a Python number takes the dtype of an array of its kind. A size is an `int`."""
    first = getattr(operands[0], "dtype", None)
    if isinstance(first, DType) and all(_fits(each, first) for each in operands[1:]):
        return first  # the usual case, quickly
    typed: list[DType] = []
    numbers: list[complex] = []
    for each in operands:
        if isinstance(each, np.ndarray | np.generic) or _is_tensor(each):
            typed.append(dtypes.as_dtype(each.dtype))
        elif isinstance(each, int | float | complex | Expr):
            numbers.append(0 if isinstance(each, Expr) else each)
        else:
            raise Error(f"cannot compute with a {type(each).__name__}")
    if any(each.is_complex for each in typed) or complex in map(type, numbers):
        typed = [each.widened for each in typed]
    if dtypes.bfloat16 in typed:  # which NumPy does not know as a float
        others = [each for each in typed if each.is_float and each is not dtypes.bfloat16]
        return max(others, key=lambda each: each.bits).widened if others else dtypes.bfloat16
    return dtypes.as_dtype(np.result_type(*(each.numpy for each in typed), *numbers))


def _is_tensor(operand: object) -> bool:
    return isinstance(getattr(operand, "dtype", None), DType)


def _fits(operand: Any, dtype: DType) -> bool:
    if _is_tensor(operand):
        return operand.dtype is dtype
    return dtype.is_float and type(operand) in (float, int, Expr)
