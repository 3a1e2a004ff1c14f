"""Nested lists and dicts. A leaf's name is its path, joined by dots, as in `layers.0.bias`."""

from collections.abc import Collection, Mapping
from typing import Any

from pir.errors import Error

MAX_DEPTH = 32


def flattened(named: Mapping[str, Any], whole: Collection[str] = ()) -> dict[str, Any]:
    """The leaves of several nests, by name. What has a name among `whole` is not taken apart."""
    flat: dict[str, Any] = {}

    def visit(name: str, nest: Any, depth: int) -> None:
        if name in whole or not isinstance(nest, Mapping | list | tuple):
            if name in flat:
                raise Error(f"{name!r} is given twice")
            flat[name] = nest
            return
        if depth == MAX_DEPTH:
            raise Error(f"{name!r} is nested more than {MAX_DEPTH} levels deep")
        for key, item in nest.items() if isinstance(nest, Mapping) else enumerate(nest):
            visit(f"{name}.{key}", item, depth + 1)

    for root, nest in named.items():
        visit(root, nest, 0)
    return flat


def rebuilt(name: str, nest: Any, flat: Mapping[str, Any]) -> Any:
    """A nest of the same form, with the leaves that `flat` has."""
    if isinstance(nest, Mapping):
        return {key: rebuilt(f"{name}.{key}", item, flat) for key, item in nest.items()}
    if isinstance(nest, list | tuple):
        items = [rebuilt(f"{name}.{key}", item, flat) for key, item in enumerate(nest)]
        return items if isinstance(nest, list) else getattr(nest, "_make", tuple)(items)
    return flat[name]


def names_under(root: str, names: Collection[str]) -> list[str]:
    """The name itself if there is one, or else those of the leaves of the nest that it names."""
    return [root] if root in names else [name for name in names if name.startswith(f"{root}.")]
