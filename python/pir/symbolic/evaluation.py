"""Computing a size: with the arithmetic of another type, from other sizes, or as a number."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, TypeVar

from pir.errors import Error
from pir.symbolic.expression import FUNCTIONS, Atom, Call, Size, memoized, terms_of

T = TypeVar("T")


def evaluate(size: Size, of_atom: Callable[[Atom], T], of_int: Callable[[int], T]) -> T:
    """Computes the polynomial with the `+` and `*` of another type."""
    terms = []
    for monomial, coefficient in sorted(terms_of(size)):
        factors = [of_atom(atom) for atom in monomial]
        if coefficient != 1 or not factors:
            factors.append(of_int(coefficient))
        terms.append(reduce(operator.mul, factors))
    return reduce(operator.add, terms)


def substitute(size: Size, values: Mapping[Any, Size]) -> Size:
    """Replaces atoms, at any depth, and simplifies."""
    if isinstance(size, int):
        return size
    if size.atom:
        return _substitute_atom(size.atom, values)
    return _with_atoms(size, tuple([(a, _substitute_atom(a, values)) for a in size.atoms]))


def _substitute_atom(atom: Atom, values: Mapping[Any, Size]) -> Size:
    if atom in values:
        return values[atom]
    if isinstance(atom, Call):
        return FUNCTIONS[atom.function](*[substitute(size, values) for size in atom.operands])
    return atom.expr


@memoized
def _with_atoms(size: Size, values: tuple[tuple[Atom, Size], ...]) -> Size:
    return evaluate(size, dict(values).__getitem__, int)


class NotStatic(Error):
    """Something had to be known at compile time, and is not."""


def static(size: Size, what: str = "a size") -> int:
    if not isinstance(size, int):
        raise NotStatic(f"{what} must be known at compile time")
    return size
