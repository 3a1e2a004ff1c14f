"""Reductions, running totals, and ops that pick elements by rank."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pir.formats.onnx.converters import converts
from pir.formats.onnx.ops.common import axes_of, axis_of, ints, scalar, size, where, widened
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes

Reduce = Callable[[Tensor, list[int], bool], Tensor]  # takes the axes, and whether to keep them


def _define_reduction(op_type: str, reduce: Reduce, in_floats: bool = False) -> None:
    @converts(op_type)
    def reduction(
        x: Tensor, axes: Tensor | None, *, keepdims: int, noop_with_empty_axes: int = 0
    ) -> Tensor:
        found = axes_of(x, ints(axes, "axes"))
        wide = x.astype(dtypes.float64) if in_floats and not x.dtype.is_float else widened(x)
        if not found and noop_with_empty_axes:  # what is done to each element still happens
            return reduce(wide[None], [0], False).astype(x.dtype)
        return reduce(wide, found, bool(keepdims)).astype(x.dtype)


def _sum(x: Tensor, axes: list[int], keep: bool) -> Tensor:
    return pd.sum(x, axes, keepdim=keep)


def _prod(x: Tensor, axes: list[int], keep: bool) -> Tensor:
    if x.data is None or x.constant is not None:
        return pd.prod(x, axes, keep)
    return known(np.prod(x.data, tuple(axes) or None, keepdims=keep), x.dtype)  # of sizes


def _max(x: Tensor, axes: list[int], keep: bool) -> Tensor:
    return (pd.any if x.dtype is dtypes.bool_ else pd.max)(x, axes, keep)


def _min(x: Tensor, axes: list[int], keep: bool) -> Tensor:
    return (pd.all if x.dtype is dtypes.bool_ else pd.min)(x, axes, keep)


_define_reduction("ReduceSum", _sum)
_define_reduction("ReduceProd", _prod)
_define_reduction("ReduceMax", _max)
_define_reduction("ReduceMin", _min)
_define_reduction("ReduceMean", pd.mean)
_define_reduction("ReduceL1", lambda x, *over: _sum(abs(x), *over))
_define_reduction("ReduceSumSquare", lambda x, *over: _sum(x * x, *over))
_define_reduction("ReduceL2", lambda x, *over: pd.sqrt(_sum(x * x, *over)), in_floats=True)
_define_reduction("ReduceLogSum", lambda x, *over: pd.log(_sum(x, *over)), in_floats=True)
_define_reduction("ReduceLogSumExp", pd.logsumexp, in_floats=True)


def _define_position(op_type: str, find: Callable[..., Tensor]) -> None:
    @converts(op_type)
    def position(x: Tensor, *, axis: int, keepdims: int, select_last_index: int = 0) -> Tensor:
        axis = axis_of(x, axis)
        if not select_last_index:
            return find(x, axis, bool(keepdims))
        return x.shape[axis] - 1 - find(pd.flip(x, [axis]), axis, bool(keepdims))


_define_position("ArgMax", pd.argmax)
_define_position("ArgMin", pd.argmin)


@converts("TopK")
def top_k(x: Tensor, k: Tensor, *, axis: int, largest: int = 1) -> list[Tensor]:
    return pd.topk(x, size(k), axis_of(x, axis), bool(largest))


def _define_running(op_type: str, accumulate: Callable[..., Any]) -> None:
    @converts(op_type)
    def running(x: Tensor, axis: Tensor, *, exclusive: int, reverse: int) -> Tensor:
        def total(axis: int) -> Tensor:
            return accumulate(x, axis, exclusive=bool(exclusive), reverse=bool(reverse))

        if axis.constant is not None:
            return total(axis_of(x, axis.constant.item()))
        # The run chooses among the totals along every axis.
        axis, out = scalar(axis), total(axis_of(x, 0))
        pd["assert"]((axis >= -x.rank) & (axis < x.rank), [axis])
        for each in range(1, x.rank):
            out = where(axis % x.rank == each, total(each), out)
        return out


_define_running("CumSum", pd.cumsum)
_define_running("CumProd", pd.cumprod)
