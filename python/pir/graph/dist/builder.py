"""Building the code that one rank runs on its blocks."""

from mlir import ir

from pir.graph.cinn.builder import CinnBuilder
from pir.graph.cinn.monoids import MONOIDS
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.dist import weights
from pir.graph.dist.attributes import Codec
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.placements import Sharding
from pir.graph.passes.cinn_simplify import simplify
from pir.graph.pd.common import along, choose
from pir.ir import dtypes
from pir.symbolic import Size, replaced


class LocalBuilder(CinnBuilder):
    """Builds ops on this rank's blocks.

    In its methods `dim` is a tensor's axis, `axis` a mesh's.
    """

    def __init__(self, entry: ir.Block, codec: Codec) -> None:
        super().__init__(entry, simplify)
        self.codec = codec

    def coordinate(self, mesh: ProcessMesh, axis: int) -> Tensor:
        return self.once((mesh, axis), [], lambda: weights.coordinate(self.codec, mesh, axis))

    def block_start(self, mesh: ProcessMesh, axis: int, block: Size) -> Tensor:
        """Where this rank's block begins in the whole."""
        return self.coordinate(mesh, axis) * as_tensor(block, dtypes.int64)

    def own_block(self, x: Tensor, dim: int, block: Size, mesh: ProcessMesh, axis: int) -> Tensor:
        """Cuts this rank's block from the whole."""
        (position,) = self.coordinate(mesh, axis).elements_as_sizes()
        return narrow(padded_to(x, dim, block * mesh.shape[axis]), dim, position * block, block)

    def pad_to_whole(
        self, x: Tensor, dim: int, value: float, mesh: ProcessMesh, axis: int
    ) -> Tensor:
        """Pads this rank's block to the whole size, with `value` where the other blocks lie."""
        (position,) = self.coordinate(mesh, axis).elements_as_sizes()
        before, after = position, mesh.shape[axis] - 1 - position
        low, high = (replaced([0] * x.rank, dim, n * x.shape[dim]) for n in (before, after))
        return cinn.pad(x, as_tensor(value, x.dtype), low, high)

    def as_partial(self, x: Tensor, reduction: str, mesh: ProcessMesh, axis: int) -> Tensor:
        """Turns a replicated x into partial values, whose reduction over the ranks is x."""
        if reduction not in ("sum", "prod"):
            return x
        is_first = cinn.equal(self.coordinate(mesh, axis), as_tensor(0, dtypes.int64))
        return choose(is_first, x, MONOIDS[reduction].identity(x.dtype))

    def fill_padding(
        self, x: Tensor, value: float, dim: int, whole: Size, sharding: Sharding
    ) -> Tensor:
        """Sets a block's padding to `value`. `whole` is the global size of the split axis."""
        mesh, axis, block = sharding.mesh, sharding.splits[dim], x.shape[dim]
        if block * mesh.shape[axis] == whole:
            return x
        positions = cinn.iota([block], 0) + self.block_start(mesh, axis, block)
        return choose(along(positions < whole, dim, x.shape), x, value)


def padded_to(x: Tensor, dim: int, size: Size) -> Tensor:
    zeros = [0] * x.rank
    return cinn.pad(x, as_tensor(0, x.dtype), zeros, replaced(zeros, dim, size - x.shape[dim]))
