"""Fuzzes Python's reading of `.pirx` files, which relies on what the native reader accepts."""

import dataclasses
import inspect
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from random import Random

import atheris
import numpy as np
from harness import DIGITS, ROOT, fuzz
from json_edits import edited

import pir
from pir.runtime import pirx, pirx_header
from pir.runtime.artifact import PTX

STAMP_BYTES, PREAMBLE_BYTES, PAGE = 16, 40, 4096  # as in docs/pirx.md


def read(path: Path) -> None:
    with suppress(pir.Error):
        pirx.read(path, map_weights=True)
    pirx.read(path)


def seeds() -> Iterator[bytes]:
    weights = np.ones((2, 3), np.float32), np.ones((), np.bool_), np.ones((0, 5), np.int64)
    with tempfile.TemporaryDirectory() as folder:
        pir.compile(pir.load(DIGITS), "cuda:emulate").save(path := Path(folder, "seed.pirx"))
        small = dataclasses.replace(pirx.read(path), library=b"code", weights=weights)
        assert small.gpu
        images = dataclasses.replace(small.gpu, images=("sm_90", PTX))
        for gpu, ranks in ((None, 1), (images, 2)):
            pirx.write(path, dataclasses.replace(small, gpu=gpu, ranks=ranks))
            yield path.read_bytes()
    yield from map(Path.read_bytes, ROOT.glob("python/tests/stored/*/*.pirx"))


def mutate(data: bytes, most_bytes: int, seed: int) -> bytes:
    """Most edits mend the sizes and the checksum, which would otherwise stop them all."""
    random = Random(seed)
    if len(data) < PREAMBLE_BYTES or random.random() < 0.2:
        return atheris.Mutate(data, most_bytes)
    header_bytes, library_bytes, weight_bytes = struct.unpack_from("<QQQ", data, STAMP_BYTES)
    header = edited(data[PREAMBLE_BYTES:][:header_bytes], most_bytes, random)
    library, weights = bytes(min(library_bytes, 16 * PAGE)), bytes(min(weight_bytes, PAGE))
    body = struct.pack("<QQQ", len(header), len(library), len(weights)) + header + library
    body += bytes(-(STAMP_BYTES + len(body)) % PAGE) + weights
    return (data[: STAMP_BYTES - 4] + struct.pack("<I", zlib.crc32(body)) + body)[:most_bytes]


if __name__ == "__main__":
    for _, function in inspect.getmembers(pirx_header, inspect.isfunction):
        atheris.instrument_func(function)
    fuzz(read, "model.pirx", seeds, mutate)
