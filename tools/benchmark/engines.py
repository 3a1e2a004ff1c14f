# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = [
#   "paddlepaddle==3.2.2",  # 3.3 crashes with oneDNN
#   "paddle2onnx==2.1.0", "onnx-graphsurgeon", "onnxruntime", "openvino",
#   "numpy", "packaging", "setuptools",
# ]
# ///
"""One engine for race.py: it checks its answer, then times a burst of calls for each line read.

All run in float32, in their latency mode, on the program as it was exported. The engine
"reference" is Paddle's plain path: it records the expected answer, and converts the model to ONNX.
For a model that is an ONNX file, it records the answer of ONNX Runtime.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Model = Callable[[Arrays], list[np.ndarray]]

BURST_SECONDS = 0.3
VARYING_CALLS = 3  # in a burst
TOLERANCE = 1e-3  # of the largest value in each output

# Two of the peers report usage over the network unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def load_pir(model: Path, scratch: Path, threads: int) -> Model:
    import pir.runtime

    compiled = pir.runtime.load(scratch / "model.pirx", threads=threads)
    return lambda inputs: compiled(**inputs)


def load_paddle(model: Path, scratch: Path, threads: int, plain: bool = False) -> Model:
    from paddle import inference

    config = inference.Config(*paddle_files(model))
    config.disable_mkldnn() if plain else config.enable_mkldnn()
    config.switch_ir_optim(not plain)
    config.set_cpu_math_library_num_threads(threads)
    config.disable_glog_info()
    predictor = inference.create_predictor(config)

    def run(inputs: Arrays) -> list[np.ndarray]:
        for name, array in inputs.items():
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        return [predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()]

    return run


def load_onnxruntime(model: Path, scratch: Path, threads: int) -> Model:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return partial(onnxruntime.InferenceSession(onnx_file(model, scratch), options).run, None)


def load_openvino(model: Path, scratch: Path, threads: int) -> Model:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
    }
    compiled = openvino.Core().compile_model(onnx_file(model, scratch), "CPU", settings)
    infer = partial(compiled.create_infer_request().infer, share_inputs=True, share_outputs=True)
    return lambda inputs: list(infer(inputs).to_tuple())


def paddle_files(model: Path) -> tuple[str, str]:
    weights = model / "inference.pdiparams"
    return str(model / "inference.json"), str(weights) if weights.exists() else ""


def onnx_file(model: Path, scratch: Path) -> Path:
    return scratch / "model.onnx" if model.is_dir() else model


def prepare(model: Path, scratch: Path, threads: int, inputs: Arrays) -> None:
    if not model.is_dir():
        np.savez(scratch / "expected.npz", *load_onnxruntime(model, scratch, threads)(inputs))
        return
    np.savez(scratch / "expected.npz", *load_paddle(model, scratch, threads, plain=True)(inputs))
    script = "import sys, paddle2onnx; paddle2onnx.export(*sys.argv[1:], opset_version=17)"
    subprocess.run([sys.executable, "-c", script, *paddle_files(model), scratch / "model.onnx"])


def matches(got: np.ndarray, expected: np.ndarray) -> bool:
    bound = TOLERANCE * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return got.shape == expected.shape and np.allclose(got, expected, 0, bound, equal_nan=True)


def burst(call: Callable[[], Any]) -> float:
    call()
    times: list[float] = []
    while sum(times) < BURST_SECONDS or len(times) < 2:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def varying_bursts(model: Model, inputs: Arrays, least: int) -> Iterator[float]:
    """The first input's last size is new on every call. All engines meet the same sizes."""
    name, whole = next(iter(inputs.items()))
    sizes = itertools.cycle(np.random.default_rng(0).permutation(range(least, whole.shape[-1] + 1)))
    while True:
        calls = [inputs | {name: whole[..., : next(sizes)].copy()} for _ in range(VARYING_CALLS)]
        start = time.perf_counter()
        for each in calls:
            model(each)
        yield (time.perf_counter() - start) / len(calls)


def main(engine: str, model: Path, scratch: Path, threads: int, least: int) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # engines log to standard output
    inputs = dict(np.load(scratch / "inputs.npz"))
    if engine == "reference":
        return prepare(model, scratch, threads, inputs)
    loaded = globals()[f"load_{engine}"](model, scratch, threads)
    call = partial(loaded, inputs)
    bursts = varying_bursts(loaded, inputs, least) if least else map(burst, itertools.repeat(call))
    is_right = all(map(matches, call(), np.load(scratch / "expected.npz").values()))
    print(json.dumps({"problem": None if is_right else "wrong"}), file=replies)
    for _ in sys.stdin:
        seconds = next(bursts)
        # In kilobytes. getrusage would count what the parent held when it started this process.
        peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
        print(json.dumps({"seconds": seconds, "megabytes": peak / 1024}), file=replies)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), *map(int, sys.argv[4:]))
