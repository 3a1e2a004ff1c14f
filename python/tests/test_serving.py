"""What `runtime/` checks with models written in C, with one that the compiler made."""

import itertools
import multiprocessing
import pickle
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pir

PIXELS = np.random.default_rng(0).standard_normal(3 * 3 * 200 * 200, np.float32)


def image(batch, height, width):
    return PIXELS[: batch * 3 * height * width].reshape(batch, 3, height, width)


def resident_kb():
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


@pytest.fixture(scope="module")
def model(small_model):
    return pir.compile(pir.load(small_model), threads=2)


def test_eight_threads_get_the_answers_of_one(model):
    images = [image(1 + size % 3, size, 203 - size) for size in range(3, 200, 5)]
    expected = list(map(model, images))
    with ThreadPoolExecutor(8) as threads:
        np.testing.assert_equal(list(threads.map(model, images * 5)), expected * 5)


def test_memory_is_flat_over_a_thousand_sizes(model):
    model(image(3, 200, 200))
    before = resident_kb()
    for height, width in itertools.product(range(3, 200, 5), range(3, 200, 8)):
        model(image(1 + width % 3, height, width))
    assert resident_kb() - before < 5 * 1024


def test_a_loop_that_never_ends_meets_a_limit():
    def double_for_ever(x):
        return pir.while_loop(lambda x: x.sum() >= 0, lambda x: [pir.ops.concat([x, x])], [x])

    program = pir.trace(double_for_ever, x=pir.Input([None], "float32"))
    model = pir.compile(program, memory_limit=1 << 20, timeout=0.5)
    with pytest.raises(pir.Error, match="memory limit of 1,048,576 bytes"):
        model(np.zeros(1, np.float32))
    with pytest.raises(pir.Error, match=r"timeout of 0\.5 seconds"):
        model(np.zeros(0, np.float32))
    assert model(np.float32([-1]))[0].tolist() == [-1]


def test_a_timeout_ends_a_loop_that_launches_no_kernel(tmp_path):
    (path := tmp_path / "spin.mlir").write_text("""
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %true = arith.constant true
  %y = scf.while (%a = %x) : (tensor<?xf32>) -> tensor<?xf32> {
    scf.condition(%true) %a : tensor<?xf32>
  } do {
  ^bb0(%b: tensor<?xf32>):
    scf.yield %b : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}""")
    with pytest.raises(pir.Error, match="timeout"):
        pir.compile(pir.load(path), timeout=0.05)(np.zeros(1, np.float32))


def test_a_timeout_stops_attention_midway():
    """The whole of it would take minutes."""

    def attend(x):
        return pir.ops.softmax(x @ x.mT, -1) @ x

    model = pir.compile(pir.trace(attend, x=pir.Input([1, "n", 16])), threads=1, timeout=0.1)
    with pytest.raises(pir.Error, match="timeout"):
        model(np.zeros((1, 500_000, 16), np.float32))


def test_a_model_travels_to_another_process(model):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_equal(pool.submit(model, image(2, 9, 7)).result(), model(image(2, 9, 7)))


def test_a_pickled_program_is_the_same(small_model):
    program = pir.load(small_model)
    copy = pickle.loads(pickle.dumps(program))
    assert str(copy) == str(program)
    np.testing.assert_equal(copy.weights, program.weights)


FORKING = """
import os, signal, sys, threading, time
import numpy as np, pir

def work():
    program = pir.load(sys.argv[1])
    return pir.compile(program)(np.ones((1, 3, 4, 4), "f"))[0].shape == (1, 200)

signal.alarm(200)
wait, go = os.pipe()
(thread := threading.Thread(target=lambda: print(work(), flush=True))).start()
children = []
while thread.is_alive():  # from the first import to the linker
    time.sleep(0.03)
    if (child := os.fork()) == 0:
        signal.alarm(200)
        if len(children) == 0:
            os._exit(not work())
        if len(children) % 8 == 0:  # an ordinary exit must not remove the parent's files
            sys.exit(not pir.load(sys.argv[1]))
        os.close(go)
        os.read(wait, 1)  # the parent must finish while its children live
        os._exit(0)
    children.append(child)
os.close(go)
print({os.waitpid(child, 0)[1] for child in children})
"""


def test_forking_while_another_thread_compiles(small_model, monkeypatch):
    monkeypatch.setenv("PIR_CACHE_MB", "0")
    command = [sys.executable, "-W", "ignore", "-c", FORKING, small_model]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True\n{0}\n", "")


def test_a_temporary_folder_without_room_is_an_error(monkeypatch):
    monkeypatch.setenv("PIR_CACHE_MB", "0")
    monkeypatch.setattr(tempfile, "tempdir", "/dev/full")
    with pytest.raises(pir.Error, match="needs room in a temporary folder"):
        pir.compile(pir.trace(lambda x: x, x=pir.Input([1])))
