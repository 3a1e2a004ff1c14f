"""Owns the native side of a model, and makes the call."""

import ctypes
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from pir.runtime.artifact import DTYPES
from pir.runtime.binding import (
    MAX_RANK,
    TENSORS,
    Dtype,
    Handle,
    Hooks,
    Options,
    Timing,
    array_interface,
    library,
)
from pir.runtime.gpu.dlpack import Borrowed
from pir.runtime.pirx import File
from pir.runtime.signals import SignalWatch

Inputs: TypeAlias = Sequence[np.ndarray | Borrowed]
Tensors: TypeAlias = "ctypes.Array[ctypes.c_char]"
Timings: TypeAlias = "ctypes.Array[Timing] | None"

_TENSOR_BYTES = TENSORS[0].size
_CODES = {dtype: Dtype[dtype.name.upper()].value for dtype in DTYPES.values()}
_DTYPES = {Dtype[name.upper()].value: dtype for name, dtype in DTYPES.items()}


class _OutputBuffer:
    """The base of an output array. Its memory returns to the pool when no array is left on it."""

    __slots__ = ("__array_interface__", "_address")
    _free = library.pir_buffer_free

    def __init__(self, address: int, dtype: np.dtype, shape: Sequence[int]) -> None:
        self._address = address
        self.__array_interface__ = array_interface(address, dtype, shape, is_writable=True)

    def __del__(self) -> None:
        self._free(self._address)


class Engine:
    """Its inputs are dense. A model that draws random numbers may be given its key after them."""

    def __init__(self, file: File, options: Options, collective: object = None) -> None:
        self._model = Handle(library.pir_model_free, file)
        library.pir_host_create_model(file.handle, options, collective, self._model)
        self.variant = file.artifact.variants[library.pir_host_variant(self._model)]
        self._input_count = len(file.artifact.callers_inputs)
        self._output_count = len(file.artifact.outputs)
        self._results = ctypes.c_char * (_TENSOR_BYTES * self._output_count)
        self._idle_watches: list[SignalWatch] = []

    def check_types(self, inputs: Inputs) -> None:
        """These need not be dense."""
        library.pir_host_check_types(self._model, _tensors(inputs), len(inputs))

    def check(self, inputs: Inputs) -> None:
        """As `run` will."""
        library.pir_host_check_inputs(self._model, _tensors(inputs), len(inputs))

    def draw_key(self) -> np.ndarray:
        key = np.empty((), np.int64)
        library.pir_host_draw_key(self._model, key.ctypes.data)
        return key

    def run(self, inputs: Inputs, timings: Timings = None) -> list[Any]:
        results = self._results()
        try:
            self._call(inputs, results, Hooks(timings))
        finally:  # a signal's handler may raise as soon as a good call returns
            outputs = [
                np.asarray(_OutputBuffer(address, _DTYPES[dtype], shape))
                for address, dtype, shape in described(results)
                if address
            ]
        return outputs

    def _call(self, inputs: Inputs, results: Tensors, hooks: Hooks) -> None:
        # No lock: `pop` and `append` are atomic, and a lock could be held across a `fork`.
        try:
            signals = self._idle_watches.pop()
        except IndexError:
            signals = SignalWatch()
        hooks.interrupted = signals.callback()
        if len(inputs) > (count := self._input_count):
            hooks.key = _address(inputs[count])
        try:
            library.pir_host_run(
                self._model, _tensors(inputs), count, results, self._output_count, hooks
            )
        finally:
            signals.raise_pending()
            self._idle_watches.append(signals)

    def release_memory(self) -> None:
        library.pir_release_memory(self._model)


def dtype_code(dtype: np.dtype) -> int | None:
    """In either byte order, and for the bfloat16 that ml_dtypes adds to NumPy."""
    return _CODES.get(dtype) or Dtype.__members__.get(dtype.name.upper())


def _tensors(inputs: Inputs) -> bytes:
    tensors = []
    for x in inputs:
        sizes = (shape := x.shape)[:MAX_RANK]
        fields = _address(x), x.nbytes, dtype_code(x.dtype), len(shape), *sizes
        tensors.append(TENSORS[len(sizes)].pack(*fields))
    return b"".join(tensors)


def _address(x: np.ndarray | Borrowed) -> int:
    return x.address if isinstance(x, Borrowed) else x.ctypes.data


def described(tensors: Tensors) -> Iterator[tuple[int, int, tuple[int, ...]]]:
    """The address, the code of the dtype and the shape of each."""
    for offset in range(0, len(tensors), _TENSOR_BYTES):
        address, _, dtype, rank = TENSORS[0].unpack_from(tensors, offset)
        yield address, dtype, TENSORS[rank].unpack_from(tensors, offset)[4:]
