"""Ops that trade space for channels, or cut space into patches."""

from functools import partial

from pir.errors import check
from pir.graph.cinn.shorthands import narrow, padded
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.pd.cases import case, f32
from pir.graph.pd.common_indexing import take
from pir.graph.pd.common_windows import window_count, with_overhang
from pir.graph.pd.layouts import Layouts
from pir.graph.pd.rules import define
from pir.symbolic import static

_define_channels_last = partial(define, layouts=Layouts.CHANNELS_LAST)


def _check_images(x: Tensor, factor: int) -> None:
    check(x.rank == 4 and factor > 0, "needs an input of rank 4, and a positive factor")


@_define_channels_last(case(f32[2, 12, 3, 5], 2), case(f32[1, 2, 3, 18], 3, "NHWC"))
def pixel_shuffle(x: Tensor, upscale_factor: int) -> Tensor:
    _check_images(x, r := upscale_factor)
    n, h, w, c = x.shape
    blocks = cinn.transpose(cinn.reshape(x, (n, h, w, c // r**2, r, r)), [0, 1, 4, 2, 5, 3])
    return cinn.reshape(blocks, (n, h * r, w * r, c // r**2))


@_define_channels_last(case(f32[2, 3, 4, 10], 2), case(f32[1, 6, 3, 2], 3, "NHWC"))
def pixel_unshuffle(x: Tensor, downscale_factor: int) -> Tensor:
    _check_images(x, r := downscale_factor)
    n, h, w, c = x.shape
    blocks = cinn.transpose(cinn.reshape(x, (n, h // r, r, w // r, r, c)), [0, 1, 3, 5, 2, 4])
    return cinn.reshape(blocks, (n, h // r, w // r, c * r * r))


@_define_channels_last(case(f32[2, 6, 3, 5], 2), case(f32[1, 2, 3, 12], 3, "NHWC"))
def channel_shuffle(x: Tensor, groups: int) -> Tensor:
    _check_images(x, groups)
    grouped = cinn.reshape(x, (*x.shape[:3], groups, x.shape[3] // groups))
    return cinn.reshape(cinn.transpose(grouped, [0, 1, 2, 4, 3]), x.shape)


@define(case(f32[2, 6, 3, 5], 2))
def shuffle_channel(x: Tensor, group: int) -> Tensor:
    return pd.channel_shuffle(x, group, "NCHW")


@_define_channels_last(case(f32[6, 9, 2, 3].fixed, 3), case(f32[4, 2, 3, 10].fixed, 2, 0.1, "NHWC"))
def temporal_shift(x: Tensor, seg_num: int, shift_ratio: float) -> Tensor:
    _check_images(x, seg_num)
    check(0 <= shift_ratio <= 0.5, "needs a shift_ratio from 0 to 0.5")
    n, h, w, c = x.shape
    channels = static(c, "the number of channels")
    first, second = int(channels * shift_ratio), int(channels * 2 * shift_ratio)
    clips = cinn.reshape(x, (n // seg_num, seg_num, h, w, c))
    parts = [
        padded(narrow(clips, 4, start, end - start), (0, delay, 0, 0, 0), (0, -delay, 0, 0, 0))
        for start, end, delay in ((0, first, 1), (first, second, -1), (second, channels, 0))
    ]
    return cinn.reshape(cinn.concat(parts, 4), x.shape)


def _windows(x: Tensor, axis: int, width: int, stride: int, dilation: int = 1) -> Tensor:
    """Replaces an axis by [position within the window, window]."""
    grid = width, window_count(x.shape[axis], width, stride, dilation)
    return take(x, axis, cinn.iota(grid, 0) * dilation + cinn.iota(grid, 1) * stride)


def _check_planar(paddings: Ints, *pairs: Ints) -> None:
    check(len(paddings) == 4 and {*map(len, pairs)} == {2}, "needs two axes, and 4 paddings")


@define(
    case(f32[2, 3, 6, 9], [2, 3], [2, 1], [1, 0, 2, 3], [1, 2]),
    case(f32[1, 2, 2, 4], [3, 3], [2, 2], [0, 0, 0, 0], [1, 1]),
)
def unfold(x: Tensor, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> Tensor:
    check(x.rank == 4, "needs an input of rank 4")
    _check_planar(paddings, kernel_sizes, strides, dilations)
    low = paddings[:2]
    high = with_overhang(x.shape[2:], low, paddings[2:], kernel_sizes, strides, dilations)
    x = padded(x, (0, 0, *low), (0, 0, *high))
    for i in (1, 0):
        x = _windows(x, i + 2, kernel_sizes[i], strides[i], dilations[i])
    return pd.flatten(pd.flatten(cinn.transpose(x, [0, 1, 2, 4, 3, 5]), 4, 5), 1, 3)


@define(
    case(f32[2, 18, 36], [6, 9], [2, 3], [2, 1], [1, 2, 1, 2], [1, 2]),
    case(f32[1, 9, 1], [2, 4], [3, 3], [2, 2], [0, 0, 0, 0], [1, 1]),
)
def fold(
    x: Tensor,
    output_sizes: Ints,
    kernel_sizes: Ints,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
) -> Tensor:
    """A transposed convolution whose filter sends each row of a column to its own position."""
    check(x.rank == 3, "needs an input of rank 3")
    _check_planar(paddings, output_sizes, kernel_sizes, strides, dilations)
    low = paddings[:2]
    high = with_overhang(output_sizes, low, paddings[2:], kernel_sizes, strides, dilations)
    spans = [sum(parts) for parts in zip(low, output_sizes, high, strict=True)]
    counts = list(map(window_count, spans, kernel_sizes, strides, dilations))
    window_size = kernel_sizes[0] * kernel_sizes[1]
    batch, channels = x.shape[0], x.shape[1] // window_size
    planes = pd.conv2d_transpose(
        cinn.reshape(x, (batch * channels, window_size, *counts)),
        cinn.reshape(pd.eye(window_size, window_size, x.dtype), (window_size, 1, *kernel_sizes)),
        strides,
        [low[0], high[0], low[1], high[1]],
        output_size=output_sizes,
        dilations=dilations,
    )
    return cinn.reshape(planes, (batch, channels, *output_sizes))


@define(case(f32[2, 19], 4, 3), case(f32[11, 2], 4, 3, 0))
def frame(x: Tensor, frame_length: int, hop_length: int, axis: int) -> Tensor:
    check(x.rank and axis in (0, -1), "needs the axis 0 or -1")
    frames = _windows(x, x.axis(axis), frame_length, hop_length)
    return cinn.transpose(frames, [1, 0, *range(2, frames.rank)]) if axis == 0 else frames
