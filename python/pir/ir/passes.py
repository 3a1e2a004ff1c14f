"""Passes and pipelines are functions, which these decorators register with MLIR."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from mlir import ir
from mlir.passmanager import PassManager

from pir.errors import Error
from pir.ir import functions, native
from pir.ir.pass_options import flag_of, options_of, parse_options

F = TypeVar("F", bound=Callable[..., Any])

INLINING = "inline{default-pipeline=}", "symbol-dce"  # leaves one function
SUMMARIES: dict[str, str] = {}  # of our passes and pipelines, by name
_configurers: dict[str, Callable[[str], Callable[[ir.Operation], None]]] = {}  # of every pass


def module_pass(function: F) -> F:
    """Registers `f(module, *, option=default)` under its own name, with dashes."""
    return _register(
        function, lambda module, options: function(module, **options), ["builtin.module"]
    )


def function_pass(function: F) -> F:
    """Registers `f(function, *, option=default)`, to run on each function that has a body."""

    def run(root: ir.Operation, options: dict[str, Any]) -> None:
        for each in [root] if root.name == "func.func" else functions.defined_in(root):
            with each.location:
                function(each, **options)

    return _register(function, run, ["builtin.module", "func.func"])


def pipeline(function: F) -> F:
    """Registers `f(*, option=default) -> list of passes`."""

    def expand(text: str) -> str:
        return ",".join(function(**parse_options(function, text)))

    name = flag_of(function)
    SUMMARIES[name] = _summary(function)
    native.register_pipeline(name, SUMMARIES[name], expand)
    return function


def run_pipeline(module: ir.Module, *passes: str, verify: bool = False) -> None:
    pass_manager(*passes, verify=verify).run(module.operation)


def pass_manager(*passes: str, verify: bool = False) -> PassManager:
    manager = PassManager.parse(f"builtin.module({','.join(passes)})")
    manager.enable_verifier(verify)
    return manager


def _register(
    function: F, run: Callable[[ir.Operation, dict[str, Any]], None], roots: list[str]
) -> F:
    """A user's pass that is defined again, as in a notebook, replaces the earlier one."""

    def configure(text: str) -> Callable[[ir.Operation], None]:
        options = parse_options(function, text)

        def run_on(root: ir.Operation) -> None:
            if root.name not in roots:
                raise Error(f"{name} cannot run on '{root.name}'")
            run(root, options)

        return run_on

    name, summary = flag_of(function), _summary(function)
    is_taken = name in SUMMARIES or (name not in _configurers and native.is_pass_name(name))
    if is_taken or not re.fullmatch(r"[a-zA-Z][\w-]*", name, re.ASCII):
        raise Error(f"a pass cannot be called '{name}'; the name is taken, or is no flag")
    if name not in _configurers:
        native.register_pass(name, summary, lambda text: _configurers[name](text))
    _configurers[name] = configure
    if str(function.__module__).startswith("pir."):
        SUMMARIES[name] = summary
    return function


def _summary(function: Callable[..., Any]) -> str:
    summary = (inspect.getdoc(function) or "").partition("\n")[0]
    options = " ".join(f"{name}={value}".lower() for name, value in options_of(function).items())
    return f"{summary} Options: {options}" if options else summary
