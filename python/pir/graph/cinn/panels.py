"""Weights in panels of columns, which is the order in which a register tile reads them."""

from mlir import ir

from pir.errors import check
from pir.graph.cinn.axes import checked_shape
from pir.graph.cinn.shorthands import pad_along
from pir.graph.cinn.views import View
from pir.graph.core import structured
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Tensor
from pir.ir.indices import loops
from pir.symbolic import ceildiv, static


class Unpack(View):
    def infer(self, x: Tensor, columns: int) -> Tensor:
        check(x.rank >= 2 and x.is_static, "needs a static operand of rank 2 or more")
        require_at_least(x.shape[0] * x.shape[-1], columns, "the panels hold {0} columns, not {1}")
        return Tensor(checked_shape((*x.shape[1:-1], columns)), x.dtype)

    def lower(self, out: Tensor, x: Tensor) -> ir.Value:
        *rows, column = loops(out.rank)
        return structured.view(out, x, [column // x.shape[-1], *rows, column % x.shape[-1]])

    def to_pd(self, x: Tensor, columns: int) -> Tensor:
        last = x.rank - 1
        flat = pd.flatten(pd.transpose(x, [*range(1, last), 0, last]), last - 1, last)
        return pd.slice(flat, [last - 1], [0], [columns])


def in_panels(weights: Tensor, width: int) -> Tensor:
    """The same elements, read from panels of so many columns."""
    *rows, total = map(static, weights.shape)
    last, panels = len(rows), ceildiv(total, width)
    split = cinn.reshape(pad_along(weights, last, 0, -total % width), [*rows, panels, width])
    return cinn.unpack(cinn.transpose(split, [last, *range(last), last + 1]), total)
