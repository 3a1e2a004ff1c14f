"""Weights that are stored narrow, and models that arrive quantised."""

import ml_dtypes
import numpy as np
import pytest

import pir
from pir import ops
from pir.driver.compiler import build_artifact
from pir.kernel.cpu.toolchain import disassemble
from pir.runtime import Model

from ..random_graphs import guarded
from ..random_graphs.checking import messages_of
from .test_low_precision import F32, normal

DEPTH, COLUMNS = 96, 45


def tuned(program, **options):
    with messages_of("pir.schedule") as warnings:
        artifact = build_artifact(program, reuse=False, **options)
    assert not warnings
    return artifact


def stored_bytes(artifact):
    return sum(weight.nbytes for weight in artifact.weights)


def product_with(w, widen=lambda w: w.astype("float32")):
    return pir.trace(lambda x: x @ widen(pir.parameter("w", w)), x=pir.Input([None, len(w)]))


@pytest.mark.parametrize("storage, levels", [("bfloat16", 256), ("int8", 127), ("int4", 8)])
def test_each_weight_is_within_a_step_of_its_group(storage, levels):
    """The identity reads the stored weights back, and other rows must be products with those."""
    w = normal(DEPTH, COLUMNS) * np.repeat([1, 100, 0], 32)[:, None].astype(F32)
    artifact = tuned(program := product_with(w), weights=storage)
    (stored,) = Model(artifact)(np.eye(DEPTH, dtype=F32))
    largest = abs(w).reshape(3, 32, COLUMNS).max(1).repeat(32, 0)
    assert (abs(stored - w) <= 1.04 * largest / levels).all()
    assert np.mean(abs(stored - w)[:64] / largest[:64]) < 0.3 / levels
    plain = pir.compile(program, optimize=False, weights=storage)
    for rows in 1, 2, 3, 20:
        x = normal(rows, DEPTH)
        for (out,) in guarded.run(artifact, [x], 2, at_end=True), plain(x):
            np.testing.assert_allclose(out, x.astype(float) @ stored, 1e-5, 1e-3)


@pytest.mark.parametrize(
    "storage, bits, levels", [("bfloat16", 16, 256), ("int8", 8.5, 127), ("int4", 4.5, 8)]
)
def test_a_tied_embedding_is_stored_once_and_narrow(storage, bits, levels):
    table, ids = normal(384, 64), np.array([3, 383, 0])

    def network(ids):
        shared = pir.parameter("table", table)
        return ops.embedding(ids, shared) @ shared.T

    program = pir.trace(network, ids=pir.Input([None], "int64"))
    wide, narrow = tuned(program), tuned(program, weights=storage)
    assert stored_bytes(wide) == table.nbytes
    np.testing.assert_allclose(Model(wide)(ids)[0], exact := table[ids] @ table.T, 1e-4, 1e-4)
    assert stored_bytes(narrow) == table.size * bits / 8
    assert np.linalg.norm(Model(narrow)(ids)[0] - exact) < 1.2 / levels * np.linalg.norm(exact)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16, np.int8])
def test_narrow_weights_are_not_widened(dtype):
    w = (normal(DEPTH, 192) * 30).clip(-127, 127).astype(dtype)
    artifact = tuned(
        product_with(
            w, lambda w: w.astype("float32") * 0.5 if dtype is np.int8 else w.astype("float32")
        )
    )
    assert stored_bytes(artifact) < 1.1 * w.nbytes
    for x in normal(1, DEPTH), normal(13, DEPTH):
        expected = x @ w.astype(float) * (0.5 if dtype is np.int8 else 1)
        np.testing.assert_allclose(Model(artifact)(x)[0], expected, 1e-5, 1e-3)


@pytest.mark.parametrize("round_type", [0, 1])
def test_a_quantised_model_keeps_its_own_integers(round_type):
    levels = (normal(DEPTH, COLUMNS) * 40).clip(-127, 127).astype(np.int8)
    scales, x = abs(normal(COLUMNS)) + 1, normal(11, DEPTH)

    def network(x):
        def pair(name, scale):
            zero = pir.parameter(f"{name}.zero", np.zeros_like(scale))
            return pir.parameter(f"{name}.scale", scale), zero, zero, zero

        whole, by_column = pair("x", F32([2])), pair("w", scales)
        x = ops.quantize_linear(x, *whole, quant_axis=-1, round_type=round_type)
        w = ops.dequantize_linear(pir.parameter("w", levels), *by_column, quant_axis=1)
        return ops.dequantize_linear(x, *whole, quant_axis=-1) @ w

    program = pir.trace(network, x=pir.Input([None, DEPTH]))
    program.run_passes("pd-to-cinn,cinn-propagate-layout,cinn-quantize{always=true}")
    assert "accumulator = i32" in str(program) and "cinn.reduce_max" not in str(program)
    rounded = np.rint(x * F32(127 / 2)).clip(round_type - 128, 127) * 2 / 127
    np.testing.assert_allclose(
        Model(tuned(program))(x)[0], rounded @ (levels * scales / 127), 1e-4, 1e-4
    )


def test_avx512_widens_int4_by_a_lookup():
    program = product_with(normal(DEPTH, 64))
    artifact = tuned(program, target="cpu:x86-64-v4", weights="int4")
    listing = "".join(disassemble(artifact.library).values())
    assert "vperm" in listing
    assert "vcvtdq2ps" not in listing
