"""Linear algebra."""

import math
from collections.abc import Sequence
from functools import reduce

from pir.errors import check
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import case, f32, f64, i32, i64
from pir.graph.pd.common import broadcast_shape, broadcast_to, promoted, widened
from pir.graph.pd.rules import define, define_widened
from pir.symbolic import product

_FIRST_OF_SIZE_3 = 9  # to `cross`, axis 9 means the first axis of size 3


@define(
    case(f32[2, 13, 35], f32[35, 41].weight),
    case(f32[1, 300], f32[70, 300].weight, transpose_y=True),
    case(f32[2, 1, 9, 7], f32[3, 19, 9], True, True),
    case(f64[5], f64[2, 5, 3]),
    case(f32[4, 5], f32[5]),
    case(i64[3, 4], i64[4, 2]),
)
def matmul(x: Tensor, y: Tensor, transpose_x: bool, transpose_y: bool) -> Tensor:
    check(x.rank and y.rank, "needs operands of rank 1 or more")
    x, y = promoted(x, y)
    left = pd.unsqueeze(x, [0]) if x.rank == 1 else x.mT if transpose_x else x
    right = pd.unsqueeze(y, [1]) if y.rank == 1 else y.mT if transpose_y else y
    if right.rank > 2:
        batch = broadcast_shape(left.shape[:-2], right.shape[:-2])
        left, right = (broadcast_to(m, batch + m.shape[-2:]) for m in (left, right))
    out = cinn.matmul(widened(left), widened(right)).astype(x.dtype)
    *batch_sizes, rows, columns = out.shape
    return cinn.reshape(out, batch_sizes + [rows] * (x.rank > 1) + [columns] * (y.rank > 1))


@define_widened(case(f32[2, 7, 3], f32[7, 5], True, False, 0.5))
def legacy_matmul(
    x: Tensor, y: Tensor, transpose_x: bool, transpose_y: bool, alpha: float
) -> Tensor:
    return matmul(x, y, transpose_x, transpose_y) * alpha


@define(case(f32[2, 3, 4, 5], f32[4, 5, 7], 2, 2), case(f32[2, 3, 4], f32[12, 2, 5]))
def matmul_with_flatten(x: Tensor, y: Tensor, x_num_col_dims: int, y_num_col_dims: int) -> Tensor:
    rows, columns = x.shape[:x_num_col_dims], y.shape[y_num_col_dims:]
    left = cinn.reshape(x, (*rows, product(x.shape[x_num_col_dims:])))
    right = cinn.reshape(y, (product(y.shape[:y_num_col_dims]), product(columns)))
    return cinn.reshape(left @ right, rows + columns)


@define(case(f32[2, 5, 7], f32[2, 7, 19]))
def bmm(x: Tensor, y: Tensor) -> Tensor:
    check(x.rank == y.rank == 3, "needs operands of rank 3")
    return x @ y


@define(case(f32[5, 19], f32[19]))
def mv(x: Tensor, vec: Tensor) -> Tensor:
    check((x.rank, vec.rank) == (2, 1), "needs a matrix and a vector")
    return x @ vec


@define_widened(case(f32[19], f32[19]), case(i32[3, 5], i32[3, 5]))
def dot(x: Tensor, y: Tensor) -> Tensor:
    return pd.sum(cinn.multiply(x, y), [-1], x.dtype)


@define_widened(
    case(f32[19], f32[5, 7], f32[7, 19], 0.5, 2.0),
    case(f32[1, 1].of(math.nan), f32[1, 2], f32[2, 1], 0.0),
)
@define_widened(case(f32[2, 1, 9], f32[2, 5, 7], f32[2, 7, 9], 0.5, 2.0), name="baddbmm")
def addmm(input: Tensor, x: Tensor, y: Tensor, beta: float, alpha: float) -> Tensor:
    """As in BLAS, a beta of 0 leaves the input unread."""
    scaled = (x @ y) * alpha
    return scaled + input * beta if beta else scaled


@define_widened(
    case(f32[2, 5, 7], f32[7, 19].weight, f32[19].weight), case(f32[5, 7], f32[3, 7], f32[3], True)
)
def linear_v2(input: Tensor, weight: Tensor, bias: Tensor, transpose_weight: bool) -> Tensor:
    return matmul(input, weight, False, transpose_weight) + bias


@define_widened(case(f32[4, 3], f32[4, 5], f32[7, 3, 5].weight, f32[1, 7].weight))
def bilinear(x: Tensor, y: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    out = pd.einsum([x, weight, y], "bi,kij,bj->bk")
    return out if bias is None else out + bias


@define_widened(case([f32[3, 4], f32[4, 5], f32[5, 9]]), case([f32[4], f32[4, 5], f32[5]]))
def multi_dot(x: Sequence[Tensor]) -> Tensor:
    check(len(x) >= 2, "needs two tensors or more")
    return reduce(pd.matmul, x)


@define(case(f32[2, 3], f32[4, 5]), case(i64[3], i64[2, 2, 2]))
def kron(x: Tensor, y: Tensor) -> Tensor:
    rank = max(x.rank, y.rank)
    outer, inner = ((1,) * (rank - t.rank) + t.shape for t in (x, y))
    pairs = list(zip(outer, inner, strict=True))
    shape = [size for pair in pairs for size in pair]
    left = cinn.broadcast(cinn.reshape(x, outer), range(0, 2 * rank, 2), shape)
    right = cinn.broadcast(cinn.reshape(y, inner), range(1, 2 * rank, 2), shape)
    return cinn.reshape(left * right, [a * b for a, b in pairs])


@define_widened(case(f32[5, 3], f32[5, 3], -1), case(f32[2, 3, 3].fixed, f32[2, 3, 3].fixed))
def cross(x: Tensor, y: Tensor, axis: int) -> Tensor:
    check(x.rank and (axis != _FIRST_OF_SIZE_3 or 3 in x.shape), "needs an axis of size 3")
    axis = x.shape.index(3) if axis == _FIRST_OF_SIZE_3 else x.axis(axis)
    require_equal(x.shape[axis], 3, "needs vectors of 3 elements, not {0}")
    return pd.roll(x * pd.roll(y, [-1], [axis]) - y * pd.roll(x, [-1], [axis]), [-1], [axis])
