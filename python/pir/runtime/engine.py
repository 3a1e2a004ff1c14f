"""Owns the native side of a model, and makes the call."""

import ctypes
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import DTYPES
from pir.runtime.binding import (
    MAX_RANK,
    Dtype,
    Handle,
    Hooks,
    NativeMemory,
    Options,
    Tensor,
    Timing,
    library,
)
from pir.runtime.gpu.dlpack import Borrowed
from pir.runtime.pirx import File
from pir.runtime.signals import SignalWatch

Inputs: TypeAlias = Sequence[np.ndarray | Borrowed]
Timings: TypeAlias = "ctypes.Array[Timing] | None"

_CODES = {dtype: Dtype[dtype.name.upper()].value for dtype in DTYPES.values()}
_DTYPES = {Dtype[name.upper()].value: dtype for name, dtype in DTYPES.items()}


class Engine:
    """Its inputs are dense. A model that draws random numbers may be given its key after them."""

    def __init__(self, file: File, options: Options, collective: object = None) -> None:
        self._model = Handle(library.pir_model_free, file)
        library.pir_host_create_model(file.handle, options, collective, self._model)
        self.variant = file.artifact.variants[library.pir_host_variant(self._model)]
        self._input_count = len(file.artifact.callers_inputs)
        self._results = Tensor * len(file.artifact.results)
        self._idle_watches: list[SignalWatch] = []

    def check_types(self, inputs: Inputs) -> None:
        """These need not be dense."""
        library.pir_host_check_types(self._model, _tensors(inputs), len(inputs))

    def check(self, inputs: Inputs) -> None:
        """As `run` will, unless it has a device."""
        library.pir_host_check_inputs(self._model, _tensors(inputs), len(inputs))

    def draw_key(self) -> np.ndarray:
        key = np.empty((), np.int64)
        library.pir_host_draw_key(self._model, key.ctypes.data)
        return key

    def run(self, inputs: Inputs, timings: Timings = None, device: int | None = None) -> list[Any]:
        """`device` is the address of that hook. An output that it holds is None."""
        # No lock: `pop` and `append` are atomic, and a lock could be held across a `fork`.
        try:
            signals = self._idle_watches.pop()
        except IndexError:
            signals = SignalWatch()
        tensors, count, results = _tensors(inputs), self._input_count, self._results()
        key = tensors[count].data if len(inputs) > count else None
        hooks = Hooks(timings, signals.callback(), device, key)
        try:
            library.pir_host_run(self._model, tensors, count, results, len(results), hooks)
        finally:  # a signal's handler may raise as soon as a good call returns
            outputs = [_taken(result) if result.data else None for result in results]
            signals.raise_pending()
            self._idle_watches.append(signals)
        return outputs

    def find(self, symbol: str) -> int:
        if not (address := library.pir_host_find(self._model, symbol.encode())):
            raise Error(f"the model's code lacks {symbol}")
        return address

    def release_memory(self) -> None:
        library.pir_release_memory(self._model)


def dtype_code(dtype: np.dtype) -> int | None:
    """In either byte order, and for the bfloat16 that ml_dtypes adds to NumPy."""
    return _CODES.get(dtype) or Dtype.__members__.get(dtype.name.upper())


def _tensors(inputs: Inputs) -> "ctypes.Array[Tensor]":
    tensors: Any = (Tensor * len(inputs))()
    for position, x in enumerate(inputs):
        address = x.address if isinstance(x, Borrowed) else x.ctypes.data
        shape = x.shape
        tensors[position] = address, x.nbytes, dtype_code(x.dtype), len(shape), shape[:MAX_RANK]
    return tensors


def _taken(result: Tensor) -> np.ndarray:
    """Its memory returns to the pool when no array is left on it."""
    buffer = Handle(library.pir_buffer_free)
    buffer.value = address = result.data
    shape = result.shape[: result.rank]
    return np.asarray(NativeMemory(buffer, address, _DTYPES[result.dtype], shape, is_writable=True))
