"""Simplifications that keep a program in `pd`, so that Paddle can still run it."""

from mlir import ir

from pir.graph.core.ops import Op, pd
from pir.graph.core.rewriting import Patterns, Rewriter
from pir.graph.core.templates import var
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.passes.cinn_simplify import drop_if_nothing_changes
from pir.graph.pd.builder import PdBuilder
from pir.graph.pd.layouts import channel_axis
from pir.ir import dtypes, functions
from pir.ir.passes import function_pass

canonical = Patterns()  # these look at one op and its constants, and serve --canonicalize too
simplify = Patterns(canonical)


@function_pass
def pd_simplify(function: ir.Operation) -> None:
    """Folds constants, batch norms and transposes, and drops ops that do nothing."""
    Rewriter(PdBuilder(functions.body(function), simplify), simplify.rewrite).run(function)


@canonical.on(*(op for op in pd if op.schema.operands and len(op.schema.results) == 1))
def fold_constant(op: Op) -> Tensor | None:
    if len(op.results) != 1 or (data := op.out.constant) is None:
        return None
    if op.out.dtype is dtypes.int64 and op.out.rank != 1 and abs(data).max(initial=0) > 2**53:
        return None  # Paddle would store it as a double
    return Tensor(op.out.shape, op.out.dtype, data)


canonical.on(pd.assign, pd.cast, pd.reshape, pd.flatten, pd.squeeze, pd.expand, pd.tile)(
    drop_if_nothing_changes
)


@canonical.on(pd.dropout)
def drop_dropout(x: Tensor, p: Tensor, is_test: bool, mode: str) -> Tensor | None:
    if not is_test:
        return None
    return x if mode == "upscale_in_train" else pd.scale(x, 1 - p)


@canonical.on(pd.scale)
def drop_unit_scale(x: Tensor, scale: Tensor, bias: float) -> Tensor | None:
    return x if bias == 0 and scale.constant is not None and scale.constant.item() == 1 else None


@canonical.on(pd.transpose)
def drop_identity_transpose(x: Tensor, perm: Ints) -> Tensor | None:
    return x if list(map(x.axis, perm)) == list(range(x.rank)) else None


@simplify.on(pd.transpose(pd.transpose(var.x, var.first), var.second))
def merge_transposes(x: Tensor, first: Ints, second: Ints) -> Tensor:
    return pd.transpose(x, [first[axis] for axis in second])


@simplify.on(pd.matmul)
def absorb_transposes(op: Op) -> Tensor | None:
    """matmul can read either operand with its last two axes exchanged."""
    for side in ("x", "y"):
        operand, flag = op.args[side], f"transpose_{side}"
        swap = [*range(operand.rank - 2), operand.rank - 1, operand.rank - 2]
        if (inner := operand.made_by(pd.transpose)) and list(map(operand.axis, inner.perm)) == swap:
            return op.again(**{side: inner.x, flag: not op.args[flag]})
    return None


@simplify.on(pd.batch_norm)
def fold_batch_norm(op: Op, x: Tensor) -> Tensor | None:
    """Scales the filter in place of the output. Both are ops on weights, which run once."""
    conv = x.made_by(pd.conv2d, pd.depthwise_conv2d, pd.conv3d)
    if not conv or x.is_shared or not op.use_global_stats or x.dtype is not op.mean.dtype:
        return None
    axis = channel_axis(x, op.data_format)
    if axis != channel_axis(x, conv.data_format):
        return None
    factor = pd.rsqrt(op.variance + op.epsilon)
    factor = factor if op.scale is None else factor * op.scale
    shift = -(op.mean * factor) if op.bias is None else op.bias - op.mean * factor
    scaled = conv.again(filter=conv.filter * pd.reshape(factor, [-1] + [1] * (x.rank - 1)))
    return scaled + pd.reshape(shift, [-1] + [1] * (x.rank - 1 - axis))
