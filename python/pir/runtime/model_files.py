"""Finding the files of the model that a path stands for. This needs no MLIR."""

import contextlib
import os
import re
import zlib
from pathlib import Path

from pir.errors import Error
from pir.runtime.files import in_file, open_regular

JSON_SUFFIX, PROTOBUF_SUFFIX, WEIGHTS_SUFFIX = ".json", ".pdmodel", ".pdiparams"
MLIR_SUFFIXES, ONNX_SUFFIX = (".mlir", ".mlirbc"), ".onnx"
_SUFFIXES = (JSON_SUFFIX, PROTOBUF_SUFFIX, *MLIR_SUFFIXES, ONNX_SUFFIX)
# What Paddle 1 and its toolkits called a program, and the file with all its weights.
_BARE_PROGRAMS, _BARE_WEIGHTS = ("__model__", "model"), ("__params__", "params")
_PROTOBUF_START = re.compile(rb"\x0a[\x80-\xff]{0,4}[\x00-\x7f]\x08\x00")  # a block, of index 0
_TENSOR_START = bytes(4)  # the version of its format
_READ_BYTES = 256 << 10


def is_protobuf(start: bytes) -> bool:
    """Whether these are the first bytes of a program in Paddle's older format."""
    return bool(_PROTOBUF_START.match(start))


def find_model(path: Path) -> Path:
    """The file that holds the program, given that file, its folder or its prefix."""
    with in_file(path):
        if path.is_dir():
            path = _model_in(path)
        elif not path.exists():
            candidates = (Path(f"{path}{suffix}") for suffix in (JSON_SUFFIX, PROTOBUF_SUFFIX))
            path = next(filter(Path.exists, candidates), path)
    with in_file(path):
        path.stat()
        is_named = path.suffix.lower() in _SUFFIXES or path.name in _BARE_PROGRAMS
        if not (is_named or _starts_as_protobuf(path)):
            raise Error(f"is not a program; expected a folder, or one of {', '.join(_SUFFIXES)}")
    return path


def is_mlir(path: Path) -> bool:
    return path.suffix.lower() in MLIR_SUFFIXES


def is_onnx(path: Path) -> bool:
    """What `find_model` gives is Paddle's if it is neither this nor MLIR."""
    return path.suffix.lower() == ONNX_SUFFIX


def find_weights(program: Path) -> Path:
    """Those of a Paddle program: one file, or else a folder with a file for each weight."""
    if program.suffix.lower() in _SUFFIXES:
        return program.with_suffix(WEIGHTS_SUFFIX)
    return next(filter(Path.is_file, map(program.with_name, _BARE_WEIGHTS)), program.parent)


def fingerprint(program: Path, weights: Path | None = None) -> str:
    """Changes with the contents of a Paddle model's files, but not with their place or their time.

    It finds accidents, not tampering, since it must be cheap enough for every load.
    """
    weights = weights or find_weights(program)
    files = sorted(weights.rglob("*")) if os.path.isdir(weights) else [weights]
    checksums = [_checksum(program), *(_checksum(file, _TENSOR_START) for file in files)]
    return " ".join(filter(None, checksums))


def _checksum(path: Path, start: bytes = b"") -> str | None:
    """The length and CRC-32 of a file, if it can be read and has that start."""
    with contextlib.suppress(Error), open_regular(path) as file:
        if file.peek().startswith(start):
            crc = 0
            while piece := file.read(_READ_BYTES):
                crc = zlib.crc32(piece, crc)
            return f"{file.tell()}:{crc:08x}"
    return None


def _starts_as_protobuf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return is_protobuf(file.peek())


def _model_in(folder: Path) -> Path:
    """A folder from a model hub also has JSON files that are not programs."""
    programs = sorted(folder.glob(f"*{JSON_SUFFIX}"))
    found = (
        [p for p in programs if p.name == "inference.json"]
        or [p for p in programs if p.with_suffix(WEIGHTS_SUFFIX).exists()]
        or sorted(folder.glob(f"*{PROTOBUF_SUFFIX}"))
        or [folder / name for name in _BARE_PROGRAMS if (folder / name).is_file()]
        or sorted(folder.glob(f"*{ONNX_SUFFIX}"))
        or programs
    )
    if not found:
        raise Error("holds no Paddle program, such as inference.json or inference.pdmodel")
    if len(found) > 1:
        raise Error(f"holds several programs; name one of {', '.join(p.name for p in found)}")
    return found[0]
