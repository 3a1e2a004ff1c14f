"""Lets contractions read halves, although their decompositions compute in float32."""

import numpy as np
from mlir import ir

from pir.graph.cinn.builder import CinnBuilder
from pir.graph.cinn.elementwise import widens_on_gpu
from pir.graph.cinn.primitive import is_on_gpu
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns, Rewriter
from pir.graph.core.tensor import Tensor, known
from pir.ir import functions
from pir.ir.dtypes import DType
from pir.ir.passes import function_pass

_VIEWS = (cinn.broadcast, cinn.pad, cinn.reshape, cinn.slice, cinn.transpose)

_sink = Patterns()


@function_pass
def cuda_widen_late(function: ir.Operation) -> None:
    """Moves casts from halves below views, to where a contraction's kernel can skip them."""
    builder = CinnBuilder(functions.body(function), _sink)
    Rewriter(builder, builder.simplify).run(function)


@_sink.on(*_VIEWS)
def view_before_widening(op: Op, x: Tensor) -> Tensor | None:
    cast = x.made_by(cinn.cast)
    if not is_on_gpu(op) or not cast or not widens_on_gpu(cast):
        return None
    others = [_exactly(each, cast.x.dtype) for each in op.tensors[1:]]
    if any(each is None for each in others):
        return None
    return cinn.cast(op.on([cast.x, *(each for each in others if each is not None)]), x.dtype)


def _exactly(x: Tensor, dtype: DType) -> Tensor | None:
    """The same constant in that dtype, if it has one."""
    if x.constant is None:
        return None
    narrow = known(x.constant, dtype)
    is_exact = np.array_equal(np.asarray(narrow.constant, x.dtype.numpy), x.constant)
    return narrow if is_exact else None
