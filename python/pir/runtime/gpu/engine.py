"""Makes the calls of a model for a GPU, one at a time. Those that repeat become CUDA graphs."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import DTYPES, Artifact, Input, Output
from pir.runtime.engine import Engine, Inputs, Timings
from pir.runtime.gpu import dlpack
from pir.runtime.gpu.call import Call
from pir.runtime.gpu.device import Device
from pir.runtime.gpu.dlpack import Borrowed, DeviceArray
from pir.runtime.gpu.driver import Memory, OutOfMemory
from pir.runtime.gpu.recording import DeviceOutput, Recording
from pir.runtime.gpu.requests import Server

_MOST_RECORDINGS = 32

T = TypeVar("T")


class GpuEngine:
    def __init__(self, artifact: Artifact, host: Engine, memory_limit: int) -> None:
        self._results, self._host = artifact.results, host
        self._device = Device(artifact, host.find, memory_limit)
        self._driver, self._lock = self._device.driver, threading.Lock()
        self._recordings = deque[Recording](maxlen=_MOST_RECORDINGS)  # the latest used comes first
        names = [spec.name for spec in artifact.inputs]
        self._updated = [names.index(name) for name in artifact.updated]

    def adopt(self, spec: Input, value: Any) -> Any:
        return dlpack.borrow(self._driver, spec, value)

    def run(self, inputs: Inputs, timings: Timings = None) -> list[Any]:
        """The inputs must have been checked, and end with the key if the model draws."""
        results = self._take_turn(lambda: self._write_back(inputs, self._call(inputs, timings)))
        return list(map(_squeezed, self._results, results))

    def to_device(self, array: np.ndarray, dtype: str) -> DeviceArray:
        def upload() -> DeviceArray:
            block = self._device.pool.take(array.nbytes)
            self._driver.upload(block.address, array.ctypes.data, array.nbytes)
            self._driver.wait()
            return self._lend(block, array.shape, dtype)

        return self._take_turn(upload)

    def release_memory(self) -> None:
        self._take_turn(self._release_memory)

    def _take_turn(self, work: Callable[[], T]) -> T:
        """What earlier calls have kept may be in the way, so without room it starts afresh once."""
        with self._lock, self._driver.current():
            self._device.pool.collect()
            with suppress(OutOfMemory):
                return work()
            self._release_memory()
            return work()

    def _release_memory(self) -> None:
        self._recordings.clear()
        self._device.release_memory()
        self._host.release_memory()

    def _call(self, inputs: Inputs, timings: Timings) -> list[Any]:
        key = [(x.shape, x.address if isinstance(x, Borrowed) else None) for x in inputs]
        if timings is None:
            for recording in [each for each in self._recordings if each.key == key]:
                if (blocks := self._device.pool.take_again(recording.blocks)) is not None:
                    self._replay(recording, inputs)
                    return self._outputs(recording, blocks)
        recording = Recording(key)
        call = Call(self._device, inputs, recording, is_timed=timings is not None)
        try:
            self._run_host_function(call, inputs, timings)
            if recording.is_repeatable:
                self._recordings.appendleft(recording)
            return self._outputs(recording, call.blocks)
        finally:
            if not self._device.arena.reset():
                self._recordings.clear()  # their addresses are gone

    def _write_back(self, inputs: Inputs, results: list[Any]) -> list[Any]:
        """Copies the last results into the updated inputs, and gives the others."""
        count = len(results) - len(self._updated)
        for position, new in zip(self._updated, results[count:], strict=True):
            if isinstance(new, DeviceArray):
                new._copy_into(inputs[position])
            else:
                np.copyto(inputs[position], new)  # type: ignore[arg-type]
        if self._updated:
            self._driver.wait()
        return results[:count]

    def _run_host_function(self, call: Call, inputs: Inputs, timings: Timings) -> None:
        server = Server(call.serve)
        try:
            arrays = self._host.run(inputs, timings, server.address)
            for index, array in enumerate(arrays):
                if array is not None:
                    call.add_host_output(index, array)
        except Error:
            if server.raised:
                raise server.raised.pop() from None
            raise
        finally:
            self._finish(call.recording)

    def _replay(self, recording: Recording, inputs: Inputs) -> None:
        self._recordings.remove(recording)
        self._recordings.appendleft(recording)
        try:
            recording.replay(self._driver, inputs)
        finally:
            self._finish(recording)

    def _finish(self, recording: Recording) -> None:
        """Waits. A kernel's failure came before any that the host has met since, so it wins."""
        if recording.can_fail:
            self._device.raise_failure()
        else:
            self._driver.wait()

    def _outputs(self, recording: Recording, blocks: Mapping[int, Memory]) -> list[Any]:
        outputs: list[Any] = []
        for index, spec in enumerate(self._results):
            found = recording.outputs[index]
            if not isinstance(found, DeviceOutput):
                outputs.append(found.copy())
            elif found.address in blocks:
                outputs.append(self._lend(blocks[found.address], found.shape, spec.dtype))
            else:
                outputs.append(array := np.empty(found.shape, DTYPES[spec.dtype]))
                self._driver.download(array.ctypes.data, found.address, array.nbytes)
        return outputs

    def _lend(self, block: Memory, shape: tuple[int, ...], dtype: str) -> DeviceArray:
        give_back = self._device.pool.lend(block)
        return DeviceArray(self._driver, block.address, shape, dtype, give_back)


def _squeezed(spec: Output, output: np.ndarray | DeviceArray) -> np.ndarray | DeviceArray:
    if not spec.squeezed:
        return output
    if isinstance(output, np.ndarray):
        return output.reshape(spec.final_shape(output.shape))
    output.shape = spec.final_shape(output.shape)
    return output
