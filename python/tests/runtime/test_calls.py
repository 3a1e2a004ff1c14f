"""Arguments, results, failures, and the life of a model."""

import ctypes
import math
import os
import pickle
import random
import signal
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import pir
from pir.runtime import Model
from pir.runtime.artifact import DTYPES, RANDOM_KEY, Input, Output

X = np.arange(12, dtype=np.float32).reshape(4, 3)
Y = X * X


def test_inputs_go_by_position_or_name(model):
    add = model("add")
    for (result,) in (add(X, Y), add(X, y=Y), add(y=Y, x=X)):
        np.testing.assert_array_equal(result, X + 2 * Y, strict=True)


def test_any_text_names_an_input(artifact):
    inputs = (Input("self", "float32", ("n", 3)), Input("0", "float32", ("n", 3)))
    add = Model(artifact("add", inputs=inputs))
    np.testing.assert_array_equal(add(**{"0": Y, "self": X})[0], X + 2 * Y)
    assert add.profile(**{"0": Y, "self": X}).launches[0].count == 1


@pytest.mark.parametrize(
    "x",
    [
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X[::-1],
        X.astype(">f4"),
        np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(4, 3),
        np.frombuffer(X.tobytes(), np.float32).reshape(4, 3),
        np.broadcast_to(X[0], (4, 3)),
        X[:0],
    ],
    ids=["fortran", "strided", "reversed", "swapped", "unaligned", "frozen", "broadcast", "empty"],
)
def test_any_layout_works(model, x):
    y = Y[: len(x)]
    np.testing.assert_array_equal(model("add")(x, y)[0], x + 2 * y, strict=True)


@pytest.mark.parametrize("x", [np.float32(2.5), np.array(2.5, "f4"), np.array(2.5, ">f4")])
def test_rank_zero(model, x):
    np.testing.assert_array_equal(model("echo")(x)[0], np.array(2.5, "f4"), strict=True)


def test_bfloat16_travels_as_uint16(artifact):
    inputs = (Input("x", "bfloat16", (2,)),)
    echo = Model(artifact("echo", inputs=inputs, outputs=(Output("y", "uint32", 0),)))
    assert echo(np.uint16([1, 2]))[0] == 0x20001
    assert echo(np.array([1, 9, -2], ml_dtypes.bfloat16)[::2])[0] == 0xC000_3F80
    with pytest.raises(pir.Error, match=r"takes bfloat16 \(as uint16\)"):
        echo(np.float16([1, 2]))


@pytest.mark.parametrize(
    ("positional", "named", "message"),
    [
        ((X,), {}, "missing input 'y'; the model takes 'x', 'y'"),
        ((X, Y, Y), {}, "too many inputs: got 3"),
        ((X,), {"x": X}, "input 'x' is given twice"),
        ((X, Y), {"z": X}, "there is no input 'z'"),
        ((X, Y[0]), {}, r"'y' has shape \[3\], but the model takes \[n, 3\]: its rank must be 2"),
        ((X[:, :2], Y), {}, "input 'x' .* axis 1 must be 3"),
        ((X, Y[:2]), {}, "input 'y' .* axis 0 must be 4, like axis 0 of 'x'"),
        ((X.astype(float), Y), {}, "input 'x' has dtype float64, but the model takes float32"),
        ((X, Y.view(np.int32)), {}, "input 'y' has dtype int32"),
        ((np.broadcast_to(X[0], (2**31 - 1, 3)), Y), {}, "no size may exceed 2147483646"),
        (([[1], [2, 3]], Y), {}, "input 'x' is not an array"),
        ((None, Y), {}, "input 'x' has dtype object, but the model takes float32"),
        ((np.ones([1] * 40, "f4"), Y), {}, "input 'x' has rank 40, .* its rank must be 2"),
    ],
)
def test_wrong_inputs_are_refused(model, positional, named, message):
    with pytest.raises(pir.Error, match=message):
        model("add")(*positional, **named)


@pytest.mark.parametrize("option", ["threads", "memory_limit", "timeout"])
@pytest.mark.parametrize("value", [0, -1, "2", True, math.nan])
def test_wrong_options_are_refused(artifact, option, value):
    with pytest.raises(pir.Error, match=f"{option} must be a positive"):
        Model(artifact("add"), **{option: value})


@pytest.mark.parametrize("size", [1, 100_000])
def test_the_caller_owns_outputs(model, size):
    aliases, x = model("aliases"), np.arange(size)
    *outputs, (address,) = aliases(x)
    assert outputs[1].ctypes.data == address  # handed over, not copied
    later = aliases(x + 1)
    del aliases
    for i, output in enumerate(outputs):
        np.testing.assert_array_equal(output, x)
        assert not any(np.shares_memory(output, other) for other in [x, *later, *outputs[:i]])
        output[...] = -1


def test_a_view_keeps_its_output_alive(model):
    aliases, x = model("aliases"), np.arange(100_000)
    view = aliases(x)[1][::2]
    aliases(-x)
    np.testing.assert_array_equal(view, x[::2])


def test_read_extends_the_sign(model):
    inputs = [np.array([0, -(2 ** (n - 1))], f"int{n}") for n in (8, 16, 32, 64)]
    assert model("read_all")(*inputs)[0].tolist() == [-(2**7), -(2**15), -(2**31), -(2**63)]


@pytest.mark.parametrize("place", [0, 999])
def test_a_failed_check_gives_its_message_and_spoils_nothing(model, place):
    demand, x = model("demand"), np.arange(1000)
    with pytest.raises(pir.Error) as failure:
        demand(np.where(x == place, -5, x))
    assert str(failure.value) == f"{{x}} {{0!r}} %s: element {place} is -5"
    np.testing.assert_array_equal(demand(x)[0], x)


@pytest.mark.parametrize("declared", [[("float32", 1)], [("float64", 0)], [("float32", 0)] * 2, []])
def test_outputs_must_be_as_declared(artifact, declared):
    outputs = tuple(Output("y", dtype, rank) for dtype, rank in declared)
    with pytest.raises(pir.Error, match=r"does not produce output \d as declared"):
        Model(artifact("echo", outputs=outputs))(np.float32(1))


def test_a_timeout_stops_an_endless_loop(model):
    with pytest.raises(pir.Error, match=r"timeout of 0\.05 seconds"):
        model("repeat", timeout=0.05)([-1])


@pytest.mark.parametrize("threads, only_workers_linger", [(1, 0), (3, 0), (3, 1)])
def test_a_timeout_stops_a_kernel_midway(model, threads, only_workers_linger):
    linger = model("linger", threads, timeout=0.3)
    with pytest.raises(pir.Error, match="timeout"):
        linger([10**6, only_workers_linger])


@pytest.mark.parametrize(
    "name, long, short", [("repeat", [-1], [1]), ("linger", [10**6, 0], [5, 0])]
)
def test_ctrl_c_stops_a_loop_or_a_kernel(model, name, long, short):
    subject = model(name, timeout=30)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                subject(long)
            assert subject(short) == []
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_a_pickled_model_keeps_its_options(model):
    copy = pickle.loads(pickle.dumps(model("fill", threads=1, memory_limit=1000)))
    assert (copy.threads, copy([2], [1])[0].tolist()) == (1, [7, 7])
    with pytest.raises(pir.Error, match="limit of 1,000 bytes"):
        copy([2000], [1])


@pytest.mark.parametrize("seed", [0, 7, 2**32 - 1, 2**32, 2**64 - 1])
def test_a_seed_gives_the_keys_of_pythons_generator(artifact, seed):
    echo = Model(artifact("key", inputs=(RANDOM_KEY,)), seed=seed)
    series = random.Random(seed)
    assert all(echo()[0] == series.getrandbits(64) - 2**63 for _ in range(400))


def test_profile_counts_launches(model):
    profile = model("repeat").profile(times=[5])
    first, second = profile.launches
    assert (first.kernel, first.layers, first.count, first.seconds) == ("first", ("a", "b"), 0, 0)
    assert second.count == 5
    assert 0 < second.seconds <= profile.seconds


def test_weights_are_aligned_copies(artifact):
    weights = [np.arange(7).astype(dtype)[::2] for dtype in DTYPES.values()]
    expected = [weight.tobytes() for weight in weights]
    model = Model(artifact("weight_addresses", weights=tuple(weights)))
    for weight in weights:
        weight[...] = 0
    for address, data in zip(model(len(weights))[0].tolist(), expected, strict=True):
        assert address % 64 == 0
        assert ctypes.string_at(address, len(data)) == data


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"machine": "vax"}, "compiled for vax"),
        ({"cpu_features": ("avx4096",)}, r"this CPU lacks \(avx4096\)"),
        ({"library": b"not code"}, "cannot load the model's code"),
    ],
)
def test_code_that_cannot_run_here_is_refused(artifact, fields, message):
    with pytest.raises(pir.Error, match=message):
        Model(artifact("add", **fields))


def test_dropping_a_model_frees_its_code_and_files(model):
    def held():
        code = Path("/proc/self/maps").read_text().count("memfd:pir-model")
        return code, len(os.listdir("/proc/self/fd"))

    before = held()
    add = model("add", threads=4)
    add(np.ones((500, 3), "f4"), np.ones((500, 3), "f4"))
    assert held() > before
    del add
    assert held() <= before


def test_a_reused_descriptor_does_not_confuse_libraries(artifact):
    echo = artifact("echo")
    descriptor = os.memfd_create("other")
    os.write(descriptor, artifact("repeat").library)
    ctypes.CDLL(f"/proc/self/fd/{descriptor}")
    os.close(descriptor)
    assert Model(echo)(np.float32(0))[0] == 0


def test_a_saved_model_needs_only_numpy_and_exits_cleanly(model, tmp_path):
    model("add").save(tmp_path / "add.pirx")
    script = """
import sys, numpy
before = set(sys.modules)
import pir.runtime
model = pir.runtime.load(sys.argv[1])
x = numpy.ones((50000, 3), "f4")
kept = model(x, x)
print(kept[0].max(), *sorted(set(sys.modules) - before))
"""
    command = [sys.executable, "-c", script, tmp_path / "add.pirx"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    answer, *modules = done.stdout.split()
    assert (answer, done.stderr) == ("3.0", "")
    allowed = ("pir.runtime", "pir.errors", "pir._built", "numpy")
    foreign = {name for name in modules if name.split(".")[0] not in sys.stdlib_module_names}
    assert {name for name in foreign if not name.startswith(allowed)} == {"pir"}
