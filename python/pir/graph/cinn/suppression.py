"""Non-maximum suppression of boxes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mlir import ir

from pir.errors import check
from pir.graph.cinn.polygons import polygon_overlap
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import pd_iota
from pir.graph.core.imperative import Buffer, Variable, as_index, grid, repeat_while, span
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar, constant
from pir.symbolic import product

T = TypeVar("T", Scalar, Tensor)


def coordinates_of(boxes: Tensor) -> int:
    """How many numbers a box must have. It is a polygon if its static size says so."""
    return next((size for size in (8, 16, 24, 32) if boxes.shape[-1:] == (size,)), 4)


def box_area(box: Sequence[T], normalized: bool, select: Callable[[T, Any, Any], T]) -> T:
    """The area of a box given as left, top, right, bottom. It is 0 if a side is negative."""
    left, top, right, bottom = box
    return select((right < left) | (bottom < top), 0, _signed_area(box, normalized))


def _signed_area(box: Sequence[T], normalized: bool) -> T:
    (left, top, right, bottom), margin = box, int(not normalized)
    return (right - left + margin) * (bottom - top + margin)


def overlap(
    one: Sequence[T], other: Sequence[T], normalized: bool, select: Callable[[T, Any, Any], T]
) -> T:
    """Intersection over union of boxes given as left, top, right, bottom. It may be 0 / 0."""
    starts = [select(a > b, a, b) for a, b in zip(one[:2], other[:2], strict=True)]
    ends = [select(a < b, a, b) for a, b in zip(one[2:], other[2:], strict=True)]
    shared = _signed_area(starts + ends, normalized)
    apart = (other[0] > one[2]) | (other[2] < one[0]) | (other[1] > one[3]) | (other[3] < one[1])
    total = box_area(one, normalized, select) + box_area(other, normalized, select)
    return select(apart, 0, shared / (total - shared))


class Nms(Primitive):
    kind = Kind.OPAQUE

    def infer(self, boxes: Tensor, candidates: Tensor) -> Tensor:
        check(boxes.dtype in (dtypes.float32, dtypes.float64), "needs float32 or float64 boxes")
        check(candidates.rank and candidates.dtype is dtypes.bool_, "needs rows of bool candidates")
        expected = (*candidates.shape, coordinates_of(boxes))
        require_same_shape(boxes.shape, expected, "the boxes and the candidates")
        return Tensor(candidates.shape, dtypes.bool_)

    def lower(
        self,
        boxes: Tensor,
        candidates: Tensor,
        threshold: float,
        eta: float,
        normalized: bool,
        limit: int,
    ) -> ir.Value:
        (*batch, length), width = candidates.shape, coordinates_of(boxes)
        out = Buffer(candidates.shape, dtypes.bool_)
        survivors = Buffer([length, width], boxes.dtype)  # and after them, the next box to be tried

        def overlap_of(one: Scalar, other: Scalar) -> Scalar:
            if width > 4:
                return polygon_overlap(survivors, one, other)
            first, second = ([survivors[box, side] for side in range(4)] for box in (one, other))
            return overlap(first, second, normalized, Scalar.select)

        def survives(is_candidate: Scalar, count: Scalar, bar: Scalar) -> Scalar:
            alive, rival = Variable(is_candidate), Variable(as_index(0))
            with repeat_while(lambda: alive.value & (rival.value < count)):
                alive.value = overlap_of(count, rival.value) <= bar
                rival.value += 1
            return alive.value

        for row in grid(batch):
            count, bar = Variable(as_index(0)), Variable(constant(threshold, boxes.dtype))
            for i in span(length):
                for side in range(width):
                    survivors[count.value, side] = extract(boxes, [*row, i, side])
                is_candidate = extract(candidates, [*row, i])
                if limit >= 0:
                    is_candidate &= count.value < limit
                is_kept = survives(is_candidate, count.value, bar.value)
                out[*row, i] = is_kept
                with when(is_kept):
                    count.value += 1
                    if eta < 1:
                        bar.value = (bar.value > 0.5).select(bar.value * eta, bar.value)
        return out.finish()

    def to_pd(
        self,
        boxes: Tensor,
        candidates: Tensor,
        threshold: float,
        eta: float,
        normalized: bool,
        limit: int,
    ) -> Tensor:
        rows, length = product(candidates.shape[:-1]), candidates.shape[-1]
        scores = pd.reshape(candidates, (rows, 1, length)).astype(boxes.dtype)  # ties keep order
        boxes = pd.reshape(boxes, (rows, length, coordinates_of(boxes)))
        _, kept, _ = pd.multiclass_nms3(
            boxes, scores, None, 0.5, -1, limit, threshold, normalized, eta, background_label=-1
        )
        none = pd_iota((candidates.size,), 0) < 0
        marked = pd.index_put(none, [pd.squeeze(kept, [1])], known([True], dtypes.bool_))
        return pd.reshape(marked, candidates.shape)
