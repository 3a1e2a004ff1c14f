"""Complex tensors, which no kernel ever sees.

A primitive that is applied to one builds the same work on its real and imaginary parts instead.
Taking apart what was just put together cancels, so complex types only remain on inputs, outputs,
weights and the edges of control flow. There the host gives a buffer another type.
"""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pir.errors import check
from pir.graph.cinn.host import Host
from pir.graph.cinn.shorthands import narrow, where, zeros_like
from pir.graph.core.ops import Op, OpDef, cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.dtypes import DType

F = TypeVar("F", bound=Callable[..., Tensor])

RETYPING = (cinn.as_real, cinn.as_complex)


class AsReal(Host):
    def infer(self, x: Tensor) -> Tensor:
        check(x.dtype.is_complex, f"needs a complex operand, not {x}")
        return Tensor((*x.shape, 2), x.dtype.real)

    def evaluate(self, x: np.ndarray) -> np.ndarray:
        return dtypes.as_pairs(x)

    def vjp(self, grad: Tensor) -> Tensor:
        return cinn.as_complex(grad)

    def to_pd(self, x: Tensor) -> Tensor:
        return pd.as_real(x)


class AsComplex(Host):
    """It has no `evaluate`, which keeps complex numbers out of constants and prepared weights."""

    def infer(self, x: Tensor) -> Tensor:
        return Tensor(x.shape[:-1], dtype_of_pairs(x))

    def vjp(self, grad: Tensor) -> Tensor:
        return cinn.as_real(grad)

    def to_pd(self, x: Tensor) -> Tensor:
        return pd.as_complex(x)


def dtype_of_pairs(x: Tensor) -> DType:
    """Checks that the last axis can hold the parts of complex numbers, and gives their dtype."""
    is_valid = x.rank and x.dtype in (dtypes.float32, dtypes.float64)
    check(is_valid, f"needs pairs of float32 or float64, not {x}")
    require_equal(x.shape[-1], 2, "needs a last axis of size 2, not {0}")
    return x.dtype.complex


def parts(x: Tensor) -> tuple[Tensor, Tensor]:
    if not x.dtype.is_complex:
        return x, zeros_like(x)
    pairs = cinn.as_real(x)
    real, imag = (cinn.reshape(narrow(pairs, x.rank, i, 1), x.shape) for i in range(2))
    return real, imag


def from_parts(real: Tensor, imag: Tensor) -> Tensor:
    columns = [cinn.reshape(part, (*part.shape, 1)) for part in (real, imag)]
    return cinn.as_complex(cinn.concat(columns, real.rank))


def _rule_of(*primitives: OpDef) -> Callable[[F], F]:
    def register(rule: F) -> F:
        for primitive in primitives:
            primitive.on_complex = rule
        return rule

    return register


@_rule_of(cinn.broadcast, cinn.reshape, cinn.transpose, cinn.slice, cinn.concat, cinn.pad)
@_rule_of(cinn.gather, cinn.select, cinn.add, cinn.subtract, cinn.reduce_sum)
def _linear(op: Op) -> Tensor:
    """Applies the op to the real and imaginary parts separately.

    Indices and conditions serve both.
    """
    operands = [parts(x) if x.dtype.is_complex else (x, x) for x in op.tensors]
    return from_parts(*map(op.on, zip(*operands, strict=True)))


@_rule_of(cinn.scan, cinn.scatter)
def _linear_kinds(op: Op, kind: str) -> Tensor:
    check(kind in ("assign", "sum"), f"has no {kind} of complex numbers")
    return _linear(op)


@_rule_of(cinn.multiply, cinn.matmul)
def _product(op: Op, x: Tensor, y: Tensor) -> Tensor:
    (a, b), (c, d), times = parts(x), parts(y), op.definition
    return from_parts(times(a, c) - times(b, d), times(a, d) + times(b, c))


@_rule_of(cinn.divide)
def _quotient(x: Tensor, y: Tensor) -> Tensor:
    """The divisor is scaled first, so that its square cannot overflow."""
    (a, b), (c, d) = parts(x), parts(y)
    scale = cinn.maximum(cinn.abs(c), cinn.abs(d))
    c, d = c / scale, d / scale
    norm = c * c + d * d
    return from_parts((a * c + b * d) / norm / scale, (b * c - a * d) / norm / scale)


@_rule_of(cinn.cast)
def _cast(x: Tensor, dtype: DType) -> Tensor:
    if dtype.is_complex:
        return from_parts(*(part.astype(dtype.real) for part in parts(x)))
    real, imag = parts(x)
    return (real != 0) | (imag != 0) if dtype is dtypes.bool_ else real.astype(dtype)


@_rule_of(cinn.equal, cinn.not_equal)
def _comparison(op: Op, x: Tensor, y: Tensor) -> Tensor:
    real, imag = map(op.definition, parts(x), parts(y))
    return real & imag if op.definition is cinn.equal else real | imag


@_rule_of(cinn.abs)
def _magnitude(x: Tensor) -> Tensor:
    """By the ratio of the parts, whose squares could overflow. Its gradient at 0 is 0."""
    real, imag = map(cinn.abs, parts(x))
    small, large = cinn.minimum(real, imag), cinn.maximum(real, imag)
    ratio = where(small == math.inf, 1, small / where(large == 0, 1, large))
    return large * cinn.sqrt(1 + ratio * ratio)


def phase(x: Tensor) -> Tensor:
    real, imag = parts(x)
    return cinn.atan2(imag, real)


def polar(radius: Tensor | float, angle: Tensor) -> Tensor:
    return from_parts(radius * cinn.cos(angle), radius * cinn.sin(angle))


@_rule_of(cinn.exp)
def _exp(x: Tensor) -> Tensor:
    real, imag = parts(x)
    return polar(cinn.exp(real), imag)


@_rule_of(cinn.log)
def _log(x: Tensor) -> Tensor:
    return from_parts(cinn.log(cinn.abs(x)), phase(x))


@_rule_of(cinn.sqrt)
def _sqrt(x: Tensor) -> Tensor:
    return polar(cinn.sqrt(cinn.abs(x)), phase(x) / 2)


@_rule_of(cinn.pow)
def _pow(x: Tensor, y: Tensor) -> Tensor:
    (real, imag), radius, angle = parts(y), cinn.abs(x), phase(x)
    log = cinn.log(where(radius == 0, 1, radius))
    return polar(cinn.pow(radius, real) * cinn.exp(-imag * angle), real * angle + imag * log)
