"""Which Winograd form, if any, makes a convolution fastest."""

import itertools
import math
from functools import partial

from pir import symbolic
from pir.contract.targets import Target
from pir.contract.winograd import NODES, Transform, tile_count
from pir.graph.core.ops import Op
from pir.graph.core.tensor import Dimension
from pir.ir import dtypes
from pir.symbolic import Size, static

_LEAST_CHANNELS = 16
_LEAST_GAIN = 1.2
_TYPICAL_SIDE = 256  # of an input image whose size is left open


def choose(conv: Op, target: Target) -> tuple[Transform, Transform] | None:
    """The fastest transform for each axis by a cost model, or None to convolve directly.

    A transform makes the weights larger, which only pays if each is used for enough pixels.
    """
    if conv.strides != (1, 1) or conv.groups != 1 or conv.x.dtype is not dtypes.float32:
        return None
    *window, channels, outputs = map(static, conv.filter.shape)
    if min(channels, outputs) < _LEAST_CHANNELS or math.prod(window) == 1:
        return None
    cost = partial(cycles, conv, target=target)
    direct = tuple(Transform(width, 1, 1) for width in window)
    rows, columns = min(itertools.product(*map(_candidates, window)), key=cost)
    return (rows, columns) if cost((rows, columns)) * _LEAST_GAIN < cost(direct) else None


def cycles(conv: Op, axes: tuple[Transform, ...], target: Target) -> float:
    """For an input of typical size, on one core."""
    *_, channels, outputs = conv.filter.static_shape
    images, *sides = map(typical_size, conv.out.shape[:-1])
    lanes = target.lanes(conv.x.dtype)
    tiles = images * static(symbolic.product(map(tile_count, sides, axes, conv.dilations)))
    points = math.prod(axis.points for axis in axes)
    depth = channels * math.prod(axis.pieces for axis in axes)
    products = points * depth * outputs / lanes / 2
    transforms = (points > 1) * points * (depth + outputs) / lanes * target.winograd_cycles
    streaming = points * depth * outputs * conv.x.dtype.bytes / target.bytes_per_cycle
    return tiles * (products + transforms) + streaming


def _candidates(window: int) -> list[Transform]:
    """The transforms worth trying for one axis of a window.

    Eight points lose more precision, so only wide windows, which gain the most, use them.
    """
    forms = [Transform(window, 1, 1)]  # the direct one
    for width in sorted({-(-window // pieces) for pieces in (1, 2, 3)} - {1}):
        allowed = (points for points in NODES if width < points and (points < 8 or width > 3))
        forms += [Transform(window, points - width + 1, points) for points in allowed]
    return forms


@symbolic.memoized
def typical_size(size: Size) -> int:
    """The size's value for one image with typical sides, if it is open."""

    def guess(symbol: symbolic.Symbol) -> int:
        is_batch = isinstance(symbol.origin, Dimension) and symbol.origin.axis == 0
        return 1 if is_batch else _TYPICAL_SIDE

    guesses = {symbol: guess(symbol) for symbol in symbolic.symbols_of(size)}
    return max(static(symbolic.substitute(size, guesses)), 1)
