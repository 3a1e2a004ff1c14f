"""The schedule for opaque kernels: each outermost `scf.parallel` becomes a launch.

An iteration gets a block of threads if the loop holds further parallel ones, and else one thread.
Buffers become temporaries, but for the small ones that a block makes, which go to shared memory.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from mlir import ir

from pir.contract import aliasing
from pir.contract import signature as kernel_signature
from pir.ir import dtypes, functions
from pir.ir.dtypes import DType
from pir.ir.indices import index_of
from pir.ir.scalar import Scalar
from pir.kernel.core import abi, graph, llvm_ops
from pir.kernel.core.code import Code
from pir.kernel.core.graph import Node
from pir.kernel.cuda import maps
from pir.kernel.cuda.copying import Copier
from pir.kernel.cuda.launch import Launcher, require_32_bit_index
from pir.kernel.cuda.memory import SharedArray
from pir.kernel.cuda.nests import THREADS, Nest
from pir.kernel.cuda.parallel_bodies import Body, Passed, element_dtype
from pir.kernel.cuda.parallel_form import changed_by, has_parallel_loops, is_constant
from pir.runtime.gpu.requests import Request
from pir.symbolic import Atom, Size, as_atom, placeholder, product

_MOST_SHARED_BYTES = 48 << 10  # so that a multiprocessor has room for several blocks

NewLauncher = Callable[[dict[Atom, Scalar]], Launcher]  # given the sizes that its kernels take


def schedule(kernel: ir.Operation, services: abi.Services, new_launcher: NewLauncher) -> None:
    """The kernel must have passed `check_form`."""
    _Host(kernel, services, new_launcher).copy_all(functions.body(kernel).operations)


@dataclass(frozen=True)
class _Array:
    pointer: ir.Value
    dtype: DType
    shape: Sequence[Scalar | int]


class _Arguments:
    """What one launch passes to its kernel, in the terms of the other schedules."""

    def __init__(self) -> None:
        self.sizes: dict[Atom, Scalar] = {}
        self.addresses: dict[Node, ir.Value] = {}
        self._names: dict[ir.Value, Size] = {}

    def size(self, number: Scalar | int) -> Size:
        if isinstance(number, int):
            return number
        if number.value not in self._names:
            self._names[number.value] = name = placeholder(len(self.sizes))
            self.sizes[as_atom(name)] = number.astype(dtypes.int64)
        return self._names[number.value]

    def node(self, array: _Array) -> Node:
        node = Node(tuple(map(self.size, array.shape)), array.dtype)
        self.addresses[node] = array.pointer
        return node


class _Host(Copier):
    """Builds the launcher."""

    def __init__(
        self, kernel: ir.Operation, services: abi.Services, new_launcher: NewLauncher
    ) -> None:
        super().__init__(dtypes.int64)
        self._services, self._new_launcher = services, new_launcher
        self._temporaries: list[ir.Value] = []
        copies = aliasing.changed_copies(kernel)
        self._done_by_host = [copies[result].fill for result in aliasing.ties(kernel)]
        entry, words = functions.body(kernel), functions.body(services.function).arguments[1]
        tensors = [value for value in entry.arguments if isinstance(value.type, ir.ShapedType)]
        sizes = list(entry.arguments)[len(tensors) :]
        tensors += [view.owner.operands[0] for view in functions.terminator(entry).operands]
        for position, size in enumerate(sizes, len(tensors)):
            self.scalars[size] = llvm_ops.load_word(words, position)
            self._require_32_bits([self.scalars[size]])
        symbols = tuple(
            placeholder(i, None, self.scalars[size].astype(dtypes.index).value)
            for i, size in enumerate(sizes)
        )
        specs = [x for of in ("arg", "res") for x in kernel_signature.tensors(kernel, of, symbols)]

        @cache
        def number(size: Size) -> Scalar | int:
            return size if isinstance(size, int) else index_of(size).astype(dtypes.int64)

        self._arrays: dict[ir.Value, _Array] = {}
        for position, (value, x) in enumerate(zip(tensors, specs, strict=True)):
            self._require_32_bits(shape := list(map(number, x.shape)))
            self._arrays[value] = _Array(llvm_ops.load_pointer(words, position), x.dtype, shape)

    def memref_alloc(self, op: ir.Operation) -> None:
        if op.result not in self._arrays:
            self._arrays[op.result] = self._allocate(op)

    def bufferization_materialize_in_destination(self, op: ir.Operation) -> None:
        if op in self._done_by_host:
            return
        arguments = _Arguments()
        source = arguments.node(self._arrays[op.operands[0]])
        arguments.addresses[copy := graph.view_of(source)] = self._arrays[op.operands[1]].pointer
        if product(source.shape) != 0:
            (launcher := self._launcher(arguments)).in_memory.add(source)
            maps.schedule(launcher, Nest(launcher, [copy]))

    def scf_parallel(self, loop: ir.Operation) -> None:
        start, stop, step = (self.scalars[value] for value in loop.operands)
        self._require_32_bits([count := ((stop - start).maximum(0) + step - 1) / step])
        passed = self._pass(loop, count, arguments := _Arguments())
        iterations, launcher = arguments.size(count), self._launcher(arguments)
        in_block = 1 if has_parallel_loops(loop) else THREADS
        blocks, changed = (
            launcher.code.symbol((count + (in_block - 1)) / in_block),
            changed_by(loop),
        )
        results = [node for value, node in passed.arrays.items() if value in changed]
        sources = [node for node in passed.arrays.values() if node not in results]
        with launcher.launch("loop", sources, results, blocks, THREADS, rereads=True) as thread:
            Body(thread, loop, passed).build(iterations)

    memref_alloca = bufferization_to_tensor = func_return = Copier.skip

    def copy_all(self, operations: Iterable[ir.OpView]) -> None:
        """A temporary lasts until the end of its block."""
        *body, end = operations
        outer, self._temporaries = self._temporaries, []
        super().copy_all(body)
        for pointer in self._temporaries:
            self._services.ask(Request.RELEASE, pointer)
        self._temporaries = outer
        super().copy_all([end])

    def _pass(self, loop: ir.Operation, iterations: Scalar, arguments: _Arguments) -> Passed:
        used = [value for value in functions.outer_operands(loop) if not is_constant(value)]
        arrays = {value: self._arrays[value] for value in used if value in self._arrays}
        for alloc in _outside_shared_memory(loop):
            arrays[alloc.result] = self._allocate(alloc, iterations)
        return Passed(
            {value: arguments.node(array) for value, array in arrays.items()},
            {value: arguments.size(self.scalars[value]) for value in used if value in self.scalars},
        )

    def _launcher(self, arguments: _Arguments) -> Launcher:
        launcher = self._new_launcher(arguments.sizes)
        launcher.addresses |= arguments.addresses
        return launcher

    def _allocate(self, alloc: ir.Operation, *copies: Scalar) -> _Array:
        type, dynamic = alloc.result.type, iter(alloc.operands)
        shape = [*copies, *(n if n >= 0 else self.scalars[next(dynamic)] for n in type.shape)]
        dtype = element_dtype(type)
        self._require_32_bits(shape)
        self._temporaries.append(self._services.ask(Request.ALLOCATE, dtype.bytes, 0, *shape))
        return _Array(self._temporaries[-1], dtype, shape)

    def _require_32_bits(self, shape: Sequence[Scalar | int]) -> None:
        code = Code()
        count = product(size if isinstance(size, int) else code.symbol(size) for size in shape)
        require_32_bit_index(self._services, code, count)


def _outside_shared_memory(loop: ir.Operation) -> list[ir.Operation]:
    """Of the buffers that an iteration makes, those that cannot lie there."""
    found, room = [], _MOST_SHARED_BYTES if has_parallel_loops(loop) else -1
    for op in (view.operation for view in functions.body(loop) if view.name == "memref.alloc"):
        type = op.result.type
        size = math.prod(type.shape) * SharedArray.stored_type(element_dtype(type)).bytes
        if type.has_static_shape and size <= room:
            room -= size
        else:
            found.append(op)
    return found
