"""Global and shared memory. A GPU moves a vector at once only if it is aligned to its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from mlir import ir

from pir import symbolic
from pir.ir import control, dtypes
from pir.ir.attributes import integer
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, create, type_of
from pir.kernel.core import llvm_ops
from pir.kernel.core.buffers import Buffer, Guard, constant_term, lane_stride
from pir.kernel.core.code import Code, width_of
from pir.kernel.core.graph import Node
from pir.kernel.core.vectors import lanes_of, vector_of
from pir.kernel.cuda.gpu_module import BYTES
from pir.kernel.cuda.instructions import GLOBAL
from pir.runtime.gpu.requests import VECTOR_BYTES
from pir.symbolic import Size, Sizes, product

_MOST_LANES = 8


def aligned_lanes(most: int, *sizes: Size) -> int:
    """The largest divisor of `most` that provably divides the sizes."""
    return math.gcd(most, *(factor for size in sizes for _, factor in symbolic.terms_of(size)))


def lanes_along(length: Size, moved: Sequence[Node]) -> int:
    """How many elements of such a row a thread takes at once, given the nodes that it moves."""
    widest = max((node.dtype.bytes for node in moved if product(node.shape) != 1), default=4)
    return aligned_lanes(min(VECTOR_BYTES // widest, _MOST_LANES), length)


def address(code: Code, pointer: ir.Value, offset: Size, dtype: DType) -> ir.Value:
    """Adds the constant last, for the instruction to hold."""
    constant = constant_term(offset)
    if offset != constant:
        count = code.integer(offset - constant)
        moved = partial(llvm_ops.advance, pointer, count, dtype)
        pointer = code.place(("address", pointer, count.value, dtype), (pointer, count), moved)
    return llvm_ops.advance(pointer, constant, dtype)


class GlobalMemory:
    def __init__(self, code: Code, function: ir.Operation) -> None:
        self.code, self.function = code, function

    def table(self, elements: np.ndarray) -> ir.Value:
        def build() -> ir.Value:
            pointer = llvm_ops.constant_data(self.function, elements, GLOBAL)
            pointer.owner.attributes[BYTES] = ir.StringAttr.get(str(elements.nbytes))
            return pointer

        return self.code.place(("table", elements.tobytes()), (), build)

    def load(self, buffer: Buffer, index: Sizes, guard: Guard | None = None) -> Scalar:
        code, offset = self.code, buffer.offset(index)
        mask = code.mask_for(*index) if width_of(offset) else None
        needs = [each for each in (offset, mask, guard and guard.flag) if each is not None]

        def build() -> Scalar:
            value = self._load_pieces(buffer, offset, mask, guard)
            return value.differs(0) if buffer.dtype is dtypes.bool_ else value

        key = "load", buffer.pointer, offset, guard, mask
        return code.place(key, needs, build, code.scopes[-1].floor)

    def store(self, buffer: Buffer, index: Sizes, value: Scalar) -> None:
        offset, stored = buffer.offset(index), llvm_ops.stored_type(buffer.dtype)
        lanes, (stride, first) = width_of(offset), lane_stride(offset)
        assert lanes is None or (stride, first % lanes) == (1, 0), "schedules store whole vectors"
        pointer = address(self.code, buffer.pointer, first, stored)
        store_at(pointer, self.code.splat(value, lanes).astype(stored))

    def _load_pieces(
        self, buffer: Buffer, offset: Size, mask: Scalar | None, guard: Guard | None
    ) -> Scalar:
        """A vector, in the widest pieces that are known to be aligned."""
        code, stored = self.code, llvm_ops.stored_type(buffer.dtype)
        lanes, (stride, first) = width_of(offset) or 1, lane_stride(offset)
        piece = aligned_lanes(lanes, first) if stride == 1 and mask is None else 1
        if stride is None and lanes > 1:
            counts = lanes_of(code.integer(offset))
            pointers = [llvm_ops.advance(buffer.pointer, count, stored) for count in counts]
        else:
            starts = (first + (stride or 0) * lane for lane in range(0, lanes, piece))
            pointers = [address(code, buffer.pointer, start, stored) for start in starts]
        if guard is not None:
            mask = code.both(mask, guard.flag)
        if mask is None:
            return vector_of([load_at(pointer, stored, piece) for pointer in pointers])
        flags = lanes_of(mask) if mask.lanes else [mask] * len(pointers)
        fill = code.constant(guard.fill if guard else 0, stored, piece if piece > 1 else None)

        def load_if(flag: Scalar, pointer: ir.Value) -> Scalar:
            branches = lambda: [load_at(pointer, stored, piece)], lambda: [fill]
            return control.choose(flag, [fill.value.type], *branches)[0]

        return vector_of(list(map(load_if, flags, pointers)))


@dataclass(frozen=True)
class SharedArray:
    """Other threads change it, so its loads stay where they are built, and none is reused."""

    code: Code
    pointer: ir.Value
    dtype: DType

    @staticmethod
    def stored_type(dtype: DType) -> DType:
        """The emulator looks for races in cells of two bytes."""
        return dtypes.int16 if dtype.bytes == 1 else dtype

    def address(self, offset: Size) -> ir.Value:
        return address(self.code, self.pointer, offset, self.stored_type(self.dtype))

    def load(self, offset: Size, lanes: int = 1) -> Scalar:
        return load_at(self.address(offset), self.stored_type(self.dtype), lanes).astype(self.dtype)

    def store(self, offset: Size, value: Scalar) -> None:
        store_at(
            self.address(offset), value.astype(self.dtype).astype(self.stored_type(self.dtype))
        )


def load_at(pointer: ir.Value, dtype: DType, count: int) -> Scalar:
    lanes = count if count > 1 else None
    alignment = integer(min(count * dtype.bytes, VECTOR_BYTES))
    value = create("llvm.load", type_of(dtype, lanes), [pointer], alignment=alignment)
    return Scalar(value, dtype, lanes)


def store_at(pointer: ir.Value, x: Scalar) -> None:
    alignment = integer(min((x.lanes or 1) * x.dtype.bytes, VECTOR_BYTES))
    ir.Operation.create("llvm.store", [], [x.value, pointer], {"alignment": alignment})
