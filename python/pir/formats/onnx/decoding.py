"""From ONNX's messages to a `Graph`: checked, in order, and without what no output needs."""

import graphlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper

from pir.errors import Error, check
from pir.formats.onnx.graph import Graph, Node, domain_of, errors_in
from pir.formats.onnx.tensors import Storage

_MAX_NESTING = 8  # each loop builds its body a few times, so the work grows exponentially


@dataclass
class Decoder:
    opsets: Mapping[str, int]
    storage: Storage = field(default_factory=Storage)
    # In the body of a function, the attributes of the node that calls it.
    arguments: Mapping[str, AttributeProto] = field(default_factory=dict)
    _depth: int = 0

    def graph(self, proto: onnx.GraphProto) -> Graph:
        check(not proto.sparse_initializer, "has sparse initializers, which are not supported")
        constants = {}
        for tensor in proto.initializer:
            with errors_in(f"the initializer '{tensor.name}'"):
                constants[text(tensor.name)] = self.storage.array(tensor)
        # Old files list their initializers among the inputs too.
        inputs = [text(each.name) for each in proto.input if each.name not in constants]
        return self._body(inputs, [text(each.name) for each in proto.output], constants, proto.node)

    def function(self, proto: onnx.FunctionProto) -> Graph:
        return self._body(list(proto.input), list(proto.output), {}, proto.node)

    def _body(
        self,
        inputs: list[str],
        outputs: list[str],
        constants: dict[str, np.ndarray],
        protos: Iterable[onnx.NodeProto],
    ) -> Graph:
        check(self._depth <= _MAX_NESTING, f"nests graphs more than {_MAX_NESTING} deep")
        self._depth += 1
        nodes = [self._node(proto, ordinal) for ordinal, proto in enumerate(protos, 1)]
        self._depth -= 1
        defined = Counter([*inputs, *constants, *(name for n in nodes for name in n.outputs)])
        for name, count in defined.items():
            check(count == 1 or not name, f"defines the value '{name}' {count} times")
        for node in nodes:
            if node.op_type == "Constant":
                with errors_in(node):
                    constants[node.outputs[0]] = _value_of_constant(node.attributes)
        nodes = _needed(_in_order([n for n in nodes if n.op_type != "Constant"]), outputs)
        captured = set(outputs).union(*(node.reads for node in nodes)) - defined.keys()
        return Graph(inputs, outputs, constants, nodes, captured)

    def _node(self, proto: onnx.NodeProto, ordinal: int) -> Node:
        inputs, outputs = list(map(text, proto.input)), list(map(text, proto.output))
        text(proto.name)
        domain, op_type = text(domain_of(proto)), text(proto.op_type)
        version = self.opsets.get(domain, 0)
        is_defined = onnx.defs.has(op_type, version, domain)
        schema = onnx.defs.get_schema(op_type, version, domain) if is_defined else None
        node = Node(self._with_arguments(proto), ordinal, inputs, outputs, {}, schema, self.opsets)
        with errors_in(node):
            if schema:
                _check_against_schema(node)
                node.attributes = {each.name: self.value(each) for each in node.proto.attribute}
        return node

    def _with_arguments(self, proto: onnx.NodeProto) -> onnx.NodeProto:
        """Replaces each reference to an attribute of the calling node."""
        if not any(attribute.ref_attr_name for attribute in proto.attribute):
            return proto
        bound = helper.make_node(proto.op_type, proto.input, proto.output, domain=proto.domain)
        for attribute in proto.attribute:
            reference = attribute.ref_attr_name
            if given := self.arguments.get(reference) if reference else attribute:
                bound.attribute.append(given)
                bound.attribute[-1].name = attribute.name
        return bound

    def value(self, attribute: AttributeProto) -> Any:
        value = helper.get_attribute_value(attribute)
        match attribute.type:
            case AttributeProto.GRAPH:
                return self.graph(value)
            case AttributeProto.TENSOR:
                return self.storage.array(value)
            case AttributeProto.STRING:
                return value.decode(errors="replace")
            case AttributeProto.STRINGS:
                return [each.decode(errors="replace") for each in value]
        return value


def text(field: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    if isinstance(field, bytes):
        raise Error(f"has the text {field!r:.60}, which is not UTF-8")
    return field


def opsets_of(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    opsets = {text(domain_of(each)): each.version for each in owner.opset_import}
    check(all(0 <= version < 2**31 for version in opsets.values()), "has an impossible opset")
    return opsets


def _check_against_schema(node: Node) -> None:
    schema, declared = node.schema, node.schema.attributes
    for what, count, least, most in (
        ("inputs", len(node.inputs), schema.min_input, schema.max_input),
        ("outputs", len(node.outputs), schema.min_output, schema.max_output),
    ):
        check(least <= count <= most, f"cannot have {count} {what}")
    given = {attribute.name: attribute for attribute in node.proto.attribute}
    for name, attribute in given.items():
        check(name in declared, f"has the unknown attribute '{name}'")
        wanted = declared[name].type
        check(attribute.type == int(wanted), f"the attribute '{name}' must be {wanted.name}")
    for name, attribute in declared.items():
        check(name in given or not attribute.required, f"needs the attribute '{name}'")


def _value_of_constant(attributes: Mapping[str, Any]) -> np.ndarray:
    check(len(attributes) == 1, "needs one value")
    ((kind, value),) = attributes.items()
    check(kind != "sparse_value", "sparse tensors are not supported")
    if kind == "value":
        return value
    return np.array(value, "float32" if "float" in kind else "int64" if "int" in kind else object)


def _in_order(nodes: list[Node]) -> list[Node]:
    """The standard asks for sorted nodes, but tools that edit graphs do not always keep to it."""
    producers = {name: node for node in nodes for name in node.outputs}
    needs = {n: [producers[name] for name in sorted(n.reads) if name in producers] for n in nodes}
    if all(other.ordinal < node.ordinal for node in nodes for other in needs[node]):
        return nodes
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise Error(f"has a cycle: {' -> '.join(map(str, error.args[1][:8]))}") from None


def _needed(nodes: Sequence[Node], outputs: Iterable[str]) -> list[Node]:
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.outputs):
            wanted |= node.reads
            kept.append(node)
    return kept[::-1]
