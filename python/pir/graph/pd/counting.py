"""Ops that count elements, and whose sizes therefore depend on the data."""

from pir.errors import check
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Ints, Tensor, as_tensor
from pir.graph.pd.cases import b8, case, f32, f64, i32, i64
from pir.graph.pd.common import broadcast_shape, broadcast_to, choose, flat
from pir.graph.pd.common_counts import largest_size, tally, true_indices, true_positions
from pir.graph.pd.common_indexing import shifted, take
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Size, maximum, product


@define(case(b8[3, 4, 5]), case(i64[19]), case(f32[2, 2].of(0, 0, -0.0, 0)))
def nonzero(condition: Tensor) -> Tensor:
    check(condition.rank, "needs an operand of rank 1 or more")
    return pd.stack(true_indices(condition.astype(dtypes.bool_)), 1)


@define(case(f32[3, 19], b8[3, 19]), case(i64[4, 1], b8[2, 1, 3]), case(f32[2], b8[2].of(0, 0)))
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    check(mask.dtype is dtypes.bool_, f"needs a bool mask, not {mask.dtype}")
    shape = broadcast_shape(x.shape, mask.shape)
    return take(flat(broadcast_to(x, shape)), 0, true_positions(broadcast_to(mask, shape)))


def _slices(x: Tensor, axis: Ints) -> tuple[Tensor, int, Tensor]:
    """x or its flattened form, the axis to slice it along, and those slices as a matrix's rows."""
    check(len(axis) <= 1, f"needs one axis or none, not {list(axis)}")
    source, position = (x, x.axis(axis[0])) if axis and x.rank else (flat(x), 0)
    perm = list(range(source.rank))
    perm[0], perm[position] = position, 0
    swapped = cinn.transpose(source, perm)
    return source, position, cinn.reshape(swapped, [swapped.shape[0], product(swapped.shape[1:])])


def _runs(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For runs of equal rows: where each starts, the run that each row is in, and their lengths."""
    changes = cinn.reduce_max(pd.not_equal(rows, shifted(rows, 0, 0)), [1])
    is_first = changes | (cinn.iota(changes.shape, 0) < 1)
    starts = true_positions(is_first)
    numbers = cinn.scan(is_first.astype(dtypes.int64), 0, "sum") - 1
    return starts, numbers, tally(numbers, as_tensor(1, dtypes.int64), starts.size)


@define(
    case(i32[3, 19], True, True, True),
    case(f32[2, 4].of(3, 1, 3, 1, 5, 5, 5, 4), True, True, True, [1], "int32"),
    case(i32[13, 2].within(0, 3), True, True, True, [0]),
    case(i64[2, 13, 2].within(0, 2), True, True, True, [1]),
)
def unique(x: Tensor, axis: Ints, dtype: DType, is_sorted: bool) -> list[Tensor]:
    check(is_sorted, "can only give its result sorted")
    source, position, rows = _slices(x, axis)
    order = cinn.lexsort(rows)
    starts, numbers, counts = _runs(take(rows, 0, order))
    firsts, inverse = take(order, 0, starts), cinn.scatter(numbers, numbers, [order], [0])
    return [take(source, position, firsts), *(t.astype(dtype) for t in (firsts, inverse, counts))]


@define(
    case(i32[3, 19].within(0, 2), True, True),
    case(f32[2, 4].of(3, 3, 3, 1, 5, 5, 4, 4), True, True, [1], "int32"),
)
def unique_consecutive(x: Tensor, axis: Ints, dtype: DType) -> list[Tensor]:
    source, position, rows = _slices(x, axis)
    starts, numbers, counts = _runs(rows)
    return [take(source, position, starts), numbers.astype(dtype), counts.astype(dtype)]


@define(
    case(i64[37].within(0, 9), None),
    case(i32[19].within(0, 5), f32[19], 8),
    case(i64[9].within(0, 5), i32[9], i32[1].of(2)),
)
def bincount(x: Tensor, weights: Tensor | None, minlength: Size) -> Tensor:
    check(x.rank == 1, f"needs a vector, not {x}")
    if weights is None:
        weights = as_tensor(1, dtypes.int64)
    else:
        require_same_shape(x.shape, weights.shape, "the integers and their weights")
        weights = weights if weights.dtype is dtypes.float32 else weights.astype(dtypes.float64)
    return tally(x, weights, maximum(largest_size(x.astype(dtypes.int64) + 1), minlength))


@define(
    case(f32[5, 19], None, 7),
    case(f64[37], f64[37].within(0, 1), 5, -1, 1.5, True),
    case(i64[37], None, 4, -2, 3),
    case(i32[3].of(2, 2, 2), i32[3].of(1, 2, 4), 3),
)
def histogram(
    input: Tensor, weight: Tensor | None, bins: int, min: float, max: float, density: bool
) -> Tensor:
    check(bins >= 1 and min <= max, f"cannot make {bins} bins from {min} to {max}")
    x = flat(input if input.dtype.is_float else input.astype(dtypes.int64))
    low, high = as_tensor(min, x.dtype), as_tensor(max, x.dtype)
    if min == max:
        low, high = cinn.reduce_min(x), cinn.reduce_max(x)
    margin = pd.equal(low, high).astype(x.dtype)
    low, high = low - margin, high + margin
    places = pd.divide((x - low) * bins, high - low).astype(dtypes.int64)
    places = choose((x >= low) & (x <= high), choose(places < bins, places, bins - 1), bins)
    weights = as_tensor(1, dtypes.int64)
    if weight is not None:
        require_same_shape(input.shape, weight.shape, "the elements and their weights")
        weights = flat(weight).astype(dtypes.float32)
    counts = narrow(tally(places, weights, bins + 1), 0, 0, bins)  # the last is for outliers
    if not density:
        return counts
    counts = counts.astype(dtypes.float32)
    return counts * (bins / (high - low).astype(dtypes.float32) / cinn.reduce_sum(counts))
