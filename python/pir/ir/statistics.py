"""What a pass counts while it runs, for `--mlir-pass-statistics`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Counts: TypeAlias = Counter[tuple[str, str]]  # by a statistic's name and description

_counts: ContextVar[Counts | None] = ContextVar("counts", default=None)


def count(name: str, description: str, amount: int = 1) -> None:
    """Adds to a statistic of the running pass. Outside a pass it does nothing."""
    if (counts := _counts.get()) is not None:
        counts[name, description] += amount


@contextmanager
def collecting() -> Iterator[Counts]:
    counts: Counts = Counter()
    token = _counts.set(counts)
    try:
        yield counts
    finally:
        _counts.reset(token)
