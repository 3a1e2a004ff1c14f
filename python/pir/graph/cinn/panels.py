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
    def infer(self, x: Tensor, columns: int, interleave: int) -> Tensor:
        check(x.rank >= 2 and x.is_static, "needs a static operand of rank 2 or more")
        is_whole = interleave > 0 and x.rank > 2 and x.shape[-1] % interleave == 0
        check(interleave == 1 or is_whole, f"cannot read {x} with an interleave of {interleave}")
        held = x.shape[0] * x.shape[-1] // interleave
        require_at_least(held, columns, "the panels hold {0} columns, not {1}")
        rows = (*x.shape[1:-2], x.shape[-2] * interleave) if x.rank > 2 else ()
        return Tensor(checked_shape((*rows, columns)), x.dtype)

    def lower(self, out: Tensor, x: Tensor, interleave: int) -> ir.Value:
        *rows, column = loops(out.rank)
        width = x.shape[-1] // interleave
        within = column % width * interleave + sum(row % interleave for row in rows[-1:])
        rows[-1:] = [row // interleave for row in rows[-1:]]
        return structured.view(out, x, [column // width, *rows, within])

    def to_pd(self, out: Tensor, x: Tensor, columns: int, interleave: int) -> Tensor:
        last = x.rank - 1
        if interleave > 1:
            apart = x.reshape(*x.shape[:-1], -1, interleave).mT
            x = apart.reshape(x.shape[0], *out.shape[:-1], -1)
        flat = pd.flatten(pd.transpose(x, [*range(1, last), 0, last]), last - 1, last)
        return pd.slice(flat, [last - 1], [0], [columns])


def in_panels(weights: Tensor, width: int, interleave: int = 1) -> Tensor:
    """The same elements, read from panels of so many columns."""
    *window, depth, total = map(static, weights.shape)
    axis, panels, steps = len(window), ceildiv(total, width), depth // interleave
    padded = pad_along(weights, axis + 1, 0, -total % width)
    if interleave == 1:  # as views alone, which cost no copy while compiling
        split = cinn.reshape(padded, [*window, depth, panels, width])
        return cinn.unpack(cinn.transpose(split, [axis + 1, *range(axis + 1), axis + 2]), total)
    split = cinn.reshape(padded, [*window, steps, interleave, panels, width])
    ordered = cinn.transpose(split, [axis + 2, *range(axis + 1), axis + 3, axis + 1])
    stored = cinn.reshape(ordered, [panels, *window, steps, width * interleave])
    return cinn.unpack(stored, total, interleave)
