"""Fetches what a kernel will need next, while its multiplications keep the core busy.

A contraction touches memory in bursts, between long loops that only read the cache. The hardware's
prefetchers are idle during those loops, so each burst would wait for main memory.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pir import symbolic
from pir.contract.targets import LINE_BYTES
from pir.kernel.core import graph
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.code import first_lane, width_of
from pir.kernel.core.graph import Input, Node, Pad, Reduce
from pir.kernel.cpu import panels, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.tiles import Region, Stage, Stores
from pir.symbolic import Expr, Size, Sizes, ceildiv, product, without_units

# Is called in each step of a tile, with the index of its first element and that of the step.
Prefetch = Callable[[Sizes, Sizes], None]

_MOST_LINES = 32  # of one stream in one step, which bounds the size of the code


@dataclass(frozen=True)
class Stream:
    """While row `r` is computed, `per_row` elements from `origin + r * per_row` on are fetched."""

    buffer: Buffer
    origin: Size
    per_row: int


def streams_by_stage(
    elements: Elements, stages: Sequence[Stage], region: Region
) -> list[list[Stream]]:
    """Each contraction fetches its own activations a few rows ahead.

    Stages with little arithmetic have no time to, so the last contraction fetches their next strip.
    """
    found: list[list[Stream]] = [[] for _ in stages]
    if region.leading or region.block_width is not None:  # then rows are not taken in order
        return found
    unseen, done = dict.fromkeys(elements.kernel.tensors), set[Node]()
    last = max(number for number, stage in enumerate(stages) if stage.contraction)
    for number, stage in enumerate(stages[: last + 1]):
        node = stage.contraction
        is_light = symbolic.at_most(2 * _work(stage) + 1, _work(stages[last]))
        paces: dict[Node, tuple[Size, Size]] = {
            each: (0, each.shape[-1]) for each in unseen if _has_only_rows(each, region)
        }
        if node and node.is_windowed:
            paces |= _new_lines(node, region)
        distance = region.stop - region.start if is_light else elements.target.prefetch_rows
        for tensor in graph.ancestors(stage.results, done):
            origin, per_row = paces.get(tensor, (0, 0))
            if tensor in unseen and isinstance(per_row, int) and per_row:
                del unseen[tensor]
                buffer = elements.outputs.get(tensor) or elements.buffers[tensor]
                stream = Stream(buffer, elements.code.name(origin + distance * per_row), per_row)
                found[last if is_light else number].append(stream)
        done.update(stage.results)
    return found


def of_activations(
    elements: Elements,
    node: Reduce,
    streams: Sequence[Stream],
    rows: tuple[Size, int],
    width: int,
    extents: Sizes,
    apart: int = 1,
) -> Prefetch | None:
    """Spreads the elements for some `rows`, the first and their number, over all their steps.

    A tile is `width` columns wide, and takes a step for every `apart` indices within `extents`.
    """
    (first, count), depth = rows, product(extents) // apart
    steps = ceildiv(node.shape[-1], width) * depth
    if not streams or not isinstance(steps, int) or not steps:
        return None

    def prefetch(index: Sizes, reduction_index: Sizes) -> None:
        step = first_lane(index[-1]) // width * depth
        step += symbolic.linearize(reduction_index, extents) // apart
        for stream in streams:
            stride = symbolic.static(ceildiv(count * stream.per_row, steps))
            offset = stream.origin + first * stream.per_row + step * stride
            for within in range(0, stride, LINE_BYTES // stream.buffer.dtype.bytes)[:_MOST_LINES]:
                elements.memory.prefetch(stream.buffer, offset + within)

    return prefetch


def of_weights(
    elements: Elements, node: Reduce, tile: Size, count: Size, block_width: Size
) -> Prefetch:
    """The `count` tiles that share a panel each fetch their part of its twin in the next block."""
    layout, depth = panels.packed(node, elements.target), product(node.extents)
    assert layout is not None
    stride = elements.code.name(ceildiv(layout.width, count))

    def prefetch(index: Sizes, reduction_index: Sizes) -> None:
        storage, at = graph.stored_element(*node.reads_at(index, (0,) * len(reduction_index))[1])
        panel = symbolic.linearize((*at[:-1], 0), storage.shape)
        progress = tile * depth + symbolic.linearize(reduction_index, node.extents)
        offset = panel + block_width * depth + progress * stride
        elements.memory.prefetch(elements.buffers[storage], offset)

    return prefetch


def of_epilogue(elements: Elements, node: Reduce, indices: Sequence[Sizes], stores: Stores) -> None:
    """Fetches the lines that a tile will write, and those beside them that it will read."""
    for index in indices:
        digits = symbolic.squeeze(index, node.shape)
        wanted = [(result, symbolic.unsqueeze(digits, result.shape)) for result, _ in stores]
        in_memory = elements.buffers | dict(stores)
        for tensor, at in graph.elements_needed(wanted, {node, *elements.buffers}):
            is_like_result = without_units(tensor.shape) == without_units(node.shape)
            if tensor in in_memory and is_like_result and graph.is_data_independent(at):
                buffer = in_memory[tensor]
                if not width_of(offset := first_lane(buffer.offset(at))):
                    elements.memory.prefetch(buffer, offset)


def _work(stage: Stage) -> Size:
    """Multiply-adds for each row."""
    return product((*node.extents, node.shape[-1])) if (node := stage.contraction) else 0


def _has_only_rows(node: Node, region: Region) -> bool:
    """Whether it has one short axis for each row of the region, as activations do."""
    is_packed = isinstance(node, Input) and node.panels is not None
    return without_units(node.shape)[:-1] == region.extents and bool(node.shape) and not is_packed


def _new_lines(node: Reduce, region: Region) -> dict[Node, tuple[Size, Size]]:
    """For a window's input, the origin and pace of the lines that earlier windows have not read."""
    strides = [
        symbolic.split_linear(position, symbolic.as_atom(i))[0] if isinstance(i, Expr) else 1
        for position, i in zip(node.accesses[0][1][1:-1], node.index[1:-1], strict=False)
    ]
    within: list[Size] = [0] * len(node.extents)
    if len(strides) == 2 and within:
        within[0] = symbolic.maximum(node.extents[0] - strides[0], 0)
    first = tiles.element(node, region.index(region.start), 0)
    source, at = graph.stored_element(*node.reads_at(first, tuple(within))[0])
    if isinstance(source, Pad):
        source, at = graph.stored_element(*source.reads(at)[0])
    if not at or not graph.is_data_independent(at):
        return {}
    per_row = product(strides) * source.shape[-1]
    return {source: (symbolic.linearize(at, source.shape) - region.start * per_row, per_row)}
