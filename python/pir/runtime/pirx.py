"""The `.pirx` file: an artifact in one piece. `docs/deploying.md` describes the format."""

import codecs
import contextlib
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from io import BufferedReader

from pir.errors import Error
from pir.runtime import pirx_header
from pir.runtime.artifact import Artifact
from pir.runtime.files import (
    atomic_write,
    bytes_of,
    checked_path,
    in_file,
    open_regular,
    refuse_failed_download,
)
from pir.runtime.weights import ALIGNMENT, Block, lay_out

VERSION = 1

_MAGIC = b"\x89PIRX\r\n\x1a"
_STAMP = struct.Struct("<8sII")  # the magic, the version, and the CRC-32 of all that follows
_SIZES = struct.Struct("<QQQ")  # of the header, the library and the weights
_PREAMBLE_BYTES = _STAMP.size + _SIZES.size
_PAGE = 4096
_MAX_HEADER_BYTES = 64 << 20
_READ_BYTES = 256 << 10  # small enough to be still in cache for the checksum


def path_of_rank(path: str | os.PathLike[str], rank: int) -> str | os.PathLike[str]:
    """A sharded model is a file for each rank: `model.pirx`, `model.pirx.1` and so on."""
    return f"{checked_path(path)}.{rank}" if rank else path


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


def read(path: str | os.PathLike[str], *, map_weights: bool = False) -> Artifact:
    with open_regular(path) as file, in_file(path):
        return _read(file, map_weights)


def read_rank(path: str | os.PathLike[str]) -> tuple[int, int]:
    """Whose file it is, and of how many ranks, from its header alone."""
    with open_regular(path) as file, in_file(path):
        header_bytes, _, _ = _SIZES.unpack_from(_read_preamble(file), _STAMP.size)
        with contextlib.suppress(ValueError, RecursionError):
            return pirx_header.decode_rank(file.read(header_bytes))
    return 0, 1  # `read` will tell a damaged file from one that was written wrongly


def _pieces(header: bytes, artifact: Artifact) -> Iterator[bytes | memoryview]:
    _, weight_bytes = lay_out(weight.nbytes for weight in artifact.weights)
    yield _SIZES.pack(len(header), len(artifact.library), weight_bytes)
    yield header
    yield artifact.library
    yield bytes(_padding(len(header), len(artifact.library)))
    for weight in artifact.weights:
        yield bytes_of(weight.astype(weight.dtype.newbyteorder("<"), copy=False))
        yield bytes(-weight.nbytes % ALIGNMENT)


def _checksum(pieces: Iterable[bytes | memoryview]) -> int:
    return reduce(lambda checksum, piece: zlib.crc32(piece, checksum), pieces, 0)


def _padding(header_bytes: int, library_bytes: int) -> int:
    return -(_PREAMBLE_BYTES + header_bytes + library_bytes) % _PAGE


def _read_preamble(file: BufferedReader) -> bytes:
    """Checks the kind of the file, its version and its length."""
    preamble = file.read(_PREAMBLE_BYTES)
    _check_kind(preamble)
    _, version, _ = _STAMP.unpack_from(preamble)
    if version != VERSION:
        advice = "upgrade pir" if version > VERSION else "compile the model again"
        raise Error(f"has format version {version}, but this pir reads {VERSION}: {advice}")

    header_bytes, library_bytes, weight_bytes = _SIZES.unpack_from(preamble, _STAMP.size)
    padding_bytes = _padding(header_bytes, library_bytes)
    declared = _PREAMBLE_BYTES + header_bytes + library_bytes + padding_bytes + weight_bytes
    actual = os.fstat(file.fileno()).st_size
    if actual != declared:
        cause = "cut short" if actual < declared else "damaged"
        raise Error(f"is {cause}: it has {actual:,} bytes, but declares {declared:,}")
    if header_bytes > _MAX_HEADER_BYTES:
        raise Error(f"is damaged: its header exceeds {_MAX_HEADER_BYTES:,} bytes")
    return preamble


def _read(file: BufferedReader, map_weights: bool) -> Artifact:
    preamble = _read_preamble(file)
    _, _, expected_checksum = _STAMP.unpack_from(preamble)
    header_bytes, library_bytes, weight_bytes = _SIZES.unpack_from(preamble, _STAMP.size)
    padding_bytes = _padding(header_bytes, library_bytes)
    header, library = file.read(header_bytes), file.read(library_bytes)
    checksum = _checksum([preamble[_STAMP.size :], header, library, file.read(padding_bytes)])
    block = Block.of_rest(file) if map_weights else Block.of_size(weight_bytes)
    for offset in range(0, weight_bytes, _READ_BYTES):
        part = block.contents[offset : offset + _READ_BYTES]
        if not map_weights:
            file.readinto(part)
        checksum = zlib.crc32(part, checksum)
    if checksum != expected_checksum:
        raise Error("is damaged: its checksum does not match")

    try:
        return pirx_header.decode(header, library, block)
    except (ValueError, RecursionError) as error:
        raise Error(f"its header is invalid: {error}") from None


def _check_kind(preamble: bytes) -> None:
    refuse_failed_download(preamble)
    if preamble.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
        raise Error("is JSON, not a .pirx file: compile a Paddle program first")
    if not _MAGIC.startswith(preamble[: len(_MAGIC)]):
        raise Error("is not a .pirx file")
    if len(preamble) < _PREAMBLE_BYTES:
        raise Error(f"is cut short: it has {len(preamble)} bytes")
