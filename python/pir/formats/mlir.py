"""A model as MLIR text or bytecode, with its weights and metadata in a safetensors file."""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from mlir import ir

from pir.contract.weights import declared_in
from pir.errors import Error
from pir.formats import safetensors
from pir.graph.passes.parameters import name_of, parameters_in
from pir.ir import dtypes
from pir.ir.context import session
from pir.runtime.files import atomic_write, in_file, map_file

__all__ = ["parse", "read", "write", "write_module", "write_weights"]

MAX_NESTING = 256  # of brackets in text. MLIR's parser recurses without a limit of its own

_BYTECODE = b"ML\xefR"


def parse(source: bytes, filename: str) -> ir.Module:
    with in_file(filename):
        _check_text(source)
    return ir.Module.parse(source)


def read(
    path: Path, weights_path: Path | None = None
) -> tuple[ir.Module, dict[str, np.ndarray], dict[str, str]]:
    with in_file(path):
        _check_text(source := bytes(map_file(path)))
    if str(path).encode(errors="replace") == bytes(path):
        module = ir.Module.parseFile(str(path))
    else:  # MLIR's locations can only name a file in UTF-8
        with in_file(path), session():
            module = ir.Module.parse(source)
    beside = path.with_suffix(safetensors.SUFFIX)
    if weights_path or beside.exists():
        needed = {name_of(op): op.result.type for op in parameters_in(module.operation)}
        needed |= {weight.name: weight.type for weight in declared_in(module.operation)}
        stored, metadata = safetensors.read(weights_path or beside, needed)
        return module, {n: _as_declared(x, needed.get(n)) for n, x in stored.items()}, metadata
    return module, {}, {}


def write(
    path: Path, module: ir.Module, weights: Mapping[str, np.ndarray], metadata: Mapping[str, str]
) -> None:
    with atomic_write(path) as file:
        _print(module, path, file)
        write_weights(path, weights, metadata)


def write_weights(
    path: Path, weights: Mapping[str, np.ndarray], metadata: Mapping[str, str]
) -> None:
    """Writes the file that goes beside an MLIR file."""
    beside = path.with_suffix(safetensors.SUFFIX)
    if weights or metadata or beside.exists():
        with atomic_write(beside) as file:
            stored = {name: _as_stored(weight) for name, weight in weights.items()}
            safetensors.write(file, stored, metadata)


def write_module(path: Path, module: ir.Module) -> None:
    """Leaves alone the weights beside the file, which may be those of another program."""
    with atomic_write(path) as file:
        _print(module, path, file)


def _print(module: ir.Module, path: Path, file: BinaryIO) -> None:
    if path.suffix.lower() == ".mlirbc":
        module.operation.write_bytecode(file)
    else:
        module.operation.print(file=file, binary=True, enable_debug_info=True)


def _as_stored(weight: np.ndarray) -> np.ndarray:
    """The format lacks complex128, so complex numbers are pairs along one more axis."""
    return dtypes.as_pairs(weight) if weight.dtype.kind == "c" else weight


def _as_declared(stored: np.ndarray, declared: ir.Type | None) -> np.ndarray:
    is_paired = stored.shape[-1:] == (2,) and stored.dtype in (np.float32, np.float64)
    if is_paired and isinstance(getattr(declared, "element_type", None), ir.ComplexType):
        return stored.view(dtypes.as_dtype(stored.dtype).complex.numpy)[..., 0]
    return stored


def _check_text(source: bytes) -> None:
    if source.startswith(_BYTECODE):
        return
    if source.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Error("starts with a byte order mark; MLIR needs UTF-8 without one")
    code = np.frombuffer(re.sub(rb'"(?:[^"\\\n]|\\.)*+"?|//.*|->', b"", source), np.uint8)
    steps = np.isin(code, list(b"([{<")).astype(np.int8) - np.isin(code, list(b")]}>"))
    if steps[steps != 0].cumsum().max(initial=0) > MAX_NESTING:
        raise Error(f"nests brackets more than {MAX_NESTING} deep")
