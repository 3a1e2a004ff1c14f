"""Remembering types and attributes, which MLIR is slow to look up from Python."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

from mlir import ir

F = TypeVar("F", bound=Callable[..., Any])

# The context that lives as long as the process. Those of `pir-opt` die, and their types with them.
lasting_contexts: list[ir.Context] = []


def per_context(function: F) -> F:
    """Memoises a function of hashable arguments whose result belongs to the current context."""
    remembered = lru_cache(1 << 12, typed=True)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return (remembered if ir.Context.current in lasting_contexts else function)(*arguments)

    return cast(F, call)


@per_context
def parse_attribute(text: str) -> ir.Attribute:
    return ir.Attribute.parse(text)


@per_context
def parse_type(text: str) -> ir.Type:
    return ir.Type.parse(text)
