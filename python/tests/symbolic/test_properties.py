"""Every simplification and proof, against Python's own integers on random expressions."""

import contextlib
import gc
import itertools
import operator
import random
import weakref
from typing import NamedTuple

import numpy as np
import pytest

import pir
from pir import symbolic
from pir.symbolic import Call, Symbol
from pir.symbolic.counterexamples import is_ever_negative
from pir.symbolic.division import divide

# A size, an index below it, another size, a bounded number and a signed one.
N = Symbol("s0")
SYMBOLS = (N, Symbol("s1", 0, N.expr - 1), Symbol("s2", 1), Symbol("s3", -2, 5), Symbol("s4", None))
POINTS = [
    dict(zip(SYMBOLS, values, strict=True))
    for n in (1, 2, 3, 8, 31)
    for values in itertools.product(
        [n], {0, n // 2, n - 1}, (1, 2, 7), (-2, 0, 1, 5), (-9, -1, 0, 1, 12)
    )
]


def broadcast(*sizes):
    """Undefined, like a division by zero, unless the sizes do broadcast."""
    others = set(sizes) - {1}
    if len(others) > 1 or min(sizes) < 0:
        raise ArithmeticError
    return others.pop() if others else 1


ON_INTEGERS = {"floordiv": operator.floordiv, "min": min, "max": max, "broadcast": broadcast}
# Each on sizes, and on integers.
OPERATIONS = [
    *[(each, each) for each in (operator.add, operator.sub, operator.mul)] * 2,
    *[(symbolic.floordiv, operator.floordiv)] * 3,
    (lambda a, b: a - symbolic.floordiv(a, b) * b, operator.mod),
    (symbolic.minimum, min),
    (symbolic.maximum, max),
    (symbolic.broadcast, broadcast),
]


class Sample(NamedTuple):
    size: symbolic.Size
    values: dict[int, int]  # by position in POINTS, where it is defined
    recipe: str


def draw(rng, depth):
    if depth == 0 or rng.random() < 0.1:
        if rng.random() < 0.4:
            number = rng.choice([-3, -1, 0, 1, 2, 2, 3, 4, 6, 8])
            return Sample(number, dict.fromkeys(range(len(POINTS)), number), str(number))
        symbol = rng.choice(SYMBOLS)
        return Sample(symbol.expr, {i: at[symbol] for i, at in enumerate(POINTS)}, symbol.text)
    on_sizes, on_integers = rng.choice(OPERATIONS)
    a, b = draw(rng, depth - 1), draw(rng, rng.randrange(depth))
    values = {}
    for i in a.values.keys() & b.values.keys():
        with contextlib.suppress(ArithmeticError):
            values[i] = on_integers(a.values[i], b.values[i])
    recipe = f"{on_integers.__name__}({a.recipe}, {b.recipe})"
    return Sample(on_sizes(a.size, b.size), values, recipe)


def value_at(size, point):
    def of_atom(atom):
        if isinstance(atom, Call):
            return ON_INTEGERS[atom.function](*(value_at(each, point) for each in atom.operands))
        return point[atom]

    return symbolic.evaluate(size, of_atom, int)


@pytest.fixture(scope="module", params=range(3))
def samples(request):
    rng = random.Random(request.param)
    return [draw(rng, rng.randint(1, 4)) for _ in range(700)]


def some_points(sample):
    chosen = random.Random(0).sample(sorted(sample.values), min(12, len(sample.values)))
    return [(POINTS[i], sample.values[i]) for i in chosen]


def test_simplifying_keeps_the_value(samples):
    for sample in samples:
        for point, expected in some_points(sample):
            assert value_at(sample.size, point) == expected, sample.recipe


def test_substituting_numbers_gives_the_value(samples):
    for sample in samples:
        for point, expected in some_points(sample)[:3]:
            assert symbolic.substitute(sample.size, point) == expected, sample.recipe


def test_printed_sizes_read_back(samples):
    operands = tuple(symbol.expr for symbol in SYMBOLS)
    for sample in samples:
        parsed = symbolic.parse(str(sample.size), operands)
        for point, expected in some_points(sample)[:3]:
            assert value_at(parsed, point) == expected, sample.recipe


def test_proofs_hold_everywhere(samples):
    proofs = 0
    for a, b in itertools.pairwise(samples):
        gaps = {b.values[i] - a.values[i] for i in a.values.keys() & b.values.keys()}
        # Nothing just past the true extremes may be proved.
        if gaps:
            assert not symbolic.at_most(a.size + min(gaps) + 1, b.size), (a.recipe, b.recipe)
            assert not symbolic.at_most(b.size, a.size + max(gaps) - 1), (a.recipe, b.recipe)
            assert not symbolic.differ(a.size + min(gaps), b.size), (a.recipe, b.recipe)
        if a.values:
            least, most = min(a.values.values()), max(a.values.values())
            assert not symbolic.is_nonnegative(a.size - least - 1), a.recipe
            assert not symbolic.is_nonnegative(most - 1 - a.size), a.recipe
            proofs += not isinstance(a.size, int) and symbolic.at_most(least, a.size)
    assert proofs > 100


def test_counterexamples_respect_the_bounds(samples):
    n, i, m, small, signed = (symbol.expr for symbol in SYMBOLS)
    holding = [n - 1 - i, m - 1, small + 2, 5 - small, signed * signed, (2**60 * n) % 7]
    assert not any(map(is_ever_negative, holding))
    assert all(map(is_ever_negative, [n - 2 - i, m - 2, small + 1, 4 - small, signed, -signed]))
    assert not any(is_ever_negative(symbolic.maximum(each.size, 0)) for each in samples)


def test_long_division_and_splitting_recombine(samples):
    for a, b in itertools.pairwise(sample.size for sample in samples):
        if b != 0:
            quotient, remainder = divide(a, b)
            assert quotient * b + remainder == a
        for atom in symbolic.atoms_of(a):
            slope, rest = symbolic.split_linear(a, atom)
            assert slope * atom.expr + rest == a


def test_positions_agree_with_numpy():
    rng = random.Random(0)
    for _ in range(200):
        shape = [rng.choice([1, 2, 3, N.expr, SYMBOLS[2].expr]) for _ in range(rng.randint(1, 4))]
        position = Symbol("p", 0, symbolic.product(shape) - 1)
        digits = symbolic.delinearize(position.expr, shape)
        assert symbolic.linearize(digits, shape) == position.expr
        point = rng.choice(POINTS)
        sizes = [value_at(size, point) for size in shape]
        point = point | {position: rng.randrange(np.prod(sizes))}
        found = tuple(value_at(digit, point) for digit in digits)
        assert found == np.unravel_index(point[position], sizes)


def test_what_kernels_rely_on_is_found():
    n, i, m = (symbol.expr for symbol in SYMBOLS[:3])
    row = Symbol("row", 0, m - 1).expr
    assert symbolic.delinearize(row * n + i, (m, n)) == (row, i)
    assert n // 2 // 4 == n // 8
    assert symbolic.ceildiv(4 * n, 2) == 2 * n
    assert symbolic.minimum(i, n) == i
    assert symbolic.broadcast(1, n, n) == n
    assert symbolic.at_most(n // 8 * 8, n) and symbolic.at_most(n, symbolic.ceildiv(n, 8) * 8)


@pytest.mark.parametrize(
    "text",
    ["", "s1", "s0 +", "s0 ** 2", "1.5", "min(s0)", "open('x')", "(" * 999, "-" * 9999 + "1"],
    ids=lambda text: text[:12],
)
def test_other_text_is_refused(text):
    with pytest.raises(pir.Error, match="size expression"):
        symbolic.parse(text, (N.expr,))


def test_interned_sizes_are_freed_with_their_last_user():
    class Origin:
        pass

    origin = Origin()
    origin.size = Symbol("held", origin=origin).expr  # as a tensor holds its own sizes
    assert Symbol("held", origin=origin).expr is origin.size
    alive = weakref.ref(origin)
    del origin
    gc.collect()
    assert alive() is None
