"""What the planner expects work and communication to cost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from pir.graph.cinn.primitive import Kind, kind_of
from pir.graph.core.ops import Op
from pir.graph.core.tensor import Tensor
from pir.graph.dist import routes
from pir.graph.dist.blocks import local_shape
from pir.graph.dist.estimates import assumed_shape
from pir.graph.dist.placements import OpSharding, Sharding

_OPERATIONS_PER_ACCESS = 4  # what reading or writing an element is worth


@dataclass(frozen=True)
class CostModel:
    """Everything is for one rank."""

    flops: float
    bandwidth: float
    latency: float
    sizes: Mapping[str, int]  # of the inputs

    def bytes(self, x: Tensor, sharding: Sharding) -> int:
        return math.prod(self._block(x, sharding)) * x.dtype.bytes

    def seconds_to_access(self, x: Tensor, sharding: Sharding) -> float:
        return math.prod(self._block(x, sharding)) * _OPERATIONS_PER_ACCESS / self.flops

    def seconds_to_compute(self, op: Op, strategy: OpSharding) -> float:
        """The rank's share of the op's arithmetic, and writing its results. A view is free."""
        if kind_of(op) is Kind.VIEW:
            return 0
        results = list(zip(op.results, strategy.results, strict=True))
        shares = {
            axis: self._block(x, sharding)[dim] / max(self._block(x, None)[dim], 1)
            for x, sharding in (*results, *zip(op.tensors, strategy.operands, strict=True))
            for dim, axis in sharding.splits.items()
        }
        rules = op.definition.rules
        (operations,) = assumed_shape((rules.operations(op),), self.sizes)
        arithmetic = operations * rules.cost * math.prod(shares.values()) / self.flops
        return arithmetic + sum(self.seconds_to_access(*each) for each in results)

    def seconds_to_reshard(self, x: Tensor, source: Sharding, target: Sharding) -> float:
        seconds = 0.0
        for step in routes.route(self._block(x, None), source, target):
            if step.collective:
                sent = routes.traffic(step.collective, self.bytes(x, step.before), step.ranks)
                seconds += self.latency + sent / self.bandwidth
        return seconds

    def _block(self, x: Tensor, sharding: Sharding | None) -> tuple[int, ...]:
        return assumed_shape(local_shape(x.shape, sharding), self.sizes)
