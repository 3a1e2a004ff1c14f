"""Resizing, one axis after the other. Paddle's own ops place and round their samples differently.

Coordinates are float32, as in ONNX Runtime, so that the nearest element is the same one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from pir.errors import Error, check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops import common
from pir.formats.onnx.ops.common import along, axes_of, clamp, iota, moved, take, where
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.common import check_choice
from pir.ir import dtypes
from pir.symbolic import Size, maximum

_ROUNDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "round_prefer_floor": lambda x: pd.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: pd.floor(x + 0.5),
    "floor": pd.floor,
    "ceil": pd.ceil,
}
_CENTRED = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel")
_CROP = "tf_crop_and_resize"
_TRANSFORMATIONS = (*_CENTRED, "asymmetric", "align_corners", "tf_half_pixel_for_nn", _CROP)


@dataclass(frozen=True)
class _Axis:
    old: Size
    new: Size
    scale: Tensor
    region: tuple[Tensor, Tensor] | None = None  # where a crop starts and ends, from 0 to 1

    @property
    def factor(self) -> int | None:
        """The scale, if it is known to be a whole number."""
        whole = (n for n in range(1, 65) if self.new == self.old * n)
        return next((n for n in whole if self.scale.constant == n), None)


@dataclass(frozen=True)
class _Method:
    mode: str
    transformation: str
    rounding: str
    antialias: bool = False
    exclude_outside: bool = False
    cubic_coefficient: float = 0
    extrapolation_value: float = 0


@converts("Upsample")
def upsample(x: Tensor, scales: Tensor, *, mode: str) -> Tensor:
    axes = dict(enumerate(_by_scales(x.shape, scales)))
    return _resized(x, axes, _Method(mode.removeprefix("bi"), "asymmetric", "by_scale"))


@converts("Resize")
def resize(
    x: Tensor,
    roi: Tensor | None,
    scales: Tensor | None,
    sizes: Tensor | None,
    *,
    mode: str,
    coordinate_transformation_mode: str,
    nearest_mode: str,
    cubic_coeff_a: float,
    exclude_outside: int,
    extrapolation_value: float,
    antialias: int = 0,
    axes: list[int] | None,
    keep_aspect_ratio_policy: str = "stretch",
    node: Node,
) -> Tensor:
    if node.version < 11:  # whose second input is the scales
        assert roi is not None
        return upsample(x, roi, mode=mode)
    check_choice("coordinate_transformation_mode", coordinate_transformation_mode, _TRANSFORMATIONS)
    check_choice("nearest_mode", nearest_mode, _ROUNDINGS)
    positions = axes_of(x, axes or range(x.rank))
    space = tuple(x.shape[axis] for axis in positions)
    if sizes is not None and sizes.size != 0:
        found = _by_sizes(space, sizes, keep_aspect_ratio_policy)
    elif scales is not None:
        found = _by_scales(space, scales)
    else:
        raise Error("needs scales or sizes")
    if coordinate_transformation_mode == _CROP:
        if roi is None or roi.shape != (2 * len(space),):
            raise Error("needs a start and an end for each axis")
        bounds = list(roi.astype(dtypes.float32))
        regions = zip(found, bounds, bounds[len(space) :], strict=False)
        found = [_Axis(each.old, each.new, each.scale, (a, b)) for each, a, b in regions]
    method = _Method(
        mode,
        coordinate_transformation_mode,
        nearest_mode,
        bool(antialias),
        bool(exclude_outside),
        cubic_coeff_a,
        extrapolation_value,
    )
    return _resized(x, dict(zip(positions, found, strict=True)), method)


def _real(size: Size) -> Tensor:
    return as_tensor(size, dtypes.float32)


def _as_size(whole: Tensor) -> Size:
    return maximum(common.size(whole), 0)


def _by_scales(space: tuple[Size, ...], scales: Tensor) -> list[_Axis]:
    check(scales.shape == (len(space),), f"needs {len(space)} scales, not {scales}")
    found = []
    for old, scale in zip(space, scales, strict=True):
        number = None if scale.constant is None else scale.constant.item()
        check(number is None or number > 0, f"cannot scale by {number}")
        if number is not None and (number * 16).is_integer():  # floats multiply these exactly
            found.append(_Axis(old, old * int(number * 16) // 16, scale))
        else:
            found.append(_Axis(old, _as_size(scale * old), scale))
    return found


def _by_sizes(space: tuple[Size, ...], sizes: Tensor, policy: str) -> list[_Axis]:
    check_choice("keep_aspect_ratio_policy", policy, ("stretch", "not_larger", "not_smaller"))
    check(sizes.shape == (len(space),), f"needs {len(space)} sizes, not {sizes}")
    found = []
    for old, new in zip(space, common.sizes(sizes), strict=True):
        require_at_least(new, 0, "cannot resize to a size of {0}")
        times = next((n for n in range(1, 65) if new == old * n), None)
        found.append(_Axis(old, maximum(new, 0), _real(times) if times else _real(new) / old))
    if policy == "stretch":
        return found
    scale = reduce(pd.minimum if policy == "not_larger" else pd.maximum, [a.scale for a in found])
    return [_Axis(old, _as_size(scale * old + 0.5), scale) for old in space]


def _resized(x: Tensor, axes: dict[int, _Axis], method: _Method) -> Tensor:
    check_choice("mode", method.mode, ("nearest", "linear", "cubic"))
    changed = {i: axis for i, axis in axes.items() if axis.factor != 1 or axis.region}
    if not changed:
        return x
    # Convolutions leave their channels last. Working so too lets the transposes cancel.
    is_image = x.rank >= 4 and min(changed) >= 2
    out = moved(x, 1, -1) if is_image else x
    if method.mode != "nearest":
        out = out.astype(x.dtype.widened if x.dtype.is_float else dtypes.float32)
    for position, axis in sorted(changed.items(), reverse=True):
        out = _resized_along(out, position - is_image, axis, method)
    for position, axis in changed.items() if method.transformation == _CROP else ():
        sources = along(_sources(axis, _CROP), position - is_image, x.rank)
        out = where((sources < 0) | (sources > axis.old - 1), method.extrapolation_value, out)
    if out.dtype.is_float and not x.dtype.is_float:
        out = clamp(pd.rint(out), x.dtype.lowest, x.dtype.highest)
    return (moved(out, -1, 1) if is_image else out).astype(x.dtype)


def _resized_along(x: Tensor, position: int, axis: _Axis, method: _Method) -> Tensor:
    def read(places: Tensor) -> Tensor:
        return take(x, position, clamp(places.astype(dtypes.int32), 0, axis.old - 1))

    if method.mode == "nearest" and _only_repeats(axis, method) and x.dtype.is_float:
        return pd.repeat_interleave(x, axis.factor, position)
    sources = _sources(axis, method.transformation)
    if method.mode == "nearest" and method.rounding == "by_scale":  # as before opset 11
        return read(where(axis.scale < 1, pd.ceil(sources), pd.floor(sources)))
    if method.mode == "nearest":
        return read(_ROUNDINGS[method.rounding](sources))
    first = pd.floor(sources)
    if method.mode == "linear" and not method.antialias:
        share = along((sources - first).astype(x.dtype), position, x.rank)
        return read(first) * (1 - share) + read(first + 1) * share
    # Antialiasing stretches the filter by as much as the axis shrinks.
    squeeze = pd.minimum(axis.scale, _real(1)) if method.antialias else _real(1)
    reach = _as_size(pd.ceil((1 if method.mode == "linear" else 2) / squeeze))
    taps = first[:, None] + (iota(2 * reach, dtypes.float32) - (reach - 1))
    distances = abs(taps - sources[:, None]) * squeeze
    if method.mode == "linear":
        weights = pd.relu(1 - distances)
    else:
        weights = cubic_weights(distances, method.cubic_coefficient)
    if method.exclude_outside:
        weights = where((taps >= 0) & (taps < axis.old), weights, 0)
    weights = (weights / weights.sum(1, keepdims=True)).astype(x.dtype)
    return (read(taps) * along(weights, position, x.rank + 1)).sum(position + 1)


def _only_repeats(axis: _Axis, method: _Method) -> bool:
    if method.transformation in _CENTRED:
        return bool(axis.factor) and method.rounding.startswith("round")
    is_floor = method.rounding in ("floor", "by_scale")
    return bool(axis.factor) and method.transformation == "asymmetric" and is_floor


def _sources(axis: _Axis, transformation: str) -> Tensor:
    """Where in the input each element of the result lies."""
    places, old, new = iota(axis.new, dtypes.float32), _real(axis.old), _real(axis.new)
    if axis.region:
        start, end = axis.region
        spread = start * (old - 1) + places * (end - start) * (old - 1) / (new - 1)
        return where(new > 1, spread, (start + end) * 0.5 * (old - 1))
    centred = (places + 0.5) / axis.scale
    match transformation:
        case "asymmetric":
            return places / axis.scale
        case "align_corners":
            return where(new > 1, places * (old - 1) / (new - 1), 0)
        case "tf_half_pixel_for_nn":
            return centred
        case "pytorch_half_pixel":
            return where(new > 1, centred - 0.5, 0)
        case "half_pixel_symmetric":
            return old / 2 * (1 - new / (axis.scale * old)) + centred - 0.5
    return centred - 0.5


def cubic_weights(distances: Tensor, a: float) -> Tensor:
    """Keys's cubic convolution kernel."""
    near = ((a + 2) * distances - (a + 3)) * distances * distances + 1
    far = (((distances - 5) * distances + 8) * distances - 4) * a
    return where(distances <= 1, near, where(distances < 2, far, 0))
