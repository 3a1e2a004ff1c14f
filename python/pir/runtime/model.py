"""A compiled model, ready to be called."""

import dataclasses
import math
import numbers
import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pir.errors import Error
from pir.runtime import host, mpi, pirx, weights
from pir.runtime.artifact import RANDOM_KEY, Artifact, Input, OnCpu, Output
from pir.runtime.binding import Timing
from pir.runtime.engine import Engine
from pir.runtime.files import in_file
from pir.runtime.gpu.dlpack import DeviceArray
from pir.runtime.gpu.engine import GpuEngine, with_updates_as_outputs
from pir.runtime.signature import Signature

T = TypeVar("T")

_NO_MEMORY_LIMIT = 2**62


@dataclass(frozen=True)
class LaunchTime:
    kernel: str
    layers: tuple[str, ...]
    seconds: float  # over all `count` runs
    count: int
    operations: int = 0  # as the program states them, counting a multiply-add as two
    bytes: int = 0  # of the inputs and outputs


@dataclass(frozen=True)
class Profile:
    seconds: float  # of the whole call
    launches: tuple[LaunchTime, ...]  # in the order of `Artifact.launches`


class Model:
    """Call it with NumPy arrays, by position or name, from any number of threads.

    A list or dict that is given by name stands for the inputs `name.0`, `name.key` and so on.
    `threads` is capped by the cores that the process may use, which is also the default.
    `memory_limit` (bytes; by default all that it may use) and `timeout` (seconds) bound each call.
    Random ops draw other numbers at each call. A `seed` makes that series of calls repeatable.
    A model for a GPU also takes tensors that are there, by DLPack, and then gives `DeviceArray`s.
    """

    def __init__(
        self,
        artifact: Artifact,
        threads: int | None = None,
        memory_limit: int | None = None,
        timeout: float | None = None,
        seed: int | None = None,
    ) -> None:
        _require_positive("threads", threads, numbers.Integral, "integer")
        _require_positive("memory_limit", memory_limit, numbers.Integral, "number of bytes")
        _require_positive("timeout", timeout, numbers.Real, "number of seconds")
        self._options = threads, memory_limit, timeout, seed
        self._keys = _source_of_keys(seed)
        self._draws = artifact.inputs[-1:] == (RANDOM_KEY,)
        host.require_cpu(artifact.machine, artifact.cpu_features)
        cores = host.usable_cores()
        self._job = mpi.join(artifact.ranks) if artifact.ranks > 1 else None
        if self._job and self._job.rank != artifact.rank:
            raise Error(f"rank {self._job.rank} was given the weights of rank {artifact.rank}")
        threads = threads or (self._job.default_threads if self._job else cores)
        self._threads = min(int(threads), cores)
        self._artifact = dataclasses.replace(artifact, weights=weights.place(artifact.weights))
        code = with_updates_as_outputs(self._artifact) if artifact.gpu else self._artifact
        engine = Engine(
            code,
            self._threads,
            min(int(memory_limit or host.usable_memory()), _NO_MEMORY_LIMIT),
            float(timeout or math.inf),
            self._job and self._job.collective,
        )
        gpu_limit = int(memory_limit or _NO_MEMORY_LIMIT)
        self._gpu = GpuEngine(code, engine, gpu_limit) if artifact.gpu else None
        self._engine = self._gpu or engine
        self._squeezed = [(i, spec) for i, spec in enumerate(artifact.outputs) if spec.squeezed]
        self._signature = Signature(
            self.inputs, self._gpu.adopt if self._gpu else None, artifact.updated
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the code, the weights and the options as they were given."""
        return Model, (self._artifact, *self._options)

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self._artifact.inputs[:-1] if self._draws else self._artifact.inputs

    @property
    def outputs(self) -> tuple[Output, ...]:
        return self._artifact.outputs

    @property
    def updated(self) -> tuple[str, ...]:
        """The names of the inputs that a call writes into."""
        return self._artifact.updated

    @property
    def metadata(self) -> dict[str, str]:
        return self._artifact.metadata

    @property
    def threads(self) -> int:
        return self._threads

    @property
    def on_cpu(self) -> tuple[OnCpu, ...]:
        """What a model for a GPU leaves to the CPU, and why."""
        return self._artifact.gpu.on_cpu if self._artifact.gpu else ()

    def to_device(self, /, *arrays: Any, **named: Any) -> list[DeviceArray]:
        """Copies the NumPy arguments of a call to the GPU, where that call's results will stay."""
        if not self._gpu:
            raise Error("the model was compiled for the CPU, so it has no device")
        given = zip(Signature(self.inputs).bind(arrays, named), self.inputs, strict=True)
        return [self._gpu.to_device(array, spec.dtype) for array, spec in given]

    @property
    def ranks(self) -> int:
        """How many processes must make each call together."""
        return self._artifact.ranks

    def __call__(self, /, *arrays: Any, **named: Any) -> list[np.ndarray]:
        outputs = self._run(arrays, named, self._engine.run)
        for position, spec in self._squeezed:
            shape = spec.final_shape((output := outputs[position]).shape)
            if isinstance(output, DeviceArray):
                output.shape = shape
            else:
                outputs[position] = output.reshape(shape)
        return outputs

    def _run(self, arrays: Any, named: Any, run: Callable[[list[np.ndarray]], T]) -> T:
        if self._draws:
            run = partial(self._run_with_key, run)
        if self._job is None:
            return run(self._signature.bind(arrays, named))
        return self._job.call(self._artifact, lambda: self._signature.bind(arrays, named), run)

    def _run_with_key(self, run: Callable[[list[np.ndarray]], T], inputs: list[np.ndarray]) -> T:
        key = np.array(self._keys.getrandbits(64) - 2**63, np.int64)
        if self._job:  # what every rank holds whole must be the same on all
            self._job.take_from_first_rank(key)
        return run([*inputs, key])

    def profile(self, /, *arrays: Any, **named: Any) -> Profile:
        """Makes one call, and times each kernel in it."""
        return self._run(arrays, named, self._profile)

    def _profile(self, inputs: list[np.ndarray]) -> Profile:
        launches = self._artifact.launches
        timings = (Timing * len(launches))()
        start = time.perf_counter()
        self._engine.run(inputs, timings)
        seconds = time.perf_counter() - start
        return Profile(
            seconds,
            tuple(
                LaunchTime(launch.kernel, launch.layers, t.seconds, t.count, t.operations, t.bytes)
                for launch, t in zip(launches, timings, strict=True)
            ),
        )

    def release_memory(self) -> None:
        """Gives back the memory kept for later calls. Calls in progress keep theirs."""
        self._engine.release_memory()

    def save(self, path: str | os.PathLike[str]) -> None:
        pirx.write_rank(path, self._artifact)


def load(
    path: str | os.PathLike[str],
    threads: int | None = None,
    memory_limit: int | None = None,
    timeout: float | None = None,
    *,
    map_weights: bool = False,
    seed: int | None = None,
) -> Model:
    """Loads a `.pirx` file. It holds native code: load only files that you trust.

    The weights are copied. With `map_weights`, all processes that load the file share them, but
    nothing may write into it while the model lives.
    """
    owner, ranks = pirx.read_rank(path)
    if ranks > 1 and owner == 0:
        path = pirx.path_of_rank(path, mpi.join(ranks).rank)
    artifact = pirx.read(path, map_weights=map_weights)
    with in_file(path):
        return Model(artifact, threads, memory_limit, timeout, seed)


def _source_of_keys(seed: int | None) -> random.Random:
    """Without a seed it has no state, so forked processes do not repeat each other."""
    if seed is None:
        return random.SystemRandom()
    if not isinstance(seed, numbers.Integral) or isinstance(seed, bool) or int(seed) < 0:
        raise Error(f"seed must be an integer of 0 or more, not {seed!r}")
    return random.Random(int(seed))


def _require_positive(name: str, value: Any, kind: type, description: str) -> None:
    valid = isinstance(value, kind) and not isinstance(value, bool)
    if value is not None and not (valid and value > 0):
        raise Error(f"{name} must be a positive {description}, not {value!r}")
