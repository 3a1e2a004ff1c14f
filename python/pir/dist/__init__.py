"""Runs a program across processes. `docs/distribution.md` is the manual."""

from pir.dist.annotation import reshard, shard, shard_tensor
from pir.dist.exporting import export
from pir.dist.planning import plan
from pir.dist.reporting import Report, report
from pir.graph.dist.attributes import DistType
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.placements import Partial, Placement, ReduceType, Replicate, Shard

__all__ = [
    "DistType",
    "Partial",
    "Placement",
    "ProcessMesh",
    "ReduceType",
    "Replicate",
    "Report",
    "Shard",
    "export",
    "plan",
    "report",
    "reshard",
    "shard",
    "shard_tensor",
]
