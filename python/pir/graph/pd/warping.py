"""Reading images at computed points."""

import itertools
import math
import operator
from collections.abc import Sequence
from functools import reduce

from pir.errors import check
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.cases import case, f32, f64, i32
from pir.graph.pd.common import along, check_choice, choose, filled
from pir.graph.pd.layouts import channels_last, in_format
from pir.graph.pd.rules import define_widened
from pir.ir import dtypes
from pir.symbolic import Size, Sizes, maximum, product

_PADDING_MODES = ("zeros", "border", "reflection")


@define_widened(
    *(
        case(f32[2, 3, 5, 6], f32[2, 4, 7, 2], "bilinear", padding, align)
        for padding in _PADDING_MODES
        for align in (False, True)
    ),
    case(f64[2, 3, 5, 6], f64[2, 4, 7, 2], "nearest"),
    case(f32[1, 1, 1, 5], f32[1, 1, 2, 2].of(-0.75, 0, 0.25, 0), "nearest", "reflection"),
    case(f32[2, 2, 3, 4, 5], f32[2, 2, 3, 4, 3], align_corners=False),
)
def grid_sample(
    x: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool
) -> Tensor:
    check(x.rank == grid.rank and x.rank in (4, 5), "needs an input and a grid of rank 4 or 5")
    check_choice("mode", mode, ("bilinear", "nearest"))
    check_choice("padding_mode", padding_mode, _PADDING_MODES)
    require_equal(grid.shape[0], x.shape[0], "has {0} grids for {1} images")
    x = channels_last(x, "NCHW")
    coordinates = reversed(pd.unstack(grid, -1, x.rank - 2))
    points = [
        _in_pixels(coordinate, size, padding_mode, align_corners)
        for coordinate, size in zip(coordinates, x.shape[1:-1], strict=True)
    ]
    if mode == "nearest":
        return in_format(_read(x, [cinn.round(point) for point in points]), "NCHW")
    terms = []
    for corner in itertools.product(*map(_neighbours, points)):
        cells, weights = zip(*corner, strict=True)
        terms.append(_read(x, cells) * pd.unsqueeze(math.prod(weights), [-1]))
    return in_format(pd.add_n(terms), "NCHW")


def _in_pixels(coordinate: Tensor, size: Size, padding_mode: str, align_corners: bool) -> Tensor:
    extent, margin = (size - 1, 0.0) if align_corners else (size, 0.5)
    from_edge = (coordinate + 1) * (as_tensor(extent, coordinate.dtype) * 0.5)
    if padding_mode == "reflection":
        period = 2 * maximum(extent, 1)
        phase = from_edge - cinn.floor(from_edge / period) * period
        from_edge = pd.minimum(phase, period - phase)
    point = from_edge - margin
    return point if padding_mode == "zeros" else pd.clip(point, 0, size - 1)


def _neighbours(point: Tensor) -> list[tuple[Tensor, Tensor]]:
    """The cells on either side, with their weights."""
    low = cinn.floor(point)
    return [(low, low + 1 - point), (low + 1, point - low)]


def _read(x: Tensor, cells: Sequence[Tensor]) -> Tensor:
    """The channels at these whole coordinates, or zeros outside the image."""
    bounds = zip(cells, x.shape[1:-1], strict=True)
    inside = reduce(operator.and_, [(cell >= 0) & (cell < size) for cell, size in bounds])

    def over_channels(per_pixel: Tensor) -> Tensor:
        return cinn.broadcast(per_pixel, range(x.rank - 1), (*inside.shape, x.shape[-1]))

    indices = [over_channels(choose(inside, cell, 0).astype(dtypes.int32)) for cell in cells]
    return choose(over_channels(inside), cinn.gather(x, indices, range(1, x.rank - 1)), 0)


@define_widened(
    case(f32[2, 2, 3], [2, 3, 4, 9]),
    case(f64[2, 2, 3], i32[4].of(2, 1, 1, 5), False),
    case(f32[2, 3, 4], [2, 1, 3, 4, 5], False),
)
def affine_grid(input: Tensor, output_shape: Sizes, align_corners: bool) -> Tensor:
    check(input.rank == 3 and len(output_shape) in (4, 5), "needs matrices, and 4 or 5 sizes")
    space = output_shape[2:]
    columns: list[Tensor] = []
    for axis, size in enumerate(space):
        doubled = cinn.iota([size], 0, input.dtype) * 2
        line = doubled / maximum(size - 1, 1) if align_corners else (doubled + 1) / size
        columns.insert(0, along(line - 1, axis, space))
    points = pd.stack([*columns, filled(space, 1, input.dtype)], -1)
    moved = pd.matmul(cinn.reshape(points, (product(space), len(space) + 1)), input, False, True)
    return cinn.reshape(moved, (input.shape[0], *space, len(space)))
