"""Holding a program to the result types that it declares.

The verifier sees one op at a time, so it must accept `tensor<4xf32>` where it can only infer
`tensor<?xf32>`: an analysis of the whole function may have found the 4. Where that analysis
cannot find it either, the 4 is the author's promise, and becomes a check at each call.
"""

from mlir import ir

from pir.errors import Error
from pir.graph.core.builder import Builder
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor


def check_declared(declared: ir.Type, x: Tensor, operation: ir.Operation, builder: Builder) -> None:
    """For a rewrite that is about to give a result of the op the type of x instead."""
    if not isinstance(declared, ir.RankedTensorType):
        return
    if declared.rank != x.rank:  # a size has become known, and a squeeze's rank depends on it
        return
    if declared.element_type != x.dtype.type:
        raise Error(f"has the result type {declared}, expected {x.type}")
    for axis, (size, found) in enumerate(zip(declared.shape, x.shape, strict=True)):
        if size >= 0 and size != found:
            message = f"declares the result type {declared}, but axis {axis} has the size {{0}}"
            with _place_for_check(operation), builder.emitting_checks():
                require_equal(found, size, message)


def _place_for_check(operation: ir.Operation) -> ir.InsertionPoint:
    """The host runs checks, so none can be in a fusion."""
    parent = operation.parent
    if parent is not None and parent.name == "cinn.fusion":
        return ir.InsertionPoint(parent)
    return ir.InsertionPoint.after(operation)
