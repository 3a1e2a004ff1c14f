"""Cuts the primitives of one kernel into stages, and picks the rows that it keeps.

The fusion planner asks `epilogues` what may share a register tile. The lowering asks `boundaries`,
and writes the answer into the kernel, where schedulers check and follow it.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from pir.contract.boundaries import Boundary
from pir.contract.limits import CHEAP
from pir.graph.cinn.contractions import is_pointwise
from pir.graph.cinn.primitive import Kind, kind_of
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor
from pir.symbolic import without_units

# Reading through these is only a load from another address.
_LOADS = (cinn.reshape, cinn.transpose, cinn.slice, cinn.broadcast, cinn.concat, cinn.unpack)


def epilogues(ops: Sequence[Op]) -> dict[Op, Op]:
    """Maps each op that can run on a contraction's register tile to that contraction."""
    latest: dict[Tensor, int] = {}  # the position of the last contraction that a tensor needs
    owners: dict[Op, Op] = {}
    for position, op in enumerate(ops):
        latest[op.out] = last = max((latest.get(x, -1) for x in op.tensors), default=-1)
        if kind_of(op) is Kind.CONTRACTION:
            latest[op.out], owners[op] = position, op
        elif last >= 0 and (kind_of(op) is Kind.ELEMENTWISE or op.definition is cinn.reshape):
            shape = without_units(op.out.shape)
            newest = (x for x in op.tensors if latest.get(x) == last)
            if all(x.op in owners and without_units(x.shape) == shape for x in newest):
                owners[op] = ops[last]
    return owners


def reduced_ops(ops: Sequence[Op]) -> set[Op]:
    """Reductions, and what follows them at their size."""
    found: set[Op] = set()
    for op in ops:
        shape = without_units(op.out.shape)
        follows = any(x.op in found and without_units(x.shape) == shape for x in op.tensors)
        if kind_of(op) is Kind.REDUCTION or (follows and kind_of(op) is not Kind.CONTRACTION):
            found.add(op)
    return found


def boundaries(ops: Sequence[Op], outputs: Sequence[Tensor]) -> dict[tuple[Op, int], Boundary]:
    """The operands, by op and position, that the kernel reads from its own temporary memory."""
    producers = {op.out: op for op in ops if op.out.size != 0}
    owners, found = epilogues(ops), {}
    staged = _around_row_statistics(ops, outputs, owners)
    kept = _kept_rows(ops, outputs, owners, staged)
    computed: set[Op] = set()  # the ops whose elements take more than a load
    for op in ops:
        is_contraction = kind_of(op) is Kind.CONTRACTION
        for position, x in enumerate(op.tensors):
            if (producer := producers.get(x)) is None:
                continue
            if producer in owners:
                if is_contraction or owners.get(op) is not owners[producer]:
                    found[op, position] = Boundary.STAGE
            elif producer in staged:
                found[op, position] = Boundary.STAGE
            elif is_contraction and position == 0 and is_pointwise(op) and producer in computed:
                found[op, position] = Boundary.STAGE  # or else each panel would compute it again
            elif producer in kept:
                found[op, position] = Boundary.ROW
        sources = (producers.get(x) for x in op.tensors)
        is_stored = op in owners or op in staged
        if not is_stored and (op.definition not in _LOADS or computed.intersection(sources)):
            computed.add(op)
    return found


def _around_row_statistics(
    ops: Sequence[Op], outputs: Sequence[Tensor], owners: Mapping[Op, Op]
) -> set[Op]:
    """The ops that need a stage of their own.

    Those are the per-row reductions that an epilogue reads, and the values that such a reduction
    shares with another stage.
    """
    reduced, staged = reduced_ops(ops), set[Op]()
    rows = {without_units(op.out.shape[:-1]) for op in owners}
    # The stages that read each tensor in place: an epilogue, one of these, or (None) any other.
    readers: dict[Tensor, set[Op | None]] = defaultdict(set, {x: {None} for x in outputs})
    for op in reversed(ops):
        own, shape = readers[op.out], without_units(op.out.shape)
        if op in owners:
            own = {None if kind_of(op) is Kind.CONTRACTION else owners[op]}
        elif kind_of(op) is Kind.VIEW:
            is_in_place = op.definition is cinn.broadcast or (
                op.definition is cinn.reshape and without_units(op.x.shape) == shape
            )
            own = own if is_in_place else {None}
        elif op.out.size != 0 and (shape in rows or shape[:-1] in rows):
            is_statistic = op in reduced and shape in rows and not own.isdisjoint(owners)
            if is_statistic or (len(own) > 1 and not own.isdisjoint(staged)):
                staged.add(op)
                own = {op}
        for x in op.tensors:
            readers[x] |= own
    return staged


def _kept_rows(
    ops: Sequence[Op], outputs: Sequence[Tensor], in_tiles: Container[Op], staged: Container[Op]
) -> set[Op]:
    """The costly ops that more than one loop nest reads."""
    # The loops that read each tensor: those of a reduction, of a kept row, or (None) the results'.
    readers: dict[Tensor, set[Op | None]] = defaultdict(set, {x: {None} for x in outputs})
    kept = set()
    for op in reversed(ops):
        has_loops = kind_of(op) in (Kind.REDUCTION, Kind.CONTRACTION) or op in staged
        is_costly = not has_loops and op.definition.rules.cost > CHEAP
        if is_costly and len(readers[op.out]) > 1 and op.out.rank and op not in in_tiles:
            kept.add(op)
        for x in op.tensors:
            readers[x] |= {op} if has_loops or op in kept else readers[op.out]
    return kept
