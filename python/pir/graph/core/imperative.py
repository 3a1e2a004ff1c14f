"""Kernels written as a program with loops and memory, on `scf` and `memref`.

    total = Variable(constant(0, x.dtype))
    for i in span(x.shape[0]):
        total.value += extract(x, [i])
        out[i] = total.value

Python runs each body once, to build it, so `break` and `continue` have no meaning there.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import TypeAlias

from mlir import ir

from pir.contract.aliasing import FILL
from pir.contract.backends import GPU, backend_of
from pir.graph.core import structured
from pir.graph.core.tensor import Tensor
from pir.ir import control, dtypes, functions
from pir.ir.attributes import integer
from pir.ir.dtypes import DType
from pir.ir.indices import index_of
from pir.ir.scalar import Operand, Scalar, constant, create, type_of
from pir.ir.types import tensor_type
from pir.symbolic import Size, Sizes, ceildiv, is_nonnegative, maximum, product

Position: TypeAlias = Scalar | Size
Index: TypeAlias = tuple[Scalar, ...]
Loop: TypeAlias = Callable[[Sequence[Position]], Iterator[Index]]  # `grid` or `parallel`

LANES = 16  # of a vector, which LLVM splits where registers are narrower
_TASK_CYCLES = 8000  # of work that is worth handing to another thread
_PIECE = 256  # neighbouring elements that stay with one thread, so that few cache lines are shared


def as_index(position: Position) -> Scalar:
    return position if isinstance(position, Scalar) else index_of(position)


def span(stop: Position, start: Position = 0, step: int = 1) -> Iterator[Scalar]:
    """Loops from `start` up to `stop`, which is left out."""
    with control.loop(as_index(start), as_index(stop), as_index(step)) as loop:
        yield loop.index


def downwards(stop: Position) -> Iterator[Scalar]:
    """Loops from below `stop` down to 0."""
    last = as_index(stop) - 1
    for i in span(stop):
        yield last - i


def vector_span(stop: Scalar) -> Iterator[tuple[Scalar, int | None]]:
    """Two loops that reach `stop` together: by whole vectors, and then by elements."""
    whole = stop & -LANES
    with control.loop(as_index(0), whole, as_index(LANES)) as loop:
        yield loop.index, LANES
    for i in span(stop, whole):
        yield i, None


def grid(shape: Sequence[Position]) -> Iterator[Index]:
    """Loops over every index of a shape, in row-major order."""
    if not shape:
        yield ()
        return
    for first in span(shape[0]):
        for rest in grid(shape[1:]):
            yield first, *rest


@contextmanager
def independent(shape: Sequence[Size], cycles: Size) -> Iterator[Iterator[Index]]:
    """Gives a loop like `grid`, whose iterations take about so many cycles and may run at once.

    They are grouped into those of an `scf.parallel`. Buffers and variables that are made inside the
    `with` block belong to one thread, and no iteration may touch what another writes elsewhere.
    """
    count = as_index(product(shape))
    group = as_index(1 if backend_of(_function()) == GPU else _TASK_CYCLES // (cycles + 1) + 1)
    with _parallel_loop(count, group) as first:
        yield (delinearized(i, shape) for i in span((first + group).minimum(count), first))


def parallel(shape: Sequence[Position]) -> Iterator[Index]:
    """A loop like `grid`, each of whose iterations is worth a thread of a GPU, or a block of them.

    The body has the rights and duties of an `independent` block. It may hold further such loops,
    which can read its variables but not assign to them.
    """
    if all(isinstance(size, Scalar) or size != 0 for size in shape):
        extents = list(map(as_index, shape))
        with _parallel_loop(reduce(mul, extents, as_index(1)), as_index(1)) as position:
            yield delinearized(position, extents)


@contextmanager
def _parallel_loop(count: Scalar, step: Scalar) -> Iterator[Scalar]:
    bounds = [as_index(0).value, count.value, step.value]
    segments = {"operandSegmentSizes": ir.DenseI32ArrayAttr.get([1, 1, 1, 0])}
    loop = ir.Operation.create("scf.parallel", [], bounds, segments, regions=1)
    block = loop.regions[0].blocks.append(ir.IndexType.get())
    with ir.InsertionPoint(block):
        yield Scalar.of(block.arguments[0])
        ir.Operation.create("scf.reduce")


def delinearized(position: Scalar, shape: Sequence[Position]) -> Index:
    digits: list[Scalar] = []
    for size in map(as_index, reversed(shape[1:])):
        digits.insert(0, position.apply("arith.remui", size))
        position = position.apply("arith.divui", size)
    return (position, *digits)[: len(shape)]


@dataclass(frozen=True)
class Pieces:
    """Cuts the first axis of a shape, if it has one, into parts for different threads."""

    whole: Sizes

    @property
    def shape(self) -> Sizes:
        """Of the largest piece."""
        if not self.whole:
            return ()
        return ceildiv(_PIECE, maximum(product(self.whole[1:]), 1)), *self.whole[1:]

    @property
    def count(self) -> Size:
        return ceildiv(self.whole[0], self.shape[0]) if self.whole else 1

    def bounds(self, piece: Scalar) -> tuple[Scalar, Scalar]:
        """Where a piece starts and stops along the first axis."""
        step = as_index(self.shape[0])
        return piece * step, (piece * step + step).minimum(as_index(self.whole[0]))


def extract_lanes(x: Tensor, index: Index, lanes: int | None) -> Scalar:
    """Consecutive elements along the last axis, which LLVM reads with one load."""
    if lanes is None:
        return structured.extract(x, index)
    parts = [structured.extract(x, [*index[:-1], index[-1] + i]).value for i in range(lanes)]
    return Scalar(create("vector.from_elements", type_of(x.dtype, lanes), parts), x.dtype, lanes)


def fold(kind: str, vector: Scalar) -> Scalar:
    """Combines the lanes by one of `vector.reduction`'s kinds, such as "add"."""
    how = ir.Attribute.parse(f"#vector.kind<{kind}>")
    total = create("vector.reduction", type_of(vector.dtype), [vector.value], kind=how)
    return Scalar(total, vector.dtype)


@contextmanager
def repeat_while(condition: Callable[[], Scalar]) -> Iterator[None]:
    before, after = ir.Operation.create("scf.while", regions=2).regions
    with ir.InsertionPoint(before.blocks.append()):
        ir.Operation.create("scf.condition", [], [condition().value])
    with ir.InsertionPoint(after.blocks.append()):
        yield
        ir.Operation.create("scf.yield")


def by_size(
    margin: Size, unless_negative: Callable[[], None], otherwise: Callable[[], None] = lambda: None
) -> None:
    """Chooses between two algorithms: while compiling if that is possible, else at each call."""
    if is_nonnegative(margin):
        unless_negative()
    elif is_nonnegative(-1 - margin):
        otherwise()
    else:
        control.choose(as_index(margin) >= 0, [], unless_negative, otherwise)


def bisect(start: Scalar, stop: Scalar, is_early: Callable[[Scalar], Scalar]) -> Scalar:
    """The first position that is not early, or else `stop`. The early ones must all come first."""
    low, high = Variable(start), Variable(stop)
    with repeat_while(lambda: low.value < high.value):
        middle = low.value + ((high.value - low.value) >> 1)
        goes_up = is_early(middle)
        low.value = goes_up.select(middle + 1, low.value)
        high.value = goes_up.select(high.value, middle)
    return low.value


class Buffer:
    """Memory that starts undefined. Nothing checks its indices.

    Make it outside every parallel loop, or first thing in an outermost one.
    """

    def __init__(self, shape: Sequence[Size], dtype: DType) -> None:
        self.shape, self.dtype = tuple(shape), dtype
        self._type = tensor_type(shape, dtype.signless_type)
        type = ir.MemRefType.get(self._type.shape, dtype.signless_type)
        with _start_of_function():  # so that a thread's buffers can be laid out before it starts
            sizes = structured.dynamic_sizes(shape)
        segments = ir.DenseI32ArrayAttr.get([len(sizes), 0])
        if shape:
            self._memory = create("memref.alloc", type, sizes, operandSegmentSizes=segments)
        else:
            with _start_of_function():  # where LLVM turns stack slots into registers
                self._memory = create("memref.alloca", type, operandSegmentSizes=segments)

    @classmethod
    def copy_of(cls, x: Tensor) -> "Buffer":
        """If the kernel returns it, and reads x nowhere else, it may be x's own memory."""
        copy, flags = cls(x.shape, x.dtype), {"writable": ir.UnitAttr.get()}
        ir.Operation.create(FILL, [], [x.value, copy._memory], flags)
        return copy

    def __getitem__(self, index: Position | tuple[Position, ...]) -> Scalar:
        element = create("memref.load", self.dtype.signless_type, self._place(index))
        return Scalar(element, self.dtype)

    def __setitem__(self, index: Position | tuple[Position, ...], element: Operand) -> None:
        """Converts the element to the buffer's dtype. A vector fills consecutive places."""
        stored = element if isinstance(element, Scalar) else constant(element, self.dtype)
        operands = [stored.astype(self.dtype).value, *self._place(index)]
        ir.Operation.create("vector.store" if stored.lanes else "memref.store", [], operands)

    def update_atomically(self, index: Index, kind: str, operand: Scalar) -> None:
        """By one of `memref.atomic_rmw`'s kinds. Parallel iterations may share a place."""
        from mlir.dialects.arith import AtomicRMWKind  # slow to import

        operands = [operand.astype(self.dtype).value, *self._place(index)]
        create("memref.atomic_rmw", operands[0].type, operands, kind=integer(AtomicRMWKind[kind]))

    def load_vector(self, index: tuple[Position, ...], lanes: int | None) -> Scalar:
        """Consecutive elements along the last axis."""
        if lanes is None:
            return self[index]
        vector = create("vector.load", type_of(self.dtype, lanes), self._place(index))
        return Scalar(vector, self.dtype, lanes)

    def fill(self, element: Operand) -> None:
        for index in grid(self.shape):
            self[index] = element

    def finish(self) -> ir.Value:
        """The contents as a tensor. Nothing may write to the buffer afterwards."""
        unit = ir.UnitAttr.get()
        return create("bufferization.to_tensor", self._type, [self._memory], restrict=unit)

    def _place(self, index: Position | tuple[Position, ...]) -> list[ir.Value]:
        positions = index if isinstance(index, tuple) else (index,)
        return [self._memory, *(as_index(p).astype(dtypes.index).value for p in positions)]


class Variable:
    """A scalar that loops and branches may assign to."""

    def __init__(self, initial: Scalar) -> None:
        self._slot = Buffer((), initial.dtype)
        self.value = initial

    @property
    def value(self) -> Scalar:
        return self._slot[()]

    @value.setter
    def value(self, new: Operand) -> None:
        self._slot[()] = new


def _function() -> ir.Operation:
    owner = ir.InsertionPoint.current.block.owner.operation
    while owner.name != "func.func":
        owner = owner.parent
    return owner


def _start_of_function() -> ir.InsertionPoint:
    return ir.InsertionPoint.at_block_begin(functions.body(_function()))
