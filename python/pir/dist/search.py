"""Searches for the shardings that take the least time, under a limit on the bytes of weights.

Each op takes one of the strategies that its rule allows, and each weight a placement. An op costs
its work on one rank, and an operand that is placed otherwise costs its reshard. The axes of the
mesh are settled in turn, which keeps each integer program linear in the size of the model.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mlir import ir

from pir.dist.costs import CostModel
from pir.dist.solver import Problem
from pir.errors import Error
from pir.graph.core.ops import dist
from pir.graph.core.tensor import Tensor
from pir.graph.dist.graph import Graph, GraphOp
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.ops import ANNOTATIONS, annotate
from pir.graph.dist.placements import REPLICATE, OpSharding, Placement, Shard, Sharding
from pir.graph.dist.strategies import AxisStrategy, axis_strategies, can_combine

_MICROSECONDS = 1e6  # the solver's tolerances suit costs near 1


@dataclass(eq=False)
class _Choice:
    """The strategy of a node, or of an input."""

    node: GraphOp | None
    operands: Sequence[Tensor]
    results: Sequence[Tensor]
    taken: list[AxisStrategy] = field(default_factory=list)  # along the axes that are settled

    @property
    def is_weight(self) -> bool:
        return self.node is not None and self.node.is_parameter


class Search:
    def __init__(self, graph: Graph, mesh: ProcessMesh, costs: CostModel) -> None:
        if graph.meshes() - {mesh}:
            raise Error(f"cannot plan on {mesh}: the program is annotated on another mesh")
        self.graph, self.mesh, self.costs = graph, mesh, costs
        self.choices = [_Choice(None, [], [x]) for x in graph.arguments]
        self.choices += [_Choice(node, node.operands, node.results) for node in graph.nodes]
        self.weights = [choice for choice in self.choices if choice.is_weight]
        self.producers = {x: choice for choice in self.choices for x in choice.results}
        self.least_bytes_of_weights = sum(
            min(self._least_bytes(weight, option) for option in self._options(weight))
            for weight in self.weights
        )

    def run(self, budget: float, timeout: float) -> bool:
        """Whether any plan keeps a rank's weights within the budget."""
        return all(self._settle_next_axis(budget, timeout) for _ in self.mesh.shape)

    def bytes_of_weights(self) -> int:
        tensors = (weight.results[0] for weight in self.weights)
        return sum(self.costs.bytes(x, self._produced(x)) for x in tensors)

    def annotate(self) -> None:
        """Says as much in the IR as makes propagation find this plan again."""
        copies: dict[tuple[Tensor, Sharding], ir.Value] = {}

        def copy(x: Tensor, wanted: Sharding) -> ir.Value:
            if (x, wanted) not in copies:
                if wanted != (produced := self._produced(x)):
                    made = annotate(dist.reshard, copy(x, produced), wanted)
                elif self._is_implied(x):
                    made = x.value
                else:
                    made = annotate(dist.shard_tensor, x.value, wanted)
                copies[x, wanted] = made
            return copies[x, wanted]

        for choice in self.choices:
            if (node := choice.node) and node.primitive:
                with ir.InsertionPoint(node.operation), node.operation.location:
                    for position, x in enumerate(node.operands):
                        node.set_operand(position, copy(x, self._wanted(choice, position)))

    def _settle_next_axis(self, budget: float, timeout: float) -> bool:
        problem = Problem()
        variables: dict[_Choice, dict[AxisStrategy, int]] = {}
        for choice in self.choices:
            options = self._options(choice)
            costs = [self._seconds(choice, option) * _MICROSECONDS for option in options]
            variables[choice] = dict(zip(options, problem.choice(costs), strict=True))
            for position, x in enumerate(choice.operands):
                produced, wanted = defaultdict(list), defaultdict(list)
                for option, variable in variables[self.producers[x]].items():
                    produced[self._produced(x, option)].append(variable)
                for option, variable in variables[choice].items():
                    wanted[self._wanted(choice, position, option)].append(variable)
                self._link(problem, x, produced, wanted)
        if budget < math.inf:
            held = {
                variable: self._least_bytes(weight, option)
                for weight in self.weights
                for option, variable in variables[weight].items()
            }
            problem.limit(held, budget)
        if (answer := problem.solve(timeout)) is None:
            return False
        for choice, index in zip(self.choices, answer, strict=True):
            choice.taken.append(list(variables[choice])[index])
        return True

    def _options(self, choice: _Choice) -> list[AxisStrategy]:
        """Along the next axis of the mesh."""
        node, axis = choice.node, len(choice.taken)
        if node and node.primitive:
            options = axis_strategies(node.primitive, self.mesh.shape[axis])
        elif choice.is_weight and all(u.primitive for u in self.graph.users[choice.results[0]]):
            placements = REPLICATE, *map(Shard, range(choice.results[0].rank))
            options = [AxisStrategy((), placement) for placement in placements]
        else:
            stated = self._stated(choice)
            placement = stated.placements[axis] if stated else REPLICATE
            options = [AxisStrategy((placement,) * len(choice.operands), placement)]
        return [option for option in options if can_combine([*choice.taken, option])]

    def _stated(self, choice: _Choice) -> Sharding | None:
        """The sharding that the program already gives an input, a weight or an annotation."""
        if choice.node is None:
            return self.graph.sharding_of(choice.results[0])
        if not choice.is_weight:
            return self.graph.annotation(choice.node)
        first, *others = map(self.graph.annotation, self.graph.users[choice.results[0]])
        return first.reduced if first and all(other == first for other in others) else None

    def _seconds(self, choice: _Choice, option: AxisStrategy) -> float:
        results = tuple(self._produced(x, option) for x in choice.results)
        if choice.is_weight:
            return self.costs.seconds_to_access(choice.results[0], results[0])
        if choice.node is None or (op := choice.node.primitive) is None:
            return 0
        operands = tuple(self._wanted(choice, i, option) for i in range(len(choice.operands)))
        return self.costs.seconds_to_compute(op, OpSharding(self.mesh, operands, results))

    def _link(
        self,
        problem: Problem,
        x: Tensor,
        produced: Mapping[Sharding, list[int]],
        wanted: Mapping[Sharding, list[int]],
    ) -> None:
        """Prices the reshard between each sharding that x may have, and each that a user wants."""
        users = self.graph.users[x]
        is_annotated = any(user.is_a(*ANNOTATIONS) for user in users)
        costs = {}
        for source, target in itertools.product(produced, wanted):
            # As in propagation, a reduction only waits along a chain of sole users.
            is_kept = target.partial_status.items() <= source.partial_status.items()
            if not target.partial_status or (is_kept and len(users) == 1) or is_annotated:
                seconds = self.costs.seconds_to_reshard(x, source, target)
                costs[source, target] = seconds * _MICROSECONDS
        if any(costs.values()) or len(costs) < len(produced) * len(wanted):
            problem.link(produced, wanted, costs, shared_by=x if len(users) > 1 else None)

    def _produced(self, x: Tensor, *option: AxisStrategy) -> Sharding:
        """The sharding of x so far or, given an option for the next axis, with that."""
        return self._sharding(x, [each.result for each in (*self.producers[x].taken, *option)])

    def _wanted(self, choice: _Choice, position: int, *option: AxisStrategy) -> Sharding:
        """The same, as a user wants an operand."""
        placements = [each.operands[position] for each in (*choice.taken, *option)]
        return self._sharding(choice.operands[position], placements)

    def _sharding(self, x: Tensor, placements: Sequence[Placement]) -> Sharding:
        """The axes that are not settled yet replicate."""
        rest = [REPLICATE] * (self.mesh.ndim - len(placements))
        return Sharding(self.mesh, x.rank, (*placements, *rest))

    def _least_bytes(self, weight: _Choice, option: AxisStrategy) -> int:
        """Of a rank's block, if the remaining axes of the mesh split it as far as they can."""
        (x,) = weight.results
        sharding = self._produced(x, option)
        for axis in range(len(weight.taken) + 1, self.mesh.ndim):
            free = (Shard(dim) for dim in range(x.rank) if dim not in sharding.splits)
            candidates = [sharding, *(sharding.placed(axis, each) for each in free)]
            sharding = min(candidates, key=lambda each: self.costs.bytes(x, each))
        return self.costs.bytes(x, sharding)

    def _is_implied(self, x: Tensor) -> bool:
        """Whether its sharding follows from those of its op's operands."""
        producer = self.producers[x]
        if producer.node is None or producer.is_weight:
            return False
        return all(
            each.result == REPLICATE or set(each.operands) - {REPLICATE} for each in producer.taken
        )
