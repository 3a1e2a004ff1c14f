"""Adds to the part of a running total that changes, as the gradient of indexing in a loop needs."""

from mlir import ir

from pir.graph.cinn.state import prefers_scatter
from pir.graph.core.ops import cinn
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Tensor
from pir.graph.passes.cinn_simplify import rewrite_cinn, simplify, uniform_value
from pir.graph.pd.common import along
from pir.ir import functions
from pir.ir.passes import function_pass

_accumulating = Patterns(simplify)


@function_pass
def cinn_scatter_sums(function: ir.Operation) -> None:
    """Turns a loop's sum of state and a tensor that is mostly zeros into a scatter."""
    if any(op.name == "scf.while" for op in functions.nested_operations(function)):
        rewrite_cinn(function, _accumulating)


@_accumulating.on(cinn.add)
def add_only_what_is_not_zero(x: Tensor, y: Tensor) -> Tensor | None:
    for total, term in ((x, y), (y, x)):
        if total.dtype.is_float and total.shape == term.shape and _is_sparse(term, total):
            return _added(total, term)
    return None


def _is_sparse(term: Tensor, total: Tensor, depth: int = 4) -> bool:
    """Whether the term is zero but for a few parts. `depth` bounds the search through sums."""
    if term.shape != total.shape:
        return False
    if op := term.made_by(cinn.add):
        return depth > 0 and all(_is_sparse(each, total, depth - 1) for each in op.tensors)
    if op := term.made_by(cinn.pad):
        return uniform_value(op.value) == 0 and prefers_scatter(total, op.x.shape)
    if op := term.made_by(cinn.scatter):
        is_sum = op.kind == "sum" and uniform_value(op.x) == 0
        return is_sum and prefers_scatter(total, op.updates.shape)
    return False


def _added(total: Tensor, term: Tensor) -> Tensor:
    if op := term.made_by(cinn.add):
        return _added(_added(total, op.x), op.y)
    if op := term.made_by(cinn.scatter):
        return cinn.scatter(total, op.updates, op.indices, op.axes, "sum")
    op = term.made_by(cinn.pad)
    assert op is not None
    region = op.x.shape
    axes = [axis for axis, size in enumerate(total.shape) if region[axis] != size]
    places = [along(cinn.iota([region[axis]], 0) + op.low[axis], axis, region) for axis in axes]
    return cinn.scatter(total, op.x, places, axes, "sum")
