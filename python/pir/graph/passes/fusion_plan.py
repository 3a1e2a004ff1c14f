"""Decides which primitives share a kernel.

Ops are taken last to first. Each looks at how its users reach it, which is an `Access`, and then
joins one of their fusions or starts its own; views are copied into all of them. A fusion stands
where its last op stood, and an op only joins the earliest of its users' fusions, so there are no
cycles.

The plan is only about speed. Schedulers check a kernel's stages against its linalg, so a plan that
they cannot follow gives a slow kernel, never a wrong one.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pir.contract.limits import CHEAP, MAX_DEPTH, MAX_PARTS
from pir.graph.cinn.contractions import is_batched, is_dense, is_pointwise
from pir.graph.cinn.elementwise import widens_on_gpu
from pir.graph.cinn.primitive import PACKED, Kind, is_on_gpu, kind_of
from pir.graph.cinn.reductions import reduced_axes
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor
from pir.graph.passes.fusion_access import Access, Mode, through
from pir.graph.passes.rematerialization import Rematerialization, widens_for_products
from pir.graph.passes.staging import epilogues, reduced_ops
from pir.symbolic import at_most, without_units

_MAX_RESHAPES = 6  # along one chain of a fusion; each may double an index expression's size
_MAX_REPEATS = 4  # of cheap work, in one fusion
_MAX_OPS = 200  # in one fusion; bounds the time to compile it
_MAX_BRANCHES = 4  # parts of a concat among which each step of a reduction may have to choose
_MAX_OPEN_BROADCASTS = 16  # in one fusion; each adds a clamp to every index beneath it
_SHALLOW = 8  # input channels; below this, testing for padding costs more than writing it out
_SHORT_ROW = 4  # elements; a reduction over so few is no loop worth a kernel
_NOMINAL_BYTES = 1  # what pooling and products of batches count as, which have no weights
_GPU_BUDGET = 2 * _NOMINAL_BYTES  # its kernels stage nothing but attention's two products


@dataclass(eq=False)
class Fusion:
    root: Op
    position: int  # of the root in its block
    ops: list[Op] = field(default_factory=list)  # last first
    outputs: list[Op] = field(default_factory=list)
    weight_bytes: float = 0  # that the contractions read for each row
    parts: int = 0  # of its concats
    open_broadcasts: int = 0
    depths: Counter[Tensor] = field(default_factory=Counter)  # the most ops from there to the root
    reshapes: Counter[Tensor] = field(default_factory=Counter)  # the most that change an index

    def add(self, op: Op) -> None:
        self.ops.append(op)
        self.weight_bytes += _weight_bytes(op)
        self.parts += _parts(op)
        self.open_broadcasts += _is_open_broadcast(op)
        for x in op.tensors:
            self.depths[x] = max(self.depths[x], self.depths[op.out] + 1)
            self.reshapes[x] = max(self.reshapes[x], self.reshapes[op.out] + _regroups(op))

    def is_too_large_for(self, op: Op) -> bool:
        if not op.tensors or op.definition in PACKED:  # the chain ends here
            return False
        if _parts(op) and self.parts + _parts(op) > MAX_PARTS:
            return True
        reshapes = self.reshapes[op.out] + _regroups(op)
        return self.depths[op.out] >= MAX_DEPTH or reshapes > _MAX_RESHAPES


def plan(ops: Sequence[Op | None], escaping: dict[Tensor, int], cache_bytes: int) -> list[Fusion]:
    """`ops` is a block, with None for what cannot fuse.

    `escaping` holds the tensors that those need, each with the position of the first that does.
    """
    planner = _Planner([op for op in ops if op], escaping, cache_bytes)
    for position, op in reversed(list(enumerate(ops))):
        if op:
            planner.place(op, position)
    return planner.fusions[::-1]


class _Planner:
    def __init__(self, ops: Sequence[Op], escaping: dict[Tensor, int], cache_bytes: int) -> None:
        self.escaping = dict(escaping)
        self.budget = cache_bytes * 5 // 8  # for weights; the strips of rows need the rest
        self.copied, self.reduced = _copied(ops), reduced_ops(ops)
        self.epilogue_of = epilogues(ops)
        self.fusions: list[Fusion] = []  # last first
        self.readers: dict[Tensor, dict[Fusion, dict[Access, None]]] = defaultdict(dict)

    def place(self, op: Op, position: int) -> None:
        readers = {fusion: list(accesses) for fusion, accesses in self.readers[op.out].items()}
        if op in self.copied:
            is_placed = self._copy_into_readers(op, position, readers)
        else:
            is_placed = self._join_first_reader(op, readers)
        if not is_placed:
            self.fusions.append(fusion := Fusion(op, position, outputs=[op]))
            rank = len(without_units(op.out.shape))
            self._add(op, fusion, [Access(aligned=rank, in_tile=op in self.epilogue_of)])

    def _add(self, op: Op, fusion: Fusion, accesses: Sequence[Access]) -> None:
        fusion.add(op)
        for position, operand in enumerate(op.tensors):
            onward = (through(op, position, access) for access in accesses)
            self.readers[operand].setdefault(fusion, {}).update(dict.fromkeys(onward))

    def _copy_into_readers(
        self, op: Op, position: int, readers: dict[Fusion, list[Access]]
    ) -> bool:
        """Has each reader compute the op for itself. Gives False if it must be stored anyway."""
        able = {
            fusion: [access for access in accesses if _can_read_through(op, fusion, access)]
            for fusion, accesses in readers.items()
        }
        if op.out not in self.escaping:
            if able != readers:
                return False
        elif op.definition is cinn.reshape:  # the host renames the operand's buffer
            self.escaping[op.x] = min(position, self.escaping.get(op.x, position))
        elif op.out.data is None:  # or else the host materialises it
            return False
        for fusion, accesses in able.items():
            if accesses:
                self._add(op, fusion, accesses)
        return True

    def _join_first_reader(self, op: Op, readers: dict[Fusion, list[Access]]) -> bool:
        if not readers:
            return False
        fusion = min(readers, key=lambda each: each.position)
        is_needed_earlier = self.escaping.get(op.out, math.inf) < fusion.position
        is_full = len(fusion.ops) > _MAX_OPS or fusion.open_broadcasts >= _MAX_OPEN_BROADCASTS
        if is_needed_earlier or is_full or fusion.is_too_large_for(op):
            return False
        is_output = len(readers) > 1 or op.out in self.escaping
        if not (accesses := self._once_inside(op, fusion, readers[fusion], is_output)):
            return False
        self._add(op, fusion, accesses)
        if is_output:
            fusion.outputs.append(op)
        return True

    def _once_inside(
        self, op: Op, fusion: Fusion, accesses: list[Access], is_output: bool
    ) -> list[Access] | None:
        """How the fusion would reach the op if it computed it, or None if it should not."""
        modes = {access.mode for access in accesses}
        if op.definition is cinn.concat and any(access.reader for access in accesses):
            if is_output or not all(_splits_depth(op, access) for access in accesses):
                return None
            return [replace(access, mode=Mode.REPEATED) for access in accesses]
        if _parts(op) > _MAX_BRANCHES and any(access.in_reduction for access in accesses):
            return None
        if Mode.REPEATED in modes:
            return None
        if contraction := self.epilogue_of.get(op):
            return self._in_tile(op, contraction, fusion, accesses)
        if op in self.reduced and any(access.in_tile for access in accesses):
            return None if is_output else self._as_row_statistic(op, fusion, accesses)
        # One more result is stored by the root's loops, unless those are a contraction's.
        is_beside_root = any(access.path is None for access in accesses)
        if is_output and (not is_beside_root or fusion.weight_bytes or accesses[0].in_tile):
            return None
        if Mode.STAGED in modes and not self._can_stage(op, fusion, accesses, 0):
            return None
        return self._inlined(op, accesses)

    def _in_tile(
        self, op: Op, contraction: Op, fusion: Fusion, accesses: list[Access]
    ) -> list[Access] | None:
        """A contraction's epilogue ends in the root, or else is a stage of its own."""
        is_beside_root = all(access.path is None for access in accesses)
        if is_beside_root and self.epilogue_of.get(fusion.root) is contraction:
            return accesses
        if not self._can_stage(op, fusion, accesses, _weight_bytes(contraction)):
            return None
        if _cuts_lines([contraction, *fusion.ops]):
            return None
        return [Access(contraction, len(without_units(op.out.shape)), in_tile=True)]

    def _as_row_statistic(
        self, op: Op, fusion: Fusion, accesses: list[Access]
    ) -> list[Access] | None:
        """A number for each row that an epilogue reads, such as a quantiser's step, is a stage."""
        rows = without_units(fusion.root.out.shape[:-1])
        is_by_row = all(a.mode is Mode.PER_ROW and a.aligned >= len(rows) for a in accesses)
        if without_units(op.out.shape) != rows or not is_by_row or is_on_gpu(op):
            return None
        is_shared_with_stage = not all(access.in_tile for access in accesses)
        return [Access(len(rows), len(rows), Mode.PER_ROW)] if is_shared_with_stage else None

    def _can_stage(
        self, op: Op, fusion: Fusion, accesses: Sequence[Access], more_bytes: float
    ) -> bool:
        """Whether the fusion can compute the op a strip of rows at a time, from cached weights."""
        rows = without_units(op.out.shape[:-1])
        return (
            rows == without_units(fusion.root.out.shape[:-1])
            and all(without_units(each.out.shape)[: len(rows)] == rows for each in fusion.outputs)
            and all(access.aligned >= len(rows) for access in accesses)
            and fusion.weight_bytes + more_bytes <= (_GPU_BUDGET if is_on_gpu(op) else self.budget)
            and any(kind_of(each) in (Kind.CONTRACTION, Kind.REDUCTION) for each in fusion.ops)
        )

    def _inlined(self, op: Op, accesses: list[Access]) -> list[Access] | None:
        """The op is evaluated once for each path, wherever that needs it."""
        if op not in self.reduced and any(access.mode is Mode.PER_ROW for access in accesses):
            return None  # which is better computed in vectors, by a kernel of its own
        is_reduction = kind_of(op) is Kind.REDUCTION
        if is_reduction and any(access.in_tile for access in accesses):
            return None
        keeps_rows = is_reduction and op.x.rank - 1 not in reduced_axes(op)
        if keeps_rows and any(access.across_rows for access in accesses):
            return None  # transposing its result is cheaper than a strided read in every iteration
        is_long = is_reduction and not keeps_rows and not at_most(op.x.shape[-1], _SHORT_ROW)
        if is_long and any(a.in_reduction and a.mode is Mode.ONCE for a in accesses):
            return None  # the outer reduction's lanes would each gather a row, on one thread
        paths = {access.path for access in accesses}
        is_cheap = not is_reduction and op.definition.rules.cost <= CHEAP
        if len(paths) > (_MAX_REPEATS if is_cheap else 1):
            return _as_kept_row(op, accesses)
        return [
            replace(a, mode=Mode.ONCE if a.mode is Mode.STAGED else a.mode, reader=None)
            for a in accesses
        ]


def _copied(ops: Sequence[Op]) -> set[Op]:
    rule, found = Rematerialization(), set()
    for op in ops:
        operands = (x for x in op.tensors if x.data is None)
        widens = widens_on_gpu(op) or widens_for_products(op)
        if rule.visit(op.definition, op.out, operands) or widens or _casts_narrow_weights(op):
            found.add(op)
    return found


def _as_kept_row(op: Op, accesses: Sequence[Access]) -> list[Access] | None:
    """The scheduler keeps a row of an expensive value that a reduction and others both read."""
    aligned = min(access.aligned for access in accesses)
    is_reduced = any(isinstance(a.path, Op) and kind_of(a.path) is Kind.REDUCTION for a in accesses)
    is_by_rows = aligned >= len(without_units(op.out.shape)) - 1
    if kind_of(op) is Kind.ELEMENTWISE and is_reduced and is_by_rows:
        return [Access(op, aligned, in_branch=any(access.in_branch for access in accesses))]
    return None


def _can_read_through(view: Op, fusion: Fusion, access: Access) -> bool:
    """Whether there is room for the view, and it slows no contraction's inner loop down."""
    if fusion.is_too_large_for(view):
        return False
    if (reader := access.reader) is None:
        return True
    if view.definition is cinn.pad and is_dense(reader):
        depth = reader.x.shape[-1]
        return not isinstance(depth, int) or depth >= _SHALLOW
    if view.definition is cinn.transpose and not is_dense(reader):
        return view.perm[-1] == view.x.rank - 1
    return True


def _splits_depth(concat: Op, access: Access) -> bool:
    """Whether the concat only cuts a dense contraction's inner loop into runs."""
    reader = access.reader
    if reader is None or not is_dense(reader) or concat.axis != concat.out.rank - 1:
        return False
    x = pad.x if (pad := reader.x.made_by(cinn.pad)) else reader.x
    return x is concat.out and all(isinstance(part.shape[-1], int) for part in concat.xs)


def _cuts_lines(ops: Sequence[Op]) -> bool:
    """Windows slide along whole lines of rows, which the batches of a matmul would cut up."""
    slides = (kind_of(op) is Kind.CONTRACTION and not is_pointwise(op) for op in ops)
    return any(slides) and any(map(is_batched, ops))


def _casts_narrow_weights(op: Op) -> bool:
    """Storing the result would undo their narrowness."""
    return op.definition is cinn.cast and is_on_gpu(op) and bool(op.x.made_by(cinn.dequantize))


def _parts(op: Op) -> int:
    return len(op.xs) if op.definition is cinn.concat else 0


def _is_open_broadcast(op: Op) -> bool:
    """Whether only a run can tell if the op repeats anything along some axis of its operand."""
    if op.definition is not cinn.broadcast:
        return False
    return any(size not in (1, op.shape[a]) for size, a in zip(op.x.shape, op.axes, strict=True))


def _regroups(op: Op) -> bool:
    return op.definition is cinn.reshape and without_units(op.x.shape) != without_units(op.shape)


def _weight_bytes(op: Op) -> float:
    """Of what a contraction reads for every row. Batched matrices are small, as in attention."""
    if kind_of(op) is not Kind.CONTRACTION:
        return 0
    if op.definition is cinn.pool or is_batched(op):
        return _NOMINAL_BYTES
    weights = op.tensors[1]
    if weights.made_by(cinn.winograd_filter):  # whose schedule has no room for other stages
        return math.inf
    return weights.size * weights.dtype.bytes if isinstance(weights.size, int) else math.inf
