"""The declarations of `native/pir.h` and `native/hosting.h`, for ctypes."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from struct import Struct
from typing import Any

import numpy as np

import pir._built
from pir.errors import Error
from pir.runtime import headers

PREFIX = Path(pir._built.__file__).parent  # under which the C library is installed
MAX_RANK = headers.constant("pir.h", "PIR_MAX_RANK")
Dtype = headers.enumeration("pir.h", "PirDtype", "PIR_")


class Options(ctypes.Structure):
    _fields_ = (
        ("struct_bytes", c_size_t),
        ("threads", c_int64),
        ("memory_limit", c_int64),
        ("timeout", c_double),
        ("seed", ctypes.c_uint64),
        ("has_seed", c_int32),
        ("map_weights", c_int32),
        ("cpu", c_char_p),
    )


# A `PirTensor` of each rank: data, bytes, dtype, rank and sizes. It is quicker than a `Structure`.
TENSORS = [Struct(f"PNii{rank}q{8 * (MAX_RANK - rank)}x") for rank in range(MAX_RANK + 1)]


class Parts(ctypes.Structure):
    _fields_ = (
        ("header", c_void_p),
        ("header_bytes", c_size_t),
        ("code", c_void_p),
        ("code_bytes", c_size_t),
        ("weights", c_void_p),
        ("weight_bytes", c_size_t),
    )


class Timing(ctypes.Structure):
    _fields_ = (
        ("seconds", c_double),
        ("count", c_int64),
        ("operations", c_int64),
        ("bytes", c_int64),
    )


Collective = ctypes.CFUNCTYPE(c_int, POINTER(c_int64))
Interrupted = ctypes.CFUNCTYPE(c_int)


class Hooks(ctypes.Structure):
    _fields_ = (
        ("timings", POINTER(Timing)),
        ("interrupted", Interrupted),
        ("key", c_void_p),
        ("is_on_gpu", c_char_p),
        ("arrays", c_void_p),
    )


class GpuState(ctypes.Structure):
    _fields_ = (("stream", c_void_p), ("launches", c_int64), ("replays", c_int64))


library = ctypes.CDLL(
    str(PREFIX / "lib" / f"libpir.so.{headers.constant('pir.h', 'PIR_ABI_VERSION')}")
)


class Handle(c_void_p):
    """A native object, which a function fills in. It is freed with the last reference to it."""

    def __init__(self, free: Callable[[int | None], None], *keeps: object) -> None:
        super().__init__()
        self._free, self._keeps = free, keeps

    def __del__(self) -> None:
        self._free(self.value)


class NativeMemory:
    """The base of a read-only array whose memory belongs to a native object."""

    def __init__(self, owner: Handle, address: int, dtype: np.dtype, shape: Sequence[int]) -> None:
        self._owner = owner
        self.__array_interface__ = array_interface(address, dtype, shape, is_writable=False)


def array_interface(
    address: int, dtype: np.dtype, shape: Sequence[int], is_writable: bool
) -> dict[str, Any]:
    data = address, not is_writable
    return {"version": 3, "data": data, "typestr": dtype.str, "shape": tuple(shape)}


def declare(name: str, result: type | None, *arguments: type) -> None:
    function = getattr(library, name)
    function.restype, function.argtypes = result, arguments


def _declare_fallible(name: str, *arguments: type) -> None:
    """Its `PirError` is raised."""
    declare(name, c_void_p, *arguments)
    getattr(library, name).errcheck = _raise_any


def _raise_any(error: int | None, *_: object) -> None:
    if error:
        message = library.pir_error_message(error)
        library.pir_error_free(error)
        raise Error(message.decode(errors="surrogateescape"))  # as paths are


_TENSORS_AND_COUNT = c_void_p, c_size_t
declare("pir_error_message", c_char_p, c_void_p)
declare("pir_error_free", None, c_void_p)
declare("pir_model_free", None, c_void_p)
declare("pir_buffer_free", None, c_void_p)
declare("pir_release_memory", None, c_void_p)
_declare_fallible("pir_host_read_file", c_char_p, c_int32, POINTER(c_void_p))
_declare_fallible("pir_host_file_parts", c_void_p, POINTER(Parts))
_declare_fallible("pir_host_assemble_file", POINTER(Parts), c_void_p, POINTER(c_void_p))
declare("pir_host_free_file", None, c_void_p)
declare("pir_host_failed_download", c_char_p, c_char_p, c_size_t)
_declare_fallible("pir_host_create_model", c_void_p, POINTER(Options), c_void_p, POINTER(c_void_p))
declare("pir_host_variant", c_size_t, c_void_p)
_declare_fallible("pir_host_check_types", c_void_p, *_TENSORS_AND_COUNT)
_declare_fallible("pir_host_check_inputs", c_void_p, *_TENSORS_AND_COUNT)
_declare_fallible("pir_host_draw_key", c_void_p, c_void_p)
_declare_fallible(
    "pir_host_run", c_void_p, *_TENSORS_AND_COUNT, *_TENSORS_AND_COUNT, POINTER(Hooks)
)
declare("pir_host_gpu_state", None, c_void_p, POINTER(GpuState))
_declare_fallible("pir_host_upload", c_void_p, c_void_p, c_size_t, POINTER(c_void_p))
_declare_fallible("pir_host_download", c_void_p, c_void_p, c_size_t)
declare("pir_host_array_address", c_void_p, c_void_p)
declare("pir_host_share_array", None, c_void_p)
declare("pir_host_free_array", None, c_void_p)
declare("pir_host_cpu_feature", c_char_p, c_size_t)
declare("pir_host_cap_cores", c_int64, c_char_p, c_int64)
declare("pir_host_cap_memory", c_int64, c_char_p, c_int64)
