"""Lowers `gpu.func`s for the CPU, against `pir/runtime/native/gpu/emulator.h`.

A kernel stays the code of one thread. Only the ops that a CPU lacks become calls, and each access
to memory gets a check.
"""

import itertools
from collections.abc import Sequence

from mlir import ir

from pir import symbolic
from pir.errors import Error
from pir.ir import dtypes, functions
from pir.ir.indices import index_of
from pir.ir.locations import errors_at
from pir.ir.passes import module_pass
from pir.ir.scalar import Scalar, create, type_of
from pir.kernel.core import llvm_ops
from pir.kernel.cuda.gpu_module import BYTES, SHARED_MEMORY
from pir.kernel.cuda.instructions import SHARED
from pir.runtime import headers

_FIELDS = headers.field_names("gpu/emulator.h", "PirEmulator")
_COLLECTIVES = (  # the attribute that stands for each `PirCollectiveOp`
    *("#gpu<shuffle_mode xor>", "#nvvm.mma_layout<row>", "#nvvm.mma_layout<col>"),
    *("#nvvm.mma_type<f16>", "#nvvm.mma_type<bf16>", "#nvvm.mma_type<tf32>"),
)
_REGISTERS = 10  # the most that a thread passes to one of these
_TF32_UNIT = 1 << 13  # its last place, in the bits of a float32


@module_pass
def cuda_emulate(module: ir.Operation) -> None:
    """Turns each `gpu.func` into a function that the emulator runs once for each thread."""
    for gpu_module in [view.operation for view in functions.body(module).operations]:
        if gpu_module.name != "gpu.module":
            continue
        for op in [view.operation for view in functions.body(gpu_module).operations]:
            if op.name == "gpu.func":
                with ir.InsertionPoint(gpu_module), op.location, errors_at(op):
                    _lower(op)
            elif functions.symbol_name(op) != SHARED_MEMORY:
                op.move_before(gpu_module)
        gpu_module.erase()


def _lower(kernel: ir.Operation) -> None:
    if len(kernel.regions[0].blocks) != 1:
        raise Error("needs one block to be emulated")
    *operations, _, _ = functions.nested_operations(kernel)  # all but the return, and the kernel
    name, pointers = functions.symbol_name(kernel), [llvm_ops.pointer_type()] * 2
    with llvm_ops.native_function(name, pointers, exported=True) as function:
        lowering = _Lowering(kernel, function)
        for view in list(functions.body(kernel).operations)[:-1]:
            functions.body(function).append(view)
    for op in operations:
        if handler := getattr(lowering, op.name.replace(".", "_"), None):
            with ir.InsertionPoint(op), errors_at(op):
                replacements = handler(op)
            if replacements is not None:
                for old, new in zip(op.results, replacements, strict=True):
                    old.replace_all_uses_with(new)
                op.erase()
        elif op.name.startswith(("gpu.", "nvvm.")):
            raise Error(f"has '{op.name}', which the emulator does not know")


class _Lowering:
    """A method gives the values that replace its op, or None if the op stays."""

    def __init__(self, kernel: ir.Operation, function: ir.Operation) -> None:
        self.emulator, words = functions.body(function).arguments
        self.registers = llvm_ops.stack_array(function, _REGISTERS, dtypes.int32)
        self.fields = {
            name: _load(_field_type(name), self.emulator, position)
            for position, name in enumerate(_FIELDS)
        }
        self.sites = itertools.count()
        arguments = []
        for position, old in enumerate(functions.body(kernel).arguments):
            arguments.append(_load(old.type, words, position))
            old.replace_all_uses_with(arguments[-1])
        # The first of the integers is the launch's label.
        numbers = [Scalar.of(each) for each in arguments if each.type == llvm_ops.word_type()][1:]
        sizes = tuple(
            symbolic.placeholder(i, None, number.astype(dtypes.index).value)
            for i, number in enumerate(numbers)
        )
        self.extents = {
            pointer: index_of(symbolic.parse(notes[BYTES].value, sizes))
            for pointer, notes in zip(arguments, functions.annotations(kernel, "arg"), strict=True)
            if BYTES in notes
        }

    def call(self, service: str, *arguments: llvm_ops.Word) -> None:
        llvm_ops.call(self.fields[service], self.emulator, *arguments)

    def check(self, pointer: ir.Value, is_write: bool, size: llvm_ops.Word, element: int) -> None:
        """Against the array that the pointer derives from, however near another one lies."""
        array = pointer
        while array not in self.extents and BYTES not in getattr(array.owner, "attributes", ()):
            if functions.producer_name(array) == "llvm.alloca":  # a thread's own variable
                return
            if functions.producer_name(array) != "llvm.getelementptr":
                raise Error(f"uses a pointer that derives from none with {BYTES}")
            array = array.owner.operands[0]
        is_argument = array in self.extents
        extent = self.extents[array] if is_argument else int(array.owner.attributes[BYTES].value)
        kind = 2 * (pointer.type == self.fields["shared"].type) + is_write  # a `PirAccess`
        self.call("access", kind, array, extent, pointer, size, element)

    def collective(self, kind: ir.Attribute, operands: Sequence[ir.Value]) -> None:
        """Passes registers to the warp, whose results take their place."""
        position = 0
        for operand in operands:
            place = llvm_ops.advance(self.registers, position, dtypes.int32)
            ir.Operation.create("llvm.store", [], [operand, place])
            position += _bytes(operand.type)[0] // 4
        if str(kind) not in _COLLECTIVES:
            raise Error(f"has {kind}, which the emulator does not know")
        self.call("collective", next(self.sites), _COLLECTIVES.index(str(kind)), self.registers)

    def result(self, op: ir.Operation) -> ir.Value:
        return _load(op.results[0].type, self.registers)

    def llvm_load(self, op: ir.Operation) -> None:
        self.check(op.operands[0], False, *_bytes(op.result.type))

    def llvm_store(self, op: ir.Operation) -> None:
        self.check(op.operands[1], True, *_bytes(op.operands[0].type))

    def llvm_atomicrmw(self, op: ir.Operation) -> None:
        self.check(op.operands[0], True, *_bytes(op.result.type))

    def llvm_mlir_addressof(self, op: ir.Operation) -> list[ir.Value] | None:
        if op.attributes["global_name"].value != SHARED_MEMORY:
            return None
        # An op of its own, to carry the attribute.
        shared = llvm_ops.advance(self.fields["shared"], Scalar.of(llvm_ops.word(0)))
        if BYTES in op.attributes:
            shared.owner.attributes[BYTES] = op.attributes[BYTES]
        return [shared]

    def gpu_thread_id(self, op: ir.Operation) -> list[ir.Value]:
        is_x = op.attributes["dimension"] == ir.Attribute.parse("#gpu<dim x>")
        number = self.fields[op.name.removeprefix("gpu.").removesuffix("_id")]
        return [Scalar.of(number if is_x else llvm_ops.word(0)).astype(dtypes.index).value]

    gpu_block_id = gpu_thread_id

    def gpu_barrier(self, op: ir.Operation) -> list[ir.Value]:
        self.call("barrier", next(self.sites))
        return []

    def gpu_shuffle(self, op: ir.Operation) -> list[ir.Value]:
        value, distance, width = op.operands
        self.collective(op.attributes["mode"], [value, distance])
        return [self.result(op), (Scalar.of(distance) < Scalar.of(width)).value]

    def nvvm_ldmatrix(self, op: ir.Operation) -> list[ir.Value]:
        self.check(op.operands[0], False, 16, 2)
        row = _load(type_of(dtypes.int32, 4), op.operands[0])
        self.collective(op.attributes["layout"], [row])
        return [self.result(op)]

    def nvvm_mma_sync(self, op: ir.Operation) -> list[ir.Value]:
        self.collective(op.attributes["multiplicandAPtxType"], list(op.operands))
        return [self.result(op)]

    def nvvm_convert_float_to_tf32(self, op: ir.Operation) -> list[ir.Value]:
        """To nearest, with ties away from zero."""
        x = Scalar.of(op.operands[0])
        rounded = x.convert("bitcast", dtypes.int32) + _TF32_UNIT // 2
        nan = dtypes.int32.highest
        return [(x.equals(x).select(rounded, nan) & -_TF32_UNIT).value]

    def nvvm_cp_async_shared_global(self, op: ir.Operation) -> list[ir.Value]:
        to, source, *given = op.operands
        size = op.attributes["size"].value
        source_bytes = Scalar.of(given[0]) if given else size
        self.check(to, True, size, 2)
        self.check(source, False, source_bytes, 2)
        self.call("copy_async", to, source, size, source_bytes)
        return []

    def nvvm_cp_async_commit_group(self, op: ir.Operation) -> list[ir.Value]:
        self.call("commit")
        return []

    def nvvm_cp_async_wait_group(self, op: ir.Operation) -> list[ir.Value]:
        self.call("wait", op.attributes["n"].value)
        return []


def _load(type: ir.Type, pointer: ir.Value, words_on: int = 0) -> ir.Value:
    return create("llvm.load", type, [llvm_ops.advance(pointer, words_on)])


def _field_type(name: str) -> ir.Type:
    if name in ("thread", "block"):
        return llvm_ops.word_type()
    return llvm_ops.pointer_type(SHARED if name == "shared" else 0)


def _bytes(type: ir.Type) -> tuple[int, int]:
    """Of the whole, and of an element."""
    is_vector = isinstance(type, ir.VectorType)
    element = dtypes.as_dtype(type.element_type if is_vector else type).bytes
    return element * (type.shape[0] if is_vector else 1), element
