"""Ops on the diagonals and triangles of matrices."""

from pir.errors import check
from pir.graph.cinn.shorthands import padded
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import case, f32, i32, i64
from pir.graph.pd.common import choose
from pir.graph.pd.common_counts import true_indices
from pir.graph.pd.common_indexing import if_negative, take
from pir.graph.pd.rules import define
from pir.ir.dtypes import DType
from pir.symbolic import Size, Sizes, maximum, minimum

_TRIANGLES = [case(f32[2, 5, 19], 1), case(f32[7, 4], -2)]


def _offsets(shape: Sizes) -> Tensor:
    """Which diagonal each element of the last two axes is on. Those above the main are positive."""
    check(len(shape) >= 2, "needs a tensor of rank 2 or more")
    return cinn.iota(shape[-2:], 1) - cinn.iota(shape[-2:], 0)


def _is_on(shape: Sizes, offset: int) -> Tensor:
    return _offsets(shape) == offset


@define(*_TRIANGLES)
def tril(x: Tensor, diagonal: int) -> Tensor:
    return choose(_offsets(x.shape) <= diagonal, x, 0)


@define(*_TRIANGLES)
def triu(x: Tensor, diagonal: int) -> Tensor:
    return choose(_offsets(x.shape) >= diagonal, x, 0)


@define(case(3, 19), case(4), case(i64[1].of(5), i64[1].of(2), "int32"))
def eye(num_rows: Size, num_columns: Size, dtype: DType) -> Tensor:
    columns = num_columns + (num_rows - num_columns) * if_negative(num_columns)
    return _is_on((num_rows, columns), 0).astype(dtype)


@define(case(f32[4, 5], 1.0, 1), case(f32[7, 3], 9.0, -1), case(f32[9, 3], 9.0, -1, True))
def fill_diagonal(x: Tensor, value: float, offset: int, wrap: bool) -> Tensor:
    check(x.rank == 2, "needs a matrix")
    rows, width = cinn.iota(x.shape, 0), x.shape[1]
    main = rows % (width + 1) if wrap else rows  # a row without it has no other diagonal either
    return choose((cinn.iota(x.shape, 1) == main + offset) & (main < width), value, x)


_DIAGONALS = [case(f32[4, 3, 5], 1, 0, -1), case(i32[6, 3], -2), case(f32[2, 5, 4], 1, 2, 1)]


@define(*_DIAGONALS)
def diagonal(x: Tensor, offset: int, axis1: int, axis2: int) -> Tensor:
    pair = [x.axis(axis1), x.axis(axis2)]
    check(pair[0] != pair[1], "needs two different axes")
    x = cinn.transpose(x, [axis for axis in range(x.rank) if axis not in pair] + pair)
    (rows, columns), row, column = x.shape[-2:], max(-offset, 0), max(offset, 0)
    places = cinn.iota([maximum(minimum(rows - row, columns - column), 0)], 0)
    return take(pd.flatten(x, -2, -1), x.rank - 2, (places + row) * columns + places + column)


@define(*_DIAGONALS)
def trace(x: Tensor, offset: int, axis1: int, axis2: int) -> Tensor:
    return pd.sum(diagonal(x, offset, axis1, axis2), [-1], x.dtype)


def _on_diagonal(vectors: Tensor, offset: int, background: float) -> Tensor:
    leading = [0] * (vectors.rank - 1)
    row = padded(vectors, [*leading, max(offset, 0)], [*leading, max(-offset, 0)])
    return choose(_is_on(row.shape[-1:] * 2, offset), pd.unsqueeze(row, [-2]), background)


@define(case(f32[4], -1, 7.0), case(f32[4, 6], 1))
def diag(x: Tensor, offset: int, padding_value: float) -> Tensor:
    check(x.rank <= 2, "needs a vector or a matrix")
    if x.rank == 2:
        return diagonal(x, offset, 0, 1)
    return _on_diagonal(cinn.reshape(x, [x.size]), offset, padding_value)


@define(case(f32[2, 3], 1), case(f32[2, 3, 4], -2, 2, 0))
def diag_embed(input: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    pair = [input.axis(dim, extra=1) for dim in (dim1, dim2)]
    check(input.rank and pair[0] != pair[1], "needs a vector, and two different axes")
    order = [axis for axis in range(input.rank + 1) if axis not in pair] + pair
    return cinn.transpose(_on_diagonal(input, offset, 0), [*map(order.index, sorted(order))])


@define(
    case(f32[4, 3, 5], f32[3, 4], 1, 0, 2),
    case(f32[6, 3], f32[2], -1, 1, 0),
    case(f32[6, 3], f32[1, 2], 4, 1, 0),
)
def fill_diagonal_tensor(x: Tensor, y: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    y = cinn.reshape(y, diagonal(x, offset, dim1, dim2).shape)
    pair = [x.axis(dim1), x.axis(dim2)]
    rows, columns = (cinn.iota(x.shape, axis) for axis in pair)
    # Once it is padded, y has an element for each row, and is the same in every column.
    leading, before = [0] * (y.rank - 1), max(-offset, 0)
    lines = padded(y, [*leading, before], [*leading, x.shape[pair[0]] - before - y.shape[-1]])
    axes = [*(axis for axis in range(x.rank) if axis not in pair), pair[0]]
    return choose(columns - rows == offset, cinn.broadcast(lines, axes, x.shape), x)


def _count_below(rows: int, columns: int, offset: int) -> int:
    """How many elements lie on or below a diagonal: a triangle, less those that stick out."""
    whole, left, right, both = (
        max(side, 0) * (side + 1) // 2
        for side in (rows + offset, offset, rows + offset - columns, offset - columns)
    )
    return whole - left - right + both


def _indices(mask: Tensor, count: int, dtype: DType) -> Tensor:
    return pd.stack([cinn.reshape(index, [count]) for index in true_indices(mask)]).astype(dtype)


_CORNERS = [case(4, 6, 1), case(7, 3, -2, "int32"), case(3, 4, 9), case(5, 2, 0)]


@define(*_CORNERS)
def tril_indices(rows: int, cols: int, offset: int, dtype: DType) -> Tensor:
    return _indices(_offsets((rows, cols)) <= offset, _count_below(rows, cols, offset), dtype)


@define(*_CORNERS)
def triu_indices(row: int, col: int, offset: int, dtype: DType) -> Tensor:
    return _indices(_offsets((row, col)) >= offset, _count_below(col, row, -offset), dtype)
