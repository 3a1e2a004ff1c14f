"""Chooses the convolutions and matrix products that run on a microkernel for narrow numbers."""

import itertools
import logging
import re
from collections.abc import Callable
from functools import partial

from mlir import ir

from pir.contract.backends import CPU
from pir.contract.microkernels import Microkernel
from pir.contract.targets import Target, extended_target
from pir.errors import check
from pir.graph.cinn.contractions import is_batched, is_dense, is_pointwise
from pir.graph.cinn.primitive import is_on_gpu
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Tensor
from pir.graph.passes import winograd_choice
from pir.graph.passes.cinn_simplify import rewrite_cinn, simplify
from pir.graph.passes.hoisting import is_weight
from pir.graph.passes.narrowing import grids, halves, int8, nibbles
from pir.graph.passes.narrowing.options import LEAST_DEPTH, check_precision
from pir.graph.passes.parameters import HOISTED
from pir.graph.passes.winograd_choice import typical_size
from pir.ir import dtypes, functions
from pir.ir.passes import function_pass
from pir.symbolic import ceildiv, product, static

# Is given a product's number, the product, and a function that builds its narrow form.
Choice = Callable[[int, Op, Callable[[], Tensor]], Tensor | None]

_LEAST_GAIN = 1.1

log = logging.getLogger("pir.precision")


@function_pass
def cinn_quantize(
    function: ir.Operation,
    *,
    precision: str = "float32",
    weights: str = "float32",
    cpu: str = "native",
    winograd: bool = True,
    always: bool = False,
    keep: str = "",
) -> None:
    """Computes products with weights in int8 or bfloat16, where that is faster than float32.

    Products whose operands are quantised already get int8 at any `precision`, since it is exact.
    With `weights=int4`, matrix products in int8 keep 4 bits of each weight.
    `always` ignores the cost model. `keep` numbers the products that stay as they are: "0+7".
    """
    check(re.fullmatch(r"(\d{1,9}(\+\d{1,9})*)?", keep), f"keep takes numbers, as in 0+7: '{keep}'")
    kept = set(map(int, re.findall(r"\d+", keep)))

    def unless_kept(number: int, op: Op, narrow: Callable[[], Tensor]) -> Tensor | None:
        return None if number in kept else narrow()

    target, is_int4 = extended_target(cpu), weights == "int4"
    rewrite_products(function, precision, target, unless_kept, winograd, always, is_int4)


def rewrite_products(
    function: ir.Operation,
    precision: str,
    target: Target,
    choose: Choice,
    winograd: bool = True,
    always: bool = False,
    is_int4: bool = False,
) -> None:
    """Offers each product that would gain to `choose`, and numbers them in order."""
    check_precision(precision, CPU)
    has_grids = grids.may_have_grids(functions.nested_operations(function))
    if HOISTED in function.attributes or (precision == "float32" and not has_grids):
        return
    if precision != "float32" and not target.microkernels_for(precision):
        log.warning(f"{target.name} has no instructions for {precision}, so it computes in float32")
    patterns, numbers = Patterns(simplify), itertools.count()

    @patterns.on(cinn.matmul, cinn.conv)
    def narrow_product(op: Op) -> Tensor | None:
        if not _is_candidate(op, target):
            return None
        x, weights = op.tensors
        of_x = grids.grid_of_activations(x) if has_grids else None
        of_weights = grids.grid_of_weights(weights) if has_grids else None
        is_exact = bool(of_x and of_weights)
        if not is_exact and (precision == "float32" or x.dtype is not dtypes.float32):
            return None
        is_quantized = bool(of_x or of_weights)  # so the weights' levels must keep their range
        suitable = (
            each
            for each in target.microkernels_for("int8" if is_exact else precision)
            if weights.shape[-2] % each.interleave == 0 and not (each.pairs and is_quantized)
        )
        if (kernel := next(suitable, None)) is None:
            return None
        in_nibbles = is_int4 and kernel.precision == "int8" and not of_weights and nibbles.suits(op)
        if in_nibbles and kernel.activations.bytes > 1:  # it stays in float32, with its 4 bits
            return None
        measures = kernel.precision == "int8" and of_x is None
        is_optional = x.dtype.is_float and not always
        if is_optional and not _is_faster(op, target, kernel, measures, winograd):
            return None
        if is_optional and measures and int8.would_be_biased(op):
            return None
        build = partial(int8.product, op, kernel, of_x, of_weights, in_nibbles)
        return choose(
            next(numbers), op, build if kernel.precision == "int8" else partial(_halves, op)
        )

    rewrite_cinn(function, patterns)


def has_weights(op: Op) -> bool:
    """Whether the op is a dense product of activations and weights that is already in the IR."""
    x, weights = op.tensors
    return (
        op.operation is not None
        and op.operation.parent.name != "cinn.fusion"
        and op.accumulator is None
        and is_dense(op)
        and not is_batched(op)
        and is_weight(weights)
        and not is_weight(x)
        and static(product(weights.shape[:-1])) >= LEAST_DEPTH
    )


def _is_candidate(op: Op, target: Target) -> bool:
    weights = op.tensors[1]
    return (
        has_weights(op)
        and not is_on_gpu(op)
        and weights.dtype is not dtypes.int64
        and static(weights.shape[-1]) >= target.lanes(dtypes.float32)
        and static(product(weights.shape[:-1])) <= int8.MAX_DEPTH
    )


def _halves(op: Op) -> Tensor:
    return halves.product(op, *(x.astype(dtypes.bfloat16) for x in op.tensors))


def _is_faster(op: Op, target: Target, kernel: Microkernel, measures: bool, winograd: bool) -> bool:
    """Compares cycles. Activations must be converted, and perhaps measured; sums are rescaled."""
    x, weights = op.tensors
    rows = typical_size(product(op.out.shape[:-1]))
    count, lanes = static(weights.size), target.lanes(dtypes.float32)
    vectors = static(product(weights.shape[:-1]) * ceildiv(weights.shape[-1], lanes))
    multiplying, streaming = rows * vectors / 2, count / target.bytes_per_cycle
    wide = multiplying + streaming * dtypes.float32.bytes
    if winograd and op.definition is cinn.conv and (axes := winograd_choice.choose(op, target)):
        wide = winograd_choice.cycles(op, axes, target)
    passes = (1 + measures) * typical_size(x.size) + typical_size(op.out.size) / 2
    narrow = multiplying / kernel.speedup + streaming * kernel.weights.bytes
    narrow += passes / lanes * target.conversion_cycles + target.least_task_cycles
    if measures and is_pointwise(op):
        narrow += rows * target.range_cycles
    elif measures:  # an image has one range, so it is read once more, and its levels are stored
        moved = dtypes.float32.bytes + 2 * kernel.activations.bytes
        narrow += typical_size(x.size) * moved / target.bytes_per_cycle
    return narrow * _LEAST_GAIN < wide
