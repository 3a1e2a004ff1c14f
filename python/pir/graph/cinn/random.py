"""Random bits, from the counter-based generator of Salmon et al., "Parallel random numbers" (2011).

Each element is a hash of its own position, so neither threads nor fusion can change it.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np

from pir.errors import Error, check
from pir.graph.cinn.elementwise import Elementwise
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.core.ops import Op, OpDef, pd
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)  # of the four rounds between two additions of keys
_PARITY = 0x1BD11BDA


@dataclass(frozen=True)
class _Integers:
    """Operations whose names differ for arrays, scalars and tensors. Sums wrap in all three."""

    cast: Callable[[Any, DType], Any]
    shift_left: Callable[[Any, int], Any] = operator.lshift
    shift_right: Callable[[Any, int], Any] = operator.rshift  # which copies the sign

    def hash(self, key: Any, counter: Any) -> Any:
        keys = self._words(key)
        keys.append(keys[0] ^ keys[1] ^ _PARITY)
        low, high = map(operator.add, self._words(counter), keys)
        for step in range(1, 6):
            for distance in _ROTATIONS[(step - 1) % 2]:
                low = low + high
                high = self._rotated(high, distance) ^ low
            low, high = low + keys[step % 3], high + (keys[(step + 1) % 3] + step)
        low, high = (self.cast(word, dtypes.int64) for word in (low, high))
        return self.shift_left(high, 32) | (low & (2**32 - 1))

    def _words(self, x: Any) -> list[Any]:
        return [self.cast(half, dtypes.int32) for half in (x, self.shift_right(x, 32))]

    def _rotated(self, word: Any, distance: int) -> Any:
        wrapped = self.shift_right(word, 32 - distance) & (2**distance - 1)
        return self.shift_left(word, distance) | wrapped


def _shifted(shift: OpDef, x: Tensor, distance: int) -> Tensor:
    return shift(x, known(distance, x.dtype))


class Threefry(Elementwise):
    cost = 120

    def result_dtype(self, op: Op) -> DType:
        check(op.x.dtype is op.y.dtype is dtypes.int64, "needs int64 operands")
        return dtypes.int64

    def evaluate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return _Integers(lambda array, dtype: array.astype(dtype.numpy)).hash(x, y)

    def element(self, x: Scalar, y: Scalar) -> Scalar:
        return _Integers(Scalar.astype).hash(x, y)

    def to_pd(self, op: Op) -> Tensor:
        shifts = (partial(_shifted, pd[f"bitwise_{way}_shift"]) for way in ("left", "right"))
        return _Integers(Tensor.astype, *shifts).hash(op.x, op.y)


class NewKey(Primitive):
    kind = Kind.OPAQUE

    def infer(self) -> Tensor:
        return Tensor((), dtypes.int64)

    def lower(self) -> NoReturn:
        raise Error("has no key to start from; run cinn-thread-keys first")

    def to_pd(self) -> Tensor:
        low, high = (pd.randint(-(2**31), 2**31 - 1, []) for _ in range(2))
        return high * 2**32 ^ low
