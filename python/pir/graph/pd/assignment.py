"""Assignment to a slice. It is a choice between views, so it fuses like any elementwise op.

A small part of state is scattered instead, which can happen in place.
"""

from pir.errors import check
from pir.graph.cinn.shorthands import narrow
from pir.graph.cinn.state import prefers_scatter
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Ints, Tensor, as_tensor
from pir.graph.pd.cases import b8, case, f32, f64, i64
from pir.graph.pd.common import along, broadcast_to
from pir.graph.pd.common_indexing import from_start, slice_bounds
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.symbolic import Size, Sizes, maximum, minimum, replaced


@define(
    case(f32[5, 19], f32[19], [1], [4], [2], [0], [], []),
    case(f32[5, 7], f32[3, 2], [2**31 - 1, 1], [-(2**31), 3], [-2, 1], [0, 1], [], []),
    case(f32[2, 5, 3], f32[2, 3], i64[1].of(3), i64[1].of(4), [1], [1], [1], []),
    case(i64[4, 9], i64[4, 1, 3], [1], [8], [3], [1], [], [1]),
    case(f64[6, 2], f64[1, 1, 2].fixed, i64[1].of(-4), i64[1].of(9), [1], [0], [], []),
    case(f32[4], f32[()], [3], [1], [1], [0], [], []),
)
def set_value_with_tensor(
    x: Tensor,
    values: Tensor,
    starts: Sizes,
    ends: Sizes,
    steps: Ints,
    axes: Ints,
    decrease_axes: Ints,
    none_axes: Ints,
) -> Tensor:
    lists = axes, starts, ends, steps
    check(all(len(each) == len(axes) <= x.rank for each in lists), "needs bounds for each axis")
    dropped = {x.axis(axis) for axis in decrease_axes}
    bounds: dict[int, tuple[Size, Size, int]] = {}
    for axis, start, end, step in zip(map(x.axis, axes), *lists[1:], strict=True):
        size = x.shape[axis]
        if axis in dropped:
            first = from_start(start, size)
            require_at_least(first, 0, "the position {0} is out of range")
            require_at_least(size - 1, first, "the position {1} is beyond the last, {0}")
            bounds[axis] = first, 1, 1
        else:
            bounds[axis] = *slice_bounds(size, start, end, step), step
    region = [bounds[axis][1] if axis in bounds else size for axis, size in enumerate(x.shape)]
    new = _over_region(values.astype(x.dtype), region, dropped, none_axes)
    if prefers_scatter(x, tuple(region)):
        places = [
            along(cinn.iota([count], 0) * step + first, axis, region)
            for axis, (first, count, step) in sorted(bounds.items())
        ]
        return cinn.scatter(x, broadcast_to(new, region), places, sorted(bounds), "assign")
    inside = as_tensor(True, dtypes.bool_)  # axis by axis, `new` grows to the shape of x
    for axis, (first, count, step) in bounds.items():
        size, stride = x.shape[axis], abs(step)
        extent = count if stride == 1 else maximum((count - 1) * stride + 1, 0)
        low = first if step > 0 else minimum(first + 1 - extent, size)
        offsets = cinn.iota([size], 0) - low
        covered = (offsets >= 0) & (offsets < extent)
        if stride > 1:
            covered &= offsets % stride == 0
        inside &= along(covered, axis, x.shape)
        if new.rank and count != 1:
            spread = pd.repeat_interleave(pd.flip(new, [axis] * (step < 0)), stride, axis)
            widths = (replaced([0] * x.rank, axis, w) for w in (low, size - low - extent))
            new = cinn.pad(narrow(spread, axis, 0, extent), as_tensor(0, x.dtype), *widths)
    return cinn.select(inside, broadcast_to(new, x.shape), x)


def _over_region(values: Tensor, region: list[Size], dropped: set[int], none_axes: Ints) -> Tensor:
    """The values as one number, or else with the shape of the region."""
    if values.size == 1:
        return cinn.reshape(values, ())
    indexed: list[Size] = []  # the shape that reading the slice would give
    for axis, size in enumerate(region):
        indexed += [1] * none_axes.count(axis) + [size] * (axis not in dropped)
    indexed += [1] * sum(axis >= len(region) for axis in none_axes)
    return cinn.reshape(broadcast_to(values, [1] * (values.rank - len(indexed)) + indexed), region)


@define(
    case(f32[5, 19], [-1], [2**31 - 1], [1], [1], [1], [], [1], [0.5]),
    case(i64[4, 3], [0], [4], [3], [0], [], [], [3], [1, 2, 3]),
    case(b8[9], i64[1].of(7), i64[1].of(1), [-2], [0], [], [], [1], [True]),
)
def set_value(
    op: Op,
    x: Tensor,
    starts: Sizes,
    ends: Sizes,
    steps: Ints,
    shape: Ints,
    values: tuple[float, ...],
) -> Tensor:
    constants = pd.assign_value(shape, x.dtype, values)
    slicing = starts, ends, steps, op.axes, op.decrease_axes, op.none_axes
    return set_value_with_tensor(x, constants, *slicing)
