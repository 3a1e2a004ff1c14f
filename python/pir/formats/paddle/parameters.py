"""The `.pdiparams` file: tensors without names, one after the other in the order of their names."""

import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import BinaryIO, TypeAlias

import numpy as np

from pir.errors import Error
from pir.formats.paddle import tags
from pir.formats.paddle.graph import TensorType
from pir.formats.paddle.tensor_types import check_limits, dtype_named
from pir.runtime.files import bytes_of, in_file, map_file
from pir.symbolic import without_units

# The type of each weight. None is for one that no op reads, and that may hold any tensor.
Declared: TypeAlias = Mapping[str, TensorType | None]

_DTYPE_FIELD, _SIZE_FIELD = 0x08, 0x10  # the keys of the protobuf message TensorDesc
_MAX_DESCRIPTION = 1024  # bytes
_MAX_LOD_LEVELS = 16


def read_parameters(path: Path, declared: Declared) -> dict[str, np.ndarray]:
    """Maps a file into memory, or from a folder the file of each weight that is needed."""
    if not path.is_dir():
        with in_file(path):
            return parse_parameters(map_file(path), declared)
    weights: dict[str, np.ndarray] = {}
    for name, type in declared.items():
        if type is not None:
            if (file := PurePath(name)).is_absolute() or ".." in file.parts:
                raise Error(f"{path}: the weight '{name}' would be a file outside this folder")
            with in_file(path / file):
                weights |= parse_parameters(map_file(path / file), {name: type})
    return weights


def parse_parameters(data: memoryview, declared: Declared) -> dict[str, np.ndarray]:
    """Checks that the data holds exactly what the program declares."""
    weights, cursor = {}, _Cursor(data)
    for name, expected in sorted(declared.items()):
        try:
            weights[name] = cursor.tensor(expected)
        except Error as error:
            raise Error(f"at the weight '{name}', {error}") from None
    if cursor.rest:
        raise Error(f"has {len(cursor.rest)} bytes too many; is it another model's?")
    return weights


def write_parameters(file: BinaryIO, weights: Mapping[str, np.ndarray]) -> None:
    for _, weight in sorted(weights.items()):
        fields = [_DTYPE_FIELD, tags.DTYPE_CODES[weight.dtype.name]]
        fields += [number for size in weight.shape for number in (_SIZE_FIELD, size)]
        description = b"".join(map(_varint, fields))
        file.write(struct.pack("<IQII", 0, 0, 0, len(description)) + description)
        file.write(bytes_of(weight))


class _Cursor:
    def __init__(self, data: memoryview) -> None:
        self.rest = data

    def tensor(self, expected: TensorType | None) -> np.ndarray:
        """A version, offsets of sequences (LoD), a version, a TensorDesc, and the elements."""
        if expected:
            dtype_named(expected.dtype)  # refuses one that is not supported
        version, lod_levels = self.unpack("<IQ")
        _check_format(version == 0 and lod_levels <= _MAX_LOD_LEVELS)
        for _ in range(lod_levels):
            self.take(*self.unpack("<Q"))
        version, length = self.unpack("<II")
        _check_format(version == 0 and length <= _MAX_DESCRIPTION)
        found = _description(self.take(length))
        if expected and not _fits(found, expected):
            raise Error(
                f"it holds {found}, but the program needs {expected}; is it another model's?"
            )
        check_limits(found.shape)
        dtype = dtype_named(found.dtype).numpy
        data = self.take(math.prod(found.shape) * dtype.itemsize)
        return np.frombuffer(data, dtype).reshape(found.shape)

    def unpack(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def take(self, count: int) -> memoryview:
        if count > len(self.rest):
            raise Error("the file is cut short")
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken


def _fits(found: TensorType, declared: TensorType) -> bool:
    """Whether a stored tensor has its declared type.

    Paddle goes by the file, and its tools add and drop axes of size 1.
    """
    if found.dtype == "int8" and "float" in declared.dtype:  # as its quantiser leaves weights
        found = replace(found, dtype=declared.dtype)
    if found.dtype != declared.dtype:
        return False
    if len(found.shape) != len(declared.shape):
        return without_units(found.shape) == without_units(declared.shape)
    return all(size in (-1, real) for size, real in zip(declared.shape, found.shape, strict=True))


def _description(message: memoryview) -> TensorType:
    numbers = list(_varints(message))
    keys, values = numbers[::2], numbers[1::2]
    _check_format(values and keys == [_DTYPE_FIELD] + [_SIZE_FIELD] * (len(values) - 1))
    return TensorType(tags.dtype_of_code(values[0]), tuple(values[1:]))


def _varints(message: memoryview) -> Iterator[int]:
    number = shift = 0
    for byte in message:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def _varint(number: int) -> bytes:
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _check_format(condition: object) -> None:
    if not condition:
        raise Error("it is damaged, or is not a file of Paddle weights")
