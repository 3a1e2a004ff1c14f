"""How the time to compile grows with a program's width. Ten times the size should cost ten times.

python tools/benchmark/wide.py [PROGRAM]...
"""

import functools
import operator
import os
import sys
import time
from typing import Any

import numpy as np

import pir

ops: Any = pir.ops  # which only the build fills


def sum_of_inputs(count: int) -> pir.Program:
    inputs = {f"x{i}": pir.Input([None, None]) for i in range(count)}
    return pir.trace(lambda **xs: functools.reduce(operator.add, xs.values()), **inputs)


def softmax_of_concat(count: int) -> pir.Program:
    inputs = {f"x{i}": pir.Input(["rows", None]) for i in range(count)}
    return pir.trace(lambda **xs: ops.softmax(ops.concat(list(xs.values()), 1), -1), **inputs)


def embedding_slots(count: int) -> pir.Program:
    def network(**ids: pir.Tensor) -> pir.Tensor:
        tables = [pir.parameter(f"{name}.table", np.ones((100, 8), "float32")) for name in ids]
        rows = list(map(ops.embedding, ids.values(), tables))
        return ops.concat(rows, 1) @ pir.parameter("w", np.ones((8 * count, 64), "float32"))

    return pir.trace(network, **{f"id{i}": pir.Input(["rows"], "int64") for i in range(count)})


SIZES = {sum_of_inputs: 40, softmax_of_concat: 40, embedding_slots: 260}


def seconds(program: pir.Program) -> float:
    start = time.perf_counter()
    pir.compile(program)
    return time.perf_counter() - start


def main() -> None:
    os.environ["PIR_CACHE_MB"] = "0"
    seconds(embedding_slots(2))  # for the imports
    for build, size in SIZES.items():
        if build.__name__ in sys.argv[1:] or not sys.argv[1:]:
            small, large = seconds(build(size // 10)), seconds(build(size))
            print(
                f"{build.__name__}: {small:.2f} s for {size // 10}, {large:.2f} s for {size}, "
                f"{large / small:.1f} times"
            )


if __name__ == "__main__":
    main()
