"""`ProcessMesh`: ranks on a grid."""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pir.errors import Error

MAX_RANKS, MAX_AXES = 1 << 20, 8  # as in Dist.cpp


class ProcessMesh:
    """`ProcessMesh([[0, 1], [2, 3]], dim_names=["dp", "mp"])`: MPI ranks, as a nested list."""

    def __init__(self, mesh: Any, dim_names: Sequence[str] | None = None) -> None:
        self._ranks = _checked_ranks(mesh)
        self._names = _checked_names(dim_names, self._ranks.ndim)
        # Meshes are compared for every op, which must not take longer as they grow.
        described = repr((self._ranks.shape, self._names)).encode() + self._ranks.tobytes()
        self.digest = hashlib.sha256(described).hexdigest()

    @property
    def mesh(self) -> np.ndarray:
        return self._ranks

    @property
    def shape(self) -> list[int]:
        return list(self._ranks.shape)

    @property
    def process_ids(self) -> list[int]:
        return self._ranks.ravel().tolist()

    @property
    def dim_names(self) -> list[str]:
        return list(self._names)

    @property
    def ndim(self) -> int:
        return self._ranks.ndim

    @property
    def size(self) -> int:
        return self._ranks.size

    def get_dim_size(self, dim: str | int) -> int:
        return self.shape[self._axis(dim)]

    def get_mesh_with_dim(self, dim_name: str, index: int | None = None) -> ProcessMesh:
        """The mesh with this axis first or, given an index, its sub-mesh there."""
        axis = self._axis(dim_name)
        names = [self._names[axis], *self._names[:axis], *self._names[axis + 1 :]]
        moved = ProcessMesh(np.moveaxis(self._ranks, axis, 0), names)
        return moved if index is None else moved[index]

    def contains(self, process_id: int) -> bool:
        return process_id in self.process_ids

    def coordinates(self, process_id: int) -> tuple[int, ...] | None:
        found = np.argwhere(self._ranks == process_id)
        return tuple(found[0].tolist()) if len(found) else None

    def __getitem__(self, index: int | slice | tuple[int | slice, ...]) -> ProcessMesh:
        indices = index if isinstance(index, tuple) else (index,)
        try:
            indices = tuple(i if isinstance(i, slice) else operator.index(i) for i in indices)
            part = self._ranks[indices]
        except (IndexError, TypeError, ValueError):
            raise Error(f"{self} has no part {index!r}") from None
        dropped = {axis for axis, i in enumerate(indices) if not isinstance(i, slice)}
        names = [name for axis, name in enumerate(self._names) if axis not in dropped]
        return ProcessMesh(np.atleast_1d(part), names or None)

    def __iter__(self) -> Iterator[ProcessMesh]:
        return (self[index] for index in range(self.shape[0]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProcessMesh) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        ranks = " ".join(np.array2string(self._ranks, separator=", ", threshold=16).split())
        return f"ProcessMesh({ranks}, dim_names={self.dim_names})"

    def _axis(self, dim: str | int) -> int:
        if dim in self._names:
            return self._names.index(dim)
        if isinstance(dim, int) and -self.ndim <= dim < self.ndim:
            return dim % self.ndim
        raise Error(f"{self} has no axis {dim!r}")


def check_mesh(mesh: object) -> None:
    if not isinstance(mesh, ProcessMesh):
        raise Error(f"expected a ProcessMesh, not {mesh!r:.80}")


def _checked_ranks(mesh: Any) -> np.ndarray:
    try:
        ranks = np.array(mesh)
    except (TypeError, ValueError):
        raise Error("a mesh needs rows of equal lengths") from None
    if not ranks.size or not ranks.ndim or ranks.dtype.kind not in "iu":
        raise Error(f"a mesh is a nested list of ranks, not {mesh!r:.80}")
    if ranks.ndim > MAX_AXES:
        raise Error(f"a mesh has at most {MAX_AXES} axes")
    ids, counts = np.unique(ranks, return_counts=True)
    for extreme in (ids[0], ids[-1]):
        if not 0 <= extreme < MAX_RANKS:
            raise Error(f"the process id {extreme} is not in [0, {MAX_RANKS})")
    if counts.max() > 1:
        raise Error(f"the process id {ids[counts.argmax()]} is in the mesh twice")
    ranks = np.ascontiguousarray(ranks, np.int64)
    ranks.flags.writeable = False
    return ranks


def _checked_names(names: Any, count: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"d{axis}" for axis in range(count))
    is_list = isinstance(names, list | tuple)
    is_text = is_list and all(isinstance(name, str) and name.isprintable() for name in names)
    if not is_text or not len(names) == len(set(names)) == count:
        raise Error(f"a mesh needs a distinct name for each of its {count} axes, not {names!r}")
    return tuple(names)
