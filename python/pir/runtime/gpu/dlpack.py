"""Tensors that stay on the GPU, which pass between libraries by DLPack's `DLManagedTensor`."""

import ctypes
import math
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import DTYPES, Input
from pir.runtime.binding import array_interface, library

# DLPack's devices. Nothing may take the emulator's arrays for those of a real GPU.
CUDA, EMULATED = (2, 0), (12, 0)

_NAME = b"dltensor"
_HOSTS = (1, 3)  # the devices for plain and for pinned memory
_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}


class _ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_int64),
        ("context", c_void_p),
        ("deleter", c_void_p),
    )


def _python_function(name: str, result: type | None, *arguments: type) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_open_capsule = _python_function("PyCapsule_GetPointer", c_void_p, ctypes.py_object, c_char_p)
_is_capsule = _python_function("PyCapsule_IsValid", c_int, ctypes.py_object, c_char_p)


def _element_type(dtype: str) -> tuple[int, int, int]:
    return _CODES[dtype.rstrip("0123456789")], 8 * DTYPES[dtype].itemsize, 1


@dataclass(frozen=True)
class Borrowed:
    """An input on the GPU. The owner keeps it alive."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    nbytes: int
    owner: object


def borrow(spec: Input, value: Any, device: tuple[int, int], stream: int | None) -> Any:
    """A `Borrowed` if the value is on a GPU, and otherwise the value itself.

    Work on the `stream` will wait for what the value's library has queued.
    """
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return value
    if isinstance(value, DeviceArray) and (value._device, value.dtype) == (device, spec.dtype):
        return _borrowed(spec, value._address, value.shape, value)  # our calls leave nothing queued
    subject = f"input {spec.name!r}"
    try:
        kind, number = value.__dlpack_device__()  # Paddle gives the host no number
        if kind in _HOSTS:
            return value
        if (own := (int(kind), int(number))) != device:
            raise Error(f"{subject} is on the DLPack device {own}, not {device}")
        capsule = value.__dlpack__(stream=stream)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"{subject} cannot be shared by DLPack: {error}") from error
    if not _is_capsule(capsule, _NAME):
        raise Error(f"{subject} gives no DLPack capsule")
    tensor = _ManagedTensor.from_address(_open_capsule(capsule, _NAME))
    if (found := (tensor.code, tensor.bits, tensor.lanes)) != _element_type(spec.dtype):
        names = (name for name in DTYPES if _element_type(name) == found)
        raise Error(f"{subject} has dtype {next(names, found)}, but the model takes {spec.dtype}")
    shape = tuple(tensor.shape[: tensor.rank])
    if tensor.strides and not _is_contiguous(shape, tensor.strides[: tensor.rank]):
        raise Error(f"{subject} is on the GPU, where it must be contiguous")
    return _borrowed(spec, (tensor.data or 0) + tensor.byte_offset, shape, capsule)


def _borrowed(spec: Input, address: int, shape: tuple[int, ...], owner: object) -> Borrowed:
    dtype = DTYPES[spec.dtype]
    return Borrowed(address, shape, dtype, math.prod(shape) * dtype.itemsize, owner)


def _is_contiguous(shape: tuple[int, ...], strides: list[int]) -> bool:
    long_axes = (axis for axis, size in enumerate(shape) if size > 1)
    return 0 in shape or all(strides[axis] == math.prod(shape[axis + 1 :]) for axis in long_axes)


class DeviceArray:
    """A finished tensor on the GPU, for `torch.from_dlpack` and the like, or for another call."""

    _free = library.pir_host_free_array

    def __init__(
        self, memory: int | None, device: tuple[int, int], shape: tuple[int, ...], dtype: str
    ) -> None:
        """It takes over `memory`, which is a `PirGpuArray`."""
        self._memory, self._device, self.shape, self.dtype = memory, device, shape, dtype
        self._address = library.pir_host_array_address(memory)

    def __del__(self) -> None:
        self._free(self._memory)

    def __reduce__(self) -> Any:
        raise TypeError("a DeviceArray cannot be copied or pickled; see its numpy()")

    def numpy(self) -> np.ndarray:
        array = np.empty(self.shape, DTYPES[self.dtype])
        library.pir_host_download(self._memory, array.ctypes.data, array.nbytes)
        return array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a DeviceArray is on the GPU, so NumPy can only have a copy of it")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """NumPy makes the capsule, since a deleter written in Python is not safe everywhere."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray can only be shared as it is; see its numpy()")
        library.pir_host_share_array(self._memory)
        capsule = np.asarray(_AsIfOnHost(self)).__dlpack__()
        tensor = _ManagedTensor.from_address(_open_capsule(capsule, _NAME))
        tensor.device[:] = self.__dlpack_device__()
        tensor.code, tensor.bits, tensor.lanes = _element_type(self.dtype)
        return capsule

    def __repr__(self) -> str:
        return f"DeviceArray({self.dtype}{list(self.shape)})"


class _AsIfOnHost:
    """The base of an array whose elements nothing may touch."""

    def __init__(self, owner: DeviceArray) -> None:
        self._owner = owner
        dtype, shape = DTYPES[owner.dtype], owner.shape
        self.__array_interface__ = array_interface(owner._address, dtype, shape, is_writable=True)
