"""The schedules that decoding text needs, against their definitions in NumPy."""

import random

import numpy as np
import pytest

import pir
from pir import ops
from pir.contract.targets import extended_target
from pir.kernel.cpu import few_rows, nibble_products

from ..random_graphs import guarded
from .test_low_precision import F32, normal, on_grid
from .test_narrow_weights import stored_bytes, tuned


def counting(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(original(*given)))
    return calls


@pytest.mark.parametrize("dtype, depth", [("float32", 16), ("float16", 48)])
def test_a_few_queries_attend_to_a_long_cache(dtype, depth, monkeypatch):
    def attend(queries, keys, values):
        return ops.softmax(queries @ keys.astype(F32).mT) @ values.astype(F32)

    cache, emitted = pir.Input([2, "length", depth], dtype), counting(monkeypatch, few_rows, "emit")
    queries = pir.Input([2, "rows", depth])
    artifact = tuned(pir.trace(attend, queries=queries, keys=cache, values=cache))
    assert len(emitted) == 2
    for rows, length in [(1, 1), (3, 37), (8, 64), (9, 21), (2, 4200)]:
        q = normal(2, rows, depth) / 2
        k, v = (normal(2, length, depth, seed=seed).astype(dtype) for seed in (1, 2))
        shares = np.exp(q.astype(float) @ k.mT)
        (out,) = guarded.run(artifact, [q, k, v], threads=2, at_end=True)
        np.testing.assert_allclose(out, shares / shares.sum(-1, keepdims=True) @ v, atol=1e-5)


def in_nibbles(w, largest):
    groups = w.reshape(-1, 32, w.shape[1])
    ideal = np.take_along_axis(groups, abs(groups).argmax(1, keepdims=True), 1) / F32(-8)
    steps = abs(ideal).max(0) / F32(largest)
    scales = np.sign(ideal) * np.ceil(abs(ideal) / steps - F32(0.25)).clip(1) * steps
    return (np.rint(groups / scales).clip(-8, 7) * scales.astype(float)).reshape(w.shape)


@pytest.mark.parametrize("seed, cpu", [(0, "native"), (1, "x86-64-v3")])
def test_int8_products_with_weights_of_four_bits(seed, cpu, monkeypatch):
    target, choose = extended_target(cpu), random.Random(seed)
    if target.machine != extended_target("native").machine:
        pytest.skip("needs x86-64")
    depth, columns = 32 * choose.randint(8, 12), choose.randint(200, 300)
    w = normal(depth, columns) * np.repeat(abs(normal(depth // 32, columns)), 32, 0)
    program = pir.trace(lambda x: x @ pir.parameter("w", w), x=pir.Input([None, depth]))
    quantize = f"cinn-quantize{{precision=int8 weights=int4 cpu={cpu} always=true}}"
    program.run_passes(f"pd-to-cinn,{quantize}")
    emitted = counting(monkeypatch, nibble_products.NibbleProduct, "emit")
    artifact, plain = tuned(program, target=f"cpu:{cpu}"), pir.compile(program, optimize=False)
    assert emitted and stored_bytes(artifact) < w.size * 5.5 / 8
    rounded = in_nibbles(w, 8 if target.microkernels_for("int8")[0].pairs else 15)
    for rows in (1, 2, 3, 29):
        expected = on_grid(x := normal(rows, depth), 1) @ rounded
        for (out,) in (guarded.run(artifact, [x], threads=2, at_end=True), plain(x)):
            np.testing.assert_allclose(out, expected, rtol=1e-5, atol=1e-4)


def test_a_narrow_table_is_not_widened_whole_for_a_norm():
    table, tokens = normal(4096, 64), np.int64([5, 4095])

    def embed(tokens):
        rows = pir.parameter("table", table)[tokens]
        return rows / abs(rows).sum(-1, keepdims=True)

    program = pir.trace(embed, tokens=tokens)
    (out,) = pir.compile(program, weights="int8", memory_limit=table.nbytes // 4)(tokens)
    expected = table[tokens] / abs(table[tokens]).sum(-1, keepdims=True)
    np.testing.assert_allclose(out, expected, atol=1e-3)
