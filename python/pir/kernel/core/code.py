"""Emits loops and index arithmetic, with every value once and in the outermost loop possible.

Indices are symbolic. One that holds a lane symbol stands for a whole vector of positions.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from mlir import ir

from pir import symbolic
from pir.ir import control, dtypes, scalar
from pir.ir.memo import parse_attribute
from pir.ir.scalar import Scalar, create
from pir.symbolic import Atom, Call, Expr, Size, Symbol

T = TypeVar("T")
Carried = list[Scalar]


@dataclass(frozen=True)
class Lanes:
    """The origin of a symbol that differs from lane to lane."""

    width: int


@dataclass(frozen=True)
class LaneNumbers(Lanes):
    """The origin of the symbol that is 0, 1, 2, ... across a vector."""

    active: Size | None = None  # how many are in use, if not all


@dataclass(eq=False)
class Scope:
    operation: ir.Operation | None = None  # None if it shares its parent's block
    floor: int = 0  # the outermost level to which a load may move
    mask: Scalar | None = None  # the lanes for which a condition holds


@dataclass
class Range:
    """Assign to `carried` in the body. After the loop it holds the results."""

    index: Size
    carried: Carried = field(default_factory=list)


class Code:
    """The state of one function: the loops and branches that are open, and the values in each.

    A level counts the scopes around a value. Level 0 is the function's own.
    """

    def __init__(self, dtype: dtypes.DType = dtypes.int64) -> None:
        self.dtype = dtype  # of indices
        self.scopes = [Scope()]
        self._levels: dict[ir.Value, int] = {}
        self._placed: dict[object, tuple[Scope, int, Any]] = {}
        self._symbols: dict[Atom, Scalar] = {}
        self._symbol_levels: dict[Atom, int] = {}
        self._serial = itertools.count()

    @property
    def level(self) -> int:
        return len(self.scopes) - 1

    def level_of(self, thing: Scalar | ir.Value | Size) -> int:
        """The outermost level at which it is available."""
        if isinstance(thing, Scalar):
            thing = thing.value
        elif isinstance(thing, Expr):
            return max(map(self._symbol_levels.__getitem__, thing.symbols))
        elif isinstance(thing, int):
            return 0
        return self._levels.get(thing, len(self.scopes) - 1)

    def recall(self, key: object) -> Any:
        """What was remembered under the key, if its scope is still open."""
        if found := self._placed.get(key):
            scope, level, value = found
            if level < len(self.scopes) and self.scopes[level] is scope:
                return value
        return None

    def remember(self, key: object, value: T, level: int | None = None) -> T:
        level = self.level if level is None else level
        self._placed[key] = self.scopes[level], level, value
        self._levels.setdefault(value.value if isinstance(value, Scalar) else value, level)
        return value

    def place(self, key: object, needs: Iterable[Any], build: Callable[[], T], floor: int = 0) -> T:
        """Builds a value just inside the innermost scope of what it needs, unless it is there."""
        if (found := self.recall(key)) is not None:
            return found
        level = max([floor, *map(self.level_of, needs)])
        if level == len(self.scopes) - 1:
            return self.remember(key, build(), level)
        anchor = next((s.operation for s in self.scopes[level + 1 :] if s.operation), None)
        scopes, self.scopes = self.scopes, self.scopes[: level + 1]
        if anchor is None:
            value = build()
        else:
            with ir.InsertionPoint(anchor):
                value = build()
        self.scopes = scopes
        return self.remember(key, value, level)

    @contextmanager
    def scope(self, operation: ir.Operation | None = None, **changes: Any) -> Iterator[None]:
        self.scopes.append(replace(self.scopes[-1], operation=operation, **changes))
        yield
        self.scopes.pop()

    def symbol(self, value: Scalar, low: Size | None = 0, high: Size | None = None) -> Expr:
        """Names an index that has been computed."""
        symbol = Symbol(f"v{next(self._serial)}", low, high, value.lanes and Lanes(value.lanes))
        return self.bind(symbol, value)

    def bind(self, symbol: Atom, value: Scalar) -> Expr:
        self._symbols[symbol] = value
        self._symbol_levels[symbol] = self._levels.setdefault(value.value, self.level)
        return symbol.expr

    def name(self, size: Size, low: Size | None = 0, high: Size | None = None) -> Size:
        """Hides an expression behind a symbol, which keeps those that use it small."""
        return size if isinstance(size, int) else self.symbol(self.integer(size), low, high)

    def lane(self, width: int, active: Size | None = None) -> Size:
        """0, 1, 2, ... across a vector."""
        if width == 1:
            return 0
        active = None if active == width else active
        last = (width if active is None else active) - 1
        symbol = Symbol(f"lane{width}", 0, last, LaneNumbers(width, active))
        if symbol not in self._symbols:
            self.bind(symbol, self.steps(width, self.dtype))
        return symbol.expr

    def steps(self, width: int, dtype: dtypes.DType, step: int = 1) -> Scalar:
        """The vector 0, step, 2 * step, ..."""

        def build() -> Scalar:
            type = scalar.type_of(dtype, width)
            numbers = np.arange(width, dtype=dtype.numpy) * step
            elements = ir.DenseElementsAttr.get(numbers, type=type)
            return Scalar(scalar.create("arith.constant", type, value=elements), dtype, width)

        return self.place(("steps", width, dtype, step), (), build)

    def constant(self, number: float, dtype: dtypes.DType, lanes: int | None = None) -> Scalar:
        key = "constant", repr(number), dtype, lanes
        return self.place(key, (), lambda: scalar.constant(number, dtype, lanes))

    def splat(self, value: Scalar, lanes: int | None) -> Scalar:
        if lanes is None or value.lanes is not None:
            return value
        return self.place(("splat", value.value, lanes), [value], lambda: value.splat(lanes))

    def integer(self, size: Size) -> Scalar:
        """An index, or a vector of them."""
        if isinstance(size, int):
            return self.constant(size, self.dtype)
        if isinstance(atom := size.atom, Symbol):
            return self._symbols[atom]
        if (found := self.recall(size)) is not None:
            return found
        lanes = width_of(size)

        def operand(part: Size) -> Scalar:
            return self.splat(self.integer(part), lanes)

        if isinstance(atom, Call):
            parts = {part: operand(part) for part in atom.operands}
            build = partial(scalar.compute_call, atom, parts.__getitem__)
            return self.place(size, parts.values(), build)
        first, second, is_sum = self._split(size)
        a, b = operand(first), operand(second)
        return self.place(size, (a, b), lambda: a + b if is_sum else a * b)

    def _split(self, size: Expr) -> tuple[Size, Size, bool]:
        """As a sum or a product of two parts, the first of which changes less often."""
        if len(size.terms) > 1:
            outer, _ = self.split_by_level(size)
            if outer == 0:
                outer = symbolic.from_terms(dict([min(size.terms.items())]))
            return outer, size - outer, True
        (monomial,) = size.terms
        last = max(monomial, key=lambda atom: self.level_of(atom.expr))
        return symbolic.split_linear(size, last)[0], last.expr, False

    def split_by_level(self, size: Size, level: int | None = None) -> tuple[Size, Size]:
        """The terms from further out than a level, by default the innermost, and the others."""
        level = self.level_of(size) if level is None else level
        outer = {
            monomial: coefficient
            for monomial, coefficient in symbolic.terms_of(size)
            if all(self.level_of(atom.expr) < level for atom in monomial)
        }
        return (part := symbolic.from_terms(outer)), size - part

    def not_negative(self, sizes: Sequence[Size]) -> Scalar:
        """Whether all are, as a flag or a mask."""
        *others, last = sorted(sizes, key=self.level_of)
        flag = self._not_negative(last)
        return self.both(self.not_negative(others), flag) if others else flag

    def _not_negative(self, size: Size) -> Scalar:
        lane = lane_in(size)
        slope, base = symbolic.split_linear(size, lane) if lane else (None, 0)
        if not isinstance(slope, int) or abs(slope) > 1 << 20 or width_of(base):
            value = self.integer(size)
            return self.place(("sign", size), [value], lambda: value >= 0)
        # In 32 bits, where the comparison is one instruction.
        limit = self.integer(symbolic.minimum(symbolic.maximum(-base, -(1 << 30)), 1 << 30))
        steps = self.steps(width_of(size) or 1, dtypes.int32, slope)
        return self.place(
            ("sign", size), [limit], lambda: steps >= limit.astype(dtypes.int32).splat(steps.lanes)
        )

    def both(self, a: Scalar | None, b: Scalar) -> Scalar:
        if a is None:
            return b
        first, second = self.splat(a, b.lanes), self.splat(b, a.lanes)
        return self.place(("both", a.value, b.value), (first, second), lambda: first & second)

    def mask_for(self, *sizes: Size) -> Scalar | None:
        """The lanes of an index that may be touched, if those are not all."""
        mask, lane = self.scopes[-1].mask, lane_in(*sizes)
        numbers = lane.origin if lane else None
        if isinstance(numbers, LaneNumbers) and numbers.active is not None:
            in_use = self._not_negative(numbers.active - 1 - self.lane(numbers.width))
            return self.both(mask, in_use)
        return mask

    @contextmanager
    def range(
        self, start: Size, stop: Size, carried: Sequence[Scalar] = (), unroll: int = 1
    ) -> Iterator[Range]:
        if stop - start == 1:
            with self.scope():
                yield Range(start, list(carried))
            return
        first, end, step = map(self.integer, (start, stop, 1))
        with control.loop(first, end, step, carried) as loop:
            if unroll > 1:
                annotation = f"#llvm.loop_annotation<unroll = <count = {unroll} : i32>>"
                loop.operation.attributes["loop_annotation"] = parse_attribute(annotation)
            with self.scope(loop.operation):
                state = Range(self.symbol(loop.index, start, stop - 1), loop.carried)
                yield state
            loop.carried = state.carried
        state.carried = loop.carried

    @contextmanager
    def if_nonnegative(self, size: Size) -> Iterator[None]:
        if symbolic.is_nonnegative(size):
            yield
            return
        with (
            control.when(self.not_negative([size])) as branch,
            self.scope(branch, floor=self.level + 1),
        ):
            yield

    def choose(self, flag: Scalar, like: Scalar, *branches: Callable[[], Scalar]) -> Scalar:
        """One of two values, of which only the chosen one is computed."""
        operation = ir.Operation.create("scf.if", [like.value.type], [flag.value], regions=2)
        for region, branch in zip(operation.regions, branches, strict=True):
            with (
                ir.InsertionPoint(region.blocks.append()),
                self.scope(operation, floor=self.level + 1),
            ):
                ir.Operation.create("scf.yield", [], [self.splat(branch(), like.lanes).value])
        return Scalar(operation.result, like.dtype, like.lanes)


@symbolic.memoized
def lane_in(*sizes: Size) -> Symbol | None:
    return next((s for s in symbolic.symbols_of(*sizes) if isinstance(s.origin, LaneNumbers)), None)


@symbolic.memoized
def width_of(*sizes: Size) -> int | None:
    """The vector width if any size varies from lane to lane, otherwise None."""
    for size in sizes:
        for symbol in () if isinstance(size, int) else size.symbols:
            if isinstance(symbol.origin, Lanes):
                return symbol.origin.width
    return None


def first_lane(size: Size) -> Size:
    return symbolic.substitute(size, {lane: 0}) if (lane := lane_in(size)) else size


def any_lane(mask: Scalar) -> Scalar:
    kind = parse_attribute("#vector.kind<or>")
    return Scalar.of(create("vector.reduction", dtypes.bool_.type, [mask.value], kind=kind))
