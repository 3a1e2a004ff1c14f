"""The evaluation of elements, by one thread of a GPU. Its indices have 32 bits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mlir import ir

from pir import symbolic
from pir.ir import dtypes, scalar
from pir.ir.attributes import integer
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, create
from pir.kernel.core import abi, llvm_ops
from pir.kernel.core.buffers import Buffer, row_major
from pir.kernel.core.code import Code, width_of
from pir.kernel.core.evaluation import Evaluation
from pir.kernel.core.footprint import split_groups
from pir.kernel.core.graph import Kernel, Node, Reduce
from pir.kernel.cuda import instructions
from pir.kernel.cuda.gpu_module import BYTES, SHARED_MEMORY, GpuFunction
from pir.kernel.cuda.instructions import MONOTONIC, SHARED
from pir.kernel.cuda.memory import GlobalMemory, SharedArray
from pir.runtime.gpu.requests import FAILURE_CHECK_BITS, VECTOR_BYTES
from pir.symbolic import Atom, Call, Size, Sizes, product


class Thread(Evaluation):
    """What the body of a `gpu.func` is generated with."""

    memory: GlobalMemory

    def __init__(
        self,
        function: GpuFunction,
        results: Sequence[Node],
        sizes: Sequence[Atom],
        blocks: Size,
        checks: abi.Table,
    ) -> None:
        super().__init__(kernel := Kernel([], list(results)), code := Code(dtypes.int32))
        self._function, self._checks, self.threads = function, checks, function.threads
        self.memory = GlobalMemory(code, function.operation)
        self.number = code.symbol(instructions.coordinate("thread"), 0, self.threads - 1)
        self.block = code.symbol(instructions.coordinate("block"), 0, blocks - 1)
        self.results: dict[Node, Buffer] = {}
        for node, pointer in function.tensors.items():
            code.remember(("argument", node), pointer)
            table = self.results if node in results else self.buffers
            table[node] = Buffer(pointer, node.dtype, row_major(node.shape))
        self._wide = dict(zip(sizes, map(Scalar.of, function.sizes), strict=True))  # in 64 bits
        for symbol, word in self._wide.items():
            code.bind(symbol, word.astype(code.dtype))
        self.shared_bytes = self._shared_top = 0
        self.looped = {node: Thread._reduce for node in kernel.nodes if isinstance(node, Reduce)}

    def fail(self, message: ir.Attribute) -> None:
        """Only the first report is kept."""
        failure, label = self._function.failure, Scalar.of(self._function.label)
        report = (label << FAILURE_CHECK_BITS) | (self._checks.position(message) + 1)
        orderings = dict.fromkeys(("success_ordering", "failure_ordering"), integer(MONOTONIC))
        pair = ir.Type.parse("!llvm.struct<(i64, i1)>")
        create("llvm.cmpxchg", pair, [failure, llvm_ops.word(0), report.value], **orderings)

    def extreme(self, is_max: bool, a: Scalar, b: Scalar) -> Scalar:
        return a.maximum(b) if is_max else a.minimum(b)

    def apply(
        self, name: str, dtype: DType, operands: Sequence[Scalar], attributes: Any = None
    ) -> Scalar:
        if name != "math.sqrt":
            return super().apply(name, dtype, operands, attributes)
        (x,) = operands
        return self.code.place((name, x.value), operands, lambda: instructions.sqrt(x))

    def restated(self, condition: Size) -> Size:
        """One that changes only between vectors is the same for all lanes, and needs no mask."""
        by_vector = condition // (width_of(condition) or 1)
        return condition if width_of(by_vector) else by_vector

    def size(self, size: Size) -> Scalar:
        """In 64 bits, since a size that is data may need them."""
        lanes = width_of(size)

        def of_atom(atom: Atom) -> Scalar:
            if isinstance(atom, Call):
                return scalar.compute_call(atom, of_size)
            value = self._wide[atom] if atom in self._wide else self.code.integer(atom.expr)
            return value.astype(dtypes.int64).splat(lanes)

        def of_size(part: Size) -> Scalar:
            return scalar.compute_size(part, of_atom, dtypes.int64, lanes)

        return self.code.place(("wide", size), [size], lambda: of_size(size))

    def bounded(self, position: Size, count: Size) -> Size:
        """Names a position that is known to be in range, for proofs to build on."""
        if count == 1:
            return 0
        key = "bounded", position, count
        return self.code.place(key, [position], lambda: self.code.name(position, 0, count - 1))

    def clamped(self, position: Size, count: Size) -> Size:
        """Threads past the end repeat the last one's work, and so reach every barrier."""
        return self.bounded(symbolic.minimum(position, count - 1), count)

    def digits(self, position: Size, extents: Sizes) -> Sizes:
        return tuple(map(self.bounded, symbolic.delinearize(position, extents), extents))

    def vector_at(self, position: Size, groups: Sequence[Sizes], lanes: int) -> Sizes:
        """The index of a vector, given how many come before it."""
        *rows, length = map(product, groups)
        *row, vector = self.digits(position, (*rows, length // lanes))
        return split_groups((*row, vector * lanes + self.code.lane(lanes)), groups)

    def distribute(self, count: int, body: Callable[[Size], None], unroll: int = 4) -> None:
        """Shares positions out among the block's threads, with neighbours side by side."""

        def iterate(number: Size) -> None:
            position = self.number + number * self.threads
            with self.code.if_nonnegative(count - 1 - position):
                body(position)

        if (iterations := -(-count // self.threads)) <= unroll:
            for number in range(iterations):
                iterate(number)
        else:
            with self.code.range(0, iterations, unroll=2) as step:
                iterate(step.index)

    def store(self, elements: Sequence[tuple[Node, Sizes]]) -> None:
        for node, index in elements:
            self.memory.store(self.results[node], index, self.get(node, index))

    def allocate_shared(self, count: int, dtype: DType) -> SharedArray:
        size = count * SharedArray.stored_type(dtype).bytes

        def build() -> ir.Value:
            base = llvm_ops.address_of(SHARED_MEMORY, SHARED)
            pointer = llvm_ops.advance(base, self._shared_top, dtypes.int8)
            pointer.owner.attributes[BYTES] = ir.StringAttr.get(str(size))
            return pointer

        pointer = self.code.place(object(), (), build)
        self._shared_top += size + -size % VECTOR_BYTES
        self.shared_bytes = max(self.shared_bytes, self._shared_top)
        return SharedArray(self.code, pointer, dtype)

    def allocate_private(self, dtype: DType) -> ir.Value:
        """Room for one number, which LLVM turns into a register."""
        return llvm_ops.stack_array(self._function.operation, 1, dtype)

    @contextmanager
    def borrowing_shared(self) -> Iterator[None]:
        """Later arrays take the place of those made in here, so a barrier must come between."""
        top = self._shared_top
        yield
        self._shared_top = top

    def _reduce(self, node: Reduce, index: Sizes) -> Scalar:
        """By this thread alone, with a loop for each reduction axis."""
        code = self.code

        def fold(reduction_index: Sizes, total: Scalar) -> Scalar:
            if len(reduction_index) == len(node.reduction_axes):
                return self.combine(node, total, *self.factors(node, index, reduction_index))
            with code.range(0, node.extents[len(reduction_index)], [total]) as step:
                step.carried = [fold((*reduction_index, step.index), *step.carried)]
            return step.carried[0]

        return fold((), code.constant(node.identity, node.dtype, width_of(*index)))
