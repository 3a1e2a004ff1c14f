"""The package's imports follow the graph in the table of docs/architecture.md."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

import pir

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "python" / "pir"
HALVES = "graph", "kernel"
TABLE = re.search(r"\| Part \|(?s:.*?)\n\n", (ROOT / "docs/architecture.md").read_text())[0]
BUILDS_ON = {
    part: re.findall(r"`([\w/]+)`", below)
    for part, below in re.findall(r"(?m)^\| `([\w/]+)` \|.*\|(.*)\|$", TABLE)
}


@cache
def allowed_for(part):
    return {part}.union(*map(allowed_for, BUILDS_ON[part]))


def part_of(path):
    """Of a module's path below `pir`, as a sequence of names."""
    return "/".join(path[:2]) if path[0] in HALVES else path[0]


def dotted_names(part):
    """What the part's files import, anywhere in them, or reach as an attribute of `pir`."""
    for path in [*SOURCE.glob(f"{part}.py"), *SOURCE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Import():
                    yield from (alias.name for alias in node.names)
                case ast.ImportFrom():
                    yield from (f"{node.module}.{alias.name}" for alias in node.names)
                case ast.Attribute(value=ast.Name(id="pir")):
                    yield f"pir.{node.attr}"


def parts_used_by(part):
    homes = {name: home.split(".") for home, names in pir._HOMES.items() for name in names}
    paths = [name.split(".")[1:] for name in dotted_names(part) if name.startswith("pir.")]
    return {part_of(homes.get(path[0], path)) for path in paths} & BUILDS_ON.keys()


def libraries_used_by(part):
    return {name.partition(".")[0] for name in dotted_names(part)}


def test_the_table_lists_every_part():
    paths = [path.relative_to(SOURCE).with_suffix("").parts for path in SOURCE.rglob("*.py")]
    found = {part_of(path) for path in paths if path[-1] != "__init__"}
    assert BUILDS_ON.keys() == found - {"_built"}


@pytest.mark.parametrize("part", BUILDS_ON)
def test_imports_only_what_it_builds_on_and_never_paddle(part):
    assert parts_used_by(part) <= allowed_for(part)
    assert "paddle" not in libraries_used_by(part)


@pytest.mark.parametrize(("half", "other"), [HALVES, HALVES[::-1]])
def test_the_halves_may_not_import_each_other(half, other):
    reached = set().union(*(allowed_for(part) for part in BUILDS_ON if part.startswith(half)))
    assert not [part for part in reached if part.startswith(other)]


def test_the_runtime_imports_no_mlir():
    assert not {"mlir", "llvm"} & libraries_used_by("runtime")
