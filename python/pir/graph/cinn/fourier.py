"""The primitive for Fourier transforms of a length that is prime, or that only the run knows."""

import math
from dataclasses import dataclass

import numpy as np
from mlir import ir

from pir.errors import check
from pir.graph.cinn.complex import dtype_of_pairs
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.core.imperative import (
    Buffer,
    Index,
    Loop,
    Variable,
    as_index,
    grid,
    parallel,
    repeat_while,
)
from pir.graph.core.ops import cinn, pd
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar, constant
from pir.symbolic import Size


class Fft(Primitive):
    kind = Kind.OPAQUE

    def infer(self, x: Tensor) -> Tensor:
        check(x.rank >= 2, f"needs rows of pairs, not {x}")
        dtype_of_pairs(x)
        return Tensor(x.shape, x.dtype)

    def evaluate(self, x: np.ndarray) -> np.ndarray:
        spectrum = np.fft.fft(x.astype(np.float64) @ [1, 1j]) if x.size else x[..., 0]
        return dtypes.as_pairs(spectrum).astype(x.dtype)

    def lower(self, x: Tensor) -> ir.Value:
        out, transform = Buffer(x.shape, x.dtype), _Transform(x.shape[-2], grid)
        for row in grid(x.shape[:-2]):
            transform.apply(x, row, out)
        return out.finish()

    def lower_for_gpu(self, x: Tensor) -> ir.Value:
        out = Buffer(x.shape, x.dtype)
        for row in parallel(x.shape[:-2]):
            _Transform(x.shape[-2], parallel).apply(x, row, out)
        return out.finish()

    def vjp(self, grad: Tensor) -> Tensor:
        """The adjoint is the unscaled inverse: the transform with the two parts exchanged."""
        return pd.flip(cinn.fft(pd.flip(grad, [-1])), [-1])

    def to_pd(self, x: Tensor) -> Tensor:
        return pd.as_real(pd.fft_c2c(pd.as_complex(x), [x.rank - 2]))


@dataclass(frozen=True)
class _Complex:
    real: Scalar
    imag: Scalar

    @classmethod
    def root(cls, power: Scalar, order: Scalar) -> "_Complex":
        """exp(-2 pi i power / order)."""
        angle = power.astype(dtypes.float64) / order.astype(dtypes.float64) * -math.tau
        return cls(angle.apply("math.cos"), angle.apply("math.sin"))

    def __add__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "_Complex") -> "_Complex":
        a, b, c, d = self.real, self.imag, other.real, other.imag
        return _Complex(a * c - b * d, a * d + b * c)

    def conjugate(self) -> "_Complex":
        return _Complex(self.real, -self.imag)


class _Array:
    def __init__(self, length: Size) -> None:
        self._pairs = Buffer([length, 2], dtypes.float64)

    def __getitem__(self, i: Scalar) -> _Complex:
        return _Complex(self._pairs[i, 0], self._pairs[i, 1])

    def __setitem__(self, i: Scalar, value: _Complex) -> None:
        self._pairs[i, 0], self._pairs[i, 1] = value.real, value.imag


class _Transform:
    """Holds one row, and tables that serve any row.

    A length that is no power of two takes Bluestein's algorithm: multiplied by a chirp, the row's
    transform is a convolution with that chirp, which can be padded to a power of two.
    """

    def __init__(self, length: Size, over: Loop) -> None:
        self._over = over
        self._length = n = as_index(length)
        most = 4 * length  # of the padded length
        self._rows, self._twiddles = _Array(2 * most), _Array(most // 2)
        self._chirp, self._filter = _Array(length), _Array(most)
        self._start = Variable(as_index(0))  # passes alternate between the two halves of `_rows`
        self._is_padded = (n & (n - 1)).differs(0)
        padded, least = Variable(as_index(1)), self._is_padded.select(2 * n - 1, n)
        with repeat_while(lambda: padded.value < least):
            padded.value *= 2
        self._padded = padded.value
        for (i,) in self._over([self._padded >> 1]):
            self._twiddles[i] = _Complex.root(i, self._padded)
        with when(self._is_padded):
            self._prepare_filter()

    def __getitem__(self, i: Scalar) -> _Complex:
        return self._rows[self._start.value + i]

    def __setitem__(self, i: Scalar, value: _Complex) -> None:
        self._rows[self._start.value + i] = value

    def apply(self, x: Tensor, row: Index, out: Buffer) -> None:
        for (i,) in self._over([self._length]):
            real, imag = (extract(x, [*row, i, k]).astype(dtypes.float64) for k in range(2))
            self[i] = _Complex(real, imag)
        self._run()
        for (i,) in self._over([self._length]):
            out[*row, i, 0], out[*row, i, 1] = (value := self[i]).real, value.imag

    def _run(self) -> None:
        with when(self._is_padded):
            self._multiply_by_chirp()
            self._clear_padding()
        self._butterflies()
        with when(self._is_padded):
            # The inverse is the transform between two conjugations.
            for (i,) in self._over([self._padded]):
                self[i] = (self[i] * self._filter[i]).conjugate()
            self._butterflies()
            for (i,) in self._over([self._length]):
                self[i] = self[i].conjugate()
            self._multiply_by_chirp()

    def _prepare_filter(self) -> None:
        """The spectrum of the conjugate chirp, with the scale of the inverse transform in it."""
        period = 2 * self._length.astype(dtypes.int64)
        self._clear_padding()
        for (i,) in self._over([self._length]):
            square = (wide := i.astype(dtypes.int64)) * wide  # too large for a GPU's indices
            self._chirp[i] = chirp = _Complex.root(square.truncated_remainder(period), period)
            self[i] = self[-i & (self._padded - 1)] = chirp.conjugate()
        self._butterflies()
        count = self._padded.astype(dtypes.float64)
        for (i,) in self._over([self._padded]):
            self._filter[i] = _Complex((value := self[i]).real / count, value.imag / count)

    def _multiply_by_chirp(self) -> None:
        for (i,) in self._over([self._length]):
            self[i] *= self._chirp[i]

    def _clear_padding(self) -> None:
        zero = constant(0, dtypes.float64)
        for (i,) in self._over([self._padded - self._length]):
            self[self._length + i] = _Complex(zero, zero)

    def _butterflies(self) -> None:
        """Stockham's radix-2 passes, which leave the result in order."""
        half, stride = self._padded >> 1, Variable(as_index(1))
        with repeat_while(lambda: stride.value < self._padded):
            step, source = stride.value, self._start.value
            target = self._padded - source
            for (i,) in self._over([half]):
                first, second = self._rows[source + i], self._rows[source + i + half]
                group = i & -step
                self._rows[target + i + group] = first + second
                self._rows[target + i + group + step] = (first - second) * self._twiddles[group]
            stride.value, self._start.value = 2 * step, target
