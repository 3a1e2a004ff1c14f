"""From an ONNX graph to a `pd` function."""

from collections import ChainMap
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from mlir import ir

import pir.formats.onnx.ops
import pir.graph.passes  # noqa: F401 (these register what they define)
from pir.errors import Error, check
from pir.formats.onnx.constants import Constants
from pir.formats.onnx.converters import (
    CONVERTERS,
    Value,
    check_inputs,
    convert,
    has_converter,
)
from pir.formats.onnx.definitions import definition_of, has_definition
from pir.formats.onnx.files import Model
from pir.formats.onnx.graph import Graph, Node, errors_in
from pir.formats.onnx.idioms import idioms
from pir.formats.onnx.signature import Declared, input_shapes
from pir.formats.onnx.tensors import dtype_of
from pir.formats.paddle.graph import refuse_unsupported
from pir.formats.paddle.input_sizes import Shapes
from pir.formats.paddle.tensor_types import check_limits, type_of
from pir.graph.core.analysis import Analysis
from pir.graph.core.dead_code import erase_dead_ops
from pir.graph.core.rewriting import Rewriter
from pir.graph.core.tensor import Tensor
from pir.graph.passes.parameters import weights_named_in
from pir.graph.pd.builder import PdBuilder
from pir.ir import functions

Scope: TypeAlias = ChainMap[str, Value | np.ndarray | None]  # an array is a constant


def import_model(
    model: Model, shapes: Shapes | None = None, share_sizes: bool = True
) -> tuple[ir.Module, dict[str, np.ndarray], dict[str, str]]:
    """The module, its weights and its metadata.

    `shapes` replaces declared sizes. With `share_sizes`, those that have one name must be equal.
    """
    missing = (n for n in model.graph.walk() if not has_converter(n) and not has_definition(n))
    refuse_unsupported(map(_name_for_refusal, missing))
    sizes = input_shapes(model.inputs, shapes, share_sizes)
    types = dict(zip(model.graph.inputs, map(_input_type, model.inputs, sizes), strict=True))
    importer = _Importer(model)
    with ir.Location.file(model.filename, 0, 0):
        module, main = functions.create_main(types, sizes)
        entry, analysis = functions.body(main), Analysis().run(main)
        builder = PdBuilder(entry, idioms)
        with ir.InsertionPoint(entry), builder.building():
            inputs = [analysis[argument] for argument in entry.arguments]
            outputs = importer.graph(model.graph, ChainMap(), *inputs)
            for name, output in zip(model.graph.outputs, outputs, strict=True):
                check(isinstance(output, Tensor), f"the output '{name}' is not a tensor")
            ir.Operation.create("func.return", [], list(map(builder.value, outputs)))
        functions.update_type(main)
        functions.set_names(main, "res", model.graph.outputs)
        erase_dead_ops(entry)
        if any(op.name.startswith("scf.") for op in functions.nested_operations(main)):
            # A sweep that rewrites nothing gives types the sizes that control flow preserves.
            Rewriter(PdBuilder(None), lambda op: None).run(main)
    return module, weights_named_in(module.operation, importer.constants.weights), model.metadata


def _name_for_refusal(node: Node) -> str:
    if node.op_type in CONVERTERS:
        return f"{node.op_type} of opset {node.opsets.get('', 0)}"
    return node.op_type


def _input_type(input: Declared, sizes: Sequence[int | str]) -> ir.Type:
    with errors_in(f"the input '{input.name}'"):
        if input.element_type is None or not input.name:
            raise Error("must be a tensor with a name")
        dynamic = ir.ShapedType.get_dynamic_size()
        check_limits(shape := [size if isinstance(size, int) else dynamic for size in sizes])
        return ir.RankedTensorType.get(shape, dtype_of(input.element_type).type)


class _Importer:
    def __init__(self, model: Model) -> None:
        self.filename, self.constants = model.filename, Constants(model.graph)
        self.is_in_definition = False

    def graph(self, graph: Graph, outer: Scope, *inputs: Value | None) -> list[Any]:
        if len(inputs) != len(graph.inputs):
            raise Error(f"has a graph of {len(graph.inputs)} inputs, but {len(inputs)} for it")
        scope = outer.new_child({**graph.constants, **dict(zip(graph.inputs, inputs, strict=True))})
        for node in graph.nodes:
            with errors_in(node), self.location(node):
                results = self.node(node, scope)
                for position, name in enumerate(node.outputs):
                    if name:
                        check(position < len(results), f"has no output {position}")
                        scope[name] = _settled(results[position])
        return [self.lookup(name, scope) for name in graph.outputs]

    def node(self, node: Node, scope: Scope) -> list[Any]:
        widen = node.op_type == "DequantizeLinear"
        inputs = [self.lookup(name, scope, widen) for name in node.inputs]
        check_inputs(node, inputs)
        results = NotImplemented
        if has_converter(node):
            attributes = {
                name: partial(self.graph, value, scope) if isinstance(value, Graph) else value
                for name, value in node.attributes.items()
            }
            results = convert(node, inputs, attributes)
        if results is NotImplemented:
            return self.by_definition(node, inputs)
        return results if isinstance(results, list) else [results]

    def by_definition(self, node: Node, inputs: list[Value | None]) -> list[Any]:
        check(has_definition(node), "is not supported")
        body = definition_of(node, inputs)
        was_inside, self.is_in_definition = self.is_in_definition, True
        # A definition names all the outputs that the op can have, but computes only those in use.
        outer: Scope = ChainMap(dict.fromkeys(body.captured))
        results = self.graph(body, outer, *inputs, *[None] * (len(body.inputs) - len(inputs)))
        self.is_in_definition = was_inside
        return results

    def lookup(self, name: str, scope: Scope, widen: bool = False) -> Value | None:
        found = scope[name] if name else None
        if not isinstance(found, np.ndarray):
            return found
        with errors_in(f"the constant '{name}'"):
            return self.constants.tensor(name, found, widen)

    def location(self, node: Node) -> ir.Location:
        """A node's line is its place in its graph. The ops of a definition share their node's."""
        if self.is_in_definition:
            return ir.Location.current
        name = node.proto.name.strip("/") or f"{node.op_type}_{node.ordinal}"
        return ir.Location.name(name, ir.Location.file(self.filename, node.ordinal, 1))


def _settled(result: Value | None) -> Value:
    """A constant forgets the ops that computed it, which leaves them unused."""
    if result is None:
        raise Error("has an output that it does not compute")
    if not isinstance(result, Tensor):
        return result
    check_limits(type_of(result).shape)
    return result if result.constant is None else Tensor(result.shape, result.dtype, result.data)
