"""Non-maximum suppression of boxes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mlir import ir

from pir.errors import check
from pir.graph.cinn.gpu.suppression import suppress
from pir.graph.cinn.polygons import polygon_overlap
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import pd_iota
from pir.graph.core.imperative import (
    LANES,
    Buffer,
    Index,
    Variable,
    as_index,
    fold,
    independent,
    repeat_while,
    span,
)
from pir.graph.core.ops import Op, pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar, constant
from pir.symbolic import Size, minimum, product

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


class _Rectangles:
    """Survivors, with a row for each side, so that a box is compared with many at once."""

    step = LANES

    def __init__(self, most: Size, boxes: Tensor, normalized: bool) -> None:
        self._sides, self._normalized = Buffer([4, most + LANES], boxes.dtype), normalized

    def put(self, place: Scalar, box: Sequence[Scalar]) -> None:
        """Copies of the box fill up the last vector."""
        for side, value in enumerate(box):
            self._sides[side, place] = value.splat(LANES)

    def allow(self, box: Sequence[Scalar], first: Scalar, bar: Scalar) -> Scalar:
        rivals = [self._sides.load_vector((side, first), LANES) for side in range(4)]
        ratios = overlap([x.splat(LANES) for x in box], rivals, self._normalized, Scalar.select)
        return fold("and", ratios <= bar.splat(LANES))


class _Polygons:
    """Survivors, and in the last row the polygon that is being tried."""

    step = 1

    def __init__(self, most: Size, boxes: Tensor, normalized: bool) -> None:
        self._rows, self._last = Buffer([most + 1, boxes.shape[-1]], boxes.dtype), as_index(most)

    def put(self, place: Scalar, box: Sequence[Scalar]) -> None:
        for side, value in enumerate(box):
            self._rows[place, side] = value

    def allow(self, box: Sequence[Scalar], first: Scalar, bar: Scalar) -> Scalar:
        self.put(self._last, box)
        ratio = polygon_overlap(lambda *at: self._rows[at], len(box), self._last, first)
        return ratio.astype(bar.dtype) <= bar


def _survives(
    box: Sequence[Scalar], survivors: _Rectangles | _Polygons, count: Scalar, bar: Scalar
) -> Scalar:
    alive, rival = Variable(constant(True, dtypes.bool_)), Variable(as_index(0))
    with repeat_while(lambda: alive.value & (rival.value < count)):
        alive.value = survivors.allow(box, rival.value, bar)
        rival.value += survivors.step
    return alive.value


def _most_survivors(candidates: Tensor, limit: int) -> Size:
    return candidates.shape[-1] if limit < 0 else minimum(candidates.shape[-1], limit)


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
        most = _most_survivors(candidates, limit)
        with independent(batch, length * (10 + most // 4)) as rows:
            survivors = (_Rectangles if width == 4 else _Polygons)(most, boxes, normalized)
            for row in rows:
                count, bar = Variable(as_index(0)), Variable(constant(threshold, boxes.dtype))
                for i in span(length):
                    is_kept = Variable(
                        extract(candidates, [*row, i]) & (count.value < as_index(most))
                    )
                    box = [extract(boxes, [*row, i, side]) for side in range(width)]
                    with when(is_kept.value):
                        is_kept.value = _survives(box, survivors, count.value, bar.value)
                    out[*row, i] = is_kept.value
                    with when(is_kept.value):
                        survivors.put(count.value, box)
                        count.value += 1
                        if eta < 1:
                            bar.value = (bar.value > 0.5).select(bar.value * eta, bar.value)
        return out.finish()

    def lower_for_gpu(self, op: Op, boxes: Tensor, candidates: Tensor) -> ir.Value:
        width = coordinates_of(boxes)

        def ratio(row: Index, *pair: Scalar) -> Scalar:
            def read(box: Scalar, place: Scalar | int) -> Scalar:
                return extract(boxes, [*row, box, place])

            if width > 4:
                return polygon_overlap(read, width, *pair).astype(boxes.dtype)
            one, other = ([read(box, side) for side in range(width)] for box in pair)
            return overlap(one, other, op.normalized, Scalar.select)

        most, bar = _most_survivors(candidates, op.limit), constant(op.threshold, boxes.dtype)
        return suppress(candidates, most, bar, op.eta, ratio).finish()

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
