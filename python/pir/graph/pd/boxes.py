"""Ops that make, encode and decode boxes. A box is left, top, right, bottom."""

import numpy as np

from pir.errors import check
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_equal, require_same_shape
from pir.graph.core.tensor import Ints, Tensor, as_tensor, known
from pir.graph.pd.cases import case, f32, f64, i32, sample_boxes
from pir.graph.pd.common import along, broadcast_to, check_choice, choose
from pir.graph.pd.rules import define

_VARIANCES = [0.1, 0.1, 0.2, 0.2]


def _halves(x: Tensor) -> tuple[Tensor, Tensor]:
    """The first and the second pair of four numbers on the last axis."""
    require_equal(x.shape[-1], 4, "needs 4 numbers for each box, not {0}")
    return narrow(x, x.rank - 1, 0, 2), narrow(x, x.rank - 1, 2, 2)


@define(
    case(sample_boxes(f32[5, 4]), f32[5, 4].within(0.1, 1), sample_boxes(f32[7, 4], 2)),
    case(sample_boxes(f64[5, 4], 9), None, sample_boxes(f64[3, 4], 7), box_normalized=False),
    case(sample_boxes(f32[5, 4]), None, f32[3, 5, 4], "decode_center_size", variance=_VARIANCES),
    case(sample_boxes(f32[3, 4], 9), f32[3, 4], f32[3, 5, 4], "decode_center_size", False, 1),
)
def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | None,
    target_box: Tensor,
    code_type: str,
    box_normalized: bool,
    axis: int,
    variance: tuple[float, ...],
) -> Tensor:
    check_choice("code_type", code_type, ("encode_center_size", "decode_center_size"))
    encodes = code_type == "encode_center_size"
    check(prior_box.rank == 2 and target_box.rank == 3 - encodes, "has boxes of the wrong rank")
    check(axis in (0, 1), f"needs the axis 0 or 1, not {axis}")
    check(len(variance) in (0, 4), f"needs 4 variances or none, not {len(variance)}")
    if prior_box_var is None:
        prior_box_var = broadcast_to(known(variance or [1] * 4, prior_box.dtype), prior_box.shape)
    require_same_shape(prior_box.shape, prior_box_var.shape, "the priors and their variances")
    if not encodes:
        require_equal(
            prior_box.shape[0], target_box.shape[1 - axis], "has {0} priors for {1} boxes"
        )
        prior_box, prior_box_var = (pd.unsqueeze(t, [axis]) for t in (prior_box, prior_box_var))
    margin, (low, high) = int(not box_normalized), _halves(prior_box)
    size = high - low + margin
    centre = low + size / 2
    if encodes:
        start, end = _halves(pd.unsqueeze(target_box, [1]))
        shift, growth = ((start + end) / 2 - centre) / size, (end - start + margin) / size
        return cinn.concat([shift, pd.log(pd.abs(growth))], 2) / prior_box_var
    shift, growth = _halves(target_box * prior_box_var)
    middle, reach = shift * size + centre, pd.exp(growth) * size / 2
    return cinn.concat([middle - reach, middle + reach - margin], 2)


_IMAGES = i32[2, 2].of(90, 120, 64, 48)


@define(
    case(f32[2, 16, 3, 5], _IMAGES, [10, 13, 16, 30], 3, 0.4, 8),
    case(f64[2, 14, 4, 3], _IMAGES, [10, 13, 16, 30], 1, 0.3, 16, False, 1.2, True, 0.4),
)
def yolo_box(op: Op, x: Tensor, img_size: Tensor, anchors: Ints, class_num: int) -> list[Tensor]:
    check(x.rank == 4 and class_num > 0, "needs an input of rank 4, and a class")
    check(anchors and len(anchors) % 2 == 0, "needs a width and a height for each anchor")
    (images, channels, height, width), count = x.shape, len(anchors) // 2
    fields, cells = 5 + class_num, (images, count, height, width)
    require_equal(channels, count * (fields + op.iou_aware), "has {0} channels, but needs {1}")
    require_same_shape(img_size.shape, (images, 2), "the given and the expected image sizes")
    head = narrow(x, 1, count * op.iou_aware, count * fields)
    head = cinn.reshape(head, (images, count, fields, height, width))
    head = cinn.transpose(head, [0, 1, 3, 4, 2])

    def field(number: int) -> Tensor:
        return cinn.reshape(narrow(head, 4, number, 1), cells)

    confidence = pd.sigmoid(field(4))
    if op.iou_aware:
        iou, share = pd.sigmoid(narrow(x, 1, 0, count)), op.iou_aware_factor
        confidence = pd.pow(confidence, 1 - share) * pd.pow(iou, share)
    starts, ends = [], []
    for number, length in enumerate((width, height)):
        extent = along(cinn.reshape(narrow(img_size, 1, 1 - number, 1), [images]), 0, cells)
        extent, anchor = extent.astype(x.dtype), along(known(anchors[number::2], x.dtype), 1, cells)
        shift = pd.sigmoid(field(number)) * op.scale_x_y - (op.scale_x_y - 1) / 2
        centre = (cinn.iota(cells, 3 - number, x.dtype) + shift) * extent / length
        reach = pd.exp(field(2 + number)) * anchor * extent / (2 * op.downsample_ratio * length)
        start, end = centre - reach, centre + reach
        starts.append(choose(start > 0, start, 0) if op.clip_bbox else start)
        ends.append(choose(end < extent - 1, end, extent - 1) if op.clip_bbox else end)
    confidence = pd.unsqueeze(confidence, [-1])
    results = pd.stack(starts + ends, -1), confidence * pd.sigmoid(narrow(head, 4, 5, class_num))
    kept = (choose(confidence < op.conf_thresh, 0, each) for each in results)
    return [cinn.reshape(each, (images, count * height * width, each.shape[-1])) for each in kept]


def _prior_sizes(op: Op) -> np.ndarray:
    """The width and height of each of a cell's priors."""
    check(op.min_sizes and len(op.max_sizes) in (0, len(op.min_sizes)), "needs sizes in pairs")
    for number in op.min_sizes + op.max_sizes + op.aspect_ratios:
        check(1e-9 <= number <= 1e9, f"needs sizes and ratios from 1e-9 to 1e9, not {number}")
    ratios = [1.0]
    for ratio in op.aspect_ratios:
        if all(abs(ratio - other) >= 1e-6 for other in ratios):
            ratios += [ratio, 1 / ratio] if op.flip else [ratio]
    sizes, roots = [], np.sqrt(np.array(ratios, np.float32))  # as Paddle does, in any dtype
    for number, least in enumerate(np.array(op.min_sizes, np.float32)):
        square, *oblong = ((least * root, least / root) for root in roots)
        large = [(np.sqrt(least * most),) * 2 for most in op.max_sizes[number : number + 1]]
        sizes += [square, *(large + oblong if op.min_max_aspect_ratios_order else oblong + large)]
    return np.array(sizes)


@define(
    case(f32[1, 2, 3, 5], f32[1, 3, 30, 40], [4, 8], [9, 12], [1, 2, 3], _VARIANCES),
    case(
        f64[1, 2, 4, 3], f64[1, 3, 9, 9], [2], [5], [2], _VARIANCES, False, False, 3, 2, 0.3, True
    ),
)
def prior_box(op: Op, input: Tensor, image: Tensor, variances: tuple[float, ...]) -> list[Tensor]:
    check(input.rank == image.rank == 4, "needs a feature map and an image of rank 4")
    check(len(variances) == 4, f"needs 4 variances, not {len(variances)}")
    sizes, dtype = _prior_sizes(op), input.dtype
    cells = (*input.shape[2:], len(sizes))
    starts, ends = [], []
    for number, given in enumerate((op.step_w, op.step_h)):
        extent = as_tensor(image.shape[3 - number], dtype)
        step = given if op.step_w and op.step_h else extent / input.shape[3 - number]
        centre = (cinn.iota(cells, 1 - number, dtype) + op.offset) * step
        reach = known(sizes[:, number] / 2, dtype)
        starts.append((centre - reach) / extent)
        ends.append((centre + reach) / extent)
    boxes = pd.stack(starts + ends, -1)
    return [
        pd.clip(boxes, 0, 1) if op.clip else boxes,
        broadcast_to(known(variances, dtype), boxes.shape),
    ]
