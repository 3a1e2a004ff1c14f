"""Primitives that read or write where tensors of indices say."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from mlir import ir

from pir import symbolic
from pir.errors import check
from pir.graph.cinn.axes import check_axes
from pir.graph.cinn.gpu.scattering import Scatterer
from pir.graph.cinn.monoids import MONOIDS
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.reductions import product_of_others
from pir.graph.cinn.shorthands import pd_iota, where, zeros_like
from pir.graph.cinn.views import View
from pir.graph.core import structured
from pir.graph.core.imperative import Buffer, Index, Pieces, grid, independent, span
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_at_least, require_same_shape
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Ints, Tensor, known
from pir.ir import dtypes
from pir.ir.indices import index_of, loops
from pir.ir.scalar import Scalar
from pir.symbolic import Size, Sizes, product

_OUT_OF_RANGE = "an index is out of range"


class Gather(View):
    cost = 2
    keeps_symbols = False

    def infer(self, x: Tensor, indices: Sequence[Tensor], axes: Ints) -> Tensor:
        return Tensor(_indexed_shape(x, indices, axes), x.dtype)

    def evaluate(self, x: np.ndarray, indices: Sequence[np.ndarray], axes: Ints) -> np.ndarray:
        return x[_numpy_index(x.shape, indices, axes)]

    def lower(self, out: Tensor, x: Tensor, indices: Sequence[Tensor], axes: Ints) -> ir.Value:
        def body(*positions: Scalar) -> Scalar:
            index: list[Size | Scalar] = list(loops(out.rank))
            for axis, position in zip(axes, positions, strict=True):
                index[axis] = checked_position(position, x.shape[axis])
            return extract(x, index)

        return structured.generate(out, body, *((index, loops(out.rank)) for index in indices))

    def vjp(
        self, grad: Tensor, x: Tensor, indices: Sequence[Tensor], axes: Ints
    ) -> list[Tensor | None]:
        return [cinn.scatter(zeros_like(x), grad, indices, axes, "sum"), *[None] * len(indices)]

    def to_pd(self, out: Tensor, x: Tensor, indices: Sequence[Tensor], axes: Ints) -> Tensor:
        given = dict(zip(axes, indices, strict=True))
        coordinates = [
            given[axis].astype(dtypes.int64) if axis in given else pd_iota(out.shape, axis)
            for axis in range(x.rank)
        ]
        return pd.gather_nd(x, pd.stack(coordinates, -1))


# What `pd.put_along_axis` calls each kind of scatter.
PD_REDUCTIONS = {"assign": "assign", "sum": "add", "prod": "mul", "max": "amax", "min": "amin"}


class Scatter(Primitive):
    kind = Kind.OPAQUE

    def infer(
        self, x: Tensor, updates: Tensor, indices: Sequence[Tensor], axes: Ints, kind: str
    ) -> Tensor:
        check(kind in PD_REDUCTIONS, f"has the unknown kind '{kind}'")
        check(updates.dtype is x.dtype, f"cannot write {updates.dtype} into {x.dtype}")
        require_same_shape(_indexed_shape(x, indices, axes), updates.shape, "indices and updates")
        return Tensor(x.shape, x.dtype)

    def evaluate(
        self, x: Any, updates: np.ndarray, indices: Sequence[np.ndarray], axes: Ints, kind: str
    ) -> np.ndarray:
        out, index = x.copy(), _numpy_index(x.shape, indices, axes)
        if kind == "assign":
            out[index] = updates
        else:
            MONOIDS[kind].ufunc.at(out, index, updates)
        return out

    def lower(
        self, x: Tensor, updates: Tensor, indices: Sequence[Tensor], axes: Ints, kind: str
    ) -> ir.Value:
        out = Buffer.copy_of(x)
        for source in _by_slices(updates.shape, axes):
            target = _target(x.shape, indices, axes, source)
            out[target] = _updated(kind, out[target], extract(updates, source))
        return out.finish()

    def lower_for_gpu(
        self, x: Tensor, updates: Tensor, indices: Sequence[Tensor], axes: Ints, kind: str
    ) -> ir.Value:
        out, target_of = Buffer.copy_of(x), partial(_target, x.shape, indices, axes)
        Scatterer(out, updates, axes, kind, target_of, partial(_updated, kind)).run()
        return out.finish()

    def vjp(
        self, op: Op, grad: Tensor, x: Tensor, updates: Tensor, kind: str
    ) -> list[Tensor | None]:
        def read(source: Tensor) -> Tensor:
            return cinn.gather(source, op.indices, op.axes)

        def write(target: Tensor, values: Tensor, kind: str) -> Tensor:
            return cinn.scatter(target, values, op.indices, op.axes, kind)

        if kind == "sum":
            parts = grad, read(grad)
        elif kind == "assign":  # only the last update of a place counts
            order = cinn.reshape(cinn.iota([updates.size], 0), updates.shape)
            last = write(cinn.broadcast(known(-1, order.dtype), [], x.shape), order, kind)
            parts = where(last < 0, grad, 0), where(read(last) == order, read(grad), 0)
        elif kind == "prod":
            nothing = zeros_like(x)
            others = product_of_others(
                updates,
                lambda each: read(write(nothing + 1, each, kind)),
                lambda each: read(write(nothing, each, "sum")),
            )
            parts = grad * write(nothing + 1, updates, kind), read(grad * x) * others
        else:  # ties share the gradient
            own, hits = (each.astype(x.dtype) for each in (x == op.out, updates == read(op.out)))
            share = grad / write(own, hits, "sum")
            parts = own * share, hits * read(share)
        return [*parts, *[None] * len(op.indices)]

    def to_pd(
        self, x: Tensor, updates: Tensor, indices: Sequence[Tensor], axes: Ints, kind: str
    ) -> Tensor:
        given = dict(zip(axes, indices, strict=True))
        first, *others = (
            (given[axis].astype(dtypes.int64) if axis in given else pd_iota(updates.shape, axis))
            * product(x.shape[axis + 1 :])
            for axis in range(x.rank)
        )
        line, places, values = (pd.flatten(t, 0, -1) for t in (x, sum(others, first), updates))
        return pd.reshape(pd.put_along_axis(line, places, values, 0, PD_REDUCTIONS[kind]), x.shape)


def _target(shape: Sizes, indices: Sequence[Tensor], axes: Ints, source: Index) -> Index:
    """Where a scatter's update goes."""
    target = list(source)
    for axis, index in zip(axes, indices, strict=True):
        target[axis] = checked_position(extract(index, source), shape[axis])
    return tuple(target)


def _updated(kind: str, old: Scalar, update: Scalar) -> Scalar:
    if kind == "assign":
        return update
    return MONOIDS[kind].combine(*(each.astype(old.dtype.widened) for each in (old, update)))


def _by_slices(shape: Sizes, axes: Ints) -> Iterator[Index]:
    """Loops over a scatter's updates. Only those that differ along `axes` alone keep their order.

    Any others have different targets, so threads share the axes before the first of `axes`, and
    pieces of the next one that is not among them.
    """
    first = min(axes)
    cut = next((axis for axis in range(first, len(shape)) if axis not in axes), len(shape))
    pieces = Pieces(shape[cut:])
    cycles = 3 * product((*shape[first:cut], *pieces.shape))
    with independent((*shape[:first], pieces.count), cycles) as units:
        for *outer, piece in units:
            for middle in grid(shape[first:cut]):
                if not pieces.whole:
                    yield *outer, *middle
                    continue
                start, stop = pieces.bounds(piece)
                for i in span(stop, start):
                    for inner in grid(shape[cut + 1 :]):
                        yield *outer, *middle, i, *inner


def _indexed_shape(x: Tensor, indices: Sequence[Tensor], axes: Ints) -> Sizes:
    """Checks the index tensors of a gather or scatter, and gives the shape that they share."""
    check(indices and len(indices) == len(axes), "needs an index tensor for each axis")
    check_axes(axes, x.rank)
    shape = indices[0].shape
    for index in indices:
        check(index.dtype in (dtypes.int32, dtypes.int64), "needs int32 or int64 indices")
        shape = require_same_shape(shape, index.shape, "the index tensors")
    check(len(shape) == x.rank, "needs indices of the rank of x")
    for axis, size in enumerate(x.shape):
        if axis in axes:
            wanted = symbolic.minimum(symbolic.product(shape), 1)
            require_at_least(size, wanted, f"cannot index axis {axis}, which is empty")
        else:
            require_at_least(size, shape[axis], f"axis {axis} has {{0}} elements, not {{1}}")
    return shape


def _numpy_index(shape: Ints, indices: Sequence[np.ndarray], axes: Ints) -> tuple[np.ndarray, ...]:
    index: list[np.ndarray] = list(np.indices(indices[0].shape, sparse=True))
    for axis, positions in zip(axes, indices, strict=True):
        check(((positions >= 0) & (positions < shape[axis])).all(), _OUT_OF_RANGE)
        index[axis] = positions
    return tuple(index)


def checked_position(position: Scalar, size: Size) -> Scalar:
    """The position as an index. One that is out of range fails the call, and becomes 0."""
    position = position.astype(dtypes.int64)
    inside = (position >= 0) & (position < index_of(size).astype(dtypes.int64))
    structured.fail_unless(inside, _OUT_OF_RANGE)
    return inside.select(position, 0).astype(dtypes.index)
