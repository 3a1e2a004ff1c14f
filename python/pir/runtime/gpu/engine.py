"""Makes the calls of a model for a GPU, whose tensors may be there."""

from ctypes import addressof, c_void_p
from typing import Any

import numpy as np

from pir.runtime.artifact import Input
from pir.runtime.binding import GpuState, Hooks, Options, library
from pir.runtime.engine import Engine, Inputs, Timings, described
from pir.runtime.gpu import dlpack
from pir.runtime.gpu.dlpack import Borrowed, DeviceArray
from pir.runtime.pirx import File


class GpuEngine(Engine):
    def __init__(self, file: File, options: Options, collective: object = None) -> None:
        super().__init__(file, options, collective)
        assert file.artifact.gpu is not None
        self._outputs, self._stream = file.artifact.outputs, self.state().stream
        self._device = dlpack.CUDA if file.artifact.gpu.images else dlpack.EMULATED

    def state(self) -> GpuState:
        """Among it, how many `launches` and `replays` of graphs the calls have made so far."""
        library.pir_host_gpu_state(self._model, state := GpuState())
        return state

    def adopt(self, spec: Input, value: Any) -> Any:
        return dlpack.borrow(spec, value, self._device, self._stream)

    def to_device(self, array: np.ndarray, dtype: str) -> DeviceArray:
        library.pir_host_upload(self._model, array.ctypes.data, array.nbytes, memory := c_void_p())
        return DeviceArray(memory.value, self._device, array.shape, dtype)

    def run(self, inputs: Inputs, timings: Timings = None) -> list[Any]:
        is_on_gpu = bytes(isinstance(x, Borrowed) for x in inputs)
        if not any(is_on_gpu):
            return super().run(inputs, timings)
        results, arrays = self._results(), (c_void_p * len(self._outputs))()
        hooks = Hooks(timings, is_on_gpu=is_on_gpu, arrays=addressof(arrays))
        try:
            self._call(inputs, results, hooks)
        finally:
            found = zip(arrays, described(results), self._outputs, strict=True)
            outputs = [
                DeviceArray(memory, self._device, shape, spec.dtype)
                for memory, (_, _, shape), spec in found
                if memory
            ]
        return outputs
