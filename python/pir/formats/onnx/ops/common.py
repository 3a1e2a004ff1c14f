"""What converters share. Unlike the helpers of decompositions, these build only `pd` ops."""

from collections.abc import Sequence

from pir.errors import Error, check
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Ints, Number, Tensor, as_tensor, known
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Size, Sizes, maximum, replaced, static


def ints(x: Tensor | None, what: str) -> Ints:
    """The elements of an input that decides a rank, and so cannot wait for the run."""
    if x is None or x.size == 0:
        return ()
    if x.constant is None:
        raise Error(f"needs its {what} to be constant")
    return tuple(map(int, x.constant.flat))


def sizes(x: Tensor) -> Sizes:
    """The elements of a short list of integers, which may be known only to the run."""
    return x.astype(dtypes.int64).elements_as_sizes() if x.size != 0 else ()


def size(x: Tensor) -> Size:
    check(x.size == 1, f"needs one number, not {x}")
    return sizes(x)[0]


def scalar(x: Tensor) -> Tensor:
    return pd.reshape(x, ()) if x.rank else x


def flat(x: Tensor) -> Tensor:
    return x if x.rank == 1 else pd.reshape(x, [x.size])


def axis_of(x: Tensor, axis: int) -> int:
    check(x.rank, "needs an input of rank 1 or more")
    return x.axis(axis)


def axes_of(x: Tensor, axes: Sequence[int]) -> list[int]:
    found = [axis_of(x, axis) for axis in axes]
    check(len(set(found)) == len(found), f"the axes {list(axes)} repeat")
    return found


def widened(x: Tensor) -> Tensor:
    return x.astype(x.dtype.widened)


def full(shape: Sequence[Size], value: Number, dtype: DType) -> Tensor:
    return pd.full_with_tensor(scalar(as_tensor(value, dtype)), tuple(shape), dtype)


def iota(count: Size, dtype: DType = dtypes.int64) -> Tensor:
    bounds = (known(bound, dtypes.int64) for bound in (0, count, 1))
    return pd.arange(*bounds, dtypes.int64).astype(dtype)


def along(x: Tensor, axis: int, rank: int) -> Tensor:
    """Shapes x so that it broadcasts against a tensor of that rank, from that axis on."""
    spare = rank - axis - x.rank
    return pd.unsqueeze(x, range(x.rank, x.rank + spare)) if spare > 0 and x.rank else x


def where(condition: Tensor, x: Number, y: Number) -> Tensor:
    """One of the alternatives may be a number."""
    dtype = next(each.dtype for each in (x, y) if isinstance(each, Tensor))
    return pd.where(condition, as_tensor(x, dtype), as_tensor(y, dtype))


def clamp(x: Tensor, low: Number, high: Number) -> Tensor:
    return pd.minimum(pd.maximum(x, as_tensor(low, x.dtype)), as_tensor(high, x.dtype))


def moved(x: Tensor, source: int, destination: int) -> Tensor:
    """With one axis in another place."""
    perm = list(range(x.rank))
    perm.insert(axis_of(x, destination), perm.pop(axis_of(x, source)))
    return x if perm == sorted(perm) else pd.transpose(x, perm)


def take(x: Tensor, axis: int, positions: Tensor) -> Tensor:
    """x at the positions of one axis, whose place their axes take."""
    rows = pd.gather(x, flat(positions), axis)
    shape = replaced(x.shape, axis, *positions.shape)
    return rows if positions.rank == 1 else pd.reshape(rows, shape)


def padded(x: Tensor, low: Sequence[Size], high: Sequence[Size], value: Number = 0) -> Tensor:
    """Pads the last axes, one for each pair of widths. A negative width crops."""
    unpadded = [0] * (x.rank - len(low))
    pairs = list(zip([*unpadded, *low], [*unpadded, *high], strict=True))
    grown = [(maximum(before, 0), maximum(after, 0)) for before, after in pairs]
    widths = [width for pair in grown for width in pair]
    is_exact = not isinstance(value, Tensor) or value.constant is not None
    if is_exact and all(isinstance(width, int) for width in widths):
        x = pd.pad(x, list(map(static, widths)), as_tensor(value, x.dtype)) if any(widths) else x
    else:  # Paddle's op takes only constant widths
        for axis, pair in enumerate(grown):
            head, tail = (
                [full(replaced(x.shape, axis, width), value, x.dtype)] * (width != 0)
                for width in pair
            )
            x = pd.concat([*head, x, *tail], axis) if head or tail else x
    for axis, (before, after) in enumerate(pairs):
        if (before, after) != grown[axis]:
            x = pd.slice(x, [axis], [maximum(-before, 0)], [x.shape[axis] - maximum(-after, 0)])
    return x
