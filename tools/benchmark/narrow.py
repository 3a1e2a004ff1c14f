"""Times single products in low precision beside float32, in turns.

python tools/benchmark/narrow.py [--threads N]
"""

import argparse
import statistics
import time
from typing import Any

import numpy as np

import pir

INT8, STORED = [{"precision": "int8"}], [{"weights": each} for each in ("bfloat16", "int8", "int4")]
PRODUCTS = [  # rows, depth and columns, and the options to time
    ((1, 4096, 8192), STORED + INT8),
    ((128, 768, 3072), STORED[-1:] + INT8),
    ((4096, 480, 480), INT8),
    ((8192, 128, 128), INT8),
    ((8192, 64, 128), INT8),
]


def compiled(x: np.ndarray, w: np.ndarray, threads: int, **options: Any) -> pir.runtime.Model:
    program = pir.trace(lambda x: x @ pir.parameter("w", w), x=pir.Input(x.shape))
    return pir.compile(program, threads=threads, **options)


def seconds(model: pir.runtime.Model, x: np.ndarray) -> float:
    times = []
    for _ in range(8):
        start = time.perf_counter()
        model(x)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    threads, random = parser.parse_args().threads, np.random.default_rng(0)
    for (rows, depth, columns), variants in PRODUCTS:
        x, weights = (random.standard_normal(s, "f4") for s in ((rows, depth), (depth, columns)))
        models = [compiled(x, weights, threads, **options) for options in [{}, *variants]]
        wide, *narrow = zip(*([seconds(m, x) for m in models] for _ in range(7)), strict=True)
        print(f"{rows}x{depth} by {depth}x{columns}: {1e3 * statistics.median(wide):.2f} ms")
        for options, times in zip(variants, narrow, strict=True):
            print(f"  {options}: {statistics.median(np.divide(wide, times)):.2f} times as fast")


if __name__ == "__main__":
    main()
