"""Putting ops into `cinn.group` and `cinn.fusion` regions, and taking them out again."""

from collections.abc import Sequence

from mlir import ir

from pir.ir import cloning, functions
from pir.ir.functions import nested_operations


def wrap(name: str, members: Sequence[ir.Operation], outputs: Sequence[ir.Value]) -> ir.Operation:
    """Builds a group or fusion of copies of the members. Its results replace the outputs."""
    wrapper = ir.Operation.create(name, [value.type for value in outputs], regions=1).operation
    copies: dict[ir.Value, ir.Value] = {}
    with ir.InsertionPoint(wrapper.regions[0].blocks.append()):
        for operation in members:
            cloning.clone(operation, copies)
        ir.Operation.create("cinn.yield", [], [copies[value] for value in outputs])
    for value, result in zip(outputs, wrapper.results, strict=True):
        value.replace_all_uses_with(result)
    return wrapper


def inline_regions(
    root: ir.Operation, names: Sequence[str] = ("cinn.group", "cinn.fusion")
) -> None:
    for operation in nested_operations(root):
        if operation.name in names:
            inline(operation)


def inline(operation: ir.Operation) -> None:
    *inner, end = functions.body(operation).operations
    for each in inner:
        each.move_before(operation)
    for result, value in zip(operation.results, end.operands, strict=True):
        result.replace_all_uses_with(value)
    operation.erase()
