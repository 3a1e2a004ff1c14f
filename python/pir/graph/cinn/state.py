"""State: the tensors that a loop carries or that a call updates, where writing in place pays."""

from mlir import ir

from pir.contract import aliasing
from pir.contract.backends import CPU, GPU, backend_of
from pir.graph.core.ops import Op, cinn, current_evaluator
from pir.graph.core.tensor import Tensor
from pir.ir import functions
from pir.symbolic import Sizes, product, replaced

_KEEPING_MEMORY = ("cinn.scatter", "cinn.concat", "cinn.reshape", "tensor.cast")
# A scatter takes about as long for one element as a fused kernel does for so many.
_SCATTER_COST = 16


def is_state(value: ir.Value | None) -> bool:
    """Whether the value is state, or what writes have made of it. It only guides choices."""
    pending, seen = [value], set[ir.Value]()
    while pending:
        if (value := pending.pop()) is None or value in seen:
            continue
        seen.add(value)
        if not isinstance(value, ir.BlockArgument):
            pending += _sources(value)
        elif (owner := value.owner.owner.operation).name == "scf.while" or (
            owner.name == "func.func" and value.arg_number in aliasing.updates(owner).values()
        ):
            return True
    return False


def _sources(result: ir.Value) -> list[ir.Value]:
    operation = result.owner.operation
    if operation.name in _KEEPING_MEMORY:
        return [operation.operands[0]]
    if operation.name in ("scf.if", "scf.while", "cinn.group"):
        end = functions.terminator(functions.body(operation))
        position = ir.OpResult(result).result_number + (end.name == "scf.condition")
        return [end.operands[position]]
    return []


def prefers_scatter(x: Tensor, region: Sizes) -> bool:
    """Whether to change a region of x by a scatter, which writes in place."""
    if getattr(current_evaluator(), "backend", None) not in (CPU, GPU) or x.dtype.is_complex:
        return False
    cut = [axis for axis, size in enumerate(x.shape) if region[axis] != size]
    part, whole = (product([shape[axis] for axis in cut]) for shape in (region, x.shape))
    is_much = isinstance(part, int) and isinstance(whole, int) and part * _SCATTER_COST > whole
    return not is_much and not x.is_small and is_state(x.value)


def _is_yielded(value: ir.Value) -> bool:
    """Whether a branch or a loop's body ends with the value."""
    for use in value.uses:
        user = use.owner.operation
        leaves_group = user.name == "cinn.yield" and user.parent.name == "cinn.group"
        if user.name == "scf.yield" or (
            leaves_group and _is_yielded(user.parent.results[use.operand_number])
        ):
            return True
    return False


def resizes_state(op: Op) -> bool:
    """Whether the op only adds to the end of the memory of state, or drops that end.

    The host function does this itself, with no kernel and mostly in place.
    """
    if op.definition not in (cinn.concat, cinn.slice) or op.operation is None:
        return False
    old, new = op.tensors[0].shape, op.out.shape
    axis = next((axis for axis, size in enumerate(old) if size != 1), None)
    if axis is None or isinstance(old[axis], int) or isinstance(new[axis], int):
        return False
    if new != replaced(old, axis, new[axis]) or backend_of(op.operation) != CPU:
        return False
    if op.definition is cinn.concat:
        return op.axis == axis and is_state(op.operation.operands[0])
    # A slice that is not the next state is only a read. Sharing its memory would make writes copy.
    is_start = set(op.starts) == {0} and set(op.steps) == {1}
    return is_start and _is_yielded(op.operation.result) and is_state(op.operation.operands[0])
