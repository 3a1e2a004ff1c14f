"""Complex tensors in whole programs, and Fourier transforms of every kind of length."""

import numpy as np
import paddle
import pytest

import pir
from pir import ops

from ..interpreter import interpreted

ROWS = pir.Input([None, None], "complex128")


def normal(*shape, dtype="complex128"):
    return (np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j]).astype(dtype)


def assert_close(have, want, tolerance):
    assert have.shape == want.shape
    assert abs(have - want).max(initial=0) <= tolerance * abs(want).max(initial=0)


def test_transforms_of_open_lengths():
    def function(x):
        return ops.fft_c2c(x, [1]), ops.fft_r2c(ops.real(x), [1]), ops.fft_c2r(x, [1], "ortho")

    model = pir.compile(pir.trace(function, x=ROWS))
    # A quadratic algorithm would need many minutes for the last, which is prime.
    for shape in (*((2, n) for n in range(2, 35)), (0, 5), (3, 1024), (1, 262_147)):
        x = normal(*shape)
        expected = np.fft.fft(x), np.fft.rfft(x.real), np.fft.irfft(x, norm="ortho")
        for have, want in zip(model(x), expected, strict=True):
            assert_close(have, want, 1e-13)
    for length, message in ((0, "cannot transform 0 points"), (1, "a signal of length 0")):
        with pytest.raises(pir.Error, match=message):
            model(normal(2, length))


@pytest.mark.parametrize("length", [1, 64, 65, 67, 2 * 67, 400, 67 * 71, 2**13, 44_100])
def test_transforms_of_known_lengths(length):
    def function(x):
        spectrum = ops.fft_r2c(ops.real(x), [-1])
        return ops.fft_c2c(x, [1], forward=False), ops.fft_c2r(spectrum, [1], last_dim_size=length)

    x = normal(3, length)
    program = pir.trace(function, x=pir.Input([None, length], x.dtype))
    for have, want in zip(interpreted(program)(x), (np.fft.ifft(x), x.real), strict=True):
        assert_close(have, want, 1e-13)


class Denoiser(paddle.nn.Layer):
    """Has a complex input, output, weight, constant and loop variable."""

    def __init__(self):
        super().__init__()
        self.register_buffer("mixer", paddle.to_tensor(normal(41, 41, dtype="complex64") / 9))

    def forward(self, wave, gain):
        spectrum = paddle.signal.stft(wave, 80, 20)
        mixed = self.mixer @ (spectrum * paddle.nn.functional.sigmoid(spectrum.abs())) * gain
        _, turned = paddle.static.nn.while_loop(
            lambda i, z: i < 2,
            lambda i, z: (i + 1, z.conj() * (0.5 + 1j)),
            [paddle.zeros([]), mixed],
        )
        phases = paddle.exp(1j * turned.angle()) * paddle.to_tensor([2 - 1j], "complex64")
        return paddle.signal.istft(turned, 80, 20), turned[:, ::2].mean(-1), phases * turned.abs()


def test_a_model_matches_paddle_by_every_route(real_paddle, tmp_path):
    specs = ([None, 300], "float32", "wave"), ([1], "complex64", "gain")
    path = real_paddle.export(Denoiser(), *specs)
    inputs = normal(2, 300).real.astype("f"), normal(1, dtype="complex64")
    program = pir.load(path)
    pir.compile(program).save(compiled := tmp_path / "model.pirx")
    program.save(text := tmp_path / "model.mlir")
    program.save(written := tmp_path / "inference.json")
    for found in (
        pir.runtime.load(compiled)(*inputs),
        pir.compile(pir.load(text), "cuda:emulate")(*inputs),
        real_paddle.run(written, *inputs),
    ):
        for have, want in zip(found, real_paddle.run(path, *inputs), strict=True):
            assert have.dtype == want.dtype
            assert_close(have, want, 1e-5)


def test_parts_neither_overflow_nor_underflow():
    x = np.complex64([3e30 + 4e30j, 3e-30 - 4e-30j, complex(np.inf, np.inf), 0, -4])
    program = pir.trace(lambda x: (abs(x), x / (x * 2j), x**0.5), x=x)
    magnitude, quotient, root = pir.compile(program)(x)
    np.testing.assert_allclose(magnitude, [5e30, 5e-30, np.inf, 0, 4], 1e-6)
    np.testing.assert_allclose(quotient[:2], -0.5j, 1e-6)
    np.testing.assert_allclose(root[3:], [0, 2j], 1e-6)


def test_gradients_are_those_of_the_parts():
    def loss(x, wave):
        spectrum = ops.stft(wave, np.hanning(6), 6, 2)[0] * ops.exp(x[:, :1] / 3)
        signal = ops.overlap_add(ops.fft_c2r(ops.fft_c2c(x, [1]) @ x.T / (x[0, 0] + 3), [0]), 2)
        return (abs(spectrum) + ops.angle(spectrum + 9)).sum() + ops.sin(signal).sum()

    inputs = [normal(4, 5), normal(1, 14).real.copy()]
    program = pir.trace(loss, x=ROWS, wave=pir.Input([1, None], "float64"))
    function, (_, *gradients) = interpreted(program), interpreted(pir.grad(program))(*inputs)
    for i, gradient in enumerate(gradients):
        step = np.cos(inputs[i] * 3) * 1e-8
        up, down = (
            function(*inputs[:i], inputs[i] + s, *inputs[i + 1 :])[0] for s in (step, -step)
        )
        np.testing.assert_allclose(np.vdot(gradient, step).real, (up - down) / 2, 1e-5)


def test_ranks_share_a_complex_input(cluster):
    x = normal(4, 6)
    program = pir.trace(lambda x: (x * x).T @ x, x=pir.Input([None, 6], x.dtype))
    sharded = pir.dist.shard(program, pir.dist.ProcessMesh([0, 1]), {"x": [pir.dist.Shard(0)]})
    for ((found,),) in cluster.run(2, (sharded, lambda rank: [[x]]))[0]:
        assert_close(found, (x * x).T @ x, 1e-13)


@pytest.mark.parametrize("function", [ops.relu, ops.max, lambda x: ops.maximum(x, ops.real(x))])
def test_ops_without_a_complex_meaning_refuse(function):
    with pytest.raises(pir.Error, match=r"has no kernel '\w+' for complex128"):
        pir.trace(lambda x: function(x), x=ROWS)
