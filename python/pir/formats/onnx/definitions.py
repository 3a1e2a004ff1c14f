"""The functions by which ONNX defines its larger ops in terms of smaller ones."""

from collections.abc import Sequence

import onnx
from onnx import helper

from pir.errors import Error
from pir.formats.onnx.converters import Value, defaults_of
from pir.formats.onnx.decoding import Decoder, opsets_of
from pir.formats.onnx.graph import Graph, Node, domain_of
from pir.formats.onnx.tensors import code_of
from pir.graph.core.tensor import Tensor


def has_definition(node: Node) -> bool:
    return bool(node.schema and _versions(node))


def definition_of(node: Node, inputs: Sequence[Value | None]) -> Graph:
    """Some definitions depend on the node's attributes, and on the types of its inputs."""
    schema, opset = node.schema, node.opsets[domain_of(node.proto)]
    versions = _versions(node)
    version = max((each for each in versions if each <= opset), default=min(versions))
    if version in schema.function_opset_versions:
        data = schema.get_function_with_opset_version(version)
    else:
        types = [_type_of(value).SerializeToString() for value in inputs]
        call = node.proto.SerializeToString()
        try:
            data = schema.get_context_dependent_function_with_opset_version(version, call, types)
        except (RuntimeError, onnx.shape_inference.InferenceError) as error:
            raise Error(f"is not valid: {error}") from None
    function = onnx.FunctionProto.FromString(data)
    if not function.node:
        raise Error("has inputs or attributes for which ONNX does not define it")
    arguments = defaults_of(node) | {each.name: each for each in node.proto.attribute}
    opsets = {schema.domain: version} | opsets_of(function)
    return Decoder(opsets, arguments=arguments).function(function)


def _versions(node: Node) -> list[int]:
    schema = node.schema
    return [*schema.function_opset_versions, *schema.context_dependent_function_opset_versions]


def _type_of(value: Value | None) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    if not isinstance(value, Tensor):
        raise Error("cannot take a sequence")
    shape = [size if isinstance(size, int) else None for size in value.shape]
    return helper.make_tensor_type_proto(code_of(value.dtype), shape)
