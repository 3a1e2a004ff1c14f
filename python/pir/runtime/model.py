"""A compiled model, ready to be called."""

import ctypes
import hashlib
import numbers
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pir.errors import Error
from pir.runtime import host, mpi, pirx
from pir.runtime.artifact import Artifact, Input, OnCpu, Output
from pir.runtime.binding import Options, Timing
from pir.runtime.engine import Engine
from pir.runtime.files import in_file
from pir.runtime.gpu.dlpack import DeviceArray
from pir.runtime.gpu.engine import GpuEngine
from pir.runtime.signature import Signature

T = TypeVar("T")

_MOST_MEMORY = 2**62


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
    launches: tuple[LaunchTime, ...]  # in the order of `Variant.launches`


class Model:
    """Call it with NumPy arrays, by position or name, from any number of threads.

    A list or dict that is given by name stands for the inputs `name.0`, `name.key` and so on.
    `threads` is capped by the cores that the process may use, which is also the default.
    `memory_limit` (bytes; by default all that it may use) and `timeout` (seconds) bound each call.
    Random ops draw other numbers at each call. A `seed` makes that series of calls repeatable.
    Of the code for several CPUs it takes the best that runs here, unless `cpu` names another.
    A model for a GPU also takes tensors that are there, by DLPack, and then gives `DeviceArray`s.
    """

    def __init__(
        self,
        artifact: Artifact | pirx.File,
        threads: int | None = None,
        memory_limit: int | None = None,
        timeout: float | None = None,
        seed: int | None = None,
        cpu: str | None = None,
    ) -> None:
        self._options = threads, memory_limit, timeout, seed, cpu
        options = _native_options(*self._options)
        file = artifact if isinstance(artifact, pirx.File) else pirx.File.of(artifact)
        self._artifact = artifact = file.artifact
        cores = host.usable_cores()
        self._job = mpi.join(artifact.ranks) if artifact.ranks > 1 else None
        if self._job and self._job.rank != artifact.rank:
            raise Error(f"rank {self._job.rank} was given the weights of rank {artifact.rank}")
        threads = threads or (self._job.default_threads if self._job else cores)
        self._threads = options.threads = min(int(threads), cores)
        kind = GpuEngine if artifact.gpu else Engine
        self._engine = kind(file, options, self._job and self._job.collective)
        self._gpu = self._engine if isinstance(self._engine, GpuEngine) else None
        self._signature = Signature(artifact, self._engine)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the code, the weights and the options as they were given."""
        return Model, (self._artifact, *self._options)

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self._artifact.callers_inputs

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
    def cpu(self) -> str:
        """Whose code it runs."""
        return self._engine.variant.cpu

    @property
    def on_cpu(self) -> tuple[OnCpu, ...]:
        """What a model for a GPU leaves to the CPU, and why."""
        return self._artifact.gpu.on_cpu if self._artifact.gpu else ()

    def to_device(self, /, *arrays: Any, **named: Any) -> list[DeviceArray]:
        """Copies the NumPy arguments of a call to the GPU, where that call's results will stay."""
        if not self._gpu:
            raise Error("the model was compiled for the CPU, so it has no device")
        self._engine.check_types(inputs := self._signature.bind(arrays, named, updates=False))
        given = zip(inputs, self.inputs, strict=True)
        return [self._gpu.to_device(array, spec.dtype) for array, spec in given]

    @property
    def ranks(self) -> int:
        """How many processes must make each call together."""
        return self._artifact.ranks

    def __call__(self, /, *arrays: Any, **named: Any) -> list[np.ndarray]:
        return self._run(arrays, named, self._engine.run)

    def _run(self, arrays: Any, named: Any, run: Callable[[list[np.ndarray]], T]) -> T:
        if not self._job:
            return run(self._signature.bind(arrays, named, self._gpu.adopt if self._gpu else None))
        # Ranks have work to do before the native call, for which they need good inputs and the key.
        if self._artifact.draws:
            run = partial(self._run_with_key, self._job, run)
        return self._job.call(self._artifact, partial(self._checked_inputs, arrays, named), run)

    def _checked_inputs(self, arrays: Any, named: Any) -> list[Any]:
        inputs = self._signature.bind(arrays, named)
        self._engine.check(inputs)
        return inputs

    def _run_with_key(
        self, job: mpi.Job, run: Callable[[list[np.ndarray]], T], inputs: list[np.ndarray]
    ) -> T:
        """What every rank holds whole must be the same on all."""
        job.take_from_first_rank(key := self._engine.draw_key())
        return run([*inputs, key])

    def profile(self, /, *arrays: Any, **named: Any) -> Profile:
        """Makes one call, and times each kernel in it."""
        return self._run(arrays, named, self._profile)

    def _profile(self, inputs: list[np.ndarray]) -> Profile:
        launches = self._engine.variant.launches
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
    cpu: str | None = None,
) -> Model:
    """Loads a `.pirx` file. It holds native code: load only files that you trust.

    The weights are copied. With `map_weights`, all processes that load the file share them, but
    nothing may write into it while the model lives.
    """
    file = pirx.File.read(path, map_weights)
    owner, ranks = file.artifact.rank, file.artifact.ranks
    if ranks > 1 and owner == 0 and (rank := mpi.join(ranks).rank):
        del file
        file = pirx.File.read(path := pirx.path_of_rank(path, rank), map_weights)
    with in_file(path):
        return Model(file, threads, memory_limit, timeout, seed, cpu)


def _native_options(threads: Any, memory_limit: Any, timeout: Any, seed: Any, cpu: Any) -> Options:
    """All but the threads, whose default depends on the model."""
    _require_positive("threads", threads, numbers.Integral, "integer")
    _require_positive("memory_limit", memory_limit, numbers.Integral, "number of bytes")
    _require_positive("timeout", timeout, numbers.Real, "number of seconds")
    if cpu is not None and not (isinstance(cpu, str) and cpu.isprintable()):
        raise Error(f"cpu must be a name such as 'x86-64-v3', not {cpu!r}")
    return Options(
        struct_bytes=ctypes.sizeof(Options),
        memory_limit=min(int(memory_limit or 0), _MOST_MEMORY),
        timeout=float(timeout or 0),
        seed=0 if seed is None else _seed_of_64_bits(seed),
        has_seed=seed is not None,
        cpu=None if cpu is None else cpu.encode(),
    )


def _seed_of_64_bits(seed: Any) -> int:
    if not isinstance(seed, numbers.Integral) or isinstance(seed, bool) or int(seed) < 0:
        raise Error(f"seed must be an integer of 0 or more, not {seed!r}")
    if int(seed) < 2**64:
        return int(seed)
    return int.from_bytes(hashlib.blake2b(hex(seed).encode(), digest_size=8).digest())


def _require_positive(name: str, value: Any, kind: type, description: str) -> None:
    valid = isinstance(value, kind) and not isinstance(value, bool)
    if value is not None and not (valid and value > 0):
        raise Error(f"{name} must be a positive {description}, not {value!r}")
