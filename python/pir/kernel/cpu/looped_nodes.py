"""Nodes that need loops of their own inside a schedule's: reductions, and rows that are kept.

A softmax reads its exponentials twice, to add them up and to divide them. Such a row is computed
once, into the thread's own memory.
"""

from pir.contract.boundaries import Boundary
from pir.contract.limits import COSTLY
from pir.ir.scalar import Scalar
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.code import Carried, width_of
from pir.kernel.core.graph import Map, Node, Reduce
from pir.kernel.cpu import loops, reductions
from pir.kernel.cpu.elements import Elements
from pir.symbolic import Size, Sizes, squeeze, unsqueeze, without_units

_COSTLY_OPS = ("math.", "arith.div", "arith.rem", "arith.floordiv")


def install(elements: Elements) -> None:
    """Tells the evaluation how to compute them."""
    for node in elements.kernel.nodes:
        if isinstance(node, Reduce):
            elements.looped[node] = reductions.reduction
        elif isinstance(node, Map) and node.boundary is Boundary.ROW:
            elements.looped[node] = _from_kept_row


def cost(node: Node) -> int:
    """Vector instructions for one element, or for one step of a reduction."""
    if not isinstance(node, Map):
        return int(isinstance(node, Reduce))
    ops = (term.name for term in node.terms if term.operands)
    return sum(COSTLY if name.startswith(_COSTLY_OPS) else 1 for name in ops)


def _from_kept_row(elements: Elements, node: Node, index: Sizes) -> Scalar:
    """Fills a buffer with the node's row when that is first needed, and reads from there."""
    code, digits = elements.code, squeeze(index, node.shape)
    row = digits[:-1]
    if width_of(*row) or not digits or not width_of(digits[-1]):
        return elements.compute(node, index)
    if any(0 < code.level_of(digits[-1]) <= code.level_of(i) for i in row):
        return elements.compute(node, index)  # the loops go down columns, and keep to no row
    length = without_units(node.shape)[-1]

    def fill() -> Buffer:
        pointer = elements.scratch(length, node.dtype)
        buffer = Buffer(pointer, node.dtype, lambda at: at[0], code.level)

        def body(positions: list[Size], _: Carried) -> None:
            for position in positions:
                value = elements.compute(node, unsqueeze((*row, position), node.shape))
                elements.memory.store(buffer, (position,), value)

        lanes = loops.narrowed(elements.target.lanes(node.dtype), length)
        with code.scope(mask=None):
            loops.vectors(code, 0, length, lanes, 1, body)
        return buffer

    buffer = code.place(("row", node, row), row, fill, elements.floor_of(node))
    return elements.memory.load(buffer, digits[-1:])
