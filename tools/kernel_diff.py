"""Records every kernel of some programs, and compares two such records.

A change that should leave the generated code alone must leave the record the same:

    python tools/kernel_diff.py record before model/ other.mlir    # at the old commit
    python tools/kernel_diff.py record after model/ other.mlir     # at the new one
    python tools/kernel_diff.py diff before after

It uses only public names and pass names, so it also runs against other commits' builds.
"""

import argparse
import difflib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import pir

# What leads to each form that is recorded, from the form before it.
FORMS = {
    "cpu": {"linalg": "linalg-pipeline{{cpu={cpu}}}", "scheduled": "cpu-schedule{{cpu={cpu}}}"},
    "cuda": {"linalg": "linalg-pipeline{{backend=gpu}}", "scheduled": "cuda-schedule"},
}
# The attributes of a kernel's contract, which a refactoring may add without changing any code.
_NOTES = re.compile(r" attributes \{pir\.kernel.*\}(?= \{$|$)", re.MULTILINE)


def functions_of(program: pir.Program) -> Iterator[tuple[str, str]]:
    """The name and the text of each function that has a body."""
    for op in program.module.body.operations:
        if "sym_name" in op.attributes and any(len(region.blocks) for region in op.regions):
            text = op.get_asm(assume_verified=True, use_local_scope=True)
            yield op.attributes["sym_name"].value, _NOTES.sub("", text)


def record(folder: Path, models: list[Path], target: str) -> None:
    kind, _, cpu = target.partition(":")
    for model in models:
        program = pir.load(model)
        for form, passes in FORMS[kind].items():
            program.run_passes(passes.format(cpu=cpu or "native"))
            place = folder / model.resolve().name / target / form
            place.mkdir(parents=True)
            for name, text in functions_of(program):
                (place / f"{name}.mlir").write_text(text)


def diff(before: Path, after: Path, most_lines: int) -> int:
    """Prints what differs, and gives the number of such functions."""
    names = sorted({p.relative_to(root) for root in (before, after) for p in root.rglob("*.mlir")})
    changed = 0
    for name in names:
        old, new = (
            path.read_text().splitlines() if path.exists() else []
            for path in (before / name, after / name)
        )
        if old != new:
            changed += 1
            print(f"{name}: {len(old)} lines before, {len(new)} after")
            if most_lines:
                lines = [*difflib.unified_diff(old, new, n=1, lineterm="")][2:]
                print(*lines[:most_lines], sep="\n")
    print(f"{changed} of {len(names)} functions differ")
    return changed


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    recording, comparing = commands.add_parser("record"), commands.add_parser("diff")
    recording.add_argument("folder", type=Path)
    recording.add_argument("models", type=Path, nargs="+")
    recording.add_argument("--target", default="cpu", help="cpu, cpu:<LLVM CPU name> or cuda")
    comparing.add_argument("before", type=Path)
    comparing.add_argument("after", type=Path)
    comparing.add_argument("--lines", type=int, default=12, help="to show of each difference")
    options = parser.parse_args()
    if options.command == "diff":
        return int(diff(options.before, options.after, options.lines) > 0)
    record(options.folder, options.models, options.target)
    return 0


if __name__ == "__main__":
    sys.exit(main())
