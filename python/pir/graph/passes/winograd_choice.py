"""Which Winograd form, if any, makes a convolution fastest."""

import itertools
import math
from functools import partial

from pir import symbolic
from pir.contract.pairing import TRIPLE
from pir.contract.targets import ADDERS, Target
from pir.contract.winograd import NODES, Transform, tile_count
from pir.graph.core.ops import Op
from pir.graph.core.tensor import Dimension
from pir.ir import dtypes
from pir.symbolic import Size, static

_LEAST_CHANNELS = 16
_LEAST_GAIN = 1.2
_LEAST_PAIRED_GAIN = 1.15
_PAIRED_SHARE = 0.75  # of the direct time, which a large product takes in pairs
_MOST_PAIRED_DEPTH = 8192  # since pairs are added up in one running sum
_TILE_STEPS = 6  # the cost of starting and scaling an accumulator, in steps of its sum
_COPY_STEPS = 10  # the same for preparing one vector of a row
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
    lanes = target.lanes(conv.x.dtype)
    images, *sides = map(typical_size, conv.out.shape[:-1])
    tiles = images * static(symbolic.product(map(tile_count, sides, axes, conv.dilations)))
    points = math.prod(axis.points for axis in axes)
    depth = channels * math.prod(axis.pieces for axis in axes)
    products = points * depth * outputs / lanes / 2
    transforms = (points > 1) * points * (depth + outputs) / lanes * target.winograd_cycles
    streaming = points * depth * outputs * conv.x.dtype.bytes / target.bytes_per_cycle
    if points == 1 and pairs_are_faster(tiles, depth, outputs, target):
        products *= _PAIRED_SHARE
    return tiles * (products + transforms) + streaming


def pairs_are_faster(rows: int, depth: int, columns: int, target: Target) -> bool:
    """Whether Winograd's inner product saves a product more than preparing its rows costs."""
    lanes = target.lanes(dtypes.float32)
    if ADDERS not in target.extensions or min(rows, columns) < lanes or depth > _MOST_PAIRED_DEPTH:
        return False
    vectors = -(-columns // lanes)
    saved = depth // TRIPLE * (vectors - vectors % target.paired_vectors)
    steps = (depth + _TILE_STEPS) * vectors - saved + _COPY_STEPS * depth / lanes
    return steps * _LEAST_PAIRED_GAIN < depth * vectors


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
