"""The weights that the variants of one file share."""

import ctypes
import dataclasses

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pir.driver import variants
from pir.runtime import pirx
from pir.runtime.artifact import Repacked

from ..c_api import client


def test_weights_come_back_in_any_panels(artifact, tmp_path):
    def packed(matrix, width):
        padded = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % width)])
        return padded.reshape(len(matrix), -1, width).transpose(1, 0, 2)

    sizes = st.integers(1, 40)

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(sizes, sizes, sizes, sizes, st.sampled_from(["int8", "float32"]), st.integers(0, 40))
    def check(rows, columns, width, other_width, dtype, first_zero):
        matrix = np.random.default_rng(rows).integers(1, 99, (rows, columns)).astype(dtype)
        matrix[:, first_zero:] = 0
        wanted = packed(matrix, other_width), matrix[0] + 1, packed(matrix + 1, width)
        first = artifact("weight_addresses", weights=(packed(matrix, width),), cpu="first")
        second = dataclasses.replace(first, weights=wanted, cpu="second")
        pirx.write(tmp_path / "a.pirx", both := variants.joined([first, second]), durable=False)
        assert isinstance(both.fallbacks[0].weights[0], int if width == other_width else Repacked)
        model = client.Model(tmp_path / "a.pirx", cpu=b"second")
        for address, weight in zip(model(np.array(3))[0].tolist(), wanted, strict=True):
            assert address % 64 == 0
            assert ctypes.string_at(address, weight.nbytes) == weight.tobytes()

    check()


def test_of_variants_with_one_name_the_first_stays(artifact):
    first, second = artifact("add", cpu="same"), artifact("echo", cpu="same")
    assert variants.joined([first, second]) is first


def test_c_keeps_only_the_weights_of_its_variant(artifact, tmp_path, resident_mb):
    each = [
        artifact("weight_addresses", weights=(np.full(2 << 20, n),), cpu=f"{n}") for n in (1, 2, 3)
    ]
    pirx.write(tmp_path / "a.pirx", variants.joined(each), durable=False)
    before = resident_mb()
    model = client.Model(tmp_path / "a.pirx", cpu=b"2")
    assert resident_mb() - before < 24
    assert ctypes.string_at(int(model(np.array(1))[0][0]), 16 << 20) == each[1].weights[0].tobytes()
