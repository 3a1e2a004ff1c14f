"""Puts a `dist.reshard` wherever a tensor is not sharded as its user needs it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mlir import ir

from pir.graph.core.ops import dist
from pir.graph.core.tensor import Tensor
from pir.graph.dist import routes
from pir.graph.dist.attributes import sharing_a_codec
from pir.graph.dist.estimates import assumed_shape
from pir.graph.dist.graph import Graph, GraphOp, is_sharded
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.ops import ANNOTATIONS, annotate
from pir.graph.dist.placements import Sharding
from pir.graph.dist.weights import is_whole_weight
from pir.ir import functions
from pir.ir.passes import function_pass


@function_pass
@sharing_a_codec()
def dist_insert_reshards(function: ir.Operation) -> None:
    """Reshards each operand as its op's `op_dist_attr` asks. Other ops get whole tensors."""
    if is_sharded(function):
        _Insertion(Graph(function)).run()


class _Need(NamedTuple):
    position: int  # among the node's operands
    sharding: Sharding
    is_plain: bool = False  # whether the op takes a replicated tensor's block, without an encoding


class _Insertion:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.codec, self.ranks = graph, graph.codec, graph.ranks()
        self.everyone = ProcessMesh(range(self.ranks), ["all"])
        self.wanted: dict[Tensor, dict[Sharding, None]] = defaultdict(dict)  # ordered sets
        self.copies: dict[tuple[Tensor, Sharding | None], ir.Value] = {}

    def run(self) -> None:
        needs = [(node, need) for node in self.graph.nodes for need in self._needs(node)]
        for node, need in needs:
            self.wanted[node.operands[need.position]][need.sharding] = None
        for node, need in needs:
            x = node.operands[need.position]
            with ir.InsertionPoint(node.operation), node.operation.location:
                value = (self._plain if need.is_plain else self._copy)(x, need.sharding)
            node.set_operand(need.position, value)
        functions.update_type(self.graph.function)

    def _needs(self, node: GraphOp) -> Iterator[_Need]:
        if node.is_a(*ANNOTATIONS):
            return
        if node.op and node.is_a(dist.dtensor_to_local):
            yield _Need(0, self.codec.sharding(node.op.dist_attr))
        elif strategy := self.graph.stated_strategy(node):
            for position, (x, sharding) in enumerate(
                zip(node.operands, strategy.operands, strict=True)
            ):
                if x.data is None or not sharding.is_replicated:  # each rank makes its constants
                    yield _Need(position, sharding)
        else:
            is_local = self.graph.local_results() if node is self.graph.terminator else []
            for position, x in enumerate(node.operands):
                if (current := self.graph.sharding_of(x)) and not (is_local and is_local[position]):
                    mesh = current.mesh if current.mesh.size == self.ranks else self.everyone
                    yield _Need(position, Sharding.replicated(mesh, x.rank), is_plain=True)

    def _plain(self, x: Tensor, whole: Sharding) -> ir.Value:
        """x replicated, in a type without an encoding.

        All users share one, so its sizes stay equal.
        """
        if (x, None) not in self.copies:
            copy = self._copy(x, whole)
            self.copies[x, None] = annotate(dist.dtensor_to_local, copy, whole)
        return self.copies[x, None]

    def _copy(self, x: Tensor, wanted: Sharding) -> ir.Value:
        current = self.graph.sharding_of(x)
        if current == wanted:
            return x.value
        if (x, wanted) not in self.copies:
            if current is None:
                made = annotate(dist.shard_tensor, x.value, wanted, wanted)
            elif (weight := self._weight_to_cut_again(x, current, wanted)) is not None:
                made = annotate(dist.shard_tensor, weight.value, wanted, wanted)
            else:
                source = self._copy(x, self._best_source(x, current, wanted))
                made = annotate(dist.reshard, source, wanted, wanted)
            self.copies[x, wanted] = made
        return self.copies[x, wanted]

    def _best_source(self, x: Tensor, current: Sharding, wanted: Sharding) -> Sharding:
        """The sharding of x from which `wanted` is cheapest to reach.

        The least split copies are made first, since the others can be cut from them.
        """
        ordered = sorted(
            self.wanted[x], key=lambda each: (each.mesh != current.mesh, len(each.splits))
        )
        candidates = [current, *ordered[: ordered.index(wanted)]]
        return min(candidates, key=lambda each: routes.cost(assumed_shape(x.shape), each, wanted))

    def _weight_to_cut_again(self, x: Tensor, current: Sharding, wanted: Sharding) -> Tensor | None:
        """The whole weight behind x, if its wanted block needs no communication.

        Cutting that block from the weight itself makes it a weight too, which can then be packed.
        """
        annotation = x.made_by(*ANNOTATIONS)
        if annotation is None or not is_whole_weight(annotation.x.value):
            return None
        is_at_hand = not routes.cost(x.static_shape, current, wanted)
        return annotation.x if is_at_hand and not current.partial_status else None
