"""Primitives that reduce some axes away."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from mlir import ir

from pir.graph.cinn.axes import check_axes
from pir.graph.cinn.monoids import MONOIDS, Monoid
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import where
from pir.graph.core import structured
from pir.graph.core.ops import Op, OpDef, cinn, pd
from pir.graph.core.tensor import Ints, Tensor
from pir.ir.indices import loops
from pir.symbolic import Size, Sizes


def reduced_axes(op: Op) -> Ints:
    return op.axis or tuple(range(op.x.rank))


def _without_reduced(op: Op, items: Sizes, placeholder: Size) -> Sizes:
    """One item for each axis of the result, given one for each axis of the operand."""
    axes = reduced_axes(op)
    return tuple(
        placeholder if axis in axes else item
        for axis, item in enumerate(items)
        if op.keepdim or axis not in axes
    )


def _spread(op: Op, reduced: Tensor) -> Tensor:
    """Broadcasts a tensor of the result's shape to the operand's shape."""
    kept = [axis for axis in range(op.x.rank) if op.keepdim or axis not in reduced_axes(op)]
    return cinn.broadcast(reduced, kept, op.x.shape)


def _pooled(op: Op, primitive: OpDef, x: Tensor) -> Tensor:
    """Reduces x as the op does, but with another primitive, and broadcasts it back to x's shape."""
    return _spread(op, primitive(x, op.axis, op.keepdim))


def product_of_others(
    x: Tensor, product: Callable[[Tensor], Tensor], total: Callable[[Tensor], Tensor]
) -> Tensor:
    """For each element, the product of the other elements of its group.

    `product` and `total` reduce over each group, and broadcast back. Nothing is divided by zero. If
    exactly one of the others is zero it stays a factor, so that the result can be differentiated
    again.
    """
    is_zero = x == 0
    nonzero, zero, count = where(is_zero, 1, x), where(is_zero, x, 0), is_zero.astype(x.dtype)
    others = total(count) - count
    of_nonzero = product(nonzero) / nonzero
    return of_nonzero * where(others == 0, 1, where(others == 1, total(zero) - zero, 0))


class Reduction(Primitive, abstract=True):
    kind = Kind.REDUCTION
    monoid: ClassVar[Monoid]

    def infer(self, op: Op, x: Tensor, axis: Ints) -> Tensor:
        check_axes(axis, x.rank)
        return Tensor(_without_reduced(op, x.shape, 1), x.dtype)

    def evaluate(self, op: Op, x: np.ndarray, keepdim: bool) -> Any:
        initial = np.array(self.monoid.identity(op.x.dtype)).astype(x.dtype)[()]
        axes = reduced_axes(op)
        return self.monoid.ufunc.reduce(x, axes, x.dtype, keepdims=keepdim, initial=initial)

    def lower(self, op: Op, out: Tensor, x: Tensor) -> ir.Value:
        if not x.rank:
            return structured.view(out, x, [])
        index, identity = loops(x.rank), self.monoid.identity(x.dtype)
        written = _without_reduced(op, index, 0)
        return structured.accumulate(
            out, identity, x.rank, written, self.monoid.combine, (x, index)
        )


class Extreme(Reduction, abstract=True):
    def vjp(self, op: Op, grad: Tensor, x: Tensor, out: Tensor) -> Tensor:
        """Ties share the gradient."""
        hits = (x == _spread(op, out)).astype(x.dtype)
        return hits * _spread(op, grad / cinn.reduce_sum(hits, op.axis, op.keepdim))


class ReduceSum(Reduction):
    monoid = MONOIDS["sum"]
    keeps_symbols = True

    def vjp(self, op: Op, grad: Tensor) -> Tensor:
        return _spread(op, grad)

    def to_pd(self, x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
        return pd.sum(x, axis, keepdim=keepdim).astype(x.dtype)


class ReduceProd(Reduction):
    monoid = MONOIDS["prod"]
    keeps_symbols = True

    def vjp(self, op: Op, grad: Tensor, x: Tensor) -> Tensor:
        groups = (partial(_pooled, op, each) for each in (cinn.reduce_prod, cinn.reduce_sum))
        return _spread(op, grad) * product_of_others(x, *groups)

    def to_pd(self, x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
        return pd.prod(x, axis, keepdim, reduce_all=not axis)


class ReduceMax(Extreme):
    monoid = MONOIDS["max"]

    def to_pd(self, x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
        return (pd.any if x.dtype.bits == 1 else pd.max)(x, axis, keepdim)


class ReduceMin(Extreme):
    monoid = MONOIDS["min"]

    def to_pd(self, x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
        return (pd.all if x.dtype.bits == 1 else pd.min)(x, axis, keepdim)
