"""The notation for an op's table of cases, which the tests run against real Paddle."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from pir.ir import dtypes
from pir.ir.dtypes import DType


@dataclass(frozen=True)
class Sample:
    """A tensor argument: `f32[2, 3]`, `i64[4].within(0, 9)`, `f32[()]`, `i32[2].of(3, -1)`."""

    dtype: DType
    shape: tuple[int, ...] = ()
    bounds: tuple[float, float] | None = None
    elements: tuple[float, ...] | None = None
    is_fixed: bool = False
    is_weight: bool = False

    def __getitem__(self, shape: int | tuple[int, ...]) -> Sample:
        return replace(self, shape=shape if isinstance(shape, tuple) else (shape,))

    def within(self, low: float, high: float) -> Sample:
        """Uniform in [low, high), rather than normal floats or small integers of either sign."""
        return replace(self, bounds=(low, high))

    def of(self, *elements: float) -> Sample:
        """These elements, in row-major order. They still reach the program only at run time."""
        return replace(self, elements=elements, is_fixed=True)

    @property
    def fixed(self) -> Sample:
        """Its sizes stay static when the case runs with dynamic ones."""
        return replace(self, is_fixed=True)

    @property
    def weight(self) -> Sample:
        """A parameter rather than an input."""
        return replace(self, is_fixed=True, is_weight=True)


@dataclass(frozen=True)
class Case:
    positional: tuple[Any, ...]
    named: dict[str, Any]


def case(*positional: Any, **named: Any) -> Case:
    """The arguments of one call of the op, as its YAML entry orders and names them."""
    return Case(positional, named)


f16, bf16, f32, f64, u8, i8, i16, i32, i64, b8, c64, c128 = map(Sample, dtypes.ALL)

# For elementwise ops of two operands.
PAIRS = [case(f32[3, 17], f32[3, 17]), case(f64[2, 1, 5], f64[4, 1]), case(i64[7], i64[()])]


def sample_boxes(sample: Sample, scale: float = 1) -> Sample:
    """Proper boxes for a case, spread evenly enough that some overlap and some do not."""
    corners = []
    for i in range(1, math.prod(sample.shape[:-1]) + 1):
        left, top, width, height = (i * math.sqrt(prime) % 1 * scale for prime in (2, 3, 5, 7))
        corners += [left / 3, top / 3, (left + width + scale) / 3, (top + height + scale) / 3]
    return sample.of(*corners)
