"""The `.pirx` file. The layout used here is the one in `docs/pirx.md`."""

import ctypes
import dataclasses
import gc
import json
import os
import re
import shutil
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import pir
from pir.runtime import Model, load, pirx
from pir.runtime.artifact import DTYPES

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "int8"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=1), inner),
    max_leaves=4,
)


@pytest.fixture
def saved(artifact, tmp_path):
    path = tmp_path / "модель {0}.pirx"
    Model(artifact("add", weights=(np.arange(5.0),), metadata={"字典": "a\n\0"})).save(path)
    return path


def split(data):
    header_bytes, library_bytes, weight_bytes = struct.unpack_from("<QQQ", data, 16)
    library = data[40 + header_bytes :][:library_bytes]
    return data[40 : 40 + header_bytes], library, data[len(data) - weight_bytes :]


def join(header, library, weights):
    body = struct.pack("<QQQ", len(header), len(library), len(weights)) + header + library
    body += bytes(-(16 + len(body)) % 4096) + weights
    return b"\x89PIRX\r\n\x1a" + struct.pack("<II", 2, zlib.crc32(body)) + body


def refuses(path, data, message):
    path.write_bytes(data)
    for map_weights in (False, True):
        with pytest.raises(pir.Error, match=f"^{re.escape(str(path))}: .*{message}"):
            load(path, map_weights=map_weights)


def test_a_loaded_model_no_longer_needs_its_file(saved):
    original, model = saved.read_bytes(), load(saved, threads=1)
    saved.write_bytes(b"")
    x = np.ones((2, 3), np.float32)
    np.testing.assert_array_equal(model(x, x)[0], 3 * x)
    assert model.metadata == {"字典": "a\n\0"}
    model.save(saved)
    assert saved.read_bytes() == original


def test_mapped_weights_take_no_memory_and_outlive_a_new_save(artifact, tmp_path, resident_mb):
    path, weight = tmp_path / "a.pirx", np.arange(4 << 20)
    pirx.write(path, artifact("weight_addresses", weights=(np.ones(3), weight)), durable=False)
    before = resident_mb()
    model = load(path, map_weights=True)
    assert resident_mb() - before < 4
    Model(artifact("add")).save(path)
    (addresses,) = model(2)
    assert addresses[1] % 64 == 0
    assert ctypes.string_at(int(addresses[1]), weight.nbytes) == weight.tobytes()


def test_copying_over_the_file_leaves_the_weights_alone(artifact, tmp_path):
    old, new, weight = tmp_path / "old.pirx", tmp_path / "new.pirx", np.arange(5000)
    for path, weights in ((old, (weight,)), (new, (-weight,))):
        pirx.write(path, artifact("weight_addresses", weights=weights), durable=False)
    model = load(old)
    shutil.copyfile(new, old)
    assert ctypes.string_at(int(model(1)[0][0]), weight.nbytes) == weight.tobytes()


@pytest.mark.parametrize("map_weights", [False, True])
def test_loaded_models_hold_no_descriptors(artifact, saved, tmp_path, map_weights):
    """Each reuses the descriptor of the one before it, and must still get its own code."""
    pirx.write(tmp_path / "echo.pirx", artifact("echo"), durable=False)
    gc.collect()
    before, paths = os.listdir("/proc/self/fd"), [saved, tmp_path / "echo.pirx"] * 20
    models = [load(path, map_weights=map_weights) for path in paths]
    assert os.listdir("/proc/self/fd") == before
    x = np.ones((1, 3), np.float32)
    assert all(add(x, x)[0].max() == 3 for add in models[::2])
    assert all(echo(x[0, 0])[0] == 1 for echo in models[1::2])


def test_the_layout_is_as_documented(saved):
    header, library, weights = split(saved.read_bytes())
    assert join(header, library, weights) == saved.read_bytes()
    assert json.loads(header)["weights"] == [{"dtype": "float64", "shape": [5]}]
    assert weights == np.arange(5.0).tobytes() + bytes(24)


def test_artifacts_survive_a_round_trip(artifact, tmp_path):
    shapes = arrays.array_shapes(min_dims=0, min_side=0)

    @settings(max_examples=40, deadline=None, derandomize=True)
    @given(st.lists(arrays.arrays(st.sampled_from(list(DTYPES.values())), shapes)), st.text())
    def check(weights, text):
        written = artifact("add", weights=tuple(w.T for w in weights), metadata={text: text})
        pirx.write(tmp_path / "a.pirx", written, durable=False)
        read = pirx.read(tmp_path / "a.pirx")
        assert vars(read) | {"weights": ()} == vars(written) | {"weights": ()}
        for actual, expected in zip(read.weights, written.weights, strict=True):
            np.testing.assert_array_equal(actual, expected, strict=True)

    check()


def test_loading_keeps_one_copy_of_the_weights(artifact, tmp_path):
    pirx.write(tmp_path / "a.pirx", artifact("weight_addresses", weights=(np.arange(100_000),)))
    read = pirx.read(tmp_path / "a.pirx")
    assert Model(read)(1)[0][0] == read.weights[0].ctypes.data
    np.testing.assert_array_equal(read.weights[0], np.arange(100_000))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b'{"base_code": {}}', "JSON"),
        (b"PK\3\4" * 50, r"not a \.pirx file"),
        (b"\x89PIRX\r\n\x1a" + struct.pack("<IIQQQ", 3, 0, 0, 0, 0), "version 3.*upgrade"),
        (b"\x89PIRX\r\n\x1a" + struct.pack("<IIQQQ", 1, 0, 0, 0, 2**63), "cut short"),
        (join(b"[" * 100_000, b"", b""), "header is invalid: it nests more than 16 deep"),
        (join(b"\xff", b"", b""), "header is invalid: it is not JSON"),
        (join(b"1e999", b"", b""), "header is invalid: a number is too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_foreign_files_are_named(tmp_path, data, message):
    refuses(tmp_path / "a.pirx", data, message)


def test_cuts_and_damage_are_found(saved):
    data = saved.read_bytes()
    refuses(saved, data + b"\0", "damaged")
    for place in [*range(1, 48), *range(48, len(data), 997), len(data) - 1]:
        refuses(saved, data[:place], "cut short")
        flipped = data[:place] + bytes([data[place] ^ 16]) + data[place + 1 :]
        refuses(saved, flipped, "damaged" if place >= 40 else "")


def test_any_header_loads_or_is_an_error(saved):
    text, library, weights = split(saved.read_bytes())

    @settings(max_examples=200, deadline=None, derandomize=True)
    @given(st.lists(st.integers(0, 7), min_size=1, max_size=6), JSON)
    def check(route, value):
        node = header = json.loads(text)
        for step in route:
            if isinstance(node, dict | list) and node:
                keys = list(node) if isinstance(node, dict) else range(len(node))
                parent, key = node, keys[step % len(keys)]
                node = parent[key]
        parent[key] = value
        saved.write_bytes(join(json.dumps(header).encode(), library, weights))
        try:
            outcome = load(saved).inputs
        except pir.Error as error:
            assert str(error).startswith(str(saved))
        else:
            assert json.loads(json.dumps([*map(dataclasses.asdict, outcome)])) == header["inputs"]

    check()


@pytest.mark.parametrize(
    "changes, variant_changes, message",
    [
        ({"colour": 1}, {}, "header has the unknown key 'colour'"),
        ({"variants": []}, {}, "variants do not add up"),
        ({"weights": []}, {}, "weights do not add up to the 64 bytes"),
        ({"weights": [{"dtype": "int8", "shape": [2**40] * 2}]}, {}, "a weight is too large"),
        ({"updated": ["x", "x"]}, {}, "updates an input twice"),
        ({"rank": 1}, {}, "no rank 1 among 1"),
        ({"metadata": {"a": 1}}, {}, "header.metadata has the wrong form"),
        ({}, {"code_bytes": 1}, "variants do not add up"),
        ({}, {"weights": [1]}, "header.variants.weights is not between 0 and 0"),
        ({}, {"weights": [0, 0]}, "first variant does not read the first weights"),
        ({}, {"weights": [{"source": 0, "panels": 1, "width": 5}]}, "has no panels"),
    ],
)
def test_a_wrong_header_is_named(saved, changes, variant_changes, message):
    text, library, weights = split(saved.read_bytes())
    header = json.loads(text)
    header["variants"][0] |= variant_changes
    refuses(saved, join(json.dumps(header | changes).encode(), library, weights), message)


def test_text_that_is_not_unicode_is_refused(artifact):
    with pytest.raises(pir.Error, match=r"must be Unicode, unlike .*\\udc80"):
        Model(artifact("add", metadata={"name": "\udc80"}))


def test_what_is_not_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in [("absent", "No such file"), ("pipe", "regular file"), ("", "regular")]:
        with pytest.raises(pir.Error, match=f"cannot read .*{name}: .*{message}"):
            load(tmp_path / name)
    for path in (None, 0, "a\0b"):
        with pytest.raises(pir.Error, match="expected a path"):
            load(path)


def test_a_file_for_another_cpu_is_named(artifact, tmp_path):
    pirx.write(tmp_path / "a.pirx", artifact("add", cpu_features=("avx4096",)))
    refuses(tmp_path / "a.pirx", (tmp_path / "a.pirx").read_bytes(), "avx4096")
