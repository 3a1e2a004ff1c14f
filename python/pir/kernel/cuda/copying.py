"""Copies an opaque kernel's arithmetic and control flow into a launcher or a `gpu.func`."""

from collections.abc import Iterable

from mlir import ir

from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, constant


class Copier:
    """An op such as `memref.load` may have a method such as `memref_load`, which takes its place.

    Indices become integers of a stated width, so that they wrap under emulation as on a GPU.
    """

    def __init__(self, index_dtype: DType) -> None:
        self.index_dtype = index_dtype
        self.scalars: dict[ir.Value, Scalar] = {}  # the copy of each old value

    def copy_all(self, operations: Iterable[ir.OpView]) -> None:
        for op in [view.operation for view in operations]:
            with op.location:
                getattr(self, op.name.replace(".", "_"), self.copy)(op)

    def copy(self, op: ir.Operation) -> None:
        operands = [self.scalars[value].value for value in op.operands]
        stored = dict(op.attributes.items())
        new = ir.Operation.create(
            op.name, self._types(op.results), operands, stored, regions=len(op.regions)
        )
        self.scalars.update(zip(op.results, map(Scalar.of, new.results), strict=True))
        for region, new_region in zip(op.regions, new.regions, strict=True):
            for block in region.blocks:
                new_block = new_region.blocks.append(*self._types(block.arguments))
                arguments = map(Scalar.of, new_block.arguments)
                self.scalars.update(zip(block.arguments, arguments, strict=True))
                with ir.InsertionPoint(new_block):
                    self.copy_all(block.operations)

    def skip(self, op: ir.Operation) -> None:
        pass

    def dtype_for(self, type: ir.Type) -> DType:
        return self.index_dtype if isinstance(type, ir.IndexType) else dtypes.as_dtype(type)

    def arith_constant(self, op: ir.Operation) -> None:
        if not isinstance(op.result.type, ir.IndexType):
            return self.copy(op)
        self.scalars[op.result] = constant(op.attributes["value"].value, self.index_dtype)

    def arith_index_cast(self, op: ir.Operation, extension: str = "extsi") -> None:
        x, dtype = self.scalars[op.operands[0]], self.dtype_for(op.result.type)
        cast = extension if dtype.bits > x.dtype.bits else "trunci"
        self.scalars[op.result] = x if dtype is x.dtype else x.convert(cast, dtype)

    def arith_index_castui(self, op: ir.Operation) -> None:
        self.arith_index_cast(op, "extui")

    def _types(self, values: Iterable[ir.Value]) -> list[ir.Type]:
        return [self.dtype_for(value.type).signless_type for value in values]
