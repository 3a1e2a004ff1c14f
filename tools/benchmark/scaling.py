"""Estimates how much faster a model would run on more threads than this machine has.

    python tools/benchmark/scaling.py model/ x=1x3x224x224xf32 --threads 16 64

The compiled code runs on one core, with services that claim so many threads. Each parallel loop is
cut into the shares that the thread pool would give out, and these are timed one after the other.
The loop then counts as its longest share and a barrier. Memory's bandwidth is taken to be no limit.
"""

import argparse
import ctypes
import math
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, c_int64, c_void_p
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import pir
from pir.cli import arrays
from pir.driver.compiler import build_artifact
from pir.runtime import headers, pirx
from pir.runtime.artifact import Artifact

_BARRIER_SECONDS_PER_LEVEL = 0.5e-6  # of a binary tree over the threads
_OWN_SECONDS = 20e-6  # a launcher's time beside its loops, up to which it is that of this script

_WORD, _ADDRESS = c_int64, c_void_p
_KERNEL = CFUNCTYPE(None, _ADDRESS, _ADDRESS)
_TASK = CFUNCTYPE(None, _ADDRESS, _ADDRESS, _WORD, _WORD, _ADDRESS)
# The result and the arguments of each service that this script offers, as in `abi.h`.
_SERVICES: dict[str, tuple[Any, ...]] = {
    "allocate": (_ADDRESS, _WORD, _WORD, POINTER(_WORD)),
    "retain": (None, _ADDRESS),
    "release": (None, _ADDRESS),
    "launch": (None, _KERNEL, _ADDRESS, _WORD),
    "parallel_for": (None, _TASK, _ADDRESS, _WORD, _WORD, _WORD),
    "read": (_WORD, _ADDRESS, _WORD, _WORD),
    "require": (None, _WORD),
    "set_output": (None,),
    "take_over": (_ADDRESS, _ADDRESS, _WORD, _WORD, _WORD, _WORD, POINTER(_WORD)),
}


class _Import(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char * 24), ("function", _ADDRESS))


@dataclass
class Launch:
    """The seconds that a kernel took outside its loops, and those of each loop's shares."""

    label: int
    serial: float = 0
    loops: list[np.ndarray] = field(default_factory=list)

    def seconds(self) -> float:
        barriers = _BARRIER_SECONDS_PER_LEVEL * sum(math.log2(len(each)) for each in self.loops)
        return self.serial + barriers + sum(each.max() for each in self.loops)

    def best_with(self, other: "Launch") -> "Launch":
        loops = list(map(np.minimum, self.loops, other.loops))
        return Launch(self.label, min(self.serial, other.serial), loops)


class Simulator:
    """Runs a model's code under a `PirCall` of its own."""

    def __init__(self, artifact: Artifact) -> None:
        self._weights, self._entry = artifact.weights, _entry_of(artifact.library)
        self._fields = headers.field_names("abi.h", "PirCall")
        self._callbacks = [self._callback(name) for name in self._fields[2:]]
        addresses = [ctypes.cast(each, _ADDRESS).value or 0 for each in self._callbacks]
        self._call = (_WORD * len(self._fields))(0, 0, *addresses)
        self._blocks: dict[int, np.ndarray] = {}
        self._free: dict[int, list[int]] = defaultdict(list)
        self._references = Counter[int]()
        self._launches: list[Launch] = []

    def run(self, inputs: Sequence[np.ndarray], threads: int) -> list[Launch]:
        self._call[:2], self._launches = [threads, 0], []
        shapes = np.array([size for x in inputs for size in x.shape], np.int64)
        given, weights = (np.array([x.ctypes.data for x in xs]) for xs in (inputs, self._weights))
        if self._entry(self._call, given.ctypes, shapes.ctypes, weights.ctypes):
            raise SystemExit("the call failed, or needs a service that this script lacks")
        for address in list(self._references.elements()):
            self._release(address)
        return self._launches

    def _callback(self, name: str) -> Any:
        result, *arguments = _SERVICES.get(name, (_WORD,))
        service = getattr(self, f"_{name}") if name in _SERVICES else self._fail
        return CFUNCTYPE(result, _ADDRESS, *arguments)(lambda _, *given: service(*given))

    def _fail(self) -> int:
        self._call[1] = 1
        return 0

    def _allocate(self, element_bytes: int, rank: int, shape: Sequence[int]) -> int:
        """The block that was freed last is the likeliest to be in the cache."""
        size = element_bytes * math.prod(shape[:rank]) + 128
        if not self._free[size]:
            block = np.zeros(size, np.uint8)
            self._blocks[address := block.ctypes.data + -block.ctypes.data % 64] = block
            self._free[size].append(address)
        self._references[address := self._free[size].pop()] = 1
        return address

    def _take_over(
        self, data: int, kept: int, _: int, element_bytes: int, rank: int, shape: Sequence[int]
    ) -> int:
        address = self._allocate(element_bytes, rank, shape)
        ctypes.memmove(address, data, min(kept, element_bytes * math.prod(shape[:rank])))
        return address

    def _retain(self, address: int) -> None:
        if self._references[address]:
            self._references[address] += 1

    def _release(self, address: int) -> None:
        if self._references[address]:
            self._references[address] -= 1
            if not self._references[address]:
                self._free[self._blocks[address].size].append(address)

    def _launch(self, kernel: Callable[..., None], arguments: int, label: int) -> None:
        if self._call[1]:
            return
        self._launches.append(launch := Launch(label))
        start = perf_counter()
        kernel(self._call, arguments)
        launch.serial += perf_counter() - start
        if launch.serial < _OWN_SECONDS * len(launch.loops):
            launch.serial = 0

    def _parallel_for(
        self, task: Callable[..., None], arguments: int, count: int, grain: int, scratch_bytes: int
    ) -> None:
        if count <= 0 or self._call[1]:
            return
        entered, scratch = perf_counter(), self._allocate(scratch_bytes, 0, ())
        grains = -(-count // (grain := max(grain, 1)))
        shares = min(self._call[0], grains)
        each, longer = divmod(grains, shares)
        edges = [min((i * each + min(i, longer)) * grain, count) for i in range(shares + 1)]
        times = [perf_counter()]
        for begin, end in pairwise(edges):
            task(self._call, arguments, begin, end, scratch)
            times.append(perf_counter())
        self._release(scratch)
        self._launches[-1].loops.append(np.diff(times))
        self._launches[-1].serial -= perf_counter() - entered

    def _read(self, address: int, index: int, element_bytes: int) -> int:
        if self._call[1]:
            return 0
        element = ctypes.string_at(address + index * element_bytes, element_bytes)
        return int.from_bytes(element, "little", signed=True)

    def _require(self, holds: int) -> None:
        if not holds:
            self._fail()

    def _set_output(self) -> None:
        pass


def _entry_of(code: bytes) -> Callable[..., int]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.so")).write_bytes(code)
        library = ctypes.CDLL(str(path))
    address = ctypes.addressof(_Import.in_dll(library, "pir_imports"))
    while (entry := _Import.from_address(address)).name:
        entry.function = ctypes.cast(ctypes.CDLL(None)[entry.name.decode()], _ADDRESS)
        address += ctypes.sizeof(entry)
    library.pir_main.restype = _WORD
    return library.pir_main


def measure(
    simulator: Simulator, inputs: Sequence[np.ndarray], counts: Sequence[int], rounds: int
) -> dict[int, list[Launch]]:
    """For each number of threads, the least time of every share over the rounds."""
    best = {threads: simulator.run(inputs, threads) for threads in counts}
    for _ in range(rounds):
        for threads in counts:
            again = simulator.run(inputs, threads)
            best[threads] = list(map(Launch.best_with, best[threads], again))
    return best


def _host_seconds(artifact: Artifact, inputs: Sequence[np.ndarray]) -> float:
    """The time between kernels, from the real runtime, which also checks the inputs."""
    model = pir.runtime.Model(artifact, threads=1)
    profiles = [model.profile(*inputs) for _ in range(2)]
    return min(each.seconds - sum(launch.seconds for launch in each.launches) for each in profiles)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", help="what pir.load reads, or a .pirx file for this machine")
    parser.add_argument("inputs", nargs="*", metavar="NAME=TYPE", help="as for pir-run")
    parser.add_argument("--threads", type=int, nargs="+", default=[16, 64])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--worst", type=int, default=5, help="how many kernels to list")
    options = parser.parse_args()
    is_compiled = options.model.endswith(".pirx")
    artifact = (
        pirx.File.read(options.model, False).artifact
        if is_compiled
        else build_artifact(pir.load(options.model))
    )
    sources = dict(each.split("=", 1) for each in options.inputs)
    if set(sources) != (names := {x.name for x in artifact.inputs}):
        parser.error(f"the model's inputs are {', '.join(sorted(names))}")
    inputs = [arrays.obtain(x.name, sources[x.name], seed=0).copy() for x in artifact.inputs]
    host = _host_seconds(artifact, inputs)
    runs = measure(Simulator(artifact), inputs, [1, *options.threads], options.rounds)
    totals = {threads: host + sum(map(Launch.seconds, run)) for threads, run in runs.items()}
    print(f"1 thread: {totals[1] * 1e3:.2f} ms, of which {host * 1e3:.2f} ms between kernels")
    for threads in options.threads:
        total = totals[threads]
        print(f"{threads} threads: {total * 1e3:.2f} ms, {totals[1] / total:.1f} times as fast")
        lost: dict[str, float] = defaultdict(float)
        for alone, shared in zip(runs[1], runs[threads], strict=True):
            shares = "+".join(str(len(each)) for each in shared.loops[:3]) or "no"
            kernel = f"{artifact.launches[shared.label].kernel}, in {shares} shares"
            lost[kernel] += shared.seconds() - alone.seconds() / threads
        for kernel in sorted(lost, key=lost.__getitem__, reverse=True)[: options.worst]:
            print(f"  {lost[kernel] * 1e3:.3f} ms beyond an even split: {kernel}")


if __name__ == "__main__":
    main()
