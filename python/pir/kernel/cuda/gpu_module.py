"""The `gpu.module` that holds a program's kernels, and the form of the `gpu.func`s in it.

A kernel takes the address to which it reports a failure, the label of its launch, the addresses of
the tensors that it reads and writes, and sizes. A launch names it by its position in the module.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from pir.errors import Error
from pir.ir import functions
from pir.ir.attributes import integer
from pir.kernel.core import llvm_ops
from pir.kernel.core.graph import Node
from pir.kernel.cuda.instructions import GLOBAL, SHARED, int32_attribute
from pir.runtime.artifact import GpuKernel
from pir.runtime.gpu.requests import VECTOR_BYTES
from pir.symbolic import product

SHARED_MEMORY = "pir_shared"  # the global that stands for a block's shared memory
SHARED_BYTES = "pir.shared_bytes"  # on a `gpu.func`: how much of that a launch must provide
BYTES = "pir.bytes"  # on each pointer that others derive from: how far it may be followed
_KERNELS = "pir.gpu_kernels"  # on the module: a `GpuKernel` for each


@dataclass(frozen=True)
class GpuFunction:
    """A `gpu.func`, and its arguments."""

    operation: ir.Operation
    position: int
    threads: int
    failure: ir.Value
    label: ir.Value
    tensors: dict[Node, ir.Value]
    sizes: list[ir.Value]


class GpuModule:
    def __init__(self, module: ir.Operation) -> None:
        """Adds an empty one at the start of the module."""
        name = {"sym_name": ir.StringAttr.get("pir_kernels")}
        symbols = ir.SymbolTable(module)
        with ir.InsertionPoint.at_block_begin(functions.body(module)):
            operation = ir.Operation.create("gpu.module", attributes=name, regions=1)
        symbols.insert(operation)  # which renames it if the name is taken
        self._body, self._kernels = operation.regions[0].blocks.append(), 0
        with ir.InsertionPoint(self._body):
            _declare_shared_memory()

    def add_kernel(
        self,
        schedule: str,
        origin: str,
        sources: Sequence[Node],
        results: Sequence[Node],
        sizes: int,
        threads: int,
        rereads: bool,
    ) -> GpuFunction:
        """One with an empty body, named after its schedule and the function that it comes from."""
        position, self._kernels = self._kernels, self._kernels + 1
        name = re.sub(r"[^0-9A-Za-z]", "_", f"{schedule}{position}_{origin}")  # as PTX allows
        nodes = [*sources, *results]
        pointer, word = llvm_ops.pointer_type(GLOBAL), llvm_ops.word_type()
        types = [pointer, word, *[pointer] * len(nodes), *[word] * sizes]
        with ir.InsertionPoint(self._body):
            operation = _create_kernel(name, types, threads)
        notes = [_pointer_attributes(node, node in results, rereads) for node in nodes]
        functions.annotate(operation, "arg", [{}, {}, *notes, *[{}] * sizes])
        failure, label, *rest = functions.body(operation).arguments
        tensors = dict(zip(nodes, rest, strict=False))
        return GpuFunction(
            operation, position, threads, failure, label, tensors, rest[len(nodes) :]
        )


def record_kernels(module: ir.Operation) -> None:
    """Notes what the runtime must know of each `gpu.func`, which later passes would lose."""
    module.attributes[_KERNELS] = ir.ArrayAttr.get(
        [
            ir.DictAttr.get(
                {
                    "name": op.attributes["sym_name"],
                    "threads": integer(op.attributes["known_block_size"][0]),
                    "shared_bytes": op.attributes[SHARED_BYTES],
                    "can_fail": ir.BoolAttr.get(bool(list(functions.body(op).arguments[0].uses))),
                }
            )
            for op in _functions_in(module)
        ]
    )


def describe_kernels(module: ir.Operation) -> tuple[GpuKernel, ...]:
    if _functions_in(module):  # which may have been edited
        record_kernels(module)
    try:
        records = module.attributes[_KERNELS]
        return tuple(GpuKernel(**{item.name: item.attr.value for item in r}) for r in records)
    except (AttributeError, KeyError, TypeError):
        raise Error(f"the module needs the {_KERNELS} that --cuda-schedule gave it") from None


def _functions_in(module: ir.Operation) -> list[ir.Operation]:
    holders = (op for op in functions.body(module).operations if op.operation.name == "gpu.module")
    inner = (view.operation for op in holders for view in functions.body(op).operations)
    return [op for op in inner if op.name == "gpu.func"]


def _declare_shared_memory() -> None:
    attributes = {
        "sym_name": ir.StringAttr.get(SHARED_MEMORY),
        "global_type": ir.TypeAttr.get(ir.Type.parse("!llvm.array<0 x i8>")),
        "linkage": ir.Attribute.parse("#llvm.linkage<external>"),
        "addr_space": int32_attribute(SHARED),
        "alignment": integer(VECTOR_BYTES),
    }
    ir.Operation.create("llvm.mlir.global", attributes=attributes, regions=1)


def _create_kernel(name: str, types: Sequence[ir.Type], threads: int) -> ir.Operation:
    attributes = {
        "sym_name": ir.StringAttr.get(name),
        "function_type": ir.TypeAttr.get(ir.FunctionType.get(types, [])),
        "gpu.kernel": ir.UnitAttr.get(),
        "known_block_size": ir.DenseI32ArrayAttr.get([threads, 1, 1]),
        # Left to guess, ptxas spills a few registers to make room for one more block.
        "nvvm.minctasm": int32_attribute(1),
    }
    function = ir.Operation.create("gpu.func", attributes=attributes, regions=1).operation
    function.regions[0].blocks.append(*types)
    return function


def _pointer_attributes(node: Node, is_written: bool, rereads: bool) -> dict[str, ir.Attribute]:
    """What is both `noalias` and `readonly` is loaded through the read-only cache.

    LLVM may move any access through a `noalias` pointer across a barrier.
    """
    flags = ["llvm.noalias", "llvm.readonly"]
    if is_written:
        flags = [] if rereads else ["llvm.noalias"]
    extent = ir.StringAttr.get(str(product(node.shape) * node.dtype.bytes))
    return {BYTES: extent} | dict.fromkeys(flags, ir.UnitAttr.get())
