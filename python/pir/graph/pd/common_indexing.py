"""Reading by positions and slices, for the decompositions that share it."""

from pir.errors import check
from pir.graph.cinn.shorthands import narrow, pad_along
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor
from pir.graph.pd.common import along
from pir.ir import dtypes
from pir.symbolic import Size, ceildiv, maximum, minimum, replaced, static

MAX_PARTS = 4096  # that a tensor is taken apart into; each costs an op
_UNBOUNDED = 2**31 - 1  # Paddle writes an open end as this or more; every size is below it


def wrapped(index: Tensor, size: Size) -> Tensor:
    """Adds `size` to the negative positions, which count from the end."""
    check(index.dtype in (dtypes.int32, dtypes.int64), f"cannot index with {index.dtype}")
    return pd.where(index < 0, index + size, index)


def listed(index: Tensor) -> Tensor:
    """The index as a vector. Paddle also accepts a matrix of one column."""
    if index.rank < 2:
        return index
    check(index.rank == 2, f"needs a list of positions, not {index}")
    require_equal(index.shape[1], 1, "needs one column of positions, not {0}")
    return cinn.reshape(index, index.shape[:1])


def take(x: Tensor, axis: int, positions: Tensor) -> Tensor:
    """NumPy's `take`: the axes of `positions` replace the given axis.

    No position may be negative.
    """
    count = positions.size
    index = along(cinn.reshape(positions, [count]), axis, replaced(x.shape, axis, count))
    return cinn.reshape(cinn.gather(x, [index], [axis]), replaced(x.shape, axis, *positions.shape))


def take_rows(x: Tensor, *positions: Tensor) -> Tensor:
    """x[positions...], for index tensors of one shape and no negative elements."""
    leading, count = len(positions), positions[0].size
    row = x.shape[leading:]
    shape = (count, *[1] * (leading - 1), *row)
    indices = [along(cinn.reshape(p, [count]), 0, shape) for p in positions]
    return cinn.reshape(cinn.gather(x, indices, range(leading)), positions[0].shape + row)


def pick(rows: Tensor, positions: Tensor) -> Tensor:
    """NumPy's `take_along_axis`, on the last axis."""
    return cinn.gather(rows, [positions], [rows.rank - 1])


def ranked(rows: Tensor, count: Size, descending: bool = False) -> list[Tensor]:
    """The first `count` elements of each sorted row, and their original positions."""
    order = cinn.argsort(rows, [count], descending)
    return [pick(rows, order), order]


def columns(x: Tensor) -> list[Tensor]:
    """The slices of x along its last axis, each without that axis."""
    check(x.rank, "needs an operand of rank 1 or more")
    *outer, count = x.shape
    count = static(count, f"the last size of {x}")
    check(count <= MAX_PARTS, f"cannot take {x} apart into more than {MAX_PARTS} columns")
    return [cinn.reshape(narrow(x, len(outer), i, 1), outer) for i in range(count)]


def shifted(x: Tensor, axis: int, first: float) -> Tensor:
    """x moved one place along an axis, with `first` in the place that this frees."""
    return narrow(pad_along(x, axis, 1, 0, first), axis, 0, x.shape[axis])


def if_negative(size: Size) -> Size:
    """1 if the size is negative, else 0."""
    return minimum(maximum(-size, 0), 1)


def from_start(position: Size, size: Size) -> Size:
    """Adds `size` to a position if it is negative, and so counts from the end."""
    return position + size * if_negative(position)


def slice_bounds(size: Size, start: Size, end: Size, step: int) -> tuple[Size, Size]:
    """The first position and the count of Python's start:end:step."""
    check(step != 0, "has a step of 0")
    low, high = (0, size) if step > 0 else (-1, size - 1)

    def clamp(bound: Size) -> Size:
        if isinstance(bound, int) and abs(bound) >= _UNBOUNDED:
            return high if bound > 0 else low
        return minimum(maximum(from_start(bound, size), low), high)

    first, last = clamp(start), clamp(end)
    distance = last - first if step > 0 else first - last
    return first, ceildiv(maximum(distance, 0), abs(step))
