"""From a Paddle program to a `pd` function, by the ops' schemas."""

from collections import ChainMap, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from mlir import ir

import pir.formats.paddle.gradient_converters
import pir.graph.passes  # noqa: F401 (these register what they define)
from pir.errors import Error, check
from pir.formats.paddle import control_flow, mutation, stacks
from pir.formats.paddle.arguments import (
    Intermediate,
    definition_for,
    grouped_results,
    read_arguments,
)
from pir.formats.paddle.converters import CONVERTERS
from pir.formats.paddle.graph import ABSENT, Block, FileOp, errors_in, refuse_unsupported
from pir.formats.paddle.tensor_types import check_limits, mlir_type, type_of
from pir.graph.core.analysis import Analysis
from pir.graph.core.dead_code import erase_dead_ops
from pir.graph.core.evaluator import Evaluator
from pir.graph.core.ops import as_list
from pir.graph.core.rewriting import Rewriter
from pir.graph.core.schema import GRAD
from pir.graph.core.tensor import Tensor
from pir.graph.pd.builder import MixedBuilder, PdBuilder
from pir.ir import functions
from pir.ir.scalar import create

_STRUCTURE = ("data", "fetch", "builtin.parameter", "if", "while", "cf.yield")


def prepare(top: Block) -> None:
    """Checks a program as a whole, and resolves what it mutates. Do this once, before importing."""
    refuse_unsupported(node.name for node in top.walk() if not _is_supported(node))
    stacks.thread_stacks(top)
    mutation.merge_aliases(top)
    mutation.refuse_state(top)


def import_program(top: Block, filename: str, inference: Evaluator) -> ir.Module:
    """Builds the module. `inference` runs the shape rules.

    The line in an op's location is its position among the file's ops.
    """
    with ir.Location.file(filename, 0, 0):
        module, main = _Importer(top, filename).module(inference)
        if any(op.name.startswith("scf.") for op in functions.nested_operations(main)):
            # A sweep that rewrites nothing gives types the sizes that control flow preserves.
            Rewriter(PdBuilder(None), lambda op: None).run(main)
    return module


def _is_supported(node: FileOp) -> bool:
    name = node.name
    return bool(node.build or name in _STRUCTURE or name in CONVERTERS or definition_for(name))


class _Input(NamedTuple):
    name: str
    column: int
    id: int
    type: ir.Type


class _Importer:
    def __init__(self, top: Block, filename: str) -> None:
        self.top, self.filename = top, filename
        self.used = {id for node in top.walk() for id in node.operands}
        self.values: ChainMap[int, Any] = ChainMap()  # a tensor, a tuple of them, or an array
        self.weight_names: dict[int, str] = {}
        self.settled: dict[int, control_flow.Settled] = defaultdict(dict)
        self.outputs: dict[int, tuple[str, Tensor]] = {}

    def module(self, inference: Evaluator) -> tuple[ir.Module, ir.Operation]:
        inputs = self.inputs()
        module, main = functions.create_main({each.name: each.type for each in inputs})
        entry, analysis = functions.body(main), Analysis().run(main)
        for each, argument in zip(inputs, entry.arguments, strict=True):
            self.values[each.id] = analysis[argument]
        builder = MixedBuilder(entry, inference=inference)
        with ir.InsertionPoint(entry), builder.building():
            self.nodes([node for node in self.top.nodes if node.name != "data"])
            check(self.outputs, "has no outputs: there is no fetch op")
            outputs = [output for _, output in sorted(self.outputs.items())]
            ir.Operation.create("func.return", [], [builder.value(x) for _, x in outputs])
        functions.update_type(main)
        functions.set_names(main, "res", [name for name, _ in outputs])
        erase_dead_ops(entry)
        return module, main

    def inputs(self) -> list[_Input]:
        inputs = {}
        for position, node in enumerate(self.top.named("data")):
            with errors_in(node):
                name = node.attribute("name", str)
                check(name not in inputs, f"is the second input called '{name}'")
                check(len(node.results) == 1, "must have one result")
                column = node.attribute("col", int) if "col" in node.attributes else position
                (result,) = node.results
                inputs[name] = _Input(name, column, result.id, mlir_type(result.type))
        return sorted(inputs.values(), key=lambda each: each.column)

    def nodes(self, nodes: Sequence[FileOp]) -> None:
        for node in nodes:
            with errors_in(node), self.location(node):
                try:
                    results = self.node(node, self.operands(node))
                except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as e:
                    # Rules check what Paddle could write. A damaged file can hold anything.
                    raise Error("has impossible operands or attributes") from e
                for result, new in zip(node.results, results, strict=False):
                    if result.id != ABSENT and new is not None:
                        self.values[result.id] = new

    def operands(self, node: FileOp) -> list[Any]:
        return [None if id == ABSENT else self.operand(node, id) for id in node.operands]

    def operand(self, node: FileOp, id: int) -> Any:
        if (found := self.values.get(id)) is None:
            raise Error(f"uses the value {id}, which is not defined before it")
        may_take_intermediates = node.name.endswith((GRAD, stacks.PUSH, "builtin.split"))
        if isinstance(found, Intermediate) and not may_take_intermediates:
            raise Error(f"uses the value {id}, a result of {found.node} that only training needs")
        return found

    def location(self, node: FileOp) -> ir.Location:
        """A location named "<layer>/<name>", after the op's weight, or its type and position."""
        layer = node.layer.strip("/")
        weights = (self.weight_names[id] for id in node.operands if id in self.weight_names)
        own = next(weights, "").rsplit(".", 1)[0] or f"{node.name.split('.')[-1]}_{node.ordinal}"
        place = ir.Location.file(self.filename, node.ordinal, 1)
        return ir.Location.name(f"{layer}/{own}" if layer else own, place)

    def node(self, node: FileOp, operands: list[Any]) -> Sequence[Any]:
        if node.build:
            return node.build(*operands)
        is_top_level = len(self.values.maps) == 1
        match node.name:
            case "fetch" if is_top_level:
                return self.fetch(node, *operands)
            case "builtin.parameter" if is_top_level:
                return self.parameter(node)
            case "if":
                return self.branch(node, *operands)
            case "while":
                return self.loop(node, *operands)
        check(node.name not in _STRUCTURE, "is out of place")
        if node.name in CONVERTERS:
            return CONVERTERS[node.name](node, *operands)
        return _apply(node, operands)

    def fetch(self, node: FileOp, x: Any) -> list[Tensor]:
        column = node.attribute("col", int)
        check(isinstance(x, Tensor), "can only output a tensor")
        check(column not in self.outputs, f"is the second output numbered {column}")
        self.outputs[column] = node.attribute("name", str), x
        return [x]

    def parameter(self, node: FileOp) -> list[Tensor]:
        (result,) = node.results
        if result.id not in self.used:
            return []
        name = self.weight_names[result.id] = node.attribute("parameter_name", str)
        value = create(
            "pd.parameter", mlir_type(result.type), parameter_name=ir.StringAttr.get(name)
        )
        check(value.type.has_static_shape, "must have a static shape")
        return [Tensor.opaque(value)]

    def branch(self, node: FileOp, condition: Tensor) -> list[Any]:
        """Imports an `if`.

        Unused results are dropped, since the branches need not agree on their types.
        """
        check(len(node.blocks) == 2, "needs two branches")
        kept = [i for i, result in enumerate(node.results) if result.id in self.used]
        mutated = self.mutated_in(node)

        def build(block: Block) -> list[Any]:
            yielded = self.block(block, {}, len(node.results), mutated)
            return [*(yielded[i] for i in kept), *yielded[len(node.results) :]]

        results = control_flow.branch(condition, *(partial(build, block) for block in node.blocks))
        self.values.update(zip([node.results[i].id for i in kept] + mutated, results, strict=True))
        return []

    def loop(self, node: FileOp, condition: Tensor, *initial: Any) -> list[Any]:
        check(len(node.blocks) == 1, "needs one body")
        (block,), count, mutated = node.blocks, len(initial), self.mutated_in(node)
        check(len(block.arguments) == len(node.results) == count, f"must carry {count} values")

        def build(carried: list[Any]) -> list[Any]:
            ids = [argument.id for argument in block.arguments] + mutated
            return self.block(block, dict(zip(ids, carried, strict=True)), 1 + count, mutated)

        starts = [*initial, *(self.values[id] for id in mutated)]
        results = control_flow.loop(condition, starts, build, self.settled[node.ordinal])
        self.values.update(zip(mutated, results[count:], strict=True))
        return results[:count]

    def mutated_in(self, node: FileOp) -> list[int]:
        return [id for id in mutation.assigned_in(node) if id in self.values]

    def block(
        self, block: Block, bound: dict[int, Any], count: int, mutated: list[int]
    ) -> list[Any]:
        """Imports a block.

        Gives the `count` values that it yields, then those of the `mutated` ids.
        """
        ends = block.nodes[-1:] if block.nodes and block.nodes[-1].name == "cf.yield" else []
        self.values = self.values.new_child(bound)
        self.nodes(block.nodes[: len(block.nodes) - len(ends)])
        yielded = [value for end in ends for value in self.operands(end)]
        check(len(yielded) == count, f"yields {len(yielded)} values, expected {count}")
        yielded += [self.values[id] for id in mutated]
        self.values = self.values.parents
        return yielded


def _apply(node: FileOp, operands: list[Any]) -> list[Any]:
    """Builds an op by its schema.

    Gives its outputs in the file's order, intermediate ones included.
    """
    definition = definition_for(node.name)
    assert definition is not None
    schema = definition.schema
    operands = [x.stand_in if isinstance(x, Intermediate) else x for x in operands]
    args = read_arguments(schema, operands, node.attributes)
    results = as_list(definition(**args))
    for x in results:
        check_limits(type_of(x).shape)
    outputs = grouped_results(schema, results)
    overwritten = {output: args[input] for input, output in schema.inplace.items()}
    for name in schema.intermediate:
        outputs[name] = Intermediate(node, args, overwritten.get(name))
    return [outputs[output.name] for output in schema.outputs]
