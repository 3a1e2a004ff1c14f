"""Primitives that only choose where to read."""

import itertools
from collections.abc import Sequence

import numpy as np
from mlir import ir

from pir import symbolic
from pir.errors import check
from pir.graph.cinn.axes import check_axes, checked_shape, inverse
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import dilated, narrow, summed_to, zeros_like
from pir.graph.core import structured
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require, require_at_least, require_equal, require_same_shape
from pir.graph.core.structured import extract, signless
from pir.graph.core.tensor import Ints, Tensor, known
from pir.ir.attributes import integer, static_sizes
from pir.ir.indices import index_of, loops
from pir.ir.scalar import create
from pir.symbolic import Size, Sizes, permuted, replaced


class View(Primitive, abstract=True):
    kind = Kind.VIEW
    cost = 0
    keeps_symbols = True


class Broadcast(View):
    def infer(self, x: Tensor, axes: Ints, shape: Sizes) -> Tensor:
        check(len(axes) == x.rank, "needs an axis of the result for each axis of its operand")
        check_axes(axes, len(shape))
        for size, axis in zip(x.shape, axes, strict=True):
            require("broadcasts_to", size, shape[axis], "a size of {0} does not broadcast to {1}")
        return Tensor(checked_shape(shape), x.dtype)

    def evaluate(self, x: np.ndarray, axes: Ints, shape: Ints) -> np.ndarray:
        new = [axis for axis in range(len(shape)) if axis not in axes]
        return np.broadcast_to(np.expand_dims(x.transpose(inverse(axes)), new), shape)

    def lower(self, out: Tensor, x: Tensor, axes: Ints) -> ir.Value:
        """Reads at min(index, size - 1) along an axis whose size may be 1 or the result's."""
        index = loops(out.rank)
        source = [
            index[axis] if size == out.shape[axis] else symbolic.minimum(index[axis], size - 1)
            for axis, size in zip(axes, x.shape, strict=True)
        ]
        return structured.view(out, x, source)

    def vjp(self, grad: Tensor, x: Tensor, axes: Ints) -> Tensor:
        total = summed_to(grad, dict(zip(axes, x.shape, strict=True)))
        return cinn.transpose(total, [sorted(axes).index(axis) for axis in axes])

    def to_pd(self, x: Tensor, axes: Ints, shape: Sizes) -> Tensor:
        if list(axes) != sorted(axes):
            x = pd.transpose(x, inverse(axes))
        new = [axis for axis in range(len(shape)) if axis not in axes]
        return pd.expand(pd.unsqueeze(x, new) if new and x.rank else x, shape)


class Reshape(View):
    def infer(self, x: Tensor, shape: Sizes) -> Tensor:
        message = "cannot reshape {0} elements into {1}"
        require_equal(x.size, symbolic.product(checked_shape(shape)), message)
        return Tensor(shape, x.dtype)

    def evaluate(self, x: np.ndarray, shape: Ints) -> np.ndarray:
        return x.reshape(shape)

    def lower(self, out: Tensor, x: Tensor) -> ir.Value:
        if not x.rank or not out.rank:
            return structured.view(out, x, [0] * x.rank)
        sizes = [index_of(size).value for size in out.shape]
        vector = ir.RankedTensorType.get([out.rank], ir.IndexType.get())
        shape = create("tensor.from_elements", vector, sizes)
        return create("tensor.reshape", signless(out), [x.value, shape])

    def vjp(self, grad: Tensor, x: Tensor) -> Tensor:
        return cinn.reshape(grad, x.shape)

    def to_pd(self, x: Tensor, shape: Sizes) -> Tensor:
        return _pd_reshape(x, shape)


class Transpose(View):
    def infer(self, x: Tensor, perm: Ints) -> Tensor:
        check(sorted(perm) == list(range(x.rank)), f"{list(perm)} does not permute {x.rank} axes")
        return Tensor(permuted(x.shape, perm), x.dtype)

    def evaluate(self, x: np.ndarray, perm: Ints) -> np.ndarray:
        return x.transpose(perm)

    def lower(self, out: Tensor, x: Tensor, perm: Ints) -> ir.Value:
        return structured.view(out, x, permuted(loops(x.rank), inverse(perm)))

    def vjp(self, grad: Tensor, perm: Ints) -> Tensor:
        return cinn.transpose(grad, inverse(perm))

    def to_pd(self, x: Tensor, perm: Ints) -> Tensor:
        return pd.transpose(x, perm)


class Slice(View):
    def infer(self, x: Tensor, starts: Sizes, shape: Sizes, steps: Ints) -> Tensor:
        check(len(starts) == len(shape) == len(steps) == x.rank, "needs bounds for every axis")
        check(all(steps), "needs steps other than 0")
        for size, start, count, step in zip(
            x.shape, starts, checked_shape(shape), steps, strict=True
        ):
            if (start, count, step) != (0, size, 1):
                end = start + (count - 1) * step
                first, last = (start, end) if step > 0 else (end, start)
                present = symbolic.minimum(count, 1)  # an empty slice may lie anywhere
                require_at_least(first * present, 0, "the position {0} is out of range")
                require_at_least(size, (last + 1) * present, "a size of {0} has no element {1}")
        return Tensor(shape, x.dtype)

    def evaluate(self, x: np.ndarray, starts: Ints, shape: Ints, steps: Ints) -> np.ndarray:
        bounds = zip(starts, shape, steps, strict=True)
        return x[np.ix_(*(start + np.arange(count) * step for start, count, step in bounds))]

    def lower(self, out: Tensor, x: Tensor, starts: Sizes, steps: Ints) -> ir.Value:
        bounds = zip(starts, loops(x.rank), steps, strict=True)
        return structured.view(out, x, [start + i * step for start, i, step in bounds])

    def vjp(self, grad: Tensor, x: Tensor, starts: Sizes, steps: Ints) -> Tensor:
        low = []
        for axis, (start, count, step) in enumerate(zip(starts, grad.shape, steps, strict=True)):
            if step < 0:
                grad, start = narrow(grad, axis, count - 1, count, -1), start + (count - 1) * step
            grad = dilated(grad, axis, abs(step))
            is_inside = symbolic.at_most(0, start) and symbolic.at_most(start, x.shape[axis])
            low.append(start if is_inside else start * symbolic.minimum(count, 1))
        high = [size - a - b for size, a, b in zip(x.shape, low, grad.shape, strict=True)]
        return cinn.pad(grad, known(0, grad.dtype), low, high)

    def to_pd(self, x: Tensor, starts: Sizes, shape: Sizes, steps: Ints) -> Tensor:
        if backwards := [axis for axis, step in enumerate(steps) if step < 0]:
            x = pd.flip(x, backwards)
            starts = tuple(
                x.shape[axis] - 1 - start if axis in backwards else start
                for axis, start in enumerate(starts)
            )
        steps = tuple(map(abs, steps))
        ends = [
            start + count * step for start, count, step in zip(starts, shape, steps, strict=True)
        ]
        return _pd_reshape(pd.strided_slice(x, range(x.rank), starts, ends, steps), shape)


class Concat(View):
    def infer(self, xs: Sequence[Tensor], axis: int) -> Tensor:
        check(xs and all(x.dtype is xs[0].dtype for x in xs), "needs operands of one dtype")
        check(all(x.rank == xs[0].rank for x in xs), "needs operands of one rank")
        check_axes([axis], xs[0].rank)
        total = sum(x.shape[axis] for x in xs)
        shape, *others = (replaced(x.shape, axis, total) for x in xs)
        for other in others:
            shape = require_same_shape(shape, other, "the tensors to join")
        out = Tensor(shape, xs[0].dtype)
        is_list_of_sizes = out.dtype.is_signed and all(x.is_small for x in (out, *xs))
        if is_list_of_sizes and any(x.data is not None for x in xs):  # the run gives the others
            parts = [np.array(x.elements_as_sizes(), object).reshape(x.static_shape) for x in xs]
            out.data = known(self.evaluate(parts, axis), out.dtype).data
        return out

    def evaluate(self, xs: Sequence[np.ndarray], axis: int) -> np.ndarray:
        return np.concatenate(xs, axis)

    def lower(self, out: Tensor, xs: Sequence[Tensor], axis: int) -> ir.Value:
        return create("tensor.concat", signless(out), [x.value for x in xs], dim=integer(axis))

    def vjp(self, grad: Tensor, xs: Sequence[Tensor], axis: int) -> list[Tensor]:
        sizes = [x.shape[axis] for x in xs]
        starts = itertools.accumulate(sizes, initial=0)
        return [narrow(grad, axis, start, size) for size, start in zip(sizes, starts, strict=False)]

    def to_pd(self, xs: Sequence[Tensor], axis: int) -> Tensor:
        return pd.concat(xs, axis)


class Pad(View):
    def infer(self, x: Tensor, value: Tensor, low: Sizes, high: Sizes) -> Tensor:
        check(len(low) == len(high) == x.rank, "needs paddings for every axis")
        check(not value.rank and value.dtype is x.dtype, "needs a value of rank 0 and x's dtype")
        for width in low + high:
            require_at_least(width, 0, "a padding of {0} is negative")
        return Tensor([sum(parts) for parts in zip(low, x.shape, high, strict=True)], x.dtype)

    def evaluate(self, out: Tensor, x: np.ndarray, value: np.ndarray, low: Ints) -> np.ndarray:
        padded = np.full(out.static_shape, value, x.dtype)
        padded[tuple(slice(at, at + size) for at, size in zip(low, x.shape, strict=True))] = x
        return padded

    def lower(self, out: Tensor, x: Tensor, value: Tensor, low: Sizes, high: Sizes) -> ir.Value:
        dynamic = [structured.dynamic_sizes(widths) for widths in (low, high)]
        attributes = {
            "static_low": static_sizes(low),
            "static_high": static_sizes(high),
            "operandSegmentSizes": ir.DenseI32ArrayAttr.get([1, *map(len, dynamic)]),
        }
        fill = extract(value, [])
        operands = [x.value, *dynamic[0], *dynamic[1]]
        op = ir.Operation.create("tensor.pad", [signless(out)], operands, attributes, regions=1)
        with ir.InsertionPoint(op.regions[0].blocks.append(*[ir.IndexType.get()] * x.rank)):
            ir.Operation.create("tensor.yield", [], [fill.value])
        return op.result

    def vjp(self, grad: Tensor, x: Tensor, low: Sizes, high: Sizes) -> list[Tensor]:
        border = cinn.pad(zeros_like(x), known(1, x.dtype), low, high)
        return [cinn.slice(grad, low, x.shape, [1] * x.rank), cinn.reduce_sum(grad * border)]

    def to_pd(self, x: Tensor, value: Tensor, low: Sizes, high: Sizes) -> Tensor:
        def border(axis: int, width: Size) -> list[Tensor]:
            return [] if width == 0 else [pd.expand(value, replaced(x.shape, axis, width))]

        for axis in range(x.rank):
            parts = [*border(axis, low[axis]), x, *border(axis, high[axis])]
            x = pd.concat(parts, axis) if len(parts) > 1 else x
        return x


def _pd_reshape(x: Tensor, shape: Sizes) -> Tensor:
    return x if x.shape == shape else pd.reshape(x, shape)
