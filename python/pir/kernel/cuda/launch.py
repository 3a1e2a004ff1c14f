"""A scheduled kernel is a launcher on the host, which starts one or more `gpu.func`s."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from mlir import ir

from pir.ir import functions
from pir.ir.attributes import integer
from pir.ir.scalar import Scalar
from pir.kernel.core import abi, graph, llvm_ops
from pir.kernel.core.code import Code
from pir.kernel.core.graph import Kernel, Node
from pir.kernel.cuda.gpu_module import SHARED_BYTES, GpuModule
from pir.kernel.cuda.thread import Thread
from pir.runtime.gpu.requests import Request
from pir.symbolic import Atom, Size, at_most, product

_MOST_ELEMENTS = 2**31 - 2**20  # which leaves room in 32 bits for the last tile to overhang


def require_32_bit_index(services: abi.Services, code: Code, count: Size) -> None:
    """Fails the call unless a kernel's indices can run through so many things."""
    if not at_most(count, _MOST_ELEMENTS):
        found = code.integer(count)
        message = "a tensor on the GPU may have {1} elements, but these inputs give one {0}"
        services.require(found <= _MOST_ELEMENTS, ir.StringAttr.get(message), found, _MOST_ELEMENTS)


class Launcher:
    """Builds the launches for one version of a kernel."""

    def __init__(
        self,
        gpu_module: GpuModule,
        services: abi.Services,
        kernel: Kernel,
        sizes: dict[Atom, Scalar],
        tf32: bool,
    ) -> None:
        self._gpu_module, self._services, self._sizes, self.tf32 = gpu_module, services, sizes, tf32
        self.code = Code()
        for symbol, word in sizes.items():
            self.code.bind(symbol, word)
        words = functions.body(services.function).arguments[1]
        nodes = enumerate(kernel.tensors)
        self.addresses = {node: llvm_ops.load_pointer(words, position) for position, node in nodes}
        self.in_memory: set[Node] = set(kernel.inputs)
        self._temporaries: list[ir.Value] = []

    def add_temporary(self, node: Node) -> None:
        require_32_bit_index(self._services, self.code, product(node.shape))
        shape = list(map(self.code.integer, node.shape))
        pointer = self._services.ask(Request.ALLOCATE, node.dtype.bytes, 0, *shape)
        self.addresses[node] = pointer
        self._temporaries.append(pointer)

    def release_temporaries(self) -> None:
        for pointer in self._temporaries:
            self._services.ask(Request.RELEASE, pointer)

    def sources(self, results: Sequence[Node]) -> list[Node]:
        """The nodes in memory that these are computed from."""
        return [node for node in graph.ancestors(results, self.in_memory) if node in self.in_memory]

    def grid(
        self, schedule: str, results: Sequence[Node], blocks: Size, threads: int
    ) -> AbstractContextManager[Thread]:
        """Builds a kernel that stores the results, and its launch."""
        return self.launch(schedule, self.sources(results), results, blocks, threads)

    @contextmanager
    def launch(
        self,
        schedule: str,
        sources: Sequence[Node],
        results: Sequence[Node],
        blocks: Size,
        threads: int,
        rereads: bool = False,
    ) -> Iterator[Thread]:
        """If the kernel `rereads`, threads may read what others have written into the results."""
        origin = functions.symbol_name(self._services.function).removesuffix(".launch")
        function = self._gpu_module.add_kernel(
            schedule, origin, sources, results, len(self._sizes), threads, rereads
        )
        with ir.InsertionPoint(functions.body(function.operation)):
            thread = Thread(function, results, list(self._sizes), blocks, self._services.checks)
            yield thread
            ir.Operation.create("gpu.return")
        function.operation.attributes[SHARED_BYTES] = integer(thread.shared_bytes)
        words = [*(self.addresses[node] for node in function.tensors), *self._sizes.values()]
        self._services.ask(Request.LAUNCH, function.position, self.code.integer(blocks), *words)
