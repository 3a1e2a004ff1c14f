"""Keeps weights narrow in memory. Kernels widen them as they read them."""

import math

from mlir import ir

from pir.contract.limits import GROUP, NIBBLES
from pir.graph.cinn.contractions import is_pointwise
from pir.graph.cinn.primitive import is_on_gpu
from pir.graph.cinn.shorthands import where
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Tensor
from pir.graph.passes.cinn_simplify import rewrite_cinn, simplify
from pir.graph.passes.folding import REARRANGING, is_widened
from pir.graph.passes.hoisting import is_weight
from pir.graph.passes.narrowing import grids, halves
from pir.graph.passes.narrowing.levels import LEAST_STEP, extremes, in_words, rounded
from pir.graph.passes.narrowing.options import check_storage
from pir.graph.passes.narrowing.products import has_weights
from pir.graph.passes.parameters import HOISTED
from pir.ir import dtypes, functions
from pir.ir.dtypes import bfloat16, float32, int8
from pir.ir.passes import function_pass
from pir.symbolic import static


@function_pass
def cinn_narrow_weights(function: ir.Operation, *, weights: str = "float32") -> None:
    """Reads narrow weights through `cinn.dequantize`, and narrows float32 ones to `weights`."""
    check_storage(weights)
    operations = functions.nested_operations(function)
    is_asked = weights != "float32"
    if HOISTED in function.attributes or not (is_asked or _may_widen_weights(operations)):
        return
    patterns = Patterns(simplify)

    @patterns.on(cinn.matmul, cinn.conv)
    def narrow_product(op: Op) -> Tensor | None:
        x, given = op.tensors
        if not has_weights(op):
            return None
        if x.dtype is not float32:
            return _with_bytes(op) if is_on_gpu(op) else None
        if not (is_asked or is_pointwise(op) or is_on_gpu(op)):
            return None  # the CPU's windows keep float32, which Winograd's forms need
        if (narrow := _narrowed(given, weights)) is None:
            return None
        if is_on_gpu(op) and (half := halves.common_half(op)):  # it stays on tensor cores
            return halves.product(op, *(halves.rounded_early(each, half) for each in (x, narrow)))
        return op.on([x, narrow])

    @patterns.on(cinn.gather)
    def narrow_table(op: Op, x: Tensor) -> Tensor | None:
        """As the weights of a product with its transpose, so that `cse` merges the two if tied."""
        is_table = x.rank == 2 and op.axes == (0,) and is_weight(x) and x.dtype.widened is float32
        if not (is_asked and is_table and op.operation) or static(x.shape[1]) < GROUP:
            return None
        narrow = _narrowed(cinn.transpose(x, [1, 0]).astype(float32), weights)
        assert narrow is not None
        return op.on([cinn.transpose(narrow, [1, 0]), *op.tensors[1:]]).astype(x.dtype)

    rewrite_cinn(function, patterns)


def _may_widen_weights(operations: list[ir.Operation]) -> bool:
    casts = (op.operands[0].type for op in operations if op.name == "cinn.cast")
    widens = any(dtypes.as_dtype(type.element_type).bits == 16 for type in casts)
    return widens or grids.may_have_grids(operations)


def _with_bytes(op: Op) -> Tensor | None:
    """A quantised model's exact sums, which it states in int32 or float64."""
    x, weights = op.tensors
    grid = grids.grid_of_weights(weights)
    if grid is None or not grid.is_plain or x.dtype not in (dtypes.int32, dtypes.float64):
        return None
    if x.dtype.is_float:
        return op.on([x, cinn.dequantize(weights.astype(int8)).astype(x.dtype)])
    return op.on([x, weights.astype(int8)], accumulator=x.dtype)


def _narrowed(weights: Tensor, storage: str) -> Tensor | None:
    """They stay as they were stored, unless `storage` is narrower."""
    if storage == "int4" and weights.shape[-2] % NIBBLES == 0:
        return _in_groups(weights, 4)
    if grid := grids.grid_of_weights(weights):
        axes, shape = [weights.rank - 1][: grid.float_step.rank], weights.shape
        levels = cinn.quantize(weights / cinn.broadcast(grid.float_step, axes, shape), int8)
        steps = cinn.broadcast(grid.float_step, axes, (*shape[:-2], 1, shape[-1]))
        return cinn.dequantize(levels, steps)
    if storage in ("int8", "int4"):
        return _in_groups(weights, 8)
    if is_widened(weights):
        return cinn.dequantize(_before_widening(weights))
    return cinn.dequantize(weights.astype(bfloat16)) if storage == "bfloat16" else None


def _before_widening(x: Tensor) -> Tensor:
    assert x.op is not None
    return x.op.on([_before_widening(x.op.x)]) if x.made_by(*REARRANGING) else x.op.x


def _in_groups(weights: Tensor, bits: int) -> Tensor:
    """Two's complement has one more level below zero, which goes to a group's largest magnitude."""
    *window, depth, columns = weights.static_shape
    size = math.gcd(depth, GROUP)
    size = size if size >= NIBBLES else depth
    groups, axis = weights.reshape(*window, depth // size, size, columns), weights.rank - 1
    extreme, half = extremes(groups, axis), 2 ** (bits - 1)
    # Neither end may clip by much: the other may be nearly as large, and has a level fewer.
    reach = half if bits == 4 else half - 1
    steps = where(cinn.abs(extreme) < LEAST_STEP, LEAST_STEP, extreme / -reach).astype(bfloat16)
    levels = rounded(groups / steps.astype(float32), bits).reshape(weights.shape)
    stored = in_words(levels) if bits == 4 else levels
    return cinn.dequantize(stored, steps.reshape(*window, depth // size, columns))
