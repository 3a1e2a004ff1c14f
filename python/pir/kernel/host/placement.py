"""Where the host function's tensors lie, and the copies between the CPU and the GPU.

It goes by the backends that kernels end up with, so it also serves what kernel selection could not
foresee: a size that a decomposition reads, or a kernel that found no schedule.
"""

from mlir import ir

from pir.contract.backends import CPU, GPU, backend_of
from pir.contract.boundaries import COPY, create_copy
from pir.contract.host import ALIASES, APPEND, TRUNCATE
from pir.ir import cloning, functions
from pir.ir.edges import BRANCHES, Edge, branch_edges, loop_edges
from pir.ir.passes import module_pass

MEMORY_SPACE = "memory_space"


@module_pass
def host_place_copies(module: ir.Operation) -> None:
    """Copies each tensor, at most once, to where the kernels that read it run."""
    main = functions.main_function(module)
    symbols, on_gpu = ir.SymbolTable(module), tensors_on_gpu(main)
    copies: dict[ir.Value, ir.Value] = {}

    def copy(value: ir.Value) -> ir.Value:
        """Right after the value is made, where it serves every user, and no loop repeats it."""
        if value not in copies:
            is_result = isinstance(value, ir.OpResult)
            source = copy(value.owner.operands[0]) if is_result and is_alias(value.owner) else None
            place = ir.InsertionPoint.after if is_result else ir.InsertionPoint.at_block_begin
            with place(value.owner), value.location:
                if source is None:
                    copies[value] = _create_copy(value, CPU if value in on_gpu else GPU)
                else:
                    renamed = cloning.clone(value.owner, {value.owner.operands[0]: source})
                    copies[value] = renamed.result
            copies[copies[value]] = value
            if value not in on_gpu:
                on_gpu.add(copies[value])
        return copies[value]

    def bring(user: ir.Operation, position: int, to_gpu: bool) -> None:
        value = user.operands[position]
        if isinstance(value.type, ir.RankedTensorType) and (value in on_gpu) != to_gpu:
            user.operands[position] = copy(value)

    for operation in functions.nested_operations(main):
        if operation.name in ("func.call", "tensor.extract", APPEND, TRUNCATE):
            to_gpu = _runs_on_gpu(operation, symbols)
            for position in range(len(operation.operands)):
                bring(operation, position, to_gpu)
        for edge in _edges(operation):
            for position, target in enumerate(edge.targets, edge.first):
                bring(edge.source, position, target in on_gpu)
    for operation in reversed(functions.nested_operations(main)):
        if is_alias(operation) and not list(operation.result.uses):
            operation.erase()


def tensors_on_gpu(main: ir.Operation) -> set[ir.Value]:
    """A tensor that comes over several edges is there if any of them brings it from there."""
    symbols = ir.SymbolTable(main.parent)
    found: set[ir.Value] = set()
    links: list[tuple[ir.Value, ir.Value]] = []
    for operation in functions.nested_operations(main):
        if _runs_on_gpu(operation, symbols):
            found.update(operation.results)
        elif is_alias(operation):
            links.append((operation.operands[0], operation.result))
        for edge in _edges(operation):
            links += zip(edge.values, edge.targets, strict=False)
    while more := {target for source, target in links if source in found} - found:
        found |= more
    return found


def copies_of(value: ir.Value) -> list[ir.Operation]:
    return [use.owner.operation for use in value.uses if use.owner.operation.name == COPY]


def is_read_on_host(value: ir.Value) -> bool:
    users = (use.owner.operation for use in value.uses)
    return any(
        is_read_on_host(user.result) if is_alias(user) else user.name not in (COPY, "tensor.dim")
        for user in users
    )


def _runs_on_gpu(operation: ir.Operation, symbols: ir.SymbolTable) -> bool:
    if operation.name == "func.call":
        return backend_of(symbols[operation.attributes["callee"].value].operation) == GPU
    is_copy = operation.name == COPY
    return is_copy and operation.attributes.get(MEMORY_SPACE) == ir.StringAttr.get(GPU)


def _create_copy(value: ir.Value, backend: str) -> ir.Value:
    return create_copy(value, **{MEMORY_SPACE: ir.StringAttr.get(backend)})


def is_alias(operation: ir.Operation) -> bool:
    return operation.name in ALIASES


def _edges(operation: ir.Operation) -> list[Edge]:
    if operation.name == "scf.while":
        return list(loop_edges(operation))
    return branch_edges(operation) if operation.name in BRANCHES else []
