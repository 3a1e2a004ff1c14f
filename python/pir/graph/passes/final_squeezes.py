"""Leaving a squeeze to the runtime, where an open size decides the rank of an output."""

from mlir import ir

from pir.contract.aliasing import UPDATES
from pir.errors import check
from pir.graph.core.analysis import Analysis
from pir.graph.core.dead_code import erase_dead_ops
from pir.graph.core.discardable import Holder, declare
from pir.graph.core.ops import OpDef, definition_of, pd
from pir.graph.core.tensor import Tensor
from pir.graph.pd.builder import MixedBuilder
from pir.ir import functions
from pir.ir.passes import function_pass


def _verify_axes(axes: ir.DenseI64ArrayAttr, result: Holder) -> None:
    existing = range(getattr(result.type, "rank", 0))
    fits = len(set(axes)) == len(axes) and all(axis in existing for axis in axes)
    check(fits, f"needs distinct axes of {result.type} as {SQUEEZED}")


# On a function's result: the axes that the caller drops if their size is 1.
SQUEEZED = declare("pir.squeezed", ir.DenseI64ArrayAttr, ("res",), _verify_axes)


@function_pass
def pd_defer_squeezes(function: ir.Operation) -> None:
    """Has the runtime apply a final `squeeze` of open sizes, since a type has only one rank."""
    end = functions.terminator(functions.body(function))
    chains = {i: chain for i, value in enumerate(end.operands) if (chain := _chain_to(value))}
    if not chains or "sym_visibility" in function.attributes:
        return
    analysis, builder = Analysis().run(function), MixedBuilder(None)
    notes = functions.annotations(function, "res")
    for position, chain in chains.items():
        squeeze, *rest = (analysis.ops[operation] for operation in chain)
        if UPDATES in notes[position] or not (axes := _axes(squeeze.x, squeeze.axis)):
            continue
        x = squeeze.x
        for op, operation in zip(rest, chain[1:], strict=True):
            with ir.InsertionPoint(end), operation.location, builder.building():
                x = op.on([x])
        end.operands[position] = x.value
        notes[position][SQUEEZED] = ir.DenseI64ArrayAttr.get(axes)
    functions.annotate(function, "res", notes)
    functions.update_type(function)
    erase_dead_ops(functions.body(function))


def restore_squeezes(function: ir.Operation) -> None:
    """Undoes `pd-defer-squeezes`, for a program that another runtime is to run."""
    notes = functions.annotations(function, "res")
    if not any(SQUEEZED in note for note in notes):
        return
    end, builder = functions.terminator(functions.body(function)), MixedBuilder(None)
    for position, note in enumerate(notes):
        if (axes := note.pop(SQUEEZED, None)) is not None:
            with ir.InsertionPoint(end), end.location, builder.building():
                squeezed = pd.squeeze(Tensor.opaque(end.operands[position]), list(axes))
                end.operands[position] = builder.value(squeezed)
    functions.annotate(function, "res", notes)
    functions.update_type(function)


def _chain_to(value: ir.Value) -> list[ir.Operation]:
    """A squeeze of a tensor with open sizes, and the elementwise ops from it to the value."""
    chain: list[ir.Operation] = []
    while isinstance(value, ir.OpResult) and (op := definition_of(value.owner.operation.name)):
        chain.insert(0, value.owner.operation)
        if op is pd.squeeze:
            return [] if chain[0].operands[0].type.has_static_shape else chain
        if not _is_elementwise(op):
            break
        value = chain[0].operands[0]
    return []


def _is_elementwise(op: OpDef) -> bool:
    """Paddle's trait means only that the shape stays, so softmax has it too."""
    has_axis = any(argument.name == "axis" for argument in op.schema.args)
    keeps_shape = "UnaryElementWiseTrait" in op.schema.traits or op in (pd.scale, pd.clip)
    return keeps_shape and not has_axis


def _axes(x: Tensor, named: Tensor) -> list[int]:
    """The axes that the squeeze may remove, or none if all their sizes are static."""
    if named.constant is None:
        return []
    axes = sorted({x.axis(axis) for axis in named.constant.ravel().tolist()}) or range(x.rank)
    return [] if all(isinstance(x.shape[axis], int) for axis in axes) else list(axes)
