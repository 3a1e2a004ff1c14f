"""Counts the bytes that a rank holds, in a localised function that has been fused."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping

from mlir import ir

from pir.graph.core.analysis import Analysis
from pir.graph.core.tensor import Tensor
from pir.graph.dist.estimates import assumed_shape
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.stages import mesh_of_branch
from pir.graph.passes.parameters import is_parameter, name_of
from pir.ir import functions

_ALIASES = ("cinn.reshape", "tensor.cast", "cinn.copy")  # which give their operand's buffer


def bytes_of(x: Tensor, sizes: Mapping[str, int]) -> int:
    return math.prod(assumed_shape(x.shape, sizes)) * x.dtype.bytes


class Memory:
    """Of a rank that is in the given meshes, and so runs their branches."""

    def __init__(
        self,
        function: ir.Operation,
        analysis: Analysis,
        sizes: Mapping[str, int],
        meshes: Collection[ProcessMesh],
    ) -> None:
        self._analysis, self._sizes, self._meshes = analysis, sizes, meshes
        entry = functions.body(function)
        weights = {
            name_of(value.owner): self._bytes(value)
            for view in entry.operations
            for value in self._read_by(view.operation)
            if is_parameter(value)
        }
        self.weights = sum(weights.values())
        self.activations = sum(map(self._bytes, entry.arguments)) + self._peak(entry)

    def _bytes(self, value: ir.Value) -> int:
        return bytes_of(x, self._sizes) if isinstance(x := self._analysis[value], Tensor) else 0

    def _peak(self, block: ir.Block) -> int:
        """The most bytes that the block's buffers take at once."""
        operations = [view.operation for view in block.operations]
        changes = [0] * (len(operations) + 1)  # of the bytes in use, as each op starts
        for buffer, (first, last) in self._live_ranges(operations).items():
            changes[first] += self._bytes(buffer)
            changes[last + 1] -= self._bytes(buffer)
        in_use = zip(operations, itertools.accumulate(changes), strict=False)
        return max(live + self._scratch(operation) for operation, live in in_use)

    def _live_ranges(self, operations: list[ir.Operation]) -> dict[ir.Value, list[int]]:
        """For each buffer, the positions of the first and the last op that need it."""
        buffers: dict[ir.Value, ir.Value] = {}
        ranges: dict[ir.Value, list[int]] = {}
        for position, operation in enumerate(operations):
            for value in self._read_by(operation):
                if value in buffers:
                    ranges[buffers[value]][1] = position
            if operation.name in _ALIASES:
                if operation.operands[0] in buffers:
                    buffers[operation.result] = buffers[operation.operands[0]]
            elif operation.name != "pd.parameter":
                for value in operation.results:
                    buffers[value], ranges[value] = value, [position, position]
        return ranges

    def _scratch(self, operation: ir.Operation) -> int:
        """What a branch or loop needs inside, beyond its results."""
        if operation.name == "cinn.fusion" or not operation.regions:
            return 0
        inside = max(map(self._peak, self._entered(operation)))
        return max(inside - sum(map(self._bytes, operation.results)), 0)

    def _entered(self, operation: ir.Operation) -> list[ir.Block]:
        if mesh := mesh_of_branch(operation):
            return [functions.body(operation, 0 if mesh in self._meshes else 1)]
        return [block for region in operation.regions for block in region.blocks]

    def _read_by(self, operation: ir.Operation) -> Iterator[ir.Value]:
        yield from operation.operands
        for block in self._entered(operation):
            for view in block.operations:
                yield from self._read_by(view.operation)
