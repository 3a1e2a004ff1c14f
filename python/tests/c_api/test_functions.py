"""The functions of `pir.h`."""

import ctypes
import math
import random
import re
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_void_p

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pir
from pir import ops
from pir.ir.tools import LLVM_TOOLS, run_tool

from . import client
from .client import Failure, Model, Tensor, library, tensor

F32 = np.float32
TABLE = np.arange(12, dtype=F32).reshape(4, 3)
X, IDS = np.ones((2, 3), F32), np.array([3, 0])


def saved(folder, function, metadata=(), options=(), **inputs):
    program = pir.trace(function, **inputs)
    program.metadata.update(metadata)
    pir.compile(program, **dict(options)).save(folder / "модель.pirx")
    return folder / "модель.pirx"


@pytest.fixture(scope="module", params=["cpu", "cuda:emulate"])
def path(request, tmp_path_factory):
    def lookup(x, ids):
        rows = x + ops.embedding(ids, pir.parameter("table", TABLE))
        return {"rows": rows, "sums": rows.sum(1)}

    inputs = {"x": pir.Input(["n", 3]), "ids": pir.Input(["n"], "int64")}
    options = {"target": request.param}
    return saved(tmp_path_factory.mktemp("c"), lookup, {"字典": "a\n\0b"}, options, **inputs)


def fails(kind, message):
    return pytest.raises(Failure, match=message, check=lambda failure: failure.kind == kind)


@pytest.mark.parametrize("way", ["copied", "mapped", "from memory"])
def test_a_model_runs(path, way):
    model = Model(path.read_bytes() if way == "from memory" else path, map_weights=way == "mapped")
    rows, sums = model(X, IDS)
    np.testing.assert_array_equal(rows, X + TABLE[IDS], strict=True)
    np.testing.assert_array_equal(sums, rows.sum(1), strict=True)
    assert model(tensor(X[:0], data=None), tensor(IDS[:0], data=None))[0].shape == (0, 3)


def test_a_model_describes_itself(path):
    model = Model(path, threads=1)
    inputs = [
        (x.name, client.DTYPES[x.dtype], x.shape[: x.rank], x.size_names[: x.rank], x.is_updated)
        for x in model.listed("input")
    ]
    assert inputs == [
        (b"x", "float32", [-1, 3], [b"n", None], 0),
        (b"ids", "int64", [-1], [b"n"], 0),
    ]
    assert [(x.name, x.rank) for x in model.listed("output")] == [(b"rows", 2), (b"sums", 1)]
    (entry,) = model.listed("metadata")
    assert ctypes.string_at(entry.key, entry.key_bytes + 1) == "字典\0".encode()
    assert ctypes.string_at(entry.value, entry.value_bytes + 1) == b"a\n\0b\0"
    assert library().pir_threads(model.handle) == 1
    assert library().pir_cpu(model.handle).decode() == pir.runtime.load(path).cpu


def test_threads_are_capped_by_the_cores(path):
    for model in Model(path), Model(path, threads=10**6):
        assert library().pir_threads(model.handle) == pir.runtime.load(path).threads


def test_dtypes_keep_their_numbers():
    for code, name in enumerate([*client.DTYPES, None]):
        size = np.dtype(name.replace("bfloat", "float")).itemsize if name else 0
        assert library().pir_dtype_name(code) == (name and name.encode())
        assert library().pir_dtype_bytes(code) == size


def test_outputs_go_to_the_callers_buffers_if_they_fit(path):
    model, rows, sums = Model(path), np.zeros(8, F32), np.zeros(1, F32)
    outputs = (Tensor * 2)(Tensor(), tensor(sums))
    with fails(client.ARGUMENT, "output 'sums' takes 8 bytes, but its buffer has 4"):
        model.run([tensor(X), tensor(IDS)], outputs)
    assert (outputs[0].data, outputs[1].shape[: outputs[1].rank], sums[0]) == (None, [2], 0)

    outputs = (Tensor * 2)(tensor(rows), tensor(sums := np.zeros(2, F32)))
    model.run([tensor(X), tensor(IDS)], outputs)
    assert (rows.tolist(), sums.tolist()) == ([10, 11, 12, 1, 2, 3, 0, 0], [33, 6])
    assert (outputs[0].bytes, outputs[0].shape[: outputs[0].rank]) == (32, [2, 3])


@pytest.mark.parametrize(
    "x, ids",
    [
        (X[:, :1].copy(), IDS),
        (X[0], IDS),
        (X, IDS[:1]),
        (X.astype(np.float64), IDS),
        (X, IDS.astype(np.int32)),
        (X, IDS + 1),
    ],
    ids=["channels", "rank", "unequal", "float64", "int32", "index"],
)
def test_wrong_inputs_get_pythons_errors(path, x, ids):
    with pytest.raises(pir.Error) as expected:
        pir.runtime.load(path)(x, ids)
    kind = client.RUN if ids.max() > 3 else client.ARGUMENT
    with fails(kind, f"^{re.escape(str(expected.value))}$"):
        Model(path)(x, ids)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"bytes": 23}, r"'x' has shape \[2, 3\], which takes 24 bytes, but its buffer has 23"),
        ({"data": None}, "but its buffer has 0"),
        ({"data": X.ctypes.data + 1}, "'x' is not aligned to 4 bytes"),
        ({"dtype": 99}, "the unknown dtype 99"),
        ({"rank": 2**30}, "has rank 1073741824, .* its rank must be 2"),
        ({"rank": -1}, "has rank -1"),
        ({"shape": (-2, 3)}, "no size may be negative"),
    ],
)
def test_what_only_c_can_get_wrong_is_refused(path, changes, message):
    with fails(client.ARGUMENT, message):
        Model(path)(tensor(X, **changes), IDS)


def test_no_description_makes_a_call_leave_its_buffers(path):
    model, sizes = Model(path), st.integers(-1, 4) | st.sampled_from([2**31, 2**62, -(2**63)])

    @settings(max_examples=200, deadline=None, derandomize=True)
    @given(st.lists(sizes, min_size=1, max_size=3), sizes, st.sampled_from([0, 5, 12, 12, 13]))
    def check(shape, count, dtype):
        x = tensor(X, shape=tuple(shape), rank=len(shape), dtype=dtype)
        is_valid = shape == [count, 3] and 0 <= count <= 2 and dtype == 12
        try:
            rows, _ = model(x, tensor(IDS, shape=(count,)))
        except Failure as failure:
            assert failure.kind == client.ARGUMENT and not is_valid
        else:
            assert is_valid and (rows == (X + TABLE[IDS])[:count]).all()

    check()


def test_counts_and_null_pointers_are_checked(path):
    model, c, handle = Model(path), library(), c_void_p(1)
    with fails(client.ARGUMENT, "got 1 inputs, but the model takes 'x', 'ids'"):
        model(X)
    with fails(client.ARGUMENT, "got room for 1 outputs, but the model gives 2"):
        model.run([tensor(X), tensor(IDS)], (Tensor * 1)())
    for error in (
        c.pir_run(None, None, 0, None, 0),
        c.pir_run(model.handle, None, 2, None, 2),
        c.pir_load(None, None, byref(handle)),
        c.pir_load(bytes(path), None, None),
        c.pir_load_memory(None, 5, None, byref(handle)),
    ):
        with fails(client.ARGUMENT, "is null|got 0 inputs"):
            client.check(error)
    assert not (handle or c.pir_input(None, 0) or c.pir_output_count(None) or c.pir_cpu(None))
    for free in c.pir_error_free, c.pir_model_free, c.pir_buffer_free, c.pir_release_memory:
        free(None)


@pytest.mark.parametrize(
    "options",
    [{"threads": -1}, {"memory_limit": -1}, {"timeout": math.nan}, {"struct_bytes": 0}],
    ids=str,
)
def test_wrong_options_are_refused(path, options):
    with fails(client.ARGUMENT, *options):
        Model(path, **options)


def test_options_of_a_newer_header_are_taken_only_if_unset(path):
    newer, handle = (ctypes.c_int64 * 16)(16 * 8), c_void_p()
    client.check(library().pir_load(bytes(path), newer, byref(handle)))
    library().pir_model_free(handle)
    newer[15] = 1
    with fails(client.UNSUPPORTED, "upgrade"):
        client.check(library().pir_load(bytes(path), newer, byref(handle)))


def test_cut_and_damaged_files_get_pythons_errors(path, tmp_path):
    data, broken = path.read_bytes(), tmp_path / "broken.pirx"
    for place in [*range(0, 44, 3), *random.Random(0).sample(range(len(data)), 20)]:
        for contents in data[:place], data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]:
            broken.write_bytes(contents)
            with pytest.raises(pir.Error) as expected:
                pir.runtime.load(broken)
            cause = re.escape(str(expected.value).removeprefix(str(broken)))
            kind = client.UNSUPPORTED if "version" in cause else client.FILE
            with fails(kind, f"^{re.escape(str(broken))}{cause}$"):
                Model(broken)
            with fails(kind, f"^the model in memory{cause}$"):
                Model(contents)


def test_limits_stop_a_call_and_spoil_nothing(tmp_path):
    def count(n):
        (i,) = pir.while_loop(lambda i: i != n, lambda i: [i + 1], [n * 0])
        return ops.arange(n * 0, i, n * 0 + 1, "int64")

    model = Model(saved(tmp_path, count, n=pir.Input([], "int64")), timeout=0.2, memory_limit=4096)
    with fails(client.TIMEOUT, r"timeout of 0\.2 seconds"):
        model(np.array(-1))
    with fails(client.MEMORY, "limit of 4,096 bytes"):
        model(np.array(600))
    library().pir_release_memory(model.handle)
    assert model(np.array(3))[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("target", ["cpu", "cuda:emulate"])
def test_an_input_is_updated_in_place(target, tmp_path):
    path = saved(
        tmp_path,
        lambda total, x: {"new": total + x, "old": total.sum()},
        options={"target": target, "updates": {"total": "new"}},
        total=pir.Input([3]),
        x=pir.Input([3]),
    )
    model, memory = Model(path), np.arange(6, dtype=F32)
    assert [each.is_updated for each in model.listed("input")] == [1, 0]
    assert [each.name for each in model.listed("output")] == [b"old"]
    assert [model(memory[:3], memory[3:])[0] for _ in range(2)] == [3, 15]
    with fails(client.ARGUMENT, "'total' and 'x' overlap"):
        model(memory[:3], memory[2:5])
    assert memory.tolist() == [6, 9, 12, 3, 4, 5]


def test_a_seed_gives_pythons_draws(tmp_path):
    path = saved(tmp_path, lambda x: ops.bernoulli(x), x=pir.Input([64]))
    chances = np.full(64, 0.5, F32)

    def draws(model):
        return [model(chances)[0].tobytes() for _ in range(3)]

    seeded = draws(Model(path, seed=0, has_seed=1))
    assert seeded == draws(pir.runtime.load(path, seed=0))
    assert len({*seeded, *draws(Model(path)), *draws(Model(path))}) == 9


def test_threads_share_a_model(path):
    model = Model(path)

    def work(seed):
        generator = np.random.default_rng(seed)
        for _ in range(100):
            ids = generator.integers(4, size=generator.integers(5000))
            x = generator.random((len(ids), 3), F32)
            assert np.array_equal(model(x, ids)[0], x + TABLE[ids])
            with fails(client.ARGUMENT, f"must be {len(ids)},"):
                model(x, np.append(ids, 0))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


def test_the_library_needs_only_libc_and_shows_only_its_header():
    command = LLVM_TOOLS / "llvm-readelf", "--dynamic", "--dyn-syms", "--wide"
    listing = run_tool([*command, client.prefix() / "lib/libpir.so.1"]).stdout.decode()
    for needed in re.findall(r"NEEDED.*\[(.*)\]", listing):
        assert re.match(r"(libc|libm|libdl|libpthread|ld-linux.*)\.so", needed)
    exported = dict(re.findall(r"(?m)(?<!UND) (\w+)@@(\w+)$", listing))
    header = (client.prefix() / "include/pir.h").read_text()
    public = {name for name, version in exported.items() if version == "PIR_1"} - {"PIR_1"}
    assert public == set(re.findall(r"(pir_\w+)\(", header))
    assert library().pir_abi_version() == 1
