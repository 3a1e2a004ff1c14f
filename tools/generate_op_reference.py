"""Writes docs/ops.md from the op YAML. It needs no build."""

import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "python"))

from pir.graph.core.schema import ALL_DTYPES, DTYPE_GROUPS, REQUIRED, Argument, Schema, load_dialect  # noqa: E402

PAGE = ROOT / "docs" / "ops.md"

INTRODUCTION = f"""\
# Op reference

`tools/generate_op_reference.py` writes this page from the YAML in `dialects_td/`. To change it, see
[Adding an op](adding-an-op.md). Parameters, control flow and fusions have no YAML and are not here.

- `name?` is an optional operand, `name[]` a list of tensors, and `name*` an attribute that may come
  from a tensor, and so is an operand in the IR.
- Results are shown unless there is just one tensor.
- "In place" means that files may also use the op with a trailing underscore.
- The dtypes are those of the kernel: `float` is {", ".join(DTYPE_GROUPS["float"])}; `int` is
  {", ".join(DTYPE_GROUPS["int"])}; `all` is both, and bool; `complex` is
  {" and ".join(DTYPE_GROUPS["complex"])}.
"""
DIALECTS = {
    "pd": "Paddle's ops, with Paddle's names for their arguments.",
    "cinn": "The primitives that `pd` ops decompose into.",
    "dist": "Shardings and collectives; see [Distribution](distribution.md).",
}


def reference() -> str:
    lines = [INTRODUCTION]
    for dialect, summary in DIALECTS.items():
        schemas = [
            s for s in load_dialect(ROOT / "dialects_td" / dialect).values() if not s.forward
        ]
        lines += [f"## {dialect}", "", f"{summary} There are {len(schemas)}.", ""]
        dtypes = {s.kernel.func: s.kernel.dtypes for s in schemas if s.kernel.dtypes}
        for family, members in itertools.groupby(schemas, lambda schema: schema.family):
            title = family.replace("_", " ")
            lines += [f"### {dialect}: {title}", "", *table(members, dtypes), ""]
    return "\n".join(lines)


def table(schemas: Iterable[Schema], dtypes: dict[str, tuple[str, ...]]) -> Iterator[str]:
    headings = ["Op", "Arguments", "Meaning", *["Dtypes"] * bool(dtypes)]
    yield row(headings)
    yield row(["---"] * len(headings))
    for schema in schemas:
        meaning = schema.doc.replace("*", r"\*") + " In place." * bool(schema.inplace)
        meaning += f" Gradient: `{schema.backward}`." * bool(schema.backward)
        cells = [f"`{schema.name}`", f"`{signature(schema)}`", meaning]
        yield row([*cells, grouped(dtypes[schema.kernel.func])] if dtypes else cells)


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def signature(schema: Schema) -> str:
    arguments, results = (", ".join(map(spelled, each)) for each in (schema.args, schema.results))
    is_plain = [result.kind for result in schema.results] == ["tensor"]
    return arguments if is_plain else f"{arguments} -> {results or 'nothing'}"


def spelled(argument: Argument) -> str:
    marks = "[]" * (argument.kind == "tensors") + "?" * argument.optional + "*" * argument.mutable
    default = argument.default
    if argument.optional or default is REQUIRED:
        return argument.name + marks
    return f"{argument.name}{marks}={list(default) if isinstance(default, tuple) else default!r}"


def grouped(dtypes: tuple[str, ...]) -> str:
    if set(ALL_DTYPES) <= set(dtypes):
        return "all" + ", complex" * (len(dtypes) > len(ALL_DTYPES))
    whole = {name: group for name, group in DTYPE_GROUPS.items() if set(group) <= set(dtypes)}
    return ", ".join([*whole, *(d for d in dtypes if not any(d in g for g in whole.values()))])


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
