"""Fourier transforms. ONNX keeps the parts of a complex number in a last axis of size 2."""

from pir.errors import Error, check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import axis_of, ints, iota, padded, scalar, size, take, where
from pir.formats.onnx.tensors import dtype_of
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.symbolic import Size, maximum, replaced, static


def _fitted(x: Tensor, axis: int, length: Size) -> Tensor:
    """Cut, or padded with zeros."""
    return padded(x, [0] * x.rank, replaced([0] * x.rank, axis, length - x.shape[axis]))


def _transformed(x: Tensor, axis: int, inverse: bool, onesided: bool) -> Tensor:
    check(x.shape[-1] in (1, 2), f"needs a last axis of the fixed size 1 or 2, not {x}")
    wide, settings = x.astype(x.dtype.widened), ([axis], "backward", not inverse)
    if x.shape[-1] == 1:
        spectrum = pd.fft_r2c(wide[..., 0], *settings, onesided)
    else:
        check(not onesided, "cannot give one side of the spectrum of a complex signal")
        spectrum = pd.fft_c2c(pd.as_complex(wide), *settings)
    return pd.as_real(spectrum).astype(x.dtype)


@converts("DFT")
def dft(
    x: Tensor,
    length: Tensor | None,
    axis: Tensor | None,
    *,
    inverse: int,
    onesided: int,
    node: Node,
) -> Tensor:
    (given,) = ints(axis, "axis") or (1 if node.version < 20 else -2,)
    position = axis_of(x, given)
    check(position < x.rank - 1, "cannot transform along the last axis")
    if inverse and onesided:
        count = 0 if length is None else static(size(length), "the length of a real signal")
        spectrum = pd.as_complex(x.astype(x.dtype.widened))
        return pd.fft_c2r(spectrum, [position], last_dim_size=count)[..., None].astype(x.dtype)
    x = x if length is None else _fitted(x, position, maximum(size(length), 0))
    return _transformed(x, position, bool(inverse), bool(onesided))


@converts("STFT")
def stft(
    x: Tensor, step: Tensor, window: Tensor | None, length: Tensor | None, *, onesided: int
) -> Tensor:
    x = x[..., None] if x.rank == 2 else x  # as PyTorch exports it
    check(x.rank == 3, f"needs signals of rank 3, not {x}")
    if window is not None:
        width = window.size
    elif length is not None:
        width = maximum(size(length), 0)
    else:
        raise Error("needs a window or a frame length")
    require_at_least(hop := size(step), 1, "needs a positive step, not {0}")
    require_at_least(x.shape[1], width, "has {0} samples for a frame of {1}")
    starts = iota((x.shape[1] - width) // maximum(hop, 1) + 1) * hop
    frames = take(x, 1, starts[:, None] + iota(width))
    frames = frames if window is None else frames * window[:, None]
    return _transformed(frames, 2, False, bool(onesided))


@converts("MelWeightMatrix")
def mel_weight_matrix(
    bands: Tensor, length: Tensor, rate: Tensor, low: Tensor, high: Tensor, *, output_datatype: int
) -> Tensor:
    """Triangles whose corners are evenly spaced in mels, and rounded down to whole bins."""
    count, points = maximum(size(bands), 0), maximum(size(length), 0)
    first, last = (pd.log1p(scalar(edge).astype(dtypes.float64) / 700) for edge in (low, high))
    hertz = pd.expm1(iota(count + 2, dtypes.float64) * ((last - first) / (count + 2)) + first) * 700
    corners = pd.floor(hertz * (points + 1) / scalar(rate))
    left, peak, right = corners[:count], corners[1 : count + 1], corners[2:]
    bins = iota(points // 2 + 1, dtypes.float64)[:, None]
    slopes = where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak))
    inside = where((bins > left) & (bins < right), slopes, 0)
    return where(bins == peak, 1, inside).astype(dtype_of(output_datatype))
