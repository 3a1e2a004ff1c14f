"""Checks the programs and shapes that users give."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from pir.contract.targets import Target
from pir.driver.compiler import backend_named
from pir.errors import Error
from pir.frontend.program import Program, check_program
from pir.graph.dist.estimates import ASSUMED_SIZE
from pir.graph.passes.specialization import specialize
from pir.ir import functions
from pir.ir.context import session

Shapes: TypeAlias = Mapping[str, Sequence[int | None]]


def checked_copy(program: Program) -> Program:
    check_program(program)
    return program.clone()


def cpu_target(target: str) -> Target:
    if not (backend := backend_named(target)).can_shard:
        raise Error(f"a sharded program can only run on the CPU, not on '{target}'")
    return backend.cpu


def named_sizes(program: Program, shapes: Shapes | None) -> dict[str, int]:
    """The value of each dynamic size of the inputs. Those that are not given are guessed."""
    if not isinstance(shapes, Mapping | None):
        raise Error(f"expected shapes by the names of inputs, not {shapes!r:.80}")
    module = program.clone().module
    with session():
        main = functions.main_function(module.operation)
        before = [size for shape in functions.argument_shapes(main) for size in shape]
        specialize(main, shapes or {})
        after = [size for shape in functions.argument_shapes(main) for size in shape]
    pairs = zip(before, after, strict=True)
    return {n: s if isinstance(s, int) else ASSUMED_SIZE for n, s in pairs if isinstance(n, str)}
