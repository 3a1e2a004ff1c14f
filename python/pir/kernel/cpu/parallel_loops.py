"""Hands each `scf.parallel` of a bufferized kernel to the thread pool.

The loop's body becomes a task. What it uses from outside travels in a table of words, and the
buffers that it allocates for itself become scratch memory, since only the caller may allocate.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate

from mlir import ir

from pir.contract.targets import LINE_BYTES
from pir.ir import cloning, control, dtypes, functions
from pir.ir.functions import producer_name
from pir.ir.passes import module_pass
from pir.ir.scalar import Scalar, constant, create
from pir.kernel.core import abi, llvm_ops
from pir.kernel.cpu import memrefs
from pir.kernel.cpu.plain import BODY_IN_LINALG, plain_functions, unless_failed


@module_pass
def cpu_parallelize(module: ir.Operation) -> None:
    """Turns each outermost `scf.parallel` of a bufferized kernel into a task for the threads."""
    checks = abi.Table(module, abi.CHECKS)
    for launcher in plain_functions(module):
        for number, loop in enumerate(list(filter(_can_be_task, _outermost_loops(launcher)))):
            name = f"{functions.symbol_name(launcher)}.{number}"
            with ir.InsertionPoint(loop), loop.location:
                _launch(loop, name, abi.Services(launcher, checks))
            loop.erase()


def _outermost_loops(operation: ir.Operation) -> Iterator[ir.Operation]:
    for block in functions.blocks_in(operation):
        for inner in (view.operation for view in block.operations):
            yield from [inner] if inner.name == "scf.parallel" else _outermost_loops(inner)


def _can_be_task(loop: ir.Operation) -> bool:
    """Any other loop runs in order, on the calling thread."""
    outer, inside = functions.outer_operands(loop), functions.nested_operations(loop)
    has_fixed_buffers = all(
        op.parent == loop and _is_dense(op.result.type) and set(op.operands) <= set(outer)
        for op in inside
        if op.name == "memref.alloc"
    )
    is_simple = len(functions.body(loop).arguments) == 1 and not len(loop.results)
    return is_simple and has_fixed_buffers and all(map(_can_pass, outer))


def _can_pass(value: ir.Value) -> bool:
    return (
        producer_name(value) == "arith.constant" or _is_dense(value.type) or _is_number(value.type)
    )


def _is_dense(type: ir.Type) -> bool:
    is_memref = isinstance(type, ir.MemRefType) and _is_number(type.element_type)
    return is_memref and type == ir.MemRefType.get(type.shape, type.element_type)


def _is_number(type: ir.Type) -> bool:
    is_narrow = isinstance(type, ir.IntegerType | ir.FloatType) and type.width <= 64
    return is_narrow or isinstance(type, ir.IndexType)


def _launch(loop: ir.Operation, name: str, services: abi.Services) -> None:
    start, stop, step = map(Scalar.of, loop.operands)
    count = ((stop - start).maximum(0) + step - 1) / step
    # With fewer iterations than threads, a buffer for each iteration takes less memory.
    is_few = count < services.field("threads").astype(dtypes.index)
    scratch_bytes, buffers = _offsets(_allocations(loop), {})[-1], []
    if _allocations(loop):
        buffers.append(memrefs.allocate([is_few.select(count, 0), scratch_bytes], dtypes.int8))
    passed = [value for value in functions.outer_operands(loop) if not _is_private(value)]
    parts = [part for value in (*buffers, *passed) for part in _parts(value)]
    words = llvm_ops.store_words(llvm_ops.stack_array(services.function, len(parts)), parts)
    pointer, word = llvm_ops.pointer_type(), llvm_ops.word_type()
    with (
        ir.InsertionPoint(services.function),
        llvm_ops.native_function(name, [pointer, pointer, word, word, pointer]) as task,
    ):
        task.attributes[BODY_IN_LINALG] = ir.UnitAttr.get()
        _build_task(task, loop, parts, buffers, passed)
    shared_bytes = is_few.select(0, scratch_bytes)
    services.invoke("parallel_for", llvm_ops.address_of(name), words, count, 1, shared_bytes)
    unless_failed(loop, services)  # what follows may trust the loop's results


def _build_task(
    task: ir.Operation,
    loop: ir.Operation,
    parts: Sequence[ir.Value],
    buffers: Sequence[ir.Value],
    passed: Sequence[ir.Value],
) -> None:
    _, words, *bounds, scratch = functions.body(task).arguments
    begin, end = (Scalar.of(bound).astype(dtypes.index) for bound in bounds)
    loaded = (
        create("llvm.load", part.type, [llvm_ops.advance(words, i)]) for i, part in enumerate(parts)
    )
    copies = {value: _joined(value.type, loaded) for value in (*buffers, *passed)}
    for value in functions.outer_operands(loop):
        cloning.clone_with_producers(value, copies)
    for own in (copies[buffer] for buffer in buffers):
        rows, stride = memrefs.shape_of(own)
        row = llvm_ops.advance(memrefs.pointer_of(own), begin * stride, dtypes.int8)
        scratch = create("llvm.select", scratch.type, [(rows > 0).value, row, scratch])
    allocations = _allocations(loop)
    for alloc, offset in zip(allocations, _offsets(allocations, copies), strict=False):
        place = llvm_ops.advance(scratch, offset, dtypes.int8)
        copies[alloc.result] = memrefs.view(alloc.result.type, place, _shape(alloc, copies))
    start, _, step = (Scalar.of(copies[value]) for value in loop.operands)
    *body, _ = (view.operation for view in functions.body(loop).operations)
    with control.loop(begin, end, begin.like(1)) as unit:
        copies[functions.body(loop).arguments[0]] = (start + unit.index * step).value
        for operation in body:
            if operation not in allocations:
                cloning.clone(operation, copies)


def _is_private(value: ir.Value) -> bool:
    """Whether the task makes its own: a constant, or a stack slot that only one loop uses."""
    if producer_name(value) != "memref.alloca" or len(value.owner.operands):
        return producer_name(value) == "arith.constant"
    loops = {_outermost_loop_around(use.owner.operation) for use in value.uses}
    return len(loops) == 1


def _outermost_loop_around(operation: ir.Operation) -> ir.Operation | None:
    found = None
    while (operation := operation.parent).name != "llvm.func":
        found = operation if operation.name == "scf.parallel" else found
    return found


def _parts(value: ir.Value) -> list[ir.Value]:
    """Values that each fit a word, and together stand for this one."""
    if isinstance(value.type, ir.MemRefType):
        sizes = zip(value.type.shape, memrefs.shape_of(value), strict=True)
        return [memrefs.pointer_of(value), *(llvm_ops.word(size) for n, size in sizes if n < 0)]
    return [llvm_ops.word(Scalar.of(value)) if isinstance(value.type, ir.IndexType) else value]


def _joined(type: ir.Type, parts: Iterator[ir.Value]) -> ir.Value:
    """Undoes `_parts`, taking as many as it needs."""
    first = next(parts)
    if isinstance(type, ir.MemRefType):
        return memrefs.view(type, first, memrefs.full_shape(type, parts))
    return Scalar.of(first).astype(dtypes.index).value if isinstance(type, ir.IndexType) else first


def _allocations(loop: ir.Operation) -> list[ir.Operation]:
    operations = (view.operation for view in functions.body(loop).operations)
    return [op for op in operations if op.name == "memref.alloc"]


def _shape(alloc: ir.Operation, copies: dict[ir.Value, ir.Value]) -> list[Scalar]:
    return memrefs.full_shape(alloc.result.type, (copies.get(v, v) for v in alloc.operands))


def _offsets(allocations: Sequence[ir.Operation], copies: dict[ir.Value, ir.Value]) -> list[Scalar]:
    """Where each buffer starts in the scratch memory, and then where the last one ends."""

    def after(offset: Scalar, alloc: ir.Operation) -> Scalar:
        element = constant(dtypes.as_dtype(alloc.result.type.element_type).bytes, dtypes.index)
        size = math.prod(_shape(alloc, copies), start=element)
        return (offset + size + (LINE_BYTES - 1)) & -LINE_BYTES

    return list(accumulate(allocations, after, initial=constant(0, dtypes.index)))
