"""Objects of which there is one for each key, for as long as something uses it."""

import weakref
from typing import Any, Self

# By the key's hash alone. A key leads back to its object, so holding keys would keep all alive.
_table: dict[int, list[weakref.ref[Any]]] = {}
_LEAST_SWEPT = 1 << 15
_next_sweep = _LEAST_SWEPT


class Interned:
    __slots__ = ("__weakref__", "_key")
    _key: object

    @classmethod
    def intern(cls, key: object) -> tuple[Self, bool]:
        """Also tells whether the object is new, and so still needs its attributes."""
        if len(_table) > _next_sweep:
            _sweep()
        bucket = _table.setdefault(hash(key), [])
        for reference in bucket:
            if (found := reference()) is not None and found._key == key:
                return found, False
        new = object.__new__(cls)
        new._key = key
        if bucket:
            bucket[:] = [each for each in bucket if each() is not None]
        bucket.append(weakref.ref(new))
        return new, True


def _sweep() -> None:
    global _next_sweep
    for number in [n for n, bucket in _table.items() if all(each() is None for each in bucket)]:
        del _table[number]
    _next_sweep = max(2 * len(_table), _LEAST_SWEPT)
