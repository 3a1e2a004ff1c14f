"""PaddlePaddle's PIR compiler stack on MLIR.

The public surface is `__all__`, here and in `pir.runtime`. Names load on first use, so that
`pir.runtime` works where MLIR is not installed.
"""

import concurrent.futures.thread  # noqa: F401 (see `_compiler_lock`)
import contextlib
import gc
import importlib.util
import os
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pir.errors import Error

__all__ = [
    "Error",
    "Function",
    "Input",
    "Module",
    "Op",
    "PassManager",
    "Patterns",
    "Program",
    "Tensor",
    "compile",
    "cond",
    "custom_op",
    "dist",
    "function_pass",
    "grad",
    "inference",
    "load",
    "module_pass",
    "ops",
    "parameter",
    "runtime",
    "trace",
    "var",
    "weight_of",
    "while_loop",
]

_HOMES = {
    "driver.compiler": ["compile"],
    "frontend.building": ["Input", "cond", "parameter", "while_loop"],
    "frontend.custom_ops": ["custom_op"],
    "frontend.function": ["Function"],
    "frontend.module": ["Module"],
    "frontend.passes": ["function_pass", "module_pass"],
    "frontend.weights": ["weight_of"],
    "graph.core.ops": ["Op"],
    "graph.core.rewriting": ["Patterns"],
    "graph.core.templates": ["var"],
    "graph.core.tensor": ["Tensor"],
    "frontend.pass_manager": ["PassManager"],
    "frontend.program": ["Program", "load"],
    "frontend.transforms": ["grad", "trace"],
}

# Held while a thread touches IR, or imports the compiler. A fork waits for it, or the child would
# find that work half done for ever. Hooks that are registered later run earlier, so the import
# above makes a fork wait here before it takes the locks of `logging` and of thread pools.
_compiler_lock = threading.RLock()
os.register_at_fork(
    before=_compiler_lock.acquire,
    after_in_parent=_compiler_lock.release,
    after_in_child=_compiler_lock.release,
)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """For use under that lock. Imports and passes make many objects, and collecting finds few."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


if TYPE_CHECKING:
    from pir import dist, inference, ops, runtime
    from pir.driver.compiler import compile
    from pir.frontend.building import Input, cond, parameter, while_loop
    from pir.frontend.custom_ops import custom_op
    from pir.frontend.function import Function
    from pir.frontend.module import Module
    from pir.frontend.pass_manager import PassManager
    from pir.frontend.passes import function_pass, module_pass
    from pir.frontend.program import Program, load
    from pir.frontend.transforms import grad, trace
    from pir.frontend.weights import weight_of
    from pir.graph.core.ops import Op
    from pir.graph.core.rewriting import Patterns
    from pir.graph.core.templates import var
    from pir.graph.core.tensor import Tensor
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'pir' has no attribute {name!r}")
        needs_compiler = name not in ("inference", "runtime")
        if needs_compiler and not importlib.util.find_spec("pir.driver"):
            raise Error(f"pir.{name} needs all of pir; pir-runtime only runs .pirx files")
        home = next((home for home, names in _HOMES.items() if name in names), None)
        with _compiler_lock, _collector_paused():
            if needs_compiler:
                importlib.import_module("pir.driver.pipelines")  # which registers every pass
            module = importlib.import_module(f"pir.{home or name}")
        globals()[name] = getattr(module, name) if home else module
        return globals()[name]
