"""Ops that read a feature map between its pixels, at places that the run computes."""

import itertools

from pir.errors import check
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_equal, require_same_shape
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.pd.cases import case, f32, f64, i32, sample_boxes
from pir.graph.pd.common import choose, filled
from pir.graph.pd.common_boxes import regions_of
from pir.graph.pd.common_counts import largest_size
from pir.graph.pd.common_indexing import columns, take
from pir.graph.pd.common_windows import window_count, with_overhang
from pir.graph.pd.layouts import channels_last, in_format
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.symbolic import Size, minimum, static


def _roi_samples(
    op: Op, start: Tensor, end: Tensor, bins: int, size: Size
) -> tuple[Tensor, Tensor]:
    """Along one axis, the pixels that each bin of each box reads and their weights.

    Both are [boxes, bins, samples]. A box that needs fewer than another weighs the rest as 0.
    """
    start, end = (edge * op.spatial_scale - 0.5 * op.aligned for edge in (start, end))
    length = end - start if op.aligned else choose(end - start < 1, 1, end - start)
    is_adaptive = op.sampling_ratio <= 0
    if is_adaptive:
        samples = pd.ceil(length / bins)
        most = largest_size(samples.astype(dtypes.int64))
    else:
        samples, most = filled(start.shape, op.sampling_ratio, start.dtype), op.sampling_ratio
    start, length, samples = (pd.unsqueeze(t, [1, 2, 3]) for t in (start, length, samples))
    bin = cinn.iota((1, bins, 1, 1), 1, start.dtype)

    def place_of(sample: Tensor | float) -> Tensor:
        return start + length / bins * (bin + (sample + 0.5) / samples)

    def inside(place: Tensor) -> Tensor:
        return choose(place > 0, choose(place < size - 1, place, size - 1), 0)

    sample = cinn.iota((1, 1, most, 1), 2, start.dtype)
    place = place_of(sample)
    counts = (sample < samples) & (place >= -1) & (place <= size)
    # Each sample reads two pixels. Adaptive ones are at most a pixel apart, so those of a bin
    # share one run of pixels, which is about half as many.
    first, run = (place_of(0), minimum(most + 1, size)) if is_adaptive else (place, 2)
    pixel = pd.floor(inside(first)) + cinn.iota([run], 0, start.dtype)
    weight = choose(counts, pd.relu(1 - pd.abs(inside(place) - pixel)) / samples, 0)
    weight = cinn.reduce_sum(weight, [2]) if is_adaptive else weight
    shape = (start.size, bins, pixel.shape[2] * run)
    return cinn.reshape(inside(pixel).astype(dtypes.int64), shape), cinn.reshape(weight, shape)


@define(
    case(f32[2, 19, 9, 11], sample_boxes(f32[5, 4], 24), i32[2].of(2, 3), 3, 2, 0.5, -1, True),
    case(f64[3, 2, 6, 5], sample_boxes(f64[3, 4], 9), i32[3].of(1, 0, 2), 2, 2, 1, 2),
    case(f32[1, 3, 4, 4], f32[2, 4].of(-3, -2, 9, 3, 1, 1, 1.2, 1.1), i32[1].of(2), 2, 3),
)
def roi_align(op: Op, x: Tensor) -> Tensor:
    image, (down, across) = regions_of(op)
    images, channels, height, width = x.shape
    rows, row_weights = _roi_samples(op, *down, height)
    cols, col_weights = _roi_samples(op, *across, width)
    shape = (image.size, op.pooled_height, op.pooled_width, rows.shape[2], cols.shape[2])
    rows, row_weights = (cinn.broadcast(t, [0, 1, 3], shape) for t in (rows, row_weights))
    cols, col_weights = (cinn.broadcast(t, [0, 2, 4], shape) for t in (cols, col_weights))
    image = cinn.broadcast(image, [0], shape)
    pixels = cinn.reshape(channels_last(x, "NCHW"), [images * height * width, channels])
    read = take(pixels, 0, (image * height + rows) * width + cols)
    weighted = read * pd.unsqueeze(row_weights * col_weights, [-1])
    return in_format(cinn.reduce_sum(weighted, [3, 4]), "NCHW")


@define(
    case(
        *(f32[2, 4, 5, 6], f32[2, 18, 5, 6], f32[19, 4, 3, 3].weight, f32[2, 9, 5, 6]),
        *([1, 1], [1, 1], [1, 1], 1, 1, 1),
    ),
    case(
        *(f64[1, 6, 7, 8], f64[1, 36, 3, 6], f64[6, 3, 3, 2].weight, None),
        *([2, 1], [0, 0], [1, 2], 3, 2, 1),
    ),
    case(
        *(f32[1, 2, 2, 4], f32[1, 18, 1, 1], f32[3, 2, 3, 3].weight, None),
        *([2, 2], [0, 0], [1, 1], 1, 1, 1),
    ),
)
def deformable_conv(
    x: Tensor,
    offset: Tensor,
    filter: Tensor,
    mask: Tensor | None,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
    deformable_groups: int,
    groups: int,
) -> Tensor:
    check(x.rank == filter.rank == 4, "needs an input and a filter of rank 4")
    check(len(strides) == len(paddings) == len(dilations) == 2, "needs settings for two axes")
    check(deformable_groups > 0, "needs a positive number of deformable groups")
    images, channels, *space = x.shape
    window = [static(size, "the size of the window") for size in filter.shape[2:]]
    window_size, depth = window[0] * window[1], channels // deformable_groups
    require_equal(depth * deformable_groups, channels, "the groups hold {0} channels, not {1}")
    high = with_overhang(space, paddings, paddings, window, strides, dilations)
    padded = [sum(parts) for parts in zip(paddings, space, high, strict=True)]
    counts = list(map(window_count, padded, window, strides, dilations))
    shape = (images, *counts, *window, deformable_groups)

    def per_position(given: Tensor, fields: int, what: str) -> list[Tensor]:
        expected = (images, deformable_groups * window_size * fields, *counts)
        require_same_shape(given.shape, expected, f"the given and the expected {what}")
        split = cinn.reshape(given, (images, deformable_groups, *window, fields, *counts))
        return columns(cinn.transpose(split, [0, 5, 6, 2, 3, 1, 4]))

    neighbours = []  # along each axis, two pixels and their weights
    for axis, shift in enumerate(per_position(offset, 2, "offsets")):
        output, position = (cinn.iota(shape, first + axis, x.dtype) for first in (1, 3))
        place = output * strides[axis] - paddings[axis] + position * dilations[axis] + shift
        neighbours.append([_neighbour(place, side, space[axis]) for side in range(2)])
    scale = 1 if mask is None else per_position(mask, 1, "mask")[0]
    pieces = images * space[0] * space[1] * deformable_groups
    pixels = cinn.reshape(channels_last(x, "NCHW"), [pieces, depth])
    terms = []
    for (row, row_weight), (col, col_weight) in itertools.product(*neighbours):
        pixel = (cinn.iota(shape, 0) * space[0] + row) * space[1] + col
        read = take(pixels, 0, pixel * deformable_groups + cinn.iota(shape, 5))
        terms.append(read * pd.unsqueeze(row_weight * col_weight * scale, [-1]))
    # Each output's samples lie along an axis of their own, which one window then spans.
    samples = cinn.reshape(pd.add_n(terms), (images, counts[0] * counts[1], window_size, channels))
    outputs, inputs = filter.shape[:2]
    weights = cinn.reshape(cinn.transpose(filter, [2, 3, 1, 0]), (1, window_size, inputs, outputs))
    out = cinn.conv(samples, weights, [1, 1], [1, 1], groups)
    return in_format(cinn.reshape(out, (images, *counts, outputs)), "NCHW")


def _neighbour(place: Tensor, side: int, size: Size) -> tuple[Tensor, Tensor]:
    """The pixel before or after a place, and its weight, which is 0 outside the image."""
    pixel = pd.floor(place) + side
    inside = (pixel >= 0) & (pixel < size)
    weight = choose(inside, 1 - pd.abs(place - pixel), 0)
    return choose(inside, pixel, 0).astype(dtypes.int64), weight
