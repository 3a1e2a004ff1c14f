"""Ops that only stand for other ops, replaced by those."""

from collections.abc import Callable
from typing import Any

from mlir import ir

from pir.graph.core.ops import CUSTOM, Op, definition_of
from pir.graph.core.rewriting import Rewriter
from pir.graph.passes.cinn_simplify import simplify
from pir.graph.pd.builder import MixedBuilder
from pir.ir import functions
from pir.ir.passes import function_pass


@function_pass
def pd_expand(function: ir.Operation, *, gradients: bool = False) -> None:
    """Replaces users' ops by their decompositions, and with `gradients` the `*_grad` ops too."""

    def is_expanded(name: str) -> bool:
        definition = definition_of(name) if gradients else None
        return name.startswith(f"{CUSTOM}.") or bool(definition and definition.schema.forward)

    expand(function, is_expanded)


def expand(function: ir.Operation, is_expanded: Callable[[str], bool]) -> None:
    """Replaces the ops that a test of their names selects."""
    if any(is_expanded(operation.name) for operation in functions.nested_operations(function)):
        builder = _Expander(functions.body(function), is_expanded)
        Rewriter(builder, builder.expand).run(function)


class _Expander(MixedBuilder):
    def __init__(self, entry: ir.Block, is_expanded: Callable[[str], bool]) -> None:
        super().__init__(entry, simplify)
        self.is_expanded, self.emits_checks = is_expanded, True

    def expand(self, op: Op) -> list[Any] | None:
        return self.apply(op) if self.is_expanded(op.name) else None

    def apply(self, op: Op) -> list[Any]:
        return op.definition.rules.apply(op) if self.is_expanded(op.name) else super().apply(op)
