"""Passes and pipelines are functions, which these decorators register with MLIR."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from mlir import ir
from mlir.passmanager import PassManager

from pir.errors import Error
from pir.ir import functions, native
from pir.ir.pass_options import all_options, flag_of, parse_options

F = TypeVar("F", bound=Callable[..., Any])

INLINING = "inline{default-pipeline=}", "symbol-dce"  # leaves one function
SUMMARIES: dict[str, str] = {}  # of our passes and pipelines, by name


class _Pass(NamedTuple):
    function: Callable[..., Any]
    run: Callable[[str, ir.Operation], None]  # takes the text of the options


_latest: dict[str, _Pass] = {}  # the current definition of every Python pass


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
    SUMMARIES[name] = _summary_with_options(function)
    native.register_pipeline(name, _summary(function), partial(all_options, function), expand)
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
    """Registers a pass.

    A user's pass that is defined again, as in a notebook, replaces the old one.
    """

    def run_on(text: str, root: ir.Operation) -> None:
        if root.name not in roots:
            raise Error(f"{name} cannot run on '{root.name}'")
        run(root, parse_options(function, text))

    name, summary = flag_of(function), _summary_with_options(function)
    is_new = name not in _latest
    is_taken = name in SUMMARIES or (is_new and native.is_pass_name(name))
    if is_taken or not re.fullmatch(r"[a-zA-Z][\w-]*", name, re.ASCII):
        raise Error(f"a pass cannot be called '{name}'; the name is taken, or is no flag")
    _latest[name] = _Pass(function, run_on)
    if is_new:
        native.register_pass(
            name,
            _summary(function),
            lambda text: all_options(_latest[name].function, text),
            lambda text, root: _latest[name].run(text, root),
        )
    if str(function.__module__).startswith("pir."):
        SUMMARIES[name] = summary
    return function


def _summary(function: Callable[..., Any]) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


def _summary_with_options(function: Callable[..., Any]) -> str:
    options = " ".join(f"{each.name}={each.value}" for each in all_options(function, ""))
    return f"{_summary(function)} Options: {options}" if options else _summary(function)
