"""Weights of 4 bits for products in int8. This defines `precision="int8"` with `weights="int4"`.

A weight is a level from -8 to 7, times a small integer that its group shares, times its column's
step. The first two multiply to a byte, so the sums of a whole column stay in integers.
"""

from pir.contract.limits import GROUP, NIBBLES
from pir.contract.microkernels import Microkernel
from pir.graph.cinn.shorthands import where
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor, known
from pir.graph.passes.narrowing.levels import LEAST_STEP, extremes, in_words, rounded
from pir.ir.dtypes import float32, int8

_ROUND_UP_FROM = 0.25  # a smaller factor clips a group's largest weight, which costs more


def suits(op: Op) -> bool:
    return op.definition is cinn.matmul and op.tensors[1].shape[-2] % GROUP == 0


def quantized(weights: Tensor, kernel: Microkernel) -> tuple[Tensor, Tensor, Tensor]:
    """The bytes, the same read from 4 bits, and the step of each column."""
    depth, columns = weights.static_shape
    groups = weights.reshape(depth // GROUP, GROUP, columns)
    ideal = extremes(groups, 1) / -8
    largest = 8 if kernel.pairs else 15  # a pair must add up to at most 128
    steps = cinn.maximum(cinn.abs(ideal).max([0, 1]) / largest, known(LEAST_STEP, float32))
    sizes = cinn.maximum(cinn.ceil(cinn.abs(ideal) / steps - _ROUND_UP_FROM), known(1, float32))
    factors = where(ideal < 0, -sizes, sizes)
    levels = rounded(groups / (factors * steps), 4)
    # A microkernel takes four steps at once, so a word's low halves of bytes come first.
    words = in_words(_regrouped(levels, 2))
    stored = cinn.dequantize(words, factors.astype(int8).reshape(depth // GROUP, columns))
    return (levels * factors.astype(int8)).reshape(depth, columns), _regrouped(stored, 4), steps


def _regrouped(x: Tensor, parts: int) -> Tensor:
    """Cuts the rows of each word into so many runs, and takes one row of each in turn."""
    columns = x.shape[-1]
    runs = x.reshape(-1, parts, NIBBLES // parts, columns)
    return cinn.transpose(runs, [0, 2, 1, 3]).reshape(-1, columns)
