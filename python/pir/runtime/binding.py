"""The declarations of `native/api.h`, for ctypes."""

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_void_p
from pathlib import Path

import pir._built
from pir.runtime import headers

Collective = ctypes.CFUNCTYPE(c_int, POINTER(c_int64))


class EngineOptions(ctypes.Structure):
    _fields_ = (
        ("library", c_char_p),
        ("library_bytes", c_int64),
        ("weights", POINTER(c_int64)),
        ("outputs", c_int64),
        ("output_ranks", POINTER(c_int64)),
        ("output_element_bytes", POINTER(c_int64)),
        ("labels", c_int64),
        ("threads", c_int64),
        ("memory_limit", c_int64),
        ("timeout", c_double),
        ("collective", Collective),
    )


Status = headers.enumeration("api.h", "PirStatus", "PIR_")


class Timing(ctypes.Structure):
    _fields_ = (
        ("seconds", c_double),
        ("count", c_int64),
        ("operations", c_int64),
        ("bytes", c_int64),
    )


Interrupted = ctypes.CFUNCTYPE(c_int)

library = ctypes.CDLL(str(Path(pir._built.__file__).with_name("libpir_runtime.so")))


def declare(name: str, result: type | None, *arguments: type) -> None:
    function = getattr(library, name)
    function.restype, function.argtypes = result, arguments


declare("pir_engine_create", c_void_p, POINTER(EngineOptions), c_char_p, c_int64)
declare("pir_engine_destroy", None, c_void_p)
declare("pir_engine_find", c_void_p, c_void_p, c_char_p)
declare("pir_session_use_device", None, c_void_p, c_void_p)
declare("pir_session_create", c_void_p, c_void_p)
declare("pir_session_destroy", None, c_void_p)
declare("pir_session_results", POINTER(c_int64), c_void_p)
declare("pir_session_details", POINTER(c_int64), c_void_p)
declare("pir_run", c_int64, c_void_p, c_char_p, c_char_p, c_void_p, c_void_p)
declare("pir_output_free", None, c_void_p)
declare("pir_output_trim", None)
