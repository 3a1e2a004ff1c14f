"""The body of an outermost `scf.parallel`, as the code of one thread.

Where a block runs an iteration, its threads share out each inner parallel loop, and all of them
repeat the code in between, which keeps their variables alike. A barrier follows whatever touches
memory that the launch changes, so that threads see the order which the loops state.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mlir import ir

from pir.ir import control, dtypes, functions
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, constant
from pir.kernel.core import llvm_ops
from pir.kernel.core.graph import Node
from pir.kernel.cuda import instructions
from pir.kernel.cuda.copying import Copier
from pir.kernel.cuda.memory import SharedArray, load_at, store_at
from pir.kernel.cuda.parallel_form import (
    ATOMICS,
    array_of,
    atomic_kind,
    changed_by,
    has_parallel_loops,
    is_constant,
    is_variable,
    place_of,
)
from pir.kernel.cuda.thread import Thread
from pir.symbolic import Size

INDEX = dtypes.int32


def element_dtype(type: ir.ShapedType) -> DType:
    is_index = isinstance(type.element_type, ir.IndexType)
    return INDEX if is_index else dtypes.as_dtype(type.element_type)


@dataclass(frozen=True)
class Passed:
    """How a launch passes what the loop uses.

    A buffer of the loop's own has a further first axis, for the iterations. If it is not here, it
    lies in shared memory.
    """

    arrays: Mapping[ir.Value, Node]
    numbers: Mapping[ir.Value, Size]


@dataclass(frozen=True)
class _Memory:
    pointer: ir.Value
    stored: DType
    shape: Sequence[Scalar | int] = ()
    outer_index: Sequence[Scalar] = ()  # which picks this iteration's part of a temporary

    def address(self, index: Sequence[Scalar]) -> ir.Value:
        offset = constant(0, INDEX)
        for digit, size in zip((*self.outer_index, *index), self.shape, strict=True):
            offset = offset * size + digit
        return llvm_ops.advance(self.pointer, offset, self.stored)


class Body(Copier):
    def __init__(self, thread: Thread, loop: ir.Operation, passed: Passed) -> None:
        super().__init__(INDEX)
        self._thread, self._loop, self._changed = thread, loop, changed_by(loop)
        self._is_uniform = has_parallel_loops(loop)  # whether the block runs this code together
        in_grid = thread.block * thread.threads + thread.number
        self._iteration = thread.code.integer(thread.block if self._is_uniform else in_grid)
        self._number = thread.code.integer(thread.number)
        self._memories: dict[ir.Value, _Memory] = {}
        inside = functions.nested_operations(loop)
        made = (op.result for op in inside if op.name in ("memref.alloc", "memref.alloca"))
        for value in (*functions.outer_operands(loop), *made):
            if isinstance(value.type, ir.ShapedType):
                self._memories[value] = self._memory_for(value, passed.arrays.get(value))
            elif is_constant(value):
                self.arith_constant(value.owner.operation)
            else:
                word = thread.size(passed.numbers[value])
                self.scalars[value] = word.astype(self.dtype_for(value.type))

    def build(self, iterations: Size) -> None:
        start, _, step = (self.scalars[value] for value in self._loop.operands)
        with control.when(self._iteration < self._thread.code.integer(iterations)):
            self._iterate(self._loop, start + self._iteration * step)

    def scf_parallel(self, loop: ir.Operation) -> None:
        start, stop, step = (self.scalars[value] for value in loop.operands)
        if self._is_uniform:
            start, step = start + self._number * step, step * self._thread.threads

        def iterate() -> None:
            with control.loop(start, stop, step) as own:
                self._iterate(loop, own.index)

        self._apart(iterate)

    memref_alloc = memref_alloca = Copier.skip

    def memref_load(self, op: ir.Operation) -> None:
        memory, address = self._place(op)
        element = load_at(address, memory.stored, 1)
        self.scalars[op.result] = element.astype(self.dtype_for(op.result.type))
        if self._is_uniform and array_of(op) in self._changed:
            instructions.barrier()

    tensor_extract = memref_load

    def memref_store(self, op: ir.Operation) -> None:
        (memory, address), x = self._place(op), self.scalars[op.operands[0]]

        def write() -> None:
            if op.name == "memref.store":
                store_at(address, x.astype(memory.stored))
            else:
                instructions.update_atomically(ATOMICS[atomic_kind(op)], address, x)

        def write_once() -> None:
            with control.when(self._number.equals(0)):
                write()

        if self._is_uniform and array_of(op) in self._changed:
            self._apart(write_once)
        else:
            write()

    memref_atomic_rmw = memref_store

    def cf_assert(self, op: ir.Operation) -> None:
        with control.when(~self.scalars[op.operands[0]]):
            self._thread.fail(op.attributes["msg"])

    def math_sqrt(self, op: ir.Operation) -> None:
        self.scalars[op.result] = instructions.sqrt(self.scalars[op.operands[0]])

    def _memory_for(self, value: ir.Value, node: Node | None) -> _Memory:
        thread, dtype, shape = self._thread, element_dtype(value.type), value.type.shape
        stored = llvm_ops.stored_type(dtype)
        if is_variable(value):
            return _Memory(thread.allocate_private(stored), stored)
        if node is None:
            array = thread.allocate_shared(math.prod(shape), dtype)
            return _Memory(array.pointer, SharedArray.stored_type(dtype), shape)
        pointer = (thread.buffers | thread.results)[node].pointer
        outer_index = [self._iteration] if len(node.shape) > len(shape) else []
        return _Memory(pointer, stored, list(map(thread.code.integer, node.shape)), outer_index)

    def _iterate(self, loop: ir.Operation, index: Scalar) -> None:
        block = functions.body(loop)
        self.scalars[block.arguments[0]] = index
        self.copy_all(list(block.operations)[:-1])

    def _apart(self, build: Callable[[], None]) -> None:
        """Code in which each thread goes its own way. Those that were together meet after it."""
        was_uniform, self._is_uniform = self._is_uniform, False
        build()
        self._is_uniform = was_uniform
        if was_uniform:
            instructions.barrier()

    def _place(self, access: ir.Operation) -> tuple[_Memory, ir.Value]:
        array, *index = place_of(access)
        memory = self._memories[array]
        return memory, memory.address([self.scalars[digit] for digit in index])
