"""Proofs of inequalities. False means "not proved", never "the opposite holds"."""

from collections.abc import Callable

from pir.symbolic.counterexamples import is_ever_negative
from pir.symbolic.division import divide
from pir.symbolic.expression import (
    Atom,
    Call,
    Expr,
    Size,
    Symbol,
    length_of,
    memoized,
    split_linear,
    terms_of,
)

_TRIVIAL_LENGTH = 4  # of an expression whose search is quicker than trying it on samples
_MAX_LENGTH = 150  # of an expression that is worth a search
_BUDGET = 5000  # for the lengths of all that one search looks at


@memoized
def at_most(small: Size, large: Size) -> bool:
    return small == large or is_nonnegative(large - small)


def differ(a: Size, b: Size) -> bool:
    return a != b and (at_most(a + 1, b) or at_most(b + 1, a))


def is_nonnegative(size: Size) -> bool:
    return size >= 0 if isinstance(size, int) else _prove(size)


@memoized
def _prove(size: Size) -> bool:
    """The search is exponential, so it has a budget, which does not depend on earlier proofs."""
    answers: dict[Size, bool] = {}
    budget = _BUDGET

    def holds(goal: Size) -> bool:
        nonlocal budget
        if isinstance(goal, int):
            return goal >= 0
        if goal not in answers:
            length = length_of(goal)
            budget -= length
            if budget <= 0 or length > _MAX_LENGTH:
                answers[goal] = _has_no_minus(goal)
            elif length > _TRIVIAL_LENGTH and is_ever_negative(goal):
                answers[goal] = False
            else:
                answers[goal] = _by_bounds(goal, holds)
        return answers[goal]

    return _has_no_minus(size) or holds(size)


def _by_bounds(size: Expr, is_nonnegative: Callable[[Size], bool]) -> bool:
    """Replaces the deepest atom by whichever of its bounds makes the size smallest."""
    atom = max(size.atoms, key=lambda atom: (atom.depth, atom.text))
    slope, rest = split_linear(size, atom)
    rising = is_nonnegative(slope)
    if not rising and not is_nonnegative(-slope):
        return False

    def holds_at(bound: Size | None) -> bool:
        return bound is not None and is_nonnegative(slope * bound + rest)

    if isinstance(atom, Symbol):
        return holds_at(atom.low if rising else atom.high)
    assert isinstance(atom, Call)
    if atom.function != "floordiv":
        one_suffices = atom.function == ("max" if rising else "min")
        return (any if one_suffices else all)(map(holds_at, atom.operands))

    dividend, divisor = atom.operands
    if not is_nonnegative(divisor):
        return False
    if is_nonnegative(dividend) and holds_at(0 if rising else dividend):
        return True
    multiple = dividend - (divisor - 1) if rising else dividend  # bounds atom * divisor
    if isinstance(divisor, int):
        return is_nonnegative(slope * multiple + rest * divisor + divisor - 1)
    times, leftover = divide(slope, divisor)
    return leftover == 0 and is_nonnegative(times * multiple + rest)


@memoized
def _has_no_minus(size: Size) -> bool:
    """Whether the size is made only of things that are not negative."""

    def is_plain(atom: Atom) -> bool:
        if isinstance(atom, Symbol):
            return atom.low is not None and _has_no_minus(atom.low)
        assert isinstance(atom, Call)
        return (any if atom.function == "max" else all)(map(_has_no_minus, atom.operands))

    return all(c >= 0 and all(map(is_plain, monomial)) for monomial, c in terms_of(size))
