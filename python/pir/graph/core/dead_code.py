"""Erasing the ops that have no effect and whose results nothing uses."""

from mlir import ir

from pir.graph.core.ops import definition_of
from pir.ir.functions import blocks_in

_PURE = (  # of the ops that have no YAML entry to say so
    *("pd.parameter", "cinn.fusion", "arith.constant"),
    *("tensor.dim", "tensor.cast", "tensor.extract"),
)


def erase_dead_ops(block: ir.Block) -> None:
    for view in reversed(list(block.operations)):
        operation = view.operation
        if not any(map(is_used, operation.results)) and _is_pure(operation):
            operation.erase()
        else:
            for inner in blocks_in(operation):
                erase_dead_ops(inner)


def is_used(value: ir.Value) -> bool:
    return next(iter(value.uses), None) is not None


def _is_pure(operation: ir.Operation) -> bool:
    if definition := definition_of(operation.name):
        return "SideEffectTrait" not in definition.schema.traits
    if operation.name in ("scf.if", "cinn.group"):
        blocks = blocks_in(operation)
        return all(_is_pure(op.operation) for block in blocks for op in list(block)[:-1])
    return operation.name in _PURE
