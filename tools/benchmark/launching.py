"""The host's time for each launch on a GPU, with a driver that does nothing. It needs no GPU.

    python tools/benchmark/launching.py recogniser/ 1x3x48xN --sizes 100 900
    python tools/benchmark/launching.py bert/ 1xN --sizes 8 128

There is a shape for each input, in which N varies from call to call. The times are those of whole
calls from Python. A real driver adds its own, and a model must not take sizes from its data.
"""

import argparse
import ctypes
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import pir
from pir.runtime.artifact import DTYPES


def load_idle_driver() -> None:
    """The runtime then finds it by its name."""
    source = Path(__file__).with_name("idle_libcuda.cpp")
    flags = "-std=c++17", "-O2", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"
    with tempfile.TemporaryDirectory() as folder:
        headers, built = f"-I{pir.runtime.__path__[0]}/native", f"{folder}/libcuda.so.1"
        subprocess.run(["c++", *flags, headers, source, "-o", built], check=True)
        ctypes.CDLL(built)


def measure(model: pir.runtime.Model, shapes: Sequence[str], sizes: Sequence[int]) -> str:
    assert model._gpu is not None
    before, times = model._gpu.state(), []
    for size in sizes:
        inputs = [
            np.zeros([*map(int, shape.replace("N", str(size)).split("x"))], DTYPES[spec.dtype])
            for shape, spec in zip(shapes, model.inputs, strict=True)
        ]
        start = time.perf_counter()
        model(*inputs)
        times.append((time.perf_counter() - start) * 1e6)
    after, mean = model._gpu.state(), statistics.mean(times)
    launches = (after.launches - before.launches) / len(sizes)
    summary = f"{len(sizes)} calls, of which {after.replays - before.replays} were graphs"
    summary += f"; mean {mean:.1f} us, median {statistics.median(times):.1f} us"
    each = f"; {launches:.0f} launches, {mean / launches:.2f} us for each" if launches else ""
    return summary + each


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", help="a program, or a .pirx file for the target cuda")
    parser.add_argument("shapes", nargs="+")
    parser.add_argument("--sizes", nargs=2, type=int, required=True, metavar=("LEAST", "MOST"))
    options = parser.parse_args()
    load_idle_driver()
    if options.model.endswith(".pirx"):
        model = pir.runtime.load(options.model)
    else:
        model = pir.compile(pir.load(options.model), "cuda")
    least, most = options.sizes
    sizes = np.random.default_rng(0).permutation(range(least, most)).tolist()
    measure(model, options.shapes, [most] * 2)  # the first makes the arena, the second its graph
    print("new sizes:", measure(model, options.shapes, sizes))
    print("one size: ", measure(model, options.shapes, sizes[-1:] * len(sizes)))


if __name__ == "__main__":
    main()
