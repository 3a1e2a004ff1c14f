"""How a contraction's second operand lies in memory, and copying it into panels if it must be."""

from pir import symbolic
from pir.contract.signature import Panels
from pir.contract.targets import Target
from pir.kernel.core import graph
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.code import Code, first_lane, lane_in, width_of
from pir.kernel.core.graph import Input, Node, Reduce
from pir.kernel.cpu import loops, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.tiles import Region
from pir.symbolic import Size, Sizes, ceildiv, product


def packed(node: Reduce, target: Target) -> Panels | None:
    """The layout that the second operand states, if tiles can read its panels in place."""
    return _as_stated(node, *graph.stored_element(*node.accesses[1]), target)


def is_widened(node: Reduce, target: Target) -> bool:
    """Whether the second operand is computed from narrow weights, all of which lie in panels."""
    if packed(node, target):
        return False
    needed = graph.elements_needed(node.accesses[1:], ())
    parts = [each for each in needed if not isinstance(each[0], graph.Reshape)]
    read = [each for each in parts if not isinstance(each[0], graph.Map) or each[0].checks]
    return bool(read) and all(_as_stated(node, source, at, target) for source, at in read)


def vectors_in_panel(node: Reduce, target: Target) -> int:
    """As the weights were packed, if they were."""
    lanes, columns = target.lanes(node.dtype), node.shape[-1]
    if panels := packed(node, target):
        return panels.width // lanes
    if isinstance(columns, int):
        return target.panel_vectors(columns, node.dtype)
    return target.panels[0]


def unmasked(code: Code, column: Size) -> Size:
    """Panels are padded, so a partial vector of their columns can be read whole."""
    return first_lane(column) + code.lane(width_of(column) or 1) if lane_in(column) else column


def pack_if_needed(elements: Elements, node: Reduce, region: Region) -> None:
    """Copies the region's part of a second operand that is no packed weight into panels."""
    code, target = elements.code, elements.target
    source, at = node.accesses[1]
    if packed(node, target):
        return
    lanes = loops.narrowed(target.lanes(node.dtype), node.shape[-1])
    together, is_padded = vectors_in_panel(node, target), is_widened(node, target)
    width, depth = together * lanes, product(node.extents)
    columns = region.block_width or ceildiv(node.shape[-1], width) * width
    rank = len(source.shape)
    depth_axes = [axis for axis in range(rank - 1) if at[axis] in node.reduction_axes]

    def offset(index: Sizes) -> Size:
        column = index[-1] - region.block * columns
        depth_index = symbolic.linearize([index[axis] for axis in depth_axes], node.extents)
        first = first_lane(column)  # of a vector, which lies within one panel
        return (first // width * depth + depth_index) * width + column - first // width * width

    pointer = elements.scratch(columns * depth, source.dtype)
    buffer = Buffer(pointer, source.dtype, offset, floor=code.level, is_padded=True)

    def copy(positions: list[Size]) -> None:
        with loops.nest(code, node.extents) as reduction_index:
            for column in positions:
                column = unmasked(code, column) if is_padded else column
                element = tiles.element(node, region.index(0), column)
                _, index = node.reads_at(element, reduction_index)[1]
                elements.memory.store(buffer, index, elements.get(source, index))

    tiles.for_columns(elements, node, region, together, copy)
    elements.buffers[source] = buffer


def _as_stated(node: Reduce, source: Node, at: Sizes, target: Target) -> Panels | None:
    if not isinstance(source, Input) or (panels := source.panels) is None:
        return None
    if panels.width not in [vectors * target.lanes(node.dtype) for vectors in target.panels]:
        return None
    column, step = node.index[-1], node.reduction_axes[-1] if node.reduction_axes else 0
    within = column % panels.width * panels.interleave + step % panels.interleave
    if (at[0], at[-1]) != (column // panels.width, within):
        return None
    if panels.interleave > 1:  # then a tile reads neighbouring steps together
        is_whole = node.extents[-1] % panels.interleave == 0
        is_apart = not symbolic.symbols_of(*at[1:-2]) & symbolic.symbols_of(step, column)
        return panels if is_whole and is_apart and at[-2] == step // panels.interleave else None
    return panels
