"""Expands each reshard into collectives and views on blocks."""

from collections.abc import Callable

from mlir import ir

from pir.errors import check
from pir.graph.cinn.monoids import MONOIDS
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.dead_code import erase_dead_ops
from pir.graph.core.ops import Op, cinn, dist
from pir.graph.core.tensor import Tensor
from pir.graph.dist import routes, weights
from pir.graph.dist.attributes import sharing_a_codec
from pir.graph.dist.blocks import local_shape
from pir.graph.dist.builder import LocalBuilder, padded_to
from pir.graph.dist.estimates import assumed_shape
from pir.graph.dist.graph import Graph, is_sharded
from pir.graph.dist.ops import ANNOTATIONS
from pir.graph.dist.placements import Partial, Replicate, Shard, Sharding
from pir.graph.dist.routes import Step
from pir.graph.pd.common import widened
from pir.ir import dtypes, functions
from pir.ir.dtypes import DType
from pir.ir.locations import errors_at
from pir.ir.passes import function_pass
from pir.symbolic import Size, replaced


@function_pass
@sharing_a_codec()
def dist_expand_reshards(function: ir.Operation) -> None:
    """Turns each `shard_tensor` and `reshard` into the collectives that send the fewest bytes."""
    if not is_sharded(function):
        return
    graph = Graph(function)
    builder = LocalBuilder(graph.entry, graph.codec)
    with builder.building():
        for node in graph.nodes:
            if node.op and node.is_a(*ANNOTATIONS):
                operation = node.operation
                with errors_at(operation), operation.location, ir.InsertionPoint(operation):
                    _expand(graph, builder, node.op)
                operation.erase()
    erase_dead_ops(graph.entry)
    functions.update_type(function)


def _expand(graph: Graph, builder: LocalBuilder, op: Op) -> None:
    target = graph.codec.sharding(op.dist_attr)
    check(graph.sharding_of(op.out) == target, "has no distributed type; run dist-propagate first")
    value = _Expansion(builder, op).run(graph.sharding_of(op.x), target).value
    assert op.out.value is not None
    op.out.value.replace_all_uses_with(value)
    op.out.value = value


class _Expansion:
    """Builds the collectives for one reshard."""

    def __init__(self, builder: LocalBuilder, op: Op) -> None:
        self.builder, self.attribute, self.whole = builder, builder.codec.attribute, op.x

    def run(self, source: Sharding | None, target: Sharding) -> Tensor:
        x = self.whole
        if source is not None:
            x = dist.dtensor_to_local(x, self.attribute(source))
        elif weights.is_whole_weight(x.value):
            source = target.reduced
            x = self._on_mesh(weights.block_of(self.builder.codec, x, source), source, target)
        else:
            source = Sharding.replicated(target.mesh, x.rank)
            x = self._on_mesh(x, source, target)
        for step in routes.route(assumed_shape(self.whole.shape), source, target):
            x = self._along_axes(x, step) if step.axes else self._between_meshes(x, step, target)
        return self._from_local(x, target)

    def _from_local(self, x: Tensor, sharding: Sharding) -> Tensor:
        out = dist.dtensor_from_local(x, self.whole.shape, self.attribute(sharding))
        out.value.set_type(self.builder.codec.type(out.type, sharding))
        return out

    def _on_mesh(self, x: Tensor, sharding: Sharding, target: Sharding) -> Tensor:
        """Converts a block there and back, which puts later work on it on the sharding's mesh."""
        if sharding == target:
            return x
        return dist.dtensor_to_local(self._from_local(x, sharding), self.attribute(sharding))

    def _between_meshes(self, x: Tensor, step: Step, target: Sharding) -> Tensor:
        if step.collective is None:
            return self._on_mesh(x, step.after, target)
        meshes = self.attribute(step.before.mesh), self.attribute(step.after.mesh)
        dist.send(x, *meshes)
        return dist.recv(x.shape, x.dtype, *meshes)

    def _along_axes(self, x: Tensor, step: Step) -> Tensor:
        mesh, axis, ranks = step.before.mesh, step.axes[0], step.ranks
        group, blocks = (self.attribute(mesh), step.axes), local_shape(self.whole.shape, step.after)
        if ranks == 1:
            return x
        match step.before.placements[axis], step.after.placements[axis]:
            case Replicate(), Shard(dim):
                return self.builder.own_block(x, dim, blocks[dim], mesh, axis)
            case Replicate(), Partial(reduction):
                return self.builder.as_partial(x, reduction, mesh, axis)
            case Shard(dim), Replicate():
                return _concat_blocks(dist.all_gather(x, *group), dim, blocks[dim])
            case Shard(old), Shard(new):
                parts = dist.all_to_all(_stack_blocks(x, new, blocks[new], ranks), *group)
                return _concat_blocks(parts, old, blocks[old])
            case Shard(dim), Partial(reduction):
                identity = MONOIDS[_collective_reduction(reduction, x.dtype)].identity(x.dtype)
                x = x * ranks if reduction == "avg" else x
                padded = self.builder.pad_to_whole(x, dim, identity, mesh, axis)
                return narrow(padded, dim, 0, blocks[dim])
            case Partial(reduction), Shard(dim):
                parts = _stack_blocks(x, dim, blocks[dim], ranks)
                return _reduced(dist.reduce_scatter, parts, group, reduction, ranks)
            case Partial(reduction), _:
                return _reduced(dist.all_reduce, x, group, reduction, ranks)
        raise AssertionError(step)


def _stack_blocks(x: Tensor, dim: int, block: Size, ranks: int) -> Tensor:
    """The blocks along an axis, stacked along a new first one."""
    split = cinn.reshape(padded_to(x, dim, block * ranks), replaced(x.shape, dim, ranks, block))
    return cinn.transpose(split, [dim, *range(dim), *range(dim + 1, split.rank)])


def _concat_blocks(parts: Tensor, dim: int, size: Size) -> Tensor:
    """Undoes `_stack_blocks`."""
    ranks, *shape = parts.shape
    moved = cinn.transpose(parts, [*range(1, dim + 1), 0, *range(dim + 1, parts.rank)])
    return narrow(cinn.reshape(moved, replaced(shape, dim, ranks * shape[dim])), dim, 0, size)


def _collective_reduction(reduction: str, dtype: DType) -> str:
    """The reduction that a collective does for one of Paddle's."""
    if dtype is dtypes.bool_:
        return "max" if reduction in ("sum", "max", "any") else "min"
    return "sum" if reduction == "avg" else str(reduction)


def _reduced(
    collective: Callable[..., Tensor],
    x: Tensor,
    group: tuple[object, ...],
    reduction: str,
    ranks: int,
) -> Tensor:
    out = collective(widened(x), *group, _collective_reduction(reduction, x.dtype))
    return (out / ranks if reduction == "avg" else out).astype(x.dtype)
