"""What `pir-run --benchmark` and `--profile` measure and print."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import median
from typing import TypeVar

import numpy as np

from pir.cli import arrays
from pir.runtime import host
from pir.runtime.model import LaunchTime, Model, Profile

T = TypeVar("T")

_MEASURING_SECONDS = 1.0
_FEWEST_CALLS, _MOST_CALLS = 5, 1000
_CALLS_OF_RANKS = 20
_MOST_LAYERS = 4
_VECTORS = {"x86-64-v4": "AVX-512", "x86-64-v3": "AVX2", "x86-64": "SSE2", "aarch64": "NEON"}


def conditions(model: Model, inputs: Mapping[str, np.ndarray]) -> list[str]:
    """What the figures hold for."""
    types = [f"{x.name}={arrays.type_of(inputs[x.name], x.dtype)}" for x in model.inputs]
    vectors = _VECTORS.get(model.cpu.partition("+")[0])
    code = f"{vectors} ({model.cpu})" if vectors else model.cpu
    if gpu := model._artifact.gpu:
        code = f"for a GPU ({', '.join(gpu.images) or 'emulated'}), and {code}"
    threads = f"{model.threads} thread{'s' * (model.threads > 1)}"
    return [
        f"inputs: {' '.join(types) or 'none'}",
        f"code: {code} on {host.cpu_name()}, {threads}",
    ]


def benchmark(model: Model, inputs: Mapping[str, np.ndarray]) -> str:
    def milliseconds() -> float:
        start = time.perf_counter()
        model(**inputs)
        return (time.perf_counter() - start) * 1e3

    times = _repeat(model, milliseconds)
    return (
        f"median {median(times):.3f} ms, min {min(times):.3f}, max {max(times):.3f}"
        f" (calls: {len(times)}, threads: {model.threads})"
    )


def take_profiles(model: Model, inputs: Mapping[str, np.ndarray]) -> list[Profile]:
    return _repeat(model, lambda: model.profile(**inputs))


def _repeat(model: Model, measure: Callable[[], T]) -> list[T]:
    # A fixed count, since ranks that watched the clock would stop at different calls.
    if model.ranks > 1:
        return [measure() for _ in range(_CALLS_OF_RANKS)]
    deadline = time.monotonic() + _MEASURING_SECONDS
    results = [measure() for _ in range(_FEWEST_CALLS)]
    while len(results) < _MOST_CALLS and time.monotonic() < deadline:
        results.append(measure())
    return results


def typical(profiles: Sequence[Profile]) -> Profile:
    """The median time of each kernel over some calls, and of what lies between kernels."""
    launches = tuple(
        replace(same[0], seconds=median(launch.seconds for launch in same))
        for same in zip(*(profile.launches for profile in profiles), strict=True)
    )
    return Profile(median(map(_between, profiles)) + sum(x.seconds for x in launches), launches)


def profile_table(profiles: Sequence[Profile]) -> str:
    """Each kernel's median time over some calls, the slowest first."""
    profile = typical(profiles)
    kernels = sorted((each for each in profile.launches if each.count), key=lambda x: -x.seconds)

    def row(what: LaunchTime) -> list[str]:
        seconds = what.seconds
        rates = [f"{n / seconds / 1e9:.1f}" if n else "" for n in (what.operations, what.bytes)]
        cells = [f"{seconds * 1e3:.3f}", f"{seconds / profile.seconds:.1%}", str(what.count or "")]
        return [*cells, *rates, what.kernel, _brief(what.layers)]

    sums = (sum(getattr(each, n) for each in kernels) for n in ("count", "operations", "bytes"))
    return _aligned(
        ["ms", "share", "runs", "GFLOP/s", "GB/s", "kernel", "layers"],
        *map(row, kernels),
        row(LaunchTime("between kernels", (), _between(profile), 0)),
        row(LaunchTime("total", (), profile.seconds, *sums)),
    )


def _between(profile: Profile) -> float:
    return profile.seconds - sum(launch.seconds for launch in profile.launches)


def _brief(layers: Sequence[str]) -> str:
    more = len(layers) - _MOST_LAYERS
    return ", ".join(layers[:_MOST_LAYERS]) + (f" and {more} more" if more > 0 else "")


def _aligned(*rows: Sequence[str]) -> str:
    """The last two columns are text, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for *numbers, kernel, layers in rows:
        cells = [*map(str.rjust, numbers, widths), kernel.ljust(widths[-2]), layers]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
