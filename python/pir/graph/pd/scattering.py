"""Ops that write where index tensors say."""

from collections.abc import Sequence

from pir.errors import check
from pir.graph.cinn.indexing import PD_REDUCTIONS
from pir.graph.cinn.monoids import MONOIDS
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Ints, Tensor, as_tensor
from pir.graph.pd.cases import b8, case, f32, f64, i32, i64
from pir.graph.pd.common import (
    along,
    broadcast_shape,
    broadcast_to,
    check_choice,
    choose,
    filled,
    flat,
)
from pir.graph.pd.common_counts import true_indices
from pir.graph.pd.common_indexing import columns, listed, wrapped
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.symbolic import Sizes, product, replaced

_KINDS = {name: kind for kind, name in PD_REDUCTIONS.items()} | {"multiply": "prod", "mean": "sum"}


def _put_rows(x: Tensor, positions: Sequence[Tensor], updates: Tensor, kind: str) -> Tensor:
    """Updates x[positions...]. The index tensors have one shape, and the updates broadcast."""
    leading = len(positions)
    check(leading <= x.rank, f"cannot index {x} with {leading} positions")
    row = x.shape[leading:]
    given, shape = positions[0].shape + row, (positions[0].size, *[1] * (leading - 1), *row)
    updates = broadcast_to(updates, (1,) * (updates.rank - len(given)) + given)
    indices = [along(flat(p), 0, shape) for p in map(wrapped, positions, x.shape)]
    return cinn.scatter(x, cinn.reshape(updates, shape), indices, range(leading), kind)


@define(
    case(f32[5, 19], i64[3].of(3, -1, 0), f32[3, 19]),
    case(f32[5, 3], i32[9, 1].within(0, 4), f32[9, 3], False),
    case(i64[4, 3], i64[()].of(2), i64[3]),
    case(f64[4], i64[2].of(1, 1), f64[3]),
)
def scatter(x: Tensor, index: Tensor, updates: Tensor, overwrite: bool) -> Tensor:
    index = listed(index)
    if index.rank and updates.rank:
        updates = narrow(updates, 0, 0, index.size)
    require_same_shape(updates.shape, index.shape + x.shape[1:], "the updates and their rows")
    if overwrite:
        return _put_rows(x, [index], updates, "assign")
    cleared = _put_rows(x, [index], as_tensor(0, x.dtype), "assign")
    return _put_rows(cleared, [index], updates, "sum")


@define(
    case(f32[3, 4, 19], i64[2, 5, 2].within(-3, 3).fixed, f32[2, 5, 19]),
    case(i32[4], i32[9, 1].within(0, 4).fixed, i32[9]),
)
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor) -> Tensor:
    positions = columns(index)
    expected = index.shape[:-1] + x.shape[len(positions) :]
    require_same_shape(updates.shape, expected, "the updates and their places")
    if not positions:
        everywhere = [filled(index.shape[:-1], 0, index.dtype)]
        whole = _put_rows(cinn.reshape(x, (1, *x.shape)), everywhere, updates, "sum")
        return cinn.reshape(whole, x.shape)
    return _put_rows(x, positions, updates, "sum")


@define(
    case(f32[5, 4, 3], [i64[6, 1].within(-5, 5), i64[2].within(0, 4)], f32[3], True),
    case(f32[4, 19], [b8[4, 19]], f32[1]),
    case(i64[3, 4], [b8[3].of(1, 0, 1), i64[2].of(3, 0)], i64[2]),
    case(b8[5, 2], [i32[2].of(4, 1)], b8[2, 2]),
)
def index_put(x: Tensor, indices: Sequence[Tensor], value: Tensor, accumulate: bool) -> Tensor:
    check(indices, "needs an index")
    positions: list[Tensor] = []
    for index in indices:
        if index.dtype is dtypes.bool_:
            covered = x.shape[len(positions) :][: index.rank]
            check(index.rank, "needs masks of rank 1 or more")
            require_same_shape(index.shape, covered, "the mask and the axes that it covers")
        positions += true_indices(index) if index.dtype is dtypes.bool_ else [index]
    shape = broadcast_shape(*(each.shape for each in positions))
    positions = [broadcast_to(each, shape) for each in positions]
    return _put_rows(x, positions, value, "sum" if accumulate else "assign")


@define(
    case(f32[3, 5, 4], i64[7].within(-5, 5), f32[3, 7, 4], 1), case(i32[4], i32[2].of(1, 1), i32[2])
)
def index_add(x: Tensor, index: Tensor, add_value: Tensor, axis: int) -> Tensor:
    check(x.rank and index.rank == 1, "needs an operand with an axis, and a vector of positions")
    axis = x.axis(axis)
    places = along(wrapped(index, x.shape[axis]), axis, replaced(x.shape, axis, index.size))
    return cinn.scatter(x, add_value, [places], [axis], "sum")


@define(
    case(f32[3, 5], i64[2, 2].of(4, -2, 0, 0), f32[3, 4], 1),
    *(
        case(f32[5, 9], i64[7, 9].within(0, 5), f32[7, 9], 0, reduce, include_self)
        for reduce, include_self in [("add", True), ("mul", False), ("amax", False), ("amin", True)]
    ),
    case(f64[2, 5], i32[2, 7].within(0, 5), f64[2, 7], 1, "mean", False),
    case(i64[2, 5], i64[2, 7].within(0, 5), i64[2, 7], 1, "mean"),
)
def put_along_axis(
    arr: Tensor, indices: Tensor, values: Tensor, axis: int, reduce: str, include_self: bool
) -> Tensor:
    check_choice("reduction", reduce, _KINDS)
    check(arr.rank == indices.rank == values.rank > 0, "needs operands of one rank, at least 1")
    axis, kind = arr.axis(axis), _KINDS[reduce]
    places = [wrapped(indices, arr.shape[axis])], [axis]
    values = cinn.slice(values, [0] * arr.rank, indices.shape, [1] * arr.rank)
    if not include_self and kind != "assign":
        identity = filled(indices.shape, MONOIDS[kind].identity(arr.dtype), arr.dtype)
        arr = cinn.scatter(arr, identity, *places)
    out = cinn.scatter(arr, values, *places, kind)
    if reduce != "mean":
        return out
    own = filled(arr.shape, include_self, dtypes.int64)
    counts = cinn.scatter(own, filled(indices.shape, 1, dtypes.int64), *places, "sum")
    divisor = choose(counts > 0, counts, 1).astype(arr.dtype)
    return out / divisor if arr.dtype.is_float else out // divisor


@define(case(f32[1, 2, 1, 2], i32[1, 2, 1, 2].of(0, 7, 5, 2), [2, 2], [2, 2], [0, 0], [2, 4]))
def unpool(x: Tensor, indices: Tensor, output_size: Sizes, data_format: str) -> Tensor:
    check(data_format in ("NCHW", "NCDHW"), f"needs channels first, not '{data_format}'")
    check(x.rank == len(output_size) + 2, f"cannot unpool {x} to {len(output_size)} spatial axes")
    require_same_shape(x.shape, indices.shape, "the elements and their positions")
    planes = x.shape[:2]
    values, places = (cinn.reshape(t, (*planes, product(x.shape[2:]))) for t in (x, indices))
    blank = filled((*planes, product(output_size)), 0, x.dtype)
    return cinn.reshape(cinn.scatter(blank, values, [places], [2]), planes + output_size)


@define(case(f32[1, 1, 1, 1, 2], i32[1, 1, 1, 1, 2].of(9, 3), [2] * 3, [2] * 3, [0] * 3, [2, 2, 4]))
def unpool3d(x: Tensor, indices: Tensor, output_size: Ints, data_format: str) -> Tensor:
    return unpool(x, indices, output_size, data_format)
