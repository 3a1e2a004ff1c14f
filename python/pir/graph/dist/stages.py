"""Sorts ops into stages, each of which one mesh runs and the other ranks skip."""

from dataclasses import dataclass, field

from mlir import ir

from pir.contract.weights import MESH
from pir.graph.core.ops import cinn, dist
from pir.graph.core.tensor import Tensor
from pir.graph.dist.attributes import current_codec
from pir.graph.dist.graph import Graph, GraphOp
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.ops import Collective


@dataclass(eq=False)
class Stage:
    mesh: ProcessMesh | None  # None for all ranks
    nodes: list[GraphOp] = field(default_factory=list)
    is_closed: bool = False  # by a send, which later work must not delay


def mesh_of_branch(operation: ir.Operation) -> ProcessMesh | None:
    """The mesh of an `scf.if` that a stage has become, or None for any other op."""
    if operation.name == "scf.if" and MESH in operation.attributes:
        return current_codec().mesh(operation.attributes[MESH])
    return None


class Schedule:
    """Assigns ops to stages.

    All ranks go through them in one order, so collectives cannot deadlock.

    Ops that depend only on weights and sizes are in no stage. Each stage recomputes them, since a
    weight that came out of an `scf.if` could not be packed.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, self.ranks = graph, graph.ranks()
        self.stages = [Stage(None)]
        self._positions: dict[GraphOp, int] = {}  # of its stage
        self.rematerialized: set[GraphOp] = set()
        self._meshes: dict[Tensor, ProcessMesh | None] = {}
        self._barrier = 0  # the stage before which nothing more may go
        for x in graph.arguments:
            self._meshes[x] = (sharding := graph.sharding_of(x)) and self._sub_mesh(sharding.mesh)
        for node in graph.nodes:
            if not graph.is_size(node.operation):
                self._add(node)

    def _add(self, node: GraphOp) -> None:
        mesh = self._mesh_of(node)
        self._meshes.update(dict.fromkeys(node.results, mesh))
        producers = [self.graph.producers.get(x) for x in node.operands]
        if self._can_be_rematerialized(node) and self.rematerialized.issuperset(producers):
            self.rematerialized.add(node)
            return
        # Later sizes may be read from what these give.
        is_barrier = node.op is None or node.reads_sizes
        last = len(self.stages) - 1
        if node.is_a(dist.recv):  # right after its send, which may wait for it
            first = last + 1
        elif is_barrier or node.is_a(dist.send):
            first = last
        else:
            first = max([self._barrier, *(self._positions.get(p, 0) for p in producers if p)])
        position = self._open_stage(mesh, first)
        self.stages[position].nodes.append(node)
        self.stages[position].is_closed = node.is_a(dist.send)
        self._positions[node] = position
        if is_barrier:
            self._barrier = position

    def _open_stage(self, mesh: ProcessMesh | None, first: int) -> int:
        """The position of the mesh's latest stage. Adds one if that is closed or before `first`."""
        for position in range(len(self.stages) - 1, first - 1, -1):
            if self.stages[position].mesh == mesh:
                if self.stages[position].is_closed:
                    break
                return position
        self.stages.append(Stage(mesh))
        return len(self.stages) - 1

    def _can_be_rematerialized(self, node: GraphOp) -> bool:
        if node.op is None:
            return node.is_parameter
        if node.is_a(cinn.read_size):  # a coordinate, say, whose value outlives this pass
            return node.op.x.op is None
        has_effect = isinstance(node.op.definition.rules, Collective) or node.is_a(cinn.require)
        return not has_effect and not node.reads_sizes

    def _mesh_of(self, node: GraphOp) -> ProcessMesh | None:
        codec, args = self.graph.codec, node.op.args if node.op else {}
        if strategy := codec.of_operation(node.operation):
            return self._sub_mesh(strategy.mesh)
        if "dist_attr" in args:
            return self._sub_mesh(codec.sharding(args["dist_attr"]).mesh)
        if node.op and isinstance(node.op.definition.rules, Collective):
            return self._sub_mesh(codec.mesh(args[node.op.definition.rules.runs_on]))
        if node.primitive is None:
            return None
        return next(filter(None, (self._meshes[x] for x in node.operands)), None)

    def _sub_mesh(self, mesh: ProcessMesh) -> ProcessMesh | None:
        return None if mesh.size == self.ranks else mesh
