"""The cheapest steps from one sharding of a tensor to another."""

import heapq
import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pir import symbolic
from pir.graph.dist.blocks import local_shape
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.placements import REPLICATE, Partial, Replicate, Shard, Sharding, are_compatible

_COLLECTIVES = {
    (Shard, Replicate): "all_gather",
    (Shard, Shard): "all_to_all",
    (Partial, Replicate): "all_reduce",
    (Partial, Shard): "reduce_scatter",
}


class Step(NamedTuple):
    """Changes the placement along some axes of the mesh or, with no axes, the mesh."""

    before: Sharding
    after: Sharding
    axes: tuple[int, ...]

    @property
    def collective(self) -> str | None:
        """The collective that the step needs. None if each rank already has its new block."""
        if not self.axes:
            is_there = self.before.is_replicated and _includes(self.before.mesh, self.after.mesh)
            return None if is_there else "send"
        old, new = (type(each.placements[self.axes[0]]) for each in (self.before, self.after))
        return _COLLECTIVES.get((old, new)) if self.ranks > 1 else None

    @property
    def ranks(self) -> int:
        return math.prod(self.before.mesh.shape[axis] for axis in self.axes)

    def traffic(self, shape: tuple[int, ...]) -> float:
        if (collective := self.collective) is None:
            return 0
        return traffic(collective, _local_elements(shape, self.before), self.ranks)


def traffic(collective: str, operand: float, ranks: int) -> float:
    """The elements that each rank of a group sends, by the best algorithm for the collective."""
    match collective:
        case "send":
            return operand
        case "all_gather":
            return operand * (ranks - 1)
    return operand * (ranks - 1) / ranks * (2 if collective == "all_reduce" else 1)


def cost(shape: tuple[int, ...], source: Sharding | None, target: Sharding) -> float:
    """The elements that a rank sends to reshard a tensor.

    A `source` of None is whole on every rank.
    """
    return 0 if source is None or source == target else _cost(shape, source, target)


@lru_cache(maxsize=1 << 14)
def _cost(shape: tuple[int, ...], source: Sharding, target: Sharding) -> float:
    return sum(step.traffic(shape) for step in route(shape, source, target))


def arrival(source: Sharding, mesh: ProcessMesh) -> Sharding:
    """A tensor's sharding just after it is sent to a mesh.

    Only one of equal shape keeps its splits.
    """
    if mesh == source.mesh:
        return source
    if mesh.shape == source.mesh.shape:
        return source.reduced._replace(mesh=mesh)
    return Sharding.replicated(mesh, source.rank)


@lru_cache(maxsize=1 << 14)
def route(shape: tuple[int, ...], source: Sharding, target: Sharding) -> tuple[Step, ...]:
    if source.mesh == target.mesh:
        return _merged(_search(shape, source, target))
    if source.mesh.shape == target.mesh.shape:
        crossings = [
            Step(each._replace(mesh=source.mesh), each._replace(mesh=target.mesh), ())
            for each in (target, source)
        ]
    else:
        whole = Sharding.replicated(source.mesh, source.rank)
        crossings = [Step(whole, arrival(source, target.mesh), ())]
    routes = [
        (*route(shape, source, step.before), step, *route(shape, step.after, target))
        for step in crossings
    ]
    return min(routes, key=lambda steps: sum(step.traffic(shape) for step in steps))


def _search(shape: tuple[int, ...], source: Sharding, target: Sharding) -> tuple[Step, ...]:
    """The cheapest steps, by Dijkstra's algorithm.

    Their order matters: splitting first makes the later collectives smaller.
    """
    serial = itertools.count()
    queue: list[tuple[float, int, int, Sharding, tuple[Step, ...]]] = [(0, 0, -1, source, ())]
    done = set()
    while True:
        sent, count, _, here, steps = heapq.heappop(queue)
        if here == target:
            return steps
        if here not in done:
            done.add(here)
            for step in _steps_from(here, target):
                costs = sent + step.traffic(shape), count + 1, next(serial)
                heapq.heappush(queue, (*costs, step.after, (*steps, step)))


def _steps_from(here: Sharding, target: Sharding) -> Iterator[Step]:
    for axis, (old, wanted) in enumerate(zip(here.placements, target.placements, strict=True)):
        for new in dict.fromkeys([wanted, REPLICATE]) if old != wanted else ():
            after = here.placed(axis, new)
            if not (old.is_partial() and new.is_partial()) and are_compatible(after.placements):
                yield Step(here, after, (axis,))


def _merged(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Merges consecutive all-reduces, since one over several axes sends less than one for each."""
    merged: list[Step] = []
    for step in steps:
        if merged and merged[-1].collective == step.collective == "all_reduce":
            first = merged.pop()
            step = Step(first.before, step.after, tuple(sorted(first.axes + step.axes)))
        merged.append(step)
    return tuple(merged)


@lru_cache(maxsize=1 << 12)
def _local_elements(shape: tuple[int, ...], sharding: Sharding) -> int:
    return symbolic.static(symbolic.product(local_shape(shape, sharding)))


@lru_cache(maxsize=256)
def _includes(mesh: ProcessMesh, part: ProcessMesh) -> bool:
    return bool(np.isin(part.mesh, mesh.mesh).all())
