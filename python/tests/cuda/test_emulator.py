"""Faults that are planted in the schedules, and that the emulator must report."""

import itertools

import numpy as np
import pytest

import pir
from pir.kernel.cuda import instructions, maps, thread
from pir.kernel.cuda.multipliers import TensorCores


def program(body, *shapes, dtype="f32"):
    types = [f"tensor<{'x'.join(map(str, shape))}x{dtype}>" for shape in shapes]
    text = f"func.func @main(%x: !a) -> !r {{\n{body}\nreturn %r : !r\n}}"
    aliases = "".join(f"!{name} = {type}\n" for name, type in zip("arsq", types, strict=False))
    x = np.random.default_rng(0).uniform(-1, 1, shapes[0]).astype(dtype.replace("f", "float"))
    return aliases + text, x


PRODUCT = "%r = pd.matmul %x, %x {transpose_y = true} : !a, !a -> !r"
ATTENTION = """
%s = pd.matmul %x, %x {transpose_y = true} : !a, !a -> !s
%p = pd.softmax %s : !s -> !s
%r = pd.matmul %p, %x : !s, !a -> !r"""
EXP = program("%r = pd.exp %x : !a -> !r", (1004,), (1004,))
KERNELS = {  # with the number of their barriers
    "rows": (program("%r = pd.softmax %x : !a -> !r", (3, 1024), (3, 1024)), 2),
    "transpose": (program("%r = pd.transpose %x {perm = [1, 0]} : !a -> !r", (9, 8), (8, 9)), 1),
    "product": (program(PRODUCT, (8, 80), (8, 8)), 3),
    "attention": (program(ATTENTION, (2, 40, 10), (2, 40, 10), (2, 40, 40)), 6),
}


@pytest.fixture
def run(parse, monkeypatch):
    monkeypatch.setenv("PIR_CACHE_MB", "0")
    return lambda text, x: pir.compile(parse(text), "cuda:emulate")(x)[0]


@pytest.mark.parametrize(
    "name, missing", [(name, i) for name, (_, count) in KERNELS.items() for i in range(count)]
)
def test_every_barrier_is_missed(name, missing, run, monkeypatch):
    barrier, serial = instructions.barrier, itertools.count()
    monkeypatch.setattr(instructions, "barrier", lambda: next(serial) == missing or barrier())
    causes = "no barrier between|nothing has written|a copy to it is under way"
    with pytest.raises(pir.Error, match=rf"kernel {name}0.*thread \d+ of block \d+.*({causes})"):
        run(*KERNELS[name][0])


def test_a_missing_wait(run, monkeypatch):
    monkeypatch.setattr(instructions, "await_copies", lambda **_: None)
    with pytest.raises(pir.Error, match="reads shared memory while a copy to it is under way"):
        run(*KERNELS["product"][0])


def test_an_index_past_the_end(run, monkeypatch):
    bounded = thread.Thread.bounded
    monkeypatch.setattr(thread.Thread, "bounded", lambda self, i, n: bounded(self, i + 1, n))
    message = (
        "thread 250 of block 0 reads out of bounds: 16 bytes at 4016 in a global array of 4016"
    )
    with pytest.raises(pir.Error, match=message):
        run(*EXP)


def test_a_shared_array_that_is_too_short(run, monkeypatch):
    allocate = thread.Thread.allocate_shared
    monkeypatch.setattr(thread.Thread, "allocate_shared", lambda t, n, of: allocate(t, n - 1, of))
    with pytest.raises(pir.Error, match=r"writes out of bounds.*in a shared array of 28"):
        run(*KERNELS["rows"][0])


def test_a_vector_that_is_not_aligned(run, monkeypatch):
    monkeypatch.setattr("pir.kernel.cuda.memory.aligned_lanes", lambda most, *_: most)
    cut = "%r = cinn.slice %x starts [1] shape [8] {steps = [1]} : !a -> !r"
    with pytest.raises(pir.Error, match="reads 16 bytes of global memory that are not aligned"):
        run(*program(cut, (99,), (8,)))


def test_a_barrier_that_some_threads_skip(run, monkeypatch):
    monkeypatch.setattr(thread.Thread, "store", lambda *_: instructions.barrier())
    with pytest.raises(pir.Error, match="does not reach the same barrier"):
        run(*EXP)


def test_elements_that_no_thread_writes_are_nan(run, monkeypatch):
    monkeypatch.setattr(maps, "ceildiv", lambda *_: 1)
    monkeypatch.setattr(maps, "THREADS", 32)
    assert np.isnan(run(*EXP)).sum() == 1004 - 32 * 4


def test_a_wrong_fragment_gives_a_wrong_product(run, monkeypatch):
    text, x = program(PRODUCT, (16, 32), (16, 16), dtype="f16")
    expected = x.astype(float) @ x.T
    np.testing.assert_allclose(run(text, x), expected, atol=1e-2)
    fragment = TensorCores._fragment
    monkeypatch.setattr(TensorCores, "_fragment", lambda *args, lines_first: fragment(*args, True))
    assert np.abs(run(text, x) - expected).max() > 1
