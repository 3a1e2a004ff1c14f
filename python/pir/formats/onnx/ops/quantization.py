"""Quantised tensors. They stay integers, among the weights and in the program."""

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import along, axis_of, iota, scalar, take, where
from pir.formats.onnx.ops.convolution import conv
from pir.formats.onnx.tensors import dtype_of
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import at_most, product

_EXACT_IN_FLOAT32 = 2**24 // 255**2  # so many products of bytes add up without rounding


def _spread(setting: Tensor, x: Tensor, axis: int, block_size: int = 0) -> Tensor:
    """A scale or zero point for the whole of x, for each slice, or for each block along an axis."""
    if setting.size == 1:
        return scalar(setting)
    if _is_zero(setting):
        return known(0, setting.dtype)
    axis = axis_of(x, axis)
    if block_size:
        return take(setting, axis, iota(x.shape[axis]) // block_size)
    check(setting.rank == 1, f"needs a number or a vector for {x}, not {setting}")
    return along(setting, axis, x.rank)


def _is_zero(setting: Tensor) -> bool:
    """Leaving such a zero point out lets `cinn-quantize` see that the weights fit in int8."""
    return setting.constant is not None and not setting.constant.any()


def _rounded(x: Tensor, zero_point: Tensor | None, dtype: DType) -> Tensor:
    """Halves round to even, and what is out of range saturates."""
    levels = pd.rint(x) if zero_point is None else pd.rint(x) + zero_point.astype(x.dtype)
    return pd.clip(levels, dtype.lowest, dtype.highest).astype(dtype)


def _centred(x: Tensor, zero_point: Tensor | None) -> Tensor:
    x = x.astype(dtypes.int32)
    return x if zero_point is None or _is_zero(zero_point) else x - zero_point.astype(dtypes.int32)


@converts("QuantizeLinear")
def quantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
) -> Tensor:
    dtype = dtype_of(output_dtype) if output_dtype else dtypes.uint8
    if zero_point is not None:
        dtype, zero_point = zero_point.dtype, _spread(zero_point, x, axis, block_size)
    check(dtype in (dtypes.uint8, dtypes.int8, dtypes.int16), f"cannot quantise to {dtype}")
    real = dtype_of(precision) if precision else scale.dtype
    quotient = x.astype(real) / _spread(scale, x, axis, block_size).astype(real)
    return _rounded(quotient.astype(quotient.dtype.widened), zero_point, dtype)


@converts("DequantizeLinear")
def dequantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    zero_point = None if zero_point is None else _spread(zero_point, x, axis, block_size)
    steps = _spread(scale, x, axis, block_size).astype(dtypes.float32)
    out = _centred(x, zero_point).astype(dtypes.float32) * steps
    return out.astype(dtype_of(output_dtype) if output_dtype else scale.dtype)


@converts("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Tensor) -> list[Tensor]:
    """A tensor of zeros gets a scale of 1, as in ONNX Runtime."""
    low, high = -pd.relu(-x.min()), pd.relu(x.max())
    scale = where(high == low, 1, (high - low) / 255)
    zero_point = _rounded(-low / scale, None, dtypes.uint8)
    return [_rounded(x / scale, zero_point, dtypes.uint8), scale, zero_point]


def _by_row(setting: Tensor) -> Tensor:
    """A vector that goes with the left operand of a product has an element for each row."""
    return (
        scalar(setting) if setting.size == 1 else setting[:, None] if setting.rank == 1 else setting
    )


@converts("MatMulInteger")
def matmul_integer(a: Tensor, b: Tensor, a_zero: Tensor | None, b_zero: Tensor | None) -> Tensor:
    return _centred(a, None if a_zero is None else _by_row(a_zero)) @ _centred(b, b_zero)


@converts("QLinearMatMul")
def qlinear_matmul(
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    scale: Tensor,
    zero_point: Tensor,
) -> Tensor:
    a_step, b_step, step = (each.astype(dtypes.float32) for each in (a_scale, b_scale, scale))
    sums = matmul_integer(a, b, a_zero, b_zero).astype(dtypes.float32)
    factor = _by_row(a_step) * b_step / _by_row(step)
    return _rounded(sums * factor, _by_row(zero_point), zero_point.dtype)


@converts("ConvInteger")
def conv_integer(
    x: Tensor, w: Tensor, x_zero: Tensor | None, w_zero: Tensor | None, *, group: int, node: Node
) -> Tensor:
    """Paddle convolves only floats. Those of float64 hold every sum exactly."""
    image = _centred(x, None if x_zero is None else scalar(x_zero))
    filter = _centred(w, None if w_zero is None else _spread(w_zero, w, 0))
    is_pointwise = product(w.shape[2:]) == 1  # so no fast algorithm rounds in between
    is_short = is_pointwise and at_most(product(w.shape[1:]), _EXACT_IN_FLOAT32)
    real = dtypes.float32 if is_short else dtypes.float64
    sums = conv(image.astype(real), filter.astype(real), None, group=group, node=node)
    return pd.rint(sums).astype(dtypes.int32)


@converts("QLinearConv")
def qlinear_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    bias: Tensor | None,
    *,
    group: int,
    node: Node,
) -> Tensor:
    sums = conv_integer(x, w, x_zero, w_zero, group=group, node=node)
    sums = sums if bias is None else sums + _spread(bias, sums, 1)
    factor = scalar(x_scale) * _spread(w_scale, sums, 1) / scalar(scale)
    return _rounded(sums.astype(dtypes.float32) * factor, scalar(zero_point), zero_point.dtype)
