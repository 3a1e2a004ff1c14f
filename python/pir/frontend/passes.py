"""Users' passes."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from mlir import ir

from pir.errors import Error, check
from pir.frontend.function import Function
from pir.frontend.handles import Handles
from pir.frontend.module import Module
from pir.frontend.weights import weights_for_pass
from pir.graph.core.rewriting import trace
from pir.ir import passes
from pir.ir.pass_options import flag_of

F = TypeVar("F", bound=Callable[..., Any])


def function_pass(run: F) -> F:
    """Registers `f(function, *, option=default)` as a pass, under its name with dashes.

    It gets a `pir.Function` for each function that has a body.
    """
    _check_signature(run, "function")

    @passes.function_pass
    @functools.wraps(run)
    def on_operation(operation: ir.Operation, /, **options: Any) -> None:
        handles = Handles(operation)
        try:
            run(Function(handles, weights_for_pass()), **options)
        finally:
            handles.close()

    vars(run)["pass_name"] = flag_of(run)
    return run


def module_pass(run: F) -> F:
    """Like `function_pass`, for `f(module, *, option=default)`, which gets a `pir.Module`."""
    _check_signature(run, "module")

    @passes.module_pass
    @functools.wraps(run)
    def on_operation(operation: ir.Operation, /, **options: Any) -> None:
        module = Module(operation, weights_for_pass())
        try:
            run(module, **options)
        finally:
            module._close()

    vars(run)["pass_name"] = flag_of(run)
    return run


def _check_signature(run: Callable[..., Any], subject: str) -> None:
    check(inspect.isfunction(run), f"a pass must be a function, not {run!r:.100}")
    try:
        inspect.signature(run).bind(subject)
    except TypeError:
        raise Error(f"write the pass as {run.__name__}({subject}, *, option=default)") from None


@contextmanager
def tracing_patterns() -> Iterator[None]:
    """Tells on standard error which pattern fires where."""
    handler, level = logging.StreamHandler(), trace.level
    trace.addHandler(handler)
    trace.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        trace.removeHandler(handler)
        trace.setLevel(level)
