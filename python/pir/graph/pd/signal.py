"""Fourier transforms, and the frames of signals."""

import math

from pir.errors import check
from pir.graph.cinn.axes import inverse
from pir.graph.cinn.complex import from_parts, parts, polar
from pir.graph.cinn.shorthands import narrow, pad_along
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Ints, Tensor, as_tensor
from pir.graph.pd.cases import c64, c128, case, f32, f64
from pir.graph.pd.common import check_choice, choose, normalized_axes, spread
from pir.graph.pd.rules import define, define_widened
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Size, ceildiv, minimum, product

_MAX_RADIX = 64  # the longest transform that is one matrix product


@define(
    case(c64[3, 16], [1]),
    case(c128[5, 2, 6], [2, 0], "ortho", False),
    case(c64[67, 2], [0], "forward"),
    case(c64[1, 150], [0, 1], forward=False),
)
def fft_c2c(op: Op, x: Tensor, axes: Ints) -> Tensor:
    for axis in _checked_axes(x, axes):
        x = op.call(_transformed, x=x, axis=axis)
    return x


@define(
    case(f32[3, 10], [1]), case(f64[4, 7], [1, 0], "ortho", False, False), case(f32[5, 3], [0, 1])
)
def fft_r2c(op: Op, x: Tensor, axes: Ints, onesided: bool) -> Tensor:
    *others, last = _checked_axes(x, axes)
    x = op.call(_transformed, axis=last)
    x = narrow(x, last, 0, x.shape[last] // 2 + 1) if onesided else x
    return fft_c2c(op, x, tuple(others)) if others else x


@define(case(c64[3, 6], [1]), case(c128[4, 3], [1, 0], "forward", True, 7))
def fft_c2r(op: Op, x: Tensor, axes: Ints, last_dim_size: int) -> Tensor:
    """The missing frequencies mirror the given ones, so to the real part they add as much again."""
    *others, last = _checked_axes(x, axes)
    x = fft_c2c(op, x, tuple(others)) if others else x
    length = last_dim_size if last_dim_size > 0 else 2 * (x.shape[last] - 1)
    require_at_least(length, 1, "cannot give a signal of length {0}")
    count = minimum(x.shape[last], length // 2 + 1)
    x, bins = narrow(x, last, 0, count), cinn.iota([count], 0)
    has_mirror = (bins > 0) & (2 * bins < length)
    real, imag = (choose(spread(has_mirror, last, part) > 0, part * 2, part) for part in parts(x))
    whole = pad_along(from_parts(real, imag), last, 0, length - count)
    return pd.real(op.call(_transformed, x=whole, axis=last))


@define(case(f32[2, 40], f32[8], 8, 3), case(f64[1, 21], f64[7], 7, 7, True))
def stft(
    x: Tensor, window: Tensor, n_fft: int, hop_length: int, normalized: bool, onesided: bool
) -> Tensor:
    check(x.rank == 2, "needs signals of rank 2")
    frames = pd.frame(x, n_fft, hop_length)
    windowed = frames * spread(window, 1, frames)
    return pd.fft_r2c(windowed, [1], "ortho" if normalized else "backward", True, onesided)


@define_widened(case(f32[2, 7, 5], 3), case(f32[4, 6, 3], 2, 0), case(f64[2, 3], 2))
def overlap_add(x: Tensor, hop_length: int, axis: int) -> Tensor:
    """Cuts the frames into pieces of one hop, delays piece i of each by i hops, and adds up."""
    check(x.rank >= 2 and axis in (0, -1), "needs frames, along the axis 0 or -1")
    check(hop_length > 0, "needs a positive hop_length")
    x = cinn.transpose(x, [*range(2, x.rank), 1, 0]) if axis == 0 else x
    *batch, width, frames = x.shape
    require_at_least(minimum(width, frames), 1, "needs a frame, of one element or more")
    rows, pieces = product(batch), ceildiv(width, hop_length)
    filled = pad_along(x, x.rank - 2, 0, pieces * hop_length - width)
    cut = cinn.reshape(filled, (rows, pieces, hop_length, frames)).mT
    # Read with rows that are one hop shorter, each row starts one hop later than the one before.
    hops = frames + pieces - 1
    line = cinn.reshape(pad_along(cut, 2, 0, pieces), (rows, pieces * (hops + 1), hop_length))
    delayed = cinn.reshape(narrow(line, 1, 0, pieces * hops), (rows, pieces, hops * hop_length))
    length = (frames - 1) * hop_length + width
    out = cinn.reshape(narrow(cinn.reduce_sum(delayed, [1]), 1, 0, length), (*batch, length))
    return cinn.transpose(out, [len(batch), *range(len(batch))]) if axis == 0 else out


def _checked_axes(x: Tensor, axes: Ints) -> list[int]:
    check(axes and normalized_axes(x, axes), "needs an axis to transform")
    return list(map(x.axis, axes))


def _transformed(x: Tensor, axis: int, normalization: str, forward: bool) -> Tensor:
    check_choice("normalization", normalization, ("backward", "forward", "ortho"))
    length, order = x.shape[axis], [*range(axis), *range(axis + 1, x.rank), axis]
    require_at_least(length, 1, "cannot transform {0} points")
    rows = cinn.transpose(x, order)
    spectra = _dft(rows) if forward else pd.conj(_dft(pd.conj(rows)))
    if normalization != ("backward" if forward else "forward"):
        count = as_tensor(length, x.dtype.real)
        divisor = cinn.sqrt(count) if normalization == "ortho" else count
        spectra = from_parts(*(part / divisor for part in parts(spectra)))
    return cinn.transpose(spectra, inverse(order))


def _dft(x: Tensor) -> Tensor:
    """Of each real or complex row.

    Cooley and Tukey's steps take a known length apart into short transforms. Those are matrix
    products, which every target runs in vectors and threads. Any other length needs loops.
    """
    rows, length = product(x.shape[:-1]), x.shape[-1]
    if isinstance(length, int) and length <= _MAX_RADIX:
        matrix = _roots_of_unity(length, length, length, x.dtype)
        if x.dtype.is_complex:
            return x @ matrix
        return from_parts(*(x @ part for part in parts(matrix)))
    if (radix := _radix(length)) is None:
        return cinn.as_complex(cinn.fft(cinn.as_real(x.astype(x.dtype.complex))))
    rest = length // radix
    interleaved = _dft(cinn.reshape(x, (rows, rest, radix)).mT)
    twiddled = interleaved * _roots_of_unity(radix, rest, length, x.dtype)
    return cinn.reshape(_dft(twiddled.mT).mT, x.shape)


def _radix(length: Size) -> int | None:
    """The factor that is nearest to the square root, which takes the least arithmetic."""
    if not isinstance(length, int):
        return None
    factors = (factor for factor in range(2, _MAX_RADIX + 1) if length % factor == 0)
    return min(factors, key=lambda factor: factor + length // factor, default=None)


def _roots_of_unity(rows: int, columns: Size, order: Size, dtype: DType) -> Tensor:
    """exp(-2 pi i row column / order). It needs no input, so it is computed while compiling."""
    powers = cinn.iota([rows, columns], 0) * cinn.iota([rows, columns], 1) % order
    return polar(1, powers.astype(dtypes.float64) / order * -math.tau).astype(dtype.complex)
