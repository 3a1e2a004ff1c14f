"""Rewrites what Paddle would not run as it stands."""

from mlir import ir

import pir.graph.passes  # noqa: F401 (registers them)
from pir.contract.signature import KERNEL
from pir.contract.weights import entry_points
from pir.errors import Error
from pir.graph.core.ops import definition_of, pd
from pir.graph.core.rewriting import Patterns, Rewriter
from pir.graph.core.tensor import Tensor
from pir.graph.passes.final_squeezes import restore_squeezes
from pir.graph.passes.parameters import inline_hoisted
from pir.graph.pd.builder import PdBuilder
from pir.graph.pd.common import promoted
from pir.ir import cloning, functions
from pir.ir.passes import INLINING, run_pipeline

_patterns = Patterns()


def legalized(module: ir.Module) -> ir.Module:
    """A copy whose main function has only ops that Paddle can run, whatever passes have run on it.

    That rules out calls, primitives, custom ops, a `where` that broadcasts, and gradient ops, since
    Paddle's need intermediate results that ours do without.
    """
    is_lowered = any(KERNEL in op.attributes for op in module.body.operations)
    if is_lowered or entry_points(module.operation):
        raise Error("the program has kernels in linalg or below, which Paddle cannot run")
    module = cloning.clone_module(module)
    inline_hoisted(module.operation)
    if len(functions.defined_in(module.operation)) > 1:
        run_pipeline(module, *INLINING)
    main = functions.main_function(module.operation)
    restore_squeezes(main)
    definitions = {definition_of(op.name) for op in functions.nested_operations(module.operation)}
    if any(each and (each.schema.dialect != "pd" or each.schema.forward) for each in definitions):
        run_pipeline(module, "pd-expand{gradients}", "cinn-to-pd")
    elif pd.where not in definitions:
        return module
    # `cinn-to-pd` leaves static sizes that it proved, and that the rules of `pd` cannot.
    Rewriter(PdBuilder(functions.body(main)), _patterns.rewrite, trusts_types=True).run(main)
    return module


@_patterns.on(pd.where)
def make_broadcasts_explicit(condition: Tensor, x: Tensor, y: Tensor, out: Tensor) -> Tensor | None:
    if x.dtype is y.dtype and condition.shape == x.shape == y.shape:
        return None
    operands = condition, *promoted(x, y)
    return pd.where(*(t if t.shape == out.shape else pd.expand(t, out.shape) for t in operands))
