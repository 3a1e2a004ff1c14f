"""The host function's values once they are lowered, and who owns each buffer.

Every tensor value owns one reference to its buffer, and gives it up after its last use.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mlir import ir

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
    is_counted: bool  # inputs, weights and constants need no reference counts
    is_on_gpu: bool

    @property
    def bytes(self) -> Scalar:
        return math.prod(self.shape, start=constant(self.dtype.bytes, dtypes.index))


class HostValues(dict[ir.Value, Any]):
    """A tensor is a `HostBuffer`, a number is a `Scalar`, and a shape is a list of those."""

    def __init__(self, main: ir.Operation, services: abi.Services, words: ir.Value) -> None:
        self.on_gpu = placement.tensors_on_gpu(main)
        self._services, self._words = services, words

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
        dtype, is_output = dtypes.as_dtype(value.type.element_type), _is_returned(value)
        if value in self.on_gpu:
            pointer = self._services.ask(Request.ALLOCATE, dtype.bytes, is_output, *shape)
        else:
            pointer = self._services.allocate(dtype, shape, self._words, is_output)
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


def flat_types(values: Sequence[ir.Value]) -> list[ir.Type]:
    """Those of what `pass_on` gives."""
    types = []
    for value in values:
        if is_tensor(value):
            types += [llvm_ops.pointer_type(), *[ir.IndexType.get()] * value.type.rank]
        else:
            types.append(value.type)
    return types


def last_uses(block: ir.Block) -> dict[ir.Operation, list[ir.Value]]:
    """For each op, the tensors of this block that nothing after it needs."""
    operations = [view.operation for view in block.operations]
    last = {value: operations[0] for value in block.arguments if is_tensor(value)}
    for operation in operations:
        for inner in functions.nested_operations(operation) if operation.regions else [operation]:
            last.update((value, operation) for value in inner.operands if value in last)
        last.update((value, operation) for value in operation.results if is_tensor(value))
    dying = defaultdict(list)
    for value, operation in last.items():
        dying[operation].append(value)
    return dying


def is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def static_shape(value: ir.Value) -> list[Scalar]:
    return [constant(size, dtypes.index) for size in value.type.shape]


def _is_returned(value: ir.Value) -> bool:
    users = (use.owner.operation for use in value.uses)
    return any(
        op.name == "func.return" or (placement.is_alias(op) and _is_returned(op.result))
        for op in users
    )
