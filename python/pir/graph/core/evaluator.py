"""Applying ops without building any IR, which is shape inference."""

from typing import Any

from pir.graph.core.ops import Op, evaluating_with
from pir.graph.core.requirements import Requirement
from pir.graph.core.subscripts import subscript
from pir.graph.core.tensor import Tensor, is_long, is_obtainable


class Evaluator:
    """Decomposes `pd` ops, and runs the shape rules of the primitives that they come to."""

    def apply(self, op: Op) -> list[Any]:
        return op.definition.rules.apply(op)

    def check_at_call(self, requirement: Requirement, message: str) -> None:
        """Hears of each requirement that only a run can decide."""

    def subscript(self, x: Tensor, key: Any) -> Tensor:
        """Applies the ops that `x[key]` stands for."""
        return subscript(x, key)


def infer(op: Op, evaluator: Evaluator | None = None) -> None:
    """Fills in `op.results`, with tensors that belong to this op alone."""
    with evaluating_with(evaluator or Evaluator()):
        results = op.definition.rules.apply(op)
    op.results = [_own(op, r) if isinstance(r, Tensor) else r for r in results]


def _own(op: Op, inferred: Tensor) -> Tensor:
    """Forgets what depends on a tensor inside a decomposition, and what has grown long."""
    tensor = Tensor((), inferred.dtype)
    tensor.op = op
    # A primitive's kernel needs the sizes before it runs, so its builder shortens them instead.
    keeps_long = op.definition.schema.dialect in ("cinn", "dist")
    tensor.shape = tuple(
        size if is_obtainable(size) and (keeps_long or not is_long(size)) else tensor.new_size(axis)
        for axis, size in enumerate(inferred.shape)
    )
    is_symbolic = inferred.data is not None and inferred.constant is None
    if not is_symbolic or _can_follow(op, inferred):
        tensor.data = inferred.data
    return tensor


def _can_follow(op: Op, x: Tensor) -> bool:
    """Whether its elements stay symbolic. Long ones do so only on the op that materialises them."""
    assert x.data is not None
    return all(map(is_obtainable, x.data.flat)) and not (x.has_long_elements and op.tensors)
