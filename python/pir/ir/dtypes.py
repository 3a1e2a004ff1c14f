"""Element types, in NumPy's and MLIR's terms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from mlir import ir

from pir.errors import Error
from pir.ir.memo import per_context


@dataclass(frozen=True, eq=False)
class DType:
    """There is one of each, so `is` compares them. `==` also takes names and NumPy's dtypes."""

    name: str
    mnemonic: str  # as MLIR prints it
    bits: int

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self is bfloat16:
            import ml_dtypes  # which takes a second

            return np.dtype(ml_dtypes.bfloat16)
        return np.dtype(self.name)

    @cached_property
    def is_float(self) -> bool:
        return "float" in self.name

    @cached_property
    def is_complex(self) -> bool:
        return "complex" in self.name

    @property
    def real(self) -> DType:
        """The dtype of each part of a complex number. Any other stays as it is."""
        return _BY_NAME[f"float{self.bits // 2}"] if self.is_complex else self

    @property
    def complex(self) -> DType:
        """The narrowest complex dtype that holds this one's floats."""
        return complex128 if self.real is float64 else complex64

    @cached_property
    def is_signed(self) -> bool:
        """Whether this is a signed integer."""
        return self.name.startswith(("int", "index"))

    @cached_property
    def bytes(self) -> int:
        return max(1, self.bits // 8)

    @cached_property
    def lowest(self) -> float:
        return -np.inf if self.is_float else -(2 ** (self.bits - 1)) * self.is_signed

    @cached_property
    def highest(self) -> float:
        return np.inf if self.is_float else 2 ** (self.bits - self.is_signed) - 1

    def holds(self, number: float) -> bool:
        return self.real.lowest <= number <= self.real.highest

    @cached_property
    def widened(self) -> DType:
        """The dtype that arithmetic on this one is done in."""
        return float32 if self.is_float and self.bits < 32 else self

    @property
    def type(self) -> ir.Type:
        return ir.IntegerType.get_unsigned(8) if self is uint8 else self.signless_type

    @property
    @per_context
    def signless_type(self) -> ir.Type:
        """The type in linalg and below, where ops rather than types know the sign."""
        if self.is_complex:
            return ir.ComplexType.get(self.real.type)
        if self.mnemonic in _NAMED_TYPES:
            return _NAMED_TYPES[self.mnemonic].get()
        return ir.IntegerType.get_signless(self.bits)

    def __eq__(self, other: object) -> bool:
        return self is (other if isinstance(other, DType) else find(other))

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return self.name


float16, bfloat16 = DType("float16", "f16", 16), DType("bfloat16", "bf16", 16)
float32, float64 = DType("float32", "f32", 32), DType("float64", "f64", 64)
uint8, int8, int16 = DType("uint8", "ui8", 8), DType("int8", "i8", 8), DType("int16", "i16", 16)
int32, int64 = DType("int32", "i32", 32), DType("int64", "i64", 64)
bool_ = DType("bool", "i1", 1)
complex64 = DType("complex64", "complex<f32>", 64)
complex128 = DType("complex128", "complex<f64>", 128)
index = DType("index", "index", 64)  # of sizes; no tensor has it

DTypeLike: TypeAlias = DType | np.dtype[Any] | type | str

REAL = (float16, bfloat16, float32, float64, uint8, int8, int16, int32, int64, bool_)
ALL = (*REAL, complex64, complex128)
_NAMED_TYPES: dict[str, Any] = {
    "f16": ir.F16Type,
    "bf16": ir.BF16Type,
    "f32": ir.F32Type,
    "f64": ir.F64Type,
    "index": ir.IndexType,
}
_BY_NAME = {key: dtype for dtype in (*ALL, index) for key in (dtype.name, dtype.mnemonic)}


def as_dtype(dtype: DTypeLike | ir.Type) -> DType:
    if isinstance(dtype, DType):
        return dtype
    if (found := find(dtype)) is None:
        raise Error(f"the dtype {dtype} is not supported; there are {', '.join(map(str, ALL))}")
    return found


def as_pairs(array: np.ndarray) -> np.ndarray:
    """The real and imaginary parts, along a new last axis."""
    return np.stack([array.real, array.imag], -1)


def find(dtype: object) -> DType | None:
    """The dtype that has this name, or this type in Python, NumPy or MLIR."""
    if isinstance(dtype, ir.Type):
        return _of_type(dtype)
    return _BY_NAME.get(dtype.__name__ if isinstance(dtype, type) else str(dtype))


@per_context
def _of_type(type: ir.Type) -> DType | None:
    return _BY_NAME.get(str(type))
