"""The rules of the `dist` ops: shapes, gradients, and what the runtime is told of collectives."""

import math
from typing import Any, ClassVar

from mlir import ir

from pir.errors import check
from pir.graph.cinn.axes import check_axes, checked_shape
from pir.graph.cinn.primitive import Kind
from pir.graph.core.ops import Op, OpDef, as_list, dist
from pir.graph.core.requirements import require_equal, require_same_shape
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.dist.attributes import current_codec
from pir.graph.dist.blocks import local_shape
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.placements import Sharding
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.scalar import create
from pir.symbolic import Sizes

ANNOTATIONS = (dist.shard_tensor, dist.reshard)


def annotate(
    definition: OpDef, x: ir.Value, sharding: Sharding, result: Sharding | None = None
) -> ir.Value:
    """Builds an op that has a `dist_attr`. `result` is the sharding in its result's type."""
    codec = current_codec()
    type = codec.type(x.type, result)
    return create(definition.schema.full_name, type, [x], dist_attr=codec.attribute(sharding))


class DistOp:
    kind = Kind.HOST
    infer: Any

    def __init_subclass__(cls, of: OpDef | None = None) -> None:
        if of is not None:
            of.define(cls())

    def apply(self, op: Op) -> list[Any]:
        op.results = as_list(op.call(self.infer))
        return op.results


def _checked_sharding(dist_attr: ir.Attribute, x: Tensor, value: ir.Value | None) -> Sharding:
    """Checks the attribute against the tensor that it describes, and against its type."""
    codec = current_codec()
    sharding = codec.sharding(dist_attr)
    check(sharding.rank == x.rank, f"has a dims_mapping of {sharding.rank} axes for {x}")
    stated = None if value is None else codec.of_type(value.type)
    check(stated in (None, sharding), "has a dist_attr that differs from its type's")
    sharding.check_reductions(x.dtype)
    return sharding


class ShardTensor(DistOp, of=dist.shard_tensor):
    def infer(self, op: Op, x: Tensor, dist_attr: ir.Attribute) -> Tensor:
        _checked_sharding(dist_attr, x, op.operation and op.operation.result)
        return Tensor(x.shape, x.dtype)

    def vjp(self, grad: Tensor, op: Op) -> Tensor:
        """A gradient is sharded as its tensor is."""
        codec = current_codec()
        return dist.shard_tensor(grad, codec.attribute(codec.sharding(op.dist_attr).reduced))


class Reshard(ShardTensor, of=dist.reshard):
    def vjp(self, grad: Tensor, op: Op) -> Tensor:
        """A gradient goes back to the mesh that x came from. Propagation does the rest."""
        codec = current_codec()
        here, there = codec.sharding(op.dist_attr).reduced, _nearest_mesh(op.x)
        if there is None or there == here.mesh:
            return grad
        same_shape = there.shape == here.mesh.shape
        back = here._replace(mesh=there) if same_shape else Sharding.replicated(there, here.rank)
        return dist.reshard(grad, codec.attribute(back))


def _nearest_mesh(x: Tensor) -> ProcessMesh | None:
    """The mesh of the closest annotation that x is computed from."""
    queue, seen = [x], {x}
    for tensor in queue:
        if annotation := tensor.made_by(*ANNOTATIONS):
            return current_codec().sharding(annotation.dist_attr).mesh
        operands = [
            t for t in dict.fromkeys(tensor.op.tensors if tensor.op else ()) if t not in seen
        ]
        seen.update(operands)
        queue += operands
    return None


class ToLocal(DistOp, of=dist.dtensor_to_local):
    def infer(self, x: Tensor, dist_attr: ir.Attribute) -> Tensor:
        return Tensor(local_shape(x.shape, _checked_sharding(dist_attr, x, x.value)), x.dtype)


class FromLocal(DistOp, of=dist.dtensor_from_local):
    def infer(self, op: Op, x: Tensor, shape: Sizes, dist_attr: ir.Attribute) -> Tensor:
        out = Tensor(checked_shape(shape), x.dtype)
        sharding = _checked_sharding(dist_attr, out, op.operation and op.operation.result)
        require_same_shape(x.shape, local_shape(shape, sharding), "the operand and a block")
        return out


class Collective(DistOp):
    """An op that the runtime's `collective` service does."""

    runs_on: ClassVar[str] = "mesh"  # the argument that names the ranks which run it

    def describe(self, op: Op) -> dict[str, Any]:
        """All that `pir.runtime.collectives` needs to know, but for the buffers."""
        dtype = op.tensors[0].dtype if op.tensors else op.dtype
        description: dict[str, Any] = {"op": op.definition.schema.name, "dtype": dtype.name}
        for argument in op.definition.schema.attributes:
            given = op.args[argument.name]
            if argument.kind == "mesh":
                description[argument.name] = current_codec().mesh(given).mesh.tolist()
            elif argument.kind in ("ints", "str"):
                description[argument.name] = given
        return description


class InGroups(Collective):
    """A collective among the ranks that differ only along some axes of the mesh."""

    takes_parts: ClassVar[bool] = False  # whether x has a first axis of one part for each rank
    gives_parts: ClassVar[bool] = False

    def infer(self, op: Op, x: Tensor, mesh: ir.Attribute, axes: Ints) -> Tensor:
        ranks, shape = group_size(mesh, axes), x.shape
        if "reduction" in op.args:
            check(op.reduction in ("sum", "prod", "max", "min"), f"cannot take '{op.reduction}'")
            check(x.dtype is x.dtype.widened, f"cannot reduce {x.dtype}; cast it to float32")
            is_extreme = op.reduction in ("max", "min")
            check(is_extreme or x.dtype is not dtypes.bool_, "reduces bools by 'max' or 'min'")
        if self.takes_parts:
            check(x.rank, "needs a first axis")
            require_equal(x.shape[0], ranks, "has {0} parts for {1} ranks")
            shape = shape[1:]
        return Tensor((ranks, *shape) if self.gives_parts else shape, x.dtype)


def group_size(mesh: ir.Attribute, axes: Ints) -> int:
    shape = current_codec().mesh(mesh).shape
    check(axes, "needs an axis of the mesh")
    check_axes(axes, len(shape))
    return math.prod(shape[axis] for axis in axes)


class AllReduce(InGroups, of=dist.all_reduce):
    pass


class AllGather(InGroups, of=dist.all_gather):
    gives_parts = True


class ReduceScatter(InGroups, of=dist.reduce_scatter):
    takes_parts = True


class AllToAll(InGroups, of=dist.all_to_all):
    takes_parts = gives_parts = True


class Send(Collective, of=dist.send):
    runs_on = "source"

    def infer(self) -> None:
        pass


class Recv(Collective, of=dist.recv):
    runs_on = "target"

    def infer(self, shape: Sizes, dtype: DType) -> Tensor:
        return Tensor(checked_shape(shape), dtype)
