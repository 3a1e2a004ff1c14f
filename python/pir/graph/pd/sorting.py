"""Ops that order elements, or pick them by rank."""

import math
from collections.abc import Sequence

from pir.errors import check
from pir.graph.cinn.axes import inverse
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Ints, Tensor, as_tensor
from pir.graph.pd.cases import case, f32, f64, i32, i64, u8
from pir.graph.pd.common import (
    check_choice,
    choose,
    filled,
    flat,
    normalized_axes,
    promoted,
    reduced_shape,
    widened,
)
from pir.graph.pd.common_indexing import pick, ranked, shifted
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Size, product

# Paddle leaves the positions of ties to chance, and these have none in any dtype.
_DISTINCT = f32[3, 8].of(*(7 * i % 24 for i in range(24)))
_WITH_NAN = f32[7].of(1, math.nan, 3, -math.inf, 3, -0.0, 0)


def _first_extreme(
    x: Tensor, axis: int, keepdims: bool, flatten: bool, dtype: DType, largest: bool
) -> Tensor:
    """As on Paddle's CPU, NaN never wins."""
    check(dtype in (dtypes.int32, dtypes.int64), f"cannot give positions as {dtype}")
    line, axis = (flat(x), 0) if flatten or not x.rank else (x, x.axis(axis))
    line, length = widened(line), line.shape[axis]
    require_at_least(length, 1, "cannot choose from an empty axis")
    if x.dtype.is_float:
        line = choose(pd.equal(line, line), line, -math.inf if largest else math.inf)
    best = (cinn.reduce_max if largest else cinn.reduce_min)(line, [axis], True)
    places = cinn.iota(line.shape, axis, dtype)
    first = cinn.reduce_min(choose(pd.equal(line, best), places, dtype.highest), [axis], keepdims)
    return cinn.reshape(first, [1] * x.rank * keepdims) if flatten or not x.rank else first


_EXTREMES = [
    case(f32[3, 5, 37], -1),
    case(i32[19, 3], 0, True, dtype="int32"),
    case(f64[3, 4], 0, flatten=True),
    case(u8[2, 19], 1),
    case(_WITH_NAN, 0),
]


@define(*_EXTREMES)
def argmax(x: Tensor, axis: int, keepdims: bool, flatten: bool, dtype: DType) -> Tensor:
    return _first_extreme(x, axis, keepdims, flatten, dtype, largest=True)


@define(*_EXTREMES)
def argmin(x: Tensor, axis: int, keepdims: bool, flatten: bool, dtype: DType) -> Tensor:
    return _first_extreme(x, axis, keepdims, flatten, dtype, largest=False)


def _ranked_along(x: Tensor, axis: int, count: Size | None, descending: bool) -> list[Tensor]:
    axis = x.axis(axis)
    if not x.rank:
        return [cinn.reshape(each, ()) for each in _ranked_along(flat(x), 0, count, descending)]
    perm = [*range(axis), *range(axis + 1, x.rank), axis]
    results = ranked(cinn.transpose(x, perm), x.shape[axis] if count is None else count, descending)
    return [cinn.transpose(each, inverse(perm)) for each in results]


@define(
    case(f32[3, 37], stable=True),
    case(i64[2, 41, 3], 1, True, True),
    case(u8[41], 0, False, True),
    case(_WITH_NAN, 0, True, True),
    case(f32[()]),
)
def argsort(x: Tensor, axis: int, descending: bool) -> list[Tensor]:
    return _ranked_along(x, axis, None, descending)


@define(
    case(_DISTINCT, 3),
    case(f32[3, 300], 7),
    case(f64[9, 2, 3], 9, 0, False),
    case(f32[2, 19], i64[1].of(4)),
    case(i64[5].of(2**62, 2**62 + 1, -(2**63), 7, -1), 3),
    case(_WITH_NAN, 1),
)
def topk(x: Tensor, k: Size, axis: int, largest: bool) -> list[Tensor]:
    return _ranked_along(x, axis, k, largest)


def _as_rows(x: Tensor, axes: Ints) -> Tensor:
    """Makes the given axes one, the last."""
    others = [axis for axis in range(x.rank) if axis not in axes]
    length = product(x.shape[axis] for axis in axes)
    require_at_least(length, 1, "cannot choose from an empty axis")
    moved = cinn.transpose(x, [*others, *axes])
    return cinn.reshape(moved, [*moved.shape[: len(others)], length])


def _reshaped(results: Sequence[Tensor], shape: Sequence[Size]) -> list[Tensor]:
    return [cinn.reshape(each, shape) for each in results]


@define(case(_DISTINCT, 4), case(f64[5, 2, 3], 5, 0, True))
def kthvalue(x: Tensor, k: int, axis: int, keepdim: bool) -> list[Tensor]:
    check(k >= 1, f"needs a k of 1 or more, not {k}")
    axes = normalized_axes(x, [axis])
    lasts = [narrow(each, each.rank - 1, k - 1, 1) for each in ranked(_as_rows(x, axes), k)]
    return _reshaped(lasts, reduced_shape(x, axes, keepdim))


@define(case(i64[5, 11].within(0, 4)), case(f32[5, 2].of(2, 7, 2, 8, 1, 9, 1, 8, 0, 6), 0, True))
def mode(x: Tensor, axis: int, keepdim: bool) -> list[Tensor]:
    axes = normalized_axes(x, [axis])
    rows = _as_rows(x, axes)
    last = rows.rank - 1
    values, order = ranked(rows, rows.shape[last])
    places = cinn.iota(rows.shape, last)
    repeats = pd.equal(values, shifted(values, last, 0))
    run_starts = cinn.scan(choose(repeats, 0, places), last, "max")
    longest_end = pd.argmax(places - run_starts, last, keepdims=True)
    results = [pick(each, longest_end) for each in (values, order)]
    return _reshaped(results, reduced_shape(x, axes, keepdim))


def _median(x: Tensor, axis: Ints, keepdim: bool, mode: str, skip_nan: bool) -> list[Tensor]:
    check_choice("mode", mode, ("avg", "min"))
    axes = normalized_axes(x, axis)
    rows, shape = _as_rows(x, axes), reduced_shape(x, axes, keepdim)
    last, length = rows.rank - 1, rows.shape[-1]
    values, order = ranked(rows, length)
    numbers = cinn.reduce_sum(pd.equal(rows, rows).astype(dtypes.int64), [last], True)
    low, high = pd.maximum(numbers - 1, as_tensor(0, numbers.dtype)) // 2, numbers // 2
    if not skip_nan:  # the first NaN comes right after the numbers
        low, high = (choose(numbers < length, numbers, middle) for middle in (low, high))
    if mode == "min":
        return _reshaped([pick(values, low), pick(order, low)], shape)
    lower, upper = (widened(pick(values, middle)) for middle in (low, high))
    halfway = pd.divide(lower + upper, as_tensor(2, lower.dtype))
    mean = choose(low == high, lower, halfway).astype(x.dtype)
    both = cinn.concat([pick(order, low), pick(order, high)], last)
    return [cinn.reshape(mean, shape), cinn.reshape(both, [*shape, 2])]


_MEDIANS = [
    case(_DISTINCT, [1], False),
    case(f64[3, 2, 5], [0, 2]),
    case(f32[4, 5], [], True, "min"),
]
_GAPS = case(f32[2, 3].of(4, math.nan, 1, 5, 7, 6), [1], False, "min")


@define(*_MEDIANS, _GAPS)
def median(x: Tensor, axis: Ints, keepdim: bool, mode: str) -> list[Tensor]:
    return _median(x, axis, keepdim, mode, skip_nan=False)


@define(*_MEDIANS, _GAPS)
def nanmedian(x: Tensor, axis: Ints, keepdim: bool, mode: str) -> list[Tensor]:
    return _median(x, axis, keepdim, mode, skip_nan=True)


@define(
    case(f32[5].of(-1, 0, 0, 1, 3), f32[3, 9]),
    case(i64[2, 3].of(-2, 0, 0, 1, 1, 2), i64[2, 19], True, True),
    case(f32[4].of(0, 1, 3, 3), _WITH_NAN),
    case(i32[3].of(-1, 0, 1), f64[9]),
)
def searchsorted(sorted_sequence: Tensor, values: Tensor, out_int32: bool, right: bool) -> Tensor:
    rows, values = promoted(sorted_sequence, values)
    found = cinn.search(rows, values, right)
    if values.dtype.is_float:
        found = choose(pd.abs(values) < math.inf, found, filled((), rows.shape[-1], found.dtype))
    return found.astype(dtypes.int32 if out_int32 else dtypes.int64)
