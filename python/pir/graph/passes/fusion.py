"""Wraps the primitives of each planned kernel in a `cinn.fusion`."""

from collections.abc import Sequence

from mlir import ir

from pir.contract.backends import set_backend, shared_backend
from pir.graph.cinn.primitive import FUSIBLE, KNOWN, PACKED, Kind, kind_of
from pir.graph.cinn.state import resizes_state
from pir.graph.core.analysis import Analysis
from pir.graph.core.dead_code import erase_dead_ops
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor
from pir.graph.passes import fusion_plan
from pir.graph.passes.parameters import HOISTED
from pir.graph.passes.regions import wrap
from pir.ir import functions, statistics
from pir.ir.locations import errors_at
from pir.ir.passes import function_pass


@function_pass
def cinn_fuse(function: ir.Operation, *, cache_bytes: int = 512 * 1024) -> None:
    """Gathers primitives into `cinn.fusion`s, each of which becomes one kernel."""
    if HOISTED in function.attributes:
        return
    erase_dead_ops(functions.body(function))
    analysis = Analysis().run(function)
    for parent in functions.nested_operations(function):
        if parent.name != "cinn.fusion":
            for block in functions.blocks_in(parent):
                _fuse_block(block, analysis, cache_bytes)
    erase_dead_ops(functions.body(function))


def _fuse_block(block: ir.Block, analysis: Analysis, cache_bytes: int) -> None:
    operations = [view.operation for view in block.operations]
    ops = [_if_fusible(analysis.ops.get(operation)) for operation in operations]
    escaping: dict[Tensor, int] = {}  # where an op that cannot fuse first needs each tensor
    for position, (operation, op) in enumerate(zip(operations, ops, strict=True)):
        for inner in functions.nested_operations(operation) if op is None else ():
            for value in inner.operands:
                if isinstance(fact := analysis.facts.get(value), Tensor):
                    escaping.setdefault(fact, position)
    for fusion in fusion_plan.plan(ops, escaping, cache_bytes):
        statistics.count("num-fusions", "Number of fusions formed")
        _wrap(fusion)


def _if_fusible(op: Op | None) -> Op | None:
    is_fusible = op and op.definition.schema.dialect == "cinn" and kind_of(op) in FUSIBLE
    return op if op and is_fusible and not resizes_state(op) else None


def _wrap(fusion: fusion_plan.Fusion) -> None:
    members = [op.operation for op in reversed(fusion.ops) if op.operation]
    outputs = [op.operation.results[0] for op in reversed(fusion.outputs) if op.operation]
    root = members[-1]
    # Views are left out, since they are copied into kernels far from their own layers.
    locations = [
        op.operation.location
        for op in reversed(fusion.ops)
        if op.operation and (kind_of(op) is not Kind.VIEW or op.definition is cinn.gather)
    ]
    with ir.Location.fused(locations or [root.location]), ir.InsertionPoint(root), errors_at(root):
        wrapper = wrap("cinn.fusion", [*_outer_sources(fusion.ops, root.block), *members], outputs)
        set_backend(wrapper, shared_backend(members))


def _outer_sources(ops: Sequence[Op], block: ir.Block) -> list[ir.Operation]:
    """Constants and packed weights from around a group or loop, which the kernel should see."""
    found = [x.made_by(*KNOWN, *PACKED) for op in ops for x in op.tensors]
    outer = {
        op.operation: op for op in found if op and op.operation and op.operation.block != block
    }
    return [*_outer_sources(list(outer.values()), block), *outer] if outer else []
