"""The host function's values once they are lowered, and who owns each buffer.

Every tensor value owns one reference to its buffer, and gives it up after its last use.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlir import ir

from pir.contract import aliasing
from pir.contract.backends import USES_GPU
from pir.ir import dtypes, functions
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, constant
from pir.kernel.core import abi, llvm_ops
from pir.kernel.host import placement
from pir.runtime.gpu.requests import Request


@dataclass(frozen=True)
class HostBuffer:
    pointer: ir.Value
    shape: Sequence[Scalar]
    dtype: DType
    is_counted: bool  # weights, constants and the inputs that stay as they are need no count
    is_on_gpu: bool

    @property
    def bytes(self) -> Scalar:
        return math.prod(self.shape, start=constant(self.dtype.bytes, dtypes.index))


class HostValues(dict[ir.Value, Any]):
    """A tensor is a `HostBuffer`, a number is a `Scalar`, and a shape is a list of those."""

    def __init__(self, main: ir.Operation, services: abi.Services, words: ir.Value) -> None:
        self.on_gpu = placement.tensors_on_gpu(main)
        self._services, self._words = services, words
        self._updates = aliasing.updates(main)
        # For a GPU, the runtime writes the new values back, and takes them as outputs.
        self._written_back = {} if USES_GPU in main.parent.attributes else self._updates

    def define(
        self,
        value: ir.Value,
        pointer: ir.Value,
        shape: Sequence[Scalar] = (),
        is_counted: bool = True,
    ) -> None:
        """Without a `shape`, the type gives it."""
        sizes = [size.astype(dtypes.index) for size in shape] or static_shape(value)
        dtype = dtypes.as_dtype(value.type.element_type)
        self[value] = HostBuffer(pointer, sizes, dtype, is_counted, value in self.on_gpu)

    def allocate(self, value: ir.Value, shape: Sequence[Scalar]) -> ir.Value:
        dtype, is_output = dtypes.as_dtype(value.type.element_type), self._is_output(value)
        if value in self.on_gpu:
            pointer = self._services.ask(Request.ALLOCATE, dtype.bytes, is_output, *shape)
        else:
            pointer = self._services.allocate(dtype, shape, self._words, is_output)
        self.define(value, pointer, shape)
        return pointer

    def borrow(self, argument: ir.BlockArgument) -> None:
        """Counts the references to an input that the call updates, so that it can be taken over."""
        if argument.arg_number in self._written_back.values():
            self[argument] = buffer = replace(self[argument], is_counted=True)
            self._services.invoke("borrow", buffer.pointer, buffer.bytes)

    def define_resident(self, value: ir.Value, pointer: ir.Value, source: ir.Value) -> None:
        """For the copy of an input or a weight that the runtime has on the GPU already.

        It is borrowed if it is an updated input's only copy, and no loop makes it again.
        """
        is_borrowed = (
            isinstance(source, ir.BlockArgument)
            and source.arg_number in self._updates.values()
            and value.owner.operation.block == source.owner
            and len(placement.copies_of(source)) == 1
        )
        self.define(value, pointer, self[source].shape, is_counted=is_borrowed)
        if is_borrowed:
            self._services.ask(Request.BORROW, pointer)

    def take_over(
        self, value: ir.Value, shape: Sequence[Scalar], old: ir.Value, is_done: bool
    ) -> ir.Value:
        """Gives `value` memory that starts with `old`'s elements, and if possible is `old`'s."""
        source = self[old]
        kept = source.pointer, source.bytes, int(is_done and source.is_counted)
        if source.is_on_gpu:
            pointer = self._services.ask(Request.TAKE_OVER, *kept, self._is_output(value))
        else:
            new = source.dtype.bytes, len(shape), llvm_ops.store_words(self._words, shape)
            pointer = self._services.invoke(
                "take_over", *kept, *new, returns=llvm_ops.pointer_type()
            )
        self.define(value, pointer, shape)
        return pointer

    def retain(self, value: ir.Value) -> None:
        self._count(value, "retain", Request.RETAIN)

    def release(self, value: ir.Value) -> None:
        self._count(value, "release", Request.RELEASE)

    def _count(self, value: ir.Value, service: str, on_gpu: int) -> None:
        if isinstance(buffer := self[value], HostBuffer) and buffer.is_counted:
            if buffer.is_on_gpu:
                self._services.ask(on_gpu, buffer.pointer)
            else:
                self._services.invoke(service, buffer.pointer)

    def pass_on(self, values: Sequence[ir.Value]) -> list[ir.Value]:
        """Across a region's edge a tensor is its pointer and sizes, and a new reference."""
        flat = []
        for value in values:
            self.retain(value)
            if isinstance(lowered := self[value], HostBuffer):
                if self._written_back and not lowered.is_counted:
                    # The receiver releases it, and an empty input may share a borrowed address.
                    self._services.invoke("retain", lowered.pointer)
                flat += [lowered.pointer, *(size.value for size in lowered.shape)]
            else:
                flat.append(lowered.value)
        return flat

    def receive(self, values: Sequence[ir.Value], flat: Sequence[ir.Value]) -> None:
        """Takes what `pass_on` gave."""
        rest = iter(flat)
        for value in values:
            if is_tensor(value):
                self.define(value, next(rest), [Scalar.of(next(rest)) for _ in value.type.shape])
            else:
                self[value] = Scalar.of(next(rest))

    def _is_output(self, value: ir.Value) -> bool:
        """Whether the caller gets its buffer."""
        return any(
            use.operand_number not in self._updates
            if (user := use.owner.operation).name == "func.return"
            else placement.is_alias(user) and self._is_output(user.result)
            for use in value.uses
        )


def flat_types(values: Sequence[ir.Value]) -> list[ir.Type]:
    """Those of what `pass_on` gives."""
    types = []
    for value in values:
        if is_tensor(value):
            types += [llvm_ops.pointer_type(), *[ir.IndexType.get()] * value.type.rank]
        else:
            types.append(value.type)
    return types


def last_uses(
    block: ir.Block, inherited: Sequence[ir.Value] = ()
) -> dict[ir.Operation | None, list[ir.Value]]:
    """For each op, the tensors of this block, or `inherited` by it, that nothing after it needs.

    Those that the block never needs are under None.
    """
    last: dict[ir.Value, ir.Operation | None]
    last = {value: None for value in (*block.arguments, *inherited) if is_tensor(value)}
    for operation in (view.operation for view in block.operations):
        last.update((value, operation) for value in tensors_read(operation) if value in last)
        last.update((value, operation) for value in operation.results if is_tensor(value))
    dying = defaultdict(list)
    for value, operation in last.items():
        dying[operation].append(value)
    return dying


def tensors_read(operation: ir.Operation) -> list[ir.Value]:
    """What the op and its regions need the memory of, once for each use."""
    readers = (op for op in functions.nested_operations(operation) if op.name != "tensor.dim")
    return [value for op in readers for value in op.operands]


def is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def static_shape(value: ir.Value) -> list[Scalar]:
    return [constant(size, dtypes.index) for size in value.type.shape]
