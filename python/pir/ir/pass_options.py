"""A pass's options are its keyword-only arguments. MLIR hands them over as `name=value` text."""

import inspect
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from pir.errors import Error

_TRUTH = {"": True, "true": True, "1": True, "false": False, "0": False}


def flag_of(function: Callable[..., Any]) -> str:
    return _dashed(function.__name__)


def options_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The defaults, which also give the types."""
    parameters = inspect.signature(function).parameters.values()
    defaults = {_dashed(p.name): p.default for p in parameters if p.kind is p.KEYWORD_ONLY}
    for name, default in defaults.items():
        if type(default) not in (bool, int, float, str):
            option = f"{flag_of(function)}'s option '{name}'"
            raise Error(f"{option} needs a bool, int, float or str as its default")
    return defaults


def parse_options(function: Callable[..., Any], text: str) -> dict[str, Any]:
    owner, defaults, options = flag_of(function), options_of(function), {}
    try:
        items = shlex.split(text)
    except ValueError as error:
        raise Error(f"cannot read the options of {owner}: {error}") from None
    for item in items:
        name, _, value = item.partition("=")
        if name not in defaults:
            raise Error(f"{owner} has no option '{name}'; it has: {', '.join(defaults) or 'none'}")
        kind = type(defaults[name])
        try:
            parsed = _TRUTH[value] if kind is bool else kind(value)
        except (KeyError, ValueError):
            raise Error(f"'{value}' is no {kind.__name__}, for {owner}'s option '{name}'") from None
        options[name.replace("-", "_")] = parsed
    return options


def format_options(options: Mapping[str, Any]) -> str:
    """What follows a pass's name in a pipeline."""

    def spelt(value: Any) -> str:
        return str(value).lower() if isinstance(value, bool) else shlex.quote(str(value))

    items = " ".join(f"{_dashed(name)}={spelt(value)}" for name, value in options.items())
    return f"{{{items}}}" if items else ""


def _dashed(name: str) -> str:
    return name.replace("_", "-")
