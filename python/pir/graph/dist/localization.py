"""Rewrites a function on distributed tensors as the one that each rank runs on its blocks."""

from collections import ChainMap
from collections.abc import Sequence

from mlir import ir

from pir.contract.weights import MESH
from pir.errors import Error, check
from pir.graph.core.dead_code import erase_dead_ops
from pir.graph.core.ops import as_list, cinn, dist
from pir.graph.core.tensor import Tensor
from pir.graph.dist import weights
from pir.graph.dist.attributes import RANKS, sharing_a_codec
from pir.graph.dist.blocks import local_shape
from pir.graph.dist.builder import LocalBuilder
from pir.graph.dist.factors import RULES, LocalOp
from pir.graph.dist.graph import Graph, GraphOp, is_sharded, replace_operands
from pir.graph.dist.ops import ANNOTATIONS
from pir.graph.dist.placements import OpSharding
from pir.graph.dist.stages import Schedule, Stage
from pir.graph.pd.common import filled
from pir.ir import dtypes, functions
from pir.ir.attributes import integer
from pir.ir.locations import errors_at
from pir.ir.passes import function_pass
from pir.ir.scalar import create
from pir.symbolic import Expr


@function_pass
@sharing_a_codec()
def dist_localize(function: ir.Operation) -> None:
    """Gives each tensor its `local_type`. The ops of a sub-mesh go into an `scf.if`."""
    if is_sharded(function):
        _Localization(Graph(function)).run()


class _Localization:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.schedule = graph, Schedule(graph)
        self.builder = LocalBuilder(graph.entry, graph.codec)
        self.blocks: ChainMap[Tensor, Tensor] = ChainMap()  # a branch has a scope of its own
        self.kept: set[GraphOp] = set()  # as they are, but for their operands
        self.strategies = {node: self._checked_strategy(node) for node in graph.nodes}

    def _checked_strategy(self, node: GraphOp) -> OpSharding | None:
        graph, strategy = self.graph, self.graph.stated_strategy(node)
        with errors_at(node.operation):
            check(not node.is_a(*ANNOTATIONS), "is left; run dist-expand-reshards first")
            check(not node.is_of("pd"), "is not a primitive; run dist-propagate first")
            if node is graph.terminator or node.is_a(dist.dtensor_to_local):
                return None
            wanted = strategy.operands if strategy else [None] * len(node.operands)
            for x, sharding in zip(node.operands, wanted, strict=True):
                current = graph.sharding_of(x)
                is_whole = current is None and sharding and sharding.is_replicated
                fits = current == sharding or is_whole
                check(fits, "has a wrongly sharded operand; run dist-insert-reshards first")
        return strategy

    def run(self) -> None:
        graph, function = self.graph, self.graph.function
        self._localize_arguments()
        end = graph.terminator.operation
        with self.builder.building(), ir.InsertionPoint(end):
            for stage in self.schedule.stages:
                if stage.mesh is not None:
                    self._emit_branch(stage)
                else:
                    for node in stage.nodes:
                        self._emit(node)
        for node in reversed(graph.nodes):
            if node not in self.kept and not node.is_parameter:
                node.operation.erase()
        erase_dead_ops(graph.entry)
        functions.update_type(function)
        function.attributes[RANKS] = integer(self.schedule.ranks)

    def _localize_arguments(self) -> None:
        function = self.graph.function
        notes, names = functions.annotations(function, "arg"), functions.names(function, "arg")
        for x in self.graph.arguments:
            assert x.value is not None
            sharding, position = self.graph.sharding_of(x), x.value.arg_number
            if sharding and any(isinstance(x.shape[dim], Expr) for dim in sharding.splits):
                problem = "is given block by block, so the sizes that are split must be fixed"
                raise Error(f"input '{names[position]}' {problem}")
            block = self.blocks[x] = Tensor(local_shape(x.shape, sharding), x.dtype, value=x.value)
            if sharding:
                x.value.set_type(block.type)
                notes[position][functions.SHAPE] = functions.shape_attribute(block.shape)
        functions.annotate(function, "arg", notes)

    def _emit_branch(self, stage: Stage) -> None:
        """Ranks outside the mesh get zeros in place of what later stages use."""
        assert stage.mesh is not None
        inside, self.blocks = set(stage.nodes), self.blocks.new_child()
        results = (x for node in stage.nodes for x in node.results)
        leaving = [x for x in results if not inside.issuperset(self.graph.users[x])]
        member = weights.is_member(self.graph.codec, stage.mesh)
        condition = create("tensor.extract", dtypes.bool_.type, [member.value])
        notes = {MESH: self.graph.codec.attribute(stage.mesh)}
        types = [x.type for x in leaving]
        branch = ir.Operation.create("scf.if", types, [condition], notes, regions=2)
        with ir.InsertionPoint(branch.regions[0].blocks.append()):
            for node in stage.nodes:
                self._emit(node)
            self._yield(blocks := [self.blocks[x] for x in leaving])
        with ir.InsertionPoint(branch.regions[1].blocks.append()):
            self._yield([filled(block.shape, 0, block.dtype) for block in blocks])
        self.blocks = self.blocks.parents
        for x, block, value in zip(leaving, blocks, branch.results, strict=True):
            value.set_type(block.type)
            self.blocks[x] = Tensor(block.shape, block.dtype, value=value)

    def _yield(self, blocks: Sequence[Tensor]) -> None:
        ir.Operation.create("scf.yield", [], list(map(self.builder.value, blocks)))

    def _emit(self, root: GraphOp) -> None:
        """Builds a node on blocks, after any operands that each stage recomputes for itself."""
        pending = [root]
        while pending:
            node = pending[-1]
            if missing := [self.graph.producers[x] for x in node.operands if x not in self.blocks]:
                pending += missing
            elif pending.pop() is root or node.results[0] not in self.blocks:
                with errors_at(node.operation), node.operation.location:
                    self.blocks.update(zip(node.results, self._blocks_of(node), strict=True))

    def _blocks_of(self, node: GraphOp) -> list[Tensor]:
        op, operands = node.op, [self.blocks[x] for x in node.operands]
        if op is None:
            return node.results if node in self.schedule.rematerialized else self._keep(node)
        if node.reads_sizes:
            self._redirect_sizes(node.operands)
        if node.is_a(dist.dtensor_to_local, dist.dtensor_from_local):
            return operands
        if node.is_a(cinn.read_size) or (node.results and node.results[0].data is not None):
            return [Tensor(x.shape, x.dtype, x.data) for x in node.results]
        strategy = self.strategies[node]
        if strategy is None or op.definition not in RULES:
            return as_list(op.on(operands))
        return [RULES[op.definition].localize(op, LocalOp(self.builder, op, strategy, operands))]

    def _redirect_sizes(self, tensors: Sequence[Tensor]) -> None:
        """Points unsplit tensors at their new values, so that later sizes are read from those."""
        for x in tensors:
            x.value = self.builder.value(self.blocks[x])

    def _keep(self, node: GraphOp) -> list[Tensor]:
        """Moves an op that is no primitive to the end, and gives it the new operands."""
        operation, values = node.operation, {}
        for value in functions.outer_operands(operation):
            if isinstance(value, ir.OpResult):
                if isinstance(fact := self.graph.analysis[value], Tensor):
                    values[value] = self.builder.value(self.blocks[fact])
                elif isinstance(fact, Expr | int):
                    values[value] = self.builder.value(fact)
        replace_operands(operation, values)
        if node is not self.graph.terminator:
            self._redirect_sizes(node.operands)
            operation.move_before(self.graph.terminator.operation)
        self.kept.add(node)
        return node.results
