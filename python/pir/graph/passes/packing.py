"""Lays weights out in the order in which a register tile reads them."""

from mlir import ir

from pir.contract.targets import Target, set_target, target_named
from pir.graph.cinn.contractions import is_batched
from pir.graph.cinn.panels import in_panels
from pir.graph.cinn.winograd import transformed
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Tensor
from pir.graph.passes import winograd_choice
from pir.graph.passes.cinn_simplify import rewrite_cinn, simplify
from pir.graph.passes.hoisting import is_weight
from pir.ir.passes import function_pass
from pir.symbolic import static


@function_pass
def cpu_pack_weights(function: ir.Operation, *, cpu: str = "native", winograd: bool = True) -> None:
    """Reads weights as `cinn.unpack` of panels that are as wide as the target's register tile."""
    target, patterns = target_named(cpu), Patterns(simplify)

    @patterns.on(cinn.matmul, cinn.conv)
    def pack_weights(op: Op) -> Tensor | None:
        return _packed(op, target, winograd)

    set_target(function, target)
    rewrite_cinn(function, patterns)


def _packed(op: Op, target: Target, winograd: bool) -> Tensor | None:
    x, weights = op.tensors
    # A product of two weights is hoisted whole.
    if not is_weight(weights) or is_weight(x) or weights.size == 0 or is_batched(op):
        return None
    groups, lanes = op.args.get("groups", 1), target.lanes(x.dtype)
    if weights.shape[-1] == 1 and isinstance(depth := x.shape[-1], int) and depth >= lanes:
        return _along_depth(op, depth)
    columns = static(weights.shape[-1]) // groups
    vectors = target.panel_vectors(columns, x.dtype)
    if winograd and op.definition is cinn.conv and (axes := winograd_choice.choose(op, target)):
        form = in_panels(transformed(weights, *axes), vectors * lanes)
        lists = zip(*((axis.window, axis.tile, axis.points) for axis in axes), strict=True)
        return op.on([x, cinn.winograd_filter(form, *lists)])
    if groups > 1 and columns % lanes:  # a vector reads many groups, as in a depthwise one
        vectors = target.line_vectors()
    elif groups > 1 and columns % (vectors * lanes):  # no panel may straddle two groups
        vectors = 1
    return op.on([x, in_panels(weights, vectors * lanes)])


def _along_depth(op: Op, depth: int) -> Tensor:
    """One column would leave all lanes but one idle, so each takes a channel, and they add up."""
    x, weights = op.tensors
    if weights.size == depth and x.shape[:-1] == op.out.shape[:-1]:
        parts = x * cinn.reshape(weights, [depth])
    else:
        parts = op.on([x, cinn.reshape(weights, (*weights.shape[:-2], 1, depth))], groups=depth)
    return cinn.reduce_sum(parts, [x.rank - 1], True)
