"""The sharding rule of each primitive. A `pd` op gets its own from its decomposition."""

from collections.abc import Sequence

from pir import symbolic
from pir.graph.cinn.monoids import MONOIDS
from pir.graph.cinn.reductions import reduced_axes
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor
from pir.graph.dist.blocks import block_size
from pir.graph.dist.factors import Factors, Labels, LocalOp, Rule
from pir.graph.dist.placements import ReduceType
from pir.graph.passes.cinn_simplify import ELEMENTWISE
from pir.graph.pd.common import along, choose
from pir.ir import dtypes
from pir.symbolic import Sizes

_DIVISIONS = (cinn.divide, cinn.floor_divide, cinn.remainder)
_REDUCTIONS = {cinn[f"reduce_{name}"]: name for name in ("sum", "prod", "max", "min")}


def _all_but(x: Tensor, whole: Sequence[int]) -> Labels:
    """Each axis is a factor of its own, except those that must stay whole."""
    return [None if axis in whole else axis for axis in range(x.rank)]


def _leading(op: Op, count: int) -> Factors:
    """The factors of an op that treats each position along its first `count` axes alike."""
    *operands, result = (_all_but(x, range(count, x.rank)) for x in (*op.tensors, op.out))
    return Factors(operands, result)


class Elementwise(Rule, of=[*ELEMENTWISE, cinn.copy]):
    def factors(self, op: Op, ranks: int) -> Factors:
        return _leading(op, op.out.rank)

    def commutes_with(self, op: Op) -> Sequence[str]:
        is_linear = op.definition in (cinn.add, cinn.subtract) and op.out.dtype is not dtypes.bool_
        return ["sum"] if is_linear else []

    def localize(self, op: Op, local: LocalOp) -> Tensor:
        if op.definition in _DIVISIONS and not op.out.dtype.is_float:  # zeros would fail the call
            return op.on([local.operands[0], local.filled(1, 1)])
        return op.on(local.operands)


class DataMovement(Rule):
    """An op that only moves elements, and so commutes with any reduction over ranks."""

    def commutes_with(self, op: Op) -> Sequence[str]:
        return list(ReduceType)


class Transpose(DataMovement, of=[cinn.transpose]):
    def factors(self, op: Op, ranks: int) -> Factors:
        return Factors([range(op.x.rank)], op.perm)


class Reshape(DataMovement, of=[cinn.reshape]):
    def factors(self, op: Op, ranks: int) -> Factors:
        """Where axes merge or one divides, only the first axis on each side can stay split."""
        runs = symbolic.matching_axes(op.x.shape, op.shape)
        firsts = {old[0]: new[0] for old, new in runs if old and new}
        result = [axis if axis in firsts.values() else None for axis in range(op.out.rank)]
        return Factors([[firsts.get(axis) for axis in range(op.x.rank)]], result)

    def blocks_align(self, axes: Sequence[tuple[Sizes, int]], ranks: int) -> bool:
        old, new = (block_size(s[dim], ranks) * symbolic.product(s[dim + 1 :]) for s, dim in axes)
        return old == new


class Slice(DataMovement, of=[cinn.slice]):
    def factors(self, op: Op, ranks: int) -> Factors:
        bounds = enumerate(zip(op.starts, op.shape, op.steps, strict=True))
        labels = _all_but(op.x, [axis for axis, each in bounds if each != (0, op.x.shape[axis], 1)])
        return Factors([labels], labels)


class Concat(DataMovement, of=[cinn.concat]):
    def factors(self, op: Op, ranks: int) -> Factors:
        labels = _all_but(op.out, [op.axis])
        return Factors([labels] * len(op.xs), labels)


class Pad(Rule, of=[cinn.pad]):
    def factors(self, op: Op, ranks: int) -> Factors:
        widths = enumerate(zip(op.low, op.high, strict=True))
        labels = _all_but(op.x, [axis for axis, each in widths if each != (0, 0)])
        return Factors([labels, []], labels)


class Broadcast(Rule, of=[cinn.broadcast]):
    def factors(self, op: Op, ranks: int) -> Factors:
        kept = [axis if self._is_kept(op, axis, ranks) else None for axis in op.axes]
        return Factors([kept], range(op.out.rank))

    def _is_kept(self, op: Op, axis: int, ranks: int) -> bool:
        """Whether the axis is sure not to be repeated."""
        dim = op.axes.index(axis)
        is_equal = op.x.shape[dim] == op.shape[axis] or symbolic.differ(op.x.shape[dim], 1)
        return is_equal and self.blocks_align([(op.x.shape, dim), (op.shape, axis)], ranks)

    def localize(self, op: Op, local: LocalOp) -> Tensor:
        """Where an operand's size may be 1 at run time, broadcasts in full and cuts out a block."""
        (x,), (operand,), result = local.operands, local.strategy.operands, local.result_sharding
        unsure = [
            axis
            for dim, axis in enumerate(op.axes)
            if axis in result.splits and dim not in operand.splits and x.shape[dim] != 1
        ]
        shape = [op.shape[axis] if axis in unsure else n for axis, n in enumerate(local.shape)]
        out = op.on([x], shape=shape)
        for axis in unsure:
            block = local.shape[axis]
            out = local.builder.own_block(out, axis, block, result.mesh, result.splits[axis])
        return out


class Iota(Rule, of=[cinn.iota]):
    def factors(self, op: Op, ranks: int) -> Factors:
        return Factors([], range(op.out.rank))

    def localize(self, op: Op, local: LocalOp) -> Tensor:
        result, shape = local.result_sharding, local.shape
        if op.axis not in result.splits:
            return op.again(shape=shape)
        block = shape[op.axis]
        positions = cinn.iota([block], 0) + local.block_start(result, op.axis, block)
        return along(positions.astype(op.dtype), op.axis, shape)


class Reduction(Rule, of=list(_REDUCTIONS)):
    def factors(self, op: Op, ranks: int) -> Factors:
        kept = _all_but(op.x, reduced_axes(op))
        result = [label for label in kept if op.keepdim or label is not None]
        return Factors([range(op.x.rank)], result, _REDUCTIONS[op.definition])

    def commutes_with(self, op: Op) -> Sequence[str]:
        return [_REDUCTIONS[op.definition]]


class Matmul(Rule, of=[cinn.matmul]):
    def factors(self, op: Op, ranks: int) -> Factors:
        batch = range(op.x.rank - 2)
        return Factors([[*batch, *"mk"], [*batch[: op.y.rank - 2], *"kn"]], [*batch, *"mn"])


class Conv(Rule, of=[cinn.conv]):
    def factors(self, op: Op, ranks: int) -> Factors:
        space = [None] * (op.x.rank - 2)
        if op.groups == 1:
            return Factors([["n", *space, "c"], [*space, "c", "f"]], ["n", *space, "f"])
        group = "g" if op.groups % ranks == 0 else None
        return Factors([["n", *space, group], [*space, None, group]], ["n", *space, group])

    def localize(self, op: Op, local: LocalOp) -> Tensor:
        x, filter = local.ready_to_reduce()
        if op.groups == 1:
            return op.on([x, filter])
        return op.on([x, filter], groups=op.groups * filter.shape[-1] // op.filter.shape[-1])


class Pool(Rule, of=[cinn.pool]):
    def factors(self, op: Op, ranks: int) -> Factors:
        labels = _all_but(op.x, range(1, op.x.rank - 1))
        return Factors([labels], labels)


class Scan(Rule, of=[cinn.scan]):
    def factors(self, op: Op, ranks: int) -> Factors:
        labels = _all_but(op.x, [op.axis])
        return Factors([labels], labels)


class Rows(Rule, of=[cinn.argsort, cinn.singular_values, cinn.nms]):
    def factors(self, op: Op, ranks: int) -> Factors:
        return _leading(op, op.out.rank - 1)


class Search(Rule, of=[cinn.search]):
    def factors(self, op: Op, ranks: int) -> Factors:
        values = range(op.values.rank)
        return Factors([_all_but(op.rows, [op.rows.rank - 1]), values], values)


class Det(Rule, of=[cinn.det]):
    def factors(self, op: Op, ranks: int) -> Factors:
        return _leading(op, op.out.rank)


class Solve(Rule, of=[cinn.solve]):
    def factors(self, op: Op, ranks: int) -> Factors:
        batch = _even_batch(op.x, ranks)
        return Factors([[*batch, None, None], [*batch, None, "m"]], [*batch, None, "m"])


class Cholesky(Rule, of=[cinn.cholesky]):
    def factors(self, op: Op, ranks: int) -> Factors:
        labels = [*_even_batch(op.x, ranks), None, None]
        return Factors([labels], labels)


def _even_batch(matrices: Tensor, ranks: int) -> Labels:
    """The batch axes that split without padding, since a matrix of padding would be singular."""
    return [axis if size % ranks == 0 else None for axis, size in enumerate(matrices.shape[:-2])]


def _indexed(op: Op) -> tuple[Labels, Labels]:
    """The factors of x, and of its index tensors. They share the axes that are not indexed."""
    sizes = enumerate(zip(op.x.shape, op.indices[0].shape, strict=True))
    shared = [axis if mine == theirs else None for axis, (mine, theirs) in sizes]
    table, positions = (
        [(name, axis) if axis in op.axes else label for axis, label in enumerate(shared)]
        for name in ("table", "positions")
    )
    return table, positions


def _in_own_block(op: Op, local: LocalOp) -> tuple[list[Tensor], Tensor | None]:
    """The op's indices relative to this rank's block of x, and a mask of those inside the block.

    An index that is out of range for the whole tensor becomes -1, so that it still fails the call.
    """
    x, table = local.operands[0], local.strategy.operands[0]
    indices, is_mine = [], None
    for position, dim in enumerate(op.axes, len(op.tensors) - len(op.axes)):
        index = local.filled(position, 0)
        if dim in table.splits:
            index = index.astype(dtypes.int64)
            own = index - local.block_start(table, dim, x.shape[dim])
            is_inside = (own >= 0) & (own < x.shape[dim])
            is_mine = is_inside if is_mine is None else is_mine & is_inside
            is_valid = (index >= 0) & (index < op.x.shape[dim])
            index = choose(is_valid, choose(is_inside, own, 0), -1)
        indices.append(index)
    return indices, is_mine


class Gather(Rule, of=[cinn.gather]):
    """From a table whose rows are split, each rank reads its own, and zeros for the others."""

    def factors(self, op: Op, ranks: int) -> Factors:
        table, positions = _indexed(op)
        return Factors([table, *[positions] * len(op.axes)], positions)

    def localize(self, op: Op, local: LocalOp) -> Tensor:
        indices, is_mine = _in_own_block(op, local)
        out = op.on([local.operands[0], *indices])
        return out if is_mine is None else choose(is_mine, out, 0)


class Scatter(Rule, of=[cinn.scatter]):
    """Each rank applies the updates in its own block, and turns the others into no-ops."""

    def factors(self, op: Op, ranks: int) -> Factors:
        table, positions = _indexed(op)
        if op.kind == "assign":
            table = positions = [None if axis in op.axes else f for axis, f in enumerate(table)]
        return Factors([table, *[positions] * (1 + len(op.axes))], table, op.kind)

    def localize(self, op: Op, local: LocalOp) -> Tensor:
        indices, is_mine = _in_own_block(op, local)
        x, updates = local.operands[:2]
        if op.kind != "assign":
            identity = MONOIDS[op.kind].identity(x.dtype)
            updates = local.filled(1, identity)
            updates = updates if is_mine is None else choose(is_mine, updates, identity)
        for axis in local.result_sharding.partial_status:
            x = local.builder.as_partial(x, op.kind, local.strategy.mesh, axis)
        return op.on([x, updates, *indices])
