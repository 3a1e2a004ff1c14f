"""The plain path for a kernel: upstream's bufferization, and linalg straight to loops.

It shares nothing with the scheduler, which makes it the reference for it. It also serves the
opaque primitives, which are loops already.
"""

from collections.abc import Sequence

from mlir import ir

from pir import symbolic
from pir.contract import aliasing
from pir.contract import signature as kernel_signature
from pir.contract.verifier import cpu_kernels
from pir.ir import control, dtypes, functions
from pir.ir.indices import index_of
from pir.ir.passes import module_pass
from pir.ir.scalar import Scalar, constant, create
from pir.ir.types import TensorSpec
from pir.kernel.core import abi, llvm_ops

BODY_IN_LINALG = "pir.plain"  # on a launcher whose body is yet to be bufferized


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
    for launcher in [op.operation for op in functions.body(module).operations]:
        if BODY_IN_LINALG in launcher.attributes:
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
            _skip_copy(copy.fill, buffers[len(inputs) + result])
    unit = ir.UnitAttr.get()
    tensors = [
        create("bufferization.to_tensor", x.signless_type, [buffer], restrict=unit)
        for x, buffer in zip(inputs, buffers, strict=False)
    ]
    for argument, value in zip(entry.arguments, tensors + sizes, strict=True):
        argument.replace_all_uses_with(value)
    for operation in list(entry.operations)[:-1]:
        functions.body(launcher).append(operation)
    for result, value in enumerate(end.operands):
        if result not in ties:
            flags = {"restrict": unit, "writable": unit}
            ir.Operation.create(aliasing.FILL, [], [value, buffers[len(inputs) + result]], flags)


def _skip_copy(fill: ir.Operation, tied: ir.Value) -> None:
    """The buffer of a tied result holds the argument already."""
    alloc = fill.operands[1].owner
    fill.erase()
    alloc.result.replace_all_uses_with(tied)
    alloc.erase()


def _view(pointer: ir.Value, x: TensorSpec) -> ir.Value:
    type = ir.MemRefType.get(x.signless_type.shape, x.dtype.signless_type)
    strides = [symbolic.product(x.shape[axis + 1 :]) for axis in range(x.rank)]
    return _memref(type, pointer, *(list(map(index_of, s)) for s in (x.shape, strides)))


def _memref(
    type: ir.MemRefType, pointer: ir.Value, shape: Sequence[Scalar], strides: Sequence[Scalar]
) -> ir.Value:
    """Builds the descriptor that upstream's lowering will make of the type."""
    arrays = f", array<{type.rank} x i64>" * 2 if type.rank else ""
    descriptor = create("llvm.mlir.poison", ir.Type.parse(f"!llvm.struct<(ptr, ptr, i64{arrays})>"))
    fields: list[tuple[list[int], llvm_ops.Word]] = [([0], pointer), ([1], pointer), ([2], 0)]
    fields += [([3, axis], size) for axis, size in enumerate(shape)]
    fields += [([4, axis], stride) for axis, stride in enumerate(strides)]
    for position, field in fields:
        operands, at = [descriptor, llvm_ops.word(field)], ir.DenseI64ArrayAttr.get(position)
        descriptor = create("llvm.insertvalue", descriptor.type, operands, position=at)
    return create("builtin.unrealized_conversion_cast", type, [descriptor])


def _allocate(alloc: ir.Operation, services: abi.Services) -> None:
    """The rest of the block runs only if there was memory, and the buffer is released after it."""
    type, dynamic = alloc.result.type, iter(alloc.operands)
    *before_end, _ = alloc.block.operations
    rest = before_end[before_end.index(alloc) + 1 :]
    with ir.InsertionPoint(alloc), alloc.location:
        shape = [
            constant(s, dtypes.index) if s >= 0 else Scalar.of(next(dynamic)) for s in type.shape
        ]
        strides = [constant(1, dtypes.index)][: type.rank]
        for size in reversed(shape[1:]):
            strides.insert(0, strides[0] * size)
        words = llvm_ops.stack_array(services.function, type.rank)
        pointer = services.allocate(dtypes.as_dtype(type.element_type), shape, words)
        alloc.result.replace_all_uses_with(_memref(type, pointer, shape, strides))
        with control.when(services.has_not_failed()) as guard:
            for operation in rest:
                functions.body(guard).append(operation)
        services.invoke("release", pointer)
    alloc.erase()
