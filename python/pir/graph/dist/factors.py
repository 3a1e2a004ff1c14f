"""What a sharding rule is: an op says which of its axes share a factor, as an einsum does."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pir import symbolic
from pir.graph.cinn.monoids import MONOIDS
from pir.graph.core.ops import Op, OpDef
from pir.graph.core.tensor import Tensor
from pir.graph.dist.blocks import block_size, local_shape
from pir.graph.dist.builder import LocalBuilder
from pir.graph.dist.placements import OpSharding, Shard, Sharding
from pir.symbolic import Size, Sizes

Labels: TypeAlias = Sequence[Hashable]  # a factor for each axis; None for one that must be whole

RULES: dict[OpDef, Rule] = {}


class Factors(NamedTuple):
    operands: Sequence[Labels]
    result: Labels
    reduction: str = "sum"  # what splitting a factor that the result lacks leaves to be done


class Rule:
    """The sharding rule of the ops that the subclass names. Most only define `factors`."""

    def __init_subclass__(cls, of: Sequence[OpDef] = ()) -> None:
        RULES.update(dict.fromkeys(of, cls()))

    def factors(self, op: Op, ranks: int) -> Factors:
        """The op's factors, for an axis of the mesh that has `ranks` ranks."""
        raise NotImplementedError

    def localize(self, op: Op, local: LocalOp) -> Tensor:
        """Builds the result's block. This default serves ops whose only sizes are in `shape`."""
        changes = {"shape": local.shape} if "shape" in op.args else {}
        return op.on(local.ready_to_reduce(), **changes)

    def blocks_align(self, axes: Sequence[tuple[Sizes, int]], ranks: int) -> bool:
        """Whether the axes of one factor, each a shape and a position, are cut at the same places.

        Their sizes are equal when the program runs, but may not be written alike.
        """
        sizes = {shape[dim] for shape, dim in axes}
        return len(sizes) == 1 or all(
            block_size(size, ranks) == symbolic.ceildiv(size, ranks) for size in sizes
        )

    def commutes_with(self, op: Op) -> Sequence[str]:
        """The reductions for which partial operands give a partial result."""
        return ()


@dataclass(frozen=True)
class LocalOp:
    """An op as one rank sees it."""

    builder: LocalBuilder
    op: Op
    strategy: OpSharding
    operands: Sequence[Tensor]  # the rank's blocks

    @property
    def result_sharding(self) -> Sharding:
        return self.strategy.results[0]

    @property
    def shape(self) -> Sizes:
        """The shape of the result's block."""
        return local_shape(self.op.out.shape, self.result_sharding)

    def block_start(self, sharding: Sharding, dim: int, block: Size) -> Tensor:
        return self.builder.block_start(sharding.mesh, sharding.splits[dim], block)

    def filled(self, position: int, value: float) -> Tensor:
        """An operand's block, with all its padding set to `value`."""
        x, whole = self.operands[position], self.op.tensors[position].shape
        sharding = self.strategy.operands[position]
        for dim in sorted(sharding.splits):
            x = self.builder.fill_padding(x, value, dim, whole[dim], sharding)
        return x

    def ready_to_reduce(self) -> list[Tensor]:
        """The operands' blocks, with the reduction's identity as the padding of reduced axes."""
        ready = []
        for x, whole, sharding in zip(
            self.operands, self.op.tensors, self.strategy.operands, strict=True
        ):
            for axis, reduction in self.result_sharding.partial_status.items():
                if isinstance(placement := sharding.placements[axis], Shard):
                    identity, dim = MONOIDS[reduction].identity(x.dtype), placement.dim
                    x = self.builder.fill_padding(x, identity, dim, whole.shape[dim], sharding)
            ready.append(x)
        return ready
