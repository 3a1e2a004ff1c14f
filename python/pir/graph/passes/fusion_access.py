"""How the loops of a kernel reach each tensor in it, which decides whether that can be fused.

A kernel's root is its last op, and its loops run over the root's result. `through` carries an
`Access` from an op's result back to an operand. Axes of size 1 are never counted.
"""

import enum
from dataclasses import dataclass, replace

from pir.graph.cinn.contractions import is_pointwise
from pir.graph.cinn.primitive import PACKED, Kind, kind_of
from pir.graph.cinn.reductions import reduced_axes
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor
from pir.symbolic import Sizes, product, real_axes, without_units

_MAX_ROW = 1 << 14  # elements that several passes over a row still find in the cache


class Mode(enum.Enum):
    ONCE = enum.auto()  # each element is needed once, so it can be computed on the spot
    PER_ROW = enum.auto()  # the same, in a loop further out
    STAGED = enum.auto()  # by a matrix product, which can prepare a strip of rows at a time
    REPEATED = enum.auto()  # many times over: it has to be in memory


@dataclass(frozen=True)
class Access:
    path: object = None  # equal for accesses that share one evaluation; None beside the root's
    aligned: int = 0  # how many leading axes follow the root's
    mode: Mode = Mode.ONCE
    reader: Op | None = None  # the contraction or pooled gather that reads this, through views
    in_tile: bool = False  # whether it is evaluated in a contraction's epilogue
    in_branch: bool = False  # whether a test in the inner loop keeps work from moving out of that
    across_rows: bool = False  # whether a transpose has put another axis in the inner loop
    in_reduction: bool = False  # whether it is evaluated in each iteration of one


def through(op: Op, position: int, access: Access) -> Access:
    """How an op reaches its operand at this position, given how it is reached."""
    operand = op.tensors[position]
    keeps_shape = without_units(operand.shape) == without_units(op.out.shape)
    repeated = replace(access, path=op, aligned=0, mode=Mode.REPEATED)

    def aligned_within(leading: Sizes) -> int:
        return min(access.aligned, len(real_axes(leading)))

    def moved(axis: int) -> Access:
        """Each element once, but only the axes before this one stay in place."""
        aligned = aligned_within(op.out.shape[:axis])
        return replace(access, path=(op, position, access.path), aligned=aligned)

    match op.definition:
        case cinn.matmul | cinn.conv if position == 0 and is_pointwise(op):
            return Access((op, position), aligned_within(operand.shape[:-1]), Mode.STAGED, op)
        case cinn.matmul | cinn.conv | cinn.pool:
            return Access((op, position), 0, Mode.REPEATED, op)
        case cinn.gather if position == 0:
            pools_rows = access.in_reduction and operand.rank - 1 not in op.axes
            is_reader = pools_rows and not _is_packed_table(operand)
            return replace(repeated, reader=op) if is_reader else repeated
        case cinn.broadcast:
            return _through_broadcast(op, access) or repeated
        case cinn.reshape if not keeps_shape:
            return moved(_first_regrouped_axis(op))
        case cinn.transpose if operand.rank and op.perm[-1] != operand.rank - 1:
            return replace(moved(_first_changed_axis(op, operand)), across_rows=True)
        case cinn.transpose | cinn.slice | cinn.unpack if operand.rank:
            return moved(_first_changed_axis(op, operand))
        case cinn.concat | cinn.pad if operand.rank:
            axis = _first_changed_axis(op, operand)
            is_cut_into_runs = access.path is None and axis >= operand.rank - 1
            return replace(moved(axis), in_branch=access.in_branch or not is_cut_into_runs)
    if kind_of(op) is Kind.REDUCTION:
        rows = operand.shape[: min(reduced_axes(op), default=0)]
        aligned = aligned_within(rows)
        return replace(access, path=op, aligned=aligned, mode=Mode.ONCE, in_reduction=True)
    return access if keeps_shape else repeated


def _is_packed_table(table: Tensor) -> bool:
    """Its rows are slow to read in place, but storing it would unpack all of them at each call."""
    transpose = table.made_by(cinn.transpose)
    return bool(transpose and transpose.x.made_by(*PACKED))


def _through_broadcast(op: Op, access: Access) -> Access | None:
    """None if elements are really repeated. Two dynamic sizes are usually equal."""
    real, shape = real_axes(op.shape), without_units(op.shape)
    kept = [op.axes[axis] for axis in real_axes(op.x.shape)]
    if kept == real:
        return None if access.reader or access.in_tile else access
    # The operand may have one element for each row of the result, as a softmax's maximum does.
    rows, row = shape[: len(kept)], shape[len(kept) :]
    if kept != real[: len(kept)] or without_units(op.x.shape) != rows:
        return None
    is_short = isinstance(length := product(row), int) and length <= _MAX_ROW
    if not is_short and (len(row) > 1 or not rows):  # one long row would go to one thread
        return None
    if access.aligned < len(rows) or access.mode is not Mode.ONCE or access.in_branch:
        return None
    return replace(access, path=len(rows), aligned=len(rows), mode=Mode.PER_ROW)


def _first_regrouped_axis(reshape: Op) -> int:
    old = iter(without_units(reshape.x.shape))
    for axis in real_axes(reshape.shape):
        if next(old, None) != reshape.shape[axis]:
            return axis
    return len(reshape.shape)


def _first_changed_axis(op: Op, operand: Tensor) -> int:
    for axis, (old, new) in enumerate(zip(operand.shape, op.out.shape, strict=False)):
        is_moved = op.definition is cinn.transpose and op.perm[axis] != axis
        is_stepped = op.definition is cinn.slice and op.steps[axis] != 1
        if old != new or is_moved or is_stepped or op.definition is cinn.unpack:
            return axis
    return operand.rank
