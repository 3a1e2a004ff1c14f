"""Loads and stores, as wide as the index allows."""

from functools import partial

import numpy as np
from mlir import ir

from pir import symbolic
from pir.ir import dtypes, scalar
from pir.ir.attributes import integer
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, create
from pir.kernel.core import llvm_ops
from pir.kernel.core.buffers import Buffer, Guard, constant_term, lane_stride
from pir.kernel.core.code import Code, first_lane, lane_in, width_of
from pir.kernel.core.vectors import vector_of
from pir.symbolic import Size, Sizes

_FILL_ELEMENTS = 4096


class Memory:
    def __init__(self, code: Code, function: ir.Operation) -> None:
        self.code, self.function = code, function

    def address(self, pointer: ir.Value, offset: Size, dtype: DType) -> ir.Value:
        """Adds the terms loop by loop, and the constant last, for the instruction to hold."""
        if offset == 0:
            return pointer
        code, key = self.code, ("address", pointer, offset, dtype)
        if (found := code.recall(key)) is not None:
            return found
        constant = constant_term(offset)
        outer, inner = (offset - constant, constant) if constant else code.split_by_level(offset)
        base = self.address(pointer, outer, dtype)
        count = inner if isinstance(inner, int) else code.integer(inner)
        return code.place(key, (base, count), lambda: llvm_ops.advance(base, count, dtype))

    def table(self, elements: np.ndarray) -> ir.Value:
        key = "table", elements.tobytes()
        return self.code.place(key, (), lambda: llvm_ops.constant_data(self.function, elements))

    def load(self, buffer: Buffer, index: Sizes, guard: Guard | None = None) -> Scalar:
        code, offset, stored = self.code, buffer.offset(index), llvm_ops.stored_type(buffer.dtype)
        lanes, floor = width_of(offset), max(buffer.floor, code.scopes[-1].floor)
        mask = code.mask_for(*index) if lanes and not buffer.is_padded else None
        stride, first = lane_stride(offset)
        type = scalar.type_of(stored, lanes)
        key = "load", buffer.pointer, offset, guard, mask

        def place(name: str, *operands: ir.Value) -> Scalar:
            def build() -> Scalar:
                attributes = {"alignment": _alignment(name, stored)}
                # Without this, LLVM groups neighbouring loads, and runs out of registers.
                if lanes and name == "llvm.load":
                    attributes["volatile_"] = ir.UnitAttr.get()
                return Scalar(create(name, type, operands, **attributes), stored, lanes)

            return code.place(key, operands, build, floor)

        if lanes is None or stride == 1:
            pointer = self._guarded(buffer, first, guard)
            if mask is None:
                value = place("llvm.load", pointer)
            else:
                zeros = code.constant(0, stored, lanes)
                value = place("llvm.intr.masked.load", pointer, mask.value, zeros.value)
        elif mask is None and (each := _lane_by_lane(offset, lanes)):
            flat = Buffer(buffer.pointer, stored, lambda at: at[0], buffer.floor)
            parts = [self.load(flat, (own,), guard) for own in each]
            value = code.place(key, parts, lambda: vector_of(parts))
        else:
            mask = code.constant(1, dtypes.bool_, lanes) if mask is None else mask
            mask = mask if guard is None else code.both(mask, guard.flag)
            otherwise = code.constant(guard.fill if guard else 0, stored, lanes)
            pointers = self._pointers(buffer, offset)
            value = place("llvm.intr.masked.gather", pointers, mask.value, otherwise.value)
        if buffer.dtype is dtypes.bool_:
            return code.place(("bool", value.value), [value], lambda: value.differs(0))
        return value

    def load_from(self, buffer: Buffer, index: Sizes, dtype: DType, lanes: int | None) -> Scalar:
        """The memory that starts at the first lane's element, as a value of another type."""
        pointer = self.address(buffer.pointer, first_lane(buffer.offset(index)), buffer.dtype)
        attributes = {"alignment": integer(1)} | ({"volatile_": ir.UnitAttr.get()} if lanes else {})

        def build() -> Scalar:
            value = create("llvm.load", scalar.type_of(dtype, lanes), [pointer], **attributes)
            return Scalar(value, dtype, lanes)

        floor = max(buffer.floor, self.code.scopes[-1].floor)
        return self.code.place(("load", pointer, dtype, lanes), [pointer], build, floor)

    def store(self, buffer: Buffer, index: Sizes, value: Scalar) -> None:
        offset, stored = buffer.offset(index), llvm_ops.stored_type(buffer.dtype)
        lanes, (stride, first) = width_of(offset), lane_stride(offset)
        assert lanes is None or stride == 1, "schedules store along the last axis"
        mask = self.code.mask_for(*index) if lanes and not buffer.is_padded else None
        value = self.code.splat(value, lanes)
        operands = [value.astype(stored).value, self.address(buffer.pointer, first, stored)]
        name = "llvm.store" if mask is None else "llvm.intr.masked.store"
        attributes = {"alignment": _alignment(name, stored)}
        if mask is not None:
            operands.append(mask.value)
        ir.Operation.create(name, [], operands, attributes)

    def prefetch(self, buffer: Buffer, offset: Size) -> None:
        """Into the second-level cache. Any address is harmless."""
        flags = {"rw": 0, "hint": 2, "cache": 1}
        attributes = {name: integer(flag, 32) for name, flag in flags.items()}
        pointer = self.address(buffer.pointer, offset, buffer.dtype)
        ir.Operation.create("llvm.intr.prefetch", [], [pointer], attributes)

    def _guarded(self, buffer: Buffer, offset: Size, guard: Guard | None) -> ir.Value:
        """Chooses the pointer outside the inner loops, if the fill is long enough for them."""
        if guard is None:
            return self.address(buffer.pointer, offset, buffer.dtype)
        outer, inner = self.code.split_by_level(offset, self.code.level_of(guard.flag) + 1)
        if not (symbolic.is_nonnegative(inner) and symbolic.at_most(inner, _FILL_ELEMENTS - 64)):
            outer, inner = offset, 0
        fill = self._fill(guard.fill, buffer.dtype)
        operands = guard.flag.value, self.address(buffer.pointer, outer, buffer.dtype), fill
        select = partial(create, "llvm.select", fill.type, operands)
        return self.address(self.code.place(operands, operands, select), inner, buffer.dtype)

    def _fill(self, number: float, dtype: DType) -> ir.Value:
        def build() -> ir.Value:
            return self.table(np.full(_FILL_ELEMENTS, number, dtype.numpy))

        return self.code.place(("fill", repr(number), dtype), (), build)

    def _pointers(self, buffer: Buffer, offset: Size) -> ir.Value:
        offsets = self.code.integer(offset)
        key, needs = ("pointers", buffer.pointer, offset), (buffer.pointer, offsets)
        return self.code.place(key, needs, partial(llvm_ops.advance, *needs, buffer.dtype))


def _lane_by_lane(offset: Size, lanes: int) -> list[Size] | None:
    """The lanes' offsets, if they are fixed distances apart, as those of a convolution's groups."""
    if (lane := lane_in(offset)) is None:
        return None
    each = [symbolic.substitute(offset, {lane: i}) for i in range(lanes)]
    is_regular = not width_of(*each) and all(isinstance(own - each[0], int) for own in each)
    return each if is_regular or lane_stride(offset)[0] is not None else None


def _alignment(name: str, dtype: DType) -> ir.Attribute:
    return integer(dtype.bytes, 32 if name.startswith("llvm.intr.") else 64)
