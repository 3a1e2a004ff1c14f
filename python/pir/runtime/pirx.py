"""The `.pirx` file, which `docs/pirx.md` describes. Python writes it, and `native/` reads it."""

import ctypes
import dataclasses
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce

from pir.errors import Error
from pir.runtime import pirx_header
from pir.runtime.artifact import Artifact
from pir.runtime.binding import Handle, Parts, library
from pir.runtime.files import atomic_write, bytes_of, checked_path
from pir.runtime.weights import ALIGNMENT, lay_out, place

VERSION = 2

_MAGIC = b"\x89PIRX\r\n\x1a"
_STAMP = struct.Struct("<8sII")  # the magic, the version, and the CRC-32 of all that follows
_SIZES = struct.Struct("<QQQ")  # of the header, the code and the weights
_PAGE = 4096
_MAX_HEADER_BYTES = 64 << 20


@dataclass(frozen=True)
class File:
    """An artifact that the native library has checked, and can make models of."""

    handle: Handle
    artifact: Artifact

    @classmethod
    def read(cls, path: str | os.PathLike[str], map_weights: bool = False) -> "File":
        handle, parts = Handle(library.pir_host_free_file), Parts()
        library.pir_host_read_file(os.fsencode(checked_path(path)), bool(map_weights), handle)
        library.pir_host_file_parts(handle, parts)
        return cls(handle, pirx_header.decode(parts, handle))

    @classmethod
    def of(cls, artifact: Artifact) -> "File":
        """Its weights are copies, unless they are read-only and laid out already."""
        artifact = dataclasses.replace(
            artifact,
            weights=place(artifact.weights),
            fallback_weights=place(artifact.fallback_weights),
        )
        header, code = pirx_header.encode(artifact), _code(artifact)
        parts = Parts(_address(header), len(header), _address(code), len(code))
        addresses = [weight.ctypes.data for weight in artifact.stored_weights]
        handle = Handle(library.pir_host_free_file, code, artifact)
        library.pir_host_assemble_file(parts, struct.pack(f"{len(addresses)}P", *addresses), handle)
        return cls(handle, artifact)


def path_of_rank(path: str | os.PathLike[str], rank: int) -> str | os.PathLike[str]:
    """A sharded model is a file for each rank: `model.pirx`, `model.pirx.1` and so on."""
    return f"{checked_path(path)}.{rank}" if rank else path


def read(path: str | os.PathLike[str], *, map_weights: bool = False) -> Artifact:
    return File.read(path, map_weights).artifact


def write_rank(path: str | os.PathLike[str], artifact: Artifact) -> None:
    write(path_of_rank(path, artifact.rank), artifact)


def write(path: str | os.PathLike[str], artifact: Artifact, *, durable: bool = True) -> None:
    header = pirx_header.encode(artifact)
    if len(header) > _MAX_HEADER_BYTES:
        raise Error(f"cannot write {path}: its header would exceed {_MAX_HEADER_BYTES:,} bytes")
    with atomic_write(path, durable=durable) as file, ThreadPoolExecutor(1) as pool:
        checksum = pool.submit(_checksum, _pieces(header, artifact))
        file.seek(_STAMP.size)
        file.writelines(_pieces(header, artifact))
        file.seek(0)
        file.write(_STAMP.pack(_MAGIC, VERSION, checksum.result()))


def _pieces(header: bytes, artifact: Artifact) -> Iterator[bytes | memoryview]:
    code = _code(artifact)
    _, weight_bytes = lay_out(weight.nbytes for weight in artifact.stored_weights)
    yield _SIZES.pack(len(header), len(code), weight_bytes)
    yield header
    yield code
    yield bytes(-(_STAMP.size + _SIZES.size + len(header) + len(code)) % _PAGE)
    for weight in artifact.stored_weights:
        yield bytes_of(weight.astype(weight.dtype.newbyteorder("<"), copy=False))
        yield bytes(-weight.nbytes % ALIGNMENT)


def _checksum(pieces: Iterable[bytes | memoryview]) -> int:
    return reduce(lambda checksum, piece: zlib.crc32(piece, checksum), pieces, 0)


def _code(artifact: Artifact) -> bytes:
    return b"".join(variant.library for variant in artifact.variants)


def _address(data: bytes) -> ctypes.c_void_p:
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p)
