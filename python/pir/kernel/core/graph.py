"""A kernel as the scheduler sees it: for each tensor, how to find one of its elements."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pir import symbolic
from pir.contract.boundaries import Boundary
from pir.contract.signature import Panels
from pir.contract.winograd import Transform
from pir.ir.dtypes import DType
from pir.symbolic import Expr, Size, Sizes, Symbol, permuted, replaced


class Unschedulable(Exception):
    """The kernel has a form that the scheduler does not know, and takes the plain path."""


@dataclass(eq=False)
class Node:
    shape: Sizes
    dtype: DType

    def reads(self, index: Sizes) -> list[tuple[Node, Sizes]]:
        """The elements that this one is made of."""
        return []

    def conditions(self, index: Sizes) -> list[Size]:
        """The expressions whose signs decide which of the reads happen."""
        return []

    @cached_property
    def some_index(self) -> Sizes:
        """Symbols that stand for any element."""
        return loop_indices("i", self.shape)

    @cached_property
    def operands(self) -> list[Node]:
        return [node for node, _ in self.reads(self.some_index)]

    @cached_property
    def depth(self) -> int:
        """Of the longest chain of ops that ends here."""
        return 1 + max((operand.depth for operand in self.operands), default=0)

    @property
    def is_view(self) -> bool:
        return False


@dataclass(eq=False)
class Input(Node):
    position: int
    panels: Panels | None = None  # if it is a packed weight


@dataclass(eq=False)
class Table(Node):
    elements: np.ndarray


@dataclass(eq=False)
class Reshape(Node):
    source: Node
    is_view = True

    @cached_property
    def _runs(self) -> list[tuple[list[int], list[int]]]:
        return symbolic.matching_axes(self.source.shape, self.shape)

    def reads(self, index: Sizes) -> list[tuple[Node, Sizes]]:
        """Run by run, so that a position which nothing is known about spoils only its own."""
        digits: list[Size] = []
        for old, new in self._runs:
            position = symbolic.linearize(permuted(index, new), permuted(self.shape, new))
            digits += symbolic.delinearize(position, permuted(self.source.shape, old))
        return [(self.source, symbolic.unsqueeze(digits, self.source.shape))]


@dataclass(eq=False)
class Concat(Node):
    parts: list[Node]
    axis: int
    is_view = True

    @cached_property
    def starts(self) -> list[Size]:
        sizes = (part.shape[self.axis] for part in self.parts[:-1])
        return list(itertools.accumulate(sizes, initial=0))

    def reads(self, index: Sizes) -> list[tuple[Node, Sizes]]:
        return [self.read(part, index) for part in range(len(self.parts))]

    def conditions(self, index: Sizes) -> list[Size]:
        """The first that is not negative names the part; if there is none, it is the last."""
        return [self.condition(part, index) for part in range(len(self.parts) - 1)]

    def read(self, part: int, index: Sizes) -> tuple[Node, Sizes]:
        return self.parts[part], replaced(index, self.axis, index[self.axis] - self.starts[part])

    def condition(self, part: int, index: Sizes) -> Size:
        """Not negative if the element lies in this part, or in an earlier one."""
        return self.starts[part + 1] - 1 - index[self.axis]


@dataclass(eq=False)
class Pad(Node):
    source: Node
    fill: Node  # of rank 0
    low: Sizes

    def reads(self, index: Sizes) -> list[tuple[Node, Sizes]]:
        inner = tuple(i - low for i, low in zip(index, self.low, strict=True))
        return [(self.source, inner), (self.fill, ())]

    def conditions(self, index: Sizes) -> list[Size]:
        """The source is read if none is negative."""
        found = []
        for i, low, size, total in zip(index, self.low, self.source.shape, self.shape, strict=True):
            if low != 0:
                found.append(i - low)
            if low + size != total:
                found.append(low + size - 1 - i)
        return found


@dataclass(eq=False)
class WinogradFilter(Node):
    """A filter that is never computed: the convolution's schedule reads its `source`."""

    source: Node
    transforms: list[Transform]

    def reads(self, index: Sizes) -> list[tuple[Node, Sizes]]:
        return [(self.source, self.source.some_index)]


@dataclass(frozen=True, eq=False)
class Term:
    """A value in the body of a `linalg.generic`.

    `name` is an op's name, or "read" (`detail` numbers the access), "number" or "size".
    """

    name: str
    dtype: DType
    operands: tuple[Term, ...] = ()
    detail: Any = None


@dataclass(eq=False)
class Structured(Node):
    """A `linalg.generic`. `index` holds the loop that runs along each axis of the result."""

    index: Sizes
    accesses: Sequence[tuple[Node, Sizes]]

    @cached_property
    def operands(self) -> list[Node]:
        return [node for node, _ in self.accesses]

    def bind(self, index: Sizes) -> dict[Any, Size]:
        """The values of the loops at an element of the result."""
        return {
            own.atom: i for own, i in zip(self.index, index, strict=True) if isinstance(own, Expr)
        }

    def reads(self, index: Sizes) -> list[tuple[Node, Sizes]]:
        loops = self.bind(index)
        return [(node, substitute_all(at, loops)) for node, at in self.accesses]


@dataclass(eq=False)
class Map(Structured):
    """A symbol in an access whose origin is a `Term` is a position that comes from data."""

    result: Term
    checks: list[tuple[Term, Any]] = field(default_factory=list)  # with their messages
    boundary: Boundary | None = None  # if it is a copy that goes through memory

    @cached_property
    def depth(self) -> int:
        return super().depth - (self.boundary is not None)

    @property
    def is_view(self) -> bool:
        return self.result.name == "read" and len(self.accesses) == 1 and not self.checks

    @cached_property
    def terms(self) -> list[Term]:
        found: dict[Term, None] = {}
        pending = [self.result, *(condition for condition, _ in self.checks)]
        while pending:
            if (term := pending.pop()) not in found:
                found[term] = None
                pending += term.operands
        return list(found)


@dataclass(eq=False, kw_only=True)
class PairedWeights(Map):
    """Weights whose schedule reads these parts, and computes their product only if it must."""

    parts: Sequence[Node]  # the levels, the scales of the depth and the columns, the corrections


@dataclass(eq=False)
class Reduce(Structured):
    """Folds the product of its accesses over `reduction_axes`, whose `extents` are known."""

    reduction_axes: Sizes  # the index of each
    extents: Sizes
    combine: str  # an op's name
    identity: float
    is_windowed: bool = False  # whether a reduction axis slides along an axis of the result
    widenings: tuple[str | None, ...] = ()  # for each operand, arith's cast to the result's dtype

    @cached_property
    def depth(self) -> int:
        """Its operands are views of its own, which count for it."""
        return max(operand.depth for operand in self.operands)

    @property
    def is_tiled(self) -> bool:
        """Whether it is a contraction: a matmul, a convolution or a pooling."""
        return self.is_windowed or len(self.accesses) == 2

    def bind_reduction(self, reduction_index: Sizes) -> dict[Any, Size]:
        return dict(zip(map(symbolic.as_atom, self.reduction_axes), reduction_index, strict=False))

    def reads_at(self, index: Sizes, reduction_index: Sizes) -> list[tuple[Node, Sizes]]:
        """What one step reads."""
        loops = self.bind(index) | self.bind_reduction(reduction_index)
        return [(node, substitute_all(at, loops)) for node, at in self.accesses]


@dataclass
class Kernel:
    inputs: list[Input]
    outputs: list[Node]

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node after those that it reads."""
        return ancestors(self.outputs)

    @property
    def tensors(self) -> list[Node]:
        """Those whose addresses a launcher takes, in order. The sizes come after them."""
        return [*self.inputs, *self.outputs]

    def outputs_by_shape(self) -> list[list[Node]]:
        """The outputs that can share their loops."""
        groups: dict[Sizes, list[Node]] = {}
        for node in self.outputs:
            groups.setdefault(symbolic.without_units(node.shape), []).append(node)
        return list(groups.values())


def ancestors(roots: Sequence[Node], known: Container[Node] = ()) -> list[Node]:
    """The roots and what they read, operands first. It does not look into those `known`."""
    found: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in found:
            for operand in () if node in known else node.operands:
                visit(operand)
            found[node] = None

    for root in roots:
        visit(root)
    return list(found)


def elements_needed(
    wanted: Sequence[tuple[Node, Sizes]], known: Container[Node]
) -> Iterator[tuple[Node, Sizes]]:
    """Every element that these are computed from, down to the nodes that are `known`."""
    pending, seen = list(wanted), set()
    while pending:
        if (element := pending.pop()) not in seen:
            seen.add(element)
            yield element
            node, index = element
            pending += [] if node in known else node.reads(index)


def stored_element(node: Node, index: Sizes, known: Container[Node] = ()) -> tuple[Node, Sizes]:
    """The element that this one is a view of. It does not look into those `known`."""
    while node not in known and node.is_view and len(reads := node.reads(index)) == 1:
        ((node, index),) = reads
    return node, index


def is_data_independent(index: Sizes) -> bool:
    return not any(isinstance(s.origin, Term) for s in symbolic.symbols_of(*index))


def filled(shape: Sizes, term: Term) -> Map:
    return Map(shape, term.dtype, (0,) * len(shape), [], term)


def number(value: float, dtype: DType) -> Term:
    return Term("number", dtype, (), value)


def view(shape: Sizes, index: Sizes, source: Node, at: Sizes) -> Map:
    """view[index] = source[at]."""
    return Map(shape, source.dtype, index, [(source, at)], Term("read", source.dtype, (), 0))


def view_of(source: Node) -> Map:
    """Another node with the same elements, which can be in memory while the source is not."""
    return view(source.shape, source.some_index, source, source.some_index)


def number_of(node: Node) -> float | None:
    """The value of every element, if the node is a constant with just one."""
    return node.result.detail if isinstance(node, Map) and node.result.name == "number" else None


def loop_indices(prefix: str, extents: Sequence[Size]) -> Sizes:
    return _loop_indices(prefix, tuple(extents))


@symbolic.memoized
def _loop_indices(prefix: str, extents: Sizes) -> Sizes:
    return tuple(
        0 if n == 1 else Symbol(f"{prefix}{i}", 0, n - 1).expr for i, n in enumerate(extents)
    )


def substitute_all(index: Sizes, values: dict[Any, Size]) -> Sizes:
    return tuple([symbolic.substitute(i, values) for i in index])
