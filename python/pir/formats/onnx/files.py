"""Reading a model's file, and bringing the model into the one form that the importer takes."""

import graphlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from pir.errors import Error, check
from pir.formats.onnx.decoding import Decoder, opsets_of, text
from pir.formats.onnx.graph import DAMAGE, Graph, domain_of
from pir.formats.onnx.signature import Declared, declared
from pir.formats.onnx.tensors import Storage
from pir.runtime.files import map_file

OLDEST_OPSET = 7  # from which on ops broadcast as NumPy's do
_MAX_INLINED_NODES = 1_000_000

_LIBRARY_ERRORS = (
    RuntimeError,
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    onnx.version_converter.ConvertError,
    *DAMAGE,
)


@dataclass(frozen=True)
class Model:
    filename: str
    graph: Graph
    inputs: list[Declared]
    outputs: list[Declared]
    metadata: dict[str, str]
    about: dict[str, Any]  # who made it, by the names that ONNX Runtime has for these fields
    has_external_data: bool


def read(path: Path) -> Model:
    """Call it `in_file`."""
    return parse(map_file(path), path)


def parse(data: bytes | memoryview, path: Path | None = None) -> Model:
    try:
        proto = onnx.ModelProto.FromString(data)
    except DecodeError:
        raise Error("is cut short, or is not an ONNX model") from None
    check(proto.graph.output, "is cut short, or is not an ONNX model: it has no outputs")
    check(proto.opset_import, "is cut short, or is not an ONNX model: it names no opset")
    proto = _upgraded(_inlined(proto))
    storage = Storage(path)
    graph = Decoder(opsets_of(proto), storage).graph(proto.graph)
    if graph.captured:
        raise Error(f"uses the value '{min(graph.captured)}', which nothing defines")
    return Model(
        os.fsencode(path.name).decode(errors="replace") if path else "<memory>",
        graph,
        [declared(each) for each in proto.graph.input if each.name not in graph.constants],
        [declared(each) for each in proto.graph.output],
        {text(entry.key): text(entry.value) for entry in proto.metadata_props},
        {
            "producer_name": proto.producer_name,
            "graph_name": proto.graph.name,
            "graph_description": proto.graph.doc_string,
            "domain": proto.domain,
            "description": proto.doc_string,
            "version": proto.model_version,
        },
        storage.has_external_data,
    )


def _inlined(proto: onnx.ModelProto) -> onnx.ModelProto:
    if not proto.functions:
        return proto
    _check_calls(proto)
    imported = opsets_of(proto)
    for function in proto.functions:  # whose nodes keep their domains when they move
        for domain, version in opsets_of(function).items():
            if domain not in imported:
                imported[domain] = version
                proto.opset_import.add(domain=domain, version=version)
    differ = any(imported[d] != v for f in proto.functions for d, v in opsets_of(f).items())
    try:
        return onnx.inliner.inline_local_functions(proto, convert_version=differ)
    except _LIBRARY_ERRORS as error:
        raise Error(f"has functions that cannot be inlined: {error}") from None


def _check_calls(proto: onnx.ModelProto) -> None:
    """Inlining must end, and in a graph that fits in memory."""
    bodies = {(domain_of(f), f.name, f.overload): _callees(f.node) for f in proto.functions}
    sizes: dict[tuple[str, str, str], int] = {}
    try:
        for key in graphlib.TopologicalSorter(bodies).static_order():
            sizes[key] = 1 + sum(sizes[callee] for callee in bodies.get(key, ()))
    except graphlib.CycleError as error:
        raise Error(f"has the function '{error.args[1][0][1]}', which calls itself") from None
    total = sum(sizes.get(callee, 1) for callee in _callees(proto.graph.node))
    check(total <= _MAX_INLINED_NODES, f"has over {_MAX_INLINED_NODES} nodes with its functions")


def _callees(nodes: Iterable[onnx.NodeProto]) -> list[tuple[str, str, str]]:
    return [(domain_of(node), node.op_type, node.overload) for node in _nested(nodes)]


def _nested(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nested(attribute.g.node)


def _upgraded(proto: onnx.ModelProto) -> onnx.ModelProto:
    version = opsets_of(proto).get("", OLDEST_OPSET)
    newest = onnx.defs.onnx_opset_version()
    check(
        version <= newest, f"has opset {version}, but the installed onnx library ends at {newest}"
    )
    if version >= OLDEST_OPSET:
        return proto
    try:
        onnx.checker.check_model(proto)  # the converter trusts its input
        return onnx.version_converter.convert_version(proto, OLDEST_OPSET)
    except _LIBRARY_ERRORS as error:
        raise Error(f"cannot be converted from opset {version}: {error}") from None
