"""Brings a reduction into a form that the schedules know.

There are three. A convolution or pooling reads `x[image, positions..., channel]`. A matrix product
has a first factor that is the same for every column. Anything else reduces a single operand, and
is not tiled. The second factor of the first two reads `y[batch..., reduction axes..., column]`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pir import symbolic
from pir.ir.dtypes import DType
from pir.kernel.core import graph
from pir.kernel.core.graph import Map, Node, Reduce, Reshape, Term
from pir.symbolic import Size, Sizes, as_atom, split_linear, symbols_of

Read = tuple[Node, Sizes]

SUMS = ("addf", "addi")
_IDENTITIES = {"addf": 0, "addi": 0, "mulf": 1, "muli": 1}
# Combining a value twice changes nothing, so any initial value can stand for the identity.
_IDEMPOTENT = ("maximumf", "minimumf", "maxsi", "minsi", "maxui", "minui", "ori", "andi")
COMBINERS = (*_IDENTITIES, *_IDEMPOTENT)


@dataclass(frozen=True)
class Factor:
    """What one step of a reduction takes in, or one side of that if it is a product."""

    term: Term
    accesses: list[Read]
    loops: frozenset[symbolic.Symbol]  # that it depends on

    def depends_on(self, loop: Size) -> bool:
        return bool(self.loops & symbols_of(loop))

    def before_widening(self) -> tuple["Factor", str | None]:
        """The narrow factor that this one is cast from, if it is, and the name of that cast."""
        if self.term.name not in ("arith.extsi", "arith.extui", "arith.extf"):
            return self, None
        return replace(self, term=self.term.operands[0]), self.term.name.removeprefix("arith.")

    @property
    def plain_read(self) -> Read | None:
        is_plain = self.term.name == "read" and len(self.accesses) == 1
        return self.accesses[0] if is_plain and self.accesses[0][1] else None


@dataclass(frozen=True)
class Reduction:
    """A `linalg.generic` that folds its factors' product into `init`."""

    init: Node
    written: Sizes  # the loop along each axis of the result
    extents: dict[Size, Size]  # of each loop that has more than one iteration
    combine: str
    has_window: bool  # whether an operand only gives the sizes of a window, as in pooling

    def node(self, factors: Sequence[Factor], whole: Factor) -> Node:
        """`whole` is the product of the factors."""
        start = graph.number_of(self.init)
        is_neutral = start is not None and _IDENTITIES.get(self.combine, start) == start
        identity = start if start is not None and is_neutral else self._identity()
        axes = tuple(loop for loop in self.extents if loop not in self.written)
        counts = tuple(self.extents[axis] for axis in axes)
        empty = Reduce(
            self.init.shape, self.init.dtype, self.written, [], axes, counts, self.combine, identity
        )
        total = self._tiled(empty, factors) or replace(empty, accesses=[self._read(empty, whole)])
        return total if is_neutral else _combined(self.combine, total, self.init)

    def _identity(self) -> float:
        half = 2 ** (self.init.dtype.bits - 1)
        extremes = {"maximumf": -math.inf, "minimumf": math.inf, "maxsi": -half, "minsi": half - 1}
        bits = {"maxui": 0, "ori": 0, "minui": -1, "andi": -1}
        return {**_IDENTITIES, **extremes, **bits}[self.combine]

    def _tiled(self, empty: Reduce, factors: Sequence[Factor]) -> Node | None:
        if not empty.shape:
            return None
        narrow = [each.before_widening() if factors[1:] else (each, None) for each in factors]
        for ordered in (narrow, narrow[::-1]):
            (first, *others), widenings = zip(*ordered, strict=True)
            accesses = [self._read(empty, first), *(self._panels(empty, y) for y in others)]
            node = replace(empty, accesses=accesses, widenings=widenings)
            if found := self._as_convolution(node):
                return found
            if others and not first.depends_on(empty.index[-1]):
                return node
            if len(empty.shape) == 1:  # a matrix by a vector is better done row by row
                break
        return None

    def _as_convolution(self, node: Reduce) -> Node | None:
        (source, at), *others = node.accesses
        own, reduced = symbols_of(*node.index), symbols_of(*node.reduction_axes)
        slides = self.has_window or any(symbols_of(i) & own and symbols_of(i) & reduced for i in at)
        if not slides and not others:
            return None
        if is_convolution(node):
            return replace(node, is_windowed=slides)
        # Upstream's passes drop the axis of a batch of one.
        image = graph.view_of(Reshape((1, *source.shape), source.dtype, source.operands[0]))
        batch = replace(
            node,
            shape=(1, *node.shape),
            index=(0, *node.index),
            accesses=[(image, (0, *at)), *others],
            is_windowed=True,
        )
        return Reshape(node.shape, node.dtype, batch) if slides and is_convolution(batch) else None

    def _read(self, node: Reduce, factor: Factor) -> Read:
        """A view of its own for each operand, which a schedule may put in a buffer."""
        if read := factor.plain_read:
            return graph.view_of(read[0]), read[1]
        loops = [loop for loop in (*node.index, *node.reduction_axes) if factor.depends_on(loop)]
        return self._over(tuple(loops) or (0,), factor)

    def _panels(self, node: Reduce, factor: Factor) -> Read:
        *rows, column = node.index
        loops = (*filter(factor.depends_on, rows), *node.reduction_axes, column)
        at = read[1] if (read := factor.plain_read) else ()
        is_in_order = (*(i for i in at[:-1] if i != 0), *at[-1:]) == loops
        return self._read(node, factor) if is_in_order else self._over(loops, factor)

    def _over(self, loops: Sizes, factor: Factor) -> Read:
        shape = tuple(self.extents.get(loop, 1) for loop in loops)
        values = Map(shape, factor.term.dtype, loops, factor.accesses, factor.term)
        return graph.view_of(values), loops


def is_convolution(node: Reduce) -> bool:
    """Whether the first operand is read as an image in which a window slides, channels last."""
    at, index = node.accesses[0][1], node.index
    if len(at) != len(index) or len(at) < 3 or at[0] != index[0]:
        return False
    offsets = list(node.reduction_axes)
    for position, pixel in zip(at[1:-1], index[1:-1], strict=True):
        within = position if pixel == 0 else _without_multiple(position, pixel)
        if within != 0 and (not offsets or _without_multiple(within, offsets.pop(0)) != 0):
            return False
    if len(node.accesses) == 1:
        return at[-1] == index[-1] and not offsets
    group = at[-1] - sum(offsets)
    return len(offsets) <= 1 and symbols_of(group) <= symbols_of(index[-1])


def _without_multiple(size: Size | None, loop: Size) -> Size | None:
    """The rest of `c * loop + rest`, or None unless c is a positive number."""
    if size is None:
        return None
    factor, rest = split_linear(size, as_atom(loop))
    return rest if isinstance(factor, int) and factor > 0 else None


def _combined(name: str, a: Node, b: Node) -> Map:
    dtype: DType = a.dtype
    term = Term(f"arith.{name}", dtype, tuple(Term("read", dtype, (), i) for i in range(2)))
    return Map(a.shape, dtype, a.some_index, [(x, a.some_index) for x in (a, b)], term)
