"""From a `pd` function to a Paddle program, by the ops' schemas."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mlir import ir

from pir.errors import Error
from pir.formats.paddle.arguments import grouped_results
from pir.formats.paddle.graph import ABSENT, Attribute, Block, FileOp, TensorType, Type, Value
from pir.formats.paddle.legalization import legalized
from pir.formats.paddle.tensor_types import type_of
from pir.graph.core.analysis import Analysis
from pir.graph.core.ops import OpDef, definition_of, pd
from pir.graph.core.schema import Schema
from pir.graph.core.tensor import Tensor
from pir.graph.passes.parameters import name_of
from pir.ir import dtypes, functions
from pir.ir.locations import errors_at, layer_names

_CONDITION = TensorType("bool", ())
_LOGIC = {f"arith.{name}i": f"logical_{name}" for name in ("and", "or", "xor")}


def export_program(module: ir.Module) -> Block:
    module = legalized(module)
    return _Exporter().function(functions.main_function(module.operation))


class _Exporter:
    def __init__(self) -> None:
        self.ids: dict[ir.Value, int] = {}
        self.result_ids, self.argument_ids = itertools.count(1), itertools.count(-1, -1)
        self.top = self.current = Block()
        self.parameters: dict[str, FileOp] = {}
        self.analysis = Analysis()

    def function(self, main: ir.Operation) -> Block:
        entry = functions.body(main)
        for name, argument in zip(functions.names(main, "arg"), entry.arguments, strict=True):
            type = _type(argument)
            attributes = {
                "name": Attribute("str", name),
                "shape": Attribute("IntArray", type.shape),
                "dtype": Attribute("DataType", type.dtype),
                "place": Attribute("Place", ""),
            }
            self.bind([argument], self.add("data", [], [type], attributes))
        ids, returned = self.block(entry), functions.terminator(entry).operands
        outputs = zip(functions.names(main, "res"), ids, returned, strict=True)
        for column, (name, id, value) in enumerate(outputs):
            attributes = {"name": Attribute("str", name), "col": Attribute("int", column)}
            self.add("fetch", [id], [_type(value)], attributes)
        self.top.nodes[:0] = self.parameters.values()
        return self.top

    def add(
        self,
        name: str,
        operands: Sequence[int],
        types: Sequence[Type],
        attributes: dict[str, Any] | None = None,
        blocks: Sequence[Block] = (),
    ) -> list[int]:
        """Adds a node to the current block. Gives the ids of its results."""
        results = [Value(next(self.result_ids), type) for type in types]
        self.current.nodes.append(
            FileOp(name, list(operands), results, attributes or {}, [*blocks])
        )
        return [result.id for result in results]

    def bind(self, values: Sequence[ir.Value], ids: Sequence[int]) -> None:
        self.ids.update(zip(values, ids, strict=True))

    def block(self, block: ir.Block, arguments: Sequence[int] | None = None) -> list[int]:
        """Adds the block's ops to the current one. Gives the operands of its terminator."""
        if arguments is not None:
            self.bind(block.arguments, arguments)
        *operations, end = (view.operation for view in block.operations)
        for operation in operations:
            with errors_at(operation):
                self.bind(operation.results, self.operation(operation))
        return [self.ids[value] for value in end.operands]

    def region(self, types: Sequence[Type], build: Callable[[list[int]], list[int]]) -> Block:
        outer = self.current
        inner = self.current = Block([Value(next(self.argument_ids), type) for type in types])
        self.add("cf.yield", build([argument.id for argument in inner.arguments]), [])
        self.current = outer
        return inner

    def operation(self, operation: ir.Operation) -> list[int]:
        """Adds the nodes for one op, and gives the ids of its results."""
        definition = definition_of(operation.name)
        if definition and definition.schema.dialect == "pd":
            return self.op(operation, definition)
        operands = [self.ids[value] for value in operation.operands]
        match operation.name:
            case "pd.parameter":
                return [self.parameter(operation)]
            case "scf.if":
                return self.branch(operation, operands)
            case "scf.while":
                return self.loop(operation, operands)
            case "tensor.cast" | "tensor.extract" if len(operands) == 1:
                return operands
            # `--canonicalize` turns branches and their conditions into the following ops.
            case "arith.select" if _type(operation.operands[0]) == _CONDITION:
                blocks = [self.region([], partial(_yield_only, id)) for id in operands[1:]]
                return self.add("if", operands[:1], [_type(operation.result)], blocks=blocks)
            case name if name in _LOGIC and _type(operation.result) == _CONDITION:
                return self.add(_LOGIC[name], operands, [_CONDITION])
            case "arith.constant" if operation.result.type == dtypes.bool_.type:
                value = float(operation.attributes["value"].value)
                args = {"shape": (), "value": value, "dtype": "bool", "place": ""}
                return self.add("full", [], [_CONDITION], _attributes(pd.full.schema, args))
        raise Error("has no counterpart in Paddle; only pd ops, scf.if and scf.while have")

    def parameter(self, operation: ir.Operation) -> int:
        name = name_of(operation)
        result = Value(next(self.result_ids), _type(operation.result))
        node = FileOp("builtin.parameter", [], [result], {"parameter_name": name})
        return self.parameters.setdefault(name, node).results[0].id

    def branch(self, operation: ir.Operation, operands: list[int]) -> list[int]:
        def build(region: ir.Region, arguments: list[int]) -> list[int]:
            return [id for block in region.blocks for id in self.block(block)]

        blocks = [self.region([], partial(build, region)) for region in operation.regions]
        return self.add("if", operands, list(map(_type, operation.results)), blocks=blocks)

    def loop(self, operation: ir.Operation, operands: list[int]) -> list[int]:
        """Paddle's loop has one region, so the test runs before it and again at its end."""
        test, body = functions.body(operation, 0), functions.body(operation, 1)
        types = list(map(_type, operation.results))
        going_on, *initial = self.block(test, operands)
        # Paddle overwrites the condition, which an outer loop's next trip may still need.
        first = [*self.add("assign", [going_on], [_CONDITION]), *initial]
        block = self.region(types, lambda carried: self.block(test, self.block(body, carried)))
        return self.add("while", first, types, blocks=[block])

    def op(self, operation: ir.Operation, definition: OpDef) -> list[int]:
        schema, args = definition.schema, self.analysis.read(operation, definition).args
        operands = [self.operand(args[argument.name]) for argument in schema.operands]
        attributes = _attributes(schema, args)
        if layer := next(iter(layer_names(operation.location)), "").rpartition("/")[0]:
            attributes["struct_name"] = Attribute("str", f"/{layer}/")
        types = _output_types(schema, list(map(_type, operation.results)))
        output_ids, ids = self.add(schema.name, operands, types, attributes), []
        for output, type, id in zip(schema.outputs, types, output_ids, strict=True):
            if output.name not in schema.intermediate:
                ids += self.add("builtin.split", [id], type) if isinstance(type, tuple) else [id]
        return ids

    def operand(self, given: Tensor | tuple[Tensor, ...] | None) -> int:
        if isinstance(given, tuple):
            items = [self.operand(x) for x in given]
            return self.add("builtin.combine", items, [tuple(map(type_of, given))])[0]
        return ABSENT if given is None else self.ids[given.value]


def _yield_only(id: int, arguments: list[int]) -> list[int]:
    return [id]


def _attributes(schema: Schema, args: dict[str, Any]) -> dict[str, Attribute]:
    return {a.name: Attribute(a.type, args[a.name]) for a in schema.attributes}


def _output_types(schema: Schema, results: list[TensorType]) -> list[Type]:
    """The types of all outputs. Intermediate ones get a placeholder, which Paddle infers again."""
    types: dict[str, Type] = {**grouped_results(schema, results)}
    for output in schema.outputs:
        if output.name in schema.intermediate:
            placeholder = TensorType(results[0].dtype, (-1,))
            types[output.name] = (placeholder,) if output.kind == "tensors" else placeholder
    return [types[output.name] for output in schema.outputs]


def _type(value: ir.Value) -> TensorType:
    """A scalar, such as a condition, is a tensor of rank 0 to Paddle."""
    if isinstance(value.type, ir.ShapedType):
        return type_of(Tensor.opaque(value))
    return TensorType(dtypes.as_dtype(value.type).name, ())
