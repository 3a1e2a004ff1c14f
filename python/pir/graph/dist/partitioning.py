"""Runs the sharding passes on a module that needs them."""

from mlir import ir

from pir.errors import Error
from pir.graph.dist.attributes import RANKS
from pir.graph.dist.graph import is_sharded
from pir.graph.dist.mesh import MAX_RANKS
from pir.ir import functions
from pir.ir.passes import INLINING, run_pipeline


def partition(module: ir.Module) -> int:
    """Turns a sharded module into the one that each rank runs. Gives the number of ranks, or 0."""
    if any(map(is_sharded, functions.defined_in(module.operation))):
        run_pipeline(module, *INLINING, "dist-pipeline")
    stated = functions.main_function(module.operation).attributes.get(RANKS)
    if stated is None:
        return 0
    if not isinstance(stated, ir.IntegerAttr) or not 0 < stated.value <= MAX_RANKS:
        raise Error(f"{RANKS} must be a number of ranks, not {stated}")
    return stated.value
