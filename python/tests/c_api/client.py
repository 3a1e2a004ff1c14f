"""`pir.h` as another language would bind it. Nothing here comes from `pir.runtime`."""

import ctypes
import subprocess
import sys
from ctypes import POINTER, byref, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

ARGUMENT, FILE, UNSUPPORTED, MEMORY, TIMEOUT, RUN, GPU = range(1, 8)
DTYPES = [
    *(None, "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]


def struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Options = struct(
    struct_bytes=c_size_t,
    threads=c_int64,
    memory_limit=c_int64,
    timeout=c_double,
    seed=ctypes.c_uint64,
    has_seed=c_int32,
    map_weights=c_int32,
    cpu=c_char_p,
)
Tensor = struct(data=c_void_p, bytes=c_size_t, dtype=c_int32, rank=c_int32, shape=c_int64 * 32)
Input = struct(
    name=c_char_p,
    dtype=c_int32,
    rank=c_int32,
    shape=POINTER(c_int64),
    size_names=POINTER(c_char_p),
    is_updated=c_int32,
)
Output = struct(name=c_char_p, dtype=c_int32, rank=c_int32)
Metadata = struct(key=c_void_p, key_bytes=c_size_t, value=c_void_p, value_bytes=c_size_t)
FUNCTIONS = {
    "error_kind": (c_int32, c_void_p),
    "error_message": (c_char_p, c_void_p),
    "error_free": (None, c_void_p),
    "load": (c_void_p, c_char_p, c_void_p, c_void_p),
    "load_memory": (c_void_p, c_char_p, c_size_t, c_void_p, c_void_p),
    "model_free": (None, c_void_p),
    "dtype_name": (c_char_p, c_int32),
    "dtype_bytes": (c_size_t, c_int32),
    **{f"{kind}_count": (c_size_t, c_void_p) for kind in ("input", "output", "metadata")},
    "input": (POINTER(Input), c_void_p, c_size_t),
    "output": (POINTER(Output), c_void_p, c_size_t),
    "metadata": (POINTER(Metadata), c_void_p, c_size_t),
    "cpu": (c_char_p, c_void_p),
    "threads": (c_int64, c_void_p),
    "run": (c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t),
    "buffer_free": (None, c_void_p),
    "release_memory": (None, c_void_p),
}


@cache
def prefix():
    command = [Path(sys.executable).with_name("pir-config"), "--prefix"]
    return Path(subprocess.check_output(command, text=True).removesuffix("\n"))


@cache
def library():
    loaded = ctypes.CDLL(prefix() / "lib" / "libpir.so.1")
    for name, (result, *arguments) in FUNCTIONS.items():
        function = getattr(loaded, f"pir_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


class Failure(Exception):
    def __init__(self, kind, message):
        super().__init__(message)
        self.kind = kind


def check(error):
    if error:
        kind, message = library().pir_error_kind(error), library().pir_error_message(error)
        library().pir_error_free(error)
        raise Failure(kind, message.decode())


def tensor(array, **changes):
    found = Tensor(
        array.ctypes.data, array.nbytes, DTYPES.index(array.dtype.name), array.ndim, array.shape
    )
    for name, value in changes.items():
        setattr(found, name, value)
    return found


class Model:
    def __init__(self, source, **options):
        """From a path, or from bytes."""
        self.library, self.handle = library(), c_void_p()
        rest = (
            byref(Options(**{"struct_bytes": ctypes.sizeof(Options)} | options)),
            byref(self.handle),
        )
        if isinstance(source, bytes):
            check(self.library.pir_load_memory(source, len(source), *rest))
        else:
            check(self.library.pir_load(bytes(source), *rest))

    def __del__(self):
        self.library.pir_model_free(self.handle)

    def listed(self, kind):
        count = getattr(library(), f"pir_{kind}_count")(self.handle)
        *items, end = (getattr(library(), f"pir_{kind}")(self.handle, i) for i in range(count + 1))
        assert not end
        return [item.contents for item in items]

    def run(self, inputs, outputs):
        """`outputs` is an array of tensors."""
        given = (Tensor * len(inputs))(*inputs)
        check(library().pir_run(self.handle, given, len(given), outputs, len(outputs)))

    def __call__(self, *arrays):
        outputs = (Tensor * library().pir_output_count(self.handle))()
        self.run([x if isinstance(x, Tensor) else tensor(x) for x in arrays], outputs)
        return list(map(_taken, outputs))


def _taken(output):
    data = ctypes.string_at(output.data, output.bytes)
    library().pir_buffer_free(output.data)
    return np.frombuffer(data, DTYPES[output.dtype]).reshape(output.shape[: output.rank])
