"""Users' passes."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from mlir import ir

from pir.errors import Error, check
from pir.frontend.function import Function
from pir.frontend.handles import Handles
from pir.frontend.tracer import Weights
from pir.graph.core.rewriting import trace
from pir.ir import passes
from pir.ir.pass_options import flag_of

F = TypeVar("F", bound=Callable[..., Any])

_weights: ContextVar[Weights | None] = ContextVar("weights", default=None)


def function_pass(run: F) -> F:
    """Registers `f(function, *, option=default)` as a pass, under its name with dashes."""
    check(inspect.isfunction(run), f"a pass must be a function, not {run!r:.100}")
    try:
        inspect.signature(run).bind("function")
    except TypeError:
        raise Error(f"write the pass as {run.__name__}(function, *, option=default)") from None

    @passes.function_pass
    @functools.wraps(run)
    def on_operation(operation: ir.Operation, /, **options: Any) -> None:
        handles = Handles(operation)
        try:
            run(Function(handles, _weights.get()), **options)
        finally:
            handles.close()

    vars(run)["pass_name"] = flag_of(run)
    return run


@contextmanager
def with_weights(weights: Weights) -> Iterator[None]:
    """Lets passes add to a program's weights, as `pir.parameter` does."""
    token = _weights.set(weights)
    try:
        yield
    finally:
        _weights.reset(token)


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
