"""Resizing images, one axis after the other."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from pir.errors import check
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Tensor, as_tensor, known
from pir.graph.pd.cases import Case, Sample, case, f32, f64, i32, u8
from pir.graph.pd.common import along, check_choice, choose, flat
from pir.graph.pd.common_counts import as_size
from pir.graph.pd.common_indexing import columns, take
from pir.graph.pd.rules import define_on_images
from pir.ir import dtypes
from pir.symbolic import Size, differ

# Resizes an axis, given the positions of the result along it and the distance between them.
Resample = Callable[[Op, Tensor, int, Tensor, Tensor], Tensor]

_IMAGE = f32[2, 3, 5, 7]
_WITH_INFINITY = f32[1, 1, 2, 3].of(1, -math.inf, 2, 3, 4, 5)


def _case(x: Sample, *sizes: int, align: bool = False, **named: Any) -> Case:
    named |= dict(zip(("out_w", "out_h", "out_d"), reversed(sizes), strict=False))
    return case(x, align_corners=align, **named)


_PLANAR = [
    _case(_IMAGE, 9, 4, align_mode=0),
    _case(_IMAGE, 9, 4, align=True),
    _case(f64[1, 5, 4, 9], 1, 11, data_format="NHWC", align_mode=0),
    _case(_IMAGE, scale=[2.0, 4.0]),
    _case(f32[1, 1, 10, 50], scale=[0.7, 1.14], align_mode=0),
    _case(_IMAGE, scale=[1.125, 1.125]),
    _case(_IMAGE, -1, -1, out_size=i32[2].of(3, 8)),
    _case(_IMAGE, -1, -1, size_tensor=[i32[1].of(6), i32[1].of(2)], align=True),
    _case(_IMAGE, scale_tensor=f32[1].of(1.5)),
    _case(_WITH_INFINITY, -1, -1, out_size=i32[2].of(2, 3)),
    _case(_WITH_INFINITY, 2, 3),
]
_BYTES = [
    _case(u8[2, 9, 7, 9].within(low, 256), 17, 23, align=align, align_mode=0)
    for low, align in ((0, False), (255, False), (255, True))
]
_VOLUMES = [
    _case(f32[1, 2, 3, 4, 5], 5, 3, 7, align_mode=0),
    _case(f64[1, 3, 4, 5, 2], 1, 7, 3, data_format="NHWC", align_mode=0),
    _case(f32[1, 2, 3, 4, 5], scale=[2.0, 0.5, 1.5], align=True),
]


@define_on_images(*_PLANAR, *_VOLUMES)
def nearest_interp(op: Op, x: Tensor) -> Tensor:
    return _resize(op, x, _nearest)


@define_on_images(*_PLANAR, *_BYTES, name="bilinear_interp")
@define_on_images(*_VOLUMES, name="trilinear_interp")
@define_on_images(
    _case(f32[2, 3, 7], 12, align_mode=0),
    _case(f64[2, 7, 3], 1, data_format="NHWC", align_mode=0),
    _case(f32[2, 3, 7], scale=[1.5], align=True),
)
def linear_interp(op: Op, x: Tensor) -> Tensor:
    return _resize(op, x, _linear)


@define_on_images(*_PLANAR)
def bicubic_interp(op: Op, x: Tensor) -> Tensor:
    return _resize(op, x, _cubic)


@define_on_images(
    _case(f32[2, 3, 11, 17], 4, 5),
    _case(f32[2, 3, 11, 7], 1, 9, interp_method="bicubic"),
    _case(f32[1, 9, 14, 2], 4, 5, align=True, data_format="NHWC", interp_method="bicubic"),
    _case(f32[1, 1, 10, 50], scale=[0.7, 0.3]),
    _case(_IMAGE, -1, -1, out_size=i32[2].of(2, 3)),
)
def interp_antialias(op: Op, x: Tensor, interp_method: str) -> Tensor:
    check(x.rank == 4, "needs two spatial axes")
    check_choice("interp_method", interp_method, ("bilinear", "bicubic"))
    return _resize(op, x, _antialiased)


def _resize(op: Op, x: Tensor, resample: Resample) -> Tensor:
    check(3 <= x.rank <= 5, "needs one to three spatial axes")
    space = x.shape[1:-1]
    scales = _scales(op, len(space))
    sizes = _sizes(op, space, scales)
    for size in sizes:
        require_at_least(size, 1, "cannot resize to a size of {0}")
    # Paddle copies an image whose size stays, whatever the scale.
    is_copy = pd.all(pd.equal(known(sizes, dtypes.int64), known(space, dtypes.int64)))
    if any(map(differ, sizes, space)):
        is_copy = known(False, dtypes.bool_)
    axes = list(itertools.zip_longest(space, sizes, scales))
    steps = [choose(is_copy, 1, _step(op, x, *each)) for each in axes]
    if resample is _linear and not x.dtype.is_float:
        return _bilinear_bytes(op, x, sizes, steps)
    for axis in range(len(space), 0, -1):
        step = steps[axis - 1]
        if resample is _nearest and not op.align_corners and (times := _repeats(*axes[axis - 1])):
            x = pd.repeat_interleave(x, times, axis)
        else:
            x = resample(op, x, axis, cinn.iota([sizes[axis - 1]], 0, step.dtype), step)
    return x


def _scales(op: Op, count: int) -> list[Tensor]:
    if op.size_tensor:
        return []
    if op.scale_tensor is None:
        scales = [known(scale, dtypes.float64) for scale in op.scale]
    else:
        scales = columns(flat(op.scale_tensor).astype(dtypes.float64))
    check(len(scales) in (0, 1, count), f"needs 1 or {count} scales")
    return scales * count if len(scales) == 1 else scales


def _sizes(op: Op, space: Sequence[Size], scales: Sequence[Tensor]) -> list[Size]:
    if given := op.size_tensor or ([] if op.out_size is None else [op.out_size]):
        sizes = [size for tensor in given for size in tensor.elements_as_sizes()]
        check(len(sizes) == len(space), f"needs {len(space)} sizes, not {len(sizes)}")
        return sizes
    if scales:
        return list(map(_scaled, space, scales))
    return [op.out_d, op.out_h, op.out_w][-len(space) :]


def _scaled(size: Size, scale: Tensor) -> Size:
    """floor(size * scale). It stays symbolic if the float product would be exact."""
    if scale.constant is not None and (sixteenths := scale.constant.item() * 16).is_integer():
        return size * int(sixteenths) // 16
    return (scale * size).astype(dtypes.int64).elements_as_sizes()[0]


def _repeats(old: Size, new: Size, scale: Tensor | None) -> int | None:
    """The factor by which an axis grows, if it is a power of two, for which floats are exact."""
    for times in (1, 2, 4, 8, 16, 32):
        if new == old * times and (scale is None or scale.constant == times):
            return times
    return None


def _step(op: Op, x: Tensor, old: Size, new: Size, scale: Tensor | None) -> Tensor:
    """The distance in the input between neighbours in the result.

    It is rounded as by Paddle's CPU kernels, which also differ in where they sample for a result of
    size 1.
    """
    count = as_tensor(new, dtypes.float32)
    if op.align_corners:
        step = choose(count > 1, (old - 1) / (count - 1), 0)
    else:
        step = old / count if scale is None else (1 / scale).astype(count.dtype)
    if x.rank == 4 and op.definition is not pd.interp_antialias:
        step = choose(count > 1, step, 0)
    is_exact = op.definition in (pd.linear_interp, pd.bicubic_interp, pd.interp_antialias)
    return step.astype(x.dtype) if is_exact else step


def _nearest(op: Op, x: Tensor, axis: int, places: Tensor, step: Tensor) -> Tensor:
    return _read(x, axis, places * step + (0.5 if op.align_corners else 0))


def _linear(op: Op, x: Tensor, axis: int, places: Tensor, step: Tensor) -> Tensor:
    return _blend(x, axis, step, *_linear_samples(op, places, step))


def _linear_samples(op: Op, places: Tensor, step: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The first of the two elements that each place reads, and their weights."""
    is_centred = op.align_mode == 0 and not op.align_corners
    source = pd.relu((places + 0.5) * step - 0.5) if is_centred else places * step
    source = source.astype(step.dtype)
    first = cinn.floor(source)
    return first, [1 - (source - first), source - first]


def _cubic(op: Op, x: Tensor, axis: int, places: Tensor, step: Tensor) -> Tensor:
    source = places * step if op.align_corners else (places + 0.5) * step - 0.5
    first = cinn.floor(source)
    t = (source - first).astype(x.dtype)
    near = [_keys_near(d, -0.75) for d in (t, 1 - t)]
    far = [_keys_far(d, -0.75) for d in (t + 1, 2 - t)]
    return _blend(x, axis, step, first - 1, [far[0], *near, far[1]])


def _keys_near(distance: Tensor, a: float) -> Tensor:
    """Keys's cubic kernel, up to a distance of 1."""
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1


def _keys_far(distance: Tensor, a: float) -> Tensor:
    """The same, from 1 to 2."""
    return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a


def _antialiased(op: Op, x: Tensor, axis: int, places: Tensor, step: Tensor) -> Tensor:
    """A weighted mean of the elements that lie under the filter, which the step stretches."""
    is_cubic, stretch = op.interp_method == "bicubic", pd.clip(step, 1, math.inf)
    reach = stretch * (2 if is_cubic else 1)
    centres = pd.unsqueeze((places + 0.5) * step, [1])
    offsets = cinn.iota([as_size(cinn.ceil(2 * reach).astype(dtypes.int64)) + 1], 0, step.dtype)
    sources = cinn.floor(centres - reach + 0.5) + offsets
    inside = (sources >= 0) & (sources < x.shape[axis]) & (sources + 0.5 - centres <= reach)
    distances = cinn.abs(sources + 0.5 - centres) / stretch
    if is_cubic:
        weights = choose(distances < 1, _keys_near(distances, -0.5), _keys_far(distances, -0.5))
    else:
        weights = 1 - distances
    weights = choose(inside, weights, 0)
    values = _read(x, axis, sources)
    shares, inside = (
        cinn.broadcast(each, [axis, axis + 1], values.shape)
        for each in (weights / pd.sum(weights, [1], keepdim=True), inside)
    )
    return pd.sum(choose(inside, values * shares, 0), [axis + 1])


def _blend(x: Tensor, axis: int, step: Tensor, first: Tensor, weights: list[Tensor]) -> Tensor:
    """The weighted sum of neighbours along an axis.

    A step of 1 copies instead, since even a weight of 0 would turn an infinity into NaN.
    """
    reads = [_read(x, axis, first + offset) for offset in range(len(weights))]
    own = reads[(len(reads) - 1) // 2]
    total = pd.add_n([_weighted(read, axis, w) for read, w in zip(reads, weights, strict=True)])
    if step.constant is None:
        return choose(step == 1, own, total)
    return own if step.constant == 1 else total


def _bilinear_bytes(op: Op, x: Tensor, sizes: Sequence[Size], steps: Sequence[Tensor]) -> Tensor:
    """Resizes an integer image, with exactly Paddle's order of operations.

    The result is truncated, so an error in the last bit could change it by 1. Paddle places rows in
    float64 and columns in float32, and adds up the corners column by column.
    """
    check(x.rank == 4, "can only resize integers along two axes")
    top, down = _linear_samples(op, cinn.iota(sizes[:1], 0, dtypes.float64), steps[0])
    left, across = _linear_samples(op, cinn.iota(sizes[1:], 0, dtypes.float32), steps[1])
    terms = []
    for column, row in itertools.product(range(2), repeat=2):
        corner = _read(_read(x, 1, top + row), 2, left + column).astype(dtypes.float32)
        terms.append(_weighted(_weighted(corner, 1, down[row]), 2, across[column]))
    return pd.add_n(terms).astype(x.dtype)


def _weighted(x: Tensor, axis: int, weights: Tensor) -> Tensor:
    return x * along(weights.astype(x.dtype), axis, x.shape)


def _read(x: Tensor, axis: int, source: Tensor) -> Tensor:
    return take(x, axis, pd.clip(source.astype(dtypes.int32), 0, x.shape[axis] - 1))
