"""Cuts a kernel with contractions into stages, each of which leaves its results in memory.

`cinn-fuse` foresees these stages from the primitives. They are found again here from the index
functions, because any linalg may arrive, and a wrong stage would be a wrong answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pir.kernel.core import graph
from pir.kernel.core.graph import Kernel, Node, Reduce, Unschedulable
from pir.kernel.cpu import products, winograd
from pir.kernel.cpu.tiles import Stage
from pir.symbolic import Sizes, squeeze, without_units


@dataclass(frozen=True)
class Plan:
    rows: Sizes  # without axes of size 1
    stages: list[Stage]
    in_tiles: set[Node]  # the contractions and their epilogues


def plan(kernel: Kernel) -> Plan | None:
    """None if the kernel has no contraction."""
    contractions = [node for node in kernel.nodes if isinstance(node, Reduce) and node.is_tiled]
    if not contractions:
        return None
    rows = without_units(contractions[-1].shape[:-1])
    epilogues = _epilogues(kernel, contractions, rows)
    if any(without_units(node.shape[:-1]) != rows for node in contractions):
        raise Unschedulable("contractions with different rows")
    if not all(_has_rows(node, rows) for node in kernel.outputs):
        raise Unschedulable("a result without the contraction's rows")
    stages = _stages(kernel, contractions, epilogues)
    in_form = [node for node in kernel.nodes if isinstance(node, graph.WinogradFilter)]
    if in_form and (len(stages) > 1 or in_form != [winograd.filter_of(contractions[0])]):
        raise Unschedulable("a Winograd filter that serves more than a lone convolution")
    return Plan(rows, stages, set(epilogues))


def _epilogues(kernel: Kernel, contractions: list[Reduce], rows: Sizes) -> dict[Node, Reduce]:
    """For each node that can be computed from a contraction's tile, that contraction."""
    latest: dict[Node, int] = {}  # the last contraction that a node needs, counted from 1
    owners: dict[Node, Reduce] = {}
    for node in kernel.nodes:
        reads = [(source, at) for source, at in node.reads(node.some_index) if latest[source]]
        if not all(_reads_in_row(node, *read, rows) for read in reads):
            raise Unschedulable("a contraction's rows that are read out of order")
        latest[node] = max((latest[source] for source, _ in reads), default=0)
        newest = [(source, at) for source, at in reads if latest[source] == latest[node]]
        if isinstance(node, Reduce):
            if node in contractions:
                latest[node], owners[node] = contractions.index(node) + 1, node
        elif newest and all(x in owners and _reads_in_place(node, x, at) for x, at in newest):
            owners[node] = contractions[latest[node] - 1]
    return owners


def _stages(
    kernel: Kernel, contractions: Sequence[Reduce], epilogues: dict[Node, Reduce]
) -> list[Stage]:
    stages: list[Stage] = []
    in_memory: set[Node] = set(kernel.inputs)
    for contraction in contractions:
        left = contraction.accesses[0][0]
        if _is_computed(left, in_memory) and products.reads_own_row(contraction):
            stages.append(Stage([left]))
            in_memory.add(left)
        inside = [node for node in kernel.nodes if epilogues.get(node) is contraction]
        read_outside = {x for node in kernel.nodes if node not in inside for x in node.operands}
        results = [node for node in inside if node in kernel.outputs or node in read_outside]
        stages.append(Stage(results, contraction))
        in_memory.update(results)
    return stages + [Stage([node]) for node in kernel.outputs if node not in in_memory]


def _has_rows(node: Node, rows: Sizes) -> bool:
    return without_units(node.shape)[: len(rows)] == rows


def _reads_in_row(node: Node, source: Node, at: Sizes, rows: Sizes) -> bool:
    own = squeeze(node.some_index, node.shape)
    return _has_rows(node, rows) and squeeze(at, source.shape)[: len(rows)] == own[: len(rows)]


def _reads_in_place(node: Node, source: Node, at: Sizes) -> bool:
    is_alike = without_units(source.shape) == without_units(node.shape)
    return is_alike and squeeze(at, source.shape) == squeeze(node.some_index, node.shape)


def _is_computed(node: Node, in_memory: set[Node]) -> bool:
    sources = graph.ancestors([node], in_memory)
    return any(not (n in in_memory or n.is_view or isinstance(n, graph.Table)) for n in sources)
