"""A tensor seen as independent lines, each of which runs along some of its axes."""

from collections.abc import Collection

from pir.graph.core.imperative import Index, as_index, delinearized
from pir.ir.scalar import Scalar
from pir.symbolic import Sizes, product

TEAM = 256  # iterations that fill a block
SHORT = 32  # elements in a line, up to which a block of threads would mostly idle


class Lines:
    def __init__(self, shape: Sizes, axes: Collection[int]) -> None:
        self._is_along = [axis in axes for axis in range(len(shape))]
        self._along = [size for axis, size in enumerate(shape) if axis in axes]
        self._across = [size for axis, size in enumerate(shape) if axis not in axes]
        self.count, self.length = product(self._across), product(self._along)

    def index(self, line: Scalar, position: Scalar) -> Index:
        """Both lines and positions count in row-major order."""
        along = iter(delinearized(position, self._along))
        across = iter(delinearized(line, self._across))
        return tuple(next(along if is_along else across) for is_along in self._is_along)

    def position(self, index: Index) -> Scalar:
        """Where an element lies in its line."""
        position, *digits = (
            i for i, is_along in zip(index, self._is_along, strict=True) if is_along
        )
        for digit, size in zip(digits, self._along[1:], strict=True):
            position = position * as_index(size) + digit
        return position
