"""The form in which an opaque kernel's loops can become launches.

Outside its `scf.parallel`s, the kernel only computes with sizes, makes buffers and copies
arguments into them. All of that is the launcher's work, including any loops and branches.
"""

from mlir import ir

from pir.contract.aliasing import FILL
from pir.ir import dtypes, functions
from pir.ir.functions import producer_name
from pir.kernel.core.graph import Unschedulable

# `memref.atomic_rmw`'s kinds, with LLVM's names for them.
ATOMICS = {"addi": "add", "maxs": "max", "mins": "min"}

_PARALLEL, _TO_TENSOR = "scf.parallel", "bufferization.to_tensor"
_WRITES = "memref.store", "memref.atomic_rmw"
_CONTROL_FLOW = ("scf.for", "scf.if", "scf.while", "scf.condition", "scf.yield", "scf.reduce")


def is_loops(kernel: ir.Operation) -> bool:
    """Whether the kernel works on buffers, rather than in linalg."""
    return any(op.name.startswith("memref.") for op in functions.nested_operations(kernel))


def has_parallel_loops(operation: ir.Operation) -> bool:
    *inside, _ = functions.nested_operations(operation)
    return any(op.name == _PARALLEL for op in inside)


def is_variable(value: ir.Value) -> bool:
    return producer_name(value) == "memref.alloca"


def is_constant(value: ir.Value) -> bool:
    return producer_name(value) == "arith.constant"


def place_of(access: ir.Operation) -> list[ir.Value]:
    """The array that is read or written, and then the index."""
    return list(access.operands)[access.name in _WRITES :]


def array_of(access: ir.Operation) -> ir.Value:
    return place_of(access)[0]


def changed_by(loop: ir.Operation) -> set[ir.Value]:
    """The buffers that it writes, without the variables."""
    arrays = (array_of(op) for op in functions.nested_operations(loop) if op.name in _WRITES)
    return {array for array in arrays if not is_variable(array)}


def atomic_kind(update: ir.Operation) -> str:
    from mlir.dialects.arith import AtomicRMWKind  # slow to import

    return AtomicRMWKind(update.attributes["kind"].value).name


def check_form(kernel: ir.Operation) -> None:
    """The kernel may have been lowered for a CPU, or written by hand."""
    *operations, end, _ = functions.nested_operations(kernel)
    for op in operations:
        if not _fits(op, kernel):
            raise Unschedulable(f"{op.name} among its parallel loops")
    views = [value.owner for value in end.operands if producer_name(value) == _TO_TENSOR]
    if len({view.operands[0] for view in views}) < len(end.operands):
        raise Unschedulable("a result that is no buffer of its own")


def _fits(op: ir.Operation, kernel: ir.Operation) -> bool:
    loops = _loops_around(op)
    match op.name:
        case "scf.parallel":
            is_simple = len(functions.body(op).arguments) == 1 and not len(op.results)
            return is_simple and (bool(loops) or all(map(_can_pass, functions.outer_operands(op))))
        case "memref.alloc" if loops:
            is_fixed = set(op.operands) <= set(functions.outer_operands(loops[0]))
            return op.parent == loops[0] and is_fixed and _is_dense(op.result.type)
        case "memref.alloc":
            return _is_dense(op.result.type)
        case "memref.alloca":
            return _is_dense(op.result.type) and not op.result.type.rank and _is_private(op.result)
        case "memref.atomic_rmw":
            is_word = dtypes.find(op.result.type) in (dtypes.int32, dtypes.int64)
            is_plain = atomic_kind(op) in ATOMICS and not list(op.result.uses)
            return bool(loops) and is_word and is_plain and not is_variable(array_of(op))
        case "memref.load" | "memref.store" | "tensor.extract" | "cf.assert":
            return bool(loops)
        case name if name == FILL:
            source, buffer = op.operands
            is_argument = source in functions.body(kernel).arguments
            return not loops and is_argument and producer_name(buffer) == "memref.alloc"
        case name if name == _TO_TENSOR:
            is_returned = all(use.owner.operation.name == "func.return" for use in op.result.uses)
            return is_returned and producer_name(op.operands[0]) == "memref.alloc"
    is_known = op.name in _CONTROL_FLOW or op.name.startswith(("arith.", "math."))
    return is_known and all(_is_number(value.type) for value in (*op.operands, *op.results))


def _loops_around(op: ir.Operation) -> list[ir.Operation]:
    """The parallel ones, from the outside in."""
    found: list[ir.Operation] = []
    while (op := op.parent).name != "func.func":
        found[:0] = [op] if op.name == _PARALLEL else []
    return found


def _is_private(variable: ir.Value) -> bool:
    """Whether each thread can have its own: no loop that threads share passes a value on in it."""
    users = [use.owner.operation for use in variable.uses]
    nests = [_loops_around(user)[:2] for user in users]
    written = (nest for user, nest in zip(users, nests, strict=True) if user.name in _WRITES)
    return all(other[: len(nest)] == nest for nest in written for other in nests)


def _can_pass(value: ir.Value) -> bool:
    """From the launcher to a thread."""
    is_word = isinstance(value.type, ir.IntegerType | ir.IndexType)
    return is_word or isinstance(value.type, ir.ShapedType) or is_constant(value)


def _is_dense(type: ir.MemRefType) -> bool:
    is_row_major = type == ir.MemRefType.get(type.shape, type.element_type)
    return is_row_major and _is_number(type.element_type)


def _is_number(type: ir.Type) -> bool:
    return dtypes.find(type) in (*dtypes.REAL, dtypes.index)
