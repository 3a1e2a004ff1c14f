"""Ops that read or write where tensors of indices say."""

import numpy as np

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.ops.common import along, axis_of, flat, iota, moved, sizes, take, where
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.common import check_choice
from pir.ir import dtypes
from pir.symbolic import product, static

_REDUCTIONS = {"none": "assign", "add": "add", "mul": "mul", "max": "amax", "min": "amin"}


@converts("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    axis = axis_of(x, axis)
    if indices.data is not None and not indices.rank:  # a slice is cheaper to read through
        (index,) = sizes(indices)
        return pd.slice(x, [axis], [index], [index + 1], decrease_axis=[axis])
    out = take(x, axis, indices)
    if x.data is None or indices.constant is None or not out.is_small:
        return out
    return known(np.take(x.data, indices.constant, axis), x.dtype)  # so that sizes stay symbolic


@converts("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    storable = x.astype(dtypes.uint8) if x.dtype is dtypes.bool_ else x
    return pd.take_along_axis(storable, indices, axis_of(x, axis)).astype(x.dtype)


@converts("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    check(0 <= batch_dims < min(x.rank, indices.rank), f"cannot have {batch_dims} batch axes")
    require_same_shape(x.shape[:batch_dims], indices.shape[:batch_dims], "the batches")
    column = (*indices.shape[:-1], 1)
    batches = [
        pd.expand(along(iota(column[axis], indices.dtype), axis, len(column)), column)
        for axis in range(batch_dims)
    ]
    return pd.gather_nd(x, pd.concat([*batches, indices], -1) if batches else indices)


@converts("ScatterElements", "Scatter")
def scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, *, axis: int, reduction: str = "none"
) -> Tensor:
    check_choice("reduction", reduction, _REDUCTIONS)
    require_same_shape(indices.shape, updates.shape, "the indices and the updates")
    return pd.put_along_axis(x, indices, updates, axis_of(x, axis), _REDUCTIONS[reduction])


@converts("ScatterND")
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    check(indices.rank, "needs indices of rank 1 or more")
    depth = static(indices.shape[-1], "the length of an index")
    indexed, row = x.shape[:depth], x.shape[depth:]
    require_same_shape(updates.shape, indices.shape[:-1] + row, "the updates and their places")
    if depth and reduction in ("none", "add"):
        return pd.index_put(x, pd.unstack(indices, -1, depth), updates, reduction == "add")
    # Reading the number of each row checks its index too.
    numbers = flat(pd.gather_nd(pd.reshape(iota(product(indexed)), indexed), indices))
    table = (numbers.size, product(row))
    rows = pd.reshape(x, (product(indexed), product(row)))
    places, values = pd.expand(numbers[:, None], table), pd.reshape(updates, table)
    return pd.reshape(scatter_elements(rows, places, values, axis=0, reduction=reduction), x.shape)


@converts("TensorScatter")
def tensor_scatter(
    cache: Tensor, update: Tensor, starts: Tensor | None, *, mode: str, axis: int
) -> Tensor:
    check_choice("mode", mode, ("linear", "circular"))
    check(axis := axis_of(cache, axis), "cannot write along the batch")
    places = along(iota(update.shape[axis]), axis, cache.rank)
    places = places if starts is None else places + along(starts, 0, cache.rank)
    places = places % cache.shape[axis] if mode == "circular" else places
    return pd.put_along_axis(cache, pd.expand(places, update.shape), update, axis)


@converts("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None) -> Tensor:
    check(condition.rank == 1, f"needs a vector as its condition, not {condition}")
    x, axis = (flat(x), 0) if axis is None else (x, axis_of(x, axis))
    return take(x, axis, flat(pd.nonzero(condition)))


@converts("NonZero")
def non_zero(x: Tensor) -> Tensor:
    """ONNX Runtime reads a single number as a vector."""
    return pd.nonzero(x if x.rank else flat(x)).T


@converts("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, batch_axis: int, time_axis: int) -> Tensor:
    check({batch_axis, time_axis} == {0, 1} and x.rank >= 2, "needs the first two axes")
    require_same_shape(lengths.shape, (x.shape[batch_axis],), "the lengths and the batch")
    times, ends = (
        along(iota(x.shape[time_axis]), time_axis, x.rank),
        along(lengths, batch_axis, x.rank),
    )
    sources = where(times < ends, ends - 1 - times, times)
    return gather_elements(x, pd.expand(sources, x.shape), axis=time_axis)


@converts("Unique")
def unique(x: Tensor, *, axis: int | None, sorted: int) -> list[Tensor]:
    source, position = (flat(x), 0) if axis is None else (x, axis_of(x, axis))
    # Paddle orders slices as if it had exchanged their axis with the first.
    rows = moved(source if x.dtype.is_float else source.astype(dtypes.int64), position, 0)
    _, firsts, inverse, counts = pd.unique(rows, True, True, True, [0])
    if not sorted:
        firsts, order = pd.argsort(firsts)
        inverse, counts = take(pd.argsort(order)[1], 0, inverse), take(counts, 0, order)
    return [take(source, position, firsts), firsts, inverse, counts]
