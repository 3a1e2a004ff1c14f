"""The values of the options `precision` and `weights`."""

from pir.contract.backends import CPU, GPU
from pir.errors import Error

PRECISIONS = {CPU: ("float32", "bfloat16", "int8"), GPU: ("float32", "bfloat16", "float16")}
STORAGE = ("float32", "bfloat16", "int8", "int4")
LEAST_DEPTH = 32  # of a narrow product. A shorter sum averages too few rounding errors away


def check_precision(precision: str, backend: str | None = None) -> None:
    """Without a backend, it is enough that some backend has it."""
    known = tuple(dict.fromkeys(name for names in PRECISIONS.values() for name in names))
    if precision not in known:
        raise Error(f"unknown precision {precision!r}; there are {', '.join(known)}")
    if backend and precision not in PRECISIONS[backend]:
        offered = ", ".join(PRECISIONS[backend])
        raise Error(f"the {backend.upper()} has no precision {precision!r}; it has {offered}")


def check_storage(weights: str) -> None:
    if weights not in STORAGE:
        raise Error(f"unknown type of weights {weights!r}; there are {', '.join(STORAGE)}")
