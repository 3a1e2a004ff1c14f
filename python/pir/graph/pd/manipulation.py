"""Ops that rearrange elements by shape alone."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from pir import symbolic
from pir.errors import check
from pir.graph.cinn.axes import inverse
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_at_least, require_equal
from pir.graph.core.tensor import Element, Ints, Tensor
from pir.graph.pd.cases import case, f32, i32, i64
from pir.graph.pd.common import along, broadcast_shape, broadcast_to, flat, normalized_axes
from pir.graph.pd.common_indexing import MAX_PARTS, from_start, if_negative, slice_bounds, take
from pir.graph.pd.rules import define, define_gradient
from pir.symbolic import Size, Sizes, maximum, minimum, product, replaced, static

_OTHER_RANK = "but squeeze was compiled for another rank; fix that size when compiling"


def _may_be_a_code(size: Size) -> bool:
    """Whether the size is read from a tensor, and so may be -1 (infer) or 0 (copy) at run time."""
    return any(isinstance(symbol.origin, Element) for symbol in symbolic.symbols_of(size))


def _negative_code(size: Size) -> Size:
    """1 if this is the code -1, else 0."""
    return if_negative(size) if isinstance(size, int) or _may_be_a_code(size) else 0


@define(
    case(f32[2, 3, 4], [0, -1, 2]),
    case(f32[1, 1], []),
    case(f32[2, 3, 4], i64[3].of(0, -1, 6)),
    case(f32[0, 4], [2, 0]),
)
def reshape(x: Tensor, shape: Sizes) -> Tensor:
    check(shape.count(-1) <= 1, f"has more than one -1 in {list(shape)}")
    is_inferred = [
        int(size == -1) if isinstance(size, int) else _negative_code(size) for size in shape
    ]
    old = (*x.shape, *[0] * len(shape))

    def given(may_copy: Size) -> list[Size]:
        """The sizes, with 1 for the code -1 and the old size for 0.

        Each is written as one maximum, which keeps the expression for their product short.
        """
        return [
            maximum(size, flag, was * may_copy * (1 - minimum(maximum(size, -size), 1)))
            if size in (0, -1) or _may_be_a_code(size)
            else size
            for size, flag, was in zip(shape, is_inferred, old, strict=False)
        ]

    sizes = given(may_copy=int(x.size != 0))
    if not any(is_inferred) and product(sizes) != x.size:
        sizes = given(may_copy=minimum(x.size, 1))  # in the shape of an empty tensor, 0 is just 0
    rest = _quotient(x.shape, sizes)
    pairs = zip(sizes, is_inferred, strict=True)
    return cinn.reshape(x, [_either(flag, rest, size) for size, flag in pairs])


@define_gradient
def reshape_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return cinn.reshape(out_grad, x.shape)


def _either(flag: Size, if_set: Size, otherwise: Size) -> Size:
    if isinstance(flag, int):
        return if_set if flag else otherwise
    return maximum(if_set * flag, otherwise * (1 - flag))


def _quotient(dividend: Sizes, divisor: Sequence[Size]) -> Size:
    """product(dividend) // product(divisor). Common sizes cancel first, in case they are 0."""
    above, below = list(dividend), []
    for size in divisor:
        if size in above:
            above.remove(size)
        else:
            below.append(size)
    return symbolic.floordiv(product(above), product(below))


@define(case(f32[2, 3, 4], 1, -1), case(f32[()], 0, -1))
def flatten(x: Tensor, start_axis: int, stop_axis: int) -> Tensor:
    start, stop = (x.axis(start_axis), x.axis(stop_axis) + 1) if x.rank else (0, 1)
    check(start < stop, "stops before it starts")
    return cinn.reshape(x, (*x.shape[:start], product(x.shape[start:stop]), *x.shape[stop:]))


@define_gradient
def flatten_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return cinn.reshape(out_grad, x.shape)


@define(
    case(f32[2, 1, 3, 1], [1, -1]),
    case(f32[1, 3, 1].fixed),
    case(f32[2, 3]),
    case(f32[1, 3].fixed, [0, 1]),
    case(f32[2, 1, 3, 1], i64[2].of(1, -1)),
)
def squeeze(x: Tensor, axis: Sizes) -> Tensor:
    """Drops an axis of open size if `axis` names it, and keeps it if `axis` is empty.

    The rank must be known while compiling. Paddle assumes the same when it exports, and a call that
    proves it wrong fails.
    """
    if not all(isinstance(each, int) for each in axis):
        return _squeeze_at_run_time(x, axis)
    named = {x.axis(static(each)) for each in axis}
    kept = []
    for position, size in enumerate(x.shape):
        if axis and position not in named:
            kept.append(size)
        elif isinstance(size, int):
            kept += [size] * (size != 1)
        elif axis:
            require_equal(size, 1, f"axis {position} has the size {{0}}, {_OTHER_RANK}")
        else:
            distance = maximum(size - 1, 1 - size)
            require_at_least(distance, 1, f"axis {position} has the size 1, {_OTHER_RANK}")
            kept.append(size)
    return cinn.reshape(x, kept)


def _squeeze_at_run_time(x: Tensor, axes: Sizes) -> Tensor:
    """Drops axes that only the run knows. The reshape fails unless their sizes are 1."""
    check(len(axes) <= x.rank, f"cannot drop {len(axes)} axes of {x}")
    shape, pending = list(x.shape), [_position(axis, x.rank) for axis in axes]
    while pending:
        at, *pending = pending
        shape = [_either(if_negative(i - at), *shape[i : i + 2]) for i in range(len(shape) - 1)]
        pending = [later - if_negative(at - later) for later in pending]
    return cinn.reshape(x, shape)


@define(case(f32[2, 3], [0, -1, 2]), case(f32[()], [0]), case(f32[2, 3], i64[2].of(-2, 3)))
def unsqueeze(x: Tensor, axis: Sizes) -> Tensor:
    shape = list(x.shape)
    for each in axis:
        at = _position(each, len(shape) + 1)
        shape = [
            _either(if_negative(i - at), own, _either(if_negative(at - i), earlier, 1))
            for i, (earlier, own) in enumerate(pairwise([1, *shape, 1]))
        ]
    return cinn.reshape(x, shape)


def _position(axis: Size, rank: int) -> Size:
    """Checks an axis that may be symbolic or negative, and gives it as a non-negative one."""
    require_at_least(axis, -rank, f"axis {{0}} is out of range for a tensor of rank {rank}")
    require_at_least(rank - 1, axis, f"axis {{1}} is out of range for a tensor of rank {rank}")
    return axis % rank


@define(case(f32[2, 3, 19], [2, 0, 1]), case(f32[9, 17], [-1, 0]))
def transpose(x: Tensor, perm: Ints) -> Tensor:
    return cinn.transpose(x, [x.axis(axis) for axis in perm])


@define_gradient
def transpose_grad(out_grad: Tensor, perm: Ints) -> Tensor:
    return cinn.transpose(out_grad, inverse([out_grad.axis(axis) for axis in perm]))


@define(case(f32[3, 1], [2, -1, 9]), case(f32[1, 4], i64[2].of(3, -1)))
def expand(x: Tensor, shape: Sizes) -> Tensor:
    check(len(shape) >= x.rank, f"cannot expand {x} to rank {len(shape)}")
    old = (1,) * (len(shape) - x.rank) + x.shape
    pairs = zip(old, shape, strict=True)
    return broadcast_to(x, [new + (was - new) * _negative_code(new) for was, new in pairs])


@define(case(f32[3, 1], f32[2, 3, 9], [2, 3, 9]), case(f32[1, 4], None, [3, 4]))
def expand_as(x: Tensor, y: Tensor | None, target_shape: Ints) -> Tensor:
    return expand(x, target_shape if y is None else y.shape)


@define_gradient
def expand_as_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return pd.expand_grad(x, out_grad, out_grad.shape)


@define(case([f32[3, 1], f32[2, 1, 9], f32[9]]))
def broadcast_tensors(input: Sequence[Tensor]) -> list[Tensor]:
    check(input, "needs a tensor")
    return [broadcast_to(x, broadcast_shape(*(each.shape for each in input))) for x in input]


@define(case([f32[3], f32[9]]), case([i64[2], i64[()], i64[3]]))
def meshgrid(inputs: Sequence[Tensor]) -> list[Tensor]:
    check(all(x.rank <= 1 for x in inputs), "needs vectors")
    shape = [x.size for x in inputs]
    return [along(cinn.reshape(x, [x.size]), axis, shape) for axis, x in enumerate(inputs)]


@define(case(f32[2, 3], [2, 1, 3]), case(f32[2, 3], i64[1].of(4)))
def tile(x: Tensor, repeat_times: Sizes) -> Tensor:
    rank = max(x.rank, len(repeat_times))
    times, shape = ((1,) * (rank - len(each)) + each for each in (repeat_times, x.shape))
    pairs = list(zip(times, shape, strict=True))
    axes = range(2 * (rank - x.rank) + 1, 2 * rank, 2)
    spread = cinn.broadcast(x, axes, [size for pair in pairs for size in pair])
    return cinn.reshape(spread, [count * size for count, size in pairs])


@define(case([f32[2, 3], f32[2, 16], f32[2, 5]], -1), case([f32[0, 3], f32[2, 3]], 0))
def concat(x: Sequence[Tensor], axis: int) -> Tensor:
    check(x, "needs a tensor")
    parts = [part for part in x if part.shape != (0,)] or x  # Paddle ignores these at any rank
    return cinn.concat(parts, parts[0].axis(axis))


@define(case([f32[2, 3], f32[2, 3]], -1), case([i64[()], i64[()]]))
def stack(x: Sequence[Tensor], axis: int) -> Tensor:
    return concat([unsqueeze(part, (axis,)) for part in x], axis)


@define(case(f32[2, 19], [1, -1, 8], 1), case(f32[7, 2], i64[2].of(3, 4), 0))
def split(x: Tensor, sections: Sizes, axis: int) -> list[Tensor]:
    axis = x.axis(axis)
    check(x.rank and sections.count(-1) <= 1, "needs an axis, and at most one section of -1")
    rest = x.shape[axis] - sum(sections)
    lengths = [size + rest * _negative_code(size) for size in sections]
    require_equal(sum(lengths), x.shape[axis], "sections of {0} elements do not make up {1}")
    starts = accumulate([0, *lengths])
    return [narrow(x, axis, start, length) for start, length in zip(starts, lengths, strict=False)]


@define(case(f32[6, 24], 3, 1))
def split_with_num(x: Tensor, num: int, axis: int) -> list[Tensor]:
    check(x.rank and 0 < num <= MAX_PARTS, f"cannot split {x} into {num} parts (1 to {MAX_PARTS})")
    return split(x, (x.shape[x.axis(axis)] // num,) * num, axis)


@define_gradient
def split_with_num_grad(out_grad: Sequence[Tensor], axis: int) -> Tensor:
    return concat(out_grad, axis)


@define(case(f32[2, 3, 9].fixed, 1), case(i64[3].fixed))
def unbind(input: Tensor, axis: int) -> list[Tensor]:
    check(input.rank, "needs an axis")
    return unstack(input, axis, static(input.shape[input.axis(axis)], "the axis's size"))


@define(case(f32[2, 3, 9], -2, 3))
def unstack(x: Tensor, axis: int, num: int) -> list[Tensor]:
    parts = split_with_num(x, num, axis)
    return [cinn.reshape(part, replaced(x.shape, x.axis(axis))) for part in parts]


@define_gradient
def unbind_grad(out_grad: Sequence[Tensor], axis: int) -> Tensor:
    return stack(out_grad, axis)


@define_gradient
def unstack_grad(out_grad: Sequence[Tensor], axis: int) -> Tensor:
    return stack(out_grad, axis)


@define(case(f32[5, 19], [2, -1], [1, 3]), case(f32[5, 4], i32[2].of(2, 3), i32[2].of(3, 0)))
def crop(x: Tensor, shape: Sizes, offsets: Sizes) -> Tensor:
    offsets = offsets or (0,) * x.rank
    check(len(shape) == len(offsets) == x.rank, "needs a size and an offset for each axis")
    parts = zip(x.shape, offsets, shape, strict=True)
    sizes = [size + (whole - at - size) * _negative_code(size) for whole, at, size in parts]
    return cinn.slice(x, offsets, sizes, [1] * x.rank)


@define(
    case(f32[5, 19], [0, 1], [1, -9], [100, -1], [1, 1]),
    case(f32[3, 4], [0], [-1], [2**31 - 1], [1], [0]),
    case(f32[5, 4], [0], i64[1].of(-3), i64[1].of(4), [-1]),
    case(f32[5, 4], [0], i64[1].of(-1), i64[1].of(0), [-1], [0]),
)
def slice_(input: Tensor, axes: Ints, starts: Sizes, ends: Sizes, decrease_axis: Ints) -> Tensor:
    check(input.rank and len(axes) == len(starts) == len(ends), "needs a start and end per axis")
    x, dropped = input, {input.axis(axis) for axis in decrease_axis}
    for axis, start, end in zip(map(x.axis, axes), starts, ends, strict=True):
        size = x.shape[axis]
        if axis in dropped:
            x = narrow(x, axis, from_start(start, size), 1)
        else:
            x = narrow(x, axis, *slice_bounds(size, start, end, 1))
    return cinn.reshape(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


@define(
    case(f32[5, 19], [0, 1], [1, 17], [100, 2], [2, -3]),
    case(f32[5], [0], [2**31 - 1], [-(2**31)], [-1]),
    case(f32[9], [0], i64[1].of(-7), i64[1].of(8), [3]),
)
def strided_slice(x: Tensor, axes: Ints, starts: Sizes, ends: Sizes, strides: Ints) -> Tensor:
    lists = axes, starts, ends, strides
    check(all(len(each) == len(axes) <= x.rank for each in lists), "needs bounds for each axis")
    for axis, start, end, step in zip(map(x.axis, axes), *lists[1:], strict=True):
        x = narrow(x, axis, *slice_bounds(x.shape[axis], start, end, step), step)
    return x


@define(case(f32[3, 19], [0, -1]))
@define(case(f32[3, 19], [1]), name="reverse")
def flip(x: Tensor, axis: Ints) -> Tensor:
    for position in normalized_axes(x, axis) if axis else ():
        x = narrow(x, position, x.shape[position] - 1, x.shape[position], -1)
    return x


@define(case(f32[5, 19], [-2, 43], [0, -1]), case(f32[3, 4], [5]), case(f32[9], i64[1].of(-4), [0]))
def roll(x: Tensor, shifts: Sizes, axis: Ints) -> Tensor:
    if not axis:
        return cinn.reshape(roll(flat(x), shifts, (0,)), x.shape)
    check(x.rank and len(shifts) == len(axis), "needs a shift for each axis")
    for position, shift in zip(map(x.axis, axis), shifts, strict=True):
        size = x.shape[position]
        x = take(x, position, (cinn.iota([size], 0) - shift) % maximum(size, 1))
    return x
