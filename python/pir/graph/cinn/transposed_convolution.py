"""Transposed convolutions, as ordinary ones.

Output position q * stride + r only meets the elements r, r + stride, ... of the filter. So each
phase r is a convolution of the input as it is, with those elements. All phases run as one
convolution with more output channels, which are then interleaved into space.
"""

from collections.abc import Sequence

from pir.graph.cinn.shorthands import dilated, narrow, padded
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Ints, Tensor
from pir.symbolic import Size, ceildiv, product


def convolve_transposed(
    x: Tensor,
    filter: Tensor,
    strides: Ints,
    dilations: Ints,
    groups: int,
    starts: Sequence[Size],
    sizes: Sequence[Size],
) -> Tensor:
    """The part of the full result that has these starts and sizes.

    x has its channels last, and the filter is [channels, outputs / groups, window...].
    """
    for axis, dilation in enumerate(dilations, 2):
        filter = dilated(filter, axis, dilation)
    count, width = len(strides), filter.shape[1]
    phase_filter = _phase_filter(filter, strides, groups)
    low, high = [], []
    for axis, (start, size, stride) in enumerate(zip(starts, sizes, strides, strict=True)):
        low.append(phase_filter.shape[axis] - 1 - start // stride)
        high.append(ceildiv(start + size, stride) - x.shape[axis + 1])
    phases = cinn.conv(
        padded(x, (0, *low, 0), (0, *high, 0)), phase_filter, *[[1] * count] * 2, groups
    )

    batch, *blocks, _ = phases.shape
    split = cinn.reshape(phases, (batch, *blocks, groups, *strides, width))
    paired = [axis for i in range(1, count + 1) for axis in (i, count + 1 + i)]
    space = [block * stride for block, stride in zip(blocks, strides, strict=True)]
    out = cinn.transpose(split, [0, *paired, count + 1, split.rank - 1])
    out = cinn.reshape(out, (batch, *space, groups * width))
    for axis, (start, size, stride) in enumerate(zip(starts, sizes, strides, strict=True), 1):
        out = narrow(out, axis, start % stride, size)
    return out


def _phase_filter(filter: Tensor, strides: Ints, groups: int) -> Tensor:
    """As [window..., channels / groups, groups * phases... * outputs / groups]."""
    channels, width, *window = filter.shape
    phase_window = list(map(ceildiv, window, strides))
    filler = [
        t * stride - size for t, stride, size in zip(phase_window, strides, window, strict=True)
    ]
    pairs = [size for pair in zip(phase_window, strides, strict=True) for size in pair]
    whole = padded(filter, [0] * filter.rank, (0, 0, *filler))
    split = cinn.reshape(whole, (groups, channels // groups, width, *pairs))
    window_axes, phase_axes = range(3, split.rank, 2), range(4, split.rank, 2)
    ordered = cinn.transpose(pd.flip(split, window_axes), [*window_axes, 1, 0, *phase_axes, 2])
    return cinn.reshape(
        ordered, (*phase_window, channels // groups, groups * product(strides) * width)
    )
