"""What the schedules of contractions share: a tile of accumulators, and its epilogue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pir import symbolic
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.code import Carried, Code
from pir.kernel.core.graph import Node, Reduce
from pir.kernel.cpu import loops
from pir.kernel.cpu.elements import Elements
from pir.symbolic import Size, Sizes, squeeze, unsqueeze

Stores = Sequence[tuple[Node, Buffer]]


@dataclass(frozen=True)
class Stage:
    """Puts nodes in memory. If there is a contraction, they are computed from its tiles."""

    results: list[Node]
    contraction: Reduce | None = None
    has_few_rows: bool = False  # so that the contraction's second operand is not worth packing


@dataclass(frozen=True)
class Region:
    """A range of rows within one batch, and all columns or one block of them."""

    leading: Sizes  # the batch's index
    extents: Sizes  # of the axes that the rows run through
    start: Size
    stop: Size
    block: Size = 0
    block_width: Size | None = None

    def index(self, row: Size) -> Sizes:
        return (*self.leading, *symbolic.delinearize(row, self.extents))

    def rows_from(self, code: Code, first: Size, count: int) -> list[Sizes]:
        """The indices of so many rows. The region's last row stands in for those beyond it."""
        rows = (symbolic.minimum(first + i, self.stop - 1) for i in range(count))
        return [self.index(code.name(row, 0, symbolic.product(self.extents) - 1)) for row in rows]


def for_columns(
    elements: Elements,
    node: Reduce,
    region: Region,
    together: int,
    body: Callable[[list[Size]], None],
) -> None:
    """Calls `body` with each panel's vectors of columns. Only the last block has a partial one."""
    code, columns = elements.code, node.shape[-1]
    lanes = loops.narrowed(elements.target.lanes(node.dtype), columns)
    width = lanes * together
    whole = columns // width
    first: Size = 0
    last = whole
    if region.block_width is not None:
        per_block = region.block_width // width
        first = region.block * per_block
        last = symbolic.minimum(first + per_block, whole)
    if whole != 0:
        with code.range(first, last) as panel:
            body([panel.index * width + i * lanes + code.lane(lanes) for i in range(together)])
    if columns == whole * width:
        return
    is_last = 0 if region.block_width is None else (region.block + 1) * region.block_width - columns
    with code.if_nonnegative(is_last):
        if isinstance(columns, int):
            loops.vectors(code, whole * width, columns, lanes, together, lambda each, _: body(each))
            return
        with code.range(whole * together, symbolic.ceildiv(columns, lanes)) as vector:
            used = code.name(symbolic.minimum(columns - vector.index * lanes, lanes), 1, lanes)
            body([vector.index * lanes + code.lane(lanes, used)])


def element(node: Reduce, row: Sizes, column: Size) -> Sizes:
    return (*unsqueeze(row, node.shape[:-1]), column)


def finish(
    elements: Elements, node: Reduce, indices: Sequence[Sizes], totals: Carried, stores: Stores
) -> None:
    """Runs the epilogue on the accumulators, and stores its results."""
    for index, total in zip(indices, totals, strict=True):
        elements.provide(node, index, total)
        digits = squeeze(index, node.shape)
        for result, buffer in stores:
            at = unsqueeze(digits, result.shape)
            elements.memory.store(buffer, at, elements.get(result, at))
