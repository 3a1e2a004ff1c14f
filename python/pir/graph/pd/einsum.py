"""Einstein summation, as a matrix product for each operand after the first."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pir import symbolic
from pir.errors import check
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import case, f32, f64
from pir.graph.pd.rules import define_widened
from pir.symbolic import product


@dataclass(frozen=True)
class _Operand:
    tensor: Tensor
    labels: str

    def without(self, *axes: int) -> str:
        return "".join(label for axis, label in enumerate(self.labels) if axis not in axes)


@define_widened(
    case([f32[2, 3, 5, 7], f32[2, 3, 9, 7]], "bhqd,bhkd->bhqk"),
    case([f32[2, 3, 4], f32[5, 4]], "bij,kj->bki"),
    case([f32[2, 1, 3, 4], f32[5, 4, 2]], "abij,bjk->abik"),
    case([f32[2, 3, 4], f32[5, 6]], "bij,kl->bl"),
    case([f64[3], f64[4]], "i,j->ji"),
    case([f32[4, 3, 4]], "iji->ji"),
    case([f32[4, 3]], "ij->"),
)
def einsum(x: Sequence[Tensor], equation: str) -> Tensor:
    """Paddle's Python spells out ellipses and implicit results before it builds the op."""
    parts = re.fullmatch(r"([a-zA-Z,]*)->([a-zA-Z]*)", equation)
    terms, result = (parts[1].split(","), parts[2]) if parts else ([], "")
    fits = x and [len(term) for term in terms] == [tensor.rank for tensor in x]
    check(fits, f"cannot apply '{equation}' to {list(x)}")
    check(len({*"".join(terms)} & {*result}) == len(result), f"cannot give the result '{result}'")
    total, *rest = map(_on_diagonals, map(_Operand, x, terms))
    while rest:
        other, *rest = rest
        total = _contract(total, other, result + "".join(later.labels for later in rest))
    total = _summed(total, result)
    return cinn.transpose(total.tensor, [total.labels.index(label) for label in result])


def _on_diagonals(x: _Operand) -> _Operand:
    for second, label in enumerate(x.labels):
        if (first := x.labels.index(label)) < second:
            sizes = x.tensor.shape[first], x.tensor.shape[second]
            require_equal(*sizes, f"the label '{label}' has the sizes {{0}} and {{1}}")
            diagonal = pd.diagonal(x.tensor, 0, first, second)
            return _on_diagonals(_Operand(diagonal, x.without(first, second) + label))
    return x


def _summed(x: _Operand, needed: str) -> _Operand:
    axes = [axis for axis, label in enumerate(x.labels) if label not in needed]
    return _Operand(cinn.reduce_sum(x.tensor, axes), x.without(*axes)) if axes else x


def _contract(x: _Operand, y: _Operand, needed: str) -> _Operand:
    x, y = _summed(x, needed + y.labels), _summed(y, needed + x.labels)
    sizes = dict(zip(x.labels, x.tensor.shape, strict=True))
    for label, size in zip(y.labels, y.tensor.shape, strict=True):
        sizes[label] = symbolic.broadcast(size, sizes.get(label, 1))
    batch = [label for label in x.labels if label in y.labels and label in needed]
    inner = [label for label in x.labels if label not in needed]
    rows = [label for label in x.labels if label not in y.labels]
    columns = [label for label in y.labels if label not in x.labels]

    def as_matrices(operand: _Operand, first: list[str], second: list[str]) -> Tensor:
        order = batch + first + second
        axes = [order.index(label) for label in operand.labels]
        whole = cinn.broadcast(operand.tensor, axes, [sizes[label] for label in order])
        sides = (product(sizes[label] for label in side) for side in (first, second))
        return cinn.reshape(whole, (*whole.shape[: len(batch)], *sides))

    out = cinn.matmul(as_matrices(x, rows, inner), as_matrices(y, inner, columns))
    labels = "".join(batch + rows + columns)
    return _Operand(cinn.reshape(out, [sizes[label] for label in labels]), labels)
