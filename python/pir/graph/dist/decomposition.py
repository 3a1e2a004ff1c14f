"""Decomposes a function into primitives, in the form that sharding rules are written for."""

from typing import Any

from mlir import ir

from pir.graph.cinn.builder import CinnBuilder
from pir.graph.core.evaluator import infer
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns, Rewriter
from pir.graph.core.tensor import Tensor
from pir.graph.dist.graph import Graph
from pir.graph.passes.cinn_simplify import simplify
from pir.graph.passes.regions import inline_regions
from pir.graph.pd.common import filled
from pir.ir import functions
from pir.symbolic import Sizes, replaced

_patterns = Patterns(simplify)


def primitives_of(function: ir.Operation) -> Graph:
    """Decomposes the function.

    Checks on sizes become `cinn.require` now, while sizes are global.
    """
    builder = CinnBuilder(functions.body(function), _patterns)
    builder.emits_checks = True

    def decompose(op: Op) -> list[Any] | None:
        if op.definition.schema.dialect == "pd":
            return builder.apply(op)
        infer(op, builder)
        return None

    inline_regions(function)
    Rewriter(builder, decompose).run(function)
    _unshare_broadcasts(functions.body(function))
    return Graph(function)


def _unshare_broadcasts(block: ir.Block) -> None:
    """Gives each user its own copy of a broadcast.

    Each copy is then sharded as its user likes, and only the smaller operand is ever sent.
    """
    for view in list(block.operations):
        if view.operation.name == cinn.broadcast.schema.full_name:
            for use in list(view.operation.result.uses)[1:]:
                copy = view.operation.clone(ir.InsertionPoint(view.operation))
                use.owner.operation.operands[use.operand_number] = copy.result


@_patterns.on(cinn.reshape)
def keep_axes_of_positions(x: Tensor, shape: Sizes) -> Tensor | None:
    """Rewrites an embedding lookup to keep its index's axes, so that any of them can be split.

    The decomposition flattens the index, after which only its first axis could be.
    """
    if not (gather := x.made_by(cinn.gather)) or len(gather.axes) > 1:
        return None
    (axis,), spread = gather.axes, gather.indices[0].made_by(cinn.broadcast)
    if not spread or spread.axes != (axis,) or not (flat := spread.x.made_by(cinn.reshape)):
        return None
    positions, table = flat.x, gather.x
    if positions.rank < 2 or shape != replaced(x.shape, axis, *positions.shape):
        return None
    axes, units = range(axis, axis + positions.rank), [1] * (positions.rank - 1)
    table = cinn.reshape(table, replaced(table.shape, axis, table.shape[axis], *units))
    zeros = [filled(shape, 0, positions.dtype) for _ in units]
    return cinn.gather(table, [cinn.broadcast(positions, axes, shape), *zeros], axes)
