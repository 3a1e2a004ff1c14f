"""Low precision on the GPU, against NumPy on operands that are rounded in the same way."""

import re

import ml_dtypes
import numpy as np
import pytest

import pir
from pir import ops
from pir.driver.compiler import build_artifact
from pir.kernel.cuda import instructions
from pir.runtime import Model

HALVES = {"bfloat16": ml_dtypes.bfloat16, "float16": np.float16, "float32": np.float32}


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("f4")


def rounded(x, precision):
    return x.astype(HALVES[precision]).astype(float)


def convolved(x, w, groups=1):
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3)
    )
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate([np.einsum("nchwij,ocij->nohw", *part) for part in parts], 1)


class Compiled:
    """A model for the emulator, and what its kernels were made of."""

    def __init__(self, program, **options):
        artifact = build_artifact(program, "cuda:emulate", reuse=False, **options)
        assert not artifact.gpu.on_cpu
        self.run, self.launches = Model(artifact), len(artifact.launches)
        self.schedules = {re.match("[a-z]+", kernel.name)[0] for kernel in artifact.gpu.kernels}
        self.stored_bytes = sum(weight.nbytes for weight in artifact.weights)


@pytest.fixture
def multiplied(monkeypatch):
    """The dtypes that kernels have given to tensor cores."""
    found, mma = set(), instructions.mma
    monkeypatch.setattr(instructions, "mma", lambda t, *rest: found.add(t.name) or mma(t, *rest))
    return found


@pytest.mark.parametrize("precision, optimize", [("bfloat16", True), ("float16", False)])
def test_operands_are_rounded_and_sums_are_not(precision, optimize, multiplied):
    w, shallow = normal(72, 41), normal(24, 16)
    dense, grouped, depthwise = normal(12, 8, 3, 3), normal(16, 4, 3, 3), normal(8, 1, 3, 3)

    def network(x, image):
        convolutions = (
            ops.conv2d(
                image, pir.parameter(f"f{len(f)}", f), paddings=[1, 1], groups=8 // len(f[0])
            )
            for f in (dense, grouped, depthwise)
        )
        matrix = pir.parameter("w", w)
        return x @ matrix, x[:1] @ matrix, x[:, :24] @ pir.parameter("s", shallow), *convolutions

    x, image = normal(9, 72), normal(2, 8, 5, 6)
    program = pir.trace(network, x=pir.Input(x.shape), image=pir.Input([None, 8, 5, 6]))
    model = Compiled(program, precision=precision, optimize=optimize)
    half_x, half_w, half_image = (rounded(each, precision) for each in (x, w, image))
    expected = (
        half_x @ half_w,
        half_x[:1] @ half_w,
        x[:, :24] @ shallow,
        convolved(half_image, rounded(dense, precision)),
        convolved(half_image, rounded(grouped, precision), 2),
        convolved(image, depthwise, 8),
    )
    for have, want in zip(model.run(x, image), expected, strict=True):
        np.testing.assert_allclose(have, want, atol=2e-5)
    assert multiplied == {precision}


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_a_transformer_layer_needs_no_more_kernels(precision, multiplied):
    w_in, w_out = normal(32, 192) / 6, normal(64, 32) / 8

    def layer(x, w_in, w_out, softmax, narrow=lambda x: x):
        heads = narrow(narrow(x) @ narrow(w_in)).reshape([-1, 3, 2, 32])
        q, k, v = (heads[:, i].transpose([1, 0, 2]) for i in range(3))
        mixed = narrow(softmax(q @ k.transpose([0, 2, 1]) * 0.125)) @ v
        return narrow(mixed).transpose([1, 0, 2]).reshape([-1, 64]) @ narrow(w_out)

    def network(x):
        return layer(ops.relu(x), pir.parameter("i", w_in), pir.parameter("o", w_out), ops.softmax)

    x = normal(70, 32)
    model = Compiled(pir.trace(network, x=pir.Input(x.shape)), precision=precision)
    expected = layer(
        *(x.clip(0), w_in, w_out),
        lambda scores: np.exp(scores) / np.exp(scores).sum(-1, keepdims=True),
        lambda x: rounded(x, precision),
    )
    # The kernel rounds a softmax's weights before it divides them by their sum.
    error = np.linalg.norm(model.run(x)[0] - expected) / np.linalg.norm(expected)
    assert error < ml_dtypes.finfo(HALVES[precision]).eps / 2
    assert (model.launches, model.schedules) == (4, {"map", "product", "attention"})
    assert multiplied == {precision} and model.stored_bytes == 2 * (w_in.size + w_out.size)


@pytest.mark.parametrize(
    "storage, bits, precision",
    [("bfloat16", 16, "float32"), ("int8", 8.5, "bfloat16"), ("int4", 4.5, "float16")],
)
def test_weights_stay_narrow_and_mean_the_same_as_on_the_cpu(storage, bits, precision, multiplied):
    table = normal(44, 64)

    def network(x, ids):
        shared = pir.parameter("table", table)
        return ops.embedding(ids, shared), x @ shared.T

    program = pir.trace(network, x=pir.Input([None, 64]), ids=pir.Input([None], "int64"))
    x, ids = normal(9, 64), np.arange(44)
    stored, _ = pir.compile(program, optimize=False, weights=storage)(x, ids)
    model = Compiled(program, weights=storage, precision=precision)
    rows, product = model.run(x, ids)
    np.testing.assert_array_equal(rows, stored)
    expected = rounded(x, precision) @ rounded(stored, precision).T
    np.testing.assert_allclose(product, expected, atol=2e-5)
    assert model.stored_bytes == table.size * bits / 8 and multiplied == {precision} - {"float32"}
    assert model.launches == 2 + (precision != "float32")  # so none of them widens the table


@pytest.mark.parametrize("dtype", [np.float16, np.int8])
def test_a_filter_that_arrives_narrow_stays_so(dtype):
    w, scale, x = (normal(24, 8, 3, 3) * 20).astype(dtype), normal(24, 1, 1), normal(1, 8, 4, 5)

    def network(x):
        filter = pir.parameter("w", w).astype("float32")
        return ops.conv2d(x, filter, paddings=[1, 1]) * pir.parameter("scale", scale)

    model = Compiled(pir.trace(network, x=pir.Input(x.shape)))
    np.testing.assert_allclose(model.run(x)[0], convolved(x, w.astype(float)) * scale, atol=1e-3)
    assert model.stored_bytes == w.nbytes + scale.nbytes


@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_exact_sums_read_their_weights_as_bytes(dtype):
    w, x = (normal(600, 24) * 40).astype("i1"), (normal(9, 600) * 999).round().astype(dtype)
    program = pir.trace(
        lambda x: x @ pir.parameter("w", w).astype(dtype), x=pir.Input(x.shape, dtype)
    )
    model = Compiled(program)
    np.testing.assert_array_equal(model.run(x)[0], x @ w)
    assert (model.stored_bytes, model.launches) == (w.nbytes, 1)


def test_a_model_of_halves_keeps_its_tensor_cores(multiplied):
    w = np.random.default_rng(0).integers(-7, 8, (32, 24)).astype("f2")
    w[0] = -8  # so 4 bits hold each column exactly
    program = pir.trace(lambda x: x @ pir.parameter("w", w), x=pir.Input([8, 32], "float16"))
    model = Compiled(program, weights="int4", precision="bfloat16")
    x = (normal(8, 32) * 64).round().astype("f2")
    np.testing.assert_array_equal(model.run(x)[0], (x.astype(float) @ w).astype("f2"))
    assert multiplied == {"float16"} and model.stored_bytes == w.size * 4.5 / 8
