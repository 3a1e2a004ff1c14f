"""Every message with which a verifier can refuse IR is expected by some lit test."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GRAPH = ROOT / "python/pir/graph"
RULES = [path for dialect in ("pd", "cinn") for path in sorted((GRAPH / dialect).glob("*.py"))]
VERIFIERS = [
    *(path for path in RULES if path.stem != "builder"),
    *(
        GRAPH / "core" / f"{name}.py"
        for name in ("custom_schemas", "declared_types", "discardable")
    ),
    *(GRAPH / "dist" / f"{name}.py" for name in ("ops", "verification")),
    *(GRAPH / "passes" / f"{name}.py" for name in ("attribute_verifiers", "hooks")),
]
EXPECTED = [
    text
    for path in (ROOT / "lit_tests").rglob("*.mlir")
    for text in re.findall(r"expected-error[^{]*\{\{(.*)\}\}", path.read_text())
]
OTHER_RULES = ("lower", "to_pd", "_convolve", "vjp")  # the verifier runs none of these
UNREACHABLE = (
    "cannot broadcast {x} to rank",  # every op that broadcasts has checked the ranks by then
    "axis {position} has the size",  # only a call can refute these
    "has no {kind} of complex numbers",  # no op's kernel has the dtypes that would lead here
)

# For each function that fails with a message: which argument has it, and what surrounds that.
CHECKS = {
    "Error": (0, "{}"),
    "check": (1, "{}"),
    "check_choice": (0, "has the unknown {}"),
    "require": (3, "{}"),
    "require_at_least": (2, "{}"),
    "require_equal": (2, "{}"),
    "require_same_shape": (2, "{} differ"),
}


def messages(node):
    """Each message's source, and a regular expression for its start."""
    if isinstance(node, ast.FunctionDef) and node.name in OTHER_RULES:
        return
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) in CHECKS:
        position, frame = CHECKS[node.func.id]
        message = node.args[min(position, len(node.args) - 1)]  # some follow a starred pair
        parts = message.values if isinstance(message, ast.JoinedStr) else [message]
        text = "".join(part.value if isinstance(part, ast.Constant) else "{0}" for part in parts)
        pieces = re.split(r"\{\d\}", frame.format(text.partition("; there")[0]))
        yield ast.unparse(message), ".*".join(map(re.escape, pieces))
    for child in ast.iter_child_nodes(node):
        yield from messages(child)


def untested(found):
    return [source for source, pattern in found if not any(re.search(pattern, e) for e in EXPECTED)]


@pytest.mark.parametrize("path", VERIFIERS, ids=lambda path: str(path.relative_to(GRAPH)))
def test_messages_in_python(path):
    missing = untested(messages(ast.parse(path.read_text())))
    assert [source for source in missing if not any(text in source for text in UNREACHABLE)] == []


@pytest.mark.parametrize("name", ["Dialects.cpp", "Dist.cpp"])
def test_messages_in_cpp(name):
    source = (ROOT / "dialects_td" / name).read_text()
    starts = re.findall(r'emit(?:Op)?Error\((?:\) << )?"([^"]*)"', source)
    assert starts and untested((start, re.escape(start)) for start in starts) == []
