"""The geometry of sliding windows, which convolutions, pooling and patches share."""

import math
from collections.abc import Sequence

from pir import symbolic
from pir.errors import check
from pir.graph.core.ops import Op, cinn
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Ints, Tensor, as_tensor
from pir.graph.pd.common import check_choice
from pir.symbolic import Size, Sizes


def spatial_paddings(op: Op, space: Sizes, window: Sequence[Size]) -> tuple[Sizes, Sizes]:
    """What goes before and after each spatial axis, by the op's strides and paddings."""
    count, strides, paddings = len(space), op.strides, op.paddings
    check(len(window) == len(strides) == count, f"needs a window and strides for {count} axes")
    check(min(strides) > 0, "needs positive strides")
    check_choice("padding_algorithm", op.padding_algorithm, ("EXPLICIT", "SAME", "VALID"))
    if op.padding_algorithm == "SAME":
        totals = [
            symbolic.maximum((symbolic.ceildiv(size, stride) - 1) * stride + width - size, 0)
            for size, width, stride in zip(space, window, strides, strict=True)
        ]
        return tuple(t // 2 for t in totals), tuple(t - t // 2 for t in totals)
    if op.padding_algorithm == "VALID":
        return (0,) * count, (0,) * count
    check(len(paddings) in (count, 2 * count), f"needs {count} or {2 * count} paddings")
    return (paddings, paddings) if len(paddings) == count else (paddings[::2], paddings[1::2])


def with_overhang(
    space: Sequence[Size],
    low: Sequence[Size],
    high: Sequence[Size],
    window: Sequence[Size],
    strides: Ints,
    dilations: Ints,
) -> Sizes:
    """The paddings after each axis, grown so that a first window fits.

    Paddle's count of windows rounds towards zero, so it gives one window even to an input that is
    too small for it, by less than a stride.
    """
    check(len(dilations) == len(space), f"needs dilations for {len(space)} axes")
    grown = []
    for size, before, after, width, stride, dilation in zip(
        space, low, high, window, strides, dilations, strict=True
    ):
        span, padded = (width - 1) * dilation + 1, before + size + after
        least = math.gcd(*(c for _, c in symbolic.terms_of(size)))  # unless the input is empty
        if stride > 1 and not symbolic.at_most(span, before + least + after):
            message = "the padded size {0} is too small for the window, which needs {1}"
            require_at_least(padded, span - stride + 1, message)
            after += symbolic.maximum(padded, span) - padded
        grown.append(after)
    return tuple(grown)


def dilations_of(op: Op) -> Ints:
    """Paddle ignores a convolution's dilations when it pads to the "SAME" size."""
    return (1,) * len(op.dilations) if op.padding_algorithm == "SAME" else op.dilations


def pad_space(x: Tensor, value: float, low: Sequence[Size], high: Sequence[Size]) -> Tensor:
    """Pads the spatial axes of a channels-last tensor."""
    return cinn.pad(x, as_tensor(value, x.dtype), (0, *low, 0), (0, *high, 0))


def window_count(size: Size, width: int, stride: int, dilation: int) -> Size:
    check(min(width, stride, dilation) > 0, "needs positive windows, strides and dilations")
    span = (width - 1) * dilation + 1
    require_at_least(size, span, "the padded size {0} is smaller than the window, {1}")
    return (size - span) // stride + 1
