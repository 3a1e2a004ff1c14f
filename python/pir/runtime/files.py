"""Reads and writes files so that every failure is an `Error`, and none leaves half a file."""

import contextlib
import ctypes
import mmap
import os
import re
import stat
from collections.abc import Iterator
from ctypes import c_int, c_long, c_size_t, c_void_p
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pir.errors import Error
from pir.runtime.binding import library

PARTIAL_NAME = re.compile(r"\.pir-[0-9a-f]{16}\.partial")  # of a file still being written

_MAP_FIXED = 0x10
_mmap = ctypes.CDLL(None, use_errno=True).mmap
_mmap.restype, _mmap.argtypes = c_void_p, (c_void_p, c_size_t, c_int, c_int, c_int, c_long)


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """A new file, which replaces `path` only if the block ends well.

    Unless `durable`, a power cut may still leave it damaged. A link is written through.
    """
    with _reporting("write", path):
        target = Path(os.path.realpath(checked_path(path)))
        if target.exists() and not target.is_file():
            raise Error(f"cannot write {os.fspath(path)}: it is not a regular file")
        partial = target.with_name(f".pir-{os.urandom(8).hex()}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    partial.chmod(stat.S_IMODE(target.stat().st_mode))
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def open_regular(path: str | os.PathLike[str]) -> Iterator[BufferedReader]:
    """Opens a file for reading. Refuses pipes and devices, which may block or never end."""
    with _reporting("read", path), _open_regular(checked_path(path)) as file:
        yield file


def map_file(path: Path) -> memoryview:
    """The bytes of a model's file. Call it `in_file`."""
    with _open_regular(path) as file:
        refuse_failed_download(file.peek())
        return memoryview(_map_whole(file))


def _map_whole(file: BinaryIO) -> mmap.mmap:
    """Maps a file for reading, and keeps no descriptor, of which a process may have few.

    `mmap.mmap` would keep one, so it only reserves the addresses, and the file goes over them.
    """
    size = os.fstat(file.fileno()).st_size
    mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
    address, flags = np.frombuffer(mapping, np.uint8).ctypes.data, mmap.MAP_SHARED | _MAP_FIXED
    if _mmap(address, size, mmap.PROT_READ, flags, file.fileno(), 0) != address:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return mapping


def bytes_of(array: np.ndarray) -> memoryview:
    """Its elements, as a file holds them."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def refuse_failed_download(start: bytes) -> None:
    """Names what stands in place of a file, given its first bytes."""
    if problem := library.pir_host_failed_download(start, len(start)):
        raise Error(problem.decode())


@contextlib.contextmanager
def in_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Puts the file's name before the message of an error."""
    try:
        yield
    except (Error, OSError) as error:
        raise Error(f"{os.fspath(path)}: {getattr(error, 'strerror', None) or error}") from None


def checked_path(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise Error(f"expected a path, not {path!r:.100}")
    return os.fsdecode(path)


def _open_regular(path: str | Path) -> BufferedReader:
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError("is not a regular file")
    return open(path, "rb")


@contextlib.contextmanager
def _reporting(verb: str, path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"cannot {verb} {os.fspath(path)}: {error.strerror or error}") from error
