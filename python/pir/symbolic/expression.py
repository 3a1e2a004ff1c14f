"""Integer expressions in one canonical form: polynomials over a few kinds of atom.

A constant is always a plain `int`, so static and dynamic sizes go through the same code, and `==`
on two sizes means "provably equal". There is no remainder atom: `a % b` is `a - a // b * b`, which
lets an index that was split into digits recombine by cancellation.

Atoms and expressions are interned, as MLIR's types are: equal ones are the same object. Comparing
and hashing them therefore costs nothing, and arithmetic on them can be memoised.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeAlias

from pir.errors import Error
from pir.symbolic.interning import Interned

# What a `Call` may name. They simplify by arithmetic on `Expr`s, so `functions.py` defines them.
FUNCTIONS: dict[str, Callable[..., Size]] = {}


memoized = lru_cache(maxsize=1 << 12, typed=True)


class Atom(Interned):
    """A factor that polynomial arithmetic cannot look into."""

    text: str
    operands: Sizes = ()
    depth: int  # exceeds that of every atom in its operands and bounds
    length = 1  # how many symbols and calls it has when it is written out
    symbols: frozenset[Symbol]
    expr: Expr

    def __lt__(self, other: Atom) -> bool:
        return self.text < other.text


class Symbol(Atom):
    """An unknown integer between inclusive bounds, which `origin` says how to obtain."""

    low: Size | None
    high: Size | None
    origin: object

    def __new__(
        cls, name: str, low: Size | None = 0, high: Size | None = None, origin: object = None
    ) -> Self:
        # MLIR's values raise an error if they are compared with anything else.
        key = name, low, high, type(origin), origin
        self, is_new = cls.intern(key)
        if is_new:
            self.text, self.low, self.high = name, low, high
            self.depth, self.symbols = _depth_above((low, high)), frozenset([self])
            self.expr = Expr({(self,): 1})
        self.origin = origin  # an equal value may be a new one at an erased one's address
        return self


class Call(Atom):
    """One of `FUNCTIONS`, applied to sizes."""

    function: str

    def __new__(cls, function: str, operands: Iterable[Size]) -> Self:
        key = function, (operands := tuple(operands))
        self, is_new = cls.intern(key)
        if is_new:
            self.function, self.operands = key
            self.text = f"{function}({', '.join(map(str, operands))})"
            self.depth, self.symbols = _depth_above(operands), symbols_of(*operands)
            self.length = 1 + sum(map(length_of, operands))
            self.expr = Expr({(self,): 1})
        return self


class Expr(Interned):
    """A size that is not a constant."""

    __slots__ = ("atom", "atoms", "symbols", "terms")

    terms: dict[Monomial, int]
    atoms: frozenset[Atom]
    symbols: frozenset[Symbol]
    atom: Atom | None  # the one that it consists of, if it is that simple

    def __new__(cls, terms: dict[Monomial, int]) -> Self:
        self, is_new = cls.intern(frozenset(terms.items()))
        if is_new:
            self.terms, self.atoms = terms, frozenset().union(*terms)
            self.symbols = frozenset().union(*[atom.symbols for atom in self.atoms])
            first, *_ = self.atoms
            self.atom = first if terms == {(first,): 1} else None
        return self

    def __add__(self, other: Size) -> Size:
        if not isinstance(other, _SIZES):
            return self._refuse(other)
        return _add(self, other, 1) if other else self

    def __mul__(self, other: Size) -> Size:
        if not isinstance(other, _SIZES):
            return self._refuse(other)
        return self if other == 1 else _multiply(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return _add(self, other, -1) if isinstance(other, _SIZES) else self._refuse(other)

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        if not isinstance(other, _SIZES):
            return self._refuse(other)
        return FUNCTIONS["floordiv"](self, other)

    def __rfloordiv__(self, other: int) -> Size:
        return FUNCTIONS["floordiv"](other, self) if isinstance(other, int) else self._refuse(other)

    def __mod__(self, other: Size) -> Size:
        if not isinstance(other, _SIZES):
            return self._refuse(other)
        return self - self // other * other

    def __rmod__(self, other: int) -> Size:
        return other - other // self * self

    def _refuse(self, other: object) -> Any:
        """Arithmetic that gives no size. A tensor or an array gets its turn at it."""
        return self._not_known() if isinstance(other, int | float | Expr) else NotImplemented

    def _not_known(self) -> NoReturn:
        raise Error(f"the size {self} is not known until the run; pir.ops.assign makes it a tensor")

    __lt__ = __le__ = __gt__ = __ge__ = __truediv__ = __rtruediv__ = __pow__ = __rpow__ = _refuse
    if not TYPE_CHECKING:  # or an `Expr` would pass for an `int`
        __index__ = _not_known

    def __repr__(self) -> str:
        text = ""
        for monomial, coefficient in sorted(self.terms.items(), key=lambda t: (not t[0], t[0])):
            factors = [atom.text for atom in monomial]
            if abs(coefficient) != 1 or not factors:
                factors.insert(0, str(abs(coefficient)))
            text += (" - " if coefficient < 0 else " + ") + " * ".join(factors)
        return text[3:] if text[1] == "+" else "-" + text[3:]


Size: TypeAlias = int | Expr
Sizes: TypeAlias = tuple[Size, ...]
Monomial: TypeAlias = tuple[Atom, ...]
_SIZES = int, Expr


@memoized
def _add(left: Expr, right: Size, sign: int) -> Size:
    terms = dict(left.terms)
    for monomial, coefficient in terms_of(right):
        terms[monomial] = terms.get(monomial, 0) + sign * coefficient
    return from_terms(terms)


@memoized
def _multiply(left: Expr, right: Size) -> Size:
    terms: dict[Monomial, int] = {}
    for second, factor in terms_of(right):
        for first, coefficient in left.terms.items():
            monomial = tuple(sorted(first + second)) if first and second else first or second
            terms[monomial] = terms.get(monomial, 0) + coefficient * factor
    return from_terms(terms)


def from_terms(terms: dict[Monomial, int]) -> Size:
    if 0 in terms.values():
        terms = {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}
    return Expr(terms) if any(terms) else terms.get((), 0)


def terms_of(size: Size) -> Iterable[tuple[Monomial, int]]:
    return size.terms.items() if isinstance(size, Expr) else (((), size),)


def as_atom(size: Size) -> Atom:
    """Of a size that is known to be nothing more, such as a loop's index."""
    assert isinstance(size, Expr) and size.atom is not None
    return size.atom


def atoms_of(*sizes: Size) -> Iterator[Atom]:
    """The outermost atoms of the sizes, in a reproducible order, with repeats."""
    for size in sizes:
        if isinstance(size, Expr):
            yield from sorted(size.atoms)


@memoized
def symbols_of(*sizes: Size) -> frozenset[Symbol]:
    return frozenset().union(*[size.symbols for size in sizes if isinstance(size, Expr)])


@memoized
def length_of(size: Size) -> int:
    """How many symbols and calls it has when it is written out."""
    return sum(atom.length for monomial, _ in terms_of(size) for atom in monomial)


@memoized
def split_linear(size: Size, atom: Atom) -> tuple[Size, Size]:
    """(slope, rest) such that size = slope * atom + rest."""
    slope: dict[Monomial, int] = {}
    rest: dict[Monomial, int] = {}
    for monomial, coefficient in terms_of(size):
        if atom in monomial:
            at = monomial.index(atom)
            slope[monomial[:at] + monomial[at + 1 :]] = coefficient
        else:
            rest[monomial] = coefficient
    return from_terms(slope), from_terms(rest)


def _depth_above(sizes: Iterable[Size | None]) -> int:
    depths = (atom.depth for size in sizes if isinstance(size, Expr) for atom in size.atoms)
    return 1 + max(depths, default=0)
