"""Lists with an item for each axis: shapes, permutations and indices."""

from collections.abc import Sequence

from pir.errors import check
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Ints
from pir.symbolic import Sizes


def inverse(perm: Sequence[int]) -> Ints:
    """The inverse of a permutation. For any distinct axes, it is the order that sorts them."""
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


def check_axes(axes: Sequence[int], rank: int) -> None:
    valid = len(set(axes)) == len(axes) and all(0 <= axis < rank for axis in axes)
    check(valid, f"needs distinct axes below {rank}, not {list(axes)}")


def checked_shape(shape: Sizes) -> Sizes:
    for size in shape:
        require_at_least(size, 0, "a size of {0} is negative")
    return shape
