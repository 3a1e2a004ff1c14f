"""A function as the sharding passes see it. An op with regions is one node, and is not split."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from pir.errors import Error, check
from pir.graph.core.analysis import Analysis
from pir.graph.core.ops import Op, OpDef, cinn, dist
from pir.graph.core.tensor import Tensor
from pir.graph.dist.attributes import LOCAL, OP_DIST_ATTR, RANKS, current_codec
from pir.graph.dist.mesh import ProcessMesh
from pir.graph.dist.ops import ANNOTATIONS
from pir.graph.dist.placements import OpSharding, Sharding
from pir.graph.dist.strategies import axis_strategies, by_axis
from pir.ir import functions
from pir.ir.locations import errors_at


@dataclass(eq=False)
class GraphOp:
    operation: ir.Operation
    op: Op | None  # None for an op that has no YAML entry
    operands: list[Tensor]  # with those that its regions read
    results: list[Tensor]

    def is_a(self, *definitions: OpDef) -> bool:
        return self.op is not None and self.op.definition in definitions

    def is_of(self, dialect: str) -> bool:
        return self.op is not None and self.op.definition.schema.dialect == dialect

    @property
    def is_parameter(self) -> bool:
        return self.op is None and self.operation.name == "pd.parameter"

    @property
    def primitive(self) -> Op | None:
        """The op, if it computes tensors on a mesh. The others run on every rank alike."""
        return self.op if self.is_of("cinn") and any(x.data is None for x in self.results) else None

    @property
    def reads_sizes(self) -> bool:
        """Whether the host takes elements of its operands as sizes."""
        is_on_host = self.is_of("cinn") and not self.primitive
        return is_on_host and any(x.data is None for x in self.operands)

    def set_operand(self, position: int, value: ir.Value) -> None:
        """Changes the operation, but not this node. `position` counts only tensor operands."""
        if self.operation.regions:
            replace_operands(self.operation, {self.operands[position].value: value})
        else:
            self.operation.operands[self._operand_numbers[position]] = value

    @cached_property
    def _operand_numbers(self) -> list[int]:
        types = (value.type for value in self.operation.operands)
        return [number for number, type in enumerate(types) if isinstance(type, ir.ShapedType)]


class Graph:
    def __init__(self, function: ir.Operation) -> None:
        self.function, self.codec = function, current_codec()
        self.analysis = Analysis().run(function)
        self.entry = functions.body(function)
        self.arguments = self._tensors(self.entry.arguments)
        self.nodes: list[GraphOp] = []
        self.producers: dict[Tensor, GraphOp] = {}
        self.users: dict[Tensor, list[GraphOp]] = defaultdict(list)
        for view in self.entry.operations:
            with errors_at(view.operation):
                self._add(view.operation)
        self.terminator = self.nodes[-1]

    def _add(self, operation: ir.Operation) -> None:
        op, results = self.analysis.ops.get(operation), self._tensors(operation.results)
        operands = op.tensors if op else self._read_by(operation)
        if op is None and any(self.sharding_of(x) for x in results):
            raise Error("cannot give a distributed tensor; use dist.shard_tensor on its result")
        self.nodes.append(node := GraphOp(operation, op, operands, results))
        self.producers.update(dict.fromkeys(results, node))
        for x in dict.fromkeys(operands):
            self.users[x].append(node)

    def _read_by(self, operation: ir.Operation) -> list[Tensor]:
        if self.is_size(operation):
            return []
        if not operation.regions:
            return self._tensors(operation.operands)
        inside = functions.nested_operations(operation)
        check(not any(map(_is_dist, inside)), "holds a dist op; shard tensors outside of it")
        return self._tensors(functions.outer_operands(operation))

    def _tensors(self, values: list[ir.Value]) -> list[Tensor]:
        return [fact for value in values if isinstance(fact := self.analysis[value], Tensor)]

    def is_size(self, operation: ir.Operation) -> bool:
        """Whether the op gives a size that the analysis knows without it."""
        if operation.name == "tensor.dim":
            return isinstance(self.analysis[operation.operands[1]], int)
        return operation.name == cinn.generate_shape.schema.full_name

    def sharding_of(self, x: Tensor) -> Sharding | None:
        """The sharding in x's type. None if every rank has all of x."""
        assert x.value is not None
        return self.codec.of_type(x.value.type)

    def annotation(self, node: GraphOp) -> Sharding | None:
        """The sharding that a `dist` op gives its result."""
        if node.op is None or not node.is_a(*ANNOTATIONS, dist.dtensor_from_local):
            return None
        return self.codec.sharding(node.op.dist_attr)

    def stated_strategy(self, node: GraphOp) -> OpSharding | None:
        """Its `op_dist_attr`, which may have been written by hand, and so is checked."""
        with errors_at(node.operation):
            if (strategy := self.codec.of_operation(node.operation)) is not None:
                _check_strategy(node, strategy)
            return strategy

    def local_results(self) -> list[bool]:
        """For each operand of the terminator, whether the function returns only a block of it."""
        values = self.terminator.operation.operands
        pairs = zip(values, functions.annotations(self.function, "res"), strict=True)
        return [LOCAL in notes for v, notes in pairs if isinstance(self.analysis[v], Tensor)]

    def meshes(self) -> set[ProcessMesh]:
        found = {s.mesh for s in map(self.sharding_of, self.arguments) if s}
        for node in self.nodes:
            if strategy := self.codec.of_operation(node.operation):
                found.add(strategy.mesh)
        for op in (node.op for node in self.nodes if node.op):
            for argument in op.definition.schema.attributes:
                if argument.kind == "mesh":
                    found.add(self.codec.mesh(op.args[argument.name]))
                elif argument.kind == "sharding":
                    found.add(self.codec.sharding(op.args[argument.name]).mesh)
        return found

    def ranks(self) -> int:
        """How many processes run the function."""
        return 1 + max((int(mesh.mesh.max()) for mesh in self.meshes()), default=0)


def _check_strategy(node: GraphOp, strategy: OpSharding) -> None:
    if (op := node.primitive) is None:
        raise Error(f"cannot have an {OP_DIST_ATTR}; only primitives on tensors do")
    for shardings, tensors in (strategy.operands, node.operands), (strategy.results, node.results):
        fits = [each.rank for each in shardings] == [x.rank for x in tensors]
        check(fits, f"has an {OP_DIST_ATTR} that does not fit its operands and results")
    taken = zip(by_axis(strategy), strategy.mesh.shape, strict=True)
    is_allowed = all(each in axis_strategies(op, ranks) for each, ranks in taken)
    results_agree = len({each.placements for each in strategy.results}) == 1
    if not (is_allowed and results_agree):
        raise Error(f"has an {OP_DIST_ATTR} that its sharding rule does not allow")


def is_sharded(function: ir.Operation) -> bool:
    """Whether the sharding passes have anything to do. After `dist-localize` they have not."""
    operations, codec = functions.nested_operations(function), current_codec()
    has_blocks = any(map(codec.of_type, functions.body(function).arguments.types))
    if RANKS not in function.attributes:
        return has_blocks or any(map(_is_dist, operations))
    is_annotated = has_blocks or any("dist_attr" in op.attributes for op in operations)
    check(not is_annotated, "cannot shard a function that is already that of one rank")
    return False


def replace_operands(root: ir.Operation, values: Mapping[ir.Value, ir.Value]) -> None:
    """Replaces uses of the given values, in an op and in its regions."""
    for operation in functions.nested_operations(root):
        for position, operand in enumerate(operation.operands):
            if operand in values:
                operation.operands[position] = values[operand]


def _is_dist(operation: ir.Operation) -> bool:
    return operation.name.startswith("dist.") or OP_DIST_ATTR in operation.attributes
