"""How much two polygons overlap, inside a kernel.

A polygon's area is a sum over its sides, of the area below each, signed by its direction. So the
area that two polygons share is a sum over pairs of sides, of the area below both. That is half of
the areas below each, which cancel in the sum, less half of the area between them, which remains.
Nothing is clipped, so concave polygons and sides that coincide need no special care.
"""

from collections.abc import Callable
from typing import NamedTuple

from pir.graph.core.imperative import Variable, span
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar, constant

_NOISE = 1e-9  # an overlap below this is rounding, which a threshold of 0 must not see


class _Side(NamedTuple):
    x0: Scalar
    y0: Scalar
    x1: Scalar
    y1: Scalar

    def height_at(self, x: Scalar) -> Scalar:
        return self.y0 + (self.y1 - self.y0) * (x - self.x0) / (self.x1 - self.x0)


def polygon_overlap(
    read: Callable[[Scalar, Scalar], Scalar], width: int, one: Scalar, other: Scalar
) -> Scalar:
    """Intersection over union of two rows, each the x and y of every corner in turn, as a float64.

    `read` takes a row and a place in it.
    """

    def side(row: Scalar, corner: Scalar) -> _Side:
        places = ((2 * corner + i).truncated_remainder(width) for i in range(4))
        return _Side(*(read(row, place).astype(dtypes.float64) for place in places))

    def area(row: Scalar) -> Scalar:
        total = Variable(constant(0, dtypes.float64))
        for corner in span(width // 2):
            x0, y0, x1, y1 = side(row, corner)
            total.value += (x1 - x0) * (y0 + y1)
        return _abs(total.value) / 2

    between = Variable(constant(0, dtypes.float64))
    for i in span(width // 2):
        for j in span(width // 2):
            a, b = side(one, i), side(other, j)
            left = a.x0.minimum(a.x1).maximum(b.x0.minimum(b.x1))
            right = a.x0.maximum(a.x1).minimum(b.x0.maximum(b.x1))
            with when(left < right):
                gap = _mean_magnitude(*(a.height_at(x) - b.height_at(x) for x in (left, right)))
                directions_differ = (a.x0 < a.x1) ^ (b.x0 < b.x1)
                between.value += directions_differ.select(-gap, gap) * (right - left)
    shared, first, second = _abs(between.value) / 2, area(one), area(other)
    ratio = shared / (first + second - shared)
    return ((first > 0) & (second > 0) & (ratio > _NOISE)).select(ratio, 0)


def _mean_magnitude(start: Scalar, end: Scalar) -> Scalar:
    """The mean absolute value of a linear function, which may change sign."""
    total = _abs(start) + _abs(end)
    return (start * end < 0).select((start * start + end * end) / total, total) / 2


def _abs(x: Scalar) -> Scalar:
    return x.apply("math.absf")
