"""What this machine offers a model: instructions and cores."""

import functools
import itertools
import os

from pir.runtime.binding import library


@functools.cache
def cpu_features() -> frozenset[str]:
    """Among those that code can need or be tuned by, under their names in /proc/cpuinfo."""
    names = itertools.takewhile(bool, map(library.pir_host_cpu_feature, itertools.count()))
    return frozenset(name.decode() for name in names)


def cpu_name() -> str:
    with open("/proc/cpuinfo") as lines:
        for line in lines:
            key, _, value = line.partition(":")
            if key.strip() == "model name":
                return value.strip()
    return "an unnamed CPU"


def usable_cores() -> int:
    """How many threads can run at once, given the CPU affinity and the container's quota."""
    return library.pir_host_cap_cores(b"", len(os.sched_getaffinity(0)))
