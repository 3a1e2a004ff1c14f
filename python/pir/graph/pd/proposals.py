"""The first stage of an R-CNN, which proposes the regions that the second one classifies."""

import math
from collections.abc import Sequence

import numpy as np

from pir.errors import check
from pir.graph.cinn.suppression import box_area
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_equal, require_same_shape
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.cases import case, f32, f64, i32, sample_boxes
from pir.graph.pd.common import along, broadcast_to, choose, filled, flat
from pir.graph.pd.common_boxes import box_rows, image_numbers
from pir.graph.pd.common_counts import tally, true_indices, true_positions
from pir.graph.pd.common_indexing import columns, ranked, take, take_rows
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.symbolic import minimum

_MAX_GROWTH = math.log(1000 / 16)  # of a side of an anchor, as a logarithm
_MAX_LEVEL = 32  # each level of a pyramid halves the image


@define(
    case(f32[1, 2, 3, 5], [32, 64], [0.5, 1, 2], [0.1, 0.1, 0.2, 0.2]),
    case(f64[2, 1, 4, 3], [20], [0.3, 1.5], [1, 2, 3, 4], [7, 9], 0.25),
)
def anchor_generator(op: Op, input: Tensor, stride: tuple[float, ...]) -> list[Tensor]:
    check(input.rank == 4, f"needs a feature map of rank 4, not {input}")
    check(op.anchor_sizes and op.aspect_ratios, "needs a size and an aspect ratio")
    check(len(stride) == 2 and len(op.variances) == 4, "needs 2 strides and 4 variances")
    for number in op.anchor_sizes + op.aspect_ratios + stride:
        check(1e-9 <= number <= 1e9, f"needs sizes and ratios from 1e-9 to 1e9, not {number}")
    dtype, ratios = input.dtype, np.array(op.aspect_ratios, input.dtype.numpy)
    widths = np.floor(np.sqrt(stride[0] * stride[1] / ratios) + 0.5)
    cells = (*input.shape[2:], len(ratios) * len(op.anchor_sizes))
    starts, ends = [], []
    for number, sides in enumerate((widths, np.floor(widths * ratios + 0.5))):
        step = stride[number]
        centre = cinn.iota(cells, 1 - number, dtype) * step + op.offset * (step - 1)
        reach = known((np.outer(sides, op.anchor_sizes).ravel() / step - 1) / 2, dtype)
        starts.append(centre - reach)
        ends.append(centre + reach)
    anchors = pd.stack(starts + ends, -1)
    return [anchors, broadcast_to(known(op.variances, dtype), anchors.shape)]


def _decoded(op: Op, anchors: Tensor, deltas: Tensor) -> tuple[Tensor, Tensor]:
    """The boxes of [images, places, 4] anchors, and which of them are large enough."""
    margin, sides, moves = int(op.pixel_offset), columns(anchors), columns(deltas)
    starts, ends, fits = [], [], []
    for axis, extent in enumerate(reversed(columns(op.im_shape))):
        extent = along(extent.astype(anchors.dtype), 0, anchors.shape[:2])
        size = sides[2 + axis] - sides[axis] + margin
        centre = moves[axis] * size + (sides[axis] + size / 2)
        reach = pd.exp(pd.clip(moves[2 + axis], -math.inf, _MAX_GROWTH)) * size / 2
        start, end = (
            pd.relu(pd.minimum(edge, extent - margin))
            for edge in (centre - reach, centre + reach - margin)
        )
        size = end - start + margin
        is_large = size >= max(op.min_size, 1)
        fits.append(is_large & (start + size / 2 <= extent) if margin else is_large)
        starts.append(start)
        ends.append(end)
    return pd.stack(starts + ends, -1), fits[0] & fits[1]


_HEAD = f32[2, 3, 4, 5], f32[2, 12, 4, 5].within(-0.5, 0.5)
_ANCHORS = sample_boxes(f32[4, 5, 3, 4], 60), f32[4, 5, 3, 4].within(0.5, 1)


@define(
    case(*_HEAD, f32[2, 2].of(40, 50, 64, 30), *_ANCHORS, 40, 10, 0.6, 9, 1),
    case(*_HEAD, f32[2, 2].of(2, 2, 45, 60), *_ANCHORS, -1, -1, 0.8, 4, 0.9, False),
    case(
        *(f64[1, 2, 3, 2], f64[1, 8, 3, 2].within(-1, 6), f64[1, 2].of(9000, 9000)),
        *(sample_boxes(f64[12, 4], 60), f64[12, 4].within(0.8, 1), 99, 3, 0, 0, 1),
    ),
)
def generate_proposals(
    op: Op, scores: Tensor, bbox_deltas: Tensor, anchors: Tensor, variances: Tensor
) -> list[Tensor]:
    check(scores.rank == 4, f"needs scores of rank 4, not {scores}")
    images, kinds, height, width = scores.shape
    count = height * width * kinds
    require_same_shape(
        bbox_deltas.shape, (images, 4 * kinds, height, width), "the given and the expected deltas"
    )
    require_same_shape(op.im_shape.shape, (images, 2), "the given and the expected image sizes")
    for each in (anchors, variances):
        require_equal(each.size, 4 * count, "has {0} numbers for the anchors, but needs {1}")
    scores = cinn.reshape(cinn.transpose(scores, [0, 2, 3, 1]), [images, count])
    deltas = cinn.reshape(cinn.transpose(bbox_deltas, [0, 2, 3, 1]), [images, count, 4])
    places = minimum(count, op.pre_nms_top_n) if op.pre_nms_top_n > 0 else count
    scores, order = ranked(scores, places, descending=True)
    anchors, variances = (take(cinn.reshape(t, [count, 4]), 0, order) for t in (anchors, variances))
    deltas = take_rows(deltas, cinn.iota(order.shape, 0), order) * variances
    boxes, is_kept = _decoded(op, anchors, deltas.astype(anchors.dtype))
    if op.nms_thresh > 0:
        limit = op.post_nms_top_n or -1
        is_kept = cinn.nms(boxes, is_kept, op.nms_thresh, op.eta, not op.pixel_offset, limit)
    # One more place holds the box of zeros.
    is_kept = cinn.concat([is_kept, ~cinn.reduce_max(is_kept, [1], True)], 1)
    boxes, scores = pd.pad(boxes, [0, 0, 0, 1, 0, 0]), pd.pad(scores, [0, 0, 0, 1])
    kept = true_indices(is_kept)
    counts = cinn.reduce_sum(is_kept.astype(dtypes.int32), [1])
    return [take_rows(boxes, *kept), pd.unsqueeze(take_rows(scores, *kept), [1]), counts]


# On the borders between levels, and one that is turned inside out.
_SQUARES = [corner for side in (448, 111, 224, 9, 112, 223, -300) for corner in (0, 0, side, side)]


@define(
    case(sample_boxes(f32[19, 4], 600), i32[3].of(7, 0, 12), 2, 5, 4, 224, True),
    case(f32[7, 4].of(*_SQUARES), i32[2].of(3, 4), 2, 6, 4, 224, False),
    case(f64[7, 4].of(*_SQUARES), i32[1].of(7), 3, 4, 3, 112, True),
)
def distribute_fpn_proposals(op: Op, fpn_rois: Tensor, rois_num: Tensor | None) -> list[Tensor]:
    check(fpn_rois.rank == 2, f"needs a matrix of boxes, not {fpn_rois}")
    check(op.refer_scale > 0, f"needs a positive scale, not {op.refer_scale}")
    for level in (op.min_level, op.max_level, op.refer_level):
        check(0 <= level <= _MAX_LEVEL, f"needs levels from 0 to {_MAX_LEVEL}, not {level}")
    check(op.min_level <= op.max_level, f"has no level from {op.min_level} to {op.max_level}")
    count, levels = fpn_rois.shape[0], range(op.min_level, op.max_level + 1)
    boxes = box_rows(fpn_rois, count)
    scale = pd.sqrt(box_area(columns(boxes), not op.pixel_offset, choose)) / op.refer_scale + 1e-6
    chosen = filled([count], op.min_level, dtypes.int64)
    for level in levels[1:]:  # which is exact on a border, as a logarithm might not be
        chosen = choose(scale >= 2.0 ** (level - op.refer_level), level, chosen)
    image, images = image_numbers(rois_num, count)
    return [
        *(take(boxes, 0, true_positions(chosen == level)) for level in levels),
        *(tally(image, (chosen == level).astype(dtypes.int32), images) for level in levels),
        pd.unsqueeze(cinn.argsort(cinn.argsort(chosen, [count]), [count]), [1]).astype("int32"),
    ]


_LEVELS = [f32[7, 4], f32[5, 4]], [f32[7, 1], f32[5, 1]], [i32[2].of(3, 4), i32[2].of(4, 1)]


@define(case(*_LEVELS, 9), case(*_LEVELS, 99))
def collect_fpn_proposals(
    multi_level_rois: Sequence[Tensor],
    multi_level_scores: Sequence[Tensor],
    multi_level_rois_num: Sequence[Tensor],
    post_nms_topn: int,
) -> list[Tensor]:
    check(
        len(multi_level_rois) == len(multi_level_scores) == len(multi_level_rois_num) > 0,
        "needs boxes, scores and counts for each level",
    )
    images, owners = multi_level_rois_num[0].size, []
    levels = zip(multi_level_rois, multi_level_scores, multi_level_rois_num, strict=True)
    for boxes, scores, counts in levels:
        require_same_shape(boxes.shape, (scores.size, 4), "the given and the expected boxes")
        owners.append(image_numbers(counts, scores.size, images)[0])
    scores = cinn.concat(list(map(flat, multi_level_scores)), 0)
    best = cinn.argsort(scores, [minimum(scores.size, post_nms_topn)], descending=True)
    image, by_image = ranked(take(cinn.concat(owners, 0), 0, best), best.size)
    boxes = take(cinn.concat(multi_level_rois, 0), 0, take(best, 0, by_image))
    return [boxes, tally(image, known(1, dtypes.int32), images)]
