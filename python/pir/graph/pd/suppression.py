"""Ops that thin out overlapping detections."""

import math
from dataclasses import dataclass

from pir.errors import Error, check
from pir.graph.cinn.suppression import coordinates_of, overlap
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.cases import Sample, case, f32, f64, i32, sample_boxes
from pir.graph.pd.common import along, choose, flat
from pir.graph.pd.common_boxes import box_rows
from pir.graph.pd.common_counts import group_ends, largest_size, true_indices, true_positions
from pir.graph.pd.common_indexing import columns, pick, ranked, take, take_rows
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.symbolic import Size, maximum, minimum


@define(
    case(sample_boxes(f32[37, 4]), 0.4),
    case(f64[4, 4].of(0, 0, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 2, 3), 0.5),
)
def nms(x: Tensor, threshold: float) -> Tensor:
    check(x.rank == 2, f"needs a matrix of boxes, not {x}")
    left, top, right, bottom = columns(box_rows(x, x.shape[0]))
    has_area = (right > left) & (bottom > top)  # the others overlap nothing
    return true_positions(cinn.nms(x, has_area, threshold) | ~has_area)


@dataclass(frozen=True)
class _Candidates:
    """Tensors of [images, classes, places]. A place that holds no candidate scores -inf."""

    scores: Tensor
    sources: Tensor  # the row of `boxes` that each stands for
    boxes: Tensor  # [rows, coordinates]

    @classmethod
    def of_shared_boxes(cls, bboxes: Tensor, scores: Tensor, width: int = 4) -> "_Candidates":
        check(scores.rank == 3, f"needs scores of rank 3, not {scores}")
        images, _, count = scores.shape
        sources = cinn.iota(scores.shape, 0) * count + cinn.iota(scores.shape, 2)
        return cls(scores, sources, box_rows(bboxes, images, count, width=width))

    @classmethod
    def of_regions(cls, bboxes: Tensor, scores: Tensor, counts: Tensor | None) -> "_Candidates":
        """From boxes that differ by class, in images that have different numbers of them."""
        if counts is None:
            raise Error("needs rois_num with scores of rank 2")
        regions, classes = scores.shape
        ends, _ = group_ends(counts, regions)
        shape = counts.size, classes, largest_size(counts)
        region = along(ends - counts.astype(ends.dtype), 0, shape) + cinn.iota(shape, 2)
        exists = region < along(ends, 0, shape)
        sources = choose(exists, region * classes + cinn.iota(shape, 1), 0)
        padded = choose(exists, take(flat(scores), 0, sources), -math.inf)
        return cls(padded, sources, box_rows(bboxes, regions, classes))

    def best_of_each_class(self, op: Op) -> "_Candidates":
        """Sorts each class by score, and drops the places that every class leaves empty."""
        check(self.boxes.dtype is self.scores.dtype, "needs boxes and scores of one dtype")
        labels = cinn.iota(self.scores.shape, 1)
        is_object = pd.not_equal(labels, as_tensor(op.background_label, labels.dtype))
        counts = is_object & (self.scores > op.score_threshold)
        most = largest_size(cinn.reduce_sum(counts.astype(dtypes.int32), [2]))
        scores = choose(counts, self.scores, -math.inf)
        scores, order = ranked(scores, _limited(most, op.nms_top_k), descending=True)
        return _Candidates(scores, pick(self.sources, order), self.boxes)

    def corners(self) -> Tensor:
        return take(self.boxes, 0, self.sources)


def _limited(size: Size, limit: int) -> Size:
    return size if limit < 0 else minimum(size, limit)


def _best_of_each_image(scores: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Positions among classes * places, best first, and whether each holds a detection."""
    images, classes, places = scores.shape
    rows = cinn.reshape(scores, [images, classes * places])
    best, order = ranked(rows, _limited(classes * places, limit), descending=True)
    return order, best > -math.inf


def _detections(found: _Candidates, order: Tensor, is_kept: Tensor) -> list[Tensor]:
    """The results of an op, given positions among each image's classes * places."""
    image, rank = true_indices(is_kept)
    position, places = take_rows(order, image, rank), maximum(found.scores.shape[2], 1)
    index = image, position // places, position % places
    label, score = index[1].astype(found.scores.dtype), take_rows(found.scores, *index)
    source = take_rows(found.sources, *index)
    rows = cinn.concat([pd.stack([label, score], 1), take(found.boxes, 0, source)], 1)
    counts = cinn.reduce_sum(is_kept.astype(dtypes.int32), [1])
    return [rows, pd.unsqueeze(source.astype(dtypes.int32), [1]), counts]


def _stars(sample: Sample) -> Sample:
    """Polygons for a test case.

    They wind either way, and those of over four corners are concave.
    """
    corners, coordinates = sample.shape[-1] // 2, []
    for i in range(1, math.prod(sample.shape[:-1]) + 1):
        x, y, turn = (i * math.sqrt(prime) % 1 * 3 for prime in (2, 3, 5))
        for corner in range(corners):
            angle, radius = turn + (-1) ** i * math.tau * corner / corners, 1 + corner % 2
            coordinates += [x + radius * math.cos(angle), y + radius * math.sin(angle)]
    return sample.of(*coordinates)


# A square, then itself, its half, one that touches its side, one far above it, and a line.
_SQUARES = f32[1, 6, 8].of(
    *(0, 0, 2, 0, 2, 2, 0, 2) * 2,
    *(0, 0, 2, 0, 2, 1, 0, 1),
    *(2, 0, 4, 0, 4, 2, 2, 2),
    *(0.1, 7.3, 1.7, 7.1, 1.9, 9.3, 0.3, 9.7),
    *(0, 0, 1, 1, 2, 2, 1, 1),
)
_BOXES, _SCORES = sample_boxes(f32[2, 37, 4]), f32[2, 3, 37].within(0, 1)


@define(
    case(_BOXES, _SCORES, None, 0.3, 20, 9, 0.5, background_label=-1),
    case(sample_boxes(f64[1, 37, 4], 30), f64[1, 3, 37], None, 0, -1, -1, 0.8, False, 0.9),
    case(_BOXES, _SCORES, None, 2, 20, 9),
    case(sample_boxes(f32[19, 3, 4]), f32[19, 3], i32[3].of(7, 0, 12), -0.5, 9, 6, 0.5),
    case(_stars(f32[2, 37, 8]), _SCORES, None, 0.3, 20, 15, 0.3, False, background_label=-1),
    case(_stars(f64[1, 37, 16]), f64[1, 3, 37], None, -1, -1, -1, 0.4),
    case(_SQUARES, f32[1, 1, 6].of(6, 5, 4, 3, 2, 1), None, 0, -1, -1, 0, background_label=-1),
)
def multiclass_nms3(
    op: Op, bboxes: Tensor, scores: Tensor, rois_num: Tensor | None
) -> list[Tensor]:
    if scores.rank == 2:
        given = _Candidates.of_regions(bboxes, scores, rois_num)
    else:
        given = _Candidates.of_shared_boxes(bboxes, scores, coordinates_of(bboxes))
    found = given.best_of_each_class(op)
    # No class can place more among an image's best than there are of those.
    settings = op.nms_threshold, op.nms_eta, op.normalized, op.keep_top_k
    survives = cinn.nms(found.corners(), found.scores > -math.inf, *settings)
    order, is_kept = _best_of_each_image(choose(survives, found.scores, -math.inf), op.keep_top_k)
    # Rows come by class, and then by score or, for regions, in the order that they were given.
    keys = order
    if scores.rank == 2:
        images, classes, places = found.scores.shape
        keys = cinn.iota(found.scores.shape, 1) * scores.size + found.sources
        keys = pick(cinn.reshape(keys, [images, classes * places]), order)
    by_class = cinn.argsort(keys, keys.shape[1:])
    return _detections(found, pick(order, by_class), pick(is_kept, by_class))


@define(
    case(_BOXES, _SCORES, 0.3, 20, 9, 0.2),
    case(sample_boxes(f64[1, 19, 4], 30), f64[1, 2, 19], 0, -1, -1, 0.1, True, 1.5, -1, False),
    case(_BOXES, _SCORES, 2, 20, 9),
)
def matrix_nms(op: Op, bboxes: Tensor, scores: Tensor) -> list[Tensor]:
    found = _Candidates.of_shared_boxes(bboxes, scores).best_of_each_class(op)
    pairs = (*found.scores.shape, found.scores.shape[2])  # of a box and a better one

    def of_better(x: Tensor) -> Tensor:
        return cinn.broadcast(x, [0, 1, 3], pairs)

    sides = columns(found.corners())
    own = [cinn.broadcast(side, [0, 1, 2], pairs) for side in sides]
    iou = overlap(own, list(map(of_better, sides)), op.normalized, choose)
    is_better = cinn.iota(pairs, 3) < cinn.iota(pairs, 2)
    worst = of_better(cinn.reduce_max(choose(is_better & (iou > 0), iou, 0), [3]))
    if op.use_gaussian:
        decay = cinn.exp((worst * worst - iou * iou) * op.gaussian_sigma)
    else:
        decay = (1 - iou) / (1 - worst)
    decayed = found.scores * cinn.reduce_min(choose(is_better & (decay < 1), decay, 1), [3])
    decayed = choose(decayed > op.post_threshold, decayed, -math.inf)
    found = _Candidates(decayed, found.sources, found.boxes)
    return _detections(found, *_best_of_each_image(decayed, op.keep_top_k))
