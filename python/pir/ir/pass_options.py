"""A pass's options are its keyword-only arguments. MLIR hands them over as `name=value` text."""

import inspect
import re
import shlex
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from pir.errors import Error
from pir.ir.native import Option

_TRUTH = {"": True, "true": True, "1": True, "false": False, "0": False}
_QUOTED_OR_BRACED = re.compile(r"""'[^']*'|"[^"]*"|(?<==)\{([^{}]*)\}""")


def flag_of(function: Callable[..., Any]) -> str:
    return _dashed(function.__name__)


@lru_cache(256)
def options_of(function: Callable[..., Any]) -> Mapping[str, Any]:
    """Each option's default, which also gives its type."""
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
        items = shlex.split(_QUOTED_OR_BRACED.sub(_braces_to_quotes, text))
    except ValueError as error:
        raise Error(f"cannot read the options of {owner}: {error}") from None
    for item in items:
        name, _, value = item.partition("=")
        if name not in defaults:
            raise Error(f"{owner} has no option '{name}'; it has: {', '.join(defaults) or 'none'}")
        kind = type(defaults[name])
        try:
            parsed = _TRUTH[value.lower()] if kind is bool else kind(value)
        except (KeyError, ValueError):
            raise Error(f"'{value}' is no {kind.__name__}, for {owner}'s option '{name}'") from None
        options[name.replace("-", "_")] = parsed
    return options


def all_options(function: Callable[..., Any], text: str) -> list[Option]:
    """Every option, with the value that the text gives it, or else its default."""
    given = {_dashed(name): value for name, value in parse_options(function, text).items()}
    values = {**options_of(function), **given}
    return [Option(name, type(value).__name__, _spelling(value)) for name, value in values.items()]


def format_options(options: Mapping[str, Any]) -> str:
    """What follows a pass's name in a pipeline."""
    items = " ".join(f"{_dashed(name)}={_spelling(value)}" for name, value in options.items())
    return f"{{{items}}}" if items else ""


def _spelling(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return shlex.quote(text) if (text := str(value)) else ""


def _braces_to_quotes(match: re.Match[str]) -> str:
    """Upstream also lets braces enclose a value that has spaces."""
    return match[0] if match[1] is None else shlex.quote(match[1])


def _dashed(name: str) -> str:
    return name.replace("_", "-")
