"""Ops that read where index tensors say."""

from collections.abc import Sequence

from pir.errors import check
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.cases import b8, case, f32, f64, i32, i64
from pir.graph.pd.common import choose, existing_axis
from pir.graph.pd.common_counts import group_numbers
from pir.graph.pd.common_indexing import columns, listed, take, take_rows, wrapped
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.symbolic import Size, ceildiv, replaced


@define(case(f32[3, 5, 9], i64[2, 4, 2].within(-3, 3).fixed), case(f32[4], i32[1].of(2)))
def gather_nd(x: Tensor, index: Tensor) -> Tensor:
    positions = columns(index)
    check(len(positions) <= x.rank, f"cannot index {x} with {len(positions)} positions")
    if not positions:
        return pd.expand(x, (*index.shape[:-1], *x.shape))
    return take_rows(x, *map(wrapped, positions, x.shape))


@define(case(i64[2, 7].within(0, 6), f32[6, 19].weight), case(i32[9].within(0, 3), f32[3, 8], 2))
def embedding(x: Tensor, weight: Tensor, padding_idx: int) -> Tensor:
    check(weight.rank == 2, "needs a table of rank 2")
    rows = take_rows(weight, x)
    if padding_idx == -1:
        return rows
    is_padding = pd.equal(pd.unsqueeze(x, [-1]), as_tensor(padding_idx, x.dtype))
    return pd.where(is_padding, as_tensor(0, rows.dtype), rows)


_LISTS = [
    case(f32[3, 5, 19], i64[7].within(-5, 5), 1),
    case(i64[4, 3], i32[5, 1].within(0, 3), -1),
    case(b8[4], i64[9].within(0, 4)),
]


@define(*_LISTS, case(f64[3, 4], i64[()].of(2), 1), case(f32[3, 4], i64[0]))
@define(*_LISTS, name="index_select")
def gather(x: Tensor, index: Tensor, axis: int) -> Tensor:
    axis = existing_axis(x, axis)
    return take(x, axis, wrapped(listed(index), x.shape[axis]))


@define(case(f32[3, 19], i64[3, 5].within(0, 19)), case(i64[2, 3], i32[2, 9].within(0, 3)))
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    check(x.rank == index.rank == 2, "needs operands of rank 2")
    require_equal(x.shape[0], index.shape[0], "has {0} rows, but positions for {1}")
    return cinn.gather(x, [index], [1])


@define(
    case(f32[3, 5, 19], i64[3, 7, 19].within(-5, 5), 1),
    case(i32[4, 6], i32[2, 9].within(0, 6), 1),
)
def take_along_axis(arr: Tensor, indices: Tensor, axis: int) -> Tensor:
    axis = existing_axis(arr, axis)
    return cinn.gather(arr, [wrapped(indices, arr.shape[axis])], [axis])


@define(case(i64[3, 5].within(0, 19), 19), case(i32[()].of(2), i32[1].of(4)))
def one_hot(x: Tensor, num_classes: Size) -> Tensor:
    classes = cinn.iota([num_classes], 0, x.dtype)
    checked = take(classes, 0, x)  # x again, but a class that is out of range fails the call
    return pd.equal(pd.unsqueeze(checked, [-1]), classes).astype(dtypes.float32)


@define(case(f32[3, 5, 4], 3, 1), case(i64[2, 9], 2, -1))
def repeat_interleave(x: Tensor, repeats: int, axis: int) -> Tensor:
    axis = existing_axis(x, axis)
    size, others = x.shape[axis], [a for a in range(x.rank + 1) if a != axis + 1]
    spread = cinn.broadcast(x, others, replaced(x.shape, axis, size, repeats))
    return cinn.reshape(spread, replaced(x.shape, axis, size * repeats))


@define(case(f32[3, 4], i64[4].of(2, 0, 3, 1), 1), case(i32[3, 2], i32[3].of(1, 1, 2), 0, 4))
def repeat_interleave_with_tensor_index(
    x: Tensor, repeats: Tensor, axis: int, output_size: int
) -> Tensor:
    axis = existing_axis(x, axis)
    require_equal(repeats.size, x.shape[axis], "has {0} counts for {1} elements")
    return take(x, axis, group_numbers(repeats, output_size if output_size > 0 else None))


@define(case([f32[5, 19]] * 3, i32[5, 1].within(0, 3)))
def multiplex(inputs: Sequence[Tensor], index: Tensor) -> Tensor:
    stacked, index = pd.stack(inputs), listed(index)
    check(stacked.rank >= 2 and index.rank, "needs rows, and a position for each")
    require_equal(index.size, stacked.shape[1], "has {0} positions for {1} rows")
    return take_rows(stacked, index, cinn.iota(index.shape, 0, index.dtype))


@define(case(i64[19, 1].within(0, 20), 20, 3, 1), case(i32[2, 7, 1].within(0, 6), 6, 2, 0, 9))
def shard_index(
    input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int
) -> Tensor:
    check(index_num > 0 and 0 <= shard_id < nshards, f"has no shard {shard_id} among {nshards}")
    size = ceildiv(index_num, nshards)
    return choose(input // size == shard_id, input % size, ignore_value)
