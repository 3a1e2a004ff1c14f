"""Pooling."""

from dataclasses import replace

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import along, flat, full, iota, padded, sizes, where, widened
from pir.formats.onnx.ops.windows import Windows, auto_pad_of
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.symbolic import maximum, minimum, product


def _windows(node: Node, x: Tensor) -> tuple[Windows, Windows]:
    """As the node states them, and with the padding at the end that `ceil_mode` comes to.

    Unlike Paddle, ONNX has no window that starts beyond the input.
    """
    stated = Windows.of(node, x.shape[2:], node.attributes["kernel_shape"])
    if not node.attributes.get("ceil_mode") or auto_pad_of(node).startswith("SAME"):
        return stated, stated
    axes = zip(stated.high, stated.strides, stated.spans, strict=True)
    high = tuple(minimum(after + stride - 1, span - 1) for after, stride, span in axes)
    return stated, replace(stated, high=high)


def _is_paddles(x: Tensor, windows: Windows) -> bool:
    is_dense = set(windows.dilations) == {1}
    return x.rank <= 5 and x.dtype.is_float and is_dense and windows.has_plain_paddings


def _by_paddle(x: Tensor, windows: Windows, kind: str, exclusive: bool = True) -> Tensor:
    if x.rank == 3:
        return pd.squeeze(
            _by_paddle(pd.unsqueeze(x, [2]), windows.over_rows(), kind, exclusive), [2]
        )
    pool = pd.pool2d if x.rank == 4 else pd.pool3d
    geometry = windows.kernel, windows.strides, windows.paddings
    return pool(x, *geometry, exclusive=exclusive, pooling_type=kind)


def _sums(x: Tensor, windows: Windows) -> Tensor:
    return pd.sum(windows.gathered(x, 0), range(-len(windows.kernel), 0))


@converts("MaxPool")
def max_pool(x: Tensor, *, storage_order: int = 0, node: Node) -> list[Tensor]:
    _, windows = _windows(node, x)
    inner = range(-len(windows.kernel), 0)
    if _is_paddles(x, windows):
        out = _by_paddle(x, windows, "max")
    else:
        out = pd.max(windows.gathered(x, x.dtype.lowest), inner)
    if not any(node.outputs[1:]):
        return [out]
    space, nowhere = x.shape[2:], dtypes.int64.highest
    places = windows.gathered(pd.reshape(iota(product(space)), space), nowhere)
    is_beaten = windows.gathered(x, x.dtype.lowest) < pd.unsqueeze(out, [-1] * len(space))
    first = pd.min(where(is_beaten, nowhere, places), inner)
    if storage_order:  # by columns
        by_columns = flat(pd.reshape(iota(product(space)), space[::-1]).T)
        first = by_columns[first]
    planes = pd.reshape(iota(product(x.shape[:2])), x.shape[:2])
    return [out, first + along(planes, 0, x.rank) * product(space)]


@converts("AveragePool")
def average_pool(x: Tensor, *, count_include_pad: int = 0, node: Node) -> Tensor:
    """The stated padding may count, but what `ceil_mode` adds never does."""
    stated, windows = _windows(node, x)
    is_even = stated == windows and stated.low == stated.high
    if count_include_pad and is_even and _is_paddles(x, windows):
        return _by_paddle(x, windows, "avg", exclusive=False)
    if count_include_pad:
        overhang = tuple(a - b for a, b in zip(windows.high, stated.high, strict=True))
        x, windows = padded(x, stated.low, stated.high), replace(stated.unpadded(), high=overhang)
    if _is_paddles(x, windows):
        return _by_paddle(x, windows, "avg")
    counts = _sums(full(x.shape[2:], 1, x.dtype.widened), windows)
    return (_sums(widened(x), windows) / counts).astype(x.dtype)


@converts("LpPool")
def lp_pool(x: Tensor, *, p: int, node: Node) -> Tensor:
    _, windows = _windows(node, x)
    return (_sums(abs(widened(x)) ** p, windows) ** (1 / p)).astype(x.dtype)


def _space(x: Tensor) -> range:
    check(x.rank >= 3, "needs an input with a spatial axis")
    return range(2, x.rank)


@converts("GlobalAveragePool")
def global_average_pool(x: Tensor) -> Tensor:
    if x.rank == 4:
        return pd.pool2d(x, [1, 1], pooling_type="avg", adaptive=True)
    return pd.mean(x, _space(x), True)


@converts("GlobalMaxPool")
def global_max_pool(x: Tensor) -> Tensor:
    return pd.max(x, _space(x), True)


@converts("GlobalLpPool")
def global_lp_pool(x: Tensor, *, p: int) -> Tensor:
    return (pd.sum(abs(widened(x)) ** p, _space(x), keepdim=True) ** (1 / p)).astype(x.dtype)


@converts("MaxUnpool")
def max_unpool(x: Tensor, indices: Tensor, output_shape: Tensor | None, *, node: Node) -> Tensor:
    require_same_shape(x.shape, indices.shape, "the elements and their indices")
    w, _ = _windows(node, x)
    axes = zip(x.shape[2:], w.strides, w.kernel, w.low, w.high, strict=True)
    space = [(size - 1) * stride + width - low - high for size, stride, width, low, high in axes]
    shape = (*x.shape[:2], *space) if output_shape is None else sizes(output_shape)
    shape = tuple(maximum(size, 0) for size in shape)
    blank = full([product(shape)], 0, x.dtype)
    return pd.reshape(pd.put_along_axis(blank, flat(indices), flat(x), 0), shape)
