"""The ranks of an MPI job, and what keeps them from waiting for ever.

Ranks meet at the start of each call, and when they exit. So all of them hear of one that was given
bad inputs, or has left. A failure in the middle of a call ends the job.
"""

import atexit
import contextlib
import ctypes
import functools
import logging
import os
import sys
import threading
import time
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from pir.errors import Error
from pir.runtime import host
from pir.runtime.artifact import Artifact
from pir.runtime.binding import Collective
from pir.runtime.collectives import Collectives, wait

__all__ = ["Job", "join"]

T = TypeVar("T")

_log = logging.getLogger("pir.mpi")


class _Meeting(NamedTuple):
    any_stays: bool
    leaving: int | None  # a rank that has exited
    agrees: bool  # whether all have good inputs, and make the same call


def join(ranks: int) -> "Job":
    """The processes that `mpiexec` started, of which there must be so many."""
    job = _job()
    if job.size != ranks:
        raise Error(
            f"the program is sharded over {ranks} ranks, but this job has {job.size}: "
            f"run it with `mpiexec -n {ranks}`"
        )
    return job


@functools.cache
def _job() -> "Job":
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise Error(
            f"a sharded program needs MPI ({cause}): `pip install mpi4py mpich`, "
            "or just mpi4py on a cluster that has an MPI of its own"
        ) from None
    return Job(MPI)


class Job:
    def __init__(self, mpi: Any) -> None:
        self._mpi, self._world = mpi, mpi.COMM_WORLD.Dup()
        self.rank, self.size = self._world.rank, self._world.size
        self._cores = os.sched_getaffinity(0)
        self._cores_by_neighbour = self._world.Split_type(mpi.COMM_TYPE_SHARED).allgather(
            self._cores
        )
        self._lock = threading.Lock()
        self._collectives = Collectives(mpi, self._world)
        self.collective = Collective(self._serve)
        if self.size > 1:
            sys.excepthook = functools.partial(self._on_uncaught, sys.excepthook)
            atexit.register(self._leave)

    @functools.cached_property
    def default_threads(self) -> int:
        """This rank's share of the cores that it may use."""
        used = set().union(*self._cores_by_neighbour)
        with contextlib.suppress(OSError):  # the launcher is the parent, and is not bound itself
            if self.rank == 0 and (idle := os.sched_getaffinity(os.getppid()) - used):
                _log.warning(
                    f"the ranks on this machine are bound to {len(used)} of its "
                    f"{len(used | idle)} cores; `mpiexec --bind-to none` lets them use all"
                )
        sharing = sum(bool(self._cores & cores) for cores in self._cores_by_neighbour)
        return max(1, host.usable_cores() // sharing)

    def call(self, model: Artifact, bind: Callable[[], list[Any]], run: Callable[[Any], T]) -> T:
        """Runs a model, once all ranks have called the same one with inputs of the same shapes."""
        with self._lock:
            try:
                inputs, problem = bind(), None
            except Error as error:
                inputs, problem = [], str(error)
            shapes = [list(array.shape) for array in inputs]
            kernels = "".join(launch.kernel for launch in model.launches)
            identity = model.inputs, model.outputs, len(model.weights), kernels, shapes
            self._agree(zlib.crc32(repr(identity).encode()), problem, shapes)
            try:
                outputs = run(inputs)
                self._collectives.finish_sending()
            except BaseException as error:
                self._abort(str(error) or type(error).__name__)
            return outputs

    def take_from_first_rank(self, array: np.ndarray) -> None:
        """Overwrites the array. All ranks must ask, within a `call`."""
        wait(self._world.Ibcast(array.reshape(-1)))

    def _agree(self, digest: int, problem: str | None, shapes: object) -> None:
        """Raises on every rank, or on none."""
        meeting = self._meet(is_staying=True, has_problem=problem is not None, digest=digest)
        if meeting.leaving is not None:
            raise Error(f"rank {meeting.leaving} has exited, so the model cannot run")
        if meeting.agrees:
            return
        reports = self._world.allgather((problem, shapes))
        for rank, (cause, _) in enumerate(reports):
            if cause is not None:
                raise Error(problem or f"rank {rank}: {cause}")
        for rank, (_, theirs) in enumerate(reports):
            if theirs != (first := reports[0][1]):
                raise Error(
                    f"every rank needs inputs of the same shapes, but rank 0 has {first} "
                    f"and rank {rank} has {theirs}"
                )
        raise Error("the ranks have called different models")

    def _meet(self, is_staying: bool, has_problem: bool = False, digest: int = 0) -> _Meeting:
        leaving = -1 if is_staying else self.rank
        states = np.array([is_staying, leaving, has_problem, digest, -digest], np.int64)
        wait(self._world.Iallreduce(self._mpi.IN_PLACE, states, self._mpi.MAX))
        any_stays, leaving, any_problem, highest, minus_lowest = states.tolist()
        agrees = not any_problem and highest == -minus_lowest
        return _Meeting(bool(any_stays), None if leaving < 0 else leaving, agrees)

    def _leave(self) -> None:
        """Answers the calls that other ranks still make, until they exit too."""
        while not self._mpi.Is_finalized() and self._meet(is_staying=False).any_stays:
            pass

    def _on_uncaught(self, show: Callable[..., None], *exception: Any) -> None:
        show(*exception)
        if not self._mpi.Is_finalized():
            self._abort("ends the job")

    def _abort(self, message: str) -> NoReturn:
        sys.stdout.flush()
        print(f"pir: rank {self.rank}: {message}", file=sys.stderr, flush=True)
        time.sleep(0.2)  # or mpiexec may stop before it has passed the message on
        self._mpi.COMM_WORLD.Abort(1)
        os._exit(1)

    def _serve(self, arguments: Any) -> int:
        try:
            description, source, source_bytes, target, target_bytes = arguments[:5]
            sent = self._mpi.buffer.fromaddress(source, source_bytes)
            received = self._mpi.buffer.fromaddress(target, target_bytes)
            self._collectives.run(ctypes.string_at(description), sent, received)
        except BaseException as error:  # it cannot unwind through the model's code
            self._abort(f"a collective failed: {error!r}")
        return 0
