"""From `pd` to `cinn`, and back."""

from typing import Any

from mlir import ir

from pir.graph.cinn.builder import CinnBuilder
from pir.graph.core.evaluator import infer
from pir.graph.core.ops import Op, as_list
from pir.graph.core.rewriting import Rewriter
from pir.graph.passes.cinn_simplify import simplify
from pir.graph.passes.regions import inline_regions
from pir.graph.pd.builder import PdBuilder
from pir.ir import functions
from pir.ir.passes import function_pass


@function_pass
def pd_to_cinn(function: ir.Operation) -> None:
    """Decomposes every `pd` op into primitives, with its checks on sizes as `cinn.require`."""
    builder = CinnBuilder(functions.body(function), simplify)
    builder.emits_checks = True

    def decompose(op: Op) -> list[Any] | None:
        return builder.apply(op) if op.definition.schema.dialect == "pd" else None

    Rewriter(builder, decompose).run(function)


@function_pass
def cinn_to_pd(function: ir.Operation) -> None:
    """Turns every primitive back into `pd` ops, and dissolves groups and fusions."""
    inline_regions(function)
    Rewriter(PdBuilder(functions.body(function)), raise_to_pd).run(function)


def raise_to_pd(op: Op) -> list[Any] | None:
    if op.definition.schema.dialect != "cinn":
        return None
    infer(op)
    return as_list(op.call(op.definition.rules.to_pd))
