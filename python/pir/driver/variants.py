"""Joins the artifacts of several CPUs into one, which stores each weight only once if it can.

CPUs differ in the width of their panels, so few packed weights are equal. But they hold the same
matrix, and the runtime can cut that into other panels while it loads. Weights are matched by their
values alone, so nothing here depends on how they came to be.
"""

import dataclasses
import hashlib
from collections.abc import Hashable, Sequence

import numpy as np

from pir.runtime.artifact import Artifact, Fallback, Repacked, Variant


def joined(artifacts: Sequence[Artifact]) -> Artifact:
    """They come from one program. The first machine's best one keeps its weights as they are."""
    best, *others = _best_first(artifacts)
    if not others:
        return best
    store = _Store(best.weights)
    fallbacks = tuple(
        Fallback(
            **{field.name: getattr(other, field.name) for field in dataclasses.fields(Variant)},
            weights=tuple(map(store.use, other.weights)),
        )
        for other in others
    )
    added = tuple(store.weights[len(best.weights) :])
    return dataclasses.replace(best, fallbacks=fallbacks, fallback_weights=added)


def _best_first(artifacts: Sequence[Artifact]) -> list[Artifact]:
    """CPUs whose code turns out to need the same instructions share the first one's."""
    machines = [artifact.machine for artifact in artifacts]
    distinct: dict[str, Artifact] = {}
    for artifact in artifacts:
        distinct.setdefault(artifact.cpu, artifact)
    return sorted(
        distinct.values(), key=lambda x: (machines.index(x.machine), -len(x.cpu_features))
    )


class _Store:
    def __init__(self, weights: Sequence[np.ndarray]) -> None:
        self.weights = list(weights)
        self._positions = {_identity(weight): i for i, weight in enumerate(weights)}

    def use(self, weight: np.ndarray) -> int | Repacked:
        position = self._positions.setdefault(_identity(weight), len(self.weights))
        if position == len(self.weights):
            self.weights.append(weight.copy())  # which frees the block that holds the others
        if _panels(self.weights[position]) == _panels(weight):
            return position
        return Repacked(position, *_panels(weight))


def _panels(weight: np.ndarray) -> tuple[int, int]:
    """How many, and how wide. What cannot be in panels counts as one."""
    return (weight.shape[0], weight.shape[-1]) if _may_be_packed(weight) else (1, weight.size)


def _may_be_packed(weight: np.ndarray) -> bool:
    return weight.ndim >= 2 and weight.size > 0


def _identity(weight: np.ndarray) -> Hashable:
    """The same for weights that hold one matrix, but for the columns of zeros at its end."""
    if not _may_be_packed(weight):
        return weight.dtype, hashlib.sha256(weight.tobytes()).digest()
    count, width = _panels(weight)
    panels = np.ascontiguousarray(weight).reshape(count, -1, width).view(np.uint8)
    matrix = panels.transpose(1, 0, 2).reshape(panels.shape[1], -1)
    used = np.flatnonzero(matrix.any(axis=0)).max(initial=-1) + 1
    return weight.dtype, len(matrix), hashlib.sha256(matrix[:, :used].tobytes()).digest()
