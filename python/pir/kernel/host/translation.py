"""Compiles the host function: it computes sizes, manages buffers and launches kernels."""

from collections.abc import Sequence
from functools import reduce
from operator import mul
from typing import Any

import numpy as np
from mlir import ir

from pir.contract import aliasing
from pir.contract import signature as kernel_signature
from pir.contract import weights as lowered
from pir.contract.backends import GPU, USES_GPU, backend_of
from pir.contract.host import COLLECTIVE, WEIGHT_PREFIX
from pir.contract.verifier import verify_signature
from pir.contract.weights import GLOBAL
from pir.errors import Error
from pir.ir import attributes, control, dtypes, functions
from pir.ir.indices import index_of
from pir.ir.locations import errors_at, layer_names
from pir.ir.passes import module_pass
from pir.ir.scalar import Scalar, constant
from pir.kernel.core import abi, llvm_ops
from pir.kernel.host import placement
from pir.kernel.host.updating import Update, write_back
from pir.kernel.host.values import (
    HostBuffer,
    HostValues,
    flat_types,
    is_tensor,
    last_uses,
    static_shape,
    tensors_read,
)
from pir.runtime.gpu.requests import Request
from pir.symbolic import placeholder


@module_pass
def host_to_llvm(module: ir.Operation) -> None:
    """Turns the main function into `pir_main`, which calls the runtime's services."""
    if not lowered.entry_points(module):  # or else this pass has run before
        _translate(functions.main_function(module), abi.ENTRY)
        for function in functions.defined_in(module):
            if functions.HOISTED in function.attributes:
                _translate(function, f"pir_{functions.symbol_name(function)}")
    for op in list(functions.body(module).operations):
        if op.operation.name in ("func.func", GLOBAL):
            op.erase()


def _translate(function: ir.Operation, name: str) -> None:
    module, pointers = function.parent, [llvm_ops.pointer_type()] * 4
    if name in ir.SymbolTable(module):
        raise Error(f"the name @{name} is taken")
    with (
        ir.InsertionPoint(function),
        llvm_ops.native_function(name, pointers, "i64", exported=True) as entry,
    ):
        # It runs once per call, and optimising one block this long would take seconds.
        entry.attributes["no_inline"] = entry.attributes["optimize_none"] = ir.UnitAttr.get()
        tables = {table: abi.Table(module, table) for table in (abi.CHECKS, abi.LAUNCHES)}
        tables[abi.WEIGHTS] = abi.Table(module if name == abi.ENTRY else entry, abi.WEIGHTS)
        _Host(function, entry, tables).translate()
    lowered.describe(entry, function)
    for table in tables.values():
        table.save()


class _Host:
    """Translates `main` into `entry`. An op such as `scf.if` has a method such as `scf_if`."""

    def __init__(
        self, main: ir.Operation, entry: ir.Operation, tables: dict[str, abi.Table]
    ) -> None:
        self.main, self.entry, self.tables = main, entry, tables
        self.symbols = ir.SymbolTable(main.parent)
        self.services = abi.Services(entry, tables[abi.CHECKS])
        self.words = llvm_ops.stack_array(entry, _most_words(main))  # for one call at a time
        self.values = HostValues(main, self.services, self.words)
        self.resident: dict[ir.Value, ir.Value] = {}  # the GPU's addresses of inputs and weights
        self.dying: list[ir.Value] = []  # the references that end with the op being translated
        _, self.inputs, self.shapes, self.weights = functions.body(entry).arguments

    def translate(self) -> None:
        aliasing.verify_updates(self.main)
        position = 0
        for number, value in enumerate(functions.body(self.main).arguments):
            if not is_tensor(value):
                raise Error(f"input {number} has the type {value.type}, but must be a tensor")
            axes = range(position, position + value.type.rank)
            self.define_input(value, number, [llvm_ops.load_word(self.shapes, i) for i in axes])
            position = axes.stop
        self.block(functions.body(self.main))
        ir.Operation.create("llvm.return", [], [self.services.field("status").value])

    def define_input(self, value: ir.BlockArgument, number: int, shape: Sequence[Scalar]) -> None:
        pointer = llvm_ops.load_pointer(self.inputs, number)
        if USES_GPU in self.main.parent.attributes and placement.is_read_on_host(value):
            pointer = self.services.ask(Request.HOST_INPUT, number)
        self.values.define(value, pointer, shape, is_counted=False)
        self.values.borrow(value)
        self.find_on_gpu(value, Request.INPUT, number)

    def block(self, block: ir.Block, inherited: Sequence[ir.Value] = ()) -> list[ir.Value]:
        """Translates all but the terminator, and gives the flat operands for a new one."""
        dying = last_uses(block, inherited)
        for value in dying[None]:
            self.values.release(value)
        passed_on: list[ir.Value] = []
        for operation in [view.operation for view in block.operations]:
            with errors_at(operation), operation.location:
                self.dying = dying[operation]
                if operation.name in ("scf.yield", "scf.condition"):
                    passed_on = self.values.pass_on(operation.operands)
                else:
                    getattr(self, operation.name.replace(".", "_"), self.arithmetic)(operation)
                for value in dying[operation]:
                    self.values.release(value)
        return passed_on

    def find_on_gpu(self, value: ir.Value, request: int, number: int) -> None:
        if placement.copies_of(value):
            self.resident[value] = self.services.ask(request, number)

    def label(self, call: ir.Operation) -> int:
        """The position in the table of launches, which names the callee and its layers."""
        names = [call.attributes["callee"].value, *layer_names(call.location)]
        return self.tables[abi.LAUNCHES].position(attributes.strings(names))

    def operands(self, operation: ir.Operation) -> list[Any]:
        return [self.values[value] for value in operation.operands]

    def arithmetic(self, operation: ir.Operation) -> None:
        is_arithmetic = operation.name.startswith(("arith.", "math."))
        if not is_arithmetic or any(map(is_tensor, operation.results)):
            raise Error("cannot run on the host")
        types, stored = [v.type for v in operation.results], dict(operation.attributes.items())
        operands = [each.value for each in self.operands(operation)]
        copy = ir.Operation.create(operation.name, types, operands, stored)
        self.values.update(zip(operation.results, map(Scalar.of, copy.results), strict=True))

    def func_call(self, call: ir.Operation) -> None:
        kernel = self.symbols[call.attributes["callee"].value].operation
        if COLLECTIVE in kernel.attributes:
            return self.collective(call, kernel)
        if kernel_signature.KERNEL not in kernel.attributes:
            raise Error("calls a function that is no kernel; run --inline first")
        verify_signature(kernel)
        sizes = [each for each in self.operands(call) if not isinstance(each, HostBuffer)]
        symbols = tuple(placeholder(i, None, s.value) for i, s in enumerate(sizes))
        inputs, outputs = (kernel_signature.tensors(kernel, of, symbols) for of in ("arg", "res"))
        buffers = self.operands(call)[: len(inputs)]
        if any(buffer.is_on_gpu != (backend_of(kernel) == GPU) for buffer in buffers):
            raise Error("reads a tensor on another backend; run --host-place-copies first")
        pointers = [buffer.pointer for buffer in buffers]
        ties = aliasing.ties(kernel)
        for number, (value, x) in enumerate(zip(call.results, outputs, strict=True)):
            shape = list(map(index_of, x.shape))
            if (tied := ties.get(number)) is None:
                pointers.append(self.values.allocate(value, shape))
            else:
                pointers[tied] = self.take_over(call, tied, value, shape)
                pointers.append(pointers[tied])
        moved = [x for i, x in enumerate(inputs) if i not in ties.values()]
        moved += [x for i, x in enumerate(outputs) if i not in ties]
        self.services.invoke(
            "launch",
            llvm_ops.address_of(abi.launcher_name(kernel)),
            llvm_ops.store_words(self.words, [*pointers, *sizes]),
            self.label(call),
            index_of(kernel_signature.operations(kernel, symbols)),
            index_of(sum(x.size * x.dtype.bytes for x in moved)),
        )

    def take_over(
        self, operation: ir.Operation, position: int, result: ir.Value, shape: Sequence[Scalar]
    ) -> ir.Value:
        old = operation.operands[position]
        is_done = old in self.dying and list(operation.operands).count(old) == 1
        return self.values.take_over(result, shape, old, is_done)

    def tensor_concat(self, operation: ir.Operation) -> None:
        (first, *rest), axis = self.operands(operation), operation.attributes["dim"].value
        is_on_cpu = all(isinstance(x, HostBuffer) and not x.is_on_gpu for x in (first, *rest))
        if not is_on_cpu or any(size != 1 for size in operation.result.type.shape[:axis]):
            raise Error("cannot run on the host")
        shape, message = list(first.shape), ir.StringAttr.get("cannot join sizes of {0} and {1}")
        for part in rest:
            for other, (own, size) in enumerate(zip(first.shape, part.shape, strict=True)):
                if other != axis:
                    self.services.require(own.equals(size), message, own, size)
            shape[axis] += part.shape[axis]
        pointer, offset = self.take_over(operation, 0, operation.result, shape), first.bytes
        for part in rest:
            self.services.invoke("copy", pointer, offset, part.pointer, part.bytes)
            offset += part.bytes

    def tensor_extract_slice(self, operation: ir.Operation) -> None:
        """The start of a buffer: only its first size other than 1 may shrink."""
        (source, *open_sizes), notes = self.operands(operation), operation.attributes
        is_start = set(notes["static_offsets"]) == {0} and set(notes["static_strides"]) == {1}
        sizes, dynamic = list(notes["static_sizes"]), iter(open_sizes)
        is_on_cpu = isinstance(source, HostBuffer) and not source.is_on_gpu
        if not (is_start and is_on_cpu and len(sizes) == operation.result.type.rank):
            raise Error("cannot run on the host")
        axis = next((axis for axis, size in enumerate(sizes) if size != 1), len(sizes) - 1)
        shape = [constant(size, dtypes.index) if size >= 0 else next(dynamic) for size in sizes]
        message = ir.StringAttr.get("the host cannot cut a size of {0} to {1}")
        for other, (own, size) in enumerate(zip(source.shape, shape, strict=True)):
            holds = own.equals(size) if other > axis else (size >= 0) & (size <= own)
            self.services.require(holds, message, own, size)
        self.rename(operation, shape)

    def collective(self, call: ir.Operation, declaration: ir.Operation) -> None:
        operands, description = self.operands(call), declaration.attributes[COLLECTIVE]
        sent = [each for each in operands if isinstance(each, HostBuffer)]
        sizes, ranks = operands[len(sent) :], [v.type.rank for v in call.results if is_tensor(v)]
        is_valid = len(sent) <= 1 and len(call.results) == len(ranks) <= 1
        if not is_valid or sum(ranks) != len(sizes) or not isinstance(description, ir.StringAttr):
            raise Error("calls a collective whose declaration is malformed")
        for value in call.results:
            self.values.allocate(value, sizes)
        text = np.frombuffer(description.value_bytes + b"\0", np.uint8)
        words: list[llvm_ops.Word] = [llvm_ops.constant_data(self.entry, text)]
        for buffers in (sent, [self.values[value] for value in call.results]):
            words += [buffers[0].pointer, buffers[0].bytes] if buffers else [0, 0]
        arguments = llvm_ops.store_words(llvm_ops.stack_array(self.entry, len(words)), words)
        function = self.services.address("collective")
        self.services.invoke("launch", function, arguments, self.label(call), 0, 0)

    def bufferization_alloc_tensor(self, copy: ir.Operation) -> None:
        source, *others = self.operands(copy) or [None]
        to_gpu = copy.result in self.values.on_gpu
        if others or not isinstance(source, HostBuffer) or source.is_on_gpu == to_gpu:
            raise Error("must copy a tensor to the other backend")
        if (resident := self.resident.get(copy.operands[0])) is not None:
            return self.values.define_resident(copy.result, resident, copy.operands[0])
        request = Request.UPLOAD if to_gpu else Request.DOWNLOAD
        pointer = self.values.allocate(copy.result, source.shape)
        self.services.ask(request, pointer, source.pointer, source.bytes)

    def func_return(self, operation: ir.Operation) -> None:
        results, targets = self.operands(operation), aliasing.updates(self.main)
        if not all(isinstance(buffer, HostBuffer) for buffer in results):
            raise Error("can only return tensors")
        inputs, names = functions.body(self.main).arguments, functions.names(self.main, "arg")
        updates = [Update(names[i], self.values[inputs[i]], results[n]) for n, i in targets.items()]
        outputs = [buffer for number, buffer in enumerate(results) if number not in targets]
        for update in updates:
            update.require_same_sizes(self.services)
        if USES_GPU in self.main.parent.attributes:
            self.set_outputs([*outputs, *(update.new for update in updates)])
        else:
            self.set_outputs(outputs)  # first, since one may be an input that is about to change
            write_back(self.services, updates)

    def set_outputs(self, outputs: Sequence[HostBuffer]) -> None:
        for number, buffer in enumerate(outputs):
            if buffer.is_on_gpu:
                self.services.ask(Request.OUTPUT, number, buffer.pointer, *buffer.shape)
                continue
            shape = len(buffer.shape), llvm_ops.store_words(self.words, buffer.shape)
            self.services.invoke("set_output", number, buffer.pointer, buffer.dtype.bytes, *shape)

    def cf_assert(self, operation: ir.Operation) -> None:
        """The message may quote the two sides of the first comparison in the condition."""
        source = operation.operands[0].owner
        while getattr(source, "name", "") == "arith.ori":
            source = source.operands[0].owner
        sides = self.operands(source) if getattr(source, "name", "") == "arith.cmpi" else []
        (holds,) = self.operands(operation)
        self.services.require(holds, operation.attributes["msg"], *sides)

    def ml_program_global_load_const(self, operation: ir.Operation) -> None:
        name = ir.StringAttr.get(operation.attributes["global"].value.removeprefix(WEIGHT_PREFIX))
        number = self.tables[abi.WEIGHTS].position(name)
        self.values.define(
            operation.result, llvm_ops.load_pointer(self.weights, number), is_counted=False
        )
        self.find_on_gpu(operation.result, Request.WEIGHT, number)

    def arith_constant(self, operation: ir.Operation) -> None:
        if not is_tensor(operation.result):
            return self.arithmetic(operation)
        if isinstance(operation.result.type.element_type, ir.IndexType):
            sizes = ir.DenseIntElementsAttr(operation.attributes["value"])
            self.values[operation.result] = [constant(size, dtypes.index) for size in sizes]
            return
        elements = attributes.read_elements(operation.attributes["value"])
        pointer = llvm_ops.constant_data(self.entry, elements)
        self.values.define(operation.result, pointer, is_counted=False)

    def tensor_from_elements(self, operation: ir.Operation) -> None:
        elements, result = self.operands(operation), operation.result
        if isinstance(result.type.element_type, ir.IndexType):
            self.values[result] = elements
            return
        pointer = self.values.allocate(result, static_shape(result))
        with control.when(self.services.has_not_failed()):
            for position, element in enumerate(elements):
                place = llvm_ops.advance(pointer, position, element.dtype)
                stored = element.astype(llvm_ops.stored_type(element.dtype))
                ir.Operation.create("llvm.store", [], [stored.value, place])

    def tensor_dim(self, operation: ir.Operation) -> None:
        source, axis = self.operands(operation)[0], operation.operands[1].owner
        if getattr(axis, "name", "") != "arith.constant":
            raise Error("needs a constant axis")
        if not 0 <= (position := axis.attributes["value"].value) < len(source.shape):
            raise Error(f"has no axis {position}")
        self.values[operation.result] = source.shape[position]

    def tensor_extract(self, operation: ir.Operation) -> None:
        buffer, *index = self.operands(operation)
        if buffer.is_on_gpu:
            raise Error("reads a tensor on the GPU; run --host-place-copies first")
        position = constant(0, dtypes.index)
        for digit, size in zip(index, buffer.shape, strict=True):
            position = position * size + digit
        arguments = buffer.pointer, position, buffer.dtype.bytes
        element = self.services.invoke("read", *arguments, returns=llvm_ops.word_type())
        number, dtype = Scalar.of(element), buffer.dtype
        if dtype.is_float:  # the service has read its bits
            number = number.astype(dtypes.as_dtype(f"int{dtype.bits}")).convert("bitcast", dtype)
        self.values[operation.result] = number.astype(dtype)

    def tensor_reshape(self, operation: ir.Operation) -> None:
        self.rename(operation, self.values[operation.operands[1]])

    def tensor_cast(self, operation: ir.Operation) -> None:
        self.rename(operation, self.values[operation.operands[0]].shape)

    def tensor_collapse_shape(self, operation: ir.Operation) -> None:
        shape, groups = (
            self.values[operation.operands[0]].shape,
            operation.attributes["reassociation"],
        )
        self.rename(operation, [reduce(mul, (shape[axis.value] for axis in g)) for g in groups])

    def tensor_expand_shape(self, operation: ir.Operation) -> None:
        dynamic, sizes = (
            iter(self.operands(operation)[1:]),
            operation.attributes["static_output_shape"],
        )
        self.rename(
            operation, [constant(s, dtypes.index) if s >= 0 else next(dynamic) for s in sizes]
        )

    def rename(self, operation: ir.Operation, shape: Sequence[Scalar] | HostBuffer) -> None:
        """The result is the first operand's buffer, with another shape."""
        if not is_tensor(operation.result) or isinstance(shape, HostBuffer):
            raise Error("must give a ranked tensor, whose sizes are indices")
        source = self.values[operation.operands[0]]
        self.values.retain(operation.operands[0])
        self.values.define(operation.result, source.pointer, shape, source.is_counted)

    def builtin_unrealized_conversion_cast(self, operation: ir.Operation) -> None:
        if not _retypes_complex([*operation.operands, *operation.results]):
            raise Error("cannot run on the host")
        (source,), rank = self.operands(operation), operation.result.type.rank
        self.rename(operation, [*source.shape, constant(2, dtypes.index)][:rank])

    def arith_select(self, operation: ir.Operation) -> None:
        condition, *choices = operation.operands
        if is_tensor(condition):
            raise Error("cannot run on the host")
        types = flat_types(operation.results)
        copy = ir.Operation.create("scf.if", types, [self.values[condition].value], regions=2)
        for region, choice in zip(copy.regions, choices, strict=True):
            with ir.InsertionPoint(region.blocks.append()):
                ir.Operation.create("scf.yield", [], self.values.pass_on([choice]))
        self.values.receive(operation.results, copy.results)

    def scf_if(self, operation: ir.Operation) -> None:
        condition = [self.values[operation.operands[0]].value]
        copy = ir.Operation.create("scf.if", flat_types(operation.results), condition, regions=2)
        # Each branch inherits the references that end here, so that it may write in place.
        has_both = len(functions.blocks_in(operation)) == 2
        inherited = [value for value in self.dying if has_both and value not in operation.results]
        self.dying[:] = [value for value in self.dying if value not in inherited]
        self.regions(operation, copy, inherited)

    def scf_while(self, operation: ir.Operation) -> None:
        operands = self.values.pass_on(operation.operands)
        # The loop has references of its own now. It may write in place if they are the only ones.
        read = tensors_read(operation)
        for value in list(self.dying):
            if 0 < list(operation.operands).count(value) == read.count(value):
                self.dying.remove(value)
                self.values.release(value)
        copy = ir.Operation.create("scf.while", flat_types(operation.results), operands, regions=2)
        self.regions(operation, copy)

    def regions(
        self, operation: ir.Operation, copy: ir.Operation, inherited: Sequence[ir.Value] = ()
    ) -> None:
        for region, new_region in zip(operation.regions, copy.regions, strict=True):
            for block in region.blocks:
                new_block = new_region.blocks.append(*flat_types(block.arguments))
                with ir.InsertionPoint(new_block):
                    self.values.receive(block.arguments, new_block.arguments)
                    end, operands = functions.terminator(block).name, self.block(block, inherited)
                    if end == "scf.condition":
                        operands[0] = self.services.unless_stopped(Scalar.of(operands[0])).value
                    ir.Operation.create(end, [], operands)
        self.values.receive(operation.results, copy.results)


def _retypes_complex(values: Sequence[ir.Value]) -> bool:
    """Whether these are a complex tensor and the pairs of its parts, in either order."""
    if len(values) != 2 or not all(map(is_tensor, values)):
        return False
    whole, pairs = sorted((value.type for value in values), key=lambda type: type.rank)
    dtype, parts = (dtypes.as_dtype(type.element_type) for type in (whole, pairs))
    return dtype.is_complex and pairs.rank == whole.rank + 1 and parts is dtype.real


def _most_words(main: ir.Operation) -> int:
    """In any shape, or in the arguments of any launch."""
    values = [[*op.operands, *op.results] for op in functions.nested_operations(main)]
    ranks = [value.type.rank for each in values for value in each if is_tensor(value)]
    return max([*ranks, *map(len, values)])
