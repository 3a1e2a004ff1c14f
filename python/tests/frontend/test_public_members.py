"""What the public classes show is just what docs/python.md promises."""

import re
from pathlib import Path

import pytest

import pir

PAGE = (Path(__file__).parents[3] / "docs/python.md").read_text()
ROWS = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", PAGE.partition("## Public members")[2], re.M))


@pytest.fixture(scope="module")
def examples():
    program = pir.trace(pir.ops.relu, x=(spec := pir.Input([2])))
    op = program.main.ops()[0]
    found = program, program.main, op, op.out, spec, pir.PassManager(), pir.Patterns()
    return {
        type(each).__name__: each for each in (*found, pir.Module(program.module.operation, {}))
    }


def test_every_class_is_listed():
    classes = {name for name in pir.__all__ if name[0].isupper()}
    assert ROWS.keys() == classes - {"Error"}


@pytest.mark.parametrize("name", ROWS)
def test_members(examples, name):
    shown = {member for member in dir(examples[name]) if not member.startswith("_")}
    assert shown - {"x"} == set(re.findall(r"`(\w+)", ROWS[name]))  # x is the op's argument
    assert all(hasattr(type(examples[name]), m) or hasattr(examples[name], m) for m in shown)
