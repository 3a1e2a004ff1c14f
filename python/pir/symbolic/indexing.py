"""Row-major positions, and the axes of size 1 that make no difference to them."""

import itertools
from collections.abc import Sequence
from typing import TypeVar

from pir.symbolic.expression import Size, Sizes, memoized
from pir.symbolic.functions import floordiv, product

T = TypeVar("T")


def linearize(index: Sequence[Size], shape: Sequence[Size]) -> Size:
    return _linearize(tuple(index), tuple(shape))


@memoized
def _linearize(index: Sizes, shape: Sizes) -> Size:
    position: Size = 0
    for digit, size in zip(index, shape, strict=True):
        position = position * size + digit
    return position


def delinearize(position: Size, shape: Sequence[Size]) -> Sizes:
    digits: list[Size] = []
    for size in reversed(shape[1:]):
        quotient = floordiv(position, size)
        digits.append(position - quotient * size)
        position = quotient
    return (position, *reversed(digits)) if shape else ()


def squeeze(index: Sequence[Size], shape: Sequence[Size]) -> Sizes:
    """The digits for the axes whose size is not 1."""
    return tuple([digit for digit, size in zip(index, shape, strict=True) if size != 1])


def unsqueeze(digits: Sequence[Size], shape: Sequence[Size]) -> Sizes:
    rest = iter(digits)
    return tuple([0 if size == 1 else next(rest) for size in shape])


def without_units(shape: Sequence[Size]) -> Sizes:
    return tuple([size for size in shape if size != 1])


def real_axes(shape: Sequence[Size]) -> list[int]:
    """Those whose size is not 1."""
    return [axis for axis, size in enumerate(shape) if size != 1]


def matching_axes(old: Sizes, new: Sizes) -> list[tuple[list[int], list[int]]]:
    """The shortest runs of axes that a reshape turns into each other, without those of size 1."""
    left, right = real_axes(old), real_axes(new)

    def peel(end: int) -> list[tuple[list[int], list[int]]]:
        """Takes runs off the front (1) or the back (-1), and leaves some axes on both sides."""
        for i, j in itertools.product(range(1, len(left)), range(1, len(right))):
            a, b = sorted(left[::end][:i]), sorted(right[::end][:j])
            if product(old[axis] for axis in a) == product(new[axis] for axis in b):
                left[:] = (axis for axis in left if axis not in a)
                right[:] = (axis for axis in right if axis not in b)
                return [(a, b), *peel(end)]
        return []

    front, back = peel(1), peel(-1)
    return [*front, (left, right), *back[::-1]]


def permuted(items: Sequence[T], perm: Sequence[int]) -> tuple[T, ...]:
    return tuple([items[axis] for axis in perm])


def replaced(items: Sequence[Size], axis: int, *new: Size) -> Sizes:
    return (*items[:axis], *new, *items[axis + 1 :])
