"""Backends: what the driver asks of one, and the attribute that says which one an op runs on.

Rewrites hand that attribute down from `pd` ops to kernel functions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from mlir import ir

from pir.contract.targets import Target
from pir.errors import Error
from pir.runtime.artifact import Gpu

BACKEND = "pir.backend"
REASON = "pir.reason"  # on a kernel that has lost the GPU
ON_CPU = "pir.on_cpu"  # on a function for the GPU: each op that is not there, why, and its layers
USES_GPU = "gpu.container_module"  # on a module whose calls have a device
BACKENDS = CPU, GPU = "cpu", "gpu"
PLAIN = "plain"  # the CPU without its scheduler, where `accuracy-check` runs its references


@dataclass(frozen=True)
class DeviceCode:
    """What a backend adds to an artifact, beside the library for the CPU."""

    gpu: Gpu | None = None
    images: Callable[[], list[np.ndarray]] = list  # assembles them, which needs no IR


@dataclass(frozen=True)
class Backend(ABC):
    """One kind of target. Equal backends generate equal code, so the cache's key holds one."""

    name: ClassVar[str]  # as `BACKEND` has it
    can_shard: ClassVar[bool]
    cpu: Target  # runs the host function, and every kernel that `take_kernels` leaves

    @abstractmethod
    def take_kernels(self, module: ir.Module) -> DeviceCode:
        """Compiles the device's kernels, and leaves launchers for the CPU in their place."""


def backend_of(operation: ir.Operation) -> str:
    if (stated := operation.attributes.get(BACKEND)) is None:
        return CPU
    if (name := getattr(stated, "value", None)) not in (*BACKENDS, PLAIN):
        raise Error(f"has the unknown backend {stated}; there are {', '.join(BACKENDS)}")
    return name


def shared_backend(operations: Iterable[ir.Operation]) -> str:
    """That of the ops of one kernel. Constants state none, and go with any."""
    found = sorted({backend_of(each) for each in operations if BACKEND in each.attributes})
    if len(found) > 1:
        raise Error(f"mixes the backends {' and '.join(found)}")
    return found[0] if found else CPU


def set_backend(operation: ir.Operation, backend: str) -> None:
    """The CPU goes without saying."""
    if backend != CPU:
        operation.attributes[BACKEND] = ir.StringAttr.get(backend)
