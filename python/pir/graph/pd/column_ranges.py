"""Ops on the same columns of several matrices, as recommenders apply to their embeddings."""

from collections.abc import Sequence

from pir.errors import check
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_at_least, require_same_shape
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import case, f32, i64
from pir.graph.pd.common_indexing import from_start
from pir.graph.pd.rules import define


def _ranges(matrices: Sequence[Tensor], start_index: int, length: int) -> list[Tensor]:
    check(matrices and matrices[0].rank == 2, "needs one matrix or more")
    shape = matrices[0].shape
    for matrix in matrices:
        require_same_shape(shape, matrix.shape, "the matrices")
    start = from_start(start_index, shape[1])
    require_at_least(start, 0, "cannot start at column {0}")
    require_at_least(shape[1], start + max(length, 1), "has {0} columns, but needs {1}")
    return [narrow(x, 1, start, shape[1] - start if length < 0 else length) for x in matrices]


@define(case([f32[3, 19]] * 3, 2, 9), case([i64[2, 5]] * 2, -2), case([f32[2, 3]]))
def partial_concat(x: Sequence[Tensor], start_index: int, length: int) -> Tensor:
    return cinn.concat(_ranges(x, start_index, length), 1)


@define(case([f32[3, 19]] * 3, 2, 9), case([i64[2, 5]] * 2, 3), case([f32[2, 3]]))
def partial_sum(x: Sequence[Tensor], start_index: int, length: int) -> Tensor:
    return pd.add_n(_ranges(x, start_index, length))
