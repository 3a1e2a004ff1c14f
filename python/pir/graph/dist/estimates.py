"""Numbers in place of symbolic sizes, for weighing costs. No answer depends on them."""

from collections.abc import Mapping
from functools import lru_cache

from pir import symbolic
from pir.symbolic import Size, Sizes

ASSUMED_SIZE = 16  # of a size that only the run knows


def assumed_shape(shape: Sizes, named: Mapping[str, int] | None = None) -> tuple[int, ...]:
    """The shape as numbers: the given values for named input sizes, and a guess for the others."""
    given = tuple(named.items()) if named else ()
    return tuple(size if isinstance(size, int) else _assumed(size, given) for size in shape)


@lru_cache(maxsize=1 << 12)
def _assumed(size: Size, given: tuple[tuple[str, int], ...]) -> int:
    named = dict(given)
    values = {symbol: named.get(symbol.text, ASSUMED_SIZE) for symbol in symbolic.symbols_of(size)}
    least = 0 if named else 1  # a mere guess must not make a tensor empty, and so free to move
    return max(symbolic.static(symbolic.substitute(size, values)), least)
