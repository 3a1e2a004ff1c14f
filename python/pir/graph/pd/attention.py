"""Attention as one op, which Paddle writes into programs exported on a GPU."""

import math

from pir.errors import check
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.cases import case, f32
from pir.graph.pd.common import check_inference, choose
from pir.graph.pd.rules import define_widened
from pir.ir import dtypes


@define_widened(
    case(f32[2, 5, 3, 8], f32[2, 9, 3, 8], f32[2, 9, 3, 8]),
    case(f32[2, 5, 4, 8], f32[2, 9, 2, 8], f32[2, 9, 2, 8], causal=True),
    case(f32[2, 5, 3, 8], f32[2, 9, 3, 8], f32[2, 9, 3, 8], None, f32[2, 1, 5, 9]),
)
def flash_attn(op: Op, q: Tensor, k: Tensor, v: Tensor, attn_mask: Tensor | None) -> Tensor:
    check(q.rank == k.rank == v.rank == 4, "needs q, k and v of rank 4")
    check_inference(op.is_test or not op.dropout)
    batch, length, heads, depth = q.shape

    def by_head(x: Tensor) -> Tensor:
        _, count, shared, width = x.shape
        check(shared != 0, "needs a head")
        copies = cinn.broadcast(x, [0, 3, 1, 4], (batch, shared, heads // shared, count, width))
        return cinn.reshape(copies, (batch, heads, count, width))

    scores = pd.matmul(by_head(q), by_head(k), False, True) * pd.rsqrt(as_tensor(depth, q.dtype))
    if attn_mask is not None:
        check(attn_mask.dtype is not dtypes.bool_, "needs a mask to add, not one of bools")
        scores = scores + attn_mask
    if op.causal:  # the last query sees every key
        grid = length, k.shape[1]
        is_seen = cinn.iota(grid, 1) - cinn.iota(grid, 0) <= k.shape[1] - length
        scores = choose(is_seen, scores, -math.inf)
    return cinn.transpose(pd.softmax(scores) @ by_head(v), [0, 2, 1, 3])
