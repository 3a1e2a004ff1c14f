"""Ops that read images at points that the run computes."""

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.ops.common import along, clamp, iota, moved, sizes, take, where, widened
from pir.formats.onnx.ops.resizing import cubic_weights
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor
from pir.graph.pd.common import check_choice
from pir.ir import dtypes
from pir.symbolic import Size, maximum


@converts("AffineGrid")
def affine_grid(theta: Tensor, size: Tensor, *, align_corners: int) -> Tensor:
    return pd.affine_grid(theta, sizes(size), bool(align_corners))


@converts("GridSample")
def grid_sample(
    x: Tensor, grid: Tensor, *, mode: str, padding_mode: str, align_corners: int
) -> Tensor:
    check_choice("mode", mode := mode.removeprefix("bi"), ("nearest", "linear", "cubic"))
    check_choice("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    image = widened(x) if x.dtype.is_float else x.astype(dtypes.float64)
    settings = padding_mode, bool(align_corners)
    if mode == "cubic":
        return _bicubic(image, grid.astype(image.dtype), *settings).astype(x.dtype)
    method = "bilinear" if mode == "linear" else mode
    return pd.grid_sample(image, grid.astype(image.dtype), method, *settings).astype(x.dtype)


def _bicubic(x: Tensor, grid: Tensor, padding_mode: str, align_corners: bool) -> Tensor:
    check(x.rank == grid.rank == 4, "can only sample cubically in two axes")
    require_equal(grid.shape[0], x.shape[0], "has {0} grids for {1} images")
    batch, channels, height, width = x.shape
    across, down = pd.unstack(grid, -1, 2)
    rows, row_weights = _taps(down, height, padding_mode, align_corners)
    columns, column_weights = _taps(across, width, padding_mode, align_corners)
    places = (along(iota(batch), 0, 5) * height + rows[..., None]) * width + columns[..., None, :]
    pixels = take(pd.reshape(moved(x, 1, -1), (batch * height * width, channels)), 0, places)
    weights = row_weights[..., None] * column_weights[..., None, :]
    return moved((pixels * weights[..., None]).sum([3, 4]), -1, 1)


def _taps(
    coordinates: Tensor, size: Size, padding_mode: str, align_corners: bool
) -> tuple[Tensor, Tensor]:
    """Along one axis, the four pixels around each point, and their weights."""
    extent, margin = (size - 1, 0.0) if align_corners else (size, 0.5)
    points = ((coordinates + 1) * 0.5 * extent - margin)[..., None]
    taps = pd.floor(points) + (iota(4, points.dtype) - 1)
    weights = cubic_weights(abs(taps - points), -0.75)
    if padding_mode == "zeros":
        weights = where((taps >= 0) & (taps < size), weights, 0)
    elif padding_mode == "reflection":
        period = 2 * maximum(extent, 1)
        phase = (taps + margin) % period
        taps = pd.minimum(phase, period - phase) - margin
    return clamp(clamp(taps, 0, size).astype(dtypes.int64), 0, size - 1), weights


@converts("RoiAlign")
def roi_align(
    x: Tensor,
    boxes: Tensor,
    images: Tensor,
    *,
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
    coordinate_transformation_mode: str = "output_half_pixel",
) -> Tensor:
    """Paddle takes the boxes in the order of their images, and how many each image has."""
    check(mode == "avg", f"is not supported in the mode '{mode}'")
    transformation = coordinate_transformation_mode
    check_choice("transformation", transformation, ("half_pixel", "output_half_pixel"))
    check(x.rank == 4 and images.rank == 1, "needs images, and the number of one for each box")
    _, order = pd.argsort(images)
    counts = (iota(x.shape[0])[:, None] == images).sum(1).astype(dtypes.int32)
    settings = output_height, output_width, spatial_scale, sampling_ratio or -1
    sorted_boxes, is_aligned = widened(take(boxes, 0, order)), transformation == "half_pixel"
    out = pd.roi_align(widened(x), sorted_boxes, counts, *settings, is_aligned)
    return take(out, 0, pd.argsort(order)[1]).astype(x.dtype)
