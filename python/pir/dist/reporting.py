"""What a sharded program will send and hold, found without running it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from mlir import ir

from pir.dist.arguments import Shapes, checked_copy, cpu_target, named_sizes
from pir.dist.memory import Memory, bytes_of
from pir.frontend.program import Program
from pir.graph.core.analysis import Analysis
from pir.graph.core.ops import Op, dist
from pir.graph.dist.attributes import current_codec, sharing_a_codec
from pir.graph.dist.estimates import assumed_shape
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.ops import Collective, group_size
from pir.graph.dist.partitioning import partition
from pir.graph.dist.placements import Placement
from pir.graph.dist.routes import traffic
from pir.graph.dist.stages import mesh_of_branch
from pir.graph.dist.weights import placed_weights
from pir.graph.passes.regions import inline_regions
from pir.ir import functions
from pir.ir.context import session
from pir.ir.locations import describe
from pir.ir.passes import INLINING, run_pipeline


@dataclass(frozen=True)
class Transfer:
    """A collective. A `send` stands for its `recv` too."""

    op: str
    mesh: ProcessMesh
    axes: tuple[str, ...]
    shape: tuple[int, ...]  # of each rank's operand
    dtype: str
    bytes: int  # that each rank of the mesh sends
    place: str


@dataclass(frozen=True)
class Load:
    """In bytes, for one rank and one call."""

    weights: int
    activations: int  # at their peak, with the inputs and outputs
    sent: int

    @property
    def memory(self) -> int:
        return self.weights + self.activations


@dataclass(frozen=True)
class Report:
    sizes: dict[str, int]  # that the inputs' dynamic sizes were taken to have
    collectives: tuple[Transfer, ...]
    ranks: tuple[Load, ...]
    placements: dict[str, list[Placement]]  # of the weights
    remarks: tuple[str, ...]

    def __str__(self) -> str:
        alike = Counter((t.op, t.axes, t.dtype, t.shape, t.bytes) for t in self.collectives)
        transfers = [
            (op, ", ".join(axes), f"{dtype}{list(shape)}", count, sent)
            for (op, axes, dtype, shape, sent), count in alike.items()
        ]
        ranks = defaultdict(list)
        for rank, load in enumerate(self.ranks):
            ranks[load].append(rank)
        loads = [(_ranges(each), *astuple(load)) for load, each in ranks.items()]
        parts = [
            ", ".join(f"{name} = {size}" for name, size in self.sizes.items()),
            _table(("collective", "along", "operand", "count", "bytes sent by a rank"), transfers),
            _table(("ranks", "bytes of weights", "of activations", "sent"), loads),
            "\n".join(self.remarks),
        ]
        return "\n\n".join(filter(None, parts))


def report(program: Program, shapes: Shapes | None = None, *, target: str = "cpu") -> Report:
    """Each collective's bytes and each rank's memory, for inputs of these shapes.

    It needs neither MPI nor the weights' elements. Memory is counted after fusing and packing,
    which depend on the `target`, as `pir.compile` names it.
    """
    module, remarks = checked_copy(program).module, []

    def note(diagnostic: ir.Diagnostic) -> bool:
        if is_remark := diagnostic.severity == ir.DiagnosticSeverity.REMARK:
            place = describe(diagnostic.location)
            remarks.append(f"{place}: {diagnostic.message}" if place else diagnostic.message)
        return is_remark

    sizes, cpu = named_sizes(program, shapes), cpu_target(target).cpu
    with session(), sharing_a_codec():
        run_pipeline(module, "pd-expand")
        with module.context.attach_diagnostic_handler(note):
            ranks = partition(module) or 1
        placements = placed_weights(module.operation)
        run_pipeline(module, *INLINING, f"cinn-pipeline{{cpu={cpu}}}")
        inline_regions(main := functions.main_function(module.operation), ["cinn.group"])
        analysis = Analysis().run(main)
        transfers = tuple(
            _transfer(op, sizes)
            for op in analysis.ops.values()
            if isinstance(op.definition.rules, Collective) and op.definition is not dist.recv
        )
        meshes_by_rank = _meshes_by_rank(main, transfers, ranks)
        loads = {}
        for meshes in set(meshes_by_rank):  # ranks that are in the same meshes do the same
            memory = Memory(main, analysis, sizes, meshes)
            sent = sum(transfer.bytes for transfer in transfers if transfer.mesh in meshes)
            loads[meshes] = Load(memory.weights, memory.activations, sent)
    by_rank = tuple(loads[meshes] for meshes in meshes_by_rank)
    return Report(sizes, transfers, by_rank, placements, tuple(remarks))


def _transfer(op: Op, sizes: Mapping[str, int]) -> Transfer:
    assert op.operation is not None
    name, operand, codec = op.definition.schema.name, bytes_of(op.x, sizes), current_codec()
    if op.definition is dist.send:
        mesh, axes = codec.mesh(op.source), ()
        sent = operand * codec.mesh(op.target).size / mesh.size
    else:
        mesh = codec.mesh(op.mesh)
        axes = tuple(mesh.dim_names[axis] for axis in op.axes)
        sent = traffic(name, operand, group_size(op.mesh, op.axes))
    shape, place = assumed_shape(op.x.shape, sizes), describe(op.operation.location)
    return Transfer(name, mesh, axes, shape, op.x.dtype.name, round(sent), place)


def _meshes_by_rank(
    main: ir.Operation, transfers: Sequence[Transfer], ranks: int
) -> list[frozenset[ProcessMesh]]:
    """Those that each rank is in, of the meshes that run a stage or a collective."""
    stages = (mesh_of_branch(view.operation) for view in functions.body(main).operations)
    found: list[set[ProcessMesh]] = [set() for _ in range(ranks)]
    for mesh in {*filter(None, stages), *(transfer.mesh for transfer in transfers)}:
        for rank in mesh.process_ids:
            found[rank].add(mesh)
    return list(map(frozenset, found))


def _ranges(numbers: Sequence[int]) -> str:
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def _table(headings: Sequence[str], rows: Sequence[Sequence[str | int]]) -> str:
    if not rows:
        return ""
    cells = [[f"{c:,}" if isinstance(c, int) else c for c in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [">" if isinstance(cell, int) else "<" for cell in rows[0]]
    return "\n".join(
        "  ".join(f"{cell:{a}{w}}" for cell, a, w in zip(row, aligns, widths, strict=True))
        for row in cells
    )
