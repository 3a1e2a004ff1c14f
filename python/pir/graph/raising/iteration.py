"""The iteration space of a loop nest, in which a scalar is a whole tensor.

A scalar in the body of a `linalg.generic` has a value for each iteration. It is held as an
`Access`: a tensor, and where each iteration reads it. The reading is put off until an op needs the
elements, so that a contraction still sees the windows of its operands.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from pir import symbolic
from pir.graph.core.ops import cinn
from pir.graph.core.tensor import Tensor, known
from pir.graph.raising.values import filled
from pir.ir import dtypes
from pir.ir.indices import LoopIndex
from pir.symbolic import Atom, Call, Size, Sizes, Symbol, as_atom, permuted

Loops = Sequence[int]  # by their positions in the nest

_CALLS = {"floordiv": cinn.floor_divide, "min": cinn.minimum, "max": cinn.maximum}


@dataclass(frozen=True, eq=False)
class Access:
    tensor: Tensor
    index: Sizes = ()  # an expression over the loops' indices for each axis

    @property
    def loops(self) -> list[int]:
        """Those that it varies with, in the order of its axes."""
        return unique(loop for position in self.index for loop in loops_in(position))


@dataclass(frozen=True)
class Run:
    """Evenly spaced positions along an axis, which some loops count through like digits."""

    loops: list[int]  # the outermost first
    start: Size
    count: Size
    step: int


def unique(loops: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(loops))


def loops_in(size: Size) -> list[int]:
    origins = (symbol.origin for symbol in symbolic.symbols_of(size))
    return sorted(origin.position for origin in origins if isinstance(origin, LoopIndex))


class IterationSpace:
    def __init__(self, extents: Sequence[Size]) -> None:
        self.extents = tuple(extents)
        self.indices: Sizes = tuple(
            Symbol(f"d{loop}", 0, extent - 1, LoopIndex(loop)).expr
            for loop, extent in enumerate(extents)
        )

    @property
    def is_not_empty(self) -> Size:
        """1 or 0."""
        return symbolic.minimum(*self.extents, 1)

    def shape(self, loops: Loops) -> Sizes:
        return permuted(self.extents, loops)

    def over(self, x: Tensor, loops: Loops) -> Access:
        """Of a tensor that has an axis for each of these loops."""
        return Access(x, permuted(self.indices, loops))

    def linear_form(self, position: Size) -> tuple[dict[int, int], Size] | None:
        """The constant stride of each loop and the start, if the position is their sum."""
        strides = {}
        for loop in loops_in(position):
            stride, position = symbolic.split_linear(position, as_atom(self.indices[loop]))
            if not isinstance(stride, int):
                return None
            strides[loop] = stride
        return None if loops_in(position) else (strides, position)

    def run(self, position: Size) -> Run | None:
        if len(loops_in(position)) > 1:
            position = self.without_unit_loops(position)
        if (form := self.linear_form(position)) is None:
            return None
        strides, start = form
        loops = sorted(strides, key=lambda loop: -abs(strides[loop]))
        if any(strides[a] != strides[b] * self.extents[b] for a, b in itertools.pairwise(loops)):
            return None
        step = strides[loops[-1]] if loops else 1
        return Run(loops, start, symbolic.product(self.shape(loops)), step)

    def without_unit_loops(self, position: Size) -> Size:
        units = [loop for loop in loops_in(position) if self.extents[loop] == 1]
        zeros = {as_atom(self.indices[loop]): 0 for loop in units}
        return symbolic.substitute(position, zeros) if zeros else position

    def read(self, x: Tensor, index: Sequence[Size | Access]) -> Access:
        """x[index], where an `Access` is a position that depends on data."""
        if spread := x.made_by(cinn.broadcast):
            sizes = list(zip(spread.x.shape, spread.axes, strict=True))
            if all(size in (1, x.shape[axis]) for size, axis in sizes):
                return self.read(spread.x, [0 if n == 1 else index[axis] for n, axis in sizes])
        positions = tuple(each for each in index if not isinstance(each, Access))
        if len(positions) == len(index):
            return Access(x, positions)
        return self.over(*self._elements(x, index))

    def expand(self, access: Access, loops: Loops) -> Tensor:
        """The elements, with an axis for each of these loops."""
        x, own = self._elements(access.tensor, access.index)
        kept = [loop for loop in own if loop in loops]  # any other has one iteration
        x = cinn.reshape(x, self.shape(kept))
        return cinn.broadcast(x, [loops.index(loop) for loop in kept], self.shape(loops))

    def apply(
        self, rule: Callable[..., Tensor], *operands: Access, may_fail: bool = False
    ) -> Access:
        """An elementwise op. Unless it `may_fail`, it may meet elements that no loop reads."""
        varying = [each for each in operands if each.index]
        is_shared = len({(each.index, each.tensor.shape) for each in varying}) == 1
        if is_shared and not may_fail and self.has_windows(varying[0]):
            return Access(rule(*(each.tensor for each in operands)), varying[0].index)
        widest_first = sorted(operands, key=lambda each: -len(each.loops))
        loops = unique(loop for each in widest_first for loop in each.loops)
        if operands and len(loops) > len(widest_first[0].loops):
            loops.sort()
        result = rule(*(self.expand(each, loops if each.loops else []) for each in operands))
        return self.over(result, loops) if result.rank else Access(result)

    def has_windows(self, access: Access) -> bool:
        return any(len(loops_in(position)) > 1 for position in access.index)

    def compute(self, size: Size) -> Access:
        """An expression over the loops' indices, as int64."""

        def of_atom(atom: Atom) -> Access:
            if not (loops := loops_in(atom.expr)):
                return self.compute(atom.expr)
            if isinstance(atom, Call):
                return combined(_CALLS[atom.function], map(self.compute, atom.operands))
            return self.over(cinn.iota(self.shape(loops), 0), loops)

        def combined(rule: Callable[..., Tensor], parts: Iterable[Access]) -> Access:
            return reduce(lambda x, y: self.apply(rule, x, y), parts)

        if not loops_in(size):
            return Access(known(size, dtypes.int64))
        terms = (
            combined(cinn.multiply, [self.compute(coefficient), *map(of_atom, monomial)])
            for monomial, coefficient in sorted(symbolic.terms_of(size))
        )
        return combined(cinn.add, terms)

    def _elements(self, x: Tensor, index: Sequence[Size | Access]) -> tuple[Tensor, list[int]]:
        """A tensor of what is read, and the loop of each of its axes.

        An axis that loops of its own run through is sliced, and the others are gathered.
        """
        starts, shape, steps = list[Size]([0] * x.rank), list(x.shape), [1] * x.rank
        sliced: list[int] = []
        gathered: dict[int, Access] = {}  # the positions along each axis
        for axis, position in enumerate(index):
            if isinstance(position, Access):
                gathered[axis] = position
                continue
            if set(loops_in(position)) & set(sliced):
                position = self.without_unit_loops(position)
            if (run := self.run(position)) is None or set(run.loops) & set(sliced):
                gathered[axis] = self.compute(position)
            else:
                starts[axis], shape[axis], steps[axis] = run.start, run.count, run.step
                sliced += run.loops
        x = cinn.slice(x, starts, shape, steps)
        if not gathered:
            return cinn.reshape(x, self.shape(sliced)), sliced
        x = cinn.transpose(x, [*gathered, *(a for a in range(x.rank) if a not in gathered)])
        return self._gather(x, list(gathered.values()), sliced)

    def _gather(
        self, x: Tensor, positions: Sequence[Access], sliced: Loops
    ) -> tuple[Tensor, list[int]]:
        """The first axes of x have the positions. Axes of size 1 make the ranks equal."""
        free = unique(loop for each in positions for loop in each.loops if loop not in sliced)
        loops, rank = [*free, *sliced], max(len(positions), len(free))
        spare = rank - len(positions)
        x = cinn.reshape(x, (*x.shape[: len(positions)], *[1] * spare, *self.shape(sliced)))
        shape = (*[1] * (rank - len(free)), *self.shape(loops))
        indices = [cinn.reshape(self.expand(each, loops), shape) for each in positions]
        indices += [filled(known(0, dtypes.int64), shape) for _ in range(spare)]
        return cinn.reshape(cinn.gather(x, indices, range(rank)), self.shape(loops)), loops
