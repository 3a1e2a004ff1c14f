"""Pooling."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from pir import symbolic
from pir.errors import check
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Ints, Tensor, as_tensor
from pir.graph.pd.cases import case, f32, i64
from pir.graph.pd.common import along, check_choice, choose
from pir.graph.pd.common_indexing import take
from pir.graph.pd.common_windows import pad_space, spatial_paddings, with_overhang
from pir.graph.pd.rules import define_on_images, define_widened
from pir.ir import dtypes
from pir.symbolic import Size, Sizes, product, replaced, static

_IMAGE = f32[2, 9, 8, 13]
_THIN = f32[2, 9, 1, 2]  # windows overhang it
_NO_MAXIMUM = float(np.finfo(np.float32).min)  # of a window that lies in the padding, in Paddle


@define_on_images(
    case(_IMAGE, [3, 3], [2, 2], [1, 1]),
    case(_IMAGE, [2, 2], ceil_mode=True, padding_algorithm="SAME"),
    case(_IMAGE, [3, 3], [2, 2], [1, 1], True, pooling_type="avg"),
    case(_IMAGE, [3, 3], [2, 2], [1, 1], True, False, "NHWC", "avg"),
    case(_IMAGE, [1, 1], pooling_type="avg", adaptive=True),
    case(_IMAGE, [3, 17], pooling_type="avg", adaptive=True),
    case(_IMAGE, i64[2].of(3, 5), pooling_type="avg", adaptive=True),
    case(_IMAGE, [2, 2], global_pooling=True),
    *(case(_THIN, [2, 3], [2, 3], pooling_type=t) for t in ("max", "avg")),
    *(case(_THIN, [7, 4], [3, 2], [1, 0], True, e, pooling_type="avg") for e in (False, True)),
    *(
        case(f32[1, 1, 5, 5], [1, 1], [3, 3], ceil_mode=True, pooling_type=t)
        for t in ("max", "avg")
    ),
    name="pool2d",
)
@define_on_images(
    case(f32[1, 3, 5, 6, 7], [2, 3, 2], [2, 1, 2], [0, 1, 1], pooling_type="avg"), name="pool3d"
)
def pool(op: Op, x: Tensor, kernel_size: Sizes, pooling_type: str) -> Tensor:
    check_choice("pooling_type", pooling_type, ("max", "avg"))
    check(x.rank == len(kernel_size) + 2, f"needs an input of rank {len(kernel_size) + 2}")
    is_max = pooling_type == "max"
    if op.global_pooling or (op.adaptive and set(kernel_size) == {1}):
        return (pd.max if is_max else pd.mean)(x, range(1, x.rank - 1), True)
    if op.adaptive:
        for axis, count in enumerate(kernel_size, 1):
            x = _adapt_axis(x, axis, count, is_max)
        return x
    window = tuple(static(size, "the size of a window") for size in kernel_size)
    return _slide(op, x, window, pooling_type)


@define_on_images(
    case(_IMAGE, [3, 2], [2, 2], [1, 0], True),
    case(_THIN, [2, 3], [2, 2]),
    case(_IMAGE, [3, 2], [2, 2], [1, 0], norm_type=math.inf),
    case(f32[2, 6, 7, 3].within(0, 2), [2, 2], data_format="NHWC", norm_type=1.5),
)
def lp_pool2d(op: Op, x: Tensor, kernel_size: Ints, norm_type: float) -> Tensor:
    check(x.rank == 4 and norm_type != 0, "needs an input of rank 4, and a norm_type other than 0")
    check(not op.adaptive and not op.global_pooling, "cannot be adaptive or global")
    if norm_type == math.inf:  # Paddle takes no magnitudes here either
        return _slide(op, x, kernel_size, "max")
    sums = _slide(op, pd.pow(x, norm_type), kernel_size, "sum")
    return pd.pow(sums, 1 / norm_type)


@define_widened(
    case(_IMAGE, [3, 2], [2, 2], [1, 0]),
    case(f32[1, 2, 3, 4].within(1, 1), [2, 2]),
    case(_IMAGE, [3, 2], [2, 2], [0, 1], ceil_mode=True),
    case(_THIN, [2, 3], [2, 2]),
    case(_IMAGE, [3, 17], adaptive=True),
    case(_IMAGE, [2, 2], global_pooling=True),
    name="max_pool2d_with_index",
)
@define_widened(
    case(f32[1, 3, 5, 6, 7], [2, 3, 2], [2, 1, 2], [0, 1, 1]), name="max_pool3d_with_index"
)
def max_pool_with_index(op: Op, x: Tensor, kernel_size: Ints) -> tuple[Tensor, Tensor]:
    """The maxima come from plain pooling, so the search costs nothing if its result is unused."""
    rank = len(kernel_size)
    check(rank in (2, 3), "needs a window over two or three axes")
    flags = {name: op.args[name] for name in ("ceil_mode", "global_pooling", "adaptive")}
    out = pd[f"pool{rank}d"](x, kernel_size, op.strides, op.paddings, **flags)
    along_axes = []
    for axis in range(rank):
        size, count = x.shape[axis + 2], out.shape[axis + 2]
        if op.adaptive or op.global_pooling:
            positions, end = _adaptive_windows(size, count)
            positions = pd.minimum(positions, end - 1)
        else:
            grid = count, kernel_size[axis]
            positions = cinn.iota(grid, 0) * op.strides[axis] + cinn.iota(grid, 1)
            positions = pd.clip(positions - op.paddings[axis], 0, size - 1)
        along_axes.append(positions)
    return _located_maxima(x, along_axes, out)


@define_widened(
    case(_IMAGE, [3, 5], [0, 0], 0.3),
    case(_IMAGE, [4, 3], [2, 3], 0.9),
    name="fractional_max_pool2d",
)
@define_widened(case(f32[1, 3, 5, 6, 7], [2, 6, 3], [0, 0, 0], 0.6), name="fractional_max_pool3d")
def fractional_max_pool(
    x: Tensor, output_size: Ints, kernel_size: Ints, random_u: float
) -> tuple[Tensor, Tensor]:
    check(len(output_size) == len(kernel_size) == x.rank - 2 > 0, "needs sizes for each axis")
    check(0 < random_u < 1, f"needs a random_u between 0 and 1, not {random_u}")
    axes = zip(x.shape[2:], output_size, kernel_size, strict=True)
    return _located_maxima(x, [_fractional_windows(*axis, random_u) for axis in axes])


def _fractional_windows(size: Size, count: int, width: int, offset: float) -> Tensor:
    """The positions in each window, as [count, width]. The edges round as Paddle's floats do."""
    check(width >= 0 and count > (width > 0), f"cannot place {count} windows of size {width}")
    require_at_least(size, count - 1 + max(width, 1), "needs an axis of {1} elements, not {0}")
    real = partial(as_tensor, dtype=dtypes.float32)
    spacing, shift = real(size - width) / (count - (width > 0)), real(offset)
    if not width:
        least = size // count
        limits = real(least + 2) / spacing - 1, real(size + 1 - least) / spacing - (count - 1)
        shift = shift * pd.minimum(*limits)

    def start_of(window: Tensor) -> Tensor:
        first = (shift * spacing).astype(dtypes.int64)
        return ((window + shift) * spacing).astype(dtypes.int64) - first

    grid = count, width or symbolic.ceildiv(size, count) + 1
    window = cinn.iota(grid, 0, dtypes.float32)
    positions = start_of(window) + cinn.iota(grid, 1)
    positions = positions if width else pd.minimum(positions, start_of(window + 1) - 1)
    return pd.clip(positions, 0, size - 1)


def _located_maxima(
    x: Tensor, along_axes: Sequence[Tensor], out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The maxima of windows, unless `out` has them, and where in its image each first occurs.

    Each spatial axis lists the positions in its windows, as [count, width].
    """
    pixels = cinn.iota([product(x.shape[2:])], 0, dtypes.int32)
    windows, places = x, cinn.reshape(pixels, x.shape[2:])
    for axis, positions in reversed([*enumerate(along_axes)]):
        windows, places = take(windows, axis + 2, positions), take(places, axis, positions)
    window_axes = range(3, windows.rank, 2)
    out = pd.max(windows, window_axes) if out is None else out
    is_beaten = windows < pd.unsqueeze(out, window_axes)
    first = pd.min(choose(is_beaten, dtypes.int32.highest, places), window_axes)
    return out, choose(out <= _NO_MAXIMUM, -1, first)


def _slide(op: Op, x: Tensor, window: Ints, kind: str) -> Tensor:
    """The "max", "sum" or "avg" of each window."""
    space = x.shape[1:-1]
    low, high = spatial_paddings(op, space, window)
    if op.ceil_mode:
        high = tuple(after + stride - 1 for after, stride in zip(high, op.strides, strict=True))
    reach = high
    if op.padding_algorithm != "SAME":
        reach = with_overhang(space, low, high, window, op.strides, (1,) * len(window))
    if kind == "max":
        out = cinn.pool(pad_space(x, x.dtype.lowest, low, reach), "max", window, op.strides)
        widths = zip(low + high, window * 2, strict=True)
        has_empty = any(symbolic.at_most(width, padding) for padding, width in widths)
        return pd.maximum(out, as_tensor(_NO_MAXIMUM, x.dtype)) if has_empty else out
    sums = cinn.pool(pad_space(x, 0, low, reach), "sum", window, op.strides)
    if kind == "sum":
        return sums
    if not any(width != 0 for width in low + high):
        overhangs = zip(window, reach, strict=True)
        return sums / product(width - overhang for width, overhang in overhangs)
    divisor = as_tensor(1, x.dtype)
    for axis, parts in enumerate(zip(space, window, op.strides, low, strict=True), 1):
        covered = _covered(sums.shape[axis], *parts, op.exclusive)
        divisor = divisor * along(covered.astype(x.dtype), axis, sums.shape)
    return sums / divisor


def _covered(
    count: Size, size: Size, width: int, stride: int, padding: Size, exclusive: bool
) -> Tensor:
    """How many elements each window along an axis averages."""
    start = cinn.iota([count], 0) * stride - padding
    end = pd.minimum(start + width, as_tensor(size if exclusive else size + padding, start.dtype))
    return end - (pd.maximum(start, as_tensor(0, start.dtype)) if exclusive else start)


def _adaptive_windows(size: Size, count: Size) -> tuple[Tensor, Tensor]:
    """Window i reaches from floor(i * size / count) to ceil((i + 1) * size / count).

    Gives enough positions from each start on, as [count, width], and where their window ends.
    """
    grid = count, symbolic.ceildiv(size, count) + 1
    window = cinn.iota(grid, 0)
    start, end = window * size // count, ((window + 1) * size + (count - 1)) // count
    return start + cinn.iota(grid, 1), end


def _adapt_axis(x: Tensor, axis: int, count: Size, is_max: bool) -> Tensor:
    require_at_least(count, 1, "cannot pool to a size of {0}")
    size, count = x.shape[axis], symbolic.maximum(count, 1)
    if size % count == 0:
        windows = cinn.reshape(x, replaced(x.shape, axis, count, size // count))
        return (pd.max if is_max else pd.mean)(windows, [axis + 1])
    positions, end = _adaptive_windows(size, count)
    windows = take(x, axis, pd.minimum(positions, end - 1))
    if is_max:
        return pd.max(windows, [axis + 1])
    inside = positions < end
    sums = pd.sum(
        choose(cinn.broadcast(inside, [axis, axis + 1], windows.shape), windows, 0), [axis + 1]
    )
    return sums / along(pd.sum(inside, [1], x.dtype), axis, sums.shape)
