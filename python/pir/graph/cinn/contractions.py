"""Matrix products, convolutions and pooling, which stay whole until code generation."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from mlir import ir

from pir import symbolic
from pir.errors import check
from pir.graph.cinn.monoids import MONOIDS, multiply_add
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import narrow, pad_along, where, zeros_like
from pir.graph.cinn.transposed_convolution import convolve_transposed
from pir.graph.core import structured
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_at_least, require_equal, require_same_shape
from pir.graph.core.tensor import Ints, Tensor
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.indices import loops
from pir.ir.scalar import Scalar
from pir.symbolic import Size, Sizes, ceildiv, product, replaced, static

_NO_GRADIENT = "has no gradient once it is narrow; differentiate before cinn-quantize"


class Contraction(Primitive, abstract=True):
    kind = Kind.CONTRACTION


def _sum_dtype(op: Op) -> DType:
    x, y = op.tensors
    if (wide := op.accumulator) is None:
        check(x.dtype is y.dtype, "needs operands of one dtype")
        return x.dtype
    fits = all(t.dtype.is_float == wide.is_float and 1 < t.dtype.bits <= wide.bits for t in (x, y))
    check(fits and not wide.is_complex, f"cannot accumulate {x.dtype} and {y.dtype} in {wide}")
    return wide


def _accumulate(x: Scalar, y: Scalar, total: Scalar) -> Scalar:
    return multiply_add(x.astype(total.dtype), y.astype(total.dtype), total)


def is_pointwise(op: Op) -> bool:
    """Whether each row of a contraction's result needs just that row of its first operand."""
    if op.definition is cinn.conv:
        return op.groups == 1 and op.x.shape[:-1] == op.out.shape[:-1]
    return op.definition is cinn.matmul


def is_dense(op: Op) -> bool:
    """Whether each column of a contraction's result reads all those of its first operand."""
    return op.definition is cinn.matmul or (op.definition is cinn.conv and op.groups == 1)


def is_batched(op: Op) -> bool:
    """Whether the op is a matmul whose second operand differs from batch to batch."""
    return op.definition is cinn.matmul and op.y.rank > 2


def _window_counts(space: Sizes, window: Sequence[Size], strides: Ints, dilations: Ints) -> Sizes:
    lists = (window, strides, dilations)
    check(all(len(each) == len(space) for each in lists), "needs a window for each spatial axis")
    check(min(*strides, *dilations) > 0, "needs positive strides and dilations")
    counts = []
    for size, width, stride, dilation in zip(space, *lists, strict=True):
        require_at_least(width, 1, "a window has the size {0}")
        span = (width - 1) * dilation + 1
        require_at_least(size, span, "the padded size {0} is smaller than the window, {1}")
        counts.append((size - span) // stride + 1)
    return tuple(counts)


def _positions(
    space: Sequence[Size], offsets: Sequence[Size], strides: Ints, dilations: Ints
) -> Sizes:
    parts = zip(space, strides, offsets, dilations, strict=True)
    return tuple(i * stride + offset * dilation for i, stride, offset, dilation in parts)


class Matmul(Contraction):
    def infer(self, op: Op, x: Tensor, y: Tensor) -> Tensor:
        check(x.rank >= 2 and y.rank in (2, x.rank), "needs matrices, or batches of them")
        require_equal(x.shape[-1], y.shape[-2], "cannot multiply {0} columns by {1} rows")
        batch = x.shape[:-2]
        if y.rank > 2:
            batch = require_same_shape(batch, y.shape[:-2], "the batches")
        return Tensor((*batch, x.shape[-2], y.shape[-1]), _sum_dtype(op))

    def operations(self, op: Op) -> Size:
        return 2 * op.out.size * op.x.shape[-1]

    def evaluate(self, x: np.ndarray, y: np.ndarray, accumulator: DType | None) -> np.ndarray:
        return np.matmul(x, y, dtype=accumulator.numpy if accumulator else None)

    def lower(self, out: Tensor, x: Tensor, y: Tensor) -> ir.Value:
        *batch, m, n, k = index = loops(out.rank + 1)
        reads = (x, [*batch, m, k]), (y, [*batch[: y.rank - 2], k, n])
        return structured.accumulate(out, 0, len(index), index[:-1], _accumulate, *reads)

    def vjp(self, op: Op, grad: Tensor, x: Tensor, y: Tensor) -> list[Tensor]:
        check(op.accumulator is None, _NO_GRADIENT)
        of_x = cinn.matmul(grad, y.mT)
        if y.rank < x.rank:
            x, grad = (cinn.reshape(m, (product(x.shape[:-1]), m.shape[-1])) for m in (x, grad))
        return [of_x, cinn.matmul(x.mT, grad)]

    def to_pd(self, out: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return pd.matmul(x.astype(out.dtype), y.astype(out.dtype))


class Conv(Contraction):
    def infer(
        self, op: Op, x: Tensor, filter: Tensor, strides: Ints, dilations: Ints, groups: int
    ) -> Tensor:
        check(x.rank >= 3 and filter.rank == x.rank, "needs operands of one rank, at least 3")
        *window, depth, outputs = filter.shape
        if groups != 1:
            static(depth, "the depth of a grouped filter")
            count = static(outputs, "the number of grouped filters")
            divisible = groups > 0 and count % groups == 0
            check(divisible, f"cannot divide {outputs} filters into {groups} groups")
        require_equal(x.shape[-1], depth * groups, "the input has {0} channels, the filter {1}")
        counts = _window_counts(x.shape[1:-1], window, strides, dilations)
        return Tensor((x.shape[0], *counts, outputs), _sum_dtype(op))

    def operations(self, op: Op) -> Size:
        return 2 * op.out.size * product(op.filter.shape[:-1])

    def lower(
        self, out: Tensor, x: Tensor, filter: Tensor, strides: Ints, dilations: Ints, groups: int
    ) -> ir.Value:
        n, *space, output = written = loops(out.rank)
        *offsets, channel = loops(out.rank - 1, first=out.rank)
        group = output // (out.shape[-1] // groups) if groups > 1 else 0
        position = _positions(space, offsets, strides, dilations)
        reads = (
            (x, [n, *position, group * filter.shape[-2] + channel]),
            (filter, [*offsets, channel, output]),
        )
        return structured.accumulate(out, 0, 2 * out.rank - 1, written, _accumulate, *reads)

    def vjp(self, op: Op, grad: Tensor) -> list[Tensor]:
        check(op.accumulator is None, _NO_GRADIENT)
        return [op.call(rule, grad=grad) for rule in (_input_gradient, _filter_gradient)]

    def to_pd(self, op: Op, out: Tensor) -> Tensor:
        """Paddle convolves only floats. Those of float64 hold every sum of int32 exactly."""
        real = out.dtype if out.dtype.is_float else dtypes.float64
        x, filter = (each.astype(real) for each in op.tensors)
        return self._convolve(x, filter, op.strides, op.dilations, op.groups).astype(out.dtype)

    def _convolve(
        self, x: Tensor, filter: Tensor, strides: Ints, dilations: Ints, groups: int
    ) -> Tensor:
        if x.rank == 3:
            x, filter = pd.unsqueeze(x, [1]), pd.unsqueeze(filter, [0])
            flat = self._convolve(x, filter, (1, *strides), (1, *dilations), groups)
            return pd.squeeze(flat, [1])
        check(x.rank <= 5, "has more axes than Paddle's convolutions, as conv3d's gradient does")
        last = x.rank - 1
        filter = pd.transpose(filter, [last, last - 1, *range(last - 1)])
        conv, layout = (pd.conv2d, "NHWC") if x.rank == 4 else (pd.conv3d, "NDHWC")
        return conv(x, filter, strides, dilations=dilations, groups=groups, data_format=layout)


def _input_gradient(
    grad: Tensor, x: Tensor, filter: Tensor, strides: Ints, dilations: Ints, groups: int
) -> Tensor:
    transposed = cinn.transpose(filter, [x.rank - 1, x.rank - 2, *range(x.rank - 2)])
    starts = [0] * len(strides)
    return convolve_transposed(grad, transposed, strides, dilations, groups, starts, x.shape[1:-1])


def _filter_gradient(
    grad: Tensor, x: Tensor, filter: Tensor, strides: Ints, dilations: Ints, groups: int
) -> Tensor:
    """A convolution of x with the result's gradient as the filter.

    The batch becomes one more axis of the window, so that the convolution sums over it.
    """
    *window, depth, outputs = filter.shape
    for axis, parts in enumerate(zip(window, strides, dilations, strict=True), 1):
        width, stride, dilation = parts
        x = narrow(x, axis, 0, (grad.shape[axis] - 1) * stride + (width - 1) * dilation + 1)
    by_group = cinn.reshape(x, (*x.shape[:-1], groups, depth))
    images = cinn.transpose(by_group, [x.rank, *range(x.rank)])
    as_filter = cinn.reshape(grad, (*grad.shape[:-1], 1, outputs))
    sums = cinn.conv(images, as_filter, (1, *dilations), (1, *strides), groups)
    by_channel = cinn.reshape(sums, (depth, *window, outputs))
    return cinn.transpose(by_channel, [*range(1, x.rank - 1), 0, x.rank - 1])


class Pool(Contraction):
    def infer(self, x: Tensor, kind: str, window: Ints, strides: Ints) -> Tensor:
        check(kind in ("max", "sum"), f"has the unknown kind '{kind}'")
        check(x.rank >= 3, "needs a spatial axis")
        counts = _window_counts(x.shape[1:-1], window, strides, (1,) * len(strides))
        return Tensor((x.shape[0], *counts, x.shape[-1]), x.dtype)

    def operations(self, op: Op) -> Size:
        return op.out.size * product(op.window)

    def lower(self, out: Tensor, x: Tensor, kind: str, window: Ints, strides: Ints) -> ir.Value:
        n, *space, channel = written = loops(out.rank)
        offsets = loops(len(window), first=out.rank)
        # As in linalg's own pooling ops, an operand that is never read gives the window's extents.
        extents = Tensor(window, x.dtype, value=structured.empty(window, x.dtype))
        return structured.accumulate(
            out,
            MONOIDS[kind].identity(x.dtype),
            out.rank + len(offsets),
            written,
            lambda element, _, total: MONOIDS[kind].combine(element, total),
            (x, [n, *_positions(space, offsets, strides, (1,) * len(offsets)), channel]),
            (extents, offsets),
        )

    def vjp(self, grad: Tensor, x: Tensor, kind: str, window: Ints, strides: Ints) -> Tensor:
        """The last axis goes innermost, so that the first of equal maxima wins, as in Paddle."""
        partial_pools, ones = [x], [1] * len(window)
        for axis in reversed(range(len(window))):
            lists = (replaced(ones, axis, each[axis]) for each in (window, strides))
            partial_pools.append(cinn.pool(partial_pools[-1], kind, *lists))
        for axis, (width, stride) in enumerate(zip(window, strides, strict=True), 1):
            pooled, source = partial_pools.pop(), partial_pools[-1]
            winner = _first_maximum(source, pooled, axis, width, stride) if kind == "max" else None
            grad = _over_windows(grad, winner, axis, width, stride, source.shape[axis])
        return grad

    def to_pd(self, x: Tensor, kind: str, window: Ints, strides: Ints) -> Tensor:
        if x.rank == 3:
            flat = self.to_pd(pd.unsqueeze(x, [1]), kind, (1, *window), (1, *strides))
            return pd.squeeze(flat, [1])
        pool, layout = (pd.pool2d, "NHWC") if x.rank == 4 else (pd.pool3d, "NDHWC")
        out = pool(
            x, window, strides, data_format=layout, pooling_type="max" if kind == "max" else "avg"
        )
        return out if kind == "max" else out * product(window)


def _first_maximum(x: Tensor, pooled: Tensor, axis: int, width: int, stride: int) -> Tensor:
    """The offset of the first maximum within each window along an axis."""
    winner = zeros_like(pooled).astype(dtypes.int32) + (width - 1)
    for offset in reversed(range(width - 1)):
        winner = where(
            narrow(x, axis, offset, pooled.shape[axis], stride) == pooled, offset, winner
        )
    return winner


def _over_windows(
    grad: Tensor, winner: Tensor | None, axis: int, width: int, stride: int, size: Size
) -> Tensor:
    """Hands each window's gradient to its winner, or to all its elements.

    Position q * stride + r is element r of window q, element r + stride of window q - 1, and so on.
    """
    blocks, overlap = ceildiv(size, stride), static(ceildiv(width, stride))
    shape = replaced(grad.shape, axis, blocks, stride)

    def earlier(x: Tensor, back: int) -> Tensor:
        spare = symbolic.maximum(blocks - back - x.shape[axis], 0)
        shifted = narrow(pad_along(x, axis, back, spare), axis, 0, blocks)
        return cinn.broadcast(shifted, [a for a in range(len(shape)) if a != axis + 1], shape)

    terms = []
    for back in range(overlap):
        offset = cinn.iota(shape, axis + 1, dtypes.int32) + back * stride
        receives = offset < width if winner is None else offset == earlier(winner, back)
        terms.append(where(receives, earlier(grad, back), 0))
    line = cinn.reshape(reduce(cinn.add, terms), replaced(grad.shape, axis, blocks * stride))
    return narrow(line, axis, 0, size)
