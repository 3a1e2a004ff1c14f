"""Symbolic shape analysis: reads a function's IR as `Op`s on `Tensor`s."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

from mlir import ir

from pir.contract.signature import KERNEL
from pir.errors import Error
from pir.graph.core import kernel_calls
from pir.graph.core.arguments import default_of, from_attribute
from pir.graph.core.custom_schemas import verify_custom_op
from pir.graph.core.evaluator import infer
from pir.graph.core.ops import CUSTOM, Op, OpDef, definition_of
from pir.graph.core.schema import Argument, bare_schema
from pir.graph.core.tensor import Dimension, Element, Tensor
from pir.ir import functions
from pir.ir.edges import BRANCHES, Edge, branch_edges, loop_edges
from pir.ir.locations import LocatedError, errors_at
from pir.symbolic import Size, Symbol, symbols_of

Axis: TypeAlias = tuple[ir.Value, int]


class Analysis:
    """Maps each value to a `Tensor`, or to a `Size` if it is an index.

    `run` goes through the function in order. Subclasses act on what it finds by overriding the
    `visit` methods.
    """

    def __init__(self) -> None:
        self.facts: dict[ir.Value, Any] = {}
        self.ops: dict[ir.Operation, Op] = {}
        self._decoded: dict[tuple[str, ir.Attribute], Any] = {}

    def __getitem__(self, value: ir.Value) -> Any:
        if (fact := self.facts.get(value)) is None:
            fact = self.facts[value] = self.unknown(value)
        return fact

    def run(self, function: ir.Operation) -> "Analysis":
        if KERNEL in function.attributes:  # it has left the graph already
            return self
        if len(function.regions[0].blocks) != 1:
            raise LocatedError(function.location, "expected structured control flow: one block")
        entry = functions.body(function)
        named: dict[str, Size] = {}
        for value, sizes in zip(entry.arguments, functions.argument_shapes(function), strict=True):
            if isinstance(value.type, ir.RankedTensorType):
                tensor = self.facts[value] = Tensor.opaque(value)
                tensor.shape = tuple(
                    s if isinstance(s, int) else named.setdefault(s, tensor.new_size(axis, s))
                    for axis, s in enumerate(sizes)
                )
        self.visit_block(entry)
        return self

    def visit_block(self, block: ir.Block) -> None:
        for view in list(block.operations):
            self.visit(view.operation)

    def visit(self, operation: ir.Operation) -> None:
        with errors_at(operation):
            if definition := definition_of(operation.name):
                self.visit_op(self.read(operation, definition))
            else:
                self.visit_other(operation)

    def visit_op(self, op: Op) -> None:
        assert op.operation is not None
        if not op.results:
            infer(op)
        self.ops[op.operation] = op
        self.bind(op.operation.results, op.results)

    def visit_other(self, operation: ir.Operation) -> None:
        """Visits an op that has no YAML entry, such as those of `scf` and `tensor`."""
        if operation.name.startswith(f"{CUSTOM}."):
            raise Error("is not defined; see pir.custom_op")
        if operation.name in BRANCHES:
            return self.visit_branch(operation)
        if operation.name == "scf.while":
            return self.visit_loop(operation)
        for block in functions.blocks_in(operation):
            self.visit_block(block)
        if operation.name in ("cinn.group", "cinn.fusion"):
            inner = [self[v] for v in functions.terminator(functions.body(operation)).operands]
            self.bind(operation.results, [_outside(fact) for fact in inner])
        elif operation.name == "func.call" and (kernel := kernel_calls.called_kernel(operation)):
            operands = [self[value] for value in operation.operands]
            self.bind(operation.results, kernel_calls.results_of(operation, kernel, operands))
        elif operation.name == "tensor.cast":
            self.bind(operation.results, [_outside(self[operation.operands[0]])])
        elif operation.name == "tensor.dim":
            source, axis = (self[value] for value in operation.operands)
            if isinstance(axis, int):
                self.facts[operation.result] = source.shape[source.axis(axis)]
        elif operation.name == "arith.constant" and isinstance(operation.result.type, ir.IndexType):
            self.facts[operation.result] = ir.IntegerAttr(operation.attributes["value"]).value

    def visit_branch(self, branch: ir.Operation) -> None:
        """A result keeps the sizes on which both branches agree."""
        for region in branch.regions:
            for block in region.blocks:
                self.visit_block(block)
        arriving = ([self[value] for value in edge.values] for edge in branch_edges(branch))
        for result, first, second in zip(branch.results, *arriving, strict=False):
            if isinstance(first, Tensor):
                sizes = zip(first.shape, second.shape, strict=True)
                self.arrive(result, [a if a == b else None for a, b in sizes])

    def visit_loop(self, loop: ir.Operation) -> None:
        """A carried tensor keeps those of its initial sizes that one trip provably preserves."""
        trial = _LoopTrial(self)
        trial.visit_loop(loop)
        self.go_round(loop, trial.varying)

    def go_round(self, loop: ir.Operation, varying: set[Axis]) -> set[Axis]:
        """Visits a loop once, assuming that only the `varying` axes change from trip to trip.

        Gives the axes that this visit shows to change.
        """
        edges = loop_edges(loop)
        for target, x in self._crossing(edges.entry):
            sizes = enumerate(x.shape)
            self.arrive(target, [None if (target, axis) in varying else s for axis, s in sizes])
        self.visit_block(functions.body(loop, 0))
        for edge in (edges.onward, edges.exit):
            for target, x in self._crossing(edge):
                self.arrive(target, [None if _is_from(s, loop) else s for s in x.shape])
        self.visit_block(functions.body(loop, 1))
        return {
            (target, axis)
            for target, x in self._crossing(edges.back)
            for axis, size in enumerate(x.shape)
            if size != self[target].shape[axis]
        }

    def arrive(self, value: ir.Value, shape: Sequence[Size | None]) -> None:
        """Records the fact for a region's argument or result.

        Each None in `shape` becomes a new symbol.
        """
        self.facts[value] = Tensor.arriving(value, shape)

    def _crossing(self, edge: Edge) -> list[tuple[ir.Value, Tensor]]:
        facts = zip(edge.targets, (self[value] for value in edge.values), strict=True)
        return [(target, fact) for target, fact in facts if isinstance(fact, Tensor)]

    def bind(self, values: Sequence[ir.Value], facts: Sequence[Any]) -> None:
        if len(values) != len(facts):
            raise Error(f"has {len(values)} results, expected {len(facts)}")
        for value, fact in zip(values, facts, strict=True):
            self.facts[value] = fact
            if isinstance(fact, Tensor):
                fact.value = value

    def op_of(self, operation: ir.Operation) -> Op:
        """The `Op`, with its results, for an operation that has been visited."""
        results = [self[value] for value in operation.results]
        if results and (op := getattr(results[0], "op", None)) and op.operation == operation:
            return op
        op = self.read_any(operation)
        op.results = results
        return op

    def read_any(self, operation: ir.Operation) -> Op:
        """Like `read`, for any operation.

        One without a YAML entry gets a single argument, `inputs`: the tensors that it or its
        regions use.
        """
        if definition := definition_of(operation.name):
            return self.read(operation, definition)
        used = map(self.__getitem__, functions.outer_operands(operation))
        inputs = tuple(fact for fact in used if isinstance(fact, Tensor))
        return Op(_foreign(operation.name), {"inputs": inputs}, operation)

    def unknown(self, value: ir.Value) -> Any:
        """The fact for a value that no visited op describes."""
        if isinstance(value.type, ir.IndexType):
            return Symbol(f"?{len(self.facts)}", None, origin=value).expr
        return Tensor.opaque(value) if isinstance(value.type, ir.ShapedType) else value

    def read(self, operation: ir.Operation, definition: OpDef) -> Op:
        """Decodes an operation's attributes and operands into an `Op`, which has no results yet."""
        schema, stored = definition.schema, operation.attributes
        if schema.dialect == CUSTOM:  # MLIR cannot verify an op that C++ does not know
            verify_custom_op(operation, schema)
        args: dict[str, Any] = {}
        for argument in schema.attributes:
            args[argument.name] = self._decode(argument, stored.get(argument.name))
        facts = [self[value] for value in operation.operands]
        if schema.has_single_operands and len(facts) == len(schema.operands):
            args.update(zip(schema.operand_names, facts, strict=True))
            return Op(definition, args, operation)
        counts = _operand_counts(operation, definition, len(facts))
        for argument, count in zip(schema.operands, counts, strict=True):
            mine, facts = facts[:count], facts[count:]
            if argument.kind == "sizes":
                args[argument.name] = _merge_sizes(args[argument.name], mine)
            elif argument.kind == "tensors":
                args[argument.name] = tuple(mine) if mine or not argument.optional else None
            else:
                args[argument.name] = mine[0] if mine else None
        return Op(definition, args, operation)

    def _decode(self, argument: Argument, attribute: ir.Attribute | None) -> Any:
        if attribute is None:
            return default_of(argument)
        key = argument.type, attribute
        if (value := self._decoded.get(key)) is None:
            value = self._decoded[key] = from_attribute(argument, attribute)
        return value


class _LoopTrial(Analysis):
    """Finds which sizes vary from trip to trip, in a loop and those inside it. It changes no IR.

    It first assumes that none does, and visits the loop again whenever that proves wrong.
    """

    def __init__(self, outer: Analysis) -> None:
        super().__init__()
        self.facts = dict(outer.facts)
        self.varying: set[Axis] = set()  # only grows, so nested loops do not multiply the rounds

    def visit_loop(self, loop: ir.Operation) -> None:
        dynamic = {
            (target, axis)
            for target, x in self._crossing(loop_edges(loop).entry)
            for axis in range(x.rank)
            if target.type.is_dynamic_dim(axis)
        }
        while True:
            try:
                changed = self.go_round(loop, self.varying)
            except Error:  # perhaps in a branch that the initial sizes never reach
                if (changed := dynamic) <= self.varying:
                    raise
            if changed <= self.varying:
                return
            self.varying |= changed


class LocalAnalysis(Analysis):
    """Sees only an op's operand types, and operands that are constants, as a verifier must."""

    def unknown(self, value: ir.Value) -> Any:
        if isinstance(value, ir.OpResult):
            producer = value.owner.operation
            definition = definition_of(producer.name)
            if definition and not len(producer.operands) and not definition.schema.operands:
                op = self.read(producer, definition)
                self.visit_op(op)
                return self.facts[value]
        return super().unknown(value)


@cache
def _foreign(name: str) -> OpDef:
    return OpDef(bare_schema(name, [Argument("inputs", "Tensor[]")], [Argument("out", "Tensor[]")]))


def _is_from(size: Size, region_op: ir.Operation) -> bool:
    """Whether the size depends on a value that is defined inside the op's regions."""
    for symbol in symbols_of(size):
        origin: Any = symbol.origin
        value: Any = origin.tensor.value if isinstance(origin, Dimension | Element) else origin
        owner = value.owner.owner if isinstance(value, ir.BlockArgument) else value.owner
        while owner is not None and owner.operation != region_op:
            owner = owner.operation.parent
        if owner is not None:
            return True
    return False


def _outside(fact: Any) -> Any:
    """A copy of a fact, for a value that has the same contents, such as a fusion's result."""
    return Tensor(fact.shape, fact.dtype, fact.data) if isinstance(fact, Tensor) else fact


def _operand_counts(operation: ir.Operation, definition: OpDef, total: int) -> list[int]:
    operands = definition.schema.operands
    if definition.schema.has_segments:
        return list(ir.DenseI32ArrayAttr(operation.attributes["operandSegmentSizes"]))
    spare = total - len(operands) + 1
    return [spare if a.optional or a.kind in ("tensors", "sizes") else 1 for a in operands]


def _merge_sizes(static: Sequence[int], dynamic: list[Size]) -> tuple[Size, ...]:
    marker = ir.ShapedType.get_dynamic_size()
    if list(static).count(marker) != len(dynamic):
        raise Error("has a list of sizes that does not match its operands")
    return tuple(dynamic.pop(0) if size == marker else size for size in static)
