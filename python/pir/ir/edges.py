"""Where values cross into and out of the regions of `scf.if` and `scf.while`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mlir import ir

from pir.ir.functions import body, callee_of, terminator, update_type

BRANCHES = ("scf.if", "arith.select")  # --canonicalize makes the second of the first


@dataclass(frozen=True)
class Edge:
    """The operands of `source`, from the one at `first` on, become `targets`."""

    source: ir.Operation
    targets: Sequence[ir.Value]
    first: int = 0

    @property
    def values(self) -> list[ir.Value]:
        return list(self.source.operands)[self.first : self.first + len(self.targets)]

    def fit_types(self) -> None:
        """Casts the operands to the types of their targets."""
        _cast_operands(self.source, self.first, [target.type for target in self.targets])


def _cast_operands(user: ir.Operation, first: int, types: Sequence[ir.Type]) -> None:
    for position, type in enumerate(types, first):
        if (value := user.operands[position]).type != type:
            with ir.InsertionPoint(user), user.location:
                user.operands[position] = ir.Operation.create("tensor.cast", [type], [value]).result


def branch_edges(branch: ir.Operation) -> list[Edge]:
    if branch.name == "arith.select":
        return [Edge(branch, [branch.result], first) for first in (1, 2)]
    blocks = [block for region in branch.regions for block in region.blocks]
    return [Edge(terminator(block), list(branch.results)) for block in blocks]


class LoopEdges(NamedTuple):
    entry: Edge  # to the region that tests the condition
    onward: Edge  # from there to the body
    back: Edge
    exit: Edge


def loop_edges(loop: ir.Operation) -> LoopEdges:
    before, after = body(loop, 0), body(loop, 1)
    return LoopEdges(
        entry=Edge(loop, list(before.arguments)),
        onward=Edge(terminator(before), list(after.arguments), 1),
        back=Edge(terminator(after), list(before.arguments)),
        exit=Edge(terminator(before), list(loop.results), 1),
    )


def fit_types(operation: ir.Operation) -> None:
    """Reconciles an op that has no shape rule with operands whose types a rewrite refined."""
    parent = operation.parent
    match operation.name:
        case "func.return":
            assert parent is not None
            update_type(parent)
        case "func.call" if (callee := callee_of(operation)) is not None:
            _cast_operands(operation, 0, callee.attributes["function_type"].value.inputs)
        case "cinn.yield":
            assert parent is not None
            for result, value in zip(parent.results, operation.operands, strict=True):
                result.set_type(value.type)
        case name if name == "scf.while" or name in BRANCHES:
            for edge in branch_edges(operation) if name in BRANCHES else loop_edges(operation):
                edge.fit_types()
