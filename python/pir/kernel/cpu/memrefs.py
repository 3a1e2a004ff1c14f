"""Between dense memrefs and the bare pointers that the runtime deals in."""

from collections.abc import Iterator, Sequence

from mlir import ir

from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, constant, create
from pir.kernel.core import llvm_ops


def view(type: ir.MemRefType, pointer: ir.Value, shape: Sequence[Scalar]) -> ir.Value:
    """Builds the descriptor that upstream's lowering will make of the type."""
    strides = [constant(1, dtypes.index)][: type.rank]
    for size in reversed(shape[1:]):
        strides.insert(0, strides[0] * size)
    arrays = f", array<{type.rank} x i64>" * 2 if type.rank else ""
    descriptor = create("llvm.mlir.poison", ir.Type.parse(f"!llvm.struct<(ptr, ptr, i64{arrays})>"))
    fields: list[tuple[list[int], llvm_ops.Word]] = [([0], pointer), ([1], pointer), ([2], 0)]
    fields += [([3, axis], size) for axis, size in enumerate(shape)]
    fields += [([4, axis], stride) for axis, stride in enumerate(strides)]
    for position, field in fields:
        operands, at = [descriptor, llvm_ops.word(field)], ir.DenseI64ArrayAttr.get(position)
        descriptor = create("llvm.insertvalue", descriptor.type, operands, position=at)
    return create("builtin.unrealized_conversion_cast", type, [descriptor])


def allocate(shape: Sequence[Scalar], dtype: DType) -> ir.Value:
    type = ir.MemRefType.get([ir.ShapedType.get_dynamic_size()] * len(shape), dtype.signless_type)
    sizes, segments = [size.value for size in shape], ir.DenseI32ArrayAttr.get([len(shape), 0])
    return create("memref.alloc", type, sizes, operandSegmentSizes=segments)


def pointer_of(memref: ir.Value) -> ir.Value:
    address = create("memref.extract_aligned_pointer_as_index", ir.IndexType.get(), [memref])
    return create("llvm.inttoptr", llvm_ops.pointer_type(), [llvm_ops.word(Scalar.of(address))])


def shape_of(memref: ir.Value) -> list[Scalar]:
    axes = (constant(axis, dtypes.index).value for axis in range(memref.type.rank))
    return [Scalar.of(create("memref.dim", ir.IndexType.get(), [memref, axis])) for axis in axes]


def full_shape(type: ir.MemRefType, dynamic: Iterator[ir.Value]) -> list[Scalar]:
    """The type's sizes, with the next of `dynamic` for each that it leaves open."""
    return [
        constant(size, dtypes.index) if size >= 0 else Scalar.of(next(dynamic)).astype(dtypes.index)
        for size in type.shape
    ]
