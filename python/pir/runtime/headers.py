"""Reads the order of fields and enumerators from the C headers in `native/`, which define it."""

import enum
import re
from functools import cache
from pathlib import Path
from typing import Any


def field_names(header: str, struct: str) -> list[str]:
    """Of `struct <name> { ... };`, in order."""
    body = _find(header, rf"struct {struct} \{{(.*?)\}};")
    without_signatures = re.sub(r"\(\*(\w+)\)\(.*?\)", r" \1", body, flags=re.DOTALL)
    return re.findall(r"(\w+)[,;]", without_signatures)


def enumeration(header: str, name: str, prefix: str) -> Any:
    """The `IntEnum` for `typedef enum { ... } <name>;`, whose members lose their prefix."""
    body = _find(header, rf"enum \{{([^}}]*)\}} {name};")
    members = re.findall(rf"{prefix}(\w+)(?: = (\d+))?", body)
    return enum.IntEnum(name, [member for member, _ in members], start=int(members[0][1] or 0))


def constant(header: str, name: str) -> int:
    return int(_find(header, rf"#define {name} (\d+)"))


@cache
def importable_functions() -> frozenset[str]:
    """Those of the C library that a model may call."""
    listed = re.findall(r"(PLAIN|REAL)\((\w+)\)", _without_comments("imports.h"))
    reals = (name for kind, name in listed if kind == "REAL")
    return frozenset([*(name for _, name in listed), *(f"{name}f" for name in reals)])


def _find(header: str, pattern: str) -> str:
    (found,) = re.findall(pattern, _without_comments(header), re.DOTALL)
    return found


@cache
def _without_comments(header: str) -> str:
    text = (Path(__file__).parent / "native" / header).read_text()
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
