"""Gives every op a sharding, from those that a few tensors have.

Going forwards, an op leaves its operands as they are if its rule allows that, and else moves the
fewest bytes. Going backwards, an op that all ranks would repeat takes on the split that its users
want, which never adds communication. Ops that no annotation reaches stay whole on every rank.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from mlir import ir

from pir.graph.cinn.primitive import Kind, kind_of
from pir.graph.core.ops import Op, cinn, dist
from pir.graph.core.tensor import Tensor
from pir.graph.dist import routes
from pir.graph.dist.attributes import OP_DIST_ATTR, sharing_a_codec
from pir.graph.dist.decomposition import primitives_of
from pir.graph.dist.estimates import assumed_shape
from pir.graph.dist.factors import RULES
from pir.graph.dist.graph import Graph, GraphOp, is_sharded
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.ops import ANNOTATIONS
from pir.graph.dist.placements import REPLICATE, OpSharding, Placement, Shard, Sharding
from pir.graph.dist.strategies import AxisStrategy, axis_strategies, by_axis, combinations
from pir.ir import functions, native
from pir.ir.passes import function_pass


@function_pass
@sharing_a_codec()
def dist_propagate(function: ir.Operation) -> None:
    """Decomposes a sharded function, and gives its ops an `op_dist_attr` and distributed types."""
    if is_sharded(function):
        propagation = _Propagation(graph := primitives_of(function))
        for node in graph.nodes:
            propagation.forwards(node)
        for node in reversed(graph.nodes):
            propagation.backwards(node)
        propagation.write()


class _Propagation:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.strategies: dict[GraphOp, OpSharding] = {}
        self.stated: set[GraphOp] = set()
        # Each tensor's own sharding, then those that users want. Empty if it is on no mesh.
        self.copies: dict[Tensor, list[Sharding]] = defaultdict(list)
        self.activations = set(graph.arguments)  # what depends on the inputs
        self.order = {
            x: position for position, node in enumerate(graph.nodes) for x in node.results
        }
        for x in graph.arguments:
            if sharding := graph.sharding_of(x):
                self.copies[x].append(sharding)

    def forwards(self, node: GraphOp) -> None:
        if not self.activations.isdisjoint(node.operands):
            self.activations.update(node.results)
        if sharding := self.graph.annotation(node):
            self.copies[node.results[0]].append(sharding)
        elif strategy := self.graph.stated_strategy(node):
            self.stated.add(node)
            self._take(node, strategy)
        elif any(self.copies[x] for x in node.operands):
            op = node.primitive
            if node.operation.regions or (op and op.definition not in RULES):
                remark = f"'{node.operation.name}' op has no sharding rule, and is replicated"
                native.emit_remark(node.operation, remark)
            if op:
                self._take(node, self._cheapest(node, op, self._mesh_for(node)))

    def _take(self, node: GraphOp, strategy: OpSharding) -> None:
        self.strategies[node] = strategy
        for x, sharding in zip(node.results, strategy.results, strict=True):
            self.copies[x].append(sharding)
        if not node.is_a(cinn.broadcast):  # its user decides how a broadcast is sharded
            for wanted in zip(node.operands, strategy.operands, strict=True):
                x, sharding = self._before_broadcast(*wanted)
                if self.copies[x] and sharding not in self.copies[x]:
                    self.copies[x].append(sharding)

    def _mesh_for(self, node: GraphOp) -> ProcessMesh:
        """The op's mesh: that of its weights, else that of the least traffic, else the latest."""
        placed = [x for x in node.operands if self.copies[x]]

        def drawbacks(candidate: Tensor) -> tuple[bool, int, int]:
            mesh = self.copies[candidate][0].mesh
            sources = (self._source(x) for x in placed)
            away = (x for x in sources if all(each.mesh != mesh for each in self.copies[x]))
            travelling = sum(math.prod(assumed_shape(x.shape)) for x in away)
            return candidate in self.activations, travelling, -self.order.get(candidate, -1)

        if len({self.copies[x][0].mesh for x in placed}) > 1:
            placed.sort(key=drawbacks)
        return self.copies[placed[0]][0].mesh

    def _cheapest(self, node: GraphOp, op: Op, mesh: ProcessMesh) -> OpSharding:
        current = [
            routes.arrival(self.copies[x][0], mesh).placements
            if self.copies[x]
            else (REPLICATE,) * mesh.ndim
            for x in node.operands
        ]
        along_axes = list(zip(*current, strict=True))
        options = [
            [s for s in axis_strategies(op, ranks) if self._is_worth_trying(node, s, found, ranks)]
            for found, ranks in zip(along_axes, mesh.shape, strict=True)
        ]

        def drawbacks(strategy: OpSharding) -> tuple[bool, float, int]:
            now = sum(map(self._bytes_to_bring, node.operands, strategy.operands))
            later = sum(map(self._bytes_to_finish, node.results, strategy.results))
            kept = sum(map(_keeps, by_axis(strategy), along_axes))
            # Resharding an operand that could stay would make ranks repeat work, but a view has
            # none.
            return now > 0 and kind_of(op) is not Kind.VIEW, now + later, -kept

        return min(combinations(op, mesh, options), key=drawbacks)

    def _is_worth_trying(
        self, node: GraphOp, option: AxisStrategy, found: Sequence[Placement], ranks: int
    ) -> bool:
        # Or it would be reduced twice.
        if any(placement.is_partial() for placement in option.operands):
            is_sole_user = all(len(self.graph.users[x]) == 1 for x in node.operands)
            return is_sole_user and option.operands == tuple(found)
        if _keeps(option, found) or option.result == REPLICATE:
            return True
        # A split that cannot stay may move, but only to an axis that it is sure to divide.
        pairs = zip((*node.operands, *node.results), (*option.operands, option.result), strict=True)
        sizes = [x.shape[p.dim] for x, p in pairs if isinstance(p, Shard)]
        is_even = all(isinstance(size, int) and size % ranks == 0 for size in sizes)
        return is_even and any(placement.is_shard() for placement in found)

    def _bytes_to_bring(self, x: Tensor, wanted: Sharding) -> float:
        x, wanted = self._before_broadcast(x, wanted)
        shape = assumed_shape(x.shape)
        costs = (routes.cost(shape, copy, wanted) for copy in self.copies[x])
        return min(costs, default=0) * x.dtype.bytes

    def _bytes_to_finish(self, x: Tensor, sharding: Sharding) -> float:
        """The bytes still to send for x: to reach the annotation after it, or else to reduce it."""
        users = self.graph.users[x]
        annotation = self.graph.annotation(users[0]) if len(users) == 1 else None
        target = annotation or sharding.reduced
        return routes.cost(assumed_shape(x.shape), sharding, target) * x.dtype.bytes

    def _broadcast_of(self, x: Tensor) -> Op | None:
        """The broadcast that gives x, unless the program states that op's strategy."""
        node = self.graph.producers.get(x)
        if node and node.is_a(cinn.broadcast) and node not in self.stated:
            return node.primitive
        return None

    def _source(self, x: Tensor) -> Tensor:
        return op.x if (op := self._broadcast_of(x)) else x

    def _before_broadcast(self, x: Tensor, wanted: Sharding) -> tuple[Tensor, Sharding]:
        """The tensor to reshard so that x is as wanted, and its target sharding.

        If x is a broadcast, that is its operand.
        """
        if op := self._broadcast_of(x):
            return op.x, _refined(op, _replicated(op, wanted.mesh), [wanted]).operands[0]
        return x, wanted

    def backwards(self, node: GraphOp) -> None:
        if (op := node.primitive) is None or node in self.stated:
            return
        wanted = [
            s for x in node.results for user in self.graph.users[x] for s in self._wants(user, x)
        ]
        placed = [sharding for sharding in wanted if sharding is not None]
        meshes = {sharding.mesh for sharding in placed}
        if len(placed) < len(wanted) or not placed:
            return
        if len(meshes) == 1 and (node not in self.strategies or node.is_a(cinn.broadcast)):
            self.strategies[node] = _replicated(op, meshes.pop())
        if node in self.strategies:
            self.strategies[node] = _refined(op, self.strategies[node], placed)

    def _wants(self, user: GraphOp, x: Tensor) -> list[Sharding | None]:
        """The sharding that the user needs at each of its uses of x.

        None means whole on every rank.
        """
        if user.op and user.is_a(*ANNOTATIONS, dist.dtensor_to_local):
            return [self.graph.codec.sharding(user.op.dist_attr)]
        if user not in self.strategies:
            return [None]
        pairs = zip(user.operands, self.strategies[user].operands, strict=True)
        return [sharding for operand, sharding in pairs if operand is x]

    def write(self) -> None:
        """Puts the strategies and the distributed types into the IR."""
        graph, codec = self.graph, self.graph.codec
        for node in graph.nodes:
            if strategy := self.strategies.get(node):
                node.operation.attributes[OP_DIST_ATTR] = codec.attribute(strategy)
                for value, sharding in zip(node.operation.results, strategy.results, strict=True):
                    value.set_type(codec.type(value.type, sharding))
            elif stated := graph.annotation(node):
                node.operation.result.set_type(codec.type(node.operation.result.type, stated))
        functions.update_type(graph.function)


def _keeps(option: AxisStrategy, found: Sequence[Placement]) -> bool:
    """Whether the option takes some operand with the split or partial placement that it has."""
    return any(p == have != REPLICATE for p, have in zip(option.operands, found, strict=True))


def _replicated(op: Op, mesh: ProcessMesh) -> OpSharding:
    return next(combinations(op, mesh, [axis_strategies(op, ranks)[:1] for ranks in mesh.shape]))


def _refined(op: Op, strategy: OpSharding, wanted: Sequence[Sharding]) -> OpSharding:
    """Splits the op further along each mesh axis where it is replicated, if all users want that."""
    mesh = strategy.mesh
    arriving = [routes.arrival(sharding, mesh).placements for sharding in wanted]
    for axis, (first, *others) in enumerate(zip(*arriving, strict=True)):
        options = [[option] for option in by_axis(strategy)]
        is_agreed = first.is_shard() and all(other == first for other in others)
        if is_agreed and options[axis][0].result == REPLICATE:
            allowed = axis_strategies(op, mesh.shape[axis])
            options[axis] = [option for option in allowed if option.result == first]
            strategy = next(combinations(op, mesh, options), strategy)
    return strategy
