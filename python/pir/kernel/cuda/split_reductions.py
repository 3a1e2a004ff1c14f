"""Cuts a long reduction with few results in two, so that the first half can fill the GPU."""

from collections.abc import Container, Sequence
from dataclasses import fields, replace
from typing import Any

from pir import symbolic
from pir.kernel.core import graph
from pir.kernel.core.graph import Map, Node, Pad, Reduce, Reshape, Term
from pir.kernel.cuda.reductions import Rows
from pir.symbolic import at_most, ceildiv, product

_ROW_PART, _COLUMN_PART = 8192, 512  # steps
_ENOUGH_ROWS, _ENOUGH_COLUMNS = 128, 1 << 15  # results that fill the GPU without a split
_LEAST_PARTS = 4


def split_long_reductions(
    results: Sequence[Node], rows: Rows, in_memory: Container[Node]
) -> tuple[list[Node], list[Node]]:
    """The same results, and the nodes under them that hold the totals of the parts."""
    copies: dict[Node, Node] = {}
    partials: list[Node] = []

    def copied(thing: Any) -> Any:
        if isinstance(thing, list | tuple):
            return type(thing)(map(copied, thing))
        return copies.get(thing, thing) if isinstance(thing, Node) else thing

    for node in graph.ancestors(results, in_memory):
        if any(operand in copies for operand in node.operands) and node not in in_memory:
            changes = {field.name: copied(getattr(node, field.name)) for field in fields(node)}
            copies[node] = replace(node, **changes)
        if node in rows.nodes and (part := _part_length(copied(node), rows.is_along)):
            copies[node] = _in_parts(copied(node), part)
            partials += copies[node].operands
    return copied(list(results)), partials


def _part_length(node: Reduce, is_along: bool) -> int | None:
    """None if the reduction stays whole."""
    results, depth = product(node.shape), product(node.extents)
    part = _ROW_PART if is_along else _COLUMN_PART
    if node.is_tiled or at_most(depth, _LEAST_PARTS * part):
        return None
    if is_along and not at_most(_LEAST_PARTS * part, depth):  # most rows are short
        return part if at_most(results, _ENOUGH_ROWS) else None
    return None if at_most(_ENOUGH_ROWS if is_along else _ENOUGH_COLUMNS, results) else part


def _in_parts(node: Reduce, part: int) -> Reduce:
    """An equal reduction, over the totals of parts. The last part is padded with the identity."""
    shape, dtype, depth = node.shape, node.dtype, product(node.extents)
    parts, read = ceildiv(depth, part), Term("read", dtype, (), 0)
    spread = Map(
        (*shape, *node.extents), dtype, (*node.index, *node.reduction_axes), node.accesses, read
    )
    identity = graph.filled((), graph.number(node.identity, dtype))
    flat = Reshape((*shape, depth), dtype, spread)
    padded = Pad((*shape, parts * part), dtype, flat, identity, (0,) * len(flat.shape))
    which, step = graph.loop_indices("part", (parts, part))
    partial = replace(
        node,
        shape=(parts, *shape),
        index=(which, *node.index),
        accesses=[(padded, (*node.index, which * part + step))],
        reduction_axes=(step,),
        extents=(part,),
    )
    reduction_axes = symbolic.squeeze((which,), (parts,))
    accesses = [(partial, (which, *node.index))]
    return replace(
        node,
        accesses=accesses,
        reduction_axes=reduction_axes,
        extents=symbolic.without_units((parts,)),
    )
