"""Kernels are compiled one by one, by several processes, and cached by their content."""

import logging
import multiprocessing
import os
import signal
import time

import numpy as np
import pytest

import pir
from pir import ops
from pir.driver import compiler, units, workers
from pir.driver.compiler import build_artifact

X = np.random.default_rng(0).standard_normal((5, 8), "float32")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PIR_CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.fixture
def compiled(monkeypatch):
    """Gets an item for each kernel that is compiled, all of them in this process."""
    found, compile = [], units._compile
    monkeypatch.setattr(compiler, "usable_cores", lambda: 1)
    monkeypatch.setattr(units, "_compile", lambda *args: found.append(1) or compile(*args))
    return found


def layers(widths, seed=0):
    """A program with a kernel for each layer, and its answer for X."""
    rng, pairs = np.random.default_rng(seed), zip((8, *widths), widths, strict=False)
    weights = [rng.standard_normal(pair, "float32") / 3 for pair in pairs]

    def network(x):
        outputs = []
        for number, weight in enumerate(weights):
            outputs.append(x := ops.tanh(x @ pir.parameter(f"w{number}", weight)))
            x = ops.flip(x, [0])  # which keeps the layers from fusing
        return outputs[-1]

    expected = X[::-1]
    for weight in weights:
        expected = np.tanh(expected[::-1] @ weight)
    return pir.trace(network, x=pir.Input([None, 8])), expected


def check(program, expected):
    np.testing.assert_allclose(pir.compile(program)(X)[0], expected, atol=1e-5)


def test_other_weights_and_metadata_compile_no_kernel(compiled):
    check(*layers([9, 10]))
    assert len(compiled) == 2
    program, expected = layers([9, 10], seed=1)
    check(program, expected)
    program.metadata = {"threshold": "0.3"}
    assert pir.compile(program).metadata == {"threshold": "0.3"}
    assert len(compiled) == 2


def test_another_program_compiles_only_its_new_kernels(compiled):
    check(*layers([9, 8, 10]))
    compiled.clear()
    check(*layers([11, 8, 9, 8, 10]))  # the last two are known, under other numbers
    assert len(compiled) == 3


def test_each_target_and_path_has_kernels_of_its_own(compiled):
    program = pir.trace(lambda x: x * x, x=pir.Input([None]))
    for target, optimize in ("cpu:x86-64", True), ("cpu:x86-64-v3", True), ("cpu:x86-64", False):
        build_artifact(program, target, optimize=optimize)
    assert len(compiled) == 3


def test_a_damaged_kernel_is_compiled_again(folder, compiled):
    check(*layers([9]))
    (entry,) = folder.glob("kernels/*")
    entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    check(*layers([9], seed=1))
    assert len(compiled) == 2


def test_a_cached_kernel_fails_with_its_own_message():
    def gather(x, i):
        return ops.gather(x, i)

    def divide_first(x, i):
        return ops.cumsum(i // i, 0), ops.gather(x, i)

    specs = {"x": pir.Input([None]), "i": pir.Input([None], "int64")}
    messages = []
    for function in gather, divide_first:
        with pytest.raises(pir.Error) as failure:
            pir.compile(pir.trace(function, **specs))(X[0], np.array([100]))
        messages.append(str(failure.value))
    assert all("index" in message and "zero" not in message for message in messages), messages


def test_helpers_give_the_code_of_one_process(monkeypatch):
    program, expected = layers(range(9, 13))
    monkeypatch.setattr(units, "_KERNELS_PER_HELPER", 1)
    libraries = []
    for cores in 1, 3:
        monkeypatch.setattr(compiler, "usable_cores", lambda cores=cores: cores)
        libraries.append(build_artifact(program, reuse=False).library)
    assert libraries[0] == libraries[1]
    check(program, expected)


def test_weights_packed_for_another_family_get_a_warning(caplog):
    program, expected = layers([40])
    program.run_passes("cinn-pipeline{cpu=x86-64-v4}")
    with caplog.at_level(logging.WARNING, "pir.schedule"):
        build_artifact(program, "cpu:x86-64-v4")
        assert not caplog.messages
        build_artifact(program, "cpu:x86-64-v3")
    (message,) = caplog.messages
    assert "packed for x86-64-v4" in message
    check(program, expected)


def in_helpers(act):
    """The results of jobs that call `act` if a helper runs them, once a helper has begun one."""
    parent, begun = os.getpid(), multiprocessing.Event()

    def job(number):
        if os.getpid() != parent:
            begun.set()
            act()
        return number, os.getpid() != parent

    with workers.started([lambda n=n: job(n) for n in range(4)], helpers=2) as finish:
        assert begun.wait(60)
        return finish()


def test_results_keep_the_order_of_the_jobs():
    numbers, by_helper = zip(*in_helpers(lambda: None), strict=True)
    assert numbers == (0, 1, 2, 3) and any(by_helper)


@pytest.mark.parametrize("act", [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGKILL)])
def test_what_a_helper_fails_at_is_done_again(act):
    assert in_helpers(act) == [(number, False) for number in range(4)]


def test_an_interrupt_ends_the_helpers():
    child = multiprocessing.SimpleQueue()

    def job():
        child.put(os.getpid())
        time.sleep(600)

    with pytest.raises(KeyboardInterrupt), workers.started([job], helpers=1):
        pid = child.get()
        raise KeyboardInterrupt
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
