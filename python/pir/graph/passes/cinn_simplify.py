"""Algebra on primitives. Chains of views come out as one view, and broadcasts as late as can be."""

import itertools
import operator
from collections.abc import Sequence

import numpy as np
from mlir import ir

from pir.contract.limits import MAX_PARTS
from pir.graph.cinn.axes import inverse
from pir.graph.cinn.builder import CinnBuilder
from pir.graph.cinn.primitive import Kind
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns, Rewriter
from pir.graph.core.templates import var
from pir.graph.core.tensor import Ints, Tensor
from pir.ir import functions
from pir.ir.passes import function_pass
from pir.symbolic import Sizes, permuted, real_axes, replaced, without_units

ELEMENTWISE = [op for op in cinn if op.rules.kind is Kind.ELEMENTWISE]
REDUCTIONS = [op for op in cinn if op.rules.kind is Kind.REDUCTION]

canonical = Patterns()  # these look at one op and its constants, and serve --canonicalize too
simplify = Patterns(canonical)


@function_pass
def cinn_simplify(function: ir.Operation) -> None:
    """Folds constants and chains of views, and drops ops that do nothing."""
    rewrite_cinn(function, simplify)


def rewrite_cinn(function: ir.Operation, patterns: Patterns) -> None:
    builder = CinnBuilder(functions.body(function), patterns)
    Rewriter(builder, builder.simplify).run(function)


def uniform_value(x: Tensor) -> float | None:
    """The value of every element, if it is known that they share one."""
    if spread := x.made_by(cinn.broadcast):
        x = spread.x
    values = x.constant
    if values is None or not values.size:
        return None
    if values.tobytes() != values.flat[0].tobytes() * values.size:
        return None
    return values.flat[0].item()


@canonical.on(cinn.reshape, cinn.cast, cinn.pad)
def drop_if_nothing_changes(x: Tensor, out: Tensor) -> Tensor | None:
    return x if (x.shape, x.dtype) == (out.shape, out.dtype) else None


@canonical.on(cinn.slice)
def drop_whole_slice(x: Tensor, out: Tensor, steps: Ints) -> Tensor | None:
    return x if x.shape == out.shape and set(steps) <= {1} else None


@canonical.on(cinn.concat)
def drop_empty_parts(xs: Sequence[Tensor], axis: int) -> Tensor | None:
    parts = [x for x in xs if x.shape[axis] != 0] or xs[:1]
    if len(parts) == 1:
        return parts[0]
    return cinn.concat(parts, axis) if len(parts) < len(xs) else None


@simplify.on(cinn.concat)
def split_wide_concat(xs: Sequence[Tensor], axis: int) -> Tensor | None:
    """Into a tree, whose inner concats become kernels of their own, and often equal ones."""
    if len(xs) <= MAX_PARTS:
        return None
    groups = (xs[first : first + MAX_PARTS] for first in range(0, len(xs), MAX_PARTS))
    return cinn.concat([cinn.concat(group, axis) for group in groups], axis)


@canonical.on(cinn.transpose)
def transpose_of_units(x: Tensor, out: Tensor, perm: Ints) -> Tensor | None:
    moved = [axis for axis in perm if x.shape[axis] != 1]
    return cinn.reshape(x, out.shape) if moved == sorted(moved) else None


@canonical.on(*REDUCTIONS)
def reduction_of_units(x: Tensor, out: Tensor) -> Tensor | None:
    if without_units(x.shape) != without_units(out.shape):
        return None
    return cinn.reshape(x, out.shape)


@canonical.on(cinn.add, cinn.subtract, cinn.multiply, cinn.divide)
def drop_neutral_operand(op: Op, x: Tensor, y: Tensor, out: Tensor) -> Tensor | None:
    neutral = int(op.definition in (cinn.multiply, cinn.divide))
    if uniform_value(y) == neutral and x.shape == out.shape:
        return x
    commutes = "CommutativeTrait" in op.definition.schema.traits
    return y if commutes and uniform_value(x) == neutral and y.shape == out.shape else None


@canonical.on(cinn.broadcast)
def broadcast_of_units(x: Tensor, axes: Ints, shape: Sizes) -> Tensor | None:
    """Drops the operand's axes of size 1. A broadcast that repeats nothing becomes a reshape."""
    if x.shape == permuted(shape, axes) and len(real_axes(x.shape)) == len(real_axes(shape)):
        return cinn.reshape(cinn.transpose(x, inverse(axes)), shape)
    if 1 in x.shape:
        squeezed = cinn.reshape(x, without_units(x.shape))
        return cinn.broadcast(squeezed, permuted(axes, real_axes(x.shape)), shape)
    return None


@simplify.on(cinn.broadcast)
def broadcast_of_view(x: Tensor, axes: Ints, shape: Sizes) -> Tensor | None:
    if inner := x.made_by(cinn.broadcast):
        return cinn.broadcast(inner.x, permuted(axes, inner.axes), shape)
    if inner := x.made_by(cinn.transpose):
        return cinn.broadcast(inner.x, permuted(axes, inverse(inner.perm)), shape)
    return None


@simplify.on(cinn.reshape)
def reshape_of_view(x: Tensor, shape: Sizes) -> Tensor | None:
    if inner := x.made_by(cinn.reshape):
        return cinn.reshape(inner.x, shape)
    if (inner := x.made_by(cinn.broadcast)) and 1 not in inner.x.shape:
        if not inner.x.rank:
            return cinn.broadcast(inner.x, [], shape)
        if without_units(x.shape) == without_units(shape):
            moved = dict(zip(real_axes(x.shape), real_axes(shape), strict=True))
            if all(axis in moved for axis in inner.axes):
                return cinn.broadcast(inner.x, [moved[axis] for axis in inner.axes], shape)
    return None


@simplify.on(cinn.transpose)
def transpose_of_view(x: Tensor, out: Tensor, perm: Ints) -> Tensor | None:
    if inner := x.made_by(cinn.transpose):
        return cinn.transpose(inner.x, permuted(inner.perm, perm))
    if inner := x.made_by(cinn.broadcast):
        return cinn.broadcast(inner.x, permuted(inverse(perm), inner.axes), out.shape)
    if inner := x.made_by(cinn.iota):
        return cinn.iota(out.shape, perm.index(inner.axis), x.dtype)
    return None


@simplify.on(cinn.slice(cinn.slice(var.x, var.offsets, var._, var.strides), var._, var._, var._))
def slice_of_slice(
    x: Tensor, offsets: Sizes, strides: Ints, starts: Sizes, shape: Sizes, steps: Ints
) -> Tensor:
    firsts = [a + b * stride for a, b, stride in zip(offsets, starts, strides, strict=True)]
    return cinn.slice(x, firsts, shape, np.multiply(strides, steps).tolist())


@simplify.on(cinn.as_real(cinn.as_complex(var.x)), cinn.as_complex(cinn.as_real(var.x)))
def drop_retyping_and_back(x: Tensor, out: Tensor) -> Tensor:
    return cinn.reshape(x, out.shape) if x.shape != out.shape else x


@simplify.on(cinn.slice)
def slice_of_concat(x: Tensor, starts: Sizes, shape: Sizes, steps: Ints) -> Tensor | None:
    """A slice that is exactly one part of a concat is that part.

    So a chain of complex arithmetic never interleaves its real and imaginary parts.
    """
    if (inner := x.made_by(cinn.concat)) and set(steps) == {1}:
        offsets = itertools.accumulate((part.shape[inner.axis] for part in inner.xs), initial=0)
        for part, offset in zip(inner.xs, offsets, strict=False):
            if part.shape == shape and starts == replaced([0] * x.rank, inner.axis, offset):
                return part
    return None


@simplify.on(*ELEMENTWISE)
def compute_before_broadcast(op: Op, out: Tensor) -> Tensor | None:
    """Work on repeated elements is done once."""
    spread = [x.made_by(cinn.broadcast) for x in op.tensors if x.rank]
    layouts = {(each.axes, each.x.shape) for each in spread if each and each.x.rank}
    if not spread or not all(spread) or len(layouts) > 1:
        return _use_scalars(op)
    axes = layouts.pop()[0] if layouts else ()
    return cinn.broadcast(before_views(op), axes, out.shape)


def before_views(op: Op) -> Tensor:
    """Applies the op to the sources of its operands, which are views. Those of rank 0 stay."""
    return op.on([x.op.x if x.rank and x.op else x for x in op.tensors])


def _use_scalars(op: Op) -> Tensor | None:
    """An operand of rank 0 needs no broadcast."""
    operands = [
        inner.x if (inner := x.made_by(cinn.broadcast)) and not inner.x.rank else x
        for x in op.tensors
    ]
    return op.on(operands) if any(map(operator.is_not, operands, op.tensors)) else None
