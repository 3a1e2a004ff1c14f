"""The figures of docs/deploying.md.

    python tools/benchmark/deploying.py first-result build/c/read_line rec.pirx keys.txt line.ppm
    python tools/benchmark/deploying.py variants 1x3x48x320 several.pirx v4.pirx v3.pirx

first-result  times a whole process, from its start to its end
variants      times each variant of the first file beside the file that has only that one
"""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

import pir

_LOADS = 5  # where a model's memory happens to lie changes its speed by a percent or two


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def first_result(command: Sequence[str], rounds: int) -> None:
    print(subprocess.check_output(command, text=True), end="")  # which also warms the disk cache
    times = [milliseconds(partial(subprocess.check_output, command)) for _ in range(rounds)]
    print(f"median {statistics.median(times):.1f} ms, from {min(times):.1f} to {max(times):.1f}")


def variants(arguments: Sequence[str], rounds: int) -> None:
    """The two alternate call by call, on one thread, so that no idle worker spins meanwhile."""
    shape, several, *singles = arguments
    x = np.random.default_rng(0).random([*map(int, shape.split("x"))], np.float32)
    for path in singles:
        times = []
        for _ in range(_LOADS):
            alone = pir.runtime.load(path, threads=1)
            joined = pir.runtime.load(several, threads=1, cpu=alone.cpu)
            np.testing.assert_array_equal(joined(x), alone(x))
            calls = partial(alone, x), partial(joined, x)
            times += [[milliseconds(call) for call in calls] for _ in range(rounds)]
        own, shared = np.median(times, axis=0)
        print(f"{alone.cpu}: {own:.2f} ms alone, {shared:.2f} ms ({shared / own - 1:+.1%}) joined")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    measures = {"first-result": first_result, "variants": variants}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("arguments", nargs="+")
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    measures[options.measure](options.arguments, options.rounds)


if __name__ == "__main__":
    main()
