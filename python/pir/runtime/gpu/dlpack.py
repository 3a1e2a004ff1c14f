"""Tensors that stay on the GPU, which pass between libraries by DLPack's `DLManagedTensor`."""

import ctypes
import math
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import DTYPES, Input
from pir.runtime.gpu.driver import Copy, Driver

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
    """An input on the GPU. The capsule keeps it alive."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    nbytes: int
    capsule: object


def borrow(driver: Driver, spec: Input, value: Any) -> Any:
    """A `Borrowed` if the value is on a GPU, and otherwise the value itself."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return value
    subject = f"input {spec.name!r}"
    try:
        kind, number = value.__dlpack_device__()  # Paddle gives the host no number
        if kind in _HOSTS:
            return value
        if (device := (int(kind), int(number))) != driver.dlpack_device:
            raise Error(f"{subject} is on the DLPack device {device}, not {driver.dlpack_device}")
        capsule = value.__dlpack__(stream=driver.dlpack_stream)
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
    address = (tensor.data or 0) + tensor.byte_offset
    dtype = DTYPES[spec.dtype]
    return Borrowed(address, shape, dtype, math.prod(shape) * dtype.itemsize, capsule)


def _is_contiguous(shape: tuple[int, ...], strides: list[int]) -> bool:
    long_axes = (axis for axis, size in enumerate(shape) if size > 1)
    return 0 in shape or all(strides[axis] == math.prod(shape[axis + 1 :]) for axis in long_axes)


class DeviceArray:
    """A finished tensor on the GPU, for `torch.from_dlpack` and the like, or for another call."""

    def __init__(
        self,
        driver: Driver,
        address: int,
        shape: tuple[int, ...],
        dtype: str,
        give_back: Callable[[bool], None],
    ) -> None:
        self.shape, self.dtype = shape, dtype
        self._driver, self._address, self._give_back = driver, address, give_back
        self._was_exported = False  # for use on a stream other than ours

    def __del__(self) -> None:
        self._give_back(self._was_exported)

    def numpy(self) -> np.ndarray:
        array = np.empty(self.shape, DTYPES[self.dtype])
        with self._driver.current():
            if self._was_exported:
                self._driver.wait_for_all_streams()
            self._driver.download(array.ctypes.data, self._address, array.nbytes)
        return array

    def _copy_into(self, target: np.ndarray | Borrowed) -> None:
        """Starts the copy. The driver must be current."""
        if isinstance(target, np.ndarray):
            self._driver.download(target.ctypes.data, self._address, target.nbytes)
        elif target.nbytes:
            self._driver.run(Copy(target.address, self._address, target.nbytes))

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._driver.dlpack_device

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
        self._was_exported |= stream is None or stream != self._driver.dlpack_stream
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
        self.__array_interface__ = {
            "version": 3,
            "data": (owner._address, False),
            "typestr": DTYPES[owner.dtype].str,
            "shape": owner.shape,
        }
