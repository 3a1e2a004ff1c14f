"""Lays weights out in the order in which a register tile reads them."""

import math
from dataclasses import replace

from mlir import ir

from pir.contract.signature import KERNEL
from pir.contract.targets import Target, extended_target, set_target
from pir.graph.cinn.contractions import is_batched
from pir.graph.cinn.pairing import in_pairs
from pir.graph.cinn.panels import in_panels
from pir.graph.cinn.winograd import transformed
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Tensor
from pir.graph.passes import winograd_choice
from pir.graph.passes.cinn_simplify import rewrite_cinn, simplify
from pir.graph.passes.hoisting import is_weight
from pir.graph.passes.parameters import is_parameter
from pir.ir.dtypes import float32
from pir.ir.passes import function_pass
from pir.symbolic import product, static


@function_pass
def cpu_pack_weights(function: ir.Operation, *, cpu: str = "native", winograd: bool = True) -> None:
    """Reads weights as `cinn.unpack` of panels that are as wide as the target's register tile."""
    if KERNEL in function.attributes:  # it keeps the target that it was planned for
        return
    target, patterns = extended_target(cpu), Patterns(simplify)
    extensions: set[str] = set()  # that the products turn out to need

    @patterns.on(cinn.matmul, cinn.conv)
    def pack_weights(op: Op) -> Tensor | None:
        x, weights = op.tensors
        if op.accumulator is None:
            return _packed(op, target, winograd)
        wanted = x.dtype.name, weights.dtype.name, op.accumulator, op.small_pairs
        is_stored = is_weight(weights)
        is_ready = is_stored or _is_from_nibbles(weights)
        for kernel in target.microkernels if is_ready and not is_batched(op) else ():
            is_whole = weights.shape[-2] % kernel.interleave == 0 and weights.size != 0
            if is_whole and kernel.takes(*wanted):
                extensions.add(kernel.feature)
                if not is_stored:  # its words and scales are packed instead
                    return None
                tiled = replace(target, panels=kernel.panels or target.panels)
                return op.on([x, in_panels(weights, _width(weights, tiled), kernel.interleave)])
        return None

    @patterns.on(cinn.dequantize)
    def pack_narrow_weights(op: Op, out: Tensor) -> Tensor | None:
        if out.size == 0 or not all(map(is_weight, op.tensors)):
            return None
        # Making bytes takes as long as multiplying a few rows by them, so those tiles are high.
        tiled = target if out.dtype.is_float else replace(target, panels=(2, 1))
        return op.on([in_panels(each, _width(out, tiled)) for each in op.tensors])

    @patterns.on(cinn.gather)
    def read_tied_table(op: Op, x: Tensor) -> Tensor | None:
        """From the panels of the product that shares it. `cse` then leaves one copy of those."""
        if x.rank != 2 or not is_parameter(x.value) or not _is_multiplied_transposed(x.value):
            return None
        weights = cinn.transpose(x, [1, 0])
        table = cinn.transpose(in_panels(weights, _width(weights, target)), [1, 0])
        return op.on([table, *op.tensors[1:]])

    rewrite_cinn(function, patterns)
    set_target(function, target.with_only(extensions))


def _width(weights: Tensor, target: Target) -> int:
    """Of the panels for a dense product that accumulates in 32 bits, or in the weights' dtype."""
    dtype = weights.dtype.widened
    return target.panel_vectors(static(weights.shape[-1]), dtype) * target.lanes(dtype)


def _is_from_nibbles(x: Tensor) -> bool:
    while op := x.made_by(cinn.reshape, cinn.transpose):
        x = op.x
    return bool(x.made_by(cinn.dequantize)) and not x.dtype.is_float


def _is_multiplied_transposed(table: ir.Value) -> bool:
    transposes = [use.owner for use in table.uses if use.owner.name == "cinn.transpose"]
    uses = (use for each in transposes for use in each.result.uses)
    products = ("cinn.matmul", 1), ("cinn.dequantize", 0)
    return any((use.owner.name, use.operand_number) in products for use in uses)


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
    if winograd and groups == 1 and _suits_pairs(op, target):
        return op.on([x, in_pairs(weights, target.paired_vectors * lanes)])
    if groups > 1 and columns % lanes:  # a vector reads many groups, as in a depthwise one
        vectors = target.line_vectors()
    elif groups > 1 and columns % (vectors * lanes):  # no panel may straddle two groups
        vectors = 1
    return op.on([x, in_panels(weights, vectors * lanes)])


def _suits_pairs(op: Op, target: Target) -> bool:
    x, weights = op.tensors
    *window, channels, columns = weights.static_shape
    if x.dtype is not float32 or channels < target.lanes(float32) or _is_tied(weights):
        return False
    rows = winograd_choice.typical_size(product(op.out.shape[:-1]))
    return winograd_choice.pairs_are_faster(rows, math.prod(window) * channels, columns, target)


def _is_tied(weights: Tensor) -> bool:
    """Whether a gather reads them too, which it can only do from plain panels."""
    table = transpose.x.value if (transpose := weights.made_by(cinn.transpose)) else None
    return table is not None and any(use.owner.name == "cinn.gather" for use in table.uses)


def _along_depth(op: Op, depth: int) -> Tensor:
    """One column would leave all lanes but one idle, so each takes a channel, and they add up."""
    x, weights = op.tensors
    if weights.size == depth and x.shape[:-1] == op.out.shape[:-1]:
        parts = x * cinn.reshape(weights, [depth])
    else:
        parts = op.on([x, cinn.reshape(weights, (*weights.shape[:-2], 1, depth))], groups=depth)
    return cinn.reduce_sum(parts, [x.rank - 1], True)
