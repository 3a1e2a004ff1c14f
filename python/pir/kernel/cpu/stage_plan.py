"""Reads a kernel's stages off its boundaries, and checks that they can run strip by strip.

Any linalg may arrive here, and following a wrong boundary would give a wrong answer.
"""

import graphlib
from dataclasses import dataclass

from pir.contract.boundaries import Boundary
from pir.kernel.core import graph
from pir.kernel.core.graph import Kernel, Map, Node, Reduce, Unschedulable
from pir.kernel.core.reduction_forms import is_convolution
from pir.kernel.cpu import winograd
from pir.kernel.cpu.tiles import Stage
from pir.symbolic import Sizes, squeeze, without_units


@dataclass(frozen=True)
class Plan:
    rows: Sizes  # without axes of size 1
    stages: list[Stage]


def plan(kernel: Kernel) -> Plan | None:
    """None if the kernel has no contraction."""
    contractions = [node for node in kernel.nodes if isinstance(node, Reduce) and node.is_tiled]
    rows = without_units(contractions[-1].shape[:-1]) if contractions else ()
    results = [node for node in kernel.nodes if _ends_stage(node) or node in kernel.outputs]
    _check_winograd(kernel, contractions)
    if not contractions:
        return None
    if any(without_units(node.shape[:-1]) != rows for node in contractions):
        raise Unschedulable("contractions with different rows")
    if not all(_has_rows(node, rows) for node in results):
        raise Unschedulable("a result without the contraction's rows")
    tile_of = _check_reads(kernel, contractions, rows)
    stages = [Stage([x for x in results if tile_of.get(x) is c], c) for c in contractions]
    stages += [Stage([node]) for node in results if node not in tile_of]
    if len(stages) > 1 and any(map(winograd.filter_of, contractions)):
        raise Unschedulable("a Winograd convolution beside other stages")
    return Plan(rows, _in_order(stages))


def _check_reads(kernel: Kernel, contractions: list[Reduce], rows: Sizes) -> dict[Node, Reduce]:
    """Gives the contraction on whose register tile each node of an epilogue is computed."""
    tile_of: dict[Node, Reduce] = {}
    in_strip: set[Node] = set()  # the nodes that exist only for the rows of the current strip
    for node in kernel.nodes:
        for source, at in node.reads(node.some_index):
            if source in in_strip:
                if not _reads_in_row(node, source, at, rows):
                    raise Unschedulable("a stage's rows that are read out of order")
                in_strip.add(node)
            if source in tile_of and not _ends_stage(source):
                is_on_one_tile = tile_of.setdefault(node, tile_of[source]) is tile_of[source]
                if not is_on_one_tile or not _reads_in_place(node, source, at):
                    raise Unschedulable("an epilogue that needs more than its own element")
        if node in contractions:
            tile_of[node] = node
        if node in contractions or _ends_stage(node):
            in_strip.add(node)
    return tile_of


def _check_winograd(kernel: Kernel, contractions: list[Reduce]) -> None:
    filters = [node for node in kernel.nodes if isinstance(node, graph.WinogradFilter)]
    planar = (node for node in contractions if len(node.shape) == 4 and is_convolution(node))
    if filters and filters != list(map(winograd.filter_of, planar)):
        raise Unschedulable("a Winograd filter that serves more than a lone convolution")


def _in_order(stages: list[Stage]) -> list[Stage]:
    """Each stage after those whose results it reads."""
    maker = {node: number for number, stage in enumerate(stages) for node in stage.results}
    order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for number, stage in enumerate(stages):
        others = {node for node in maker if maker[node] != number}
        needed = graph.ancestors(stage.results, others)
        order.add(number, *(maker[node] for node in needed if node in others))
    try:
        return [stages[number] for number in order.static_order()]
    except graphlib.CycleError:
        raise Unschedulable("stages that need one another") from None


def _ends_stage(node: Node) -> bool:
    return isinstance(node, Map) and node.boundary is Boundary.STAGE


def _has_rows(node: Node, rows: Sizes) -> bool:
    return without_units(node.shape)[: len(rows)] == rows


def _reads_in_row(node: Node, source: Node, at: Sizes, rows: Sizes) -> bool:
    own = squeeze(node.some_index, node.shape)
    return _has_rows(node, rows) and squeeze(at, source.shape)[: len(rows)] == own[: len(rows)]


def _reads_in_place(node: Node, source: Node, at: Sizes) -> bool:
    return (
        not isinstance(node, Reduce)
        and getattr(node, "boundary", None) is not Boundary.ROW
        and without_units(source.shape) == without_units(node.shape)
        and squeeze(at, source.shape) == squeeze(node.some_index, node.shape)
    )
