"""Shares jobs among forked processes. They inherit the IR, which could not be pickled.

`multiprocessing` would not do. Its pools cannot start in a worker of the user's own pool, and they
hang if a child that another thread forks meanwhile holds their pipes open.
"""

import contextlib
import gc
import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

from pir.ir.tools import scratch_folder
from pir.runtime.files import atomic_write

R = TypeVar("R")


@contextlib.contextmanager
def started(jobs: Sequence[Callable[[], R]], helpers: int) -> Iterator[Callable[[], list[R]]]:
    """Starts the helpers, and gives a function that joins in the work and returns every result.

    This process redoes a job that a helper did not finish, so an exception is raised here.
    """
    children: list[int] = []

    def finish() -> list[R]:
        results = {number: jobs[number]() for number in _claimed(folder, len(jobs))}
        while children:
            _wait(children[-1])
            children.pop()
        for number, job in enumerate(jobs):
            if number not in results:
                path = _result(folder, number)
                results[number] = pickle.loads(path.read_bytes()) if path.exists() else job()
        return [results[number] for number in range(len(jobs))]

    with scratch_folder() as folder:
        try:
            with contextlib.suppress(OSError):  # short of memory or processes, fewer will do
                for _ in range(helpers):
                    children.append(os.fork() or _help(folder, jobs))
            yield finish
        finally:
            for child in children:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
                _wait(child)


def _help(folder: Path, jobs: Sequence[Callable[[], object]]) -> NoReturn:
    try:
        gc.disable()  # the finalizers of the parent's garbage are the parent's to run
        for number in _claimed(folder, len(jobs)):
            with atomic_write(_result(folder, number), durable=False) as file:
                pickle.dump(jobs[number](), file)
    finally:
        os._exit(0)


def _claimed(folder: Path, count: int) -> Iterator[int]:
    """The numbers of the jobs that this process reaches before any other."""
    for number in range(count):
        try:
            (folder / str(number)).touch(exist_ok=False)
        except FileExistsError:
            continue
        yield number


def _result(folder: Path, number: int) -> Path:
    return folder / f"{number}.result"


def _wait(child: int) -> None:
    with contextlib.suppress(ChildProcessError):  # where the application reaps children itself
        os.waitpid(child, 0)
