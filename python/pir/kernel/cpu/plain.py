"""The plain path for a kernel: upstream's bufferization, and linalg straight to loops.

It shares nothing with the scheduler, which makes it the reference for it. It also serves the
opaque primitives, which are loops already.
"""

from mlir import ir

from pir import symbolic
from pir.contract import aliasing
from pir.contract import signature as kernel_signature
from pir.contract.verifier import cpu_kernels
from pir.ir import control, dtypes, functions
from pir.ir.indices import index_of
from pir.ir.passes import module_pass
from pir.ir.scalar import Scalar, create
from pir.ir.types import TensorSpec
from pir.kernel.core import abi, llvm_ops
from pir.kernel.cpu import memrefs

BODY_IN_LINALG = "pir.plain"  # on a launcher whose body is yet to be bufferized, and on its tasks


@module_pass
def cpu_bind_buffers(module: ir.Operation) -> None:
    """Gives each kernel that is still in linalg a launcher, which views its pointers as tensors."""
    for kernel in cpu_kernels(module):
        with abi.launcher(kernel) as launcher:
            launcher.attributes[BODY_IN_LINALG] = ir.UnitAttr.get()
            _move_body(kernel, launcher)


@module_pass
def cpu_use_services(module: ir.Operation) -> None:
    """Sends the temporaries and failures of bufferized kernels to the runtime."""
    from mlir.dialects import linalg  # slow to import, and most commands never get here

    checks = abi.Table(module, abi.CHECKS)
    for launcher in plain_functions(module):
        services = abi.Services(launcher, checks)
        for op in functions.nested_operations(launcher):
            if op.name == "memref.alloc":
                _allocate(op, services)
            elif op.name == "memref.copy":  # which would call upstream's runtime library
                with ir.InsertionPoint(op):
                    linalg.copy(op.operands[0], outs=[op.operands[1]])
                op.erase()
            elif op.name == "cf.assert":
                with ir.InsertionPoint(op), control.when(~Scalar.of(op.operands[0])):
                    services.require(0, op.attributes["msg"])
                op.erase()
    checks.save()


def plain_functions(module: ir.Operation) -> list[ir.Operation]:
    operations = (view.operation for view in functions.body(module).operations)
    return [op for op in operations if BODY_IN_LINALG in op.attributes]


def unless_failed(operation: ir.Operation, services: abi.Services) -> ir.Operation:
    """Makes the rest of the op's block run only if nothing has failed, and gives that branch."""
    *before_end, _ = operation.block.operations
    with ir.InsertionPoint.after(operation), control.when(services.has_not_failed()) as guard:
        for later in before_end[before_end.index(operation) + 1 :]:
            functions.body(guard).append(later)
    return guard


def _move_body(kernel: ir.Operation, launcher: ir.Operation) -> None:
    entry, words = functions.body(kernel), functions.body(launcher).arguments[1]
    end, ties = functions.terminator(entry), aliasing.ties(kernel)
    size_count = len(kernel_signature.size_arguments(kernel))
    first_size = len(entry.arguments) - size_count + len(end.operands)
    sizes = [
        llvm_ops.load_word(words, first_size + i).astype(dtypes.index).value
        for i in range(size_count)
    ]
    symbols = tuple(symbolic.placeholder(i, None, size) for i, size in enumerate(sizes))
    inputs, results = (kernel_signature.tensors(kernel, of, symbols) for of in ("arg", "res"))
    buffers = [_view(llvm_ops.load_pointer(words, i), x) for i, x in enumerate(inputs + results)]
    for result, copy in aliasing.changed_copies(kernel).items():
        if result in ties:
            copy.fill.erase()  # the buffer of a tied result holds the argument already
    unit = ir.UnitAttr.get()
    tensors = [
        create("bufferization.to_tensor", x.signless_type, [buffer], restrict=unit)
        for x, buffer in zip(inputs, buffers, strict=False)
    ]
    for argument, value in zip(entry.arguments, tensors + sizes, strict=True):
        argument.replace_all_uses_with(value)
    for operation in list(entry.operations)[:-1]:
        functions.body(launcher).append(operation)
    for value, buffer in zip(end.operands, buffers[len(inputs) :], strict=True):
        if not _build_in_place(value, buffer):
            flags = {"restrict": unit, "writable": unit}
            ir.Operation.create(aliasing.FILL, [], [value, buffer], flags)


def _build_in_place(result: ir.Value, buffer: ir.Value) -> bool:
    """Where the kernel allocates the result's memory itself, it gets the buffer instead."""
    if functions.producer_name(result) != "bufferization.to_tensor":
        return False
    own = result.owner.operands[0]
    if functions.producer_name(own) != "memref.alloc" or own.type != buffer.type:
        return False
    own.replace_all_uses_with(buffer)
    own.owner.erase()
    return True


def _view(pointer: ir.Value, x: TensorSpec) -> ir.Value:
    type = ir.MemRefType.get(x.signless_type.shape, x.dtype.signless_type)
    return memrefs.view(type, pointer, list(map(index_of, x.shape)))


def _allocate(alloc: ir.Operation, services: abi.Services) -> None:
    """The rest of the block runs only if there was memory, and the buffer is released after it."""
    type = alloc.result.type
    with ir.InsertionPoint(alloc), alloc.location:
        shape = memrefs.full_shape(type, iter(alloc.operands))
        words = llvm_ops.stack_array(services.function, type.rank)
        pointer = services.allocate(dtypes.as_dtype(type.element_type), shape, words)
        alloc.result.replace_all_uses_with(memrefs.view(type, pointer, shape))
        with ir.InsertionPoint.after(unless_failed(alloc, services)):
            services.invoke("release", pointer)
    alloc.erase()
