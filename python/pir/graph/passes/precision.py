"""Keeps long sums on the plain path from drifting."""

from mlir import ir

from pir.contract.limits import LONG_DEPTH
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Tensor
from pir.graph.passes.cinn_simplify import rewrite_cinn
from pir.ir import dtypes
from pir.ir.passes import function_pass
from pir.symbolic import at_most

_widen = Patterns()


@function_pass
def cinn_widen_sums(function: ir.Operation) -> None:
    """Adds float32 up in float64 outside fusions, since plain loops add one by one."""
    rewrite_cinn(function, _widen)


@_widen.on(cinn.reduce_sum, cinn.matmul)
def sum_in_float64(op: Op, x: Tensor) -> Tensor | None:
    if op.definition is cinn.matmul and at_most(x.shape[-1], LONG_DEPTH):
        return None
    is_fused = op.operation is not None and op.operation.parent.name == "cinn.fusion"
    if x.dtype is not dtypes.float32 or is_fused or op.args.get("accumulator"):
        return None
    return op.on([each.astype(dtypes.float64) for each in op.tensors]).astype(x.dtype)
