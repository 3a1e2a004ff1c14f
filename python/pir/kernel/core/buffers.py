"""Where the elements of a node lie."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from mlir import ir

from pir import symbolic
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar
from pir.kernel.core.code import lane_in, width_of
from pir.symbolic import Size, Sizes


@dataclass(frozen=True)
class Buffer:
    pointer: ir.Value
    dtype: DType
    offset: Callable[[Sizes], Size]  # in elements
    floor: int = 0  # the level inside which its contents stay the same
    is_padded: bool = False  # whether lanes past the end of a row may be read


@dataclass(frozen=True)
class Guard:
    """Unless the flag is set, a load gives the fill, which it reads elsewhere with no branch."""

    flag: Scalar
    fill: float


class Loads(Protocol):
    """A target's way to read memory."""

    def load(self, buffer: Buffer, index: Sizes, guard: Guard | None = None) -> Scalar: ...

    def table(self, elements: np.ndarray) -> ir.Value: ...


def row_major(shape: Sizes) -> Callable[[Sizes], Size]:
    return lambda index: symbolic.linearize(index, shape)


@symbolic.memoized
def constant_term(offset: Size) -> int:
    """The part that an instruction can hold as its displacement."""
    return dict(symbolic.terms_of(offset)).get((), 0)


@symbolic.memoized
def lane_stride(offset: Size) -> tuple[Size | None, Size]:
    """From each lane to the next, if that is even, and the offset of the first."""
    if (lane := lane_in(offset)) is None:
        return None, offset
    stride, first = symbolic.split_linear(offset, lane)
    return (None, offset) if width_of(stride, first) else (stride, first)
