"""The backend that an op runs on, which rewrites hand down from `pd` ops to kernel functions."""

from collections.abc import Iterable

from mlir import ir

from pir.errors import Error

BACKEND = "pir.backend"
REASON = "pir.reason"  # on a kernel that has lost the GPU
ON_CPU = "pir.on_cpu"  # on a function for the GPU: each op that is not there, why, and its layers
USES_GPU = "gpu.container_module"  # on a module whose calls have a device
BACKENDS = CPU, GPU = "cpu", "gpu"
PLAIN = "plain"  # the CPU without its scheduler, where `accuracy-check` runs its references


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
