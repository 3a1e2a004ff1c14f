"""Layout propagation.

Convolutions and pooling decompose into channels-last primitives between two transposes. Sinking
every transpose towards its users makes it meet the next one, so that activations stay
channels-last from layer to layer.
"""

from collections.abc import Sequence

from mlir import ir

from pir.graph.cinn.axes import inverse
from pir.graph.cinn.reductions import reduced_axes
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.passes.cinn_simplify import (
    ELEMENTWISE,
    REDUCTIONS,
    before_views,
    rewrite_cinn,
    simplify,
)
from pir.graph.passes.hoisting import is_weight
from pir.ir.passes import function_pass
from pir.symbolic import Sizes, matching_axes, permuted, real_axes

_SETTLED = "is_settled"  # on a transpose made to let another sink; sinking it would undo that

sink = Patterns(simplify)


@function_pass
def cinn_propagate_layout(function: ir.Operation) -> None:
    """Sinks transposes and reshapes towards their users, until they cancel."""
    rewrite_cinn(function, sink)


def _common_perm(operands: Sequence[Tensor]) -> Ints | None:
    """A transpose that most of the operands whose layout matters come from."""
    rigid = [x for x in operands if x.rank and not _has_free_layout(x)]
    makers = (x.made_by(cinn.transpose) for x in rigid)
    perms = [inner.perm for inner in makers if inner and _SETTLED not in inner.notes]
    best = max(perms, key=perms.count, default=None)
    return best if best and 2 * perms.count(best) >= len(rigid) else None


def _has_free_layout(x: Tensor) -> bool:
    return bool(x.made_by(cinn.broadcast, cinn.iota)) or is_weight(x)


def _undone(operands: Sequence[Tensor], perm: Ints) -> list[Tensor]:
    """The operands, transposed by the inverse of `perm`."""
    undone = [cinn.transpose(x, inverse(perm)) if x.rank else x for x in operands]
    for left_over in filter(None, (x.made_by(cinn.transpose) for x in undone)):
        left_over.notes[_SETTLED] = True
    return undone


@sink.on(*ELEMENTWISE)
def through_elementwise(op: Op) -> Tensor | None:
    if not (perm := _common_perm(op.tensors)):
        return None
    return cinn.transpose(op.on(_undone(op.tensors, perm)), perm)


@sink.on(cinn.concat)
def through_concat(xs: Sequence[Tensor], axis: int) -> Tensor | None:
    if not (perm := _common_perm(xs)):
        return None
    return cinn.transpose(cinn.concat(_undone(xs, perm), perm[axis]), perm)


@sink.on(cinn.gather)
def through_gather(op: Op, x: Tensor, axes: Ints) -> Tensor | None:
    """Sinks a transpose only if the gather then reads whole contiguous rows."""
    perm, last = _common_perm([x]), x.rank - 1
    if not perm or perm[-1] == last or last in permuted(perm, axes):
        return None
    return cinn.transpose(op.on(_undone(op.tensors, perm), axes=permuted(perm, axes)), perm)


@sink.on(cinn.slice, cinn.pad)
def through_per_axis_view(op: Op, x: Tensor) -> Tensor | None:
    if not (perm := _common_perm([x])):
        return None
    lists = {k: permuted(v, inverse(perm)) for k, v in op.args.items() if isinstance(v, tuple)}
    return cinn.transpose(op.on(_undone(op.tensors, perm), **lists), perm)


@sink.on(*REDUCTIONS)
def through_reduction(op: Op, x: Tensor, out: Tensor) -> Tensor | None:
    if not (perm := _common_perm([x])):
        return None
    axes = sorted(permuted(perm, reduced_axes(op)))
    reduced = op.on(_undone([x], perm), axis=axes, keepdim=True)
    return cinn.reshape(cinn.transpose(reduced, perm), out.shape)


@sink.on(cinn.reshape)
def through_reshape(x: Tensor, shape: Sizes) -> Tensor | None:
    """Sinks a transpose if the axes that the reshape merges are adjacent before it too."""
    if not (perm := _common_perm([x])):
        return None
    blocks = matching_axes(x.shape, shape)
    if not all(old and new for old, new in blocks):
        return None
    real = real_axes(permuted(x.shape, inverse(perm)))
    # Where each block's axes were before the transpose, not counting those of size 1.
    sources = [[real.index(perm[axis]) for axis in old] for old, _ in blocks]
    if any(each != list(range(each[0], each[0] + len(each))) for each in sources):
        return None
    order = [axis for _, (_, new) in sorted(zip(sources, blocks, strict=True)) for axis in new]
    for unit in (axis for axis, size in enumerate(shape) if size == 1):  # after its neighbour
        order.insert(order.index(unit - 1) + 1 if unit else 0, unit)
    (source,) = _undone([x], perm)
    return cinn.transpose(cinn.reshape(source, permuted(shape, order)), inverse(order))


@sink.on(*ELEMENTWISE)
def before_reshape(op: Op, out: Tensor) -> Tensor | None:
    """Moves an elementwise op above a reshape, where it may become its producer's epilogue."""
    reshapes = [x.made_by(cinn.reshape) for x in op.tensors if x.rank]
    if not reshapes or not all(reshapes) or len({each.x.shape for each in reshapes if each}) > 1:
        return None
    return cinn.reshape(before_views(op), out.shape)
