"""A scheduled kernel is a launcher, which hands one or more task functions to the thread pool."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from pir import symbolic
from pir.contract.targets import Target
from pir.ir import functions
from pir.ir.scalar import Scalar
from pir.kernel.core import abi, llvm_ops
from pir.kernel.core.buffers import Buffer, row_major
from pir.kernel.core.code import Code
from pir.kernel.core.graph import Input, Kernel
from pir.kernel.cpu import looped_nodes
from pir.kernel.cpu.elements import Elements
from pir.symbolic import Size, Sizes, Symbol

THREADS = Symbol("threads", 1)


class Launcher:
    """`kernel` is the version being scheduled. All versions take the same arguments."""

    def __init__(
        self,
        function: ir.Operation,
        kernel: Kernel,
        sizes: Sizes,
        target: Target,
        checks: abi.Table,
    ) -> None:
        self.kernel, self.target = kernel, target
        self._function, self._sizes = function, sizes
        self._services, self._serial = abi.Services(function, checks), itertools.count()
        self.code = self._enter(self._services)

    @contextmanager
    def parallel(self, count: Size, cycles: Size) -> Iterator[tuple[Elements, Size, Size]]:
        """Builds the task for a range of units, each of which takes about so many cycles."""
        name = f"{functions.symbol_name(self._function)}.{next(self._serial)}"
        pointer, word = llvm_ops.pointer_type(), llvm_ops.word_type()
        with (
            ir.InsertionPoint(self._function),
            llvm_ops.native_function(name, [pointer, pointer, word, word, pointer]) as task,
        ):
            services = abi.Services(task, self._services.checks)
            code = self._enter(services)
            _, words, begin, end, scratch = functions.body(task).arguments
            elements = Elements(self.kernel, self.target, services, code, scratch)
            for position, node in enumerate(self.kernel.tensors):
                data = code.remember(("argument", position), llvm_ops.load_pointer(words, position))
                table = elements.buffers if isinstance(node, Input) else elements.outputs
                table[node] = Buffer(data, node.dtype, row_major(node.shape))
            looped_nodes.install(elements)
            yield elements, code.symbol(Scalar.of(begin)), code.symbol(Scalar.of(end), high=count)
        grain = symbolic.ceildiv(self.target.least_task_cycles, cycles + 1)
        numbers = map(self.code.integer, (count, grain, elements.scratch_bytes))
        words = functions.body(self._function).arguments[1]
        self._services.invoke("parallel_for", llvm_ops.address_of(name), words, *numbers)

    def _enter(self, services: abi.Services) -> Code:
        """Starts a function by loading the sizes."""
        code, words = Code(), functions.body(services.function).arguments[1]
        for position, size in enumerate(self._sizes, len(self.kernel.tensors)):
            code.bind(symbolic.as_atom(size), llvm_ops.load_word(words, position))
        code.bind(THREADS, services.field("threads"))
        return code
