"""Drawing random numbers, for the decompositions that do."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from pir.graph.core.ops import cinn
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Size, product


class Draws:
    """One op's source of random numbers. Each tensor that it gives is independent of the others."""

    def __init__(self, seed: int = 0) -> None:
        """With a seed other than 0, every call of the model gets the same numbers."""
        self._key = known(seed, dtypes.int64) if seed else cinn.new_key()
        self._numbers = itertools.count()

    def natural(self, shape: Sequence[Size], bits: int = 63) -> Tensor:
        """Uniform integers in [0, 2**bits)."""
        key = cinn.threefry(self._key, known(next(self._numbers), dtypes.int64))
        positions = cinn.reshape(cinn.iota([product(shape)], 0), shape)
        return cinn.threefry(key, positions) & (2**bits - 1)

    def uniform(self, shape: Sequence[Size], dtype: DType) -> Tensor:
        """Strictly between 0 and 1, so that logarithms are finite."""
        bits = np.finfo(dtype.numpy).nmant
        whole = self.natural(shape, bits)
        if bits < 32:  # few CPUs can turn a vector of int64 into floats
            whole = whole.astype(dtypes.int32)
        return (whole.astype(dtype) + 0.5) * 2.0**-bits

    def exponential(self, shape: Sequence[Size], dtype: DType) -> Tensor:
        return -cinn.log(self.uniform(shape, dtype))

    def normal(self, shape: Sequence[Size], dtype: DType) -> Tensor:
        """By Box and Muller's transform."""
        radius = cinn.sqrt(self.exponential(shape, dtype) * 2)
        return radius * cinn.cos(self.uniform(shape, dtype) * math.tau)
