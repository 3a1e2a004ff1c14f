"""Measures this machine's peak arithmetic and memory bandwidth, to compare a profile with."""

from dataclasses import dataclass

import numpy as np

import pir

_CALLS = 30  # the best counts, and the first few run on cores that are still waking up
_SIDE = 192  # of a matrix that stays in every core's cache
_ROWS_PER_THREAD = 1536
_STREAMED = 1 << 24  # elements; with the result, more than most last-level caches hold


@dataclass(frozen=True)
class Peaks:
    operations: float  # per second, of a matrix product in the cache
    bytes: float  # per second, read and written by a pass over memory


def measure(threads: int) -> Peaks:
    def work(rows: pir.Tensor, stream: pir.Tensor) -> list[pir.Tensor]:
        return [rows @ np.ones((_SIDE, _SIDE), np.float32), stream + 1]

    rows = np.ones((_ROWS_PER_THREAD * threads, _SIDE), np.float32)
    stream = np.ones(_STREAMED, np.float32)
    model = pir.compile(pir.trace(work, rows=rows, stream=stream), threads=threads)
    products, passes = zip(
        *(model.profile(rows, stream).launches for _ in range(_CALLS)), strict=True
    )
    return Peaks(
        max(launch.operations / launch.seconds for launch in products),
        max(launch.bytes / launch.seconds for launch in passes),
    )
