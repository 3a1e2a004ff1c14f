"""The targets whose names start with `cuda`."""

import platform
from dataclasses import dataclass

from pir.contract import targets as cpus
from pir.errors import Error

ARCHITECTURES = ("sm_80", "sm_90")


@dataclass(frozen=True)
class Target:
    architectures: tuple[str, ...]  # none under emulation
    tf32: bool  # whether products of float32 may round their operands to 10 bits
    host: cpus.Target


def target_named(name: str) -> Target:
    stem = name.removesuffix("+tf32")
    single = {f"cuda:{each}": (each,) for each in ARCHITECTURES}
    choices: dict[str, tuple[str, ...]] = {"cuda": ARCHITECTURES, **single, "cuda:emulate": ()}
    if stem not in choices:
        known = ", ".join(choices)
        raise Error(f"unknown target '{name}'; for GPUs there are {known}, each also with +tf32")
    host = cpus.target_named("native")
    if choices[stem]:  # the GPU is often in another machine, whose CPU has little to do
        host = [each for each in cpus.TARGETS if each.machine == platform.machine()][-1]
    return Target(choices[stem], stem != name, host)
