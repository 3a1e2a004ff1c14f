"""The files of a model, read and written together."""

import os
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mlir import ir

from pir.errors import Error
from pir.formats.paddle import compatibility, legacy
from pir.formats.paddle.decoding import decode
from pir.formats.paddle.encoding import encode
from pir.formats.paddle.exporter import export_program
from pir.formats.paddle.graph import Block, TensorType, errors_in
from pir.formats.paddle.input_sizes import Shapes, import_with_shapes
from pir.formats.paddle.parameters import (
    Declared,
    parse_parameters,
    read_parameters,
    write_parameters,
)
from pir.graph.passes.parameters import name_of, parameters_in
from pir.runtime.files import atomic_write, in_file, map_file
from pir.runtime.model_files import JSON_SUFFIX, WEIGHTS_SUFFIX, find_weights, is_protobuf

CONFIGURATION = "inference.yml"  # preprocessing and labels, in PaddleOCR's and PaddleX's models


class _Decoded(NamedTuple):
    top: Block
    weights: Declared
    unchecked_inputs: Collection[str] = ()


def parse(data: bytes, filename: str, shapes: Shapes | None = None) -> ir.Module:
    """A program without its weights."""
    with in_file(filename):
        return _import(_decode(data, is_protobuf(data)), filename, shapes)


def serialize(module: ir.Module) -> bytes:
    return encode(export_program(module))


def read(
    path: Path, weights_path: Path | None = None, shapes: Shapes | None = None
) -> tuple[ir.Module, dict[str, np.ndarray], dict[str, str]]:
    with in_file(path):
        data = bytes(map_file(path))
        program = _decode(data, path.suffix.lower() != JSON_SUFFIX or is_protobuf(data))
    weights_path = weights_path or find_weights(path)
    weights = (
        read_parameters(weights_path, program.weights) if any(program.weights.values()) else {}
    )
    with in_file(path):
        module, weights = _import_with_weights(program, weights, path.name, shapes)
    metadata = {}
    if (configuration := path.with_name(CONFIGURATION)).is_file():
        with in_file(configuration):
            metadata[CONFIGURATION] = _text_of(configuration)
    return module, weights, metadata


def read_buffers(
    data: bytes, weights_data: bytes, shapes: Shapes | None = None
) -> tuple[ir.Module, dict[str, np.ndarray]]:
    """From the contents of a program's file, and those of its weights' file."""
    with in_file("the program"):
        program = _decode(data, is_protobuf(data))
    with in_file("the weights"):
        weights = parse_parameters(memoryview(weights_data), program.weights)
    with in_file("the program"):
        return _import_with_weights(program, weights, "<memory>", shapes)


def write(
    path: Path, module: ir.Module, weights: Mapping[str, np.ndarray], metadata: Mapping[str, str]
) -> None:
    """Writes the program, its weights and its configuration. `weights` may hold unused ones."""
    top = export_program(module)
    text = encode(top)
    weights = {name: weights[name] for name in _declared_weights(top)}  # exporting may drop some
    weights_path, configuration = path.with_suffix(WEIGHTS_SUFFIX), path.with_name(CONFIGURATION)
    _check_shared_configuration(path, metadata.get(CONFIGURATION))
    leftovers = {weights_path, configuration} if os.path.exists(path) else set()  # of an old model
    with ExitStack() as files:
        files.enter_context(atomic_write(path)).write(text)
        if weights:
            write_parameters(files.enter_context(atomic_write(weights_path)), weights)
            leftovers.discard(weights_path)
        if CONFIGURATION in metadata:
            files.enter_context(atomic_write(configuration)).write(metadata[CONFIGURATION].encode())
            leftovers.discard(configuration)
    for leftover in leftovers:
        with in_file(leftover):
            leftover.unlink(missing_ok=True)


def _check_shared_configuration(path: Path, text: str | None) -> None:
    """A folder has one configuration, so the models in it must agree on it."""
    configuration = path.with_name(CONFIGURATION)
    with in_file(configuration):
        programs = sorted([*path.parent.glob("*.json"), *path.parent.glob("*.pdmodel")])
        with_weights = (each for each in programs if each.with_suffix(WEIGHTS_SUFFIX).exists())
        others = [each for each in with_weights if each.stem != path.stem]
        if others and configuration.is_file() and _text_of(configuration) != text:
            raise Error(
                f"belongs to {others[0].name}, and {path.name} has "
                f"{'none' if text is None else 'another'}; save it in a folder of its own"
            )


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:  # replacing characters would spoil a dictionary unseen
        raise Error(f"is not UTF-8 at byte {error.start}; save it in that encoding") from None


def _decode(data: bytes, as_protobuf: bool) -> _Decoded:
    if as_protobuf:
        translation = legacy.translate(data)
        weights = {**dict.fromkeys(translation.stored), **_declared_weights(translation.top)}
        return _Decoded(translation.top, weights, translation.unchecked_inputs)
    top = decode(data)
    compatibility.upgrade(top)
    return _Decoded(top, _declared_weights(top))


def _import(program: _Decoded, filename: str, shapes: Shapes | None) -> ir.Module:
    filename = os.fsencode(filename).decode(errors="replace")
    return import_with_shapes(program.top, filename, shapes, program.unchecked_inputs)


def _import_with_weights(
    program: _Decoded, weights: Mapping[str, np.ndarray], filename: str, shapes: Shapes | None
) -> tuple[ir.Module, dict[str, np.ndarray]]:
    """Each weight gets the shape that it was stored with. Gives those that the module uses."""
    for node in program.top.named("builtin.parameter"):
        stored = weights[node.attribute("parameter_name", str)]
        node.results = [replace(node.results[0], type=TensorType(stored.dtype.name, stored.shape))]
    module = _import(program, filename, shapes)
    return module, {name: weights[name] for name in map(name_of, parameters_in(module.operation))}


def _declared_weights(top: Block) -> dict[str, TensorType]:
    declared: dict[str, TensorType] = {}
    for node in top.named("builtin.parameter"):
        with errors_in(node):
            name = node.attribute("parameter_name", str)
            if len(node.results) != 1 or not isinstance(type := node.results[0].type, TensorType):
                raise Error("must be a dense tensor")
            if declared.setdefault(name, type) != type:
                raise Error(f"declares the weight '{name}' again, with another type")
    return declared
