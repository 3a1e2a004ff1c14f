"""The functions on sizes that are not polynomial. Each simplifies before it makes an atom."""

import math
from collections.abc import Callable, Iterable

from pir.symbolic.bounds import at_most, differ, is_nonnegative
from pir.symbolic.division import divide
from pir.symbolic.expression import FUNCTIONS, Call, Expr, Size, from_terms, memoized, terms_of


def floordiv(dividend: Size, divisor: Size) -> Size:
    """Rounds down. A zero divisor gives an arbitrary result: only empty tensors lead to one."""
    if divisor == 0:
        return 0
    if isinstance(dividend, int) and isinstance(divisor, int):
        return dividend // divisor
    return dividend if divisor == 1 else _floordiv(dividend, divisor)


def ceildiv(dividend: Size, divisor: Size) -> Size:
    return floordiv(dividend + divisor - 1, divisor)


@memoized
def minimum(*sizes: Size) -> Size:
    return _extreme("min", sizes, at_most)


@memoized
def maximum(*sizes: Size) -> Size:
    return _extreme("max", sizes, lambda a, b: at_most(b, a))


@memoized
def broadcast(*sizes: Size) -> Size:
    """The size that these broadcast to, given that they do."""
    distinct = [size for size in _flatten("broadcast", sizes) if size != 1]
    if decisive := list(filter(_is_never_one, distinct)):
        return min(decisive, key=lambda size: isinstance(size, Expr))
    return _call("broadcast", distinct) if distinct else 1


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


FUNCTIONS.update(floordiv=floordiv, min=minimum, max=maximum, broadcast=broadcast)


@memoized
def _floordiv(dividend: Size, divisor: Size) -> Size:
    if isinstance(divisor, int) and divisor < 0:
        return floordiv(-dividend, -divisor)
    quotient, rest = divide(dividend, divisor)
    if rest == 0 or (is_nonnegative(rest) and at_most(rest + 1, divisor)):
        return quotient
    if isinstance(divisor, int):
        return quotient + _by_constant(rest, divisor)
    if len(divisor.terms) > 1:  # long division would only scatter the dividend
        quotient, rest = 0, dividend
    return quotient + Call("floordiv", (rest, divisor)).expr


@memoized
def _is_never_one(size: Size) -> bool:
    return differ(size, 1) or math.gcd(*(c for _, c in terms_of(size))) > 1


def _by_constant(dividend: Size, divisor: int) -> Size:
    if isinstance(dividend, int):
        return dividend // divisor
    if carry := dividend.terms.get((), 0) // divisor:
        return carry + floordiv(dividend - carry * divisor, divisor)
    for factor in sorted({math.gcd(c, divisor) for c in dividend.terms.values()} - {1}):
        high, low = divide(dividend, factor)
        if is_nonnegative(low) and at_most(low, factor - 1):
            return floordiv(high, divisor // factor)
    outer = from_terms({monomial: c for monomial, c in dividend.terms.items() if monomial})
    inner = outer.atom if isinstance(outer, Expr) else None
    if isinstance(inner, Call) and inner.function == "floordiv":
        numerator, denominator = inner.operands
        if isinstance(denominator, int):
            return floordiv(numerator + (dividend - outer) * denominator, denominator * divisor)
    return Call("floordiv", (dividend, divisor)).expr


def _extreme(function: str, sizes: Iterable[Size], beats: Callable[[Size, Size], bool]) -> Size:
    kept: list[Size] = []
    for size in _flatten(function, sizes):
        if not any(beats(other, size) for other in kept):
            kept = [other for other in kept if not beats(size, other)] + [size]
    return _call(function, kept)


def _flatten(function: str, sizes: Iterable[Size]) -> list[Size]:
    flat: list[Size] = []
    for size in sizes:
        atom = size.atom if isinstance(size, Expr) else None
        flat += atom.operands if isinstance(atom, Call) and atom.function == function else [size]
    return list(dict.fromkeys(flat))


def _call(function: str, operands: list[Size]) -> Size:
    return operands[0] if len(operands) == 1 else Call(function, sorted(operands, key=str)).expr
