"""Ops that rearrange elements by shape alone."""

from collections.abc import Sequence

from pir.errors import check
from pir.formats.onnx.converters import Value, converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import (
    axes_of,
    axis_of,
    clamp,
    ints,
    iota,
    padded,
    scalar,
    sizes,
    take,
    where,
)
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.common import broadcast_shape, check_choice
from pir.ir import dtypes
from pir.symbolic import Size, ceildiv, maximum, minimum, product


@converts("Identity")
def identity(x: Value) -> Value:
    return x


@converts("Reshape")
def reshape(x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    """A 0 copies the input's size. Paddle's op does that too, unless the input is empty."""
    if not allowzero and shape.data is None:
        count = len(sizes(shape))
        shape = where(shape == 0, known([*x.shape, *[0] * count][:count], dtypes.int64), shape)
    elif not allowzero and x.size == 0:
        shape = known(
            [x.shape[i] if s == 0 else s for i, s in enumerate(sizes(shape))], shape.dtype
        )
    return pd.reshape(x, shape)


@converts("Flatten")
def flatten(x: Tensor, *, axis: int) -> Tensor:
    check(-x.rank <= axis <= x.rank, f"axis {axis} is out of range for {x}")
    return pd.reshape(x, [product(x.shape[:axis]), product(x.shape[axis:])])


@converts("Squeeze")
def squeeze(x: Tensor, axes: Tensor | None) -> Tensor:
    if axes is not None and axes.constant is not None:
        for axis in axes_of(x, ints(axes, "axes")):  # Paddle would keep such an axis
            size = x.shape[axis]
            check(size == 1 or not isinstance(size, int), f"cannot drop axis {axis} of {x}")
    return pd.squeeze(x, [] if axes is None else axes)


@converts("Unsqueeze")
def unsqueeze(x: Tensor, axes: Tensor) -> Tensor:
    """The axes are those of the result, in any order. Paddle inserts one after the other."""
    if axes.constant is None and axes.size == 1:
        return pd.unsqueeze(x, axes)
    given = ints(axes, "axes")
    found = sorted(x.axis(axis, extra=len(given)) for axis in given)
    check(len(set(found)) == len(found), f"the axes {list(given)} repeat")
    return pd.unsqueeze(x, found)


@converts("Transpose")
def transpose(x: Tensor, *, perm: list[int] | None) -> Tensor:
    return pd.transpose(x, range(x.rank)[::-1] if perm is None else perm)


@converts("Expand")
def expand(x: Tensor, shape: Tensor) -> Tensor:
    """The shape broadcasts against the input too."""
    for size in (given := sizes(shape)):
        require_at_least(size, 0, "cannot expand to a size of {0}")
    wanted = broadcast_shape(x.shape, [maximum(size, 0) for size in given])
    return x if wanted == x.shape else pd.expand(x, wanted)


@converts("Tile")
def tile(x: Tensor, repeats: Tensor) -> Tensor:
    check(repeats.size == x.rank, f"needs a count for each axis of {x}")
    return pd.tile(x, repeats)


@converts("Concat")
def concat(*parts: Tensor, axis: int) -> Tensor:
    return pd.concat(parts, axis_of(parts[0], axis))


@converts("Split")
def split_(x: Tensor, split: Tensor | None, *, axis: int, node: Node) -> list[Tensor]:
    axis, count = axis_of(x, axis), len(node.outputs)
    whole = x.shape[axis]
    if split is not None and split.size != 0:
        lengths = sizes(split)
        check(len(lengths) == count, f"has {len(lengths)} lengths for {count} outputs")
    elif node.version < 18:
        lengths = (whole // count,) * count
    else:  # the last part may be shorter
        step = ceildiv(whole, count)
        lengths = (*[step] * (count - 1), whole - step * (count - 1))
    for length in lengths:
        require_at_least(length, 0, "cannot make a part of {0} elements")
    return pd.split(x, lengths, axis)


@converts("Slice")
def slice_(
    x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None, steps: Tensor | None
) -> Tensor:
    firsts, lasts = sizes(starts), sizes(ends)
    found = axes_of(x, range(len(firsts)) if axes is None else ints(axes, "axes"))
    strides = ints(steps, "steps") or (1,) * len(found)
    check(len(firsts) == len(lasts) == len(found) == len(strides), "needs bounds for each axis")
    if set(strides) <= {1}:
        return pd.slice(x, found, firsts, lasts) if found else x
    # Going backwards, a start before the first element is that element, unlike in Python.
    firsts = tuple(
        maximum(first, -x.shape[axis]) if stride < 0 else first
        for first, axis, stride in zip(firsts, found, strides, strict=True)
    )
    return pd.strided_slice(x, found, firsts, lasts, strides)


@converts("Pad")
def pad(x: Tensor, pads: Tensor, value: Tensor | None, axes: Tensor | None, *, mode: str) -> Tensor:
    check_choice("mode", mode, ("constant", "reflect", "edge", "wrap"))
    found = range(x.rank) if axes is None else axes_of(x, ints(axes, "axes"))
    widths = sizes(pads)
    check(len(widths) == 2 * len(found), f"needs {2 * len(found)} paddings, not {len(widths)}")
    low, high = (
        [dict(zip(found, side, strict=True)).get(axis, 0) for axis in range(x.rank)]
        for side in (widths[: len(found)], widths[len(found) :])
    )
    if mode == "constant":
        is_given = value is not None and value.size != 0
        return padded(
            x, low, high, scalar(value).astype(x.dtype) if value is not None and is_given else 0
        )
    x = padded(x, [minimum(width, 0) for width in low], [minimum(width, 0) for width in high])
    for axis, pair in enumerate(zip(low, high, strict=True)):
        before, after = (maximum(width, 0) for width in pair)
        if (before, after) != (0, 0):
            x = take(x, axis, _sources(x.shape[axis], before, after, mode))
    return x


def _sources(size: Size, before: Size, after: Size, mode: str) -> Tensor:
    """The element that each place of a padded axis repeats."""
    places, last = iota(before + size + after) - before, size - 1
    if mode == "edge":
        return clamp(places, 0, last)
    if mode == "wrap":
        return places % maximum(size, 1)
    return last - abs(last - places % maximum(2 * last, 1))


def _rearranged(
    x: Tensor, split: Sequence[Size], perm: Sequence[int], joined: Sequence[Size]
) -> Tensor:
    return pd.reshape(pd.transpose(pd.reshape(x, tuple(split)), perm), tuple(joined))


def _check_blocks(x: Tensor, blocksize: int, mode: str) -> None:
    check(x.rank == 4 and blocksize > 0, "needs an input of rank 4, and a positive blocksize")
    check_choice("mode", mode, ("DCR", "CRD"))


@converts("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    _check_blocks(x, blocksize, mode)
    (n, c, h, w), b = x.shape, blocksize
    depth = c // b**2
    if mode == "DCR":
        return _rearranged(x, (n, b, b, depth, h, w), [0, 3, 4, 1, 5, 2], (n, depth, h * b, w * b))
    return _rearranged(x, (n, depth, b, b, h, w), [0, 1, 4, 2, 5, 3], (n, depth, h * b, w * b))


@converts("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    _check_blocks(x, blocksize, mode)
    (n, c, h, w), b = x.shape, blocksize
    perm = [0, 3, 5, 1, 2, 4] if mode == "DCR" else [0, 1, 3, 5, 2, 4]
    return _rearranged(x, (n, c, h // b, b, w // b, b), perm, (n, c * b * b, h // b, w // b))
