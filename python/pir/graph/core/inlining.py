"""Building a copy of a block's ops, on other arguments."""

from collections.abc import Sequence

from mlir import ir

from pir.graph.core.builder import current_builder
from pir.graph.core.ops import Op
from pir.graph.core.rewriting import Rewriter
from pir.graph.core.tensor import Tensor
from pir.ir import cloning


def inline(block: ir.Block, bound: dict[ir.Value, Tensor]) -> tuple[list[Op], Sequence[Tensor]]:
    """Copies a block's ops to the insertion point. Gives the copies, and what the block yields.

    `bound` has a tensor for each of the block's arguments, and for each outer value that it uses. A
    yielded `i1` is given as the tensor that it was extracted from.
    """
    builder = current_builder()
    analysis = Rewriter(builder, lambda op: None)  # which refines the copies' types
    copies = {value: builder.value(x) for value, x in bound.items()}
    analysis.facts = {copies[value]: x for value, x in bound.items()}
    *operations, end = (view.operation for view in block.operations)
    ops = []
    for operation in operations:
        if operation.name == "tensor.cast":  # the copies get the types that their operands imply
            copies[operation.result] = copies[operation.operands[0]]
        else:
            analysis.visit(copy := cloning.clone(operation, copies))
            ops.append(analysis.op_of(copy))
    yielded = (copies[holder_of(value)] for value in end.operands)
    return ops, [builder.adopt(analysis[value]) for value in yielded]


def holder_of(value: ir.Value) -> ir.Value:
    """The operand of the `tensor.extract` that gives a value, or else the value itself."""
    is_read = isinstance(value, ir.OpResult) and value.owner.name == "tensor.extract"
    return value.owner.operands[0] if is_read else value
