"""A collective becomes the call of a function that is only declared: the runtime does it."""

import json

from mlir import ir
from mlir.dialects import func

from pir.contract.host import COLLECTIVE
from pir.graph.core import structured
from pir.graph.core.builder import Builder
from pir.graph.core.ops import Op
from pir.ir import functions


class Collectives:
    """A call takes the tensor that is sent, if any, then the sizes of the one received."""

    def __init__(self, module: ir.Operation, symbols: ir.SymbolTable) -> None:
        self._module, self._symbols = module, symbols
        self._names: dict[tuple[str, ir.Type], str] = {}

    def lower(self, op: Op, builder: Builder) -> None:
        sizes = [size for x in op.results for size in x.shape]
        inputs = [*map(structured.signless, op.tensors), *[ir.IndexType.get()] * len(sizes)]
        signature = ir.FunctionType.get(inputs, list(map(structured.signless, op.results)))
        description = json.dumps(op.definition.rules.describe(op), separators=(",", ":"))
        if (key := (description, signature)) not in self._names:
            name = f"{op.definition.schema.name}_{len(self._names)}"
            with ir.InsertionPoint(functions.body(self._module)):
                declaration = func.FuncOp(name, signature, visibility="private")
            declaration.attributes[COLLECTIVE] = ir.StringAttr.get(description)
            self._names[key] = self._symbols.insert(declaration).value
        operands = list(map(builder.value, (*op.tensors, *sizes)))
        callee = {"callee": ir.FlatSymbolRefAttr.get(self._names[key])}
        call = ir.Operation.create("func.call", [x.type for x in op.results], operands, callee)
        for result, value in zip(op.results, call.results, strict=True):
            result.value = value
