"""Common uses of the primitives, for decompositions and for the primitives' own rules."""

from collections.abc import Mapping, Sequence

from pir import symbolic
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Number, Tensor, as_tensor, known
from pir.ir import dtypes
from pir.symbolic import Size, Sizes, replaced


def narrow(x: Tensor, axis: int, start: Size, count: Size, step: int = 1) -> Tensor:
    """`count` elements along one axis."""
    starts, steps = replaced([0] * x.rank, axis, start), replaced([1] * x.rank, axis, step)
    return cinn.slice(x, starts, replaced(x.shape, axis, count), steps)


def pad_along(x: Tensor, axis: int, low: Size, high: Size, value: float = 0) -> Tensor:
    widths = (replaced([0] * x.rank, axis, width) for width in (low, high))
    return cinn.pad(x, known(value, x.dtype), *widths)


def padded(x: Tensor, low: Sequence[Size], high: Sequence[Size], value: Number = 0) -> Tensor:
    """Pads x. A negative padding crops it."""
    grown = [[symbolic.maximum(width, 0) for width in widths] for widths in (low, high)]
    shape = [sum(parts) for parts in zip(low, x.shape, high, strict=True)]
    whole = cinn.pad(x, as_tensor(value, x.dtype).astype(x.dtype), *grown)
    return cinn.slice(whole, [symbolic.maximum(-width, 0) for width in low], shape, [1] * x.rank)


def dilated(x: Tensor, axis: int, step: int) -> Tensor:
    """x with `step - 1` zeros between neighbours along an axis."""
    if step == 1:
        return x
    count = x.shape[axis]
    spaced = pad_along(cinn.reshape(x, replaced(x.shape, axis, count, 1)), axis + 1, 0, step - 1)
    line = cinn.reshape(spaced, replaced(x.shape, axis, count * step))
    return narrow(line, axis, 0, symbolic.maximum((count - 1) * step + 1, 0))


def summed_to(x: Tensor, sizes: Mapping[int, Size]) -> Tensor:
    """Undoes a broadcast by adding up its copies. Only the axes in `sizes` stay, with those sizes.

    An axis that may have been repeated is split into (copies, own size), so the run can decide.
    """
    cut, summed = list[Size](), []
    for axis, size in enumerate(x.shape):
        if axis not in sizes or sizes[axis] != size:
            summed.append(len(cut))
        if axis in sizes and sizes[axis] != size:
            cut.append(size // sizes[axis])
        cut.append(sizes.get(axis, size))
    return cinn.reduce_sum(cinn.reshape(x, cut), summed) if summed else x


def zeros_like(x: Tensor) -> Tensor:
    return cinn.broadcast(known(0, x.dtype), [], x.shape)


def pd_iota(shape: Sizes, axis: int) -> Tensor:
    """`cinn.iota` as `pd` ops."""
    line = pd.arange(*(known(n, dtypes.int64) for n in (0, shape[axis], 1)), dtypes.int64)
    trailing = list(range(1, len(shape) - axis))
    return pd.expand(pd.unsqueeze(line, trailing) if trailing else line, shape)


def where(condition: Tensor, x: Tensor | float, y: Tensor | float) -> Tensor:
    """`cinn.select`, whose operands have one shape or rank 0."""
    dtype = next(each.dtype for each in (x, y) if isinstance(each, Tensor))
    return cinn.select(condition, as_tensor(x, dtype), as_tensor(y, dtype))


def identity_like(x: Tensor) -> Tensor:
    """Identity matrices, in the last two axes."""
    return cinn.equal(*(cinn.iota(x.shape, x.rank - axis) for axis in (1, 2))).astype(x.dtype)
