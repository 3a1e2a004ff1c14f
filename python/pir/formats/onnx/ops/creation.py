"""Ops that make tensors from sizes."""

import numpy as np

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.ops.common import full, iota, moved, scalar, size, sizes, where, widened
from pir.formats.onnx.tensors import dtype_of
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.symbolic import maximum


@converts("Shape")
def shape(x: Tensor, *, start: int | None, end: int | None) -> Tensor:
    return known(np.array(x.shape[start:end], object), dtypes.int64)


@converts("Size")
def size_(x: Tensor) -> Tensor:
    return known(x.size, dtypes.int64)


@converts("ConstantOfShape")
def constant_of_shape(shape: Tensor, *, value: np.ndarray | None) -> Tensor:
    value = np.zeros(1, np.float32) if value is None else value
    dtype = dtypes.as_dtype(value.dtype)
    return full(sizes(shape), known(value.reshape(()), dtype), dtype)


@converts("Range")
def range_(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    bounds = (widened(scalar(bound)) for bound in (start, limit, delta))
    return pd.arange(*bounds, start.dtype.widened).astype(start.dtype)


def _diagonals(x: Tensor) -> Tensor:
    """Which diagonal each element of a matrix is on. Those above the main one are positive."""
    check(x.rank >= 2, f"needs a matrix, not {x}")
    return iota(x.shape[-1]) - iota(x.shape[-2])[:, None]


@converts("EyeLike")
def eye_like(x: Tensor, *, dtype: int | None, k: int) -> Tensor:
    check(x.rank == 2, f"needs a matrix, not {x}")
    return (_diagonals(x) == k).astype(x.dtype if dtype is None else dtype_of(dtype))


@converts("Trilu")
def trilu(x: Tensor, k: Tensor | None, *, upper: int) -> Tensor:
    offset = 0 if k is None else scalar(k)
    return where(_diagonals(x) >= offset if upper else _diagonals(x) <= offset, x, 0)


@converts("OneHot")
def one_hot(indices: Tensor, depth: Tensor, values: Tensor, *, axis: int) -> Tensor:
    """An index that is out of range gives a row with no hot element."""
    check(values.shape == (2,), f"needs an off and an on value, not {values}")
    require_at_least(count := size(depth), 1, "needs a positive depth, not {0}")
    indices = pd.unsqueeze(indices.astype(dtypes.int64), [-1])
    is_hot = where(indices < 0, indices + count, indices) == iota(maximum(count, 1))
    return moved(where(is_hot, values[1], values[0]), -1, axis)
