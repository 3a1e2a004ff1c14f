"""The loop nest over results of one shape, which maps, transposes and reductions share out."""

from collections.abc import Sequence

from pir.kernel.core import graph
from pir.kernel.core.footprint import Footprint
from pir.kernel.core.graph import Concat, Node, Pad
from pir.kernel.cuda.launch import Launcher
from pir.kernel.cuda.memory import lanes_along
from pir.symbolic import Sizes, product, unsqueeze, without_units

THREADS = 256  # in a block of any of these schedules


class Nest:
    """Its `shape` and `index` leave out axes of size 1."""

    def __init__(self, launcher: Launcher, nodes: Sequence[Node]) -> None:
        self.nodes, self.in_memory = nodes, launcher.in_memory
        self.shape = without_units(nodes[0].shape)
        self.index = graph.loop_indices("n", self.shape)
        self.moved = [*launcher.sources(nodes), *nodes]  # what is loaded or stored
        self.branches = {n for n in graph.ancestors(nodes) if isinstance(n, Concat | Pad)}
        self._footprint = Footprint.of(self.at(self.index), self.in_memory)

    def at(self, index: Sizes) -> list[tuple[Node, Sizes]]:
        return [(node, unsqueeze(index, node.shape)) for node in self.nodes]

    def groups(self, axes: slice = slice(None)) -> list[Sizes]:
        """Axes merged where that changes no address, which saves divisions."""
        return self._footprint.merge_axes(self.index[axes], self.shape[axes]) or [()]

    def lanes(self, groups: Sequence[Sizes]) -> int:
        return lanes_along(product(groups[-1]), self.moved)
