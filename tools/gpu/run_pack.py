"""Checks the cases of a pack, and races its workloads against PyTorch. It needs no MLIR.

tar xf pack.tar.gz && python pack/run_pack.py [--sanitize]
"""

import argparse
import math
import multiprocessing
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from workloads import PRODUCT_SIZE, WORKLOADS

import pir

HERE = Path(__file__).parent
TOLERANCES = {"bfloat16": 2e-2, "float16": 4e-3, "float32": 1e-3, "float64": 1e-8}
_WARM_UPS, _TIMED = 5, 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check-only", action="store_true", help="which needs no PyTorch")
    parser.add_argument("--sanitize", action="store_true", help="also under compute-sanitizer")
    parser.add_argument("--megabytes", type=int, default=1024, help="of a workload's first input")
    options = parser.parse_args()
    worker, cases = _Worker(), sorted(HERE.glob("cases/**/model.pirx"))
    passed = [worker.run(str(path.parent.relative_to(HERE)), _check, path) for path in cases]
    print(f"{sum(passed)} of {len(passed)} cases pass")
    for tool in ("memcheck", "racecheck", "synccheck") if options.sanitize else ():
        passed.append(worker.run(f"compute-sanitizer's {tool}", _sanitize, tool))
    for path in () if options.check_only else sorted(HERE.glob("workloads/*.pirx")):
        passed.append(worker.run(path.stem, _race, path, options.megabytes << 20))
    sys.exit(not all(passed))


class _Worker:
    """A process that is replaced after a failure: one faulty kernel ends its use of the GPU."""

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def run(self, name: str, job: Callable[..., str], *arguments: Any) -> bool:
        """Prints the outcome, and says whether the job passed."""
        try:
            outcome = self._pool.submit(_attempt, job, *arguments).result()
        except (pir.Error, BrokenExecutor) as error:
            print(f"FAIL {name}: {error}", flush=True)
            self._pool.shutdown()
            self._start()
            return False
        print(f"ok   {name} {outcome}", flush=True)
        return True


def _attempt(job: Callable[..., str], *arguments: Any) -> str:
    """Only an exception's text goes to the other process, since some cannot be unpickled."""
    try:
        return job(*arguments)
    except Exception as error:  # a GPU is seldom at hand, so the other jobs must still run
        raise pir.Error(str(error) or repr(error)) from None


def _check(path: Path) -> str:
    """The last call of each size replays a graph, and so does the last with inputs on the GPU."""
    model = pir.runtime.load(path)
    for run in map(np.load, sorted(path.parent.glob("run*.npz"))):
        inputs = [run[f"in:{spec.name}"] for spec in model.inputs]
        resident = model.to_device(*inputs)
        for given in [inputs] * 3 + [resident] * 2 * bool(inputs):
            outputs: list[Any] = model(*given)
            outputs = [x.numpy() if given is resident else x for x in outputs]
            for position, (found, spec) in enumerate(zip(outputs, model.outputs, strict=True)):
                _compare(found, run[f"out:{position}"], spec.dtype, f"output {position}")
    return ""


def _compare(found: np.ndarray, expected: np.ndarray, dtype: str, what: str) -> None:
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        raise pir.Error(
            f"{what} is {found.dtype}{found.shape}, not {expected.dtype}{expected.shape}"
        )
    if dtype == "bfloat16":
        found, expected = ((x.astype(np.uint32) << 16).view(np.float32) for x in (found, expected))
    if expected.dtype.kind == "f":
        scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        same = np.isclose(found, expected, 0, TOLERANCES[dtype] * scale, equal_nan=True)
    else:
        same = found == expected
    if not same.all():
        raise pir.Error(f"{what} differs in {np.size(same) - same.sum()} of {same.size} elements")


def _sanitize(tool: str) -> str:
    # pir checks each status itself, and expects some failures, as when it falls back to PTX.
    flags = [f"--tool={tool}", "--error-exitcode=1", "--report-api-errors=no"]
    flags += ["--target-processes=all", "--launch-timeout=0"]
    command = ["compute-sanitizer", *flags, sys.executable, __file__, "--check-only"]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise pir.Error(done.stdout[-4000:] + done.stderr[-4000:])
    return ""


def _race(path: Path, first_bytes: int) -> str:
    import torch

    workload, model = WORKLOADS[path.stem], pir.runtime.load(path)
    dtype = getattr(torch, workload.dtype)
    count = max(first_bytes // dtype.itemsize // math.prod(filter(None, workload.shapes[0])), 1)
    shapes = ([size or count for size in shape] for shape in workload.shapes)
    inputs = [torch.randn(shape, dtype=dtype, device="cuda") for shape in shapes]
    eager = partial(workload.function, torch)
    expected = eager(*inputs)
    outputs = [torch.from_dlpack(each) for each in model(*inputs)]
    expected = expected if isinstance(expected, tuple) else [expected]
    for found, wanted in zip(outputs, expected, strict=True):
        if not (found - wanted).abs().max() <= TOLERANCES[workload.dtype] * wanted.abs().max():
            raise pir.Error("differs from PyTorch")
    ours, theirs = _seconds(model, *inputs), _seconds(eager, *inputs)
    if path.stem == "matmul":
        rate = 2 * PRODUCT_SIZE**3 / ours / 1e12
        return f"{ours * 1e3:.3f} ms, {rate:.0f} TFLOP/s, {theirs / ours:.0%} of cuBLAS"
    compiled = _seconds(torch.compile(workload.function, dynamic=False), torch, *inputs)
    copy_rate = 2 * inputs[0].nbytes / _seconds(torch.empty_like(inputs[0]).copy_, inputs[0])
    rate = sum(each.nbytes for each in (*inputs, *outputs)) / ours
    return (
        f"{ours * 1e3:.3f} ms, {rate / copy_rate:.0%} of copy bandwidth; "
        f"eager {theirs * 1e3:.3f} ms, torch.compile {compiled * 1e3:.3f} ms"
    )


def _seconds(function: Callable[..., Any], *arguments: Any) -> float:
    """The median of whole calls, each of which waits for the GPU."""
    import torch

    times = []
    for _ in range(_WARM_UPS + _TIMED):
        start = time.perf_counter()
        function(*arguments)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[_WARM_UPS:])


if __name__ == "__main__":
    main()
