"""Chooses the schedules for a kernel. What no one schedule covers goes through a temporary."""

from collections.abc import Sequence

from pir.kernel.core import graph
from pir.kernel.core.graph import Kernel, Node, Reduce
from pir.kernel.cuda import attention, maps, products, reductions, transposes
from pir.kernel.cuda.attention_pattern import Attention
from pir.kernel.cuda.launch import Launcher
from pir.kernel.cuda.matrices import Product
from pir.kernel.cuda.nests import Nest
from pir.kernel.cuda.split_reductions import split_long_reductions
from pir.symbolic import product


def schedule(launcher: Launcher, kernel: Kernel) -> None:
    for nodes in kernel.outputs_by_shape():
        _Dispatcher(launcher).store(nodes)
    launcher.release_temporaries()


class _Dispatcher:
    def __init__(self, launcher: Launcher) -> None:
        self.launcher, self.in_memory = launcher, launcher.in_memory

    def store(self, results: Sequence[Node]) -> None:
        """Launches the kernels that compute and store nodes of one shape."""
        if product(results[0].shape) == 0:
            return
        if not self._store_as_epilogue(results):
            for node in self._pending(results):
                if node not in results and Product.of(node):
                    self._put_in_memory(node)
            self._store_nest(self._split_reductions(results))
        self.in_memory.update(results)

    def _store_as_epilogue(self, results: Sequence[Node]) -> bool:
        """In the kernel of a product or of attention, if the results can be its epilogue."""
        found = [each for node in self._pending(results) if (each := Product.of(node))]
        if not found or not (last := found[-1]).is_epilogue(results, self.in_memory):
            return False
        fused = Attention.of(found[-2], last, self.in_memory) if len(found) > 1 else None
        if fused and attention.fits(fused):
            self._store_reductions_in([*fused.first.node.operands, last.node.operands[1]])
            if fused.first.node not in self.in_memory:  # as it is now, if the values need it
                attention.schedule(self.launcher, fused, results)
                return True
        self._store_reductions_in(last.node.operands)
        products.schedule(self.launcher, last, results)
        return True

    def _store_reductions_in(self, operands: Sequence[Node]) -> None:
        """A tile's elements are read many times, so no reduction may be part of them."""
        for node in self._pending(operands):
            if isinstance(node, Reduce):
                self._put_in_memory(node)

    def _split_reductions(self, results: Sequence[Node]) -> Sequence[Node]:
        """Runs the first halves of long reductions. Gives what stands for the results then."""
        if not (rows := reductions.Rows.of(Nest(self.launcher, results))):
            return results
        copies, partials = split_long_reductions(results, rows, self.in_memory)
        for node in partials:
            self.launcher.add_temporary(node)
            self._store_nest([node])
            self.in_memory.add(node)
        for copy, node in zip(copies, results, strict=True):
            self.launcher.addresses[copy] = self.launcher.addresses[node]
        return copies

    def _store_nest(self, results: Sequence[Node]) -> None:
        nest = Nest(self.launcher, results)
        if rows := reductions.Rows.of(nest):
            reductions.schedule(self.launcher, nest, rows)
        elif transposition := transposes.Transposition.of(nest):
            transposes.schedule(self.launcher, nest, transposition)
        else:
            maps.schedule(self.launcher, nest)

    def _put_in_memory(self, node: Node) -> None:
        self.launcher.add_temporary(node)
        self.store([node])
        self.in_memory.add(node)

    def _pending(self, roots: Sequence[Node]) -> list[Node]:
        """What must be computed for these, operands first."""
        return [n for n in graph.ancestors(roots, self.in_memory) if n not in self.in_memory]
