"""Thinning out overlapping detections."""

import math

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.ops.common import full, iota, scalar, take, where
from pir.graph.core.branching import repeat
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes


@converts("NonMaxSuppression")
def non_max_suppression(
    boxes: Tensor,
    scores: Tensor,
    limit: Tensor | None,
    iou_threshold: Tensor | None,
    score_threshold: Tensor | None,
    *,
    center_point_box: int,
) -> Tensor:
    """Each trip of a loop keeps the best remaining box of every class in every image.

    Paddle's own op cannot take its thresholds from the run.
    """
    check(scores.rank == 3, f"needs scores of rank 3, not {scores}")
    images, _, count = scores.shape
    require_same_shape(boxes.shape, (images, count, 4), "the given and the expected boxes")
    most = known(0, dtypes.int64) if limit is None else scalar(limit)
    threshold = 0.0 if iou_threshold is None else scalar(iou_threshold)
    is_candidate = scores > (-math.inf if score_threshold is None else scalar(score_threshold))
    sides = [side[:, None] for side in _sides(boxes, bool(center_point_box))]

    def trip(carried: list[Tensor]) -> list[Tensor]:
        number, is_left, ranks = carried
        best = pd.argmax(where(is_left, scores, -math.inf), 2, keepdims=True)
        is_best = is_left & (iota(count) == best)
        own = [pd.take_along_axis(pd.expand(side, scores.shape), best, 2) for side in sides]
        is_left = is_left & ~is_best & ~(_overlap(own, sides) > threshold)
        following = number + 1, is_left, where(is_best, number, ranks)
        return [(number + 1 < most) & pd.any(is_left), *following]

    start = known(0, dtypes.int64), is_candidate, full(scores.shape, -1, dtypes.int64)
    *_, ranks = repeat((most > 0) & pd.any(is_candidate), start, trip)
    kept = pd.nonzero(ranks >= 0)  # rows of an image, a class and a box
    keys = (kept[:, 0] * scores.shape[1] + kept[:, 1]) * count + pd.gather_nd(ranks, kept)
    return take(kept, 0, pd.argsort(keys)[1])


def _sides(boxes: Tensor, is_centred: bool) -> list[Tensor]:
    """The two lower and the two upper bounds of each box. Its corners may come in either order."""
    a, b, c, d = pd.unstack(boxes, -1, 4)
    if is_centred:
        a, b, c, d = a - c / 2, b - d / 2, a + c / 2, b + d / 2
    return [pd.minimum(a, c), pd.minimum(b, d), pd.maximum(a, c), pd.maximum(b, d)]


def _overlap(one: list[Tensor], other: list[Tensor]) -> Tensor:
    """Intersection over union. It is NaN for boxes with no area, which exceeds no threshold."""

    def area(box: list[Tensor]) -> Tensor:
        return pd.relu(box[2] - box[0]) * pd.relu(box[3] - box[1])

    shared = area([*map(pd.maximum, one[:2], other[:2]), *map(pd.minimum, one[2:], other[2:])])
    return shared / (area(one) + area(other) - shared)
