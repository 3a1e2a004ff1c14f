"""Normalisation layers."""

from typing import Any

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import axis_of, flat, where, widened
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor
from pir.symbolic import product


@converts("BatchNormalization")
def batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float,
    momentum: float,
    spatial: int = 1,
    training_mode: int = 0,
) -> list[Tensor]:
    if not spatial:  # each pixel has statistics of its own
        return [(x - mean) * pd.rsqrt(variance + epsilon) * scale + bias]
    running = []
    rows = x if x.rank > 1 else x[:, None]
    if training_mode:
        others = [0, *range(2, rows.rank)]
        own = pd.mean(widened(rows), others), pd.variance(widened(rows), others)
        pairs = zip((mean, variance), own, strict=True)
        running = [(old * momentum + new * (1 - momentum)).astype(old.dtype) for old, new in pairs]
        mean, variance = own
    out = pd.batch_norm(rows, mean, variance, scale, bias, epsilon=epsilon)
    return [out if x.rank > 1 else flat(out), *running]


@converts("InstanceNormalization")
def instance_normalization(x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float) -> Tensor:
    return pd.instance_norm(x, scale, bias, epsilon)


@converts("GroupNormalization")
def group_normalization(
    x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float, num_groups: int, node: Node
) -> Any:
    if node.version < 21:  # which has a scale for each group, and not for each channel
        return NotImplemented
    return pd.group_norm(x, scale, bias, epsilon, num_groups)


def _covers(weight: Tensor | None, x: Tensor, first: int) -> bool:
    """Paddle's weights have an element for each that is normalised, and do not broadcast."""
    return weight is None or (weight.shape, weight.dtype) == (x.shape[first:], x.dtype)


@converts("LayerNormalization")
def layer_normalization(
    x: Tensor, scale: Tensor, bias: Tensor | None, *, axis: int, epsilon: float, node: Node
) -> list[Tensor]:
    """ONNX's own definition takes the variance in one pass, which cancels if the mean is large."""
    first = axis_of(x, axis)
    if _covers(scale, x, first) and _covers(bias, x, first):
        out = pd.layer_norm(x, flat(scale), None if bias is None else flat(bias), epsilon, first)
    else:
        out = pd.layer_norm(x, None, None, epsilon, first) * scale
        out = out if bias is None else out + bias
    if not any(node.outputs[1:]):
        return [out]
    axes = range(first, x.rank)
    statistics = (
        pd.mean(widened(x), axes, True),
        pd.rsqrt(pd.variance(widened(x), axes, True) + epsilon),
    )
    return [out, *(each.astype("float32") for each in statistics)]


@converts("LpNormalization")
def lp_normalization(x: Tensor, *, axis: int, p: int) -> Tensor:
    check(p in (1, 2), f"needs a p of 1 or 2, not {p}")
    wide = widened(x)
    norm = pd.sum(abs(wide) ** p, [axis_of(x, axis)], keepdim=True) ** (1 / p)
    return where(norm == 0, 0, wide / norm).astype(x.dtype)


@converts("LRN")
def lrn(x: Tensor, *, alpha: float, beta: float, bias: float, size: int) -> Tensor:
    """Paddle's alpha scales the sum of the squares, and ONNX's their mean."""
    check(x.rank >= 2 and size > 0, "needs channels, and a positive size")
    image = x if x.rank == 4 else pd.reshape(x, (*x.shape[:2], 1, product(x.shape[2:])))
    out = pd.lrn(image, size, bias, alpha / size, beta, "NCHW")
    return out if x.rank == 4 else pd.reshape(out, x.shape)
