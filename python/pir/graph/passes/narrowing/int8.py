"""A product in 8-bit integers, written with primitives. This defines `precision="int8"`.

Weights get a symmetric range for each column. Activations get an asymmetric range at run time, for
each row, or for each image where a window spans several rows. The sums of integers are exact.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from pir.contract.microkernels import Microkernel
from pir.graph.cinn.contractions import is_pointwise
from pir.graph.cinn.shorthands import narrow, pad_along
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor, known
from pir.graph.passes.cinn_simplify import uniform_value
from pir.graph.passes.folding import REARRANGING
from pir.graph.passes.narrowing import nibbles
from pir.graph.passes.narrowing.grids import Grid
from pir.graph.passes.narrowing.levels import LEAST_STEP
from pir.ir.dtypes import float32, int8, int16, int32
from pir.symbolic import at_most
from pir.symbolic import product as product_of

_STEPS = 254  # in a row's range. Rounding both ends outwards can add one more
_LEVELS = 127  # of weights, on each side of zero
_SHORT_SUM = 64
_KEEP_SIGNS = (*REARRANGING, cinn.minimum, cinn.concat, cinn.pad, cinn.pool)
MAX_DEPTH = (2**31 - 1) // (255 * 128)  # beyond it, a sum could overflow


@dataclass(frozen=True)
class _Range:
    """x / step + zero lies from 0 to 255. Each has rank 0, or else the leading axes of x."""

    step: Tensor
    zero: Tensor  # int16


def product(
    op: Op, kernel: Microkernel, of_x: Grid | None, of_weights: Grid | None, in_nibbles: bool
) -> Tensor:
    """An operand that has a grid keeps its own integers."""
    x, weights = (each.astype(float32) for each in op.tensors)
    changes: dict[str, Any] = {"accumulator": int32, "small_pairs": bool(kernel.pairs)}
    is_by_row = is_pointwise(op) or product_of(weights.shape[:-2]) == 1
    if is_by_row and not is_pointwise(op):  # a window of one pixel, whose strides skip the others
        shape = (*op.out.shape[:-1], x.shape[-1])
        x = cinn.slice(x, [0] * x.rank, shape, [1, *op.strides, 1])
        changes["strides"] = [1] * len(op.strides)
    if in_nibbles:
        levels, stored, columns = nibbles.quantized(weights, kernel)
    elif of_weights is None and not is_by_row and _is_nonnegative(x):
        columns = _column_steps(weights, kernel, _LEVELS - 1)  # a level may be off by a whole step
        levels = stored = _diffused(cinn.divide(weights, _by_column(columns, weights)))
    else:
        columns = _column_steps(weights, kernel) if of_weights is None else of_weights.float_step
        levels = stored = cinn.quantize(cinn.divide(weights, _by_column(columns, weights)), int8)
    rows = _measured(x, x.rank - 1 if is_by_row else 1) if of_x is None else _stated(of_x)
    scaled = cinn.multiply(x, _by_row(cinn.divide(known(1, float32), rows.step), x))
    if kernel.activations is int16:  # which has room for the levels as they are, about zero
        sums = op.on([cinn.quantize(scaled, int16), stored], **changes)
    else:
        dtype = kernel.activations
        zero = cinn.add(rows.zero.astype(int32), known(dtype.lowest, int32))
        shifted = cinn.add(cinn.quantize(scaled, dtype), _by_row(zero.astype(dtype), x))
        sums = op.on([shifted, stored], **changes)
        if uniform_value(zero) != 0:
            totals = cinn.reduce_sum(levels.astype(int32), list(range(levels.rank - 1)))
            sums -= _by_row(zero, sums) * _by_column(totals, sums)
    if not op.out.dtype.is_float:
        return sums.astype(op.out.dtype)
    out = cinn.multiply(sums.astype(float32), _by_row(rows.step, sums))
    return cinn.multiply(out, _by_column(columns, sums)).astype(op.out.dtype)


def would_be_biased(op: Op) -> bool:
    """Whether rounding the weights would shift all rows' results alike, which no pooling undoes.

    That happens where activations have one sign, and the sum is too short for the errors to cancel.
    """
    x, weights = op.tensors
    return at_most(product_of(weights.shape[:-1]), _SHORT_SUM) and _is_nonnegative(x)


def _diffused(filter: Tensor) -> Tensor:
    """Rounds to int8, and passes each error on to the window's next tap.

    Neighbouring pixels are alike, so the errors of a window then cancel.
    """
    taps = product_of(filter.shape[:-2])
    sums = cinn.round(cinn.scan(cinn.reshape(filter, (taps, *filter.shape[-2:])), 0, "sum"))
    before = pad_along(narrow(sums, 0, 0, taps - 1), 0, 1, 0)
    return cinn.reshape(cinn.quantize(sums - before, int8), filter.shape)


def _column_steps(weights: Tensor, kernel: Microkernel, levels: int = _LEVELS) -> Tensor:
    *window, depth, columns = weights.shape
    axes = list(range(weights.rank - 1))
    largest = cinn.reduce_max(cinn.abs(weights), axes)
    if kernel.pairs:  # then a pair's levels add up to at most 128, after each has been rounded
        pairs = cinn.reshape(weights, (*window, depth // 2, 2, columns))
        sums = cinn.reduce_sum(pairs, [weights.rank - 1])
        largest = cinn.maximum(largest, cinn.reduce_max(cinn.abs(sums), axes))
    return cinn.maximum(largest / levels, known(LEAST_STEP, float32))


def _measured(x: Tensor, leading: int) -> _Range:
    """The range holds 0, which padding is. A NaN or an infinity spoils only its own step."""
    pad = x.made_by(cinn.pad)
    if pad and uniform_value(pad.tensors[1]) == 0 and pad.x.shape[:leading] == x.shape[:leading]:
        x = pad.x
    # An image's parts are measured where they lie, so that their concatenation is never stored.
    concat = x.made_by(cinn.concat)
    parts = concat.tensors if concat and leading < x.rank - 1 <= concat.axis else [x]
    high = reduce(cinn.maximum, (_extremes(cinn.reduce_max, part, leading) for part in parts))
    low = reduce(cinn.minimum, (_extremes(cinn.reduce_min, part, leading) for part in parts))
    nothing = known(0, float32)
    if _is_nonnegative(x):
        step = cinn.maximum(high * (1 / _STEPS), known(LEAST_STEP, float32))
        return _Range(step, known(0, int16))
    above, lowest = cinn.maximum(high, nothing) * (1 / _STEPS), cinn.minimum(low, nothing)
    step = cinn.maximum(above - lowest * (1 / _STEPS), known(LEAST_STEP, float32))
    return _Range(step, cinn.quantize(lowest * (-1 / step), int16))


def _extremes(reduction: Callable[..., Tensor], x: Tensor, leading: int) -> Tensor:
    for first in range(min(leading + 1, x.rank - 1), leading - 1, -1):  # threads share image rows
        x = reduction(x, list(range(first, x.rank)))
    return x


def _is_nonnegative(x: Tensor, budget: int = 8) -> bool:
    """Whether the ops prove it, as after a ReLU. NaN counts."""
    if (value := uniform_value(x)) is not None:
        return value >= 0
    if (op := x.op) is None or not budget:
        return False
    operands = (_is_nonnegative(each, budget - 1) for each in _without_padding(op))
    if op.definition is cinn.maximum:
        return any(operands)
    return op.definition in _KEEP_SIGNS and all(operands)


def _without_padding(op: Op) -> Sequence[Tensor]:
    """Padding cannot lower the maximum of a window that reaches past it."""
    pad = (
        op.x.made_by(cinn.pad) if op.definition is cinn.pool and op.args["kind"] == "max" else None
    )
    if pad is None:
        return op.tensors
    margins = zip(pad.low, pad.high, (1, *op.window, 1), strict=True)
    is_reached = all(at_most(side, width - 1) for *sides, width in margins for side in sides)
    return [pad.x] if is_reached else op.tensors


def _stated(grid: Grid) -> _Range:
    zero = known(-grid.low, int16)
    return _Range(grid.float_step, zero if grid.zero is None else zero + grid.zero.astype(int16))


def _by_row(each: Tensor, like: Tensor) -> Tensor:
    return cinn.broadcast(each, list(range(each.rank)), like.shape)


def _by_column(each: Tensor, like: Tensor) -> Tensor:
    return cinn.broadcast(each, [like.rank - 1][: each.rank], like.shape)
