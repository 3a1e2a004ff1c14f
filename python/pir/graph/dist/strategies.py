"""The strategies that a rule allows an op: how its operands and results may be placed together."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pir.graph.core.ops import Op
from pir.graph.dist.factors import RULES, Rule
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.placements import (
    REPLICATE,
    OpSharding,
    Partial,
    Placement,
    Shard,
    Sharding,
    are_compatible,
)


class AxisStrategy(NamedTuple):
    """A strategy along one axis of a mesh."""

    operands: tuple[Placement, ...]
    result: Placement


def axis_strategies(op: Op, ranks: int) -> list[AxisStrategy]:
    """The op's strategies along one mesh axis. The first replicates, which needs no rule."""
    if (key := f"strategies for {ranks} ranks") not in op.notes:
        replicated = AxisStrategy((REPLICATE,) * len(op.tensors), REPLICATE)
        rule = RULES.get(op.definition)
        op.notes[key] = [replicated, *(_allowed_by(rule, op, ranks) if rule else ())]
    return op.notes[key]


def _allowed_by(rule: Rule, op: Op, ranks: int) -> Iterator[AxisStrategy]:
    """A strategy for each factor that can be split, and for each reduction that commutes."""
    operands, result, reduction = rule.factors(op, ranks)
    labelled = list(zip((op.out, *op.tensors), map(list, (result, *operands)), strict=True))
    for factor in dict.fromkeys(f for _, labels in labelled for f in labels if f is not None):
        axes = [(x.shape, labels.index(factor)) for x, labels in labelled if factor in labels]
        if rule.blocks_align(axes, ranks):
            out, *placements = (
                Shard(labels.index(factor)) if factor in labels else REPLICATE
                for _, labels in labelled
            )
            yield AxisStrategy(tuple(placements), out if factor in result else Partial(reduction))
    for partial in map(Partial, rule.commutes_with(op)):
        yield AxisStrategy((partial,) * len(operands), partial)


def combinations(
    op: Op, mesh: ProcessMesh, options: Sequence[Sequence[AxisStrategy]]
) -> Iterator[OpSharding]:
    """Each sound strategy that takes one of the options for every axis of the mesh."""
    for chosen in itertools.product(*options):
        if can_combine(chosen):
            results = tuple(each.result for each in chosen)
            operands = zip(op.tensors, zip(*(c.operands for c in chosen), strict=True), strict=True)
            yield OpSharding(
                mesh,
                tuple(Sharding(mesh, x.rank, placements) for x, placements in operands),
                tuple(Sharding(mesh, x.rank, results) for x in op.results),
            )


def can_combine(chosen: Sequence[AxisStrategy]) -> bool:
    by_tensor = zip(*((*each.operands, each.result) for each in chosen), strict=True)
    return all(map(are_compatible, by_tensor))


def by_axis(strategy: OpSharding) -> list[AxisStrategy]:
    return [
        AxisStrategy(tuple(each.placements[axis] for each in strategy.operands), placement)
        for axis, placement in enumerate(strategy.results[0].placements)
    ]
