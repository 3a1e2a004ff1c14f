"""Paddle's quantisation, stated in floats. `cinn-quantize` finds the integers in it again."""

import math
from collections.abc import Sequence

from pir.errors import check
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.pd.cases import case, f32, i8
from pir.graph.pd.common import check_inference, choose, round_half_away, spread, widened
from pir.graph.pd.rules import define, define_widened
from pir.ir import dtypes

_X, _SCALE, _ZERO = f32[4, 5, 9], f32[1].of(1.5), f32[1].of(0)
_WHOLE = _SCALE, _ZERO, _ZERO, _ZERO
_BY_CHANNEL = f32[5].within(1, 2).weight, f32[5].within(0, 0).weight, _ZERO, _ZERO


def _for_each_element(scale: Tensor, axis: int, x: Tensor) -> Tensor:
    check(axis < x.rank, f"cannot quantise {x} along axis {axis}")
    return (
        cinn.reshape(scale, ()).astype(x.dtype)
        if axis < 0
        else spread(pd.flatten(scale, 0, -1), axis, x)
    )


def _levels(x: Tensor, scale: Tensor, highest: int, round_type: int) -> Tensor:
    """Round type 0 sends halves to even and has one more level below; 1 sends them away from 0."""
    # In Paddle's order, since a rounding error beside a half decides the level.
    factor = highest * (1 / choose(scale > 1e-30, scale, scale + 1e-6))
    if round_type == 0:
        return pd.clip(cinn.round(factor * x), -highest - 1, highest)
    levels = round_half_away(factor * pd.minimum(pd.maximum(x, -scale), scale))
    return pd.clip(levels, -highest, highest)  # changes nothing, but lets `cinn-quantize` see it


def _highest(bits: int) -> int:
    check(1 <= bits <= 16, "needs 1 to 16 bits")
    return 2 ** (bits - 1) - 1


def _quantized(op: Op, x: Tensor, scale: Tensor) -> Tensor:
    return _levels(x, scale, _highest(op.bit_length), op.round_type)


def _on_grid(op: Op, x: Tensor, scale: Tensor) -> Tensor:
    return _quantized(op, x, scale) * scale / _highest(op.bit_length)


def _largest_magnitudes(x: Tensor, quant_axis: int) -> tuple[Tensor, Tensor]:
    """That of each slice along the axis, in the shape of x and as a vector."""
    axis = x.axis(quant_axis)
    others = [other for other in range(x.rank) if other != axis]
    scales = pd.max(cinn.abs(x), others) if others else cinn.abs(x)
    return _for_each_element(scales, axis, x), scales


@define_widened(
    case(_X, *_WHOLE, quant_axis=-1),
    case(_X, *_BY_CHANNEL, quant_axis=1, bit_length=4, qmin=-8, qmax=7, round_type=1),
    case(_X, *_WHOLE, quant_axis=-1, only_observer=True),
)
def quantize_linear(op: Op, x: Tensor, scale: Tensor, quant_axis: int, qmax: int) -> Tensor:
    check_inference(op.is_test)
    check(qmax not in (448, 57344), "cannot quantise to float8")  # the largest e4m3 and e5m2
    if op.only_observer:
        return x
    return _levels(x, _for_each_element(scale, quant_axis, x), qmax, op.round_type)


@define(
    case(i8[4, 5].weight, *_BY_CHANNEL, quant_axis=1, bit_length=4, qmin=-8, qmax=7),
    case(_X, *_WHOLE, quant_axis=-1),
)
def dequantize_linear(op: Op, x: Tensor, scale: Tensor, quant_axis: int, qmax: int) -> Tensor:
    if op.only_observer:
        return x
    x = x.astype(scale.dtype.widened)
    return (x * _for_each_element(widened(scale), quant_axis, x) / qmax).astype(scale.dtype)


@define_widened(case(_X), case(_X, 4, 0))
def fake_quantize_abs_max(op: Op, x: Tensor) -> tuple[Tensor, Tensor]:
    scale = pd.max(cinn.abs(x))
    return _quantized(op, x, scale), cinn.reshape(scale, [1])


@define_widened(case(_X), case(_X, 4, 0, 1))
def fake_channel_wise_quantize_abs_max(op: Op, x: Tensor, quant_axis: int) -> tuple[Tensor, Tensor]:
    each, scales = _largest_magnitudes(x, quant_axis)
    return _quantized(op, x, each), scales


# As near to the halves between levels as float32 gets.
_HALVES = f32[254].of(*((level + 0.5) * 1.7 / 127 for level in range(-127, 127))), f32[1].of(1.7)


@define_widened(case(_X, _SCALE), case(*_HALVES, round_type=0), name="fake_quantize_range_abs_max")
@define_widened(case(_X, _SCALE), case(*_HALVES), case(_X, _ZERO))
def fake_quantize_moving_average_abs_max(op: Op, x: Tensor, in_scale: Tensor) -> Tensor:
    check_inference(op.is_test)
    return _quantized(op, x, _for_each_element(in_scale, -1, x))


@define(case(_X, _SCALE, _SCALE))
def moving_average_abs_max_scale(x: Tensor) -> Tensor:
    return x


@define_widened(case(_X, _SCALE, 127))
def fake_dequantize_max_abs(x: Tensor, scale: Tensor, max_range: float) -> Tensor:
    return x * _for_each_element(scale, -1, x) / max_range


@define(case(i8[4, 19], _SCALE, 127))
def dequantize_abs_max(x: Tensor, scale: Tensor, max_range: float) -> Tensor:
    return fake_dequantize_max_abs(x.astype(dtypes.float32), scale, max_range)


@define_widened(
    case(_X, [f32[4].within(1, 2)]),
    case(_X, [f32[5].within(1, 2).weight], [4], 1),
    case(_X, [f32[5].within(1, 2), _SCALE], [8, 4]),
    case(_X, [f32[9].within(1, 2), _SCALE], [8, 8], 1, 2),
)
def fake_channel_wise_dequantize_max_abs(
    op: Op, x: Tensor, scales: Sequence[Tensor], quant_bits: Ints
) -> Tensor:
    check(1 <= len(scales) <= min(len(quant_bits), 2), "needs one or two scales, and their bits")
    axis = op.quant_axis if len(scales) == 1 else op.x_num_col_dims
    for scale, along in zip(scales, (x.axis(axis), -1), strict=False):
        x = x * _for_each_element(scale, along, x)
    return x / math.prod(map(_highest, quant_bits[: len(scales)]))


@define_widened(case(_X), case(_X, 4, 0))
def fake_quantize_dequantize_abs_max(op: Op, x: Tensor) -> tuple[Tensor, Tensor]:
    scale = pd.max(cinn.abs(x))
    return _on_grid(op, x, scale), cinn.reshape(scale, [1])


@define_widened(case(_X), case(_X, 4, 0, 1))
def fake_channel_wise_quantize_dequantize_abs_max(
    op: Op, x: Tensor, quant_axis: int
) -> tuple[Tensor, Tensor]:
    each, scales = _largest_magnitudes(x, quant_axis)
    return _on_grid(op, x, each), scales


@define_widened(case(_X, _SCALE))
def fake_quantize_dequantize_moving_average_abs_max(op: Op, x: Tensor, in_scale: Tensor) -> Tensor:
    check_inference(op.is_test)
    return _on_grid(op, x, _for_each_element(in_scale, -1, x))


@define(name="fake_quantize_dequantize_abs_max_grad")
@define(name="fake_channel_wise_quantize_dequantize_abs_max_grad")
@define(name="fake_quantize_dequantize_moving_average_abs_max_grad")
def straight_through(out_grad: Tensor) -> Tensor:
    return out_grad
