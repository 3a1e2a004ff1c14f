"""Running a mix of named passes, users' passes and patterns on a program."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from pir.errors import Error, check
from pir.frontend.passes import tracing_patterns
from pir.frontend.program import Program, check_program
from pir.graph.core.rewriting import Patterns
from pir.ir.pass_options import format_options

Pass = str | Patterns | Callable[..., Any]


class PassManager:
    """Runs passes in order: ours and upstream's by name, users' own, and sets of patterns.

    `trace` tells which pattern fires where, and `print_ir` shows the program after each pass.
    Both write to standard error.
    """

    def __init__(self, *passes: Pass, trace: bool = False, print_ir: bool = False) -> None:
        self._trace, self._print_ir = trace, print_ir
        self._steps: list[str | Patterns] = []
        for each in passes:
            self.add(each)

    def add(self, step: Pass, /, **options: Any) -> PassManager:
        if isinstance(step, Patterns):
            check(not options, "a set of patterns has no options")
            self._steps.append(step)
        elif isinstance(name := getattr(step, "pass_name", step), str):
            self._steps.append(name + format_options(options))
        else:
            raise Error(f"{step!r} is no pass; pir.function_pass makes a function one")
        return self

    def run(self, program: Program) -> None:
        """Changes the program. A failure changes nothing."""
        check_program(program)
        draft = program.clone()
        with tracing_patterns() if self._trace else nullcontext():
            for step in self._steps:
                if isinstance(step, Patterns):
                    draft.main.rewrite(step)
                else:
                    draft.run_passes(step)
                if self._print_ir:
                    name = "patterns" if isinstance(step, Patterns) else step
                    print(f"// After {name}\n{draft}", file=sys.stderr)
        program.module, program.weights = draft.module, draft.weights
