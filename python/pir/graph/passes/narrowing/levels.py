"""The steps that all forms of integer weights share."""

import numpy as np

from pir.contract.limits import NIBBLES
from pir.graph.cinn.shorthands import where
from pir.graph.core.ops import cinn
from pir.graph.core.tensor import Tensor, known
from pir.ir.dtypes import float32, int8, int32

LEAST_STEP = 1e-30  # keeps the inverse finite for a row of zeros


def extremes(groups: Tensor, axis: int) -> Tensor:
    """The element of the largest magnitude, with its sign."""
    high, low = groups.max(axis, True), groups.min(axis, True)
    return where(high > -low, high, low)


def rounded(x: Tensor, bits: int) -> Tensor:
    """The nearest integers of so many bits, as int8."""
    lowest, highest = (known(end, float32) for end in (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1))
    return cinn.minimum(cinn.maximum(cinn.round(x), lowest), highest).astype(int8)


def in_words(levels: Tensor) -> Tensor:
    """Eight rows of 4 bits in each int32, as `cinn.dequantize` reads them."""
    *window, depth, columns = levels.shape
    nibbles = (levels.astype(int32) & 15).reshape(*window, depth // NIBBLES, NIBBLES, columns)
    places = known(16 ** np.arange(NIBBLES)[:, None], int32)
    return cinn.reduce_sum(nibbles * places, [levels.rank - 1])
