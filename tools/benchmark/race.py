"""Times pir beside Paddle Inference, ONNX Runtime and OpenVINO, and prints a row of Markdown.

    python tools/benchmark/race.py model/ x=1x3x224x224xf32 [--threads 2]

Paddle sits out if the model is an ONNX file. The peers run in an environment of their own,
which `uv` makes.
"""

import argparse
import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import pir
from pir.cli import arrays
from pir.cli.command import assignments

PEERS = ("paddle", "onnxruntime", "openvino")


class Engine:
    """A process of its own, stopped between its turns so that its threads cannot spin."""

    def __init__(self, name: str, model: Path, scratch: Path, threads: int, least: int) -> None:
        python = [sys.executable] if name == "pir" else ["uv", "run", "--quiet", "--script"]
        script = Path(__file__).with_name("engines.py")
        self.process = subprocess.Popen(
            [*python, *map(str, (script, name, model, scratch, threads, least))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if name == "pir" else subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.times: list[float] = []
        self.facts: dict[str, Any] = {}
        self._listen()

    def take_turn(self) -> None:
        if not self.facts["problem"] and self.process.stdin:
            self._signal(signal.SIGCONT)
            self.process.stdin.write(b"\n")
            self._listen()
            self.times.append(self.facts.get("seconds", 0))

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        self.process.wait()

    def __str__(self) -> str:
        if self.facts["problem"]:
            return self.facts["problem"]
        return f"{1e3 * statistics.median(self.times):.3g} ms, {self.facts['megabytes']:.0f} MB"

    def _listen(self) -> None:
        assert self.process.stdout is not None
        self.facts |= json.loads(self.process.stdout.readline() or '{"problem": "fails"}')
        self._signal(signal.SIGSTOP)

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)


def lead(ours: Engine, peer: Engine) -> float:
    """Turn by turn, so that a slow spell of the machine falls on both."""
    return statistics.median(t / own for t, own in zip(peer.times, ours.times, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder with inference.json, or an ONNX file")
    parser.add_argument("inputs", nargs="+", help="x=image.npy, or x=1x3x224x224xf32")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--vary-from",
        type=int,
        default=0,
        metavar="SIZE",
        help="give the first input a new last size on every call, from this up to its own",
    )
    options = parser.parse_args()
    given = assignments(options.inputs, "x=image.npy or x=1x3x224x224xf32")
    inputs = {name: arrays.obtain(name, text, 0) for name, text in given.items()}
    names = [name for name in PEERS if name != "paddle" or options.model.is_dir()]

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        scratch = Path(folder)
        np.savez(scratch / "inputs.npz", allow_pickle=False, **inputs)
        pir.compile(pir.load(options.model)).save(scratch / "model.pirx")

        def start(name: str) -> Engine:
            engine = Engine(name, options.model, scratch, options.threads, options.vary_from)
            return stack.enter_context(contextlib.closing(engine))

        start("reference").close()
        ours, *peers = engines = [start(name) for name in ("pir", *names)]
        for _ in range(options.rounds):
            for engine in engines:
                engine.take_turn()

    rivals = [] if ours.facts["problem"] else [p for p in peers if not p.facts["problem"]]
    ratio = f"{min(lead(ours, peer) for peer in rivals):.2f}" if rivals else "-"
    print(f"| Model | pir | {' | '.join(names)} | Ratio |")
    print(f"| {options.model.name} | {' | '.join(map(str, engines))} | {ratio} |")


if __name__ == "__main__":
    main()
