"""How a tensor is placed along each axis of a mesh."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pir.errors import Error
from pir.graph.core.tensor import Tensor
from pir.graph.dist.mesh import ProcessMesh, check_mesh
from pir.ir.dtypes import DType, bool_


class ReduceType(enum.StrEnum):
    kRedSum = "sum"
    kRedMax = "max"
    kRedMin = "min"
    kRedProd = "prod"
    kRedAvg = "avg"
    kRedAny = "any"
    kRedAll = "all"


class Placement:
    def is_shard(self, dim: int | None = None) -> bool:
        return isinstance(self, Shard) and dim in (None, self.dim)

    def is_replicated(self) -> bool:
        return isinstance(self, Replicate)

    def is_partial(self) -> bool:
        return isinstance(self, Partial)


@dataclass(frozen=True)
class Shard(Placement):
    """Each rank has a block of this axis of the tensor."""

    dim: int

    def __post_init__(self) -> None:
        if not isinstance(self.dim, numbers.Integral):
            raise Error(f"Shard needs an axis of the tensor, not {self.dim!r}")

    def get_dim(self) -> int:
        return self.dim

    def __repr__(self) -> str:
        return f"Shard({self.dim})"


@dataclass(frozen=True)
class Replicate(Placement):
    """Each rank has the whole tensor."""


@dataclass(frozen=True)
class Partial(Placement):
    """The tensor is the reduction of what the ranks have."""

    reduce_type: str = ReduceType.kRedSum

    def __post_init__(self) -> None:
        if not isinstance(self.reduce_type, str) or self.reduce_type not in list(ReduceType):
            known = ", ".join(ReduceType)
            raise Error(f"unknown reduction {self.reduce_type!r}; there are {known}")

    def __repr__(self) -> str:
        return f"Partial('{self.reduce_type}')"


REPLICATE = Replicate()


class Sharding(NamedTuple):
    """A `#dist.tensor`, seen from the mesh: one placement for each of its axes."""

    mesh: ProcessMesh
    rank: int  # of the tensor
    placements: tuple[Placement, ...]

    @classmethod
    def replicated(cls, mesh: ProcessMesh, rank: int) -> Sharding:
        return cls(mesh, rank, (REPLICATE,) * mesh.ndim)

    @classmethod
    def checked(cls, x: Tensor, mesh: Any, placements: Any) -> Sharding:
        """A sharding from a user's placements. As in Paddle, axes that have none replicate."""
        check_mesh(mesh)
        is_list = isinstance(placements, list | tuple)
        if not is_list or not all(isinstance(p, Shard | Replicate | Partial) for p in placements):
            raise Error(f"expected a list of Shard, Replicate and Partial, not {placements!r:.80}")
        if len(placements) > mesh.ndim:
            raise Error(f"{placements} is too long for a mesh of shape {mesh.shape}")
        rank, found = x.rank, [REPLICATE] * mesh.ndim
        for axis, placement in enumerate(placements):
            if isinstance(placement, Shard):
                if not -rank <= placement.dim < rank:
                    raise Error(f"{placement} is out of range for a tensor of rank {rank}")
                placement = Shard(int(placement.dim) % rank)
            found[axis] = placement
        if not are_compatible(found):
            raise Error(f"{placements} splits one axis twice, or mixes reductions")
        sharding = cls(mesh, rank, tuple(found))
        sharding.check_reductions(x.dtype)
        return sharding

    def check_reductions(self, dtype: DType) -> None:
        suits = {"avg": dtype.is_float, "any": dtype is bool_, "all": dtype is bool_}
        for reduction in self.partial_status.values():
            if not suits.get(reduction, True):
                raise Error(f"cannot leave a partial '{reduction}' of {dtype}")

    @property
    def splits(self) -> dict[int, int]:
        """For each axis of the tensor that is split, the axis of the mesh."""
        return {p.dim: axis for axis, p in enumerate(self.placements) if isinstance(p, Shard)}

    @property
    def dims_mapping(self) -> list[int]:
        splits = self.splits
        return [splits.get(dim, -1) for dim in range(self.rank)]

    @property
    def partial_status(self) -> dict[int, str]:
        pending = ((axis, p) for axis, p in enumerate(self.placements) if isinstance(p, Partial))
        return {axis: str(p.reduce_type) for axis, p in pending}

    @property
    def is_replicated(self) -> bool:
        return all(isinstance(p, Replicate) for p in self.placements)

    @property
    def reduced(self) -> Sharding:
        """This sharding, with `Replicate` in place of each `Partial`."""
        done = (REPLICATE if isinstance(p, Partial) else p for p in self.placements)
        return self._replace(placements=tuple(done))

    def placed(self, axis: int, placement: Placement) -> Sharding:
        old = self.placements
        return self._replace(placements=(*old[:axis], placement, *old[axis + 1 :]))


class OpSharding(NamedTuple):
    """A `#dist.op`: the strategy of an op."""

    mesh: ProcessMesh
    operands: tuple[Sharding, ...]
    results: tuple[Sharding, ...]


def are_compatible(placements: Sequence[Placement]) -> bool:
    """Whether no axis of the tensor is split twice, and all partial placements reduce alike.

    `dims_mapping` has room for only one split of an axis, and different reductions do not commute.
    """
    dims = [p.dim for p in placements if isinstance(p, Shard)]
    reductions = {p.reduce_type for p in placements if isinstance(p, Partial)}
    return len(set(dims)) == len(dims) and len(reductions) <= 1
