"""Computes an element of a node, by computing the elements that it is made of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from itertools import zip_longest
from typing import Any

from mlir import ir

from pir import symbolic
from pir.ir import control, dtypes, scalar
from pir.ir.memo import parse_attribute
from pir.ir.scalar import Scalar, create
from pir.kernel.core import graph
from pir.kernel.core.buffers import Buffer, Guard, Loads, row_major
from pir.kernel.core.code import Code, any_lane, width_of
from pir.kernel.core.graph import Concat, Map, Node, Pad, Reduce, Reshape, Table, Term
from pir.symbolic import Size, Sizes

# A kernel that rounds gets no fused multiply-adds, whose extra precision could tip the result.
_ROUNDING = ("math.floor", "math.ceil", "math.trunc", "math.roundeven", "arith.fptosi")
# Not subtraction: x * s - max(x * s) must be 0 at the maximum, however large that is.
_CONTRACTIBLE = ("arith.addf", "arith.mulf")


class Evaluation(ABC):
    """What one function of a kernel is generated with. A target adds memory and failure."""

    memory: Loads

    def __init__(self, kernel: graph.Kernel, code: Code) -> None:
        self.kernel, self.code = kernel, code
        self.buffers: dict[Node, Buffer] = {}  # the nodes that are in memory now
        # How to compute nodes that need loops of their own; the schedules install these.
        self.looped: dict[Node, Callable[[Any, Any, Sizes], Scalar]] = {}
        terms = (term for node in kernel.nodes if isinstance(node, Map) for term in node.terms)
        self._may_contract = not any(term.name in _ROUNDING for term in terms)

    @abstractmethod
    def fail(self, message: ir.Attribute) -> None:
        """Fails the call. The kernel goes on."""

    @abstractmethod
    def extreme(self, is_max: bool, a: Scalar, b: Scalar) -> Scalar:
        """The maximum or minimum of floats, which is NaN if either is."""

    def conditions(self, node: Node, index: Sizes) -> list[Size]:
        return list(map(self.restated, node.conditions(index)))

    def restated(self, condition: Size) -> Size:
        """An expression with the same sign, which a target may make cheaper to test."""
        return condition

    def size(self, size: Size) -> Scalar:
        """As an element of a tensor of int64."""
        return self.code.integer(size)

    def get(self, node: Node, index: Sizes, guard: Guard | None = None) -> Scalar:
        """A scalar if the element is the same in every lane."""
        code, key = self.code, (node, index, guard)
        if (found := code.recall(key)) is not None:
            return found
        if node in self.buffers:
            value = self.memory.load(self.buffers[node], index, guard)
        elif node in self.looped:
            value = self.looped[node](self, node, index)
        else:
            value = self.compute(node, index, guard)
        return code.remember(key, value, max(code.level_of(value), code.scopes[-1].floor))

    def provide(self, node: Node, index: Sizes, value: Scalar) -> None:
        """Supplies an element that a schedule has computed, such as a tile's accumulator."""
        self.code.remember((node, index, None), value)

    def compute(self, node: Node, index: Sizes, guard: Guard | None = None) -> Scalar:
        match node:
            case Map():
                return _Body(self, node, index, guard).run()
            case Reshape():
                return self.get(*node.reads(index)[0], guard)
            case Table():
                table = Buffer(self.memory.table(node.elements), node.dtype, row_major(node.shape))
                return self.memory.load(table, index, guard)
            case Concat():
                return self._join(node, index, guard)
            case Pad():
                return self._pad(node, index)
        raise AssertionError(f"{type(node).__name__} is neither in memory nor scheduled")

    def is_in_memory(self, node: Node) -> bool:
        """Whether its elements are just loads."""
        if node in self.buffers or isinstance(node, Table):
            return True
        return node.is_view and all(map(self.is_in_memory, node.operands))

    def _join(self, node: Concat, index: Sizes, guard: Guard | None) -> Scalar:
        may_stray = cache(partial(self._may_stray, node, index))

        def among(first: int, last: int) -> Scalar:
            """By bisection, which keeps the branches shallow however many parts there are."""
            if first == last:
                return self.get(*node.read(first, index), guard)
            middle = (first + last) // 2
            early, late = partial(among, first, middle), partial(among, middle + 1, last)
            is_early = self.restated(node.condition(middle, index))
            if symbolic.at_most(is_early, -1):
                return late()
            return self._branch([is_early], node, index, may_stray, early, late)

        return among(0, len(node.parts) - 1)

    def _pad(self, node: Pad, index: Sizes) -> Scalar:
        inside, outside = (partial(self.get, *read) for read in node.reads(index))
        conditions = [c for c in self.conditions(node, index) if not symbolic.is_nonnegative(c)]
        if any(symbolic.at_most(condition, -1) for condition in conditions):
            return outside()
        fill = graph.number_of(node.fill)
        is_uniform = bool(conditions) and not width_of(*conditions)
        if is_uniform and fill is not None and self.is_in_memory(node.source):
            return inside(Guard(self.code.not_negative(conditions), fill))
        may_stray = partial(self._may_stray, node, index)
        return self._branch(conditions, node, index, may_stray, inside, outside)

    def _branch(
        self,
        conditions: Sequence[Size],
        node: Node,
        index: Sizes,
        may_stray: Callable[[], bool],
        *branches: Callable[[], Scalar],
    ) -> Scalar:
        """The first branch where no condition is negative, and the second elsewhere."""
        code = self.code
        if all(map(symbolic.is_nonnegative, conditions)):
            return branches[0]()
        like = code.constant(0, node.dtype, width_of(*index))
        if uniform := [condition for condition in conditions if not width_of(condition)]:
            varying = [condition for condition in conditions if width_of(condition)]
            inner = partial(self._branch, varying, node, index, may_stray, *branches)
            return code.choose(code.not_negative(uniform), like, inner, branches[1])
        mask, values = code.not_negative(conditions), []
        needs_a_lane = may_stray()
        for lanes, branch in zip((mask, ~mask), branches, strict=True):
            with code.scope(mask=code.both(code.scopes[-1].mask, lanes), floor=code.level + 1):
                if needs_a_lane:
                    is_wanted = any_lane(code.both(code.mask_for(*index), lanes))
                    values.append(code.choose(is_wanted, like, branch, lambda: like))
                else:
                    values.append(code.splat(branch(), like.lanes))
        return mask.select(*values)

    def _may_stray(self, node: Node, index: Sizes) -> bool:
        """Whether some index that all lanes share, and so no mask covers, may be out of range."""
        return any(
            not (symbolic.at_most(0, i) and symbolic.at_most(i, size - 1))
            for source, at in graph.elements_needed([(node, index)], self.buffers)
            if not width_of(*at)
            for i, size in zip(at, source.shape, strict=True)
        )

    def apply(
        self, name: str, dtype: dtypes.DType, operands: Sequence[Scalar], attributes: Any = None
    ) -> Scalar:
        """An op of arith or math, on vectors if any operand is one."""
        lanes = next((operand.lanes for operand in operands if operand.lanes), None)
        operands = [self.code.splat(operand, lanes) for operand in operands]
        values, attributes = [operand.value for operand in operands], dict(attributes or {})
        key = name, dtype, attributes.get("predicate"), *values
        if self._may_contract and name in _CONTRACTIBLE:
            attributes["fastmath"] = parse_attribute("#arith.fastmath<contract>")

        def build() -> Scalar:
            if name in ("arith.maximumf", "arith.minimumf"):
                return self.extreme(name == "arith.maximumf", *operands)
            type = scalar.type_of(dtype, lanes)
            return Scalar(create(name, type, values, **attributes), dtype, lanes)

        return self.code.place(key, values, build)

    def factors(self, node: Reduce, index: Sizes, reduction_index: Sizes) -> list[Scalar]:
        read = [self.get(*element) for element in node.reads_at(index, reduction_index)]
        casts = zip_longest(read, node.widenings)
        return [self.apply(f"arith.{cast}", node.dtype, [x]) if cast else x for x, cast in casts]

    def floor_of(self, node: Node) -> int:
        """A loop must stay inside the conditions around it, and where what it reads is valid."""
        sources = graph.ancestors([node], self.buffers)
        floors = [self.buffers[source].floor for source in sources if source in self.buffers]
        return max([self.code.scopes[-1].floor, *floors])

    def combine(self, node: Reduce, total: Scalar, *factors: Scalar) -> Scalar:
        """One step of a reduction."""
        factors = tuple(self.code.splat(factor, total.lanes) for factor in factors)
        if len(factors) == 2 and node.dtype.is_float:
            return factors[0].apply("llvm.intr.fmuladd", factors[1], total)
        element = factors[0] if len(factors) == 1 else factors[0] * factors[1]
        if node.combine in ("maximumf", "minimumf"):
            return self.extreme(node.combine == "maximumf", total, element)
        return total.apply(f"arith.{node.combine}", element)


class _Body:
    """One evaluation of a map's body."""

    def __init__(self, elements: Evaluation, node: Map, index: Sizes, guard: Guard | None) -> None:
        self.elements, self.node, self.index, self.guard = elements, node, index, guard
        self.loops = node.bind(index)
        self.values: dict[Term, Scalar] = {}

    def run(self) -> Scalar:
        for condition, message in self.node.checks:
            self.check(self.value(condition), message)
        return self.value(self.node.result)

    def value(self, term: Term) -> Scalar:
        if term not in self.values:
            self.values[term] = self.evaluate(term)
        return self.values[term]

    def evaluate(self, term: Term) -> Scalar:
        code = self.elements.code
        match term.name:
            case "number":
                return code.constant(term.detail, term.dtype)
            case "size":
                return self.elements.size(symbolic.substitute(term.detail, self.loops))
            case "read":
                source, at = self.node.accesses[term.detail]
                for symbol in sorted(symbolic.symbols_of(*at)):
                    if isinstance(symbol.origin, Term) and symbol not in self.loops:
                        self.loops[symbol] = self.position(self.value(symbol.origin))
                return self.elements.get(source, graph.substitute_all(at, self.loops), self.guard)
        operands = [self.value(operand) for operand in term.operands]
        return self.elements.apply(term.name, term.dtype, operands, term.detail)

    def position(self, value: Scalar) -> Size:
        """A symbol for an index that comes from data."""
        code = self.elements.code
        key = "position", value.value, self.floor
        # Adding 0 makes a new value, so that the symbol's level is the floor and not the old one's.
        return code.place(
            key, [value], lambda: code.symbol(value.astype(code.dtype) + 0), self.floor
        )

    @cached_property
    def floor(self) -> int:
        """A gather stays in the loops along its indexed axes, which may have no steps."""
        code, levels = self.elements.code, []
        for _, at in self.node.accesses:
            pairs = zip(at, self.index, strict=False)
            levels += [
                code.level_of(i) for own, i in pairs if not graph.is_data_independent((own,))
            ]
        return max([code.scopes[-1].floor, *levels])

    def check(self, holds: Scalar, message: ir.Attribute) -> None:
        code = self.elements.code
        mask = code.mask_for(*self.index) if holds.lanes else None

        def build() -> Scalar:
            fails = ~holds if mask is None else ~holds & mask
            with control.when(any_lane(fails) if fails.lanes else fails):
                self.elements.fail(message)
            return fails

        needs = [holds] if mask is None else [holds, mask]
        code.place(("check", holds.value, mask), needs, build, self.floor)
