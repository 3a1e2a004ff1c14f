"""Finds the kernels that may write into an operand, and lets other readers of it go first.

A tie is only a permission. The host function copies the operand first if anything else can still
see it, so no choice made here can change a value.
"""

from mlir import ir

from pir.contract import aliasing
from pir.contract.host import ALIASES, APPEND, TRUNCATE
from pir.contract.signature import KERNEL
from pir.ir import functions, statistics
from pir.ir.attributes import integer
from pir.ir.passes import module_pass

_SHARING = (*ALIASES, TRUNCATE)  # whose result lies in its first operand's buffer


@module_pass
def host_tie_buffers(module: ir.Operation) -> None:
    """Lets a kernel that changes a copy of an operand, as a scatter does, change the operand."""
    defined = functions.defined_in(module)
    kernels = {functions.symbol_name(each): each for each in defined if KERNEL in each.attributes}
    tied = {name: _tie(kernel) for name, kernel in kernels.items()}
    for host in (each for each in defined if KERNEL not in each.attributes):
        for operation in functions.nested_operations(host):
            if operation.name == APPEND:
                _delay_until_read(operation, operation.operands[0])
            elif operation.name == "func.call":
                for position in tied.get(operation.attributes["callee"].value, ()):
                    _delay_until_read(operation, operation.operands[position])


def _tie(kernel: ir.Operation) -> list[int]:
    """Gives the positions of the arguments that the kernel may now overwrite."""
    copies = aliasing.changed_copies(kernel)
    if copies:
        notes = functions.annotations(kernel, "res")
        for result, copy in copies.items():
            notes[result][aliasing.TIED] = integer(copy.argument)
        functions.annotate(kernel, "res", notes)
        statistics.count("num-tied", "Number of kernels that may write in place")
    return [copy.argument for copy in copies.values()]


def _delay_until_read(write: ir.Operation, old: ir.Value) -> None:
    """Moves a write, and the kernels that need it, below the other readers of the old value.

    Checks and collectives keep their order, so the write stays if one of those needs it.
    """
    users = (use.owner.operation for value in _sharing_buffer(old) for use in value.uses)
    readers = (_ancestor_in(write.block, user) for user in users if user.name != "tensor.dim")
    waiting = {op for op in readers if op is not None and write.is_before_in_block(op)}
    if not waiting or functions.terminator(write.block) in waiting:
        return
    operations = [view.operation for view in write.block.operations]
    last = max(map(operations.index, waiting))
    delayed, made = [write], set(write.results)
    for op in operations[operations.index(write) + 1 : last + 1]:
        if not made.isdisjoint(functions.outer_operands(op)):
            if op in waiting or not _may_be_delayed(op):
                return
            delayed.append(op)
            made.update(op.results)
    for op in reversed(delayed):
        op.move_after(operations[last])


def _may_be_delayed(op: ir.Operation) -> bool:
    callee = functions.callee_of(op) if op.name == "func.call" else None
    return op.name in (APPEND, *_SHARING) or (callee is not None and KERNEL in callee.attributes)


def _sharing_buffer(value: ir.Value) -> list[ir.Value]:
    while isinstance(value, ir.OpResult) and value.owner.operation.name in _SHARING:
        value = value.owner.operands[0]
    found = [value]
    for each in found:
        found += [use.owner.result for use in each.uses if use.owner.operation.name in _SHARING]
    return found


def _ancestor_in(block: ir.Block, op: ir.Operation) -> ir.Operation | None:
    """The op, or the one around it, that is in the block."""
    while op.name != "func.func":
        if op.block == block:
            return op
        op = op.parent
    return None
