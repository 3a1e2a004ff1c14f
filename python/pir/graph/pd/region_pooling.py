"""Ops that divide boxes into bins of whole pixels, and pool each bin."""

import numpy as np

from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import case, f32, f64, i32, sample_boxes
from pir.graph.pd.common import choose, round_half_away
from pir.graph.pd.common_boxes import regions_of
from pir.graph.pd.common_counts import largest_size
from pir.graph.pd.common_indexing import take
from pir.graph.pd.layouts import channels_last, in_format
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.symbolic import Size


def _edges(length: Tensor, bins: int) -> tuple[Tensor, Tensor]:
    """Where each bin starts and ends, from the start of its box. Both are [boxes, bins]."""
    shape = (length.size, bins)
    step, bin = cinn.broadcast(length / bins, [0], shape), cinn.iota(shape, 1, length.dtype)
    return bin * step, (bin + 1) * step


def _pixels(start: Tensor, end: Tensor, size: Size) -> tuple[Tensor, Tensor]:
    """Along one axis, the pixels from start to end that the image has, as [boxes, bins, width].

    Every bin is as wide as the largest, so this also gives which of its pixels count.
    """
    start, end = (
        choose(edge > 0, choose(edge < size, edge, size), 0).astype(dtypes.int64)
        for edge in (start, end)
    )
    shape = (*start.shape, largest_size(end - start))
    pixel = cinn.broadcast(start, [0, 1], shape) + cinn.iota(shape, 2)
    counts = pixel < cinn.broadcast(end, [0, 1], shape)
    return choose(counts, pixel, 0), counts


def _windows(x: Tensor, image: Tensor, spans: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """Each bin's pixels, numbered through all images, and which of them count.

    `spans` has the bins' starts and ends along each axis. The results are [boxes, bins, bins,
    height, width].
    """
    _, _, height, width = x.shape
    (rows, in_rows), (cols, in_cols) = _pixels(*spans[0], height), _pixels(*spans[1], width)
    shape = (image.size, rows.shape[1], cols.shape[1], rows.shape[2], cols.shape[2])
    rows, in_rows = (cinn.broadcast(t, [0, 1, 3], shape) for t in (rows, in_rows))
    cols, in_cols = (cinn.broadcast(t, [0, 2, 4], shape) for t in (cols, in_cols))
    return (cinn.broadcast(image, [0], shape) * height + rows) * width + cols, in_rows & in_cols


# On halves, partly outside the image, wholly outside it, and turned inside out.
_ODD_BOXES = f32[4, 4].of(0.5, 1.5, 2.5, 4.5, -3, -2.5, 19, 3, 20, 20, 30, 30, 4, 3, 1, 1)


@define(
    case(f32[2, 19, 9, 11], sample_boxes(f32[5, 4], 24), i32[2].of(2, 3), 3, 2, 0.5),
    case(f64[3, 2, 40, 45], sample_boxes(f64[19, 4], 45), i32[3].of(7, 0, 12), 7, 7),
    case(f32[1, 3, 6, 5], _ODD_BOXES, i32[1].of(4), 2, 3),
)
def roi_pool(op: Op, x: Tensor) -> Tensor:
    image, sides = regions_of(op)
    spans = []
    for start, end, bins in sides:
        # Paddle finds the bins in float32 whatever the dtype, and its rounding decides their edges.
        start, end = (round_half_away(t * op.spatial_scale).astype("float32") for t in (start, end))
        low, high = _edges(pd.relu(end - start) + 1, bins)
        spans.append((pd.floor(low) + start[:, None], pd.ceil(high) + start[:, None]))
    pixel, counts = _windows(x, image, spans)
    images, channels, height, width = x.shape
    read = take(
        cinn.reshape(channels_last(x, "NCHW"), [images * height * width, channels]), 0, pixel
    )
    counts, lowest = pd.unsqueeze(counts, [-1]), -float(np.finfo(x.dtype.numpy).max)
    largest = cinn.reduce_max(choose(counts & (read > lowest), read, lowest), [3, 4])
    return in_format(choose(cinn.reduce_max(counts, [3, 4]), largest, 0), "NCHW")


@define(
    case(f32[2, 30, 9, 11], sample_boxes(f32[5, 4], 24), i32[2].of(2, 3), 3, 2, 5, 0.5),
    case(f64[3, 98, 20, 23], sample_boxes(f64[19, 4], 90), i32[3].of(7, 0, 12), 7, 7, 2, 0.25),
    case(f32[1, 12, 6, 5], _ODD_BOXES, i32[1].of(4), 2, 3, 2),
)
def psroi_pool(op: Op, x: Tensor, output_channels: int) -> Tensor:
    image, sides = regions_of(op)
    images, channels, height, width = x.shape
    bins = op.pooled_height * op.pooled_width
    require_equal(channels, output_channels * bins, "has {0} channels, but needs {1}")
    spans = []
    for start, end, count in sides:
        start, end = (round_half_away(start), round_half_away(end) + 1)
        start, end = start * op.spatial_scale, end * op.spatial_scale
        low, high = _edges(choose(end - start > 0.1, end - start, 0.1), count)
        spans.append((pd.floor(low + start[:, None]), pd.ceil(high + start[:, None])))
    pixel, counts = _windows(x, image, spans)
    bin = cinn.iota(pixel.shape, 1) * op.pooled_width + cinn.iota(pixel.shape, 2)
    by_bin = cinn.reshape(x, [images, output_channels, bins, height * width])
    rows = cinn.reshape(
        cinn.transpose(by_bin, [0, 3, 2, 1]), [images * height * width * bins, output_channels]
    )
    counts = pd.unsqueeze(counts, [-1])
    total = cinn.reduce_sum(choose(counts, take(rows, 0, pixel * bins + bin), 0), [3, 4])
    area = cinn.reduce_sum(counts.astype(x.dtype), [3, 4])
    return in_format(total / choose(area > 0, area, 1), "NCHW")
