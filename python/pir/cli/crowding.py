"""Notices when other work takes the cores from a measurement, by what Linux itself counts."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

_MOST_LOST = 0.1  # of the threads' time
_SHORTEST_SECONDS = 0.2  # since stolen time is counted in hundredths of a second
_PROC = Path("/proc")


class Crowding:
    """The worst of the measurements that it has watched."""

    def __init__(self, threads: int) -> None:
        self._threads, self._lost = threads, 0.0

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        waited, stolen, start = _seconds_waited(), _seconds_stolen(), time.monotonic()
        yield
        seconds = max(time.monotonic() - start, _SHORTEST_SECONDS)
        waiting = sum(now - waited.get(thread, 0) for thread, now in _seconds_waited().items())
        lost = waiting / self._threads + _seconds_stolen() - stolen
        self._lost = max(self._lost, min(lost / seconds, 1))

    @property
    def warning(self) -> str:
        if self._lost <= _MOST_LOST:
            return ""
        return (
            "the machine is too busy for these figures to mean much: "
            f"the threads waited for a core {self._lost:.0%} of the time"
        )


def _seconds_waited() -> dict[str, float]:
    """How long each thread has been ready to run while another had its core."""
    waited = {}
    for path in _PROC.glob("self/task/*/schedstat"):
        with contextlib.suppress(OSError):  # the thread has ended
            waited[path.parent.name] = int(path.read_text().split()[1]) / 1e9
    return waited


def _seconds_stolen() -> float:
    """How long a hypervisor has given our average core to other guests."""
    ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    try:
        rows = [line.split() for line in (_PROC / "stat").read_text().splitlines()]
    except OSError:
        return 0
    ticks = sum(int(row[8]) for row in rows if len(row) > 8 and row[0] in ours)
    return ticks / os.sysconf("SC_CLK_TCK") / len(ours)
