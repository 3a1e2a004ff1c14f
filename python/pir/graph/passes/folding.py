"""Folds per-channel scales and shifts, such as batch norm's, into the weights before them."""

from mlir import ir

from pir.graph.cinn.contractions import is_pointwise
from pir.graph.cinn.primitive import is_on_gpu
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Tensor
from pir.graph.passes.cinn_simplify import rewrite_cinn, simplify
from pir.graph.passes.hoisting import is_weight
from pir.ir.passes import function_pass

REARRANGING = (cinn.reshape, cinn.slice, cinn.transpose)

fold = Patterns(simplify)


@function_pass
def cinn_fold_scales(function: ir.Operation) -> None:
    """Moves scales after a convolution or matmul into its weights, and merges its shifts."""
    rewrite_cinn(function, fold)


def per_channel(x: Tensor) -> Tensor | None:
    """The weight of rank 0 or 1 that x broadcasts along its last axis, or None."""
    if (spread := x.made_by(cinn.broadcast)) and spread.axes == (x.rank - 1,):
        x = spread.x if spread.x.shape == x.shape[-1:] else x
    elif x.is_static and x.rank > 1 and x.size == x.shape[-1] and is_weight(x):
        return cinn.reshape(x, x.shape[-1:])
    return x if x.rank <= 1 and x.dtype.is_float and is_weight(x) else None


def _split(op: Op) -> tuple[Tensor, Tensor] | None:
    """A commutative op's activation, which only it uses, and its per-channel weight."""
    for activation, other in ((op.x, op.y), (op.y, op.x)):
        if activation.rank <= 1 or activation.is_shared or not _is_linear_layer(activation):
            continue
        if (weight := per_channel(other)) is not None:
            return activation, weight
    return None


def _is_linear_layer(x: Tensor) -> bool:
    """Whether x is a product with weights, perhaps shifted."""
    if shift := x.made_by(cinn.add):
        return any(_product_with_weights(each) for each in shift.tensors) and bool(_split(shift))
    return _product_with_weights(x)


def _product_with_weights(x: Tensor) -> bool:
    op = x.made_by(cinn.conv, cinn.matmul)
    return op is not None and is_weight(op.tensors[1])


def is_widened(x: Tensor) -> bool:
    """Whether x is stored in halves, and only cast and rearranged."""
    while view := x.made_by(*REARRANGING):
        x = view.x
    cast = x.made_by(cinn.cast)
    return cast is not None and cast.x.dtype.is_float and cast.x.dtype.bits == 16


def _split_shift(x: Tensor) -> tuple[Tensor, Tensor] | None:
    shift = x.made_by(cinn.add)
    return _split(shift) if shift else None


@fold.on(cinn.multiply)
def scale_weights(op: Op) -> Tensor | None:
    if not (parts := _split(op)):
        return None
    x, scale = parts
    product, shift = _split_shift(x) or (x, None)
    assert product.op is not None and product.op.operation is not None
    activation, weights = product.op.tensors
    # Scaling 16-bit weights would force them to be stored in float32.
    if is_widened(weights) and (is_pointwise(product.op) or is_on_gpu(product.op)):
        return None
    with product.op.operation.location:
        scaled = product.op.on([activation, weights * scale])
    return scaled if shift is None else scaled + shift * scale


@fold.on(cinn.add)
def merge_shifts(op: Op) -> Tensor | None:
    if (outer := _split(op)) and (inner := _split_shift(outer[0])):
        return inner[0] + (inner[1] + outer[1])
    return None
